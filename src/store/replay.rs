//! From a journal to its state, and the two shortcuts that spare most calls the whole of that.
//!
//! `checkpoint` holds the state at some line, and `finished-N` says that a run needs no look at all
//! while its journal is N bytes long. Either can be deleted at any time.

use std::fs::{self, File};
use std::io::{self, BufReader, Seek, SeekFrom};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::folder::Folder;
use super::journal::{self, Bookmark, FORMAT, Fault};
use super::state_file;
use crate::engine::{Address, Ending, Event, Owner, RunStatus, State};
use crate::error::{Error, IoContext, Result};
use crate::sys::files::replace;

/// A checkpoint is worth writing once this much of the journal would have to be replayed.
const REPLAYED_BYTES: u64 = 16 << 10;
const CHECKPOINT: &str = "checkpoint";

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Replay {
    pub state: State,
    pub position: Bookmark,
    /// The length of the journal at which the next checkpoint is due.
    #[serde(skip)]
    checkpoint_due: u64,
}

/// A run as lists show it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunSummary {
    pub run: String,
    pub pipeline: String,
    pub file: String,
    /// None if the journal cannot be read; `error` then says why.
    #[serde(rename = "phase")]
    pub status: Option<RunStatus>,
    pub started_at: u64,
    pub updated_at: u64,
    pub owner: Owner,
    /// Where it stands still.
    pub step: Option<Address>,
    pub error: Option<String>,
}

/// Ties a checkpoint to its bytes, and to the version whose `State` it is.
fn seal(json: &[u8]) -> String {
    format!("{} {FORMAT} {:08x}\n", env!("CARGO_PKG_VERSION"), crc32fast::hash(json))
}

impl Replay {
    /// One that will read every line, and keep the nodes of finished items.
    pub fn whole() -> Self {
        let mut replay = Self::default();
        replay.state.keeps_items = true;
        replay
    }

    /// Throws the state away, so that the next look starts afresh.
    pub fn forget(&mut self) {
        *self = if self.state.keeps_items { Self::whole() } else { Self::default() };
    }

    fn from_checkpoint(folder: &Folder, journal: &File) -> Option<Self> {
        let bytes = fs::read(folder.path.join(CHECKPOINT)).ok()?;
        let (stated, json) = bytes.split_at(bytes.iter().position(|byte| *byte == b'\n')? + 1);
        let mut replay: Self =
            (stated == seal(json).as_bytes()).then(|| serde_json::from_slice(json).ok())??;
        replay.postpone_checkpoint(json.len());
        (replay.position.is_in(journal) && journal::is_current(journal)).then_some(replay)
    }

    fn postpone_checkpoint(&mut self, size: usize) {
        self.checkpoint_due = self.position.bytes + size as u64 / 2;
    }

    pub fn save_checkpoint_if_due(&mut self, folder: &Folder) {
        if !self.state.keeps_items
            && self.position.bytes > self.checkpoint_due + REPLAYED_BYTES
            && let Ok(json) = serde_json::to_vec(self)
        {
            let _ =
                replace(&folder.path.join(CHECKPOINT), &[seal(&json).as_bytes(), &json].concat());
            self.postpone_checkpoint(json.len());
        }
    }

    pub fn catch_up(&mut self, folder: &Folder, journal: &File) -> Result<()> {
        if self.position.lines == 0 || !self.position.is_in(journal) {
            self.forget();
            if !self.state.keeps_items {
                *self = Self::from_checkpoint(folder, journal).unwrap_or_default();
            }
        }
        folder
            .read_journal(journal, &mut self.position, |event, at| self.state.apply(event, at))?;
        if self.position.lines < 2 {
            return Err(Error::RunNotFound { name: folder.id.clone() });
        }
        // A folder that was copied to a new name is a run of that name.
        self.state.start.run.clone_from(&folder.id);
        Ok(())
    }
}

impl RunSummary {
    pub(super) fn of(state: &State, status: RunStatus) -> Self {
        let halt = state.halts.first();
        let open = state.tickets.values().next().map(|ticket| &ticket.at);
        Self {
            run: state.start.run.clone(),
            pipeline: state.start.pipeline.clone(),
            file: state.start.file.clone(),
            status: Some(status),
            started_at: state.started_at,
            updated_at: state.updated_at,
            owner: state.start.owner.clone(),
            step: halt.map(|halt| &halt.at).or(open).cloned(),
            error: halt.map(|halt| halt.error.clone()),
        }
    }

    pub fn state_word(&self) -> &'static str {
        self.status.map_or("unreadable", RunStatus::word)
    }

    /// One that ended with failures stays on offer to `resume` until a newer run starts.
    pub(super) fn is_finished(&self) -> bool {
        matches!(self.status, Some(RunStatus::Ended(Ending::Completed | Ending::Cancelled)))
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.status, Some(RunStatus::Ended(_)))
    }
}

impl Folder {
    pub(super) fn read_journal(
        &self,
        mut journal: &File,
        position: &mut Bookmark,
        visit: impl FnMut(&Event, u64),
    ) -> Result<()> {
        journal.seek(SeekFrom::Start(position.bytes)).doing("read", &self.journal())?;
        journal::read(BufReader::with_capacity(32 << 10, journal), position, visit).map_err(
            |fault| match fault {
                Fault::Io(source) => Error::Io { action: "read", path: self.journal(), source },
                Fault::Damaged { line } => Error::Damaged { run: self.id.clone(), line },
                Fault::Newer { format } => Error::NewerFormat { run: self.id.clone(), format },
            },
        )
    }

    fn finished_mark(&self) -> io::Result<PathBuf> {
        Ok(self.path.join(format!("finished-{}", self.journal().symlink_metadata()?.len())))
    }

    pub(super) fn is_marked_finished(&self) -> bool {
        self.finished_mark().is_ok_and(|mark| mark.exists())
    }

    pub(super) fn finished_record(&self) -> Option<RunSummary> {
        let json = fs::read(self.finished_mark().ok()?).ok()?;
        Some(RunSummary { run: self.id.clone(), ..serde_json::from_slice(&json).ok()? })
    }

    /// Under the lock. The mark comes last, so that the next call completes what a crash cut short.
    pub(super) fn mark_finished(&self, record: &RunSummary) -> Result<()> {
        state_file::remove(&record.pipeline, record.owner.ppid, &self.id);
        self.empty_spare();
        let json = serde_json::to_vec(record).unwrap_or_default();
        self.finished_mark().and_then(|mark| replace(&mark, &json)).doing("write in", &self.path)
    }
}
