//! Generated pipeline files.

use serde_json::{Value, json};

/// As long as the summaries in the model of the by-hand skill.
pub const SUMMARY: &str = "42 tests passed, 0 failed";

pub fn yaml(document: &Value) -> String {
    yaml_serde::to_string(document).unwrap()
}

pub fn pipeline(name: &str, steps: impl IntoIterator<Item = Value>) -> String {
    let steps = Value::from_iter(steps);
    yaml(
        &json!({ "name": name, "description": "Build, test and ship", "mode": "auto", "steps": steps }),
    )
}

/// A step from its body and modifiers.
pub fn step(name: &str, mut keys: Value) -> Value {
    keys["name"] = name.into();
    keys["description"] = "Execute all tests".into();
    keys
}

pub fn prompt_steps(count: usize) -> impl Iterator<Item = Value> {
    let prompt = |n| format!("Run the test suite of part {n} and report results");
    (1..=count).map(move |n| step(&format!("step-{n}"), json!({ "prompt": prompt(n) })))
}

pub fn prompts(name: &str, count: usize) -> String {
    pipeline(name, prompt_steps(count))
}

pub fn commands(name: &str, count: usize) -> String {
    pipeline(name, (1..=count).map(|n| step(&format!("step-{n}"), json!({ "run": "true" }))))
}

/// One agent step for each of `count` items.
pub fn items(count: usize, concurrency: usize) -> String {
    let files = Value::from_iter((1..=count).map(|n| format!("src/file-{n}.rs")));
    let keys =
        json!({ "foreach": files, "concurrency": concurrency, "prompt": "Review {{ item }}" });
    pipeline("p", [step("review", keys)])
}
