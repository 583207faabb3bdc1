//! What a command is given, when it may start, and what its end means.

use pipeline_helper::engine::{Answer, Exit, Grant, Standing};

use crate::support::{Run, assert_has, done};

#[test]
fn values_reach_a_command_as_variables_and_never_in_its_text() {
    let hostile = "a'; echo X; '$(id)";
    let yaml = "
        params: {dry-run: {default: ''}}
        steps: [{name: a, run: echo, foreach: ['{{ params.dry-run }}'], env: {V: '<{{ item }}>'}}]";
    let run = Run::start_with(yaml, Grant::Everything, |start| {
        start.params.insert("dry-run".into(), hostile.into());
    });
    let variables = ["PARAM_DRY_RUN", "ITEM", "V", "PIPELINE_RUN"]
        .map(|name| run.variable("a[1]", name).unwrap());
    assert_eq!(variables, [hostile, hostile, &format!("<{hostile}>"), "r1"]);
    assert_eq!(crate::support::command(run.job("a[1]")), "echo");
}

#[test]
fn inputs_reach_stdin_byte_for_byte() {
    let bytes = b"\"quoted\" 'too' \xff\x00\r\n".repeat(3000);
    let mut run = Run::start(
        "steps: [{name: a, run: x}, {name: b, prompt: p}, {name: c, run: y, input: [b, a]}]",
    );
    run.exits("a", Exit::Status(0), &bytes).gives("b", "first\n");
    assert_eq!(run.stdin("c"), [b"first\n", &*bytes].concat());
}

#[test]
fn a_value_that_no_variable_can_hold_points_to_input() {
    for output in ["x".repeat(200_000), "a\0b".into()] {
        let mut run = Run::start(
            "steps: [{name: a, run: x}, {name: b, run: y, env: {V: '{{ steps.a.output }}'}}]",
        );
        assert_has(&run.gives("a", &output).is_at("halted").error("b"), "with `input`");
    }
}

#[test]
fn a_command_whose_value_is_missing_never_starts() {
    for modifier in ["input: a", "env: {V: '{{ steps.a.output }}'}"] {
        let mut run = Run::start(&format!(
            "steps: [{{name: a, prompt: p, when: 1 == 2}}, {{name: b, run: y, {modifier}}}]"
        ));
        assert_has(&run.is_at("halted").error("b"), "`a` was skipped");
    }
}

#[test]
fn a_failure_tells_how_the_command_ended_and_a_success_tells_nothing_it_printed() {
    for (exit, standing) in [
        (Exit::Status(3), Standing::Failed("exit status 3: last".into())),
        (Exit::Signal(9), Standing::Failed("killed by signal 9: last".into())),
        (Exit::TimedOut { ms: 200 }, Standing::Failed("timed out after 200ms: last".into())),
        (Exit::Status(0), Standing::Completed("Completed successfully".into())),
    ] {
        let mut run = Run::start("steps: [{name: a, run: x}]");
        assert_eq!(run.exits("a", exit, b"first\nlast\n").standing("a"), standing);
    }
}

#[test]
fn commands_wait_at_one_gate_that_lists_all_up_to_the_next_agent_step() {
    let mut run = Run::in_conversation(
        "steps: [{name: a, run: x}, {name: b, run: y, verify: v}, {name: c, prompt: p}, {name: d, run: z}]",
    );
    assert_eq!(crate::support::listed(run.is_at("exec a").action("a")), ["x", "y", "v"]);
    assert_has(&run.refusal("a", &Answer::Go), "--exec go");
    run.go("a").done("a").done("b").is_at("verify b").done("b").is_at("c");
}

#[test]
fn an_answer_starts_the_commands_that_follow_only_with_exec() {
    let yaml = "steps: [{name: a, prompt: p}, {name: b, run: x, timeout: 2s, attempts: 2}]";
    let mut run = Run::in_conversation(yaml);
    assert_eq!(run.action("a").job_list.longest_ms, Some(4000));
    run.done("a").is_at("run b");
    let mut run = Run::in_conversation(yaml);
    run.change(|engine| engine.answer(1, &done("x"), crate::support::consent(false)))
        .unwrap()
        .is_at("exec b");
}

#[test]
fn an_answer_starts_no_command_that_its_action_did_not_list() {
    let mut run = Run::in_conversation(
        "
        steps:
          - {name: g, error: continue, steps: [{name: a, prompt: p, error: halt-and-report}, {name: b, prompt: p}]}
          - {name: c, run: x}",
    );
    assert!(crate::support::listed(run.action("g/a")).is_empty());
    run.change(|engine| {
        engine.answer(1, &Answer::Fail("no".into()), crate::support::consent(true))
    })
    .unwrap()
    .is_at("exec c");
}

#[test]
fn a_command_that_was_cut_off_halts_the_run_whatever_its_attempts_and_error_mode() {
    let cut_off = || {
        let mut run = Run::start(
            "steps: [{name: a, run: x, attempts: 3, error: continue}, {name: b, prompt: p}]",
        );
        assert_has(
            &run.exits("a", Exit::Interrupted, b"").is_at("halted").error("a"),
            "interrupted",
        );
        run
    };
    cut_off().retry().is_at("run a");
    cut_off().resume_skipping().is_at("b");
}

#[test]
fn a_failure_is_named_by_its_last_words_and_shown_from_the_start_of_a_line() {
    let mut run = Run::start("steps: [{name: a, run: x}]");
    let printed = "a line of a test\n".repeat(500) + "\x1b[31m=== 1 failed ===\x1b[0m\n------\n";
    assert_eq!(
        run.exits("a", Exit::Status(1), printed.as_bytes()).error("a"),
        "exit status 1: 1 failed"
    );
    let detail = run.view().state.nodes["a"].detail.clone().unwrap();
    assert!(detail.starts_with("a line of") && detail.ends_with("\n=== 1 failed ===\n------"));
}

#[test]
fn an_action_does_not_list_a_command_that_started_beside_it() {
    let run = Run::start(
        "steps:
          - {name: g, concurrency: 2, parallel: [{name: a, prompt: p}, {name: b, run: x}, {name: c, run: y}]}
          - {name: d, run: z}",
    );
    assert_eq!(crate::support::listed(run.action("g/a")), ["y", "z"]);
}
