//! The hooks, fed what Claude Code feeds them, and `status --line`.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::layout::pre_approved_verbs;
use crate::support::{Project, Reply, has, lacks, next};

const STEPS: &str = "steps:
  - { name: a, description: A, prompt: Do a }
  - { name: b, description: B, prompt: Do b }";

const PUSH: &str = "steps:
  - { name: push, description: Push, confirm: true, run: touch pushed }";

/// A hook's answer under the terminal interface, or null. It must succeed, whatever it is fed.
fn answer(project: &Project, args: &[&str], input: &Value, variables: &[(&str, &str)]) -> Value {
    let mut command = project.command(&[&["hook"], args].concat());
    command.env("CLAUDE_CODE_ENTRYPOINT", "cli").envs(variables.iter().copied());
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.to_string().as_bytes()).unwrap();
    let printed = Reply::of(child).accepted();
    if printed.is_empty() { Value::Null } else { serde_json::from_str(&printed).unwrap() }
}

fn before(project: &Project, command: &str) -> Value {
    let input = json!({ "tool_input": { "command": command, "timeout": 600_000 } });
    answer(project, &["pre-tool"], &input, &[])["hookSpecificOutput"].take()
}

fn ran(arguments: &str, stdout: &str) -> Value {
    let command = format!("pipeline-helper {arguments}");
    json!({ "tool_input": { "command": command }, "tool_response": { "stdout": stdout, "stderr": "" } })
}

/// What the user is shown, and what the model is told.
fn after(project: &Project, arguments: &str, stdout: &str) -> [String; 2] {
    let output = answer(project, &["post-tool"], &ran(arguments, stdout), &[]);
    [&output["systemMessage"], &output["hookSpecificOutput"]["additionalContext"]]
        .map(|text| text.as_str().unwrap_or_default().into())
}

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

#[test]
fn stop_answers_in_json_with_no_error_and_waits_for_a_subagent_but_not_a_server() {
    let project = Project::with(STEPS);
    let run = project.json(&["start", "p"])["run"].as_str().unwrap().to_owned();
    let stop = |kind| {
        answer(
            &project,
            &["stop", "--json"],
            &json!({ "background_tasks": [{ "type": kind }] }),
            &[],
        )
    };
    assert_eq!(stop("subagent"), Value::Null);
    has(
        stop("shell")["hookSpecificOutput"]["additionalContext"].as_str().unwrap(),
        &format!("`status {run}`"),
    );
}

#[test]
fn stop_lets_the_agent_wait_for_an_answer_or_a_review() {
    let project = Project::with(
        "steps:
  - { name: a, description: A, ask: Which? }
  - { name: b, description: B, prompt: Do b, review: true }",
    );
    let question = project.ok(&["start", "p"]);
    hook(&project, "stop").accepted();
    let work = project.ok(&["done", next(&question), "This"]);
    assert_eq!(hook(&project, "stop").status, Some(2));
    has(&project.ok(&["done", next(&work), "ok"]), "[Review]");
    hook(&project, "stop").accepted();
}

#[test]
fn a_hook_finds_its_run_from_a_worktree() {
    let project = Project::with(STEPS);
    project.commit_all();
    project.ok(&["start", "p"]);
    project.shell("git worktree add -q ../task");
    let input = json!({ "cwd": project.root.with_file_name("task") });
    let began_in = [("CLAUDE_PROJECT_DIR", project.root.to_str().unwrap())];
    has(&answer(&project, &["stop", "--json"], &input, &began_in).to_string(), "not finished");
}

#[test]
fn pre_tool_allows_exactly_the_verbs_of_allowed_tools() {
    let project = Project::empty();
    let help = project.ok(&["--help"]);
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let verbs = listed.map_while(|line| line.split_whitespace().next());
    let (mut allowed, others): (Vec<_>, Vec<_>) = verbs.partition(|verb| {
        before(&project, &format!("pipeline-helper {verb} 'x'"))["permissionDecision"] == "allow"
    });
    let mut expected = pre_approved_verbs();
    allowed.sort_unstable();
    expected.sort_unstable();
    assert_eq!(allowed, expected);
    assert!(others.contains(&"undo"), "{others:?}");
    assert_eq!(before(&project, "pipeline-helper")["permissionDecision"], "allow");
}

