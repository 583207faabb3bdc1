//! What the user is to be told of a change.

use super::{Address, Heading};

#[derive(Debug, PartialEq)]
pub enum Notice {
    Step(Heading),
    Done {
        at: Address,
        summary: String,
    },
    Skipped {
        at: Address,
        reason: String,
    },
    Retry {
        at: Address,
        error: String,
        attempt: u32,
        attempts: u32,
    },
    /// A group's `until` is not met yet, which is no failure.
    Round {
        at: Address,
        reason: String,
        round: u32,
        rounds: u32,
    },
    Failed {
        at: Address,
        error: String,
        detail: Option<String>,
        continues: bool,
    },
    Revising {
        at: Address,
    },
    Reused {
        at: Address,
        run: String,
    },
    Rechecking {
        at: Address,
    },
    /// An agent could not work, and is started again.
    Restarting {
        at: Address,
        words: String,
    },
    /// An agent met a rate limit, and is started again after a while.
    Waiting {
        at: Address,
        words: String,
        delay_ms: u64,
        bound_ms: u64,
    },
    Changed {
        at: Address,
        paths: Vec<String>,
    },
    /// The run's own work has checked out another branch.
    Switched {
        branch: String,
    },
    /// From outside. Strays are untracked files that no agent of the run made.
    Outside {
        code: Vec<String>,
        strays: Vec<String>,
    },
    /// A clean checkout in another place, without these edits of the first one.
    Lacking {
        paths: Vec<String>,
    },
    Undone {
        at: Address,
        restored: Vec<String>,
        left: Vec<(String, String)>,
    },
    ProtectsNothing {
        at: Address,
    },
    /// Why there are no snapshots.
    Unwatched(String),
    SnapshotsLost,
}
