//! Who is calling.

use std::collections::BTreeSet;
use std::env;

use crate::engine::Owner;
use crate::sys::ancestry::{parent, parent_and_program};

/// The last is ours: it sets an agent that a run started apart from the conversation whose id it inherits.
const SESSION_VARIABLES: [&str; 4] =
    ["CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID", "OPENCODE_PID", "PIPELINE_RUN"];
const SHELLS: [&str; 11] =
    ["sh", "bash", "dash", "zsh", "fish", "ksh", "mksh", "ash", "busybox", "csh", "tcsh"];

pub fn identify() -> Owner {
    let sessions = SESSION_VARIABLES.iter().filter_map(|name| env::var(name).ok());
    Owner {
        ppid: ppid(),
        sessions: sessions.filter(|id| !id.is_empty()).collect(),
        headless: false,
    }
}

/// The name of the agent whose conversation this is, if it can be told.
pub fn agent() -> Option<&'static str> {
    let marks = [
        ("CODEX_THREAD_ID", "codex"),
        ("OPENCODE_PID", "opencode"),
        ("GEMINI_CLI", "gemini"),
        ("CLAUDE_CODE_SESSION_ID", "claude"),
    ];
    marks.into_iter().find(|(variable, _)| env::var_os(variable).is_some()).map(|(_, name)| name)
}

/// Whether the caller is the conversation that owns a run. A hook is told its `session` on standard input.
///
/// Session ids decide where there are any, since a sandbox gives every conversation the same process id.
/// All of them must agree, since an agent that another agent started has the ids of both.
pub fn is_owner(caller: &Owner, session: Option<&str>, owner: &Owner) -> bool {
    if caller.headless != owner.headless {
        return false;
    }
    if owner.sessions.is_empty() {
        return caller.sessions.is_empty() && caller.ppid == owner.ppid;
    }
    let callers: BTreeSet<_> = caller.sessions.iter().map(String::as_str).chain(session).collect();
    callers == owner.sessions.iter().map(String::as_str).collect()
}

/// The nearest ancestor that is not a shell: the agent, since each of its calls gets a new shell.
pub fn ppid() -> u32 {
    let stated = |variable| env::var(variable).ok()?.parse().ok();
    if let Some(pid) = stated("PIPELINE_PPID") {
        return pid;
    }
    // Its sandbox hides it from view. Another agent that it started only inherits the variable.
    if agent() == Some("claude")
        && let Some(pid) = stated("CLAUDE_PID")
    {
        return pid;
    }
    let mut pid = parent();
    while let Some((above @ 1.., program)) = parent_and_program(pid)
        && is_shell(&program)
    {
        pid = above;
    }
    pid
}

fn is_shell(program: &str) -> bool {
    let name = program.trim_end_matches(" (deleted)").rsplit('/').next().unwrap_or_default();
    SHELLS.contains(&name.trim_start_matches('-').split(['-', '.']).next().unwrap_or_default())
}

/// How this call named the helper. An agent's permission rule covers that exact path only.
pub fn helper_command() -> String {
    let called =
        env::var_os("PIPELINE_LAUNCHER").or_else(|| env::args_os().next()).unwrap_or_default();
    match std::path::absolute(&called) {
        Ok(path) if called.as_encoded_bytes().contains(&b'/') => path.to_string_lossy().into(),
        _ => called.to_string_lossy().into(),
    }
}
