//! `steps`, `parallel` and `pipeline`.

use serde_json::json;

use crate::support::{Run, assert_has};

const CALLING: &str = "
    params: {who: {default: caller}}
    steps:
      - {name: a, prompt: p}
      - {name: call, pipeline: sub, with: {count: '{{ steps.a.output }}'}}
      - {name: z, prompt: p}
    --- sub
    params: {count: {type: number}, who: {default: callee}}
    steps:
      - {name: a, prompt: '{{ params.who }}', when: params.count > 0, otherwise: stop}
      - {name: b, prompt: '{{ steps.a.output }}'}
    finally: [{name: tidy, prompt: p}]";

#[test]
fn a_sequence_gives_its_last_output() {
    let mut run = Run::start(
        "steps: [{name: g, steps: [{name: a, prompt: p}, {name: b, prompt: p}, {name: c, prompt: p, when: 1 == 2}]}]",
    );
    assert_eq!(run.is_at("g/a").done("g/a").done("g/b").is_at("completed").output("g"), "g/b");
}

#[test]
fn four_parallel_steps_are_open_at_once_and_give_an_object() {
    let steps = ["a", "b", "c", "d", "e"].map(|name| format!("{{name: {name}, prompt: p}}"));
    let mut run = Run::start(&format!("steps: [{{name: g, parallel: [{}]}}]", steps.join(", ")));
    assert!(run.is_at("g/a, g/b, g/c, g/d").action("g/a").wants_subagent);
    run.gives("g/c", "3").is_at("g/a, g/b, g/d, g/e");
    run.gives("g/e", "5").gives("g/a", "1").gives("g/d", "\"4\"\n").gives("g/b", "2");
    assert_eq!(run.output("g"), json!({"a": "1", "b": "2", "c": "3", "d": "\"4\"", "e": "5"}));
}

#[test]
fn a_called_pipeline_has_its_own_names_and_sees_only_with() {
    let mut run = Run::start(CALLING);
    assert_eq!(run.gives("a", "2").action("call/a").text, "callee");
    assert_eq!(run.gives("call/a", "inner").action("call/b").text, "inner");
    run.gives("call/b", "result").done("call/tidy").is_at("z");
    assert_eq!(run.output("call"), "result");
}

#[test]
fn a_value_that_the_called_pipeline_refuses_fails_the_call() {
    assert_has(&Run::start(CALLING).gives("a", "many").is_at("halted").error("call"), "count");
}

#[test]
fn a_stop_ends_only_its_own_file() {
    Run::start(CALLING).gives("a", "0").is_at("call/tidy").done("call/tidy").is_at("z");
}

#[test]
fn a_called_pipelines_auto_does_not_silence_a_caller_that_confirms() {
    let mut run = Run::start(&format!("    mode: confirm{CALLING}"));
    assert!(run.gives("a", "1").go("call").action("call/a").asks);
}

#[test]
fn a_called_pipeline_cleans_up_on_a_cancel_but_not_on_a_halt() {
    let mut run = Run::start(CALLING);
    run.gives("a", "1").fail("call/a").is_at("halted");
    run.abort().is_at("call/tidy").done("call/tidy").is_at("cancelled");
}

#[test]
fn a_called_pipeline_cleans_up_before_its_next_attempt() {
    let mut run = Run::start(&CALLING.replace("pipeline: sub", "pipeline: sub, attempts: 2"));
    run.gives("a", "1").fail("call/a").is_at("call/tidy").done("call/tidy").is_at("call/a");
}

#[test]
fn a_called_pipeline_cleans_up_when_its_second_approval_is_refused() {
    let mut run = Run::start(&CALLING.replace("pipeline: sub", "pipeline: sub, confirm: true"));
    run.gives("a", "1").go("call").done("call/a").fail("call/b").retry().is_at("gate call");
    run.pause("call").abort().is_at("call/tidy");
}