#[test]
fn pre_tool_leaves_all_but_one_plain_call_to_the_host() {
    let project = Project::empty();
    for rest in [
        "; ls",
        "\nls",
        " && ls",
        " | sh",
        " &",
        " >x",
        " <x",
        " $(ls)",
        " \"`ls`\"",
        " $X",
        " *",
        " 'open",
        " --exec",
    ] {
        assert_eq!(before(&project, &format!("pipeline-helper list{rest}")), Value::Null, "{rest}");
    }
    for command in [
        "",
        "ls",
        "X=1 pipeline-helper list",
        "./pipeline-helper list",
        "pipeline-helper --exec start p",
    ] {
        assert_eq!(before(&project, command), Value::Null, "{command}");
    }
    let outside = json!({ "tool_input": { "command": "pipeline-helper list", "dangerouslyDisableSandbox": true } });
    assert_eq!(answer(&project, &["pre-tool"], &outside, &[]), Value::Null);
}

#[test]
fn only_the_call_that_was_asked_about_counts_as_approved_at_the_hosts_prompt() {
    for (receipt, route) in [
        ("newest", "at the host's prompt"),
        ("older", "on the agent's word"),
        ("guessed", "on the agent's word"),
        ("none", "on the agent's word"),
    ] {
        let project = Project::with(PUSH);
        let reply = project.ok(&["start", "p"]);
        let call = format!("pipeline-helper --exec go {}", next(&reply));
        let [older, newest] = [before(&project, &call), before(&project, &call)];
        assert_eq!(newest["permissionDecision"], "ask");
        assert_eq!(newest["updatedInput"]["timeout"], 600_000);
        has(newest["permissionDecisionReason"].as_str().unwrap(), "push — Push\n  $ touch pushed");
        let call = match receipt {
            "newest" => newest["updatedInput"]["command"].as_str().unwrap().into(),
            "older" => older["updatedInput"]["command"].as_str().unwrap().into(),
            "guessed" => format!("{call} --receipt 0123456789abcdef"),
            _ => call,
        };
        project.ok(&Vec::from_iter(call.split(' ').skip(1)));
        has(&project.ok(&["report"]), &format!("Approved {route}"));
    }
}

#[test]
fn a_yes_is_asked_about_in_any_command_and_nothing_else_is() {
    let project = Project::with(PUSH);
    let reply = project.ok(&["start", "p"]);
    let ticket = next(&reply);
    let asked = before(
        &project,
        &format!("cd . && ./pipeline-helper --exec go --auto '{ticket}' 2>&1 | tail"),
    );
    assert_eq!(
        (&asked["permissionDecision"], &asked["updatedInput"]),
        (&json!("ask"), &Value::Null)
    );
    assert_eq!(
        before(&project, &format!("pipeline-helper --exec skip {ticket} 'No'")),
        Value::Null
    );

    let project = Project::with(&PUSH.replace("confirm: true, ", ""));
    let reply = project.ok(&["start", "p"]);
    assert_eq!(
        before(&project, &format!("pipeline-helper --exec go {}", next(&reply))),
        Value::Null
    );
}

#[test]
fn the_question_holds_no_secret() {
    let secret = "hunter\"2\\hunter2";
    let project = Project::with(&PUSH.replace("touch pushed", &format!("'echo {secret}\"'")));
    let reply = project.ok(&["start", "p"]);
    let input = json!({ "tool_input": { "command": format!("pipeline-helper --exec go {}", next(&reply)) } });
    let asked = answer(&project, &["pre-tool"], &input, &[("API_TOKEN", secret)]).to_string();
    has(&asked, "$ echo ");
    lacks(&asked, "hunter");
}

