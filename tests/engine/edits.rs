//! The file is edited while its run stands still.

use pipeline_helper::engine::{Exit, Resumption};
use serde_json::json;

use crate::support::Run;

/// `a g(b c)` is the prompt `a`, then the group `g` of the prompts `b` and `c`.
fn steps(outline: &str) -> String {
    let step = |word: &str| match word.split_once('(') {
        Some((group, _)) => format!("{{name: {group}, steps: ["),
        None => format!(
            "{{name: {}, prompt: p}}{},",
            word.trim_end_matches(')'),
            "]}".repeat(word.matches(')').count())
        ),
    };
    format!("steps: [{}]\n", outline.replace('(', "( ").split(' ').map(step).collect::<String>())
}

fn halted_at_b() -> Run {
    let mut run = Run::start(&steps("a b c"));
    run.done("a").fail("b");
    run
}

#[test]
fn a_new_step_runs_wherever_it_was_put_and_no_finished_one_runs_again() {
    halted_at_b().retry_edited(&steps("new a b c")).is_at("new").done("new").is_at("b");
    let mut run = Run::start(&steps("g(a) b"));
    run.done("g/a").fail("b").retry_edited(&steps("g(a new) b")).done("g/new").is_at("b");
    assert_eq!(run.output("g"), "g/new");
}

#[test]
fn steps_are_matched_by_name_wherever_they_went() {
    halted_at_b().retry_edited(&steps("c b a")).done("c").done("b").is_at("completed");
    halted_at_b().retry_edited(&steps("g(a b) c")).is_at("g/b");
    halted_at_b().retry_edited(&steps("renamed b c")).is_at("renamed");
}

#[test]
fn the_failed_step_is_given_out_as_it_is_now_under_its_new_guards() {
    let edited = "steps: [{name: a, prompt: other}, {name: b, prompt: mended, confirm: true}]";
    assert_eq!(
        halted_at_b().retry_edited(edited).is_at("gate b").go("b").action("b").text,
        "mended"
    );
}

#[test]
fn an_old_approval_does_not_cover_a_new_command() {
    let mut run = Run::in_conversation("steps: [{name: a, run: old, confirm: true}]");
    run.go("a").fail("a").retry_edited("steps: [{name: a, run: new, confirm: true}]");
    assert_eq!(crate::support::listed(run.is_at("gate a").action("a")), ["new"]);
}

#[test]
fn a_loop_keeps_its_items_and_their_results() {
    let mut run = Run::start("steps: [{name: l, foreach: [x, y], prompt: p}]");
    run.gives("l[1]", "one").fail("l[2]");
    run.retry_edited("steps: [{name: g, steps: [{name: l, foreach: [z], prompt: '{{ item }}'}]}]");
    assert_eq!(run.is_at("g/l[2]").action("g/l[2]").text, "y");
    assert_eq!(run.gives("g/l[2]", "two").output("g/l"), json!(["one", "two"]));
}

#[test]
fn the_finished_items_that_a_report_keeps_move_with_their_loop() {
    let mut run = Run::start("steps: [{name: l, foreach: [x, y], prompt: p}]");
    let mut whole = run.state.clone();
    whole.keeps_items = true;
    run.done("l[1]").events.iter().for_each(|event| whole.apply(event, 0));
    run.retry_edited("steps: [{name: g, steps: [{name: l, foreach: [x, y], prompt: p}]}]");
    run.events.iter().for_each(|event| whole.apply(event, 0));
    assert!(whole.nodes.contains_key("g/l[1]") && !whole.nodes.contains_key("l[1]"));
}

#[test]
fn an_unfinished_step_that_loses_its_loop_starts_over() {
    let mut run = Run::start("steps: [{name: l, foreach: [x, y], prompt: p}]");
    run.done("l[1]").fail("l[2]").retry_edited(&steps("l")).is_at("l");
}

#[test]
fn from_reaches_steps_that_were_moved_into_a_new_group() {
    let mut run = Run::start(&steps("a b"));
    run.done("a").done("b").resume_edited(&Resumption::From("a".into()), &steps("a g(b)"));
    run.done("a").is_at("g/b");
}

#[test]
fn a_skip_of_a_step_that_was_removed_falls_on_no_other() {
    let mut run =
        Run::start("steps: [{name: g, parallel: [{name: a, prompt: p}, {name: b, prompt: p}]}]");
    run.fail("g/a")
        .resume_edited(&Resumption::Skip, "steps: [{name: g, parallel: [{name: b, prompt: p}]}]");
    run.is_at("g/b");
}

#[test]
fn a_group_that_loses_its_failed_step_is_judged_again() {
    let file = |outline| format!("error: continue\n{}", steps(outline));
    let mut run = Run::start(&file("g(a b) c"));
    run.fail("g/a").pause("c").retry_edited(&file("g(b) c")).done("g/b");
    assert_eq!(run.done("c").is_at("completed").state.nodes["g"].summary, "Completed successfully");
}

#[test]
fn a_new_step_is_cleaned_up_after() {
    let file = |outline| {
        format!("{}finally: [{{name: x, prompt: p}}, {{name: y, prompt: p}}]", steps(outline))
    };
    let mut run = Run::start(&file("a"));
    run.done("a").done("x").fail("y").retry_edited(&file("a new")).done("new").is_at("x");
}

#[test]
fn a_group_that_awaits_its_check_and_becomes_a_command_runs_that_command() {
    let mut run = Run::start("steps: [{name: g, verify: v, steps: [{name: a, prompt: p}]}]");
    run.done("g/a").exits("g", Exit::Interrupted, b"");
    assert_eq!(
        crate::support::command(run.retry_edited("steps: [{name: g, run: x}]").job("g")),
        "x"
    );
}

#[test]
fn a_failed_step_that_gains_a_loop_is_done_again_in_its_group() {
    let yaml = "
        error: continue
        steps: [{name: g, steps: [{name: a, prompt: p}]}, {name: b, prompt: p}]";
    let mut run = Run::start(yaml);
    run.fail("g/a").retry_edited(&yaml.replace("name: a", "name: a, foreach: [x]")).is_at("g/a[1]");
}
