//! The file in `/tmp`: written for hooks, and taken up where it is all that there is.

use std::fs;

use serde_json::{Value, json};

use crate::disk::{THREE_PROMPTS, mode, run_of};
use crate::support::{HELPER, Project, Reply, has, steps, ticket, wait_until};

fn state(project: &Project) -> Value {
    serde_json::from_slice(&fs::read(project.state_file("p")).unwrap()).unwrap()
}

fn statuses(state: &Value) -> Vec<&str> {
    state["steps"].as_array().unwrap().iter().map(|step| step["status"].as_str().unwrap()).collect()
}

/// As the prompt-only skill writes it.
fn by_hand() -> Value {
    json!({
        "pipeline": "p", "file": "workflows/p.yaml", "status": "halted", "current_step": 1,
        "started_at": "2026-04-02T10:30:00Z", "updated_at": null,
        "steps": [
            { "name": "a", "status": "completed", "output_summary": "Did a", "duration_ms": 1.5 },
            { "name": "b", "status": "failed", "error": "b broke" },
            { "name": "c", "status": "pending" }
        ]
    })
}

#[test]
fn it_follows_every_reply_and_goes_with_success() {
    let project = Project::with(THREE_PROMPTS);
    let a = project.json(&["start", "p"]);
    assert_eq!(statuses(&state(&project)), ["running", "pending", "pending"]);
    assert_eq!(mode(project.state_file("p")), 0o600);
    let b = project.json(&["done", ticket(&a), "Did a"]);
    assert_eq!(state(&project)["status"], "running");
    project.ok(&["fail", ticket(&b), "b broke"]);

    let mut halted = state(&project);
    assert_eq!(project.ok(&["state"]), project.read(project.state_file("p")));
    for key in ["started", "started_at", "updated_at"] {
        let time = halted[key].take();
        let shape = time.as_str().unwrap().replace(|c: char| c.is_ascii_digit(), "0");
        assert_eq!(shape, "0000-00-00T00:00:00Z");
    }
    (0..2).for_each(|step| assert!(halted["steps"][step]["duration_ms"].take().is_u64()));
    let expected = json!({
        "pipeline": "p", "file": "workflows/p.yaml", "status": "halted", "current_step": 1,
        "started": null, "started_at": null, "updated_at": null, "run": a["run"], "root": project.root,
        "steps": [
            { "name": "a", "status": "completed", "output_summary": "Did a", "duration_ms": null },
            { "name": "b", "status": "failed", "error": "b broke", "duration_ms": null },
            { "name": "c", "status": "pending" }
        ]
    });
    assert_eq!(halted, expected);

    let c = project.json(&["resume", "--skip"]);
    assert_eq!(statuses(&state(&project)), ["completed", "skipped", "running"]);
    project.ok(&["done", ticket(&c), "ok"]);
    assert!(!project.state_file("p").exists());
}

#[test]
fn it_lists_top_level_steps_and_stays_after_failures() {
    let project = Project::with(
        "error: continue
steps:
  - { name: group, parallel: [{ name: x, run: 'true' }, { name: y, run: 'false' }] }
  - { name: each, foreach: [1, 2], run: 'true' }
finally: [{ name: tidy, run: 'true' }]",
    );
    project.ok(&["--exec", "start", "p"]);
    assert_eq!(statuses(&state(&project)), ["failed", "completed"]);
    assert_eq!(state(&project)["status"], "halted");
}

#[test]
fn it_moves_with_a_resume_and_goes_with_a_cancel() {
    let mut project = Project::with(THREE_PROMPTS);
    project.ok(&["start", "p"]);
    let former = project.state_file("p");
    project.ppid = 200;
    project.ok(&["resume"]);
    assert_eq!((former.exists(), project.state_file("p").exists()), (true, false));
    project.ok(&["resume", "--retry"]);
    assert_eq!((former.exists(), project.state_file("p").exists()), (false, true));
    project.ok(&["resume", "--abort"]);
    assert!(!project.state_file("p").exists());
}

#[test]
fn between_commands_it_is_written_at_most_ten_times_a_second_and_still_catches_up() {
    let look = r#"'cat "$PIPELINE_STATE_DIR"/.claude-* | cksum >> log'"#;
    let looks: String = (0..60).map(|n| format!("  - {{ name: s{n}, run: {look} }}\n")).collect();
    let hold = "until [ -e release ] || [ ! -e log ]; do sleep 0.02; done";
    let project = Project::with(&format!("steps:\n{looks}  - {{ name: last, run: '{hold}' }}"));
    let (began, helper) = (std::time::Instant::now(), project.spawn(&["--exec", "start", "p"]));
    wait_until(|| project.state_file("p").exists() && state(&project)["current_step"] == 60);
    project.write("release", "");
    Reply::of(helper).accepted();
    // A slow machine only raises the bound.
    let most = 1 + began.elapsed().as_millis() as usize / 100;
    let log = project.read("log");
    let mut versions: Vec<_> = log.lines().collect();
    versions.dedup();
    assert!(versions.len() <= most, "{} versions, and time for {most}", versions.len());
}

#[test]
fn its_ppid_is_the_nearest_ancestor_that_is_not_a_shell() {
    let mut project = Project::with(THREE_PROMPTS);
    project.write("script", format!("#!/bin/sh\n'{HELPER}' start p\ntrue\n"));
    project.shell("unset PIPELINE_PPID; chmod +x script; sh -c '(./script; true); true'; true");
    project.ppid = std::process::id();
    assert_eq!(state(&project)["status"], "running");
}

