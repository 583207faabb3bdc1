//! Pipelines as people write and save them, from the file to the last answer.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Project, has, next, ticket};

const PLAIN: &str = "\
name: notes
description: 배포 노트 — résumé
mode: auto
params:
  version:
    default: 1.10
steps:
  - name: draft
    description: no
    prompt: |
      Draft the notes for {{ params.version }}.
        Keep 🚀 as it is.
";

fn project_with(bytes: impl AsRef<[u8]>) -> Project {
    let project = Project::empty();
    project.write("workflows/notes.yaml", bytes);
    project
}

fn utf16(text: &str, bytes_of: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes_of).collect()
}

/// What each verb that reads a pipeline makes of these bytes.
fn readings(bytes: &[u8]) -> Value {
    let (saved, added) = (project_with(bytes), Project::empty());
    added.feed(&["add", "-", "--save"], bytes).accepted();
    let reading = |project: &Project| {
        let screens = [&["validate", "--strict"][..], &["list"], &["show", "notes"]];
        let screens = screens.map(|args| project.ok(args));
        let started = project.json(&["start", "notes"]);
        let resumed = project.json(&["status"]);
        assert_eq!(started["actions"][0]["text"], resumed["actions"][0]["text"]);
        json!({"screens": screens, "prompt": started["actions"][0]["text"]})
    };
    let of_saved = reading(&saved);
    assert_eq!(of_saved, reading(&added));
    of_saved
}

#[test]
fn every_verb_reads_a_file_however_it_was_saved() {
    let plain = readings(PLAIN.as_bytes());
    assert_eq!(plain["prompt"], "Draft the notes for 1.10.\n  Keep 🚀 as it is.\n");
    has(plain["screens"][2].as_str().unwrap(), "draft — no");
    let windows = format!("\u{feff}{}", PLAIN.replace('\n', "\r\n"));
    for bytes in [
        utf16(&windows, u16::to_le_bytes),
        utf16(&windows, u16::to_be_bytes),
        windows.into(),
        PLAIN.replace('\n', "\r").into(),
        format!("# Ours\n\n---\n{PLAIN}---\n").into(),
        format!("{}    condition:\nfinally:\n", PLAIN.replace("auto", "Auto")).into(),
        format!("x-a: &a {{ description: no }}\n{}", PLAIN.replace("description: no", "<<: *a"))
            .into(),
    ] {
        assert_eq!(readings(&bytes), plain, "{}", String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn a_slip_is_shown_on_its_line_whatever_the_line_ends() {
    for end in ["\n", "\r\n", "\r"] {
        let slipped = PLAIN.replace("description: no", "description: Do: it");
        let report = project_with(slipped.replace('\n', end)).call(&["validate"]).stdout;
        has(&report, "9 |     description: Do: it\n");
        has(&report, "needs quotes");
    }
}

#[test]
fn a_call_from_a_subfolder_finds_the_project_by_its_pipeline() {
    let windows = format!("\u{feff}{}", PLAIN.replace('\n', "\r\n"));
    let project = project_with(utf16(&windows, u16::to_le_bytes));
    fs::remove_dir(project.root.join(".git")).unwrap();
    project.write("my docs/깊은 곳/notes.yml", PLAIN);
    let call = |args: &[&str]| {
        let folder = project.root.join("my docs/깊은 곳");
        project.call_in(&folder, args).accepted()
    };
    has(&call(&["validate", "notes.yml"]), "my docs/깊은 곳/notes.yml — valid");
    let reply = call(&["start", "notes"]);
    assert!(project.root.join(".pipeline").is_dir());
    has(&call(&["done", next(&reply), "Drafted"]), "STATE completed");
}

/// Answers every action, and returns each with the text screen that showed it.
fn run_to_the_end(project: &Project) -> Vec<(Value, String)> {
    let mut reply = project.json(&["start", "notes"]);
    let mut actions = Vec::new();
    while reply["state"] == "waiting" {
        let action = reply["actions"][0].clone();
        let screen = project.ok(&["status"]);
        reply = match action["kind"].as_str() {
            Some("gate") => project.json(&["go", ticket(&reply)]),
            _ => project.json(&["done", ticket(&reply), "ok", "--item", "x", "--item", "y"]),
        };
        actions.push((action, screen));
    }
    assert_eq!(reply["state"], "completed");
    actions
}

#[test]
fn folded_descriptions_stay_on_one_line() {
    let project = project_with(
        "name: notes
description: >
  Count the pages →
  mend | report

  and stop
version: \"2.0.1\"
mode: confirm
steps:
  - name: count
    description: >
      Count the pages.
      Run: ls docs | wc -l
    prompt: Count
  - { name: mend, description: Mend, depends_on: count, skill: team:mend }
",
    );
    let list = project.ok(&["list"]);
    let rows: Vec<_> = list.lines().filter(|line| line.starts_with('|')).collect();
    assert_eq!(rows.len(), 3);
    has(rows[2], "report and stop | 2 ");
    has(
        &project.ok(&["show", "notes"]),
        "1. count — Count the pages. Run: ls docs | wc -l (prompt)\n",
    );
    assert_eq!(run_to_the_end(&project).len(), 2);
}

#[test]
fn a_long_prompt_reaches_the_agent_byte_for_byte() {
    let prompt = "1단계: 원격과 맞춥니다.\n   ahead=$(git rev-list --count @{u}..) # ${#ahead}\n\n\
                  Report \"{name}: $ahead\", then `gh api --jq '{{a: .b}}'` \\\n---\n\t끝  \n"
        .repeat(150);
    let block = prompt.replace('\n', "\n        ");
    let head = PLAIN.split("Draft the").next().unwrap();
    let actions =
        run_to_the_end(&project_with(format!("{head}  {}\n", block.trim_end_matches(' '))));
    let [(action, screen)] = &actions[..] else { panic!("{actions:?}") };
    assert_eq!(action["text"], prompt);
    has(screen, &prompt);
}

#[test]
fn loops_over_nouns_are_refused_and_run_once_mended() {
    let loose = "name: notes
description: Weekly upkeep
steps:
  - name: survey
    parallel:
      - { name: stale, description: d, skill: audit, condition: a lock file exists }
      - { name: flaky, description: d, skill: audit }
  - { name: sort, description: d, skill: backlog, input: flaky-results }
  - { name: size, description: d, prompt: Size it, foreach: work-batch }
  - { name: mend, description: d, prompt: Mend it, foreach: sized-finding }
";
    let refusal = project_with(loose).refused(1, &["start", "notes"]);
    assert_eq!(refusal.matches("error[").count(), 2, "{refusal}");
    for part in ["notes.yaml:9:", "such as `sort`", "notes.yaml:10:", "such as `size`"] {
        has(&refusal, part);
    }
    let mended = loose.replace("work-batch", "sort").replace("sized-finding", "size");
    let actions = run_to_the_end(&project_with(mended));
    let prompts = actions.iter().filter(|(action, _)| action["kind"] == "prompt");
    let prompts: Vec<_> = prompts.map(|(action, _)| action["item"].clone()).collect();
    assert_eq!(prompts, ["x", "y", "ok", "ok"]);
}

#[test]
fn a_step_with_only_an_action_is_one_error() {
    let project =
        project_with(format!("{PLAIN}  - {{ name: b, description: d, action: publish }}"));
    let refusal = project.refused(1, &["start", "notes"]);
    assert_eq!(refusal.matches("error[").count(), 1, "{refusal}");
    has(&refusal, "needs a `prompt`, `skill` or `run`");
}
