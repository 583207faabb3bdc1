//! Gemini CLI.

use serde_json::Value;

use super::{Flag, MODEL_FLAGS, Preset};
use crate::drive::agents::event::{AgentError, AgentEvent, text};
use crate::engine::Usage;

pub const PRESET: Preset = Preset {
    name: "gemini",
    headless: &["--output-format", "stream-json"],
    format_flags: &[Flag::WithValue("--output-format"), Flag::WithValue("-o")],
    model_flags: MODEL_FLAGS,
    folder_flag: Some("--include-directories"),
    // With either of the last two, it takes a task on standard input for a nested interactive session.
    session_variables: &["GEMINI_CLI", "GEMINI_CLI_IN_SHELL", "GEMINI_CLI_NESTED_SESSION"],
    read_event,
    exits_with_http_status: true,
    login_cure: "Start `gemini` and sign in, or set GEMINI_API_KEY to a valid key.",
    cures: &[(
        "not running in a trusted directory",
        "If you trust this folder, start `gemini` in it and say so, or set GEMINI_CLI_TRUST_WORKSPACE=true.",
    )],
};

fn read_event(event: &Value) -> Vec<AgentEvent> {
    match event["type"].as_str() {
        // The task comes back as a message too, from the user.
        Some("message") if event["role"] == "assistant" => {
            vec![AgentEvent::Piece(text(&event["content"]))]
        }
        Some("tool_use") => vec![AgentEvent::tool(&event["tool_name"], &event["parameters"])],
        Some("error") => vec![AgentEvent::Note(text(&event["message"]))],
        Some("result") => {
            let mut events = vec![AgentEvent::UsedInAll(usage(&event["stats"]))];
            if event["status"] != "success" {
                events.push(AgentEvent::Failed(AgentError {
                    words: text(&event["error"]["message"]),
                    http_status: None,
                    reached_own_bound: event["error"]["type"] == "FatalTurnLimitedError",
                }));
            }
            events
        }
        _ => Vec::new(),
    }
}

fn usage(stats: &Value) -> Usage {
    let input_tokens = stats["input_tokens"].as_u64();
    // Only the total has the reasoning in it.
    let all_but_input = stats["total_tokens"]
        .as_u64()
        .zip(input_tokens)
        .and_then(|(all, input)| all.checked_sub(input));
    let output_tokens = stats["output_tokens"].as_u64().max(all_but_input);
    Usage { input_tokens, output_tokens, cost_usd: None }
}
