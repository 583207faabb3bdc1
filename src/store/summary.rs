//! A run as lists show it.
//!
//! A finished run keeps its summary in `summary-N`, which holds while the journal is N bytes long.
//! That file only spares the reading, and can be deleted.

use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::claim;
use super::folder::Folder;
use super::journal_file::Lock;
use super::replay::Replay;
use super::{retire, state_file};
use crate::definition::Arguments;
use crate::engine::{Address, Ending, Owner, RunStatus, State, Usage};
use crate::error::Error;
use crate::sys::files::replace;
use crate::sys::log::OrLog;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunSummary {
    pub run: String,
    pub pipeline: String,
    pub file: String,
    pub(super) params: Arguments,
    /// None if the journal cannot be read; `error` then says why.
    pub status: Option<RunStatus>,
    pub is_retired: bool,
    pub started_at: u64,
    pub updated_at: u64,
    pub owner: Owner,
    /// Where it stands still.
    pub step: Option<Address>,
    pub error: Option<String>,
    #[serde(default)]
    pub failed_items: usize,
    #[serde(default)]
    pub usage: Usage,
    /// The project's root in the worktree that was made for the run.
    #[serde(default)]
    pub worktree: Option<String>,
}

/// A file of the run's that counts only while the journal has the length that it has now.
pub(super) fn for_this_length(folder: &Folder, name: &str) -> Option<PathBuf> {
    let length = folder.journal().symlink_metadata().ok()?.len();
    Some(folder.path.join(format!("{name}-{length}")))
}

pub(super) fn is_kept(folder: &Folder) -> bool {
    for_this_length(folder, "summary").is_some_and(|path| path.exists())
}

impl RunSummary {
    pub(super) fn of(state: &State, status: RunStatus) -> Self {
        let halt = state.halts.first();
        let open = state.tickets.values().next().map(|ticket| &ticket.at);
        Self {
            run: state.start.run.clone(),
            pipeline: state.start.pipeline.clone(),
            file: state.start.file.clone(),
            params: state.start.params.clone(),
            status: Some(status),
            is_retired: state.is_retired,
            started_at: state.started_at,
            updated_at: state.updated_at,
            owner: state.start.owner.clone(),
            step: halt.map(|halt| &halt.at).or(open).cloned(),
            error: halt.map(|halt| halt.error.clone()),
            failed_items: state.failed_items().len(),
            usage: state.usage,
            worktree: state.start.worktree.as_ref().map(|worktree| worktree.root.clone()),
        }
    }

    /// To be asked under the journal's lock, since it looks at what is alive.
    pub(super) fn with_liveness(folder: &Folder, state: &State) -> Self {
        let running = claim::running(folder, state);
        let status = if !running.is_empty() {
            RunStatus::Busy
        } else if !claim::dead_commands(state, &running).is_empty() {
            RunStatus::Halted
        } else {
            state.status()
        };
        Self::of(state, status)
    }

    /// `state` is as much as could be read.
    pub(super) fn unreadable(folder: &Folder, state: &State, why: &Error) -> Self {
        let is_given_up = retire::is_given_up(folder);
        Self {
            run: folder.id.clone(),
            status: is_given_up.then_some(RunStatus::Ended(Ending::Cancelled)),
            error: Some(why.to_string()),
            ..Self::of(state, RunStatus::Halted)
        }
    }

    /// None if the run never began: all that is left of a `start` that was killed before it replied.
    pub(super) fn read(folder: &Folder) -> Option<Self> {
        Self::kept(folder).or_else(|| retire::carry_over(folder)).or_else(|| Self::replay(folder))
    }

    fn kept(folder: &Folder) -> Option<Self> {
        let json = fs::read(for_this_length(folder, "summary")?).ok()?;
        Some(Self { run: folder.id.clone(), ..serde_json::from_slice(&json).ok()? })
    }

    pub(super) fn replay(folder: &Folder) -> Option<Self> {
        let mut replay = Replay::default();
        let (read, _lock) = match Lock::of(folder, false) {
            Ok(lock) => (replay.catch_up(folder, &lock), Some(lock)),
            Err(error) => (Err(error), None),
        };
        let summary = match read {
            Ok(()) => Self::with_liveness(folder, &replay.state),
            Err(Error::RunNotFound { .. }) => return None,
            Err(why) => Self::unreadable(folder, &replay.state, &why),
        };
        summary.keep_if_finished(folder);
        Some(summary)
    }

    /// Under the lock. The summary comes last, so that the next call completes what a crash cut short.
    pub(super) fn keep_if_finished(&self, folder: &Folder) {
        if self.is_finished()
            && let Some(path) = for_this_length(folder, "summary")
        {
            state_file::remove(folder, &self.pipeline, self.owner.ppid);
            replace(&path, &serde_json::to_vec(self).unwrap_or_default())
                .or_log("keep the summary of a run");
        }
    }

    pub fn state_word(&self) -> &'static str {
        self.status.map_or("unreadable", RunStatus::word)
    }

    /// No longer on offer to `resume`. One that ended with failures is, until it is retired.
    pub fn is_finished(&self) -> bool {
        self.is_retired
            || matches!(self.status, Some(RunStatus::Ended(Ending::Completed | Ending::Cancelled)))
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.status, Some(RunStatus::Ended(_)))
    }
}
