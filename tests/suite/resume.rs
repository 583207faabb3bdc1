//! Choosing a run and taking it up, also after its file was edited.

use crate::support::{Project, has, lacks, next, pipeline, steps, ticket};

const STEPS: &str = "steps:
  - { name: a, description: A, run: echo a >> log }
  - { name: b, description: B, run: echo b >> log; test -e mended }
  - { name: c, description: C, run: echo c >> log }";

fn halted() -> Project {
    let project = Project::with(STEPS);
    has(&project.ok(&["--exec", "start", "p"]), "STATE halted");
    project
}

fn log(project: &Project) -> String {
    project.read("log").replace('\n', "")
}

#[test]
fn finished_steps_are_not_done_again_however_often_it_resumes() {
    let project = halted();
    project.ok(&["--exec", "resume", "--retry"]);
    project.write("mended", "");
    has(&project.ok(&["--exec", "resume", "--retry"]), "STATE completed");
    project.refused(1, &["--exec", "resume", "--retry"]);
    assert_eq!(log(&project), "abbbc");
}

#[test]
fn from_redoes_all_that_follows_even_in_a_completed_run() {
    let project = halted();
    has(&project.ok(&["--exec", "resume", "--skip"]), "STATE completed");
    project.write("mended", "");
    let gate = project.ok(&["--exec", "resume", "--from", "b"]);
    assert_eq!(log(&project), "abc");
    has(&project.ok(&["--exec", "go", crate::support::next(&gate)]), "All 3 steps completed");
    assert_eq!(log(&project), "abcbc");
}

#[test]
fn abort_cancels_and_frees_the_pipeline() {
    let project = halted();
    has(&project.ok(&["resume", "--abort"]), "[Pipeline Cancelled] p");
    assert!(!project.state_file("p").exists());
    has(&project.ok(&["start", "p"]), "[Step 1/3] a");
}

#[test]
fn abort_after_an_edit_says_that_it_takes_the_old_finally_and_lists_it_first() {
    let body = format!("{STEPS}\nfinally: [{{ name: tidy, run: echo old >> log }}]");
    let project = Project::with(&body);
    project.ok(&["--exec", "start", "p"]);
    lacks(&project.ok(&["resume"]), "before the edit");
    project.write("workflows/p.yaml", pipeline("p", &body.replace("old", "new")));
    has(&project.ok(&["resume"]), "`finally` runs as it was before the edit");
    has(&project.ok(&["--exec", "resume", "--abort"]), "$ echo old >> log");
    assert_eq!(log(&project), "ab");
}

#[test]
fn a_cancelled_run_does_not_advise_a_resume() {
    let project = Project::with(STEPS);
    project.write("code", "");
    project.commit_all();
    project.ok(&["--exec", "start", "p"]);
    project.write("code", "edited");
    has(&project.ok(&["--exec", "resume", "--retry"]), "--from STEP");
    let cancelled = project.ok(&["resume", "--abort"]);
    has(&cancelled, "Stale");
    lacks(&cancelled, "resume");
}

#[test]
fn failures_that_were_skipped_inside_a_step_are_not_called_a_success() {
    for (body, skipped) in [
        ("foreach: [x, y], run: test $ITEM = y", "g[1]"),
        ("foreach: [x, y], steps: [{ name: a, run: test $ITEM = y }]", "g[1]/a"),
        ("steps: [{ name: a, run: 'true', verify: ./missing }]", "g/a"),
        ("steps: [{ name: a, run: 'false' }, { name: b, run: 'true' }]", "g/a"),
    ] {
        let project = Project::with(&format!("steps: [{{ name: g, {body} }}]"));
        project.ok(&["--exec", "start", "p"]);
        let ending = project.ok(&["--exec", "resume", "--skip"]);
        has(&ending, &format!("✓ g — Completed, except what failed and was skipped: {skipped}\n"));
        for text in [ending, project.ok(&["report"])] {
            has(&text, "1/1 completed, 1 skipped after failing");
        }
    }
}

