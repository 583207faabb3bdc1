//! The facts of a run. These types are the journal's format: stored runs depend on every name here.

use serde::{Deserialize, Serialize};

use super::Address;
use super::output::{Blob, ItemList, Output};
use crate::definition::{Arguments, Mode};

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Event {
    Started(Start),
    Begun(Address),
    /// The step's condition and question were answered with yes.
    Cleared(Address),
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
    Verified(Address),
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
    /// Forgets a step and all inside it, so that it starts over.
    Reset(Address),
    /// Takes a group up again, with fresh attempts. Its finished children stay finished.
    Reopened(Address),
    /// The same, but it goes on in the attempt that it was in.
    Reentered(Address),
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
}

/// The conversation that drives a run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Owner {
    pub ppid: u32,
    pub sessions: Vec<String>,
    /// Driven by `run`, with no conversation.
    pub headless: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ticket {
    pub at: Address,
    pub work: Work,
    /// The agent is to judge the step's condition.
    #[serde(default, skip_serializing_if = "is_default")]
    pub judges: bool,
    /// The user is to be asked.
    #[serde(default, skip_serializing_if = "is_default")]
    pub asks: bool,
    /// The ids of the commands that an answer with `--exec` may start.
    #[serde(default, skip_serializing_if = "is_default")]
    pub commands: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Work {
    Agent,
    Items,
    Gate,
    /// The gate before commands that no `--exec` has covered yet. A run has at most one.
    ExecGate,
    Run,
    Verify,
}

impl Work {
    pub fn is_command(self) -> bool {
        matches!(self, Self::Run | Self::Verify)
    }
}

/// What made an attempt fail, which decides whether and where it is tried again.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    Work,
    Check,
    Child,
    /// A value is missing or makes no sense. Another attempt would find the same.
    Definition,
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
        /// By `depends_on`.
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
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    Completed,
    CompletedWithFailures,
    Cancelled,
}
