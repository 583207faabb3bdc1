//! A run's journal as an open file, and the lock under which it is read and written.

use std::fs::{File, Metadata};
use std::io::{self, BufReader, Seek, SeekFrom};
use std::rc::Rc;

use super::folder::Folder;
use super::journal::{self, Bookmark, Fault};
use crate::engine::Event;
use crate::error::{Error, IoContext, Result};
use crate::sys::files::{self, is_same_file, open_in_place, sync_folder};
use crate::sys::log::OrLog;

pub struct JournalFile {
    folder: Folder,
    file: File,
    identity: Metadata,
    pub is_writable: bool,
}

/// Keeps other calls from changing a run until it is dropped.
pub struct Lock {
    journal: Rc<JournalFile>,
    /// The journal's length when the lock was taken.
    length: u64,
}

impl JournalFile {
    pub fn create(folder: &Folder) -> Result<Rc<Self>> {
        let path = folder.journal();
        let file = folder.write_in(|| File::create_new(&path)).doing("write", &path)?;
        sync_folder(&folder.path).doing("write in", &folder.path)?;
        Self::of(folder, file, true)
    }

    fn open(folder: &Folder, writes: bool) -> Result<Rc<Self>> {
        let path = folder.journal();
        match open_in_place(&path, writes) {
            Ok(file) => Self::of(folder, file, writes),
            Err(_) if !path.symlink_metadata().is_ok_and(|found| found.is_file()) => {
                Err(Error::RunNotFound { name: folder.id.clone() })
            }
            Err(error) => Err(error).doing(if writes { "write" } else { "read" }, &path),
        }
    }

    fn of(folder: &Folder, file: File, is_writable: bool) -> Result<Rc<Self>> {
        let identity = file.metadata().doing("read", &folder.journal())?;
        Ok(Rc::new(Self { folder: folder.clone(), file, identity, is_writable }))
    }

    /// None if this file is no longer the run's journal, because that was removed.
    pub fn lock(self: &Rc<Self>, writes: bool) -> Result<Option<Lock>> {
        let path = self.folder.journal();
        if writes { self.file.lock() } else { self.file.lock_shared() }.doing("lock", &path)?;
        let mut lock = Lock { journal: self.clone(), length: 0 };
        match path.metadata() {
            Ok(found) if is_same_file(&found, &self.identity) => lock.length = found.len(),
            _ => return Ok(None),
        }
        Ok(Some(lock))
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        is_same_file(&self.identity, &other.identity)
    }

    /// A file that was removed can still be read while it is open.
    pub fn put_back(&self) -> io::Result<()> {
        self.folder.put_back(self.folder.journal(), &self.file)
    }
}

impl Lock {
    pub(super) fn of(folder: &Folder, writes: bool) -> Result<Self> {
        loop {
            if let Some(lock) = JournalFile::open(folder, writes)?.lock(writes)? {
                return Ok(lock);
            }
        }
    }

    pub(super) fn journal(&self) -> &Rc<JournalFile> {
        &self.journal
    }

    pub(super) fn length(&self) -> u64 {
        self.length
    }

    pub(super) fn has(&self, position: &Bookmark) -> bool {
        position.is_in(&self.journal.file)
    }

    /// Reads from `position` to the end.
    pub(super) fn read(
        &self,
        position: &mut Bookmark,
        visit: impl FnMut(&Event, u64),
    ) -> Result<()> {
        let (mut file, folder) = (&self.journal.file, &self.journal.folder);
        file.seek(SeekFrom::Start(position.bytes)).doing("read", &folder.journal())?;
        let reader = BufReader::with_capacity(32 << 10, file);
        journal::read(reader, position, visit).map_err(|fault| match fault {
            Fault::Io(source) => Error::Io { action: "read", path: folder.journal(), source },
            Fault::Damaged { line } => Error::Damaged { run: folder.id.clone(), line },
            Fault::Newer { format } => Error::NewerFormat { run: folder.id.clone(), format },
        })
    }

    /// Adds one line after `position`, and returns once it would survive a crash.
    pub(super) fn append(&self, position: &mut Bookmark, at: u64, events: &[Event]) -> Result<()> {
        if events.is_empty() {
            return Ok(());
        }
        journal::encode(position, at, events)
            .and_then(|addition| addition.append_to(&self.journal.file, self.length))
            .doing("write", &self.journal.folder.journal())
    }

    /// For a line whose writer may have died before it was flushed.
    pub(super) fn sync(&self) {
        files::sync(&self.journal.file).or_log("sync the journal");
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        self.journal.file.unlock().or_log("unlock the journal");
    }
}
