//! `foreach`.

use pipeline_helper::engine::{Answer, Exit, Reported};
use pipeline_helper::limits;
use serde_json::{Value, json};

use crate::support::{Run, assert_has};

const LISTED: &str = "steps: [{name: l, foreach: [x, y, z], prompt: 'Do {{ item }}'}]";

fn fed_by(body: &str) -> Run {
    Run::start(&format!("steps: [{{name: a, {body}}}, {{name: l, foreach: a, prompt: p}}]"))
}

fn with_items(output: &str, items: &[&str]) -> Answer {
    let items = Some(items.iter().copied().map(Value::from).collect());
    Answer::Done(Reported { summary: "ok".into(), output: Some(output.into()), items })
}

/// Answers every item, and returns them.
fn items(run: &mut Run) -> Value {
    let mut items = Vec::new();
    while run.position() != "completed" {
        let at = run.position();
        items.push(run.action(&at).item.unwrap());
        run.done(&at);
    }
    items.into()
}

#[test]
fn items_come_from_the_first_source_that_a_step_has() {
    assert_eq!(items(fed_by("prompt: p").answer("a", &with_items("[1]", &["x"]))), json!(["x"]));
    assert_eq!(items(fed_by("prompt: p").gives("a", r#"[1, {"k": 2}]"#)), json!([1, {"k": 2}]));
    assert_eq!(items(fed_by("run: x").gives("a", "[1, 2]\n")), json!([1, 2]));
    assert_eq!(items(fed_by("run: x").gives("a", "a b\r\n\n \nc\n")), json!(["a b", "c"]));
    let mut run = fed_by("prompt: p");
    run.gives("a", "x and y").is_at("items l").answer("l", &with_items("", &["x", "y"]));
    assert_eq!(items(&mut run), json!(["x", "y"]));
}

#[test]
fn a_step_that_feeds_a_loop_is_told_so() {
    assert!(fed_by("prompt: p").action("a").wants_items);
    let mut run = fed_by("steps: [{name: b, prompt: p}, {name: c, prompt: p}]");
    assert!(!run.action("a/b").wants_items && run.done("a/b").action("a/c").wants_items);
}

#[test]
fn an_expression_must_give_a_list() {
    let yaml = "
        steps:
          - {name: a, run: x, output: {type: object}}
          - {name: l, foreach: '{{ steps.a.output.files }}', prompt: p}";
    assert_eq!(items(Run::start(yaml).gives("a", r#"{"files": ["x"]}"#)), json!(["x"]));
    assert_has(&Run::start(yaml).gives("a", r#"{"files": 3}"#).error("l"), "is not a list");
}

#[test]
fn a_loop_with_no_items_is_skipped() {
    assert_eq!(fed_by("run: x").gives("a", "\n").is_at("completed").reason("l"), "No items");
    assert_has(&fed_by("run: x, when: 1 == 2").reason("l"), "`a` was skipped");
}

#[test]
fn items_that_are_too_many_or_not_text_fail_the_loop() {
    assert_has(&fed_by("run: x").gives("a", &"x\n".repeat(limits::ITEMS + 1)).error("l"), "limit");
    assert_has(&fed_by("run: x").exits("a", Exit::Status(0), b"\xff").error("l"), "not UTF-8");
}

#[test]
fn a_finished_item_is_never_done_again() {
    let mut run = Run::start(LISTED);
    run.gives("l[1]", "one").fail("l[2]").is_at("halted").retry().is_at("l[2]");
    assert_eq!(run.action("l[2]").text, "Do y");
    run.gives("l[2]", "two").fail("l[3]").resume_skipping().is_at("completed");
    assert_eq!(run.output("l"), json!(["one", "two", null]));
}

#[test]
fn under_continue_all_items_run_and_a_retry_redoes_the_failed_ones() {
    let mut run = Run::start(&format!("error: continue\n{LISTED}"));
    run.fail("l[1]").gives("l[2]", "two").fail("l[3]").is_at("completed-with-failures");
    assert_eq!(run.output("l"), json!([null, "two", null]));
    run.retry().gives("l[1]", "one").gives("l[3]", "three").is_at("completed");
    assert_eq!(run.output("l"), json!(["one", "two", "three"]));
}

#[test]
fn outputs_keep_the_order_of_the_items_whatever_the_order_of_the_answers() {
    let mut run =
        Run::start("steps: [{name: a, run: x}, {name: l, foreach: a, concurrency: 2, prompt: p}]");
    run.gives("a", &"x\n".repeat(300)).is_at("l[1], l[2]");
    assert!(run.action("l[1]").wants_subagent);
    let addresses: Vec<_> = (1..=300).map(|number| format!("l[{number}]")).collect();
    for at in addresses[1..].iter().chain(&addresses[..1]) {
        run.done(at);
    }
    assert_eq!(run.is_at("completed").output("l"), json!(addresses));
}

#[test]
fn guards_and_questions_apply_once() {
    let mut run =
        Run::start("mode: confirm\nsteps: [{name: l, foreach: [x, y], condition: c, prompt: p}]");
    assert!(run.action("l").condition.is_some() && !run.action("l").asks);
    let question = run.go("l").is_at("gate l").action("l");
    assert_eq!(question.covers[0].items[0].first, ["x", "y"]);
    run.go("l");
    for at in ["l[1]", "l[2]"] {
        assert_eq!(run.action(at).verbs, ["done", "fail", "blocked", "pause"]);
        run.done(at);
    }
}

#[test]
fn checks_attempts_and_timeouts_apply_to_each_item() {
    let mut run = Run::start(
        "steps: [{name: l, foreach: [x, y], run: x, verify: v, attempts: 2, timeout: 3s}]",
    );
    for (at, item) in [("l[1]", "x"), ("l[2]", "y")] {
        assert_eq!(run.job(at).timeout_ms, Some(3000));
        run.fail(at).done(at).is_at(&format!("verify {at}"));
        assert_eq!(run.variable(at, "ITEM"), Some(item));
        run.done(at);
    }
    run.is_at("completed");
}

#[test]
fn a_step_in_a_loop_sees_its_own_items_steps() {
    let mut run = Run::start(
        "
        steps:
          - name: l
            foreach: [x, y]
            concurrency: 2
            steps:
              - {name: a, prompt: p}
              - {name: b, foreach: ['{{ item }}!'], prompt: '{{ item }} {{ steps.a.output }}'}",
    );
    run.gives("l[1]/a", "one").gives("l[2]/a", "two");
    assert_eq!([run.action("l[1]/b[1]").text, run.action("l[2]/b[1]").text], ["x! one", "y! two"]);
}

#[test]
fn an_items_heading_names_the_item_once() {
    for (description, shown) in [("Review", "Review: a.rs"), ("Read {{ item }}", "Read a.rs")] {
        let step = format!("name: a, description: '{description}', foreach: [a.rs], prompt: p");
        let run = Run::start(&format!("steps: [{{{step}}}]"));
        assert_eq!(run.action("a[1]").heading.description, shown);
    }
}
