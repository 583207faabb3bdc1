//! The agents that the helper starts.

/// The agents that `run` knows, and the arguments that make each read one task from standard input.
/// None of them turns a permission check off.
pub const AGENTS: [(&str, &str); 4] = [
    ("claude", "--print"),
    ("codex", "exec"),
    ("gemini", "--output-format text"),
    ("opencode", "run"),
];
