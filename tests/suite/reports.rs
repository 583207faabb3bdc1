//! `history`, `report` and `doctor`.

use serde_json::{Value, json};

use crate::support::{Project, has, lacks, next};

#[test]
fn history_lists_runs_newest_first() {
    let project = Project::with("steps: [{ name: a, description: A, run: test -e ok }]");
    has(&project.ok(&["history"]), "no runs");
    project.ok(&["--exec", "start", "p"]);
    project.ok(&["resume", "--abort"]);
    project.write("ok", "");
    project.ok(&["run", "p"]);
    project.ok(&["start", "p"]);
    let history = project.json(&["history"]);
    let runs = history["runs"].as_array().unwrap();
    assert_eq!(
        runs.iter().map(|run| &run["state"]).collect::<Vec<_>>(),
        ["waiting", "completed", "cancelled"]
    );
    has(&project.ok(&["history"]), &format!("| {} | p ", runs[1]["run"].as_str().unwrap()));
}

#[test]
fn the_report_tells_verified_from_claimed() {
    let project = Project::with(
        "steps:
  - { name: claim, description: C, prompt: Do it }
  - { name: check, description: C, prompt: Do it, verify: 'test -e second || { touch second; false; }' }
  - { name: command, description: C, run: 'true' }
  - { name: guard, description: G, condition: it rains, prompt: Do it }",
    );
    let mut reply = project.ok(&["start", "p"]);
    for summary in ["<b>x</b> | [a](b) @team", "first", "second"] {
        reply = project.ok(&["--exec", "done", next(&reply), summary]);
    }
    project.ok(&["skip", next(&reply), "the sun is out"]);

    let report = project.json(&["report"]);
    let column = |key: &str| -> Value {
        report["steps"].as_array().unwrap().iter().map(|step| step[key].clone()).collect()
    };
    assert_eq!(column("evidence"), json!(["claimed", "verified", "exit-status", null]));
    assert_eq!(column("attempts")[1], 2);
    let markdown = project.ok(&["report"]);
    has(&markdown, "the sun is out");
    has(&markdown, "```mermaid\ngantt");
    lacks(&markdown, "</b> | [a](b)");
}

#[test]
fn doctor_says_what_to_do_about_each_finding() {
    let project = Project::with("steps: [{ name: a, description: A, prompt: Do a }]");
    let run = project.json(&["start", "p"])["run"].as_str().unwrap().to_owned();
    let text = project.ok(&["doctor"]);
    has(&text, &format!("✓ project root: {}", project.root.display()));
    has(&text, &format!("Go on with `resume {run}`"));
    has(&text, "Install it with `npx skills add`");

    project.write("workflows/bad.yaml", "name: bad");
    let call = project.command(&["doctor"]).env("PIPELINE_STATE_DIR", "/nowhere").output().unwrap();
    assert_eq!(call.status.code(), Some(1));
    let text = String::from_utf8(call.stdout).unwrap();
    has(&text, "Not valid: bad.");
    has(&text, "/nowhere is not writable");
}
