//! The screens and the state file that people and their hooks rely on, character for character.

use serde_json::{Value, json};

use crate::support::{Project, has, lacks, next, steps, ticket, wait_until};

const SHIP: &str = r#"name: ship
description: "Check, pack and ship the site"
error: halt-and-report
mode: confirm
steps:
  - { name: audit, skill: site-audit, description: Audit the pages }
  - { name: check, prompt: Check every link, description: Check links }
  - { name: pack, prompt: Pack the site, description: Pack it, condition: links are fine }
  - { name: upload, skill: host:upload, description: Upload it, input: pack-output }
  - { name: tell, prompt: Tell the owners, foreach: upload-results }
"#;

fn project() -> Project {
    let project = Project::empty();
    project.write("workflows/ship.yaml", SHIP);
    project
}

fn halt_at_pack(project: &Project) -> String {
    let audit = project.ok(&["start", "ship"]);
    let check = project.ok(&["done", next(&audit), "Nothing to mend"]);
    let pack = project.ok(&["done", next(&check), "42 links"]);
    project.ok(&["fail", next(&pack), "tar ran out of space"])
}

#[test]
fn a_run_is_announced_and_then_asks() {
    let reply = project().ok(&["start", "ship"]);
    let announcement = "\
[Pipeline] ship — Check, pack and ship the site
├── Mode: confirm
├── Error: halt-and-report
└── Steps: 5

  1. audit — Audit the pages (skill: site-audit)
  2. check — Check links (prompt)
  3. pack — Pack it (prompt, condition)
  4. upload — Upload it (skill: host:upload, input)
  5. tell — Tell the owners (prompt, foreach)

Starting pipeline...
";
    assert!(reply.starts_with(announcement), "{reply}");
    has(&reply, "[Warning] workflows/ship.yaml:6: the skill `site-audit` is not installed");
    has(&reply, "\n[Step 1/5] audit — Audit the pages\nProceed? [Yes/Skip/Abort]\n\nNEXT ");
    has(&reply, "if you do not have it, fail; do not improvise");
    assert!(reply.ends_with("\nSTATE waiting\n"));
}

#[test]
fn a_failure_halts_the_run() {
    let expected = "\
[Failed] pack — tar ran out of space

[Pipeline Halted] ship
├── ✓ audit — Completed
├── ✓ check — Completed
├── ✗ pack — Failed: tar ran out of space
├── ○ upload — Not reached
└── ○ tell — Not reached

Result: 2/5 completed, 1 failed, 2 not reached
Resume with: /pipeline resume

STATE halted
";
    assert_eq!(halt_at_pack(&project()), expected);
}

#[test]
fn the_state_file_follows_the_run() {
    let project = project();
    halt_at_pack(&project);
    let text = project.read(project.state_file("ship"));
    assert_eq!(text, project.ok(&["state"]));
    let mut state: Value = serde_json::from_str(&text).unwrap();
    let mut take = |key: &str| state.as_object_mut().unwrap().remove(key).unwrap();
    for key in ["started_at", "updated_at", "started"] {
        let time = take(key);
        assert_eq!(
            time.as_str().unwrap().replace(|c: char| c.is_ascii_digit(), "0"),
            "0000-00-00T00:00:00Z"
        );
    }
    assert_eq!(
        (take("run"), take("root")),
        (project.json(&["status"])["run"].take(), json!(project.root))
    );
    for step in &mut state["steps"].as_array_mut().unwrap()[..3] {
        assert!(step.as_object_mut().unwrap().remove("duration_ms").unwrap().is_u64());
    }
    let steps = json!([
        { "name": "audit", "status": "completed", "output_summary": "Nothing to mend" },
        { "name": "check", "status": "completed", "output_summary": "42 links" },
        { "name": "pack", "status": "failed", "error": "tar ran out of space" },
        { "name": "upload", "status": "pending" },
        { "name": "tell", "status": "pending" },
    ]);
    assert_eq!(
        state,
        json!({ "pipeline": "ship", "file": "workflows/ship.yaml", "status": "halted", "current_step": 2, "steps": steps })
    );
}

#[test]
fn a_new_conversation_resumes_and_finishes_it() {
    let mut project = project();
    halt_at_pack(&project);
    let first_state_file = project.state_file("ship");
    project.ppid += 1;
    let offer = "\
[Pipeline Resume] ship
├── File: workflows/ship.yaml
├── Halted at: Step 3/5 (pack)
├── Error: tar ran out of space
├── Completed: audit ✓, check ✓
└── Remaining: pack, upload, tell

Options:
  [Retry] Re-execute the failed step (pack)
  [Skip]  Skip the failed step, continue from upload
  [Abort] Cancel the pipeline and clean up state

NEXT";
    has(&project.ok(&["resume"]), offer);
    assert!(first_state_file.exists());

    let pack = project.ok(&["resume", "--retry"]);
    assert!(
        pack.starts_with("[Pipeline] Starting ship — 5 steps\n[Step 3/5] pack — Pack it\n"),
        "{pack}"
    );
    assert!(!first_state_file.exists() && project.state_file("ship").exists());
    let upload = project.json(&["done", next(&pack), "site.tar", "--auto"]);
    assert_eq!(
        (steps(&upload), &upload["actions"][0]["inputs"][0]["text"]),
        (vec!["upload"], &json!("site.tar"))
    );
    let tell = project.ok(&["done", ticket(&upload), "Uploaded", "--item", "eu"]);
    lacks(&tell, "Proceed?");
    let end = project.ok(&["done", next(&tell), "Told"]);
    let tree = "\
[Pipeline Complete] ship
├── ✓ audit — Completed
├── ✓ check — Completed
├── ✓ pack — Completed
├── ✓ upload — Completed
└── ✓ tell — Completed

Duration: ~";
    has(&end, tree);
    assert!(
        end.ends_with("s\nResult: All 5 steps completed successfully\n\nSTATE completed\n"),
        "{end}"
    );
    assert!(!project.state_file("ship").exists());
    assert_eq!(project.ok(&["resume"]), "No halted pipelines found.\n");
}

#[test]
fn a_false_condition_is_quoted() {
    let project = Project::with("steps: [{ name: a, prompt: Do it, condition: tests passed }]");
    let start = project.ok(&["start", "p"]);
    has(
        &project.ok(&["skip", next(&start), "2 failed"]),
        "[Skipped] a — Condition not met: \"tests passed\"\n",
    );
}

#[test]
fn the_state_file_names_a_command_while_it_runs() {
    let project = Project::with(
        "steps: [{ name: a, run: 'true' }, { name: b, run: 'until [ -e go ]; do sleep 0.02; done' }]",
    );
    let call = project.spawn(&["--exec", "start", "p"]);
    let state = || {
        serde_json::from_str::<Value>(&project.read(project.state_file("p"))).unwrap_or_default()
    };
    wait_until(|| state()["steps"][1]["status"] == "running");
    assert_eq!((&state()["status"], &state()["current_step"]), (&json!("running"), &json!(1)));
    project.write("go", "");
    has(&crate::support::Reply::of(call).accepted(), "STATE completed");
}