#[test]
fn an_edit_is_shown_and_a_changed_command_needs_a_new_approval() {
    let project = halted();
    let edited = STEPS
        .replace("echo b >> log; test -e mended", "echo B >> log")
        .replace("steps:", "steps:\n  - { name: first, description: First, run: echo 0 >> log }");
    project.write("workflows/p.yaml", pipeline("p", &edited));
    assert_eq!(project.ok(&["resume"]).matches("[Changed]").count(), 2);

    let gate = project.ok(&["--exec", "resume", "--retry"]);
    has(&gate, "$ echo B >> log");
    assert_eq!(log(&project), "ab");
    has(&project.ok(&["--exec", "go", next(&gate)]), "STATE completed");
    assert_eq!(log(&project), "ab0Bc");
}

#[test]
fn a_live_run_keeps_its_plan_and_an_invalid_file_leaves_only_abort() {
    let project = Project::with(
        "steps: [{ name: a, description: A, prompt: Do a }, { name: b, description: B, prompt: Do b }]",
    );
    let first = project.ok(&["start", "p"]);
    project.write("workflows/p.yaml", "steps: [");
    let second = project.ok(&["done", next(&first), "ok"]);
    has(&second, "\nDo b\n");
    project.ok(&["pause", next(&second)]);
    has(&project.refused(1, &["resume", "--retry"]), "--abort");
    has(&project.ok(&["resume", "--abort"]), "STATE cancelled");
}

#[test]
fn params_are_kept_and_a_new_one_is_asked_for() {
    let file = |more| {
        format!(
            "params: {{ x: {{ description: X }}{more} }}\nsteps: [{{ name: a, description: A, prompt: 'Do {{{{ params.x }}}}' }}]"
        )
    };
    let project = Project::with(&file(""));
    project.ok(&["pause", next(&project.ok(&["start", "p", "x=old", "--confirm"]))]);
    has(&project.refused(1, &["start", "p", "x=new"]), "unfinished run");
    has(&project.refused(1, &["resume", "x=new", "--retry"]), "keeps `x=old`");
    project.write("workflows/p.yaml", pipeline("p", &file(", y: { description: Y }")));
    has(&project.refused(1, &["resume", "--retry"]), "needs a value for y");
    has(&project.ok(&["resume", "y=1", "--retry"]), "Do old");
}

#[test]
fn a_conversation_gets_its_own_run_and_a_stranger_a_list() {
    let mut project = Project::with("steps: [{ name: a, description: A, prompt: Do a }]");
    let first = project.json(&["start", "p"]);
    project.ppid += 1;
    let second = project.json(&["start", "p", "--new"]);
    assert_eq!(project.json(&["status"])["run"], second["run"]);

    project.ppid += 1;
    has(&project.ok(&["resume"]), "2 unfinished runs");
    has(&project.refused(1, &["resume", "--retry"]), "Name one");
    let taken = project.json(&["resume", first["run"].as_str().unwrap(), "--retry"]);
    assert_eq!(steps(&taken), ["a"]);
    has(&project.refused(1, &["done", ticket(&first), "late"]), "no longer open");
}

#[test]
fn a_run_with_a_failure_is_not_called_completed_and_retry_redoes_only_that() {
    let project = Project::with(&format!("error: continue\n{STEPS}"));
    let reply = project.ok(&["--exec", "start", "p"]);
    has(&reply, ". Continuing...");
    has(&reply, "STATE completed-with-failures");
    project.write("mended", "");
    assert_eq!(project.json(&["--exec", "resume", "--retry"])["state"], "completed");
    assert_eq!(log(&project), "abcb");
}

#[test]
fn history_marks_a_halted_run_that_a_later_one_has_retired() {
    let project = halted();
    project.write("mended", "");
    lacks(&project.ok(&["history"]), "retired");
    project.ok(&["--exec", "start", "p", "--new"]);
    has(&project.ok(&["history"]), "halted, retired");
    assert_eq!(project.json(&["history"])["runs"][1]["retired"], true);
}
