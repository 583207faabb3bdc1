//! The facts of a run. These types are the journal's format: stored runs depend on every name here.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::is_default;
use super::item_list::ItemList;
use super::output::{Blob, Output};
use crate::definition::{Arguments, Mode};
use crate::engine::{Address, Author, FileChange, Head, Route, Snapshot, StepState, Ticket, Usage};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Event {
    Started(Start),
    Configured(Settings),
    Begun(Address),
    /// The step's condition and question were answered with yes.
    Cleared(Address),
    /// The step's condition holds. Its question is still to be asked.
    Judged(Address),
    /// The user said Yes to a `confirm: true`, or to a review.
    Approved {
        at: Address,
        route: Route,
        #[serde(default, skip_serializing_if = "is_default")]
        is_review: bool,
    },
    /// The user asked at a review for the step to be done again.
    Revised {
        at: Address,
        words: String,
    },
    /// From here on, the step's changes are counted against the latest snapshot.
    Prepared(Address),
    /// What a later run must match to reuse this step's result.
    Keyed {
        at: Address,
        key: String,
    },
    Reused {
        at: Address,
        run: String,
    },
    Listed {
        at: Address,
        items: ItemList,
    },
    /// The outputs of finished items moved out of the state, which so stays small.
    Archived {
        at: Address,
        outputs: Blob,
    },
    Opened {
        number: u32,
        ticket: Ticket,
    },
    /// `digest` tells a repeated answer from a different one. A withdrawn ticket has none.
    Closed {
        number: u32,
        #[serde(default, skip_serializing_if = "is_default")]
        digest: Option<u32>,
    },
    /// Work left this output. It has not been checked yet.
    Produced {
        at: Address,
        summary: String,
        output: Option<Output>,
    },
    /// What a command wrote to standard error.
    Logged {
        at: Address,
        stderr: Blob,
    },
    /// An agent that the helper started has ended.
    Used {
        at: Address,
        usage: Usage,
        transcript: Blob,
    },
    /// Its answer was refused, and it is asked again.
    Misreported {
        at: Address,
        reasons: String,
    },
    /// It could not work, which uses no attempt.
    Stalled {
        at: Address,
        is_limited: bool,
    },
    Verified(Address),
    /// The step's check has passed on this version of the code, or the user has waived its recheck.
    Checked {
        at: Address,
        code: u32,
        #[serde(default, skip_serializing_if = "is_default")]
        is_waived: bool,
    },
    /// A failure before this finished step is done again.
    Outdated(Address),
    /// Every recheck holds for the code as it is.
    Rechecked,
    /// These changes are about to be put back.
    Undoing {
        at: Address,
        changes: Vec<FileChange>,
    },
    Undone(Address),
    Seen {
        snapshot: Snapshot,
        /// Somebody else has checked out another branch.
        #[serde(default, skip_serializing_if = "is_default")]
        is_astray: bool,
    },
    /// There are no snapshots to be had.
    Unwatched,
    /// The snapshots so far are gone, so any file may have changed.
    Lost,
    /// The step's changes so far were found after it was cut off, and may be the user's.
    Doubted(Address),
    Changed {
        by: Author,
        changes: Vec<FileChange>,
    },
    /// The step has moved HEAD against its `changes: none`.
    Moved {
        at: Address,
        from: Head,
    },
    /// The run goes on with what has changed from outside.
    Admitted,
    /// From `resume --accept-changes`: limits are judged from the files as they are.
    Accepted,
    /// One attempt failed.
    Faulted {
        at: Address,
        origin: Origin,
        error: String,
        #[serde(default, skip_serializing_if = "is_default")]
        detail: Option<String>,
    },
    Retried(Address),
    /// Why a step is about to be skipped.
    Excused {
        at: Address,
        reason: String,
        #[serde(default, skip_serializing_if = "is_default")]
        detail: Option<String>,
    },
    Finished {
        at: Address,
        outcome: Outcome,
        /// Its file's pipeline ends here, by `otherwise: stop`.
        #[serde(default, skip_serializing_if = "is_default")]
        stops: bool,
    },
    Halted(Halt),
    /// No more per-step questions until the run is resumed.
    Waived,
    Resumed(Owner),
    Edited {
        #[serde(rename = "snapshot")]
        plan: Blob,
        params: Arguments,
        /// The paths of the steps that moved, or were removed.
        moves: Vec<(String, Option<String>)>,
    },
    /// The step's check was edited, so what the old one found counts no more.
    Refreshed(Address),
    Noted {
        at: Address,
        words: String,
    },
    /// Brings back a finished item, with the steps inside it.
    Unfolded {
        at: Address,
        steps: Vec<(Address, StepState)>,
    },
    /// Forgets a step and all inside it, so that it starts over.
    Reset(Address),
    /// Takes a group up again, with fresh attempts. Its finished children stay finished.
    Reopened(Address),
    /// The same, but it goes on in the attempt that it was in.
    Reentered(Address),
    /// The events so far were made from a state file.
    Adopted,
    Cancelled,
    Ended(Ending),
    /// A later run took its place, so it is no longer on offer. A resume by its id undoes that.
    Retired,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Start {
    pub run: String,
    pub pipeline: String,
    /// Relative to the project root, if it is inside.
    pub file: String,
    #[serde(rename = "snapshot")]
    pub plan: Blob,
    pub params: Arguments,
    /// From `--auto` or `--confirm`.
    pub mode: Option<Mode>,
    pub owner: Owner,
    #[serde(default, skip_serializing_if = "is_default")]
    pub worktree: Option<Worktree>,
}

/// The git worktree that `run --worktree` made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Worktree {
    pub top: String,
    /// The project's root in it.
    pub root: String,
    /// The branch that was made for it, and the commit at which that began.
    pub branch: String,
    pub base: String,
}

/// The conversation that drives a run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Owner {
    pub ppid: u32,
    pub sessions: Vec<String>,
    /// Driven by `run`, with no conversation.
    pub headless: bool,
}

/// What flags have set for the rest of a run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub max_cost_usd: Option<f64>,
    pub max_tokens: Option<u64>,
    /// Shell words for each agent that a step names.
    pub agent_args: BTreeMap<String, String>,
    /// No result of an earlier run is reused.
    pub is_fresh: bool,
}

/// What made an attempt fail, which decides whether and where it is tried again.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    Work,
    Check,
    Until,
    Child,
    /// A value is missing or makes no sense. Another attempt would find the same.
    Definition,
    /// By `blocked` or `otherwise: fail`. No group around the step tries again either.
    Blocked,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Completed,
    Failed {
        /// By the step's own `error: continue`.
        expected: bool,
    },
    Skipped {
        /// A failure caused it, so what depends on this step is skipped too.
        blocked: bool,
        /// A failure may have caused it, so `--retry` decides afresh.
        provisional: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Halt {
    pub at: Address,
    pub cause: HaltCause,
    pub error: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HaltCause {
    Failure,
    Pause,
    /// A command was cut off or a check could not start, so the result is not known.
    Interruption,
    /// No agent can work, or the budget is spent.
    Agent,
    /// A finished step's check fails on the code as it is now.
    Recheck,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    Completed,
    CompletedWithFailures,
    Cancelled,
}
