//! A copy of each unfinished run in the temporary folder, outside the project.
//!
//! It lets a run outlive a step such as `git clean -fdx`, and a ticket find its project from anywhere.
//! A run never fails for want of it.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::folder::{Folder, JOURNAL, OUTPUTS};
use super::journal::{Addition, Bookmark};
use super::shelf;
use crate::sys::files::{
    create_private_folder, draft, names_in, open_in_place, replace, sync_folder,
};

/// Outputs are hard links where possible. The temporary folder may be memory, so large ones are not copied.
const COPIED_BYTES: u64 = 16 << 20;
/// In the run's folder: where its spare is, since callers may differ in `$TMPDIR`.
const NOTE: &str = "spare";

fn copy_to_disk(mut from: impl Read, to: &Path) -> io::Result<()> {
    let mut copy = draft(to)?;
    io::copy(&mut from, &mut copy)?;
    copy.as_file().sync_data()?;
    copy.persist(to)?;
    Ok(())
}

/// Gives the run in `to` an output of the run in `from`.
fn share_output(from: &Path, to: &Path, name: &str) -> io::Result<()> {
    let [from, to] = [from, to].map(|run| run.join(OUTPUTS).join(name));
    let size = from.metadata()?.len();
    if to.metadata().is_ok_and(|found| found.len() >= size) {
        return Ok(());
    }
    match fs::hard_link(&from, &to) {
        Err(_) if size <= COPIED_BYTES => copy_to_disk(File::open(from)?, &to),
        linked => linked,
    }
}

fn share_outputs(from: &Path, to: &Path) {
    for name in names_in(&from.join(OUTPUTS)) {
        let _ = share_output(from, to, &name);
    }
}

/// Leaves the folder: the way to the project for a last answer that is sent again, and any claims.
fn empty(spare: &Path) {
    let _ = (fs::remove_file(spare.join(JOURNAL)), fs::remove_dir_all(spare.join(OUTPUTS)));
}

impl Folder {
    /// Where the spare belongs, if there is a place that nobody else could have planted.
    pub(super) fn spare(&self) -> Option<PathBuf> {
        Some(shelf::place_of(&self.project)?.join(&self.id))
    }

    /// The spare that the last writer kept. One of the folder that this is a copy of does not count.
    fn noted_spare(&self) -> Option<PathBuf> {
        let noted = PathBuf::from(OsString::from_vec(fs::read(self.path.join(NOTE)).ok()?));
        (noted.ends_with(&self.id) && shelf::is_place_of(noted.parent()?, &self.project))
            .then_some(noted)
    }

    pub(super) fn add_output_to_spare(&self, name: &str) {
        let _ = self.spare().map(|spare| share_output(&self.path, &spare, name));
    }

    /// For a writer, under the lock. A copy that cannot be kept up to date is emptied.
    pub(super) fn add_to_spare(&self, journal: &File, addition: &Addition, end: &Bookmark) {
        let append = || {
            let copy = File::options().write(true).open(self.spare()?.join(JOURNAL)).ok()?;
            (copy.metadata().ok()?.len() == addition.offset + 1).then_some(())?;
            copy.write_all_at(&addition.bytes, addition.offset).ok()
        };
        if append().is_none() {
            self.renew_spare(journal, end);
        }
    }

    /// For a reader, under the lock: a writer may have died before it reached the spare, or a reboot wiped it.
    pub(super) fn mend_spare(&self, journal: &File, end: &Bookmark) {
        let spare = self.spare();
        let copy = spare.as_ref().and_then(|spare| File::open(spare.join(JOURNAL)).ok());
        let is_same = |copy: File| {
            end.is_in(&copy) && copy.metadata().is_ok_and(|found| found.len() <= end.bytes)
        };
        if !copy.is_some_and(is_same) && self.noted_spare().is_none_or(|noted| Some(noted) == spare)
        {
            self.renew_spare(journal, end);
        }
    }

    fn renew_spare(&self, mut journal: &File, end: &Bookmark) {
        let former = self.noted_spare();
        if let Some(former) = former.filter(|former| Some(former) != self.spare().as_ref()) {
            empty(&former);
        }
        let mut renew = || {
            let spare = shelf::make_place(&self.project)?.join(&self.id);
            self.create_for(|| replace(&self.path.join(NOTE), spare.as_os_str().as_bytes()))?;
            create_private_folder(&spare.join(OUTPUTS))?;
            share_outputs(&self.path, &spare);
            let mut copy = draft(&spare.join(JOURNAL))?;
            journal.rewind()?;
            io::copy(&mut journal.take(end.bytes), copy.as_file_mut())?;
            io::Result::Ok(copy.persist(spare.join(JOURNAL))?)
        };
        if renew().is_err() {
            self.empty_spare();
        }
    }

    /// Puts a run that was removed from its project back.
    pub(super) fn restore(&self) -> io::Result<()> {
        let spare = self.spare().ok_or(io::ErrorKind::NotFound)?;
        // Waits for a call that is still writing to the removed journal.
        let lock = File::open(&spare)?;
        lock.lock()?;
        if self.has_journal() {
            return Ok(());
        }
        let mut journal = File::open(spare.join(JOURNAL))?;
        if self.path.is_symlink() || self.journal().is_symlink() {
            return Err(io::ErrorKind::NotFound.into());
        }
        self.create_for(|| {
            replace(&self.path.join(NOTE), spare.as_os_str().as_bytes())?;
            share_outputs(&spare, &self.path);
            sync_folder(&self.path.join(OUTPUTS))?;
            journal.rewind()?;
            copy_to_disk(&journal, &self.journal())?;
            sync_folder(&self.path)
        })
    }

    pub(super) fn restore_output(&self, name: &str) -> io::Result<File> {
        let spare = self.spare().filter(|spare| spare.join(OUTPUTS).join(name).exists());
        let spare = spare.ok_or(io::ErrorKind::NotFound)?;
        self.create_for(|| {
            share_output(&spare, &self.path, name)?;
            open_in_place(&self.path.join(OUTPUTS).join(name), false)
        })
    }

    fn spares(&self) -> impl Iterator<Item = PathBuf> {
        self.spare().into_iter().chain(self.noted_spare())
    }

    pub(super) fn empty_spare(&self) {
        self.spares().for_each(|spare| empty(&spare));
    }

    pub(super) fn remove_spare(&self) {
        for spare in self.spares() {
            let _ = fs::remove_dir_all(spare);
        }
    }
}
