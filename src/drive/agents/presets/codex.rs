//! Codex.

use serde_json::Value;

use super::{Flag, MODEL_FLAGS, Preset};
use crate::drive::agents::event::{AgentError, AgentEvent, text};
use crate::engine::Usage;

pub const PRESET: Preset = Preset {
    name: "codex",
    headless: &["exec", "--json"],
    format_flags: &[Flag::Alone("--json")],
    model_flags: MODEL_FLAGS,
    folder_flag: Some("--add-dir"),
    session_variables: &["CODEX_THREAD_ID", "CODEX_SESSION_ID"],
    read_event,
    exits_with_http_status: false,
    login_cure: "Log in with `codex login`, or give Codex a valid key.",
    cures: &[(
        "Not inside a trusted directory",
        "Codex works in a git repository. Run `git init`, or give it the flag --skip-git-repo-check.",
    )],
};

fn read_event(event: &Value) -> Vec<AgentEvent> {
    let item = &event["item"];
    let event = match (text(&event["type"]).as_str(), text(&item["type"]).as_str()) {
        ("item.completed", "agent_message") => AgentEvent::Message(text(&item["text"])),
        // A command in the background may end after the last message, so only its start counts.
        ("item.started", "command_execution" | "web_search") => {
            AgentEvent::tool(&item["type"], item)
        }
        ("item.started", "mcp_tool_call") => AgentEvent::tool(&item["tool"], &item["arguments"]),
        ("item.completed", "file_change") => AgentEvent::tool(&item["type"], &item["changes"][0]),
        // It also reports errors that it gets over.
        ("error", _) => AgentEvent::Note(text(&event["message"])),
        ("turn.failed", _) => AgentEvent::Failed(AgentError {
            words: text(&event["error"]["message"]),
            http_status: None,
            reached_own_bound: false,
        }),
        // Cached and reasoning tokens are already in these counts.
        ("turn.completed", _) => AgentEvent::UsedInAll(Usage {
            input_tokens: event["usage"]["input_tokens"].as_u64(),
            output_tokens: event["usage"]["output_tokens"].as_u64(),
            cost_usd: None,
        }),
        _ => return Vec::new(),
    };
    vec![event]
}
