//! Snapshots of the checkout, patches between them, and undo: all that starts git.
//!
//! Git is only asked what HEAD and the index hold. The files are found, read and written here, so
//! no filter, flag or setting comes between a snapshot and their bytes.

mod borrowed;
mod clean;
mod git;
mod git_folders;
mod listing;
mod names;
mod patch;
mod repository;
mod scan;
mod search;
mod stamps;
mod take;
mod undo;
mod vault;
mod version;
pub mod worktree;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use git_folders::GitFolders;
use listing::{Column, Listing};
use names::{RootPrefix, on_disk};
use repository::Repository;
use take::Taker;
use undo::Restorer;
pub use undo::Undone;
use vault::Vault;
use version::Version;
pub use version::digest;

use crate::engine::{FileChange, FileVersion, Keeps, Snapshot};
use crate::error::{Error, Result};
use crate::expr::Patterns;
use crate::limits;
use crate::sys::programs::find_program;

/// One run's view of the repository that its project is in.
pub struct Checkout {
    repository: Repository,
    vault: Vault,
    root: RootPrefix,
}

/// A `FileChange` that has been checked.
struct CheckedChange<'a> {
    path: &'a str,
    name: String,
    before: Option<Version>,
    after: Option<Version>,
}

impl Checkout {
    /// `folder` is this run's own, and is made in its parent when needed. The error says why there can be no
    /// snapshots. Starts no process.
    pub fn find(root: &Path, folder: PathBuf) -> Result<Self, String> {
        let root =
            root.canonicalize().map_err(|error| format!("the project cannot be read: {error}"))?;
        let is_top =
            |folder: &&Path| folder.join(".git/HEAD").exists() || folder.join(".git").is_file();
        let top = root.ancestors().find(is_top).ok_or("this project is not in a git repository")?;
        let program = find_program("git").ok_or("git is not installed")?;
        let root = RootPrefix::at(root.strip_prefix(top).unwrap_or(&root));
        Ok(Self {
            repository: Repository::new(program, top.into()),
            vault: Vault::new(folder, root.clone()),
            root,
        })
    }

    /// The run's first snapshot. If it has no files, the reason comes with it.
    pub fn first(&self, is_needed: bool) -> Result<(Snapshot, Option<String>)> {
        let patience = Duration::from_secs(limits::FIRST_SNAPSHOT_SECONDS);
        self.first_within(if is_needed { None } else { Some(patience) })
    }

    pub fn first_within(&self, patience: Option<Duration>) -> Result<(Snapshot, Option<String>)> {
        self.taker().first(patience)
    }

    /// The next snapshot, and what differs by the ignore rules of `previous`.
    pub fn next(&self, previous: &Snapshot, keeps: Keeps) -> Result<(Snapshot, Vec<FileChange>)> {
        self.taker().next(previous, keeps)
    }

    pub fn compare(&self, earlier: &Snapshot, later: &Snapshot) -> Result<Vec<FileChange>> {
        if earlier.files == later.files || earlier.files.is_none() || later.files.is_none() {
            return Ok(Vec::new());
        }
        let (old, new) = git::both(|| self.listing(earlier), || self.listing(later))?;
        let is_moved = earlier.place != later.place;
        let edits = new.edits_since(&old);
        Ok(edits.filter_map(|edit| new.change(&edit, &self.root, is_moved)).collect())
    }

    /// What has been committed for files that look untouched in the checkout.
    pub fn only_committed(&self, earlier: &Snapshot, later: &Snapshot) -> Result<Vec<FileChange>> {
        let (old, new) = git::both(|| self.listing(earlier), || self.listing(later))?;
        Ok(new.edits_since(&old).filter_map(|edit| edit.only_committed(&self.root)).collect())
    }

    /// From now on keeps the bytes of the private files that `may_change` accepts.
    pub fn keep_bytes(&self, now: &Snapshot, may_change: &dyn Fn(&str) -> bool) -> Result<()> {
        let mut released = self.vault.released();
        let count = released.len();
        for (name, entry) in self.listing(now)?.iter() {
            if !entry.is_private || !may_change(&self.root.path(name)) {
                continue;
            }
            let path = on_disk(self.repository.top(), name);
            if let Some(file) = &entry.file
                && file.can_be_kept()
                && !self.vault.has(file)
                && let Ok(bytes) =
                    path.symlink_metadata().and_then(|found| version::read(&path, &found))
                && file.names(&bytes)
            {
                self.vault.keep(file, &bytes, false)?;
            }
            released.insert(name.into());
        }
        if released.len() == count { Ok(()) } else { self.vault.set_released(&released) }
    }

