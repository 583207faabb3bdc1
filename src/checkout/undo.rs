//! Puts files back, and never destroys what it cannot give back.

use std::collections::HashSet;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::CheckedChange;
use super::names::{folders_of, on_disk};
use super::vault::Vault;
use super::version::{self, Hash, Version};
use crate::error::{IoContext, Result};
use crate::sys::files::{symlink, sync};
use crate::sys::stat::{path_of, set_permissions};

#[derive(Debug, Default, PartialEq)]
pub struct Undone {
    pub restored: Vec<String>,
    /// Each path, with why it was left alone.
    pub left: Vec<(String, String)>,
}

const CHANGED: &str = "it has changed since";

pub struct Restorer<'a> {
    top: &'a Path,
    vault: &'a Vault,
    applies: bool,
    /// What a trial would have removed by now.
    gone: HashSet<PathBuf>,
}

/// What is at a name now.
enum Present {
    Nothing,
    /// No file is there, and none can be put there.
    Blocked,
    File(Version, Vec<u8>),
}

impl<'a> Restorer<'a> {
    pub fn new(top: &'a Path, vault: &'a Vault, applies: bool) -> Self {
        Self { top, vault, applies, gone: HashSet::new() }
    }

    pub fn run(mut self, mut changes: Vec<CheckedChange>) -> Undone {
        // New files go first: one may stand where a folder was, or have an old name in other letters.
        changes.sort_by_key(|change| change.before.is_some());
        let mut undone = Undone::default();
        for change in &changes {
            match self.put_back(change) {
                Ok(()) => undone.restored.push(change.path.into()),
                Err(why) => undone.left.push((change.path.into(), why)),
            }
        }
        undone.restored.sort();
        undone.left.sort();
        undone
    }

    fn put_back(&mut self, change: &CheckedChange) -> Result<(), String> {
        let (before, after) = (change.before.as_ref(), change.after.as_ref());
        let Some(any) = before.or(after) else { return Ok(()) };
        if before.into_iter().chain(after).any(|it| it.is_submodule() || it.is_repository()) {
            return Err("it is a repository of its own".into());
        }
        let present = match self.look(&change.name, Hash::of_id(&any.id)) {
            Ok(present) => present,
            Err(_) if before.into_iter().chain(after).any(|it| !it.can_be_kept()) => {
                return Err("it is too large to keep, or cannot be read".into());
            }
            Err(error) if error.kind() == ErrorKind::InvalidInput => return Err(CHANGED.into()),
            Err(error) => return Err(format!("it cannot be read: {error}")),
        };
        let now = match &present {
            Present::File(version, _) => Some(version),
            Present::Nothing | Present::Blocked => None,
        };
        if now == before {
            if before.is_none() && matches!(present, Present::Nothing) {
                self.remove_empty_folders(&change.name);
            }
            return Ok(());
        }
        if !Version::alike(now, after) {
            return Err(CHANGED.into());
        }
        if matches!(present, Present::Blocked) {
            return Err("something else is in its way".into());
        }
        let earlier = match before {
            Some(version) => {
                Some((version, self.vault.bytes(version).ok_or("its earlier bytes are not kept")?))
            }
            None => None,
        };
        if after.is_some_and(|version| !self.vault.has(version)) {
            return Err("its present bytes are not kept".into());
        }
        if self.applies {
            return self
                .replace(&change.name, &present, earlier)
                .map_err(|error| error.to_string());
        }
        if before.is_none() {
            self.gone.insert(on_disk(self.top, &change.name));
        }
        Ok(())
    }

    fn look(&self, name: &str, hash: Hash) -> io::Result<Present> {
        for part in folders_of(name).chain([name]) {
            let path = on_disk(self.top, part);
            let metadata = match path.symlink_metadata() {
                Ok(_) if self.gone.contains(&path) => return Ok(Present::Nothing),
                Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Present::Nothing),
                result => result?,
            };
            if part != name && !metadata.is_dir() {
                return Ok(Present::Blocked);
            }
            if part == name && !metadata.is_dir() {
                let bytes = version::read(&path, &metadata)?;
                return Ok(Present::File(Version::of(&metadata, hash.id(&bytes)), bytes));
            }
        }
        let is_hollow = self.is_hollow(&on_disk(self.top, name))?;
        Ok(if is_hollow { Present::Nothing } else { Present::Blocked })
    }

    /// Whether a folder holds nothing but folders.
    fn is_hollow(&self, folder: &Path) -> io::Result<bool> {
        for entry in folder.read_dir()? {
            let entry = entry?;
            let is_nothing = self.gone.contains(&entry.path())
                || (entry.file_type()?.is_dir() && self.is_hollow(&entry.path())?);
            if !is_nothing {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn replace(
        &self,
        name: &str,
        present: &Present,
        with: Option<(&Version, Vec<u8>)>,
    ) -> Result<()> {
        if let Present::File(version, bytes) = present {
            // This is about to be the only copy.
            self.vault.keep(version, bytes, true)?;
        }
        let path = on_disk(self.top, name);
        let Some((version, bytes)) = with else {
            fs::remove_file(&path).doing("remove", &path)?;
            self.remove_empty_folders(name);
            return Ok(());
        };
        let cache = self.vault.cache()?;
        let write = || {
            let parent = path.parent().unwrap_or(self.top);
            fs::create_dir_all(parent)?;
            if path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
                remove_hollow(&path)?;
            }
            // A draft in the run's folder is no stray after a kill, but cannot move to another disk.
            match write_through(&cache, &path, version, &bytes) {
                Err(error) if error.kind() == ErrorKind::CrossesDevices => {
                    write_through(parent, &path, version, &bytes)
                }
                result => result,
            }
        };
        write().doing("write", &path)
    }

    /// As git does when it removes a file.
    fn remove_empty_folders(&self, name: &str) {
        if !self.applies {
            return;
        }
        for folder in folders_of(name).rev() {
            let removed = fs::remove_dir(on_disk(self.top, folder));
            if removed.is_err_and(|error| error.kind() != ErrorKind::NotFound) {
                return;
            }
        }
    }
}

fn write_through(drafts: &Path, path: &Path, version: &Version, bytes: &[u8]) -> io::Result<()> {
    let folder = tempfile::TempDir::with_prefix_in(".pipeline-draft-", drafts)?;
    let draft = folder.path().join("file");
    if version.is_link() {
        symlink(path_of(bytes), &draft)?;
    } else {
        let mut file = fs::File::create_new(&draft)?;
        set_permissions(&draft, version.permissions())?;
        io::Write::write_all(&mut file, bytes)?;
        sync(&file)?;
    }
    fs::rename(draft, path)
}

/// Unlike `remove_dir_all`, fails on a file that has appeared meanwhile.
fn remove_hollow(folder: &Path) -> io::Result<()> {
    for entry in folder.read_dir()? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            remove_hollow(&entry.path())?;
        }
    }
    fs::remove_dir(folder)
}
