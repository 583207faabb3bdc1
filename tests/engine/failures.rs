//! The two error modes, and `finally`.

use pipeline_helper::engine::{Answer, Exit, Standing};

use crate::support::{Run, assert_has};

const PLAIN: &str = "
    steps: [{name: a, prompt: p}, {name: b, prompt: p}]
    finally: [{name: x, prompt: p}, {name: y, prompt: p}]";

#[test]
fn a_failure_halts_the_run_and_nothing_is_cleaned_up() {
    let mut run = Run::start(PLAIN);
    assert_eq!(run.fail("a").is_at("halted").error("a"), "it broke");
    assert_eq!((run.standing("b"), run.standing("x")), (Standing::Pending, Standing::Pending));
}

#[test]
fn after_a_halting_failure_open_work_finishes_and_nothing_new_opens() {
    let mut run = Run::start(
        "
        steps:
          - name: g
            concurrency: 3
            parallel: [{name: a, prompt: p}, {name: b, run: x}, {name: c, prompt: p}, {name: d, prompt: p}]",
    );
    run.fail("g/a").is_at("run g/b, g/c").done("g/b").done("g/c").is_at("halted");
    run.retry().is_at("g/a, g/d");
}

#[test]
fn a_run_that_went_on_past_a_failure_is_not_completed() {
    let mut run = Run::start(&format!("    error: continue{PLAIN}"));
    run.fail("a").done("b").done("x").done("y").is_at("completed-with-failures");
}

#[test]
fn a_steps_own_continue_leaves_the_run_a_success() {
    let mut run = Run::start("steps: [{name: a, prompt: p, error: continue}]");
    assert_eq!(run.fail("a").is_at("completed").error("a"), "it broke");
}

#[test]
fn a_steps_own_halt_overrides_the_pipelines_continue() {
    let mut run =
        Run::start("error: continue\nsteps: [{name: a, prompt: p, error: halt-and-report}]");
    run.fail("a").is_at("halted");
}

#[test]
fn the_pipelines_continue_goes_on_after_a_group_which_stops_at_its_first_failure() {
    let mut run = Run::start(
        "
        error: continue
        steps: [{name: g, pipeline: sub}, {name: after, prompt: p}]
        --- sub
        steps: [{name: a, prompt: p}, {name: b, prompt: p}]",
    );
    run.fail("g/a").is_at("after").done("after").is_at("completed-with-failures");
    assert_eq!((&*run.error("g"), run.standing("g/b")), ("g/a: it broke", Standing::Pending));
}

#[test]
fn an_inner_halt_overrides_the_pipelines_continue() {
    let inner = "{name: a, prompt: p, error: halt-and-report}";
    Run::start(&format!("error: continue\nsteps: [{{name: g, steps: [{inner}]}}]"))
        .fail("g/a")
        .is_at("halted");
}

#[test]
fn parallel_steps_inherit_continue() {
    let mut run = Run::start(
        "
        steps:
          - name: g
            error: continue
            concurrency: 1
            parallel: [{name: a, prompt: p}, {name: b, prompt: p}]",
    );
    run.fail("g/a").fail("g/b").is_at("completed");
    assert_eq!(run.error("g"), "g/a (and 1 other failure): it broke");
}

#[test]
fn all_cleanup_runs_and_a_failure_in_it_keeps_the_run_from_being_completed() {
    let mut run = Run::start(PLAIN);
    run.done("a").done("b").fail("x").done("y").is_at("completed-with-failures");
    run.retry().is_at("x").done("x").is_at("completed");
}

#[test]
fn a_cancelled_run_cleans_up_unless_that_is_cancelled_too() {
    Run::start(PLAIN).fail("a").abort().done("x").done("y").is_at("cancelled");
    Run::start(PLAIN).fail("a").abort().is_at("x").abort().is_at("cancelled");
    Run::start(PLAIN).done("a").done("b").is_at("x").abort().is_at("cancelled");
}

#[test]
fn a_sequence_in_cleanup_stops_at_its_first_failure_in_a_cancelled_run_too() {
    for own in ["", ", error: halt-and-report"] {
        let mut run = Run::start(&format!(
            "
            steps: [{{name: a, prompt: p}}]
            finally:
              - {{name: x, steps: [{{name: save, run: x{own}}}, {{name: delete, run: y}}]}}
              - {{name: y, prompt: p}}"
        ));
        run.abort().fail("x/save").is_at("y").done("y").is_at("cancelled");
    }
}

#[test]
fn a_cancel_does_not_run_a_cleanup_command_that_was_cut_off_again() {
    let mut run = Run::start(
        "
        steps: [{name: g, pipeline: sub}]
        --- sub
        steps: [{name: a, prompt: p}]
        finally: [{name: x, run: x, attempts: 2}, {name: y, run: y}]",
    );
    run.done("g/a").exits("g/x", Exit::Interrupted, b"").abort().is_at("run g/y");
}

#[test]
fn cleanup_does_not_see_an_unverified_step_as_completed() {
    let mut run = Run::start(
        "
        steps: [{name: a, prompt: p, verify: v}]
        finally: [{name: tidy, prompt: '{{ steps.a.status }}'}]",
    );
    run.done("a").exits("a", Exit::Interrupted, b"").abort();
    assert_eq!(run.action("tidy").text, "pending");
}

#[test]
fn a_question_cannot_fail() {
    let mut run = Run::start("steps: [{name: a, run: x, confirm: true}]");
    assert_has(&run.refusal("a", &Answer::Fail("no".into())), "Use: go, skip, pause");
}