    /// Whether the tracked files are exactly those of HEAD. False if files are not watched.
    pub fn is_clean(&self, now: &Snapshot) -> Result<bool> {
        Ok(now.files.is_some() && clean::is_clean(&self.repository, &self.listing(now)?)?)
    }

    /// A digest of the matching files, the same in any run or clone. None if there are none.
    pub fn fingerprint(&self, now: &Snapshot, patterns: &Patterns) -> Result<Option<String>> {
        let mut lines = Vec::new();
        for (name, entry) in self.listing(now)?.iter() {
            let path = self.root.path(name);
            if let Some(file) = &entry.file
                && !file.is_repository()
                && patterns.matches(&path)
            {
                lines.push(format!("{:o} {} {path}", file.git_mode(), file.id));
            }
        }
        Ok(if lines.is_empty() { None } else { Some(digest(lines.iter().map(String::as_bytes))) })
    }

    /// Writes a patch that `git apply` takes at the repository's top. Returns the paths that are
    /// left out because their bytes are not kept.
    pub fn patch(&self, changes: &[FileChange], to: &mut dyn Write) -> Result<Vec<String>> {
        patch::write(&self.repository, &self.vault, &self.checked(changes)?, to)
    }

    /// Puts back each file that is still at `after`, if the bytes of both versions are kept. One
    /// that is at `before` counts as restored. Without `applies`, only says what it would do.
    pub fn undo(&self, changes: &[FileChange], applies: bool) -> Result<Undone> {
        Ok(Restorer::new(self.repository.top(), &self.vault, applies).run(self.checked(changes)?))
    }

    /// The paths where the index or HEAD has changed since `since`, and does not hold `before`.
    pub fn still_in_git(&self, since: &Snapshot, changes: &[FileChange]) -> Result<Vec<String>> {
        let earlier = self.listing(since)?;
        let repository = &self.repository;
        let (staged, committed) = git::both(
            || repository.staged(&repository.config()?),
            || repository.committed(&repository.head()?),
        )?;
        let mut now = Listing::default();
        now.set(Column::Staged, staged);
        now.set(Column::Committed, committed);

        let mut paths = Vec::new();
        for change in self.checked(changes)? {
            let [old, new] = [&earlier, &now]
                .map(|listing| listing.get(&change.name).cloned().unwrap_or_default());
            let holds_work = |old: &Option<Version>, new: &Option<Version>| {
                !Version::alike(old.as_ref(), new.as_ref())
                    && !Version::alike(new.as_ref(), change.before.as_ref())
            };
            if holds_work(&old.staged, &new.staged) || holds_work(&old.committed, &new.committed) {
                paths.push(change.path.into());
            }
        }
        Ok(paths)
    }

    /// Where a patch applies.
    pub fn top(&self) -> &Path {
        self.repository.top()
    }

    /// For a run that has ended: removes all that grows with the repository. Every call still works.
    pub fn compact(folder: &Path) -> Result<()> {
        Vault::compact(folder)
    }

    fn taker(&self) -> Taker<'_> {
        Taker { repository: &self.repository, vault: &self.vault, root: &self.root }
    }

    fn listing(&self, snapshot: &Snapshot) -> Result<Listing> {
        match &snapshot.files {
            Some(id) => Ok(self.vault.load(id, &self.repository)?.listing),
            None => Ok(Listing::default()),
        }
    }

    fn checked<'a>(&self, changes: &'a [FileChange]) -> Result<Vec<CheckedChange<'a>>> {
        let parse = |version: &Option<FileVersion>| match version {
            Some(FileVersion(text)) => Version::parse(text).map(Some),
            None => Some(None),
        };
        let check = |change: &'a FileChange| {
            let (before, after) = (parse(&change.before)?, parse(&change.after)?);
            Some(CheckedChange {
                path: &change.path,
                name: self.root.name(&change.path)?,
                before,
                after,
            })
        };
        changes.iter().map(|change| check(change).ok_or(Error::SnapshotLost)).collect()
    }
}
