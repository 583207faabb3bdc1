//! `attempts`, `verify` and `until`.

use pipeline_helper::engine::Exit;

use crate::support::{Run, assert_has};

const VERIFIED: &str = "steps: [{name: a, prompt: 'Try {{ attempt }}', verify: v}]";

const ROUNDS: &str = "
    steps:
      - name: g
        attempts: 3
        until: steps.judge.output == 'good'
        steps: [{name: fix, prompt: 'Round {{ attempt }}'}, {name: judge, prompt: p}]";

#[test]
fn a_failed_check_goes_back_to_the_agent_with_the_end_of_what_it_printed() {
    let mut run = Run::start(VERIFIED);
    let printed = format!("{}2 tests failed\n", "noise\n".repeat(5000));
    let action =
        run.done("a").is_at("verify a").exits("a", Exit::Status(1), printed.as_bytes()).action("a");
    let feedback = action.feedback.unwrap();
    assert_eq!(action.text, "Try 2");
    assert!(feedback.starts_with("verify failed") && feedback.ends_with("noise\n2 tests failed"));
    run.done("a").done("a").is_at("completed");
}

#[test]
fn verified_agent_work_has_three_attempts_and_a_command_one() {
    let mut run = Run::start(VERIFIED);
    for _ in 0..3 {
        run.is_at("a").done("a").fail("a");
    }
    run.is_at("halted");
    Run::start("steps: [{name: a, run: x, verify: v}]").done("a").fail("a").is_at("halted");
}

#[test]
fn a_check_that_cannot_start_halts_at_once_and_only_it_is_tried_again() {
    for exit in [Exit::Status(126), Exit::Status(127), Exit::NotStarted("no shell".into())] {
        let mut run = Run::start(VERIFIED);
        assert_has(
            &run.done("a").exits("a", exit, b"").is_at("halted").error("a"),
            "verify cannot run",
        );
        assert_eq!(run.retry().is_at("verify a").fail("a").action("a").text, "Try 2");
    }
}

#[test]
fn a_groups_until_sees_the_latest_round() {
    let mut run = Run::start(ROUNDS);
    let action = run.done("g/fix").gives("g/judge", "bad").is_at("g/fix").action("g/fix");
    assert_eq!(action.text, "Round 2");
    let feedback = action.feedback.unwrap();
    assert_has(&feedback, "until is not met");
    assert_has(&feedback, "steps.judge.output is the text \"bad\"");
    run.done("g/fix").gives("g/judge", "good").is_at("completed");
}

#[test]
fn a_groups_next_attempt_redoes_all_its_steps() {
    Run::start(ROUNDS).done("g/fix").fail("g/judge").is_at("g/fix");
}

#[test]
fn a_retry_goes_on_at_the_failed_step_with_fresh_attempts() {
    let mut run = Run::start(ROUNDS);
    run.fail("g/fix").fail("g/fix").done("g/fix").fail("g/judge").is_at("halted");
    run.retry().is_at("g/judge").fail("g/judge").is_at("g/fix");
}

#[test]
fn a_group_that_failed_its_own_check_starts_over() {
    let mut run = Run::start("steps: [{name: g, verify: v, steps: [{name: a, prompt: p}]}]");
    run.done("g/a").fail("g").is_at("halted").retry().is_at("g/a");
}

#[test]
fn a_skip_goes_on_in_the_same_attempt() {
    let mut run = Run::start(
        "steps: [{name: g, attempts: 2, until: attempt == 2, steps: [{name: a, prompt: p}]}]",
    );
    run.fail("g/a").fail("g/a").is_at("halted").resume_skipping().is_at("completed");
}

#[test]
fn a_group_does_not_start_over_while_work_in_it_is_open() {
    let mut run = Run::start(
        "
        steps:
          - name: g
            attempts: 2
            concurrency: 2
            parallel: [{name: a, run: x}, {name: b, run: x}, {name: c, run: x}]",
    );
    run.fail("g/a").is_at("run g/b").done("g/b").is_at("run g/a, run g/b");
}
