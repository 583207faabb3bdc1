//! A result is about one version of the code: rechecks, approvals and limits, where they meet the other keys.

use pipeline_helper::engine::Exit;

use crate::support::{Run, assert_has};

const TWO_CHECKS: &str = "
    steps:
      - {name: test, run: x, recheck: true}
      - {name: format, run: x, recheck: true}
      - {name: a, prompt: p}";

fn at_the_rechecks() -> Run {
    let mut run = Run::start(TWO_CHECKS);
    run.done("test").done("format").edits("src/a").done("a").is_at("recheck test");
    run
}

#[test]
fn what_one_recheck_rewrites_the_others_see() {
    let mut run = at_the_rechecks();
    run.done("test")
        .edits("src/a")
        .done("format")
        .is_at("recheck test")
        .done("test")
        .is_at("completed");
}

#[test]
fn rechecks_that_always_rewrite_the_code_halt_the_run() {
    let mut run = at_the_rechecks();
    for _ in 0..10 {
        if let Some(at) = run.position().strip_prefix("recheck ") {
            run.edits("docs/d").done(at);
        }
    }
    assert_has(&run.is_at("halted").state.halts[0].error, "keep changing the code");
    run.resume_skipping().is_at("completed");
}

#[test]
fn a_recheck_in_the_middle_of_the_cleanup_does_not_start_that_over() {
    let mut run = Run::start(
        "
        steps: [{name: test, run: x, recheck: true}]
        finally: [{name: tidy, prompt: p}, {name: push, run: x, confirm: true}]",
    );
    run.done("test")
        .edits("src/a")
        .done("tidy")
        .is_at("recheck test")
        .done("test")
        .is_at("gate push");
}

#[test]
fn a_run_does_not_end_while_a_recheck_is_open() {
    let mut run = Run::start(
        "
        steps:
          - name: both
            parallel:
              - name: g
                attempts: 2
                steps: [{name: test, run: x, recheck: true, when: attempt == 1}, {name: a, prompt: p}]
              - {name: h, steps: [{name: b, prompt: p}, {name: push, run: x, confirm: true}]}",
    );
    run.done("both/g/test").edits("src/a").done("both/h/b").fail("both/g/a").done("both/g/a");
    run.is_at("recheck both/g/test").done("both/g/test").is_at("gate both/h/push");
}

#[test]
fn a_yes_in_the_cleanup_of_a_cancelled_run_covers_only_the_code_that_it_saw() {
    let mut run = Run::start(
        "
        steps: [{name: g, pipeline: sub}]
        --- sub
        steps: [{name: a, prompt: p}]
        finally: [{name: both, parallel: [{name: b, run: x}, {name: push, run: x, confirm: true}]}]",
    );
    run.done("g/a").exits("g/both/b", Exit::Interrupted, b"").go("g/both/push");
    run.edits("src/a").abort().is_at("gate g/both/push");
}

#[test]
fn a_group_that_stops_early_is_still_held_to_its_limits() {
    let mut run = Run::start(
        "
        steps:
          - name: g
            changes: none
            steps:
              - {name: a, run: x, error: continue}
              - {name: b, run: x, when: 1 == 2, otherwise: stop}",
    );
    assert_has(&run.edits("src/a").done("g/a").is_at("halted").error("g"), "src/a");
}

#[test]
fn a_groups_limits_hold_for_its_cleanup_after_an_abort() {
    let file = |limits| {
        format!(
            "
            steps: [{{name: g, pipeline: sub{limits}}}]
            --- sub
            steps: [{{name: a, prompt: p}}]
            finally: [{{name: tidy, prompt: p}}]"
        )
    };
    let mut run = Run::start(&file(""));
    run.abort().pause("g/tidy").retry_edited(&file(", changes: none"));
    assert_has(&run.edits("src/a").done("g/tidy").error("g/tidy"), "src/a");
}

#[test]
fn an_edit_that_moves_the_open_step_does_not_hide_changes_from_outside() {
    let (check, gate) = ("{name: test, run: x}", "{name: push, run: x, confirm: true}");
    let mut run = Run::start(&format!("steps: [{check}, {gate}]"));
    run.done("test").edits("src/a");
    run.retry_edited(&format!("steps: [{check}, {{name: g, steps: [{gate}]}}]"));
    assert!(run.state.nodes["test"].is_stale);
}

/// The group has failed at its loop, and the work of `a` has been put back.
fn undone(keys: &str) -> (Run, String) {
    let yaml = format!(
        "
        steps:
          - name: g
            undo: true
            {keys}
            steps: [{{name: a, prompt: p}}, {{name: l, foreach: [x], prompt: p}}]"
    );
    let mut run = Run::start(&yaml);
    run.edits("src/a").done("g/a").fail("g/l[1]").undoes("g");
    (run, yaml)
}

#[test]
fn work_that_was_undone_is_done_again_however_its_group_is_taken_up() {
    let (mut allowed, _) = undone("error: continue");
    allowed.is_at("completed").retry().is_at("g/a");
    undone("").0.is_at("halted").retry().is_at("g/a");
    undone("").0.resume_from("g/l").is_at("g/a");
    let (mut run, yaml) = undone("");
    run.retry_edited(&yaml.replace("prompt: p}]", "prompt: p}, {name: new, prompt: p}]"))
        .is_at("g/a");
}

#[test]
fn a_groups_undo_that_was_cut_off_is_finished_before_any_of_its_steps_goes_on() {
    let mut run = Run::start(
        "steps: [{name: g, undo: true, steps: [{name: a, prompt: p}, {name: b, run: x}]}]",
    );
    run.edits("src/a").done("g/a").fail("g/b").exits("g", Exit::Interrupted, b"");
    run.retry().is_at("undo g").undoes("g").is_at("halted").retry().is_at("g/a");
}
