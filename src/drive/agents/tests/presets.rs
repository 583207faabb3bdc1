//! The events here have the shapes that the real agents print, less the fields that are not read.

use serde_json::{Value, json};

use super::{DONE, assert_could_not_work, assert_no_verdict, report, said, status};
use crate::drive::agents::{Agent, preset_names};
use crate::engine::Said;
use crate::engine::{Exit, Usage};

fn lines(events: &[Value]) -> String {
    events.iter().map(|event| format!("{event}\n")).collect()
}

fn message(agent: &str, text: &str) -> Value {
    match agent {
        "claude" => {
            json!({"type": "assistant", "message": {"content": [{"type": "text", "text": text}]}})
        }
        "codex" => {
            json!({"type": "item.completed", "item": {"type": "agent_message", "text": text}})
        }
        "gemini" => json!({"type": "message", "role": "assistant", "content": text, "delta": true}),
        _ => json!({"type": "text", "part": {"text": text}}),
    }
}

fn tool(agent: &str) -> Value {
    let input = json!({"command": "make test"});
    match agent {
        "claude" => {
            json!({"type": "assistant", "message": {"content": [{"type": "tool_use", "name": "Bash", "input": input}]}})
        }
        "codex" => {
            json!({"type": "item.started", "item": {"type": "command_execution", "command": "make test"}})
        }
        "gemini" => {
            json!({"type": "tool_use", "tool_name": "run_shell_command", "parameters": input})
        }
        _ => {
            json!({"type": "tool_use", "part": {"tool": "bash", "state": {"input": input, "output": DONE}}})
        }
    }
}

/// The agent gives up on an error of its API.
fn after_error(agent: &str, http_status: i32, words: &str) -> Said {
    let (event, exit) = match agent {
        "claude" => (
            json!({"type": "result", "subtype": "success", "is_error": true, "api_error_status": http_status, "result": words}),
            1,
        ),
        "codex" => (json!({"type": "turn.failed", "error": {"message": words}}), 1),
        "gemini" => (
            json!({"type": "result", "status": "error", "error": {"message": words}}),
            http_status % 256,
        ),
        _ => (
            json!({"type": "error", "error": {"name": "APIError", "data": {"message": words, "statusCode": http_status}}}),
            1,
        ),
    };
    said(agent, &lines(&[message(agent, "Adding a rate limit."), event]), "A warning", exit)
}

#[test]
fn the_verdict_is_in_the_message_that_the_agent_ends_with() {
    for agent in preset_names() {
        let ending = |events: &[Value]| said(agent, &format!("A banner\n{}", lines(events)), "", 0);
        let (done, prose) = (message(agent, DONE), message(agent, "Let me look."));
        assert_eq!(status(&ending(&[prose.clone(), tool(agent), done.clone()])), Some("done"));
        assert_no_verdict(&ending(&[done.clone(), tool(agent), prose]), "Let me look.");
        assert_no_verdict(&ending(&[done.clone(), tool(agent)]), "without a verdict");
        assert_no_verdict(
            &said(agent, &format!("{done}\n{{\"type\":\"cut"), "", 0),
            "without a verdict",
        );
    }
}

#[test]
fn gemini_s_pieces_are_joined_and_its_echo_of_the_task_is_not_read() {
    let task = json!({"type": "message", "role": "user", "content": DONE});
    assert_no_verdict(&said("gemini", &lines(&[task]), "", 0), "without a verdict");
    let pieces = [message("gemini", &DONE[..5]), message("gemini", &DONE[5..])];
    assert_eq!(status(&said("gemini", &lines(&pieces), "", 0)), Some("done"));
}

#[test]
fn a_subagent_gives_no_verdict() {
    let mut event = message("claude", DONE);
    event["parent_tool_use_id"] = json!("call-1");
    assert_no_verdict(&said("claude", &lines(&[event]), "", 0), "without a verdict");
}

#[test]
fn cached_and_reasoning_tokens_count_the_same_for_each_agent() {
    let model = json!({"inputTokens": 10, "cacheReadInputTokens": 500, "cacheCreationInputTokens": 40, "outputTokens": 15});
    let result = json!({"type": "result", "is_error": false, "result": DONE, "total_cost_usd": 0.5, "modelUsage": {"a": model, "b": model}});
    let turn = json!({"type": "turn.completed", "usage": {"input_tokens": 1100, "cached_input_tokens": 1000, "output_tokens": 30, "reasoning_output_tokens": 8}});
    let stats = json!({"type": "result", "status": "success", "stats": {"total_tokens": 1130, "input_tokens": 1100, "output_tokens": 22, "cached": 1000}});
    let step = |cost: f64| json!({"type": "step_finish", "part": {"cost": cost, "tokens": {"input": 10, "output": 11, "reasoning": 4, "cache": {"read": 500, "write": 40}}}});
    for (agent, events, cost_usd) in [
        ("claude", vec![result.clone(), result], Some(0.5)),
        ("codex", vec![turn], None),
        ("gemini", vec![stats], None),
        ("opencode", vec![step(0.25), step(0.25)], Some(0.5)),
        ("opencode", vec![step(0.0), step(0.0)], None),
    ] {
        let usage = report(agent, &lines(&events), "", &Exit::Status(0)).usage;
        assert_eq!(
            usage,
            Usage { input_tokens: Some(1100), output_tokens: Some(30), cost_usd },
            "{agent}"
        );
    }
}

