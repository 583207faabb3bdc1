//! `hook stop` and `hook session-start`.

use serde_json::Value;

use crate::support::{Project, Reply, has, next};

const STEPS: &str = "steps:
  - { name: a, description: A, prompt: Do a }
  - { name: b, description: B, prompt: Do b }";

fn hook(project: &Project, event: &str) -> Reply {
    project.feed(&["hook", event], r#"{"session_id":"s","background_tasks":[]}"#)
}

#[test]
fn stop_sends_the_agent_back_once_for_each_place() {
    let project = Project::with(STEPS);
    let first = project.ok(&["start", "p"]);
    let sent_back = hook(&project, "stop");
    assert_eq!((sent_back.status, next(&sent_back.stderr)), (Some(2), next(&first)));
    assert_eq!(hook(&project, "stop").accepted(), "");

    project.ok(&["done", next(&first), "ok"]);
    has(&hook(&project, "stop").stderr, "Do b");
}

#[test]
fn stop_lets_the_agent_go_unless_the_run_waits_for_it() {
    let mut project = Project::with(STEPS);
    hook(&project, "stop").accepted();
    let question = project.ok(&["start", "p", "--confirm"]);
    hook(&project, "stop").accepted();
    project.ok(&["fail", next(&question), "no"]);
    hook(&project, "stop").accepted();

    project.ok(&["resume", "--retry", "--auto"]);
    project.feed(&["hook", "stop"], r#"{"background_tasks":[{}]}"#).accepted();
    project.ppid += 1;
    hook(&project, "stop").accepted();
    project.ppid -= 1;
    assert_eq!(hook(&project, "stop").status, Some(2));
}

#[test]
fn conversations_in_one_process_are_told_apart_by_their_ids() {
    let project = Project::with(STEPS);
    let call = project.command(&["start", "p"]).env("CODEX_THREAD_ID", "other").spawn();
    Reply::of(call.unwrap()).accepted();
    hook(&project, "stop").accepted();
    assert_eq!(project.feed(&["hook", "stop"], r#"{"session_id":"other"}"#).status, Some(2));
}

#[test]
fn session_start_restores_the_place() {
    let project = Project::with(STEPS);
    assert_eq!(hook(&project, "session-start").accepted(), "");
    let first = project.ok(&["start", "p"]);
    let reply: Value = serde_json::from_str(&hook(&project, "session-start").accepted()).unwrap();
    assert_eq!(
        next(reply["hookSpecificOutput"]["additionalContext"].as_str().unwrap()),
        next(&first)
    );
}

#[test]
fn a_mistyped_hook_never_traps_the_agent() {
    for args in [&["hook", "stpo"][..], &["hook"], &["hook", "stop", "--now"]] {
        assert_eq!(Project::empty().call(args).status, Some(1), "{args:?}");
    }
}
