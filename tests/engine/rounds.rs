//! What one round or review hands to the next, and the ways out of them.

use pipeline_helper::engine::{Action, Answer, Notice};

use crate::support::{Run, assert_has};

const POLISH: &str = "
    steps:
      - name: g
        attempts: 3
        until: steps.judge.output == 'good'
        steps:
          - {name: write, prompt: p}
          - {name: tidy, prompt: 'Was {{ steps.tidy.previous }}'}
          - {name: judge, prompt: p}";

fn round<'r>(run: &'r mut Run, tidied: &str, verdict: &str) -> &'r mut Run {
    run.done("g/write").gives("g/tidy", tidied).gives("g/judge", verdict)
}

fn previous(action: &Action) -> Vec<(&str, &str)> {
    let inputs = action.previous.iter();
    inputs.map(|input| (&*input.step, &*input.content.as_ref().unwrap().0.text)).collect()
}

#[test]
fn a_new_round_is_no_failure_and_its_first_agent_hears_what_until_read() {
    let mut run = Run::start(POLISH);
    assert_eq!(previous(&run.action("g/write")), []);
    let notices = &round(&mut run, "one", "too long").notices;
    assert!(
        notices.iter().any(|notice| matches!(notice, Notice::Round { round: 2, rounds: 3, .. }))
    );
    assert!(
        !notices
            .iter()
            .any(|notice| matches!(notice, Notice::Retry { .. } | Notice::Failed { .. }))
    );
    let first = run.action("g/write");
    assert_eq!((previous(&first), first.is_new_round), (vec![("judge", "too long")], true));
    let second = run.done("g/write").action("g/tidy");
    assert_eq!((previous(&second), &second.feedback), (vec![], &None));
}

#[test]
fn previous_is_null_at_first_and_then_the_round_just_before() {
    let mut run = Run::start(POLISH);
    for (was, output) in [("null", "one"), ("one", "two"), ("two", "three")] {
        assert_eq!(run.done("g/write").action("g/tidy").text, format!("Was {was}"));
        run.gives("g/tidy", output).gives("g/judge", "bad");
    }
    assert_eq!(run.is_at("halted").retry().done("g/write").action("g/tidy").text, "Was three");
}

#[test]
fn previous_is_null_after_a_round_that_did_not_get_that_far() {
    let mut run = Run::start(POLISH);
    round(&mut run, "one", "bad").fail("g/write");
    assert!(!run.action("g/write").is_new_round);
    assert_eq!(run.done("g/write").action("g/tidy").text, "Was null");
}

#[test]
fn previous_outlasts_a_pause_but_not_a_success() {
    let mut run = Run::start(POLISH);
    round(&mut run, "one", "bad").pause("g/write").retry();
    assert_eq!(previous(&run.action("g/write")), [("judge", "bad")]);
    round(&mut run, "two", "good").is_at("completed").resume_from("g");
    assert_eq!(run.done("g/write").action("g/tidy").text, "Was null");
}

#[test]
fn previous_may_name_a_later_step_and_each_item_has_its_own() {
    let mut run = Run::start(
        "
        steps:
          - name: l
            foreach: [x, y]
            attempts: 2
            until: steps.judge.output == 'good'
            steps: [{name: write, prompt: '{{ steps.judge.previous }}'}, {name: judge, run: x}]",
    );
    let again = run.done("l[1]/write").gives("l[1]/judge", "bad").action("l[1]/write");
    assert_eq!((&*again.text, previous(&again)), ("bad", vec![]));
    assert_eq!(
        run.done("l[1]/write").gives("l[1]/judge", "good").action("l[2]/write").text,
        "null"
    );
}

#[test]
fn an_inner_group_starts_with_no_previous_in_each_outer_round() {
    let mut run = Run::start(
        "
        steps:
          - name: outer
            attempts: 2
            steps:
              - {name: g, attempts: 2, until: 1 == 2, steps: [{name: a, prompt: '{{ steps.a.previous }}'}]}",
    );
    assert_eq!(run.gives("outer/g/a", "one").action("outer/g/a").text, "one");
    assert_eq!(run.gives("outer/g/a", "two").action("outer/g/a").text, "null");
}

#[test]
fn blocked_ends_the_attempts_of_the_step_and_of_its_groups() {
    let mut run = Run::start(&POLISH.replace("name: write,", "name: write, verify: v,"));
    assert!(run.action("g/write").offers_blocked);
    run.answer("g/write", &Answer::Blocked("no key".into())).is_at("halted");
    assert_eq!(run.error("g/write"), "blocked: no key");
    run.retry().is_at("g/write");
}

#[test]
fn blocked_ends_the_rounds_even_where_the_failure_is_allowed() {
    let mut run = Run::start(
        "steps: [{name: g, attempts: 3, until: 1 == 2, steps: [{name: a, prompt: p, error: continue}]}]",
    );
    run.answer("g/a", &Answer::Blocked("no key".into())).is_at("halted");
}

#[test]
fn a_revision_has_the_users_words_and_the_last_result_and_uses_no_attempt() {
    let mut run = Run::start("steps: [{name: a, prompt: p, verify: v, attempts: 2, review: true}]");
    for (draft, words) in [("one", "shorter"), ("two", "warmer")] {
        run.gives("a", draft)
            .done("a")
            .is_at("review a")
            .answer("a", &Answer::Revise(words.into()));
        assert_eq!(previous(&run.action("a")), [("a", draft)]);
    }
    assert_eq!(run.action("a").notes, ["shorter", "warmer"]);
    run.done("a").fail("a").is_at("a").done("a").done("a").go("a").is_at("completed");
}

fn checked_by(check: &str) -> String {
    format!(
        "steps: [{{name: g, attempts: 2, steps: [{{name: a, prompt: p, attempts: 2, verify: {check}}}]}}]"
    )
}

#[test]
fn after_an_edit_to_a_check_there_are_fresh_attempts_and_no_word_of_the_old_one() {
    for failures in 1..=4 {
        let mut run = Run::start(&checked_by("old"));
        for _ in 0..failures {
            run.done("g/a").fail("g/a");
        }
        run.retry_edited(&checked_by("new"));
        assert_eq!(run.action("g/a").feedback, None, "after {failures}");
        assert!(
            run.state.memories.values().all(|memory| memory.setback.is_none()),
            "after {failures}"
        );
        for _ in 0..4 {
            run.is_at("g/a").done("g/a").fail("g/a");
        }
        run.is_at("halted");
    }
}

#[test]
fn any_other_edit_leaves_the_attempts_as_they_were() {
    let mut run = Run::start(&checked_by("old"));
    run.done("g/a").fail("g/a").retry_edited(&checked_by("old").replace("prompt: p", "prompt: q"));
    assert_has(&run.action("g/a").feedback.unwrap(), "it broke");
    assert_eq!(run.state.nodes["g/a"].attempt(), 2);
}

#[test]
fn a_result_under_review_must_pass_the_edited_check() {
    let file = |check| format!("steps: [{{name: a, prompt: p, review: true, verify: {check}}}]");
    Run::start(&file("old"))
        .done("a")
        .done("a")
        .pause("a")
        .retry_edited(&file("new"))
        .is_at("verify a");
}
