//! Claude Code.

use serde_json::Value;

use super::{Flag, Preset};
use crate::drive::agents::event::{AgentError, AgentEvent, text, total};
use crate::engine::Usage;

pub const PRESET: Preset = Preset {
    name: "claude",
    headless: &["--print", "--output-format", "stream-json", "--verbose"],
    format_flags: &[Flag::WithValue("--output-format")],
    model_flags: &[Flag::WithValue("--model")],
    folder_flag: Some("--add-dir"),
    session_variables: &[
        "CLAUDECODE",
        "CLAUDE_CODE_SESSION_ID",
        "CLAUDE_PID",
        "CLAUDE_CODE_MESSAGING_SOCKET",
        "CLAUDE_CODE_MESSAGING_TOKEN",
    ],
    read_event,
    exits_with_http_status: false,
    login_cure: "Log in with `claude auth login`, or set ANTHROPIC_API_KEY to a valid key.",
    cures: &[],
};

fn read_event(event: &Value) -> Vec<AgentEvent> {
    match event["type"].as_str() {
        Some("assistant") => {
            let is_subagent = event["parent_tool_use_id"].is_string();
            let blocks = event["message"]["content"].as_array().into_iter().flatten();
            blocks.filter_map(|block| content(block, is_subagent)).collect()
        }
        Some("system") if event["subtype"] == "api_retry" => {
            vec![AgentEvent::Note(format!(
                "Trying again after an error: {}",
                text(&event["error"])
            ))]
        }
        Some("result") => vec![AgentEvent::UsedInAll(usage(event)), result(event)],
        _ => Vec::new(),
    }
}

fn content(block: &Value, is_subagent: bool) -> Option<AgentEvent> {
    let event = match block["type"].as_str()? {
        "text" => AgentEvent::Message(text(&block["text"])),
        "tool_use" => AgentEvent::tool(&block["name"], &block["input"]),
        _ => return None,
    };
    if is_subagent { event.into_activity().map(AgentEvent::Note) } else { Some(event) }
}

fn result(event: &Value) -> AgentEvent {
    // The subtype is "success" even after an error of the API.
    if event["is_error"] != true {
        return AgentEvent::Result(text(&event["result"]));
    }
    let errors = event["errors"].as_array().into_iter().flatten();
    let words: Vec<_> = errors.chain([&event["result"]]).filter_map(Value::as_str).collect();
    AgentEvent::Failed(AgentError {
        words: words.join("\n"),
        http_status: event["api_error_status"].as_u64(),
        reached_own_bound: text(&event["subtype"]).starts_with("error_max_"),
    })
}

/// `modelUsage` covers the same requests as the cost does. `usage` is only the main conversation's.
fn usage(event: &Value) -> Usage {
    let models = || event["modelUsage"].as_object().into_iter().flat_map(|models| models.values());
    let inputs = ["inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens"];
    Usage {
        input_tokens: total(models().flat_map(|model| inputs.map(|key| &model[key]))),
        output_tokens: total(models().map(|model| &model["outputTokens"])),
        cost_usd: event["total_cost_usd"].as_f64(),
    }
}
