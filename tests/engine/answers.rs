//! Tickets, and what may be said to them.

use pipeline_helper::engine::{ActionKind, Answer, Notice, Reported, Standing};
use pipeline_helper::error::Error;
use serde_json::json;

use crate::support::{Run, assert_has, done};

const THREE: &str = "steps: [{name: a, prompt: p}, {name: b, prompt: p}, {name: c, prompt: p}]";

fn is_unknown(run: &mut Run, number: u32) -> bool {
    let before = run.state.clone();
    let refusal = run
        .change(|engine| engine.answer(number, &done("late"), crate::support::consent(true)))
        .err();
    matches!(refusal, Some(Error::UnknownTicket { .. })) && run.state == before
}

#[test]
fn each_answer_brings_the_next_step() {
    let mut run = Run::start(THREE);
    run.is_at("a").done("a").is_at("b");
    assert_eq!(run.notices[0], Notice::Done { at: "a".into(), summary: "ok".into() });
    assert!(
        matches!(&run.notices[1], Notice::Step(step) if (step.number, step.total) == (Some(2), 3))
    );
    run.done("b").is_at("c").done("c").is_at("completed");
}

#[test]
fn a_step_cannot_be_answered_before_its_turn_or_twice() {
    let mut run = Run::start(THREE);
    assert!(is_unknown(&mut run, 2));
    run.done("a");
    assert!(is_unknown(&mut run, 1));
    assert_eq!(run.is_at("b").output("a"), "a");
}

#[test]
fn a_repeated_answer_is_told_from_a_different_one() {
    let with_items =
        Reported { summary: "ok".into(), output: Some("x".into()), items: Some(vec![json!(1)]) };
    let skip = Answer::Skip { reason: "x".into(), by_user: false };
    assert_eq!(done("x").digest(), done("x").digest());
    for other in [done("y"), Answer::Done(with_items), Answer::Fail("x".into()), skip, Answer::Go] {
        assert_ne!(done("x").digest(), other.digest());
    }
}

#[test]
fn each_attempt_and_each_resume_has_its_own_ticket() {
    let mut run = Run::start("steps: [{name: a, prompt: p, attempts: 2}]");
    assert_eq!(run.fail("a").action("a").ticket, "r1.2");
    assert_eq!(run.retry().action("a").ticket, "r1.3");
    assert!(is_unknown(&mut run, 1) && is_unknown(&mut run, 2));
}

#[test]
fn an_agent_cannot_answer_for_a_command() {
    let mut run = Run::start("steps: [{name: a, run: x}]");
    assert!(is_unknown(&mut run, 1));
}

#[test]
fn only_what_an_action_offers_is_accepted() {
    let mut run = Run::start("steps: [{name: a, prompt: p}, {name: b, run: x, condition: c}]");
    let skip = Answer::Skip { reason: "tired".into(), by_user: true };
    assert_has(&run.refusal("a", &skip), "Use: done, fail, blocked, pause.");
    assert_has(&run.refusal("a", &Answer::Go), "Use: done, fail, blocked, pause.");
    assert_has(&run.done("a").refusal("b", &done("x")), "Use: go, fail, skip, pause.");
}

#[test]
fn the_summary_stands_in_for_the_output_and_is_cut_to_a_line() {
    let mut run = Run::start(THREE);
    run.answer("a", &Answer::Done(Reported { summary: "one\ntwo".into(), ..Reported::default() }));
    assert_eq!(run.output("a"), "one\ntwo");
    assert!(matches!(run.standing("a"), Standing::Completed(line) if !line.contains('\n')));
    run.answer("b", &Answer::Done(Reported::default()));
    assert_eq!(run.standing("b"), Standing::Completed("Completed successfully".into()));
}

#[test]
fn an_output_past_the_limit_is_refused() {
    let output = "x".repeat(pipeline_helper::limits::OUTPUT_BYTES + 1);
    assert_has(&Run::start(THREE).refusal("a", &done(&output)), "64 MiB");
}

#[test]
fn a_skill_action_names_the_skill_and_its_arguments() {
    let run = Run::start("steps: [{name: a, skill: 'kit:lint', args: 'in {{ run }}'}]");
    let action = run.action("a");
    assert_eq!(action.kind, ActionKind::Skill);
    assert_eq!((action.skill.unwrap(), action.args.unwrap()), ("kit:lint".into(), "in r1".into()));
}
