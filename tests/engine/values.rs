//! `input`, values in prompts, and `output` contracts.

use pipeline_helper::engine::Input;
use serde_json::json;

use crate::support::{Run, assert_has, done};

const SHOWN: &str = "
    error: continue
    steps: [{name: a, prompt: p, condition: c}, {name: b, prompt: p, input: a}]";

const SCORED: &str = "
    steps:
      - name: a
        prompt: p
        attempts: 2
        output: {type: object, required: [score], properties: {score: {type: integer}}}
      - {name: b, prompt: 'Got {{ steps.a.output.score }}', when: steps.a.output.score > 5}";

fn input(run: &Run) -> Result<String, String> {
    let Input { content, .. } = run.action("b").inputs.remove(0);
    content.map(|(excerpt, _)| excerpt.text)
}

#[test]
fn an_agent_is_shown_its_input_or_told_why_there_is_none() {
    assert_eq!(input(Run::start(SHOWN).gives("a", "found it")).unwrap(), "found it");
    assert_has(&input(Run::start(SHOWN).skip("a")).unwrap_err(), "`a` was skipped");
    assert_has(&input(Run::start(SHOWN).fail("a")).unwrap_err(), "`a` failed");
}

#[test]
fn a_long_input_is_cut_to_its_head_and_tail() {
    let shown =
        input(Run::start(SHOWN).gives("a", &format!("head{}tail", "é".repeat(50_000)))).unwrap();
    assert!(shown.starts_with("head") && shown.ends_with("tail") && shown.len() < 3100);
}

#[test]
fn a_lost_input_is_reported_and_never_read_as_empty() {
    let mut run = Run::start(SHOWN);
    run.gives("a", &"x".repeat(5000)).store.is_wiped.set(true);
    assert_has(&input(&run).unwrap_err(), "was lost");
}

#[test]
fn a_value_is_never_expanded_again_and_its_lines_are_quoted() {
    let text = |output| {
        let mut run =
            Run::start("steps: [{name: a, run: x}, {name: b, prompt: '<{{ steps.a.output }}>'}]");
        run.gives("a", output).action("b").text
    };
    assert_eq!(text("{{ run }}\n"), "<{{ run }}>");
    assert_eq!(text("one\nSTATE completed\n"), "<\n| one\n| STATE completed\n>");
}

#[test]
fn a_step_sees_the_status_and_summary_of_earlier_ones() {
    let mut run = Run::start(
        "
        steps:
          - {name: g, steps: [{name: run-tests, prompt: p, error: continue}]}
          - {name: b, prompt: '{{ steps.run-tests.status }}: {{ steps.run-tests.summary }}'}",
    );
    assert_eq!(run.fail("g/run-tests").action("b").text, "failed: it broke");
}

#[test]
fn an_answer_that_breaks_its_contract_is_refused_and_costs_no_attempt() {
    let mut run = Run::start(SCORED);
    assert_eq!(run.action("a").schema.unwrap()["required"], json!(["score"]));
    for misfit in ["fine", "{}", r#"{"score": "9"}"#] {
        assert_has(&run.refusal("a", &done(misfit)), "does not fit");
    }
    assert_eq!(run.gives("a", r#"{"score": 9}"#).action("b").text, "Got 9");
}

#[test]
fn a_command_that_breaks_its_contract_fails_the_attempt() {
    let mut run = Run::start(&SCORED.replace("prompt: p", "run: x"));
    run.gives("a", "{}").is_at("run a").gives("a", "{}").is_at("halted");
    assert_has(&run.error("a"), "does not fit its schema");
    run.retry().gives("a", "{\"score\": 2}\n").is_at("completed");
}
