//! What the system says of other processes.

#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(not(target_os = "macos"), path = "linux.rs")]
mod system;

pub(super) use system::{all_ids, environment, facts, pipes};

/// A process that has not exited.
#[derive(Clone, Copy)]
pub(super) struct Facts {
    pub id: u32,
    pub parent: u32,
    pub group: u32,
    pub session: u32,
    /// When it started, in the system's own unit.
    pub birth: u64,
}

pub fn parent() -> u32 {
    std::os::unix::process::parent_id()
}

/// When a live process started, which tells it from a later one with its id.
pub fn birth(pid: u32) -> Option<String> {
    Some(facts(pid)?.birth.to_string())
}

pub fn parent_and_program(pid: u32) -> Option<(u32, String)> {
    Some((facts(pid)?.parent, system::program(pid)?))
}