#[test]
fn post_tool_shows_the_users_lines_and_only_then_says_not_to_relay() {
    let project = Project::with(STEPS);
    let reply = project.ok(&["start", "p"]);
    let [shown, told] = after(&project, "start p", &reply);
    assert_eq!(shown.trim(), reply.split_once("\nNEXT").unwrap().0.trim());
    has(&told, "do not relay");

    let too_long = format!("{}\n{reply}", "🙂".repeat(5000));
    for (arguments, stdout) in [
        ("start p", &too_long),
        ("start p --json", &reply),
        ("start p | tail", &reply),
        ("guide run", &reply),
    ] {
        assert_eq!(after(&project, arguments, stdout), ["", ""], "{arguments}");
    }
    let mut call = ran("start p", &reply);
    assert_eq!(
        answer(&project, &["post-tool"], &call, &[("CLAUDE_CODE_ENTRYPOINT", "sdk-cli")]),
        Value::Null
    );
    call["agent_id"] = "a1".into();
    assert_eq!(answer(&project, &["post-tool"], &call, &[]), Value::Null);
}

#[test]
fn post_tool_leaves_an_approval_to_the_host_and_other_questions_to_the_chat() {
    let project = Project::with(PUSH);
    let reply = project.ok(&["start", "p"]);
    let [shown, told] = after(&project, "start p", &reply);
    has(&shown, "[Step 1/1] push — Push\n  $ touch pushed");
    lacks(&shown, "Proceed?");
    has(&told, &format!("Do not ask in the chat about {}", next(&reply)));
    let [shown, told] = after(&project, "start p", &format!("{}\n{reply}", "x".repeat(10_000)));
    assert!(shown.is_empty() && told.starts_with("Do not ask"), "{told}");

    let project = Project::with(STEPS);
    let [shown, told] = after(&project, "start p", &project.ok(&["start", "p", "--confirm"]));
    has(&shown, "Proceed?");
    lacks(&told, "Do not ask");
}

#[test]
fn input_that_makes_no_sense_stops_nothing() {
    let project = Project::with(STEPS);
    let huge = format!(r#"{{"tool_response":{{"stdout":"{}"}}}}"#, "x".repeat(5 << 20));
    for event in ["pre-tool", "post-tool", "stop", "session-start"] {
        for input in ["", "{", "[]", r#"{"tool_input":7,"cwd":"/nowhere"}"#, &huge] {
            assert_eq!(project.feed(&["hook", event], input).accepted(), "", "{event}");
        }
    }
}

#[test]
fn the_state_file_has_claude_codes_process_id_even_where_a_sandbox_hides_it() {
    for (agent, is_used) in [("CLAUDE_CODE_SESSION_ID", true), ("GEMINI_CLI", false)] {
        let project = Project::with(STEPS);
        let mut start = project.command(&["start", "p"]);
        start.env_remove("PIPELINE_PPID").env("CLAUDE_PID", "100");
        Reply::of(start.env("CLAUDE_CODE_SESSION_ID", "s").env(agent, "s").spawn().unwrap())
            .accepted();
        assert_eq!(project.state_file("p").exists(), is_used, "{agent}");
    }
}

#[test]
fn the_status_line_has_the_pipeline_the_step_the_items_and_the_time() {
    let project = Project::with(
        "steps:
  - { name: a, description: A, prompt: Do a, foreach: [x, y, z] }",
    );
    let line = || project.ok(&["status", "--line"]);
    assert_eq!(line(), "");
    let first = project.ok(&["start", "p"]);
    let second = project.ok(&["done", next(&first), "ok"]);
    assert!(
        line().starts_with("p · 1/1 a[2] · 1/3 items · ") && line().ends_with("s\n"),
        "{}",
        line()
    );
    project.ok(&["pause", next(&second)]);
    assert!(line().ends_with("s · halted\n"), "{}", line());
    project.ok(&["resume", "--abort"]);
    assert_eq!(line(), "");
}
