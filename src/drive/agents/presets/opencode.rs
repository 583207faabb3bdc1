//! OpenCode.

use serde_json::Value;

use super::{Flag, MODEL_FLAGS, Preset};
use crate::drive::agents::event::{AgentError, AgentEvent, text, total};
use crate::engine::Usage;

pub const PRESET: Preset = Preset {
    name: "opencode",
    headless: &["run", "--format", "json"],
    format_flags: &[Flag::WithValue("--format")],
    model_flags: MODEL_FLAGS,
    folder_flag: None,
    session_variables: &["OPENCODE", "OPENCODE_PID"],
    read_event,
    exits_with_http_status: false,
    login_cure: "Log in with `opencode auth login`, or give the provider a valid key.",
    cures: &[(
        "Unexpected server error",
        "OpenCode says this of a model that it does not have. Name one from `opencode models`, or log in to its provider with `opencode auth login`.",
    )],
};

fn read_event(event: &Value) -> Vec<AgentEvent> {
    let (part, error) = (&event["part"], &event["error"]);
    let event = match event["type"].as_str() {
        Some("text") => AgentEvent::Message(text(&part["text"])),
        Some("tool_use") => AgentEvent::tool(&part["tool"], &part["state"]["input"]),
        Some("step_finish") => AgentEvent::Used(usage(part)),
        Some("error") => AgentEvent::Failed(AgentError {
            words: text(error["data"].get("message").unwrap_or(&error["name"])),
            http_status: error["data"]["statusCode"].as_u64(),
            reached_own_bound: false,
        }),
        _ => return Vec::new(),
    };
    vec![event]
}

fn usage(step: &Value) -> Usage {
    let (tokens, cache) = (&step["tokens"], &step["tokens"]["cache"]);
    Usage {
        input_tokens: total([&tokens["input"], &cache["read"], &cache["write"]]),
        output_tokens: total([&tokens["output"], &tokens["reasoning"]]),
        // It says 0 for a model whose price it does not know.
        cost_usd: step["cost"].as_f64().filter(|cost| *cost > 0.0),
    }
}
