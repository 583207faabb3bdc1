//! From a journal to its state. The checkpoint spares most calls the whole of that, and can be deleted.

use std::fs;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::folder::Folder;
use super::journal::Bookmark;
use super::journal_file::Lock;
use crate::engine::State;
use crate::error::{Error, Result};
use crate::sys::files::replace;
use crate::sys::log::OrLog;

/// A checkpoint is worth writing once this much of the journal would have to be replayed.
const REPLAYED_BYTES: u64 = 16 << 10;
const CHECKPOINT: &str = "checkpoint";

/// Tells this binary from any other, whose `State` may mean something else under the same version.
static BUILD: LazyLock<Option<String>> = LazyLock::new(|| {
    let binary = std::env::current_exe().and_then(fs::metadata).or_log("find the binary")?;
    let source = option_env!("PIPELINE_SOURCE");
    Some(format!("{source:?} {} {:?}", binary.len(), binary.modified().ok()?))
});

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Replay {
    pub state: State,
    pub position: Bookmark,
    /// The length of the journal at which the next checkpoint is due.
    #[serde(skip)]
    checkpoint_due: u64,
}

/// The first line of a checkpoint, which ties it to its bytes and to this binary.
fn seal(json: &[u8]) -> Option<String> {
    let build = crc32fast::hash(BUILD.as_ref()?.as_bytes());
    Some(format!("{build:08x} {:08x}\n", crc32fast::hash(json)))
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

    fn from_checkpoint(folder: &Folder, lock: &Lock) -> Option<Self> {
        let bytes = fs::read(folder.path.join(CHECKPOINT)).ok()?;
        let (stated, json) = bytes.split_at(bytes.iter().position(|byte| *byte == b'\n')? + 1);
        if stated != seal(json)?.as_bytes() {
            return None;
        }
        let mut replay: Self = serde_json::from_slice(json).or_log("read the checkpoint")?;
        replay.postpone_checkpoint(json.len());
        lock.has(&replay.position).then_some(replay)
    }

    fn postpone_checkpoint(&mut self, size: usize) {
        self.checkpoint_due = self.position.bytes + size as u64 / 2;
    }

    pub fn save_checkpoint_if_due(&mut self, folder: &Folder) {
        if !self.state.keeps_items
            && self.position.bytes > self.checkpoint_due + REPLAYED_BYTES
            && let Ok(json) = serde_json::to_vec(self)
            && let Some(seal) = seal(&json)
        {
            replace(&folder.path.join(CHECKPOINT), &[seal.as_bytes(), &json].concat())
                .or_log("write the checkpoint");
            self.postpone_checkpoint(json.len());
        }
    }

    pub fn catch_up(&mut self, folder: &Folder, lock: &Lock) -> Result<()> {
        if self.position.lines >= 2 && self.position.bytes == lock.length() {
            return Ok(());
        }
        if self.position.lines == 0 || !lock.has(&self.position) {
            self.forget();
            if !self.state.keeps_items {
                *self = Self::from_checkpoint(folder, lock).unwrap_or_default();
            }
        }
        lock.read(&mut self.position, |event, at| self.state.apply(event, at))?;
        if self.position.lines < 2 {
            return Err(Error::RunNotFound { name: folder.id.clone() });
        }
        // A folder that was copied to a new name is a run of that name.
        self.state.start.run.clone_from(&folder.id);
        Ok(())
    }
}
