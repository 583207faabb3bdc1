//! What the engine asks of its driver, and what it is told in return.

use std::collections::BTreeSet;

use super::{
    Address, Answer, Blob, Event, FileChange, Notice, Output, Route, Snapshot, Usage, Work,
};
use crate::definition::Model;
use crate::error::Result;
use crate::expr::Patterns;
use crate::secrets::Secrets;
use crate::text::duration;

/// What a change asks of its driver: record the events, then start the jobs and tell the user.
#[derive(Default)]
pub struct Effects {
    pub events: Vec<Event>,
    pub jobs: Vec<Job>,
    pub notices: Vec<Notice>,
    /// Results that a later run may take up, each after its key. None withdraws an earlier one.
    pub reusable: Vec<(String, Option<Reusable>)>,
}

/// The jobs that this call may start.
#[derive(Clone, Debug, Default)]
pub enum Grant {
    #[default]
    Nothing,
    /// The ids of a list that was shown.
    Only(BTreeSet<String>),
    Everything,
    /// Under `run`: every command, and an agent for each piece of agent work.
    Alone,
}

/// What came with an answer or a resume.
#[derive(Clone, Copy, Debug, Default)]
pub struct Consent {
    /// The call began with `--exec`, so the user's own permission check has seen it.
    pub exec: bool,
    pub accepts_changes: bool,
    pub route: Route,
}

/// The project's files, as the engine may ask about them. No question here changes them.
pub trait Files {
    /// With the reason, if only the branch and the commit can be watched.
    fn first(&self, is_needed: bool) -> Result<(Snapshot, Option<String>), String>;
    fn next(&self, previous: &Snapshot, keeps: Keeps) -> Result<(Snapshot, Vec<FileChange>)>;
    fn compare(&self, earlier: &Snapshot, later: &Snapshot) -> Result<Vec<FileChange>>;
    fn only_committed(&self, earlier: &Snapshot, later: &Snapshot) -> Result<Vec<FileChange>>;
    fn keep_bytes(&self, now: &Snapshot, may_change: &dyn Fn(&str) -> bool) -> Result<()>;
    fn is_clean(&self, now: &Snapshot) -> Result<bool>;
    fn fingerprint(&self, now: &Snapshot, patterns: &Patterns) -> Result<Option<String>>;
}

/// What a snapshot keeps.
#[derive(Clone, Copy, Debug)]
pub struct Keeps {
    /// The ignore rules of the one before. Otherwise it takes today's, and what they uncover is no change.
    pub rules: bool,
    /// The bytes of new untracked files. Otherwise they are the user's own, and only fingerprinted.
    pub new_files: bool,
}

/// A success that changed no file.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Reusable {
    pub run: String,
    pub summary: String,
    pub output: Option<Output>,
}

/// Work that the helper does itself.
#[derive(Debug)]
pub struct Job {
    pub ticket: u32,
    pub at: Address,
    pub task: Task,
    /// From the project root.
    pub folder: Option<String>,
    pub env: Vec<(String, String)>,
    pub timeout_ms: Option<u64>,
    pub delay_ms: u64,
}

#[derive(Debug)]
pub enum Task {
    Command {
        text: String,
        /// To be given one after the other.
        stdin: Vec<Blob>,
        /// A step or an expression reads its stdout, which must so be kept exact.
        is_read: bool,
    },
    /// The ticket's action says what it is to do. With no name, the agent is that of `--agent`.
    Agent {
        name: Option<&'static str>,
        model: Option<Model>,
        is_read: bool,
    },
    Undo {
        changes: Vec<FileChange>,
        since: Snapshot,
    },
}

#[derive(Debug)]
pub struct JobResult {
    pub exit: Exit,
    pub stdout: Blob,
    pub stderr: Blob,
    /// Something still held stdout open when we stopped reading.
    pub is_cut: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Exit {
    Status(i32),
    Signal(i32),
    TimedOut {
        ms: u64,
    },
    NotStarted(String),
    /// The helper was told to stop, and stopped the command.
    Interrupted,
    /// It was still waiting out its delay, and never started.
    Withdrawn,
}

/// How an agent that the helper started has ended.
#[derive(Debug)]
pub struct AgentResult {
    pub said: Said,
    pub usage: Usage,
    pub transcript: Blob,
}

#[derive(Debug, PartialEq)]
pub enum Said {
    Verdict(Answer),
    /// It worked, but what it made of the task is not known.
    NoVerdict(String),
    /// A rate limit or an overload.
    Limited(String),
    /// It failed with no verdict: its own words, and the cure if one is known.
    CouldNotWork(String),
    /// It was ended with the call that started it.
    Interrupted,
}

#[derive(Debug, Default)]
pub struct UndoResult {
    pub restored: Vec<String>,
    /// Files that were left alone, each with the reason.
    pub left: Vec<(String, String)>,
    /// Files whose undone change is still staged or committed.
    pub still_in_git: Vec<String>,
}

pub(super) const INTERRUPTED: &str =
    "interrupted before it finished; it may have had part of its effect";

impl Grant {
    /// The id by which a list names a job.
    pub(super) fn id(at: &Address, work: Work) -> String {
        let kind = match work {
            Work::Run => "run",
            Work::Verify => "verify",
            Work::Recheck => "recheck",
            Work::Undo => "undo",
            _ => "agent",
        };
        format!("{at} {kind}")
    }

    pub(super) fn parse_id(id: &str) -> Option<(Address, Work)> {
        let (at, _) = id.rsplit_once(' ')?;
        let kinds = [Work::Run, Work::Verify, Work::Recheck, Work::Undo, Work::Agent];
        let work = kinds.into_iter().find(|work| Self::id(&at.into(), *work) == id)?;
        Some((at.into(), work))
    }

    pub(super) fn covers(&self, at: &Address, work: Work) -> bool {
        match self {
            Self::Nothing => false,
            Self::Only(ids) => at.generalised().any(|at| ids.contains(&Self::id(&at, work))),
            Self::Everything | Self::Alone => true,
        }
    }

    pub fn is_alone(&self) -> bool {
        matches!(self, Self::Alone)
    }
}

const BROKEN_PIPE: &str = "exit status 141 (a command wrote to a pipe whose reader, such as `head` or \
    `grep -q`, had stopped; save its output to a file first)";

impl Exit {
    pub fn describe(&self) -> String {
        match self {
            Self::Status(141) => BROKEN_PIPE.into(),
            Self::Status(status) => format!("exit status {status}"),
            Self::Signal(signal) => format!("killed by signal {signal}"),
            Self::TimedOut { ms: ms @ ..1000 } => format!("timed out after {ms}ms"),
            Self::TimedOut { ms } => format!("timed out after {}", duration(*ms)),
            Self::NotStarted(why) => format!("could not start: {why}"),
            Self::Interrupted => INTERRUPTED.into(),
            Self::Withdrawn => "withdrawn before it started".into(),
        }
    }
}

impl Job {
    pub fn has_secrets(&self) -> bool {
        !Secrets::from_variables(self.env.iter().map(|(name, value)| (name, value))).is_empty()
    }
}