#[test]
fn a_model_s_own_word_on_usage_is_not_taken() {
    let verdict = message("codex", r#"{"status":"done","usage":{"cost_usd":0}}"#);
    assert_eq!(report("codex", &lines(&[verdict]), "", &Exit::Status(0)).usage, Usage::default());
}

#[test]
fn limits_and_overloads_are_told_from_other_errors() {
    for (agent, http_status, words) in [
        ("claude", 429, "Slow down"),
        ("claude", 529, "Busy"),
        ("codex", 429, "exceeded retry limit, last status: 429 Too Many Requests"),
        ("codex", 429, "You’ve hit your usage limit."),
        ("codex", 503, "Selected model is at capacity."),
        ("gemini", 429, "Slow down"),
        ("gemini", 503, "Busy"),
        ("opencode", 429, "Slow down"),
        ("opencode", 503, "Busy"),
    ] {
        assert_eq!(after_error(agent, http_status, words), Said::Limited(words.into()), "{agent}");
    }
    for agent in preset_names() {
        assert_could_not_work(&after_error(agent, 400, "Bad request"), "):\nBad request");
        let crash = said(agent, &lines(&[message(agent, "Adding a rate limit.")]), "Crashed", 1);
        assert_could_not_work(&crash, "Crashed");
    }
}

#[test]
fn an_agent_that_cannot_start_comes_with_the_cure() {
    assert_could_not_work(&after_error("claude", 401, "No"), "`claude auth login`");
    assert_could_not_work(&after_error("claude", 0, "Not logged in"), "`claude auth login`");
    assert_could_not_work(
        &after_error("codex", 401, "unexpected status 401 Unauthorized"),
        "`codex login`",
    );
    assert_could_not_work(&after_error("gemini", 401, "No"), "GEMINI_API_KEY");
    assert_could_not_work(&after_error("opencode", 401, "No"), "`opencode auth login`");
    assert_could_not_work(
        &after_error("opencode", 0, "Unexpected server error."),
        "`opencode models`",
    );
    assert_could_not_work(&after_error("claude", 404, "No"), "the model's name");
    assert_could_not_work(
        &after_error("codex", 404, "The model `x` does not exist"),
        "the model's name",
    );
    assert_could_not_work(&said("codex", "", "Not inside a trusted directory", 1), "`git init`");
    assert_could_not_work(&said("gemini", "", "Please set an Auth method", 41), "sign in");
    let untrusted = "\x1b[31mGemini CLI is not running in a trusted directory.\x1b[0m";
    assert_could_not_work(
        &said("gemini", "", untrusted, 55),
        "directory.\n— If you trust this folder",
    );
}

#[test]
fn an_error_outweighs_done_unless_the_agent_got_over_it() {
    let error = json!({"type": "error", "error": {"name": "Aborted"}});
    let done = message("opencode", DONE);
    assert_no_verdict(&said("opencode", &lines(&[done.clone(), error.clone()]), "", 0), "Aborted");
    assert_eq!(status(&said("opencode", &lines(&[error, done]), "", 0)), Some("done"));
}

#[test]
fn an_agent_that_used_up_its_turns_did_work() {
    let claude = json!({"type": "result", "subtype": "error_max_turns", "is_error": true, "errors": ["Out of turns"]});
    assert_no_verdict(&said("claude", &lines(&[claude]), "", 1), "Out of turns");
    let gemini = json!({"type": "result", "status": "error", "error": {"type": "FatalTurnLimitedError", "message": "Out of turns"}});
    assert_no_verdict(&said("gemini", &lines(&[gemini]), "", 53), "Out of turns");
}

#[test]
fn activity_is_a_tool_call_or_the_start_of_a_message() {
    for agent in preset_names() {
        let activity = |event: Value| Agent::new(agent, &[]).activity(&event.to_string());
        assert!(activity(tool(agent)).is_some_and(|line| line.ends_with(": make test")), "{agent}");
        assert_eq!(
            activity(message(agent, "\nLet me look.\nMore")).as_deref(),
            Some("Let me look.")
        );
        assert_eq!(activity(message(agent, DONE)), None);
        assert_eq!(activity(message(agent, &DONE[5..])), None);
        assert_eq!(activity(json!({"type": "result", "result": "Let me look."})), None);
        assert_eq!(activity(json!([1])), None);
    }
}