#[test]
fn it_goes_to_the_project_where_its_folder_cannot_be_written() {
    let project = Project::with(THREE_PROMPTS);
    fs::remove_dir(project.tmp()).unwrap();
    fs::write(project.tmp(), "no folder").unwrap();
    let mut reply = project.json(&["start", "p"]);
    reply = project.json(&["done", ticket(&reply), "ok"]);
    let path = project.root.join(".pipeline/runs/.claude-pipeline-p-100.json");
    assert_eq!(project.read(&path), project.ok(&["state"]));

    fs::remove_dir_all(project.run_folder(run_of(&reply))).unwrap();
    let c = project.json(&["resume", "--skip"]);
    assert_eq!(project.json(&["done", ticket(&c), "ok"])["state"], "completed");
    assert!(!path.exists());
}

#[test]
fn one_written_by_hand_is_taken_up_and_its_outputs_count_as_lost() {
    let project = Project::with(THREE_PROMPTS);
    fs::write(project.state_file("p"), by_hand().to_string()).unwrap();
    has(&project.ok(&["resume"]), "b broke");
    assert!(!project.root.join(".pipeline").exists());

    let b = project.json(&["resume", "--retry"]);
    assert_eq!(steps(&b), ["b"]);
    has(b["actions"][0]["inputs"][0]["missing"].as_str().unwrap(), "lost");
    assert_eq!(state(&project)["run"], b["run"]);
    let c = project.json(&["done", ticket(&b), "ok"]);
    assert_eq!(project.json(&["done", ticket(&c), "ok"])["state"], "completed");
    assert_eq!(project.ok(&["resume"]), "No halted pipelines found.\n");
}

#[test]
fn one_with_no_more_than_names_and_statuses_is_taken_up() {
    let project = Project::with(THREE_PROMPTS);
    let file = json!({ "pipeline": "p", "status": "running", "steps": [
        { "name": "a", "status": "completed" }, { "name": "b", "status": "running" }
    ] });
    fs::write(project.state_file("p"), file.to_string()).unwrap();
    assert_eq!(steps(&project.json(&["resume", "--skip"])), ["c"]);
}

#[test]
fn a_crash_while_one_is_taken_up_leaves_it_on_offer() {
    let project = Project::with(THREE_PROMPTS);
    fs::write(project.state_file("p"), by_hand().to_string()).unwrap();
    let offer = project.json(&["resume"]);
    project.write(project.journal(run_of(&offer["runs"][0])), "{\"format\":1}\n{\"sum\":");
    assert_eq!(steps(&project.json(&["resume", "--retry"])), ["b"]);
}

#[test]
fn one_that_outlived_its_journal_keeps_its_params_and_repeats_no_step() {
    let project = Project::with(
        "params: { v: {} }
steps:
  - { name: a, run: echo a >> log }
  - { name: b, run: test -e ok; echo $PARAM_V >> log }
  - { name: c, input: a, run: echo c >> log }",
    );
    project.ok(&["--exec", "start", "p", "v=1.4"]);
    project.remove_runs();
    project.write("ok", "");
    has(&project.ok(&["--exec", "resume", "--retry"]), "the output of `a` was lost");
    assert_eq!(project.read("log"), "a\n1.4\n");
}

#[test]
fn one_that_does_not_fit_is_not_taken_up() {
    let project = Project::with(THREE_PROMPTS);
    project.shell("cp workflows/p.yaml ..");
    let outside = project.root.with_file_name("p.yaml");
    for (pointer, value) in [
        ("/steps/1/name", json!("other")),
        ("/steps/0/name", json!("c")),
        ("/steps/1/status", json!("great")),
        ("/steps", json!([])),
        ("/status", json!("completed")),
        ("/file", json!("workflows/q.yaml")),
        ("/file", json!("../p.yaml")),
        ("/file", json!(outside)),
        ("", json!([1])),
    ] {
        let mut file = by_hand();
        *file.pointer_mut(pointer).unwrap() = value;
        fs::write(project.state_file("p"), file.to_string()).unwrap();
        assert_eq!(project.ok(&["resume"]), "No halted pipelines found.\n", "{file}");
    }
    fs::write(project.tmp().join(".claude-pipeline-p-1100.json"), by_hand().to_string()).unwrap();
    assert_eq!(project.ok(&["resume"]), "No halted pipelines found.\n");
}

#[test]
fn clean_removes_only_those_of_ours_whose_run_is_gone() {
    let project = Project::with(THREE_PROMPTS);
    project.ok(&["start", "p"]);
    let with = |key: &str, value: Value| {
        let mut file = state(&project);
        file[key] = value;
        file
    };
    let files = [
        (with("run", json!("a1aaa")), false),
        (with("root", json!(project.root.join("gone"))), false),
        (with("root", json!(project.home())), true),
        (by_hand(), true),
    ];
    let path = |ppid: usize| project.tmp().join(format!(".claude-pipeline-p-{ppid}.json"));
    for (ppid, (file, _)) in files.iter().enumerate() {
        fs::write(path(ppid), file.to_string()).unwrap();
    }
    assert_eq!(project.json(&["clean"])["state_files"], 2);
    for (ppid, (file, stays)) in files.iter().enumerate() {
        assert_eq!(path(ppid).exists(), *stays, "{file}");
    }
    assert!(project.state_file("p").exists());
}
