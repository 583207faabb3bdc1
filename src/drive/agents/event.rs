//! What a line of any preset's output can mean.

use serde_json::Value;

use crate::engine::Usage;

pub enum AgentEvent {
    /// A whole message from the model.
    Message(String),
    /// The next piece of a message.
    Piece(String),
    /// The last message once more, as the agent's result.
    Result(String),
    /// A call of a tool, in a few words. The message before it was not the last word.
    Tool(String),
    /// Worth showing, but it decides nothing.
    Note(String),
    /// What one request or turn used.
    Used(Usage),
    /// What the agent has used since it started.
    UsedInAll(Usage),
    Failed(AgentError),
}

/// Why an agent gave up.
pub struct AgentError {
    pub words: String,
    pub http_status: Option<u64>,
    /// It worked until it reached a bound that the user gave it, such as a number of turns.
    pub reached_own_bound: bool,
}

impl AgentEvent {
    /// Names the tool, and the one of its arguments that says most.
    pub fn tool(name: &Value, input: &Value) -> Self {
        let keys =
            ["command", "pattern", "file_path", "filePath", "path", "url", "query", "description"];
        match keys.iter().find_map(|key| input[key].as_str()) {
            Some(subject) => Self::Tool(format!("{}: {}", text(name), subject.trim_start())),
            None => Self::Tool(text(name)),
        }
    }

    pub fn into_activity(self) -> Option<String> {
        match self {
            Self::Message(text) | Self::Piece(text) | Self::Tool(text) | Self::Note(text) => {
                Some(text)
            }
            Self::Result(_) | Self::Used(_) | Self::UsedInAll(_) | Self::Failed(_) => None,
        }
    }
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

/// The sum of those counts that are given, if any is.
pub fn total<'a>(counts: impl IntoIterator<Item = &'a Value>) -> Option<u64> {
    counts.into_iter().filter_map(Value::as_u64).reduce(u64::saturating_add)
}
