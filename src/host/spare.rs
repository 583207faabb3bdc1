//! A copy of each live run in the temporary folder, outside the project.
//!
//! It lets a run outlive a step such as `git clean -fdx`, and a ticket find its project from anywhere.
//! A run never fails for want of it.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt, symlink};
use std::path::{Path, PathBuf};

use super::Project;
use super::files::{create_private_folder, draft, is_mine, names_in, sync_folder};
use super::folder::{Folder, JOURNAL, OUTPUTS};
use super::journal::Addition;

/// Outputs are hard links where possible. The temporary folder may be memory, so large ones are not copied.
const COPIED_BYTES: u64 = 16 << 20;
const ROOT: &str = "root";

#[derive(Clone)]
pub(super) struct Spare(PathBuf);

fn shelf() -> PathBuf {
    std::env::temp_dir().join(format!("pipeline-helper-{}", rustix::process::geteuid().as_raw()))
}

fn is_private(folder: &Path) -> bool {
    folder
        .symlink_metadata()
        .is_ok_and(|found| found.is_dir() && is_mine(&found) && found.mode() & 0o077 == 0)
}

fn copy_whole(from: &Path, to: &Path) -> io::Result<()> {
    let mut copy = draft(to)?;
    io::copy(&mut File::open(from)?, &mut copy)?;
    copy.persist_noclobber(to)?;
    Ok(())
}

fn share_output(from: &Path, folder: &Path) {
    let to = folder.join(OUTPUTS).join(from.file_name().unwrap_or_default());
    if fs::hard_link(from, &to).is_err()
        && from.metadata().is_ok_and(|found| found.len() <= COPIED_BYTES)
    {
        let _ = copy_whole(from, &to);
    }
}

fn copy_run(from: &Path, to: &Path) -> io::Result<()> {
    for name in names_in(&from.join(OUTPUTS)) {
        share_output(&from.join(OUTPUTS).join(name), to);
    }
    copy_whole(&from.join(JOURNAL), &to.join(JOURNAL))
}

impl Spare {
    pub fn of(run: &str) -> Self {
        Self(shelf().join(run))
    }

    pub fn all() -> impl Iterator<Item = Self> {
        names_in(&shelf()).map(|run| Self::of(&run))
    }

    /// The folder, unless someone else could have planted it.
    pub fn trusted(&self) -> Option<&Path> {
        is_private(self.0.parent()?).then_some(&self.0)
    }

    pub fn project(&self) -> Option<Project> {
        Some(Project { root: fs::read_link(self.trusted()?.join(ROOT)).ok()? })
    }

    fn is_of(&self, folder: &Folder) -> bool {
        self.project().is_some_and(|project| project.root == folder.project.root)
    }

    pub fn add_output(&self, output: &Path) {
        if let Some(spare) = self.trusted() {
            share_output(output, spare);
        }
    }

    /// To be called under the journal's lock. A copy that cannot be kept up to date is removed.
    pub fn follow(&self, folder: &Folder, addition: &Addition) {
        let append = || {
            let journal = File::options().write(true).open(self.0.join(JOURNAL))?;
            match journal.metadata()?.len() == addition.offset + 1 {
                true => journal.write_all_at(&addition.bytes, addition.offset),
                false => Err(io::ErrorKind::InvalidData.into()),
            }
        };
        if !(self.is_of(folder) && append().is_ok()) && self.renew(folder).is_err() {
            self.remove();
        }
    }

    fn renew(&self, folder: &Folder) -> io::Result<()> {
        create_private_folder(&shelf())?;
        let spare = self.trusted().ok_or(io::ErrorKind::PermissionDenied)?;
        create_private_folder(&spare.join(OUTPUTS))?;
        let _ = [JOURNAL, ROOT].map(|name| fs::remove_file(spare.join(name)));
        symlink(&folder.project.root, spare.join(ROOT))?;
        copy_run(&folder.path, spare)
    }

    pub fn restore(&self, folder: &Folder) -> io::Result<()> {
        if !self.is_of(folder) || !self.0.join(JOURNAL).exists() {
            return Err(io::ErrorKind::NotFound.into());
        }
        folder.create()?;
        match copy_run(&self.0, &folder.path) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
            _ => [folder.journal(), folder.path.clone()]
                .iter()
                .try_for_each(|path| sync_folder(path)),
        }
    }

    /// Keeps only the way to the project, for a last answer that is sent again.
    pub fn empty(&self) {
        if let Some(spare) = self.trusted() {
            let _ = (fs::remove_file(spare.join(JOURNAL)), fs::remove_dir_all(spare.join(OUTPUTS)));
        }
    }

    pub fn remove(&self) {
        let _ = self.trusted().map(fs::remove_dir_all);
    }
}
