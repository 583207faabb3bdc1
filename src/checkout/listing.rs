//! The files of one snapshot, and how they differ from those of another.

use std::collections::BTreeMap;
use std::ops::Bound::{Included, Unbounded};

use serde::{Deserialize, Serialize};

use super::names::{RootPrefix, folders_of};
use super::version::{Id, Version};
use crate::engine::FileChange;

/// Files by name, as HEAD or the index has them.
pub type Versions = Vec<(String, Version)>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FileEntry {
    /// None once it is gone. The entry stays, so the name stays watched.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<Version>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub staged: Option<Version>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub committed: Option<Version>,
    /// The user's own: only fingerprinted.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_private: bool,
    /// What it was when it came into sight, if it was there before, such as under an ignore rule.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uncovered_as: Option<Version>,
    /// A blob of git's that differed from the file only in its line ends.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub with_lf: Option<String>,
}

impl FileEntry {
    pub fn is_tracked(&self) -> bool {
        self.staged.is_some() || self.committed.is_some()
    }

    pub fn is_submodule(&self) -> bool {
        self.staged.iter().chain(&self.committed).any(Version::is_submodule)
    }

    pub fn id(&self) -> Option<&Id> {
        self.file.as_ref().map(|file| &file.id)
    }
}

#[derive(Default)]
pub struct Listing {
    entries: BTreeMap<String, FileEntry>,
    /// What the edited entries were at first.
    originals: BTreeMap<String, Option<FileEntry>>,
}

/// An entry in two snapshots.
pub struct Edit<'a> {
    pub name: &'a str,
    pub old: Option<&'a FileEntry>,
    pub new: Option<&'a FileEntry>,
}

impl Edit<'_> {
    /// The change to HEAD's version, if the file itself is as it was and is not that version.
    pub fn only_committed(&self, root: &RootPrefix) -> Option<FileChange> {
        let (empty, new) = (FileEntry::default(), self.new?);
        let old = self.old.unwrap_or(&empty);
        let (file, before, after) =
            (old.file.as_ref(), old.committed.as_ref(), new.committed.as_ref());
        // Git may have converted the user's own edit as it committed it.
        let was_edited = !Version::alike(file, before) && old.with_lf.is_none();
        if !Version::alike(file, new.file.as_ref())
            || Version::alike(before, after)
            || Version::alike(file, after)
            || (was_edited && after.is_some())
        {
            return None;
        }
        Some(FileChange {
            path: root.path(self.name),
            before: before.map(Into::into),
            after: after.map(Into::into),
            is_tracked: true,
        })
    }
}

#[derive(Clone, Copy)]
pub enum Column {
    Staged,
    Committed,
}

impl Listing {
    /// A commit's files, overlaid with later entries.
    pub fn new(commit: Versions, later: impl IntoIterator<Item = (String, FileEntry)>) -> Self {
        let mut entries = BTreeMap::from_iter(commit.into_iter().map(|(name, version)| {
            let (staged, committed) = (Some(version.clone()), Some(version.clone()));
            (name, FileEntry { file: Some(version), staged, committed, ..FileEntry::default() })
        }));
        entries.extend(later);
        Self { entries, originals: BTreeMap::new() }
    }

    pub fn get(&self, name: &str) -> Option<&FileEntry> {
        self.entries.get(name)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &FileEntry)> {
        self.entries.iter().map(|(name, entry)| (name.as_str(), entry))
    }

    pub fn has_names_from(&self, prefix: &str) -> bool {
        let mut later = self.entries.range::<str, _>((Included(prefix), Unbounded));
        later.next().is_some_and(|(name, _)| name.starts_with(prefix))
    }

    /// The entries of the submodules and other repositories that hold `name`.
    pub fn around(&self, name: &str) -> impl Iterator<Item = &FileEntry> {
        folders_of(name).filter_map(|folder| self.entries.get(folder))
    }

    /// Adds the entry if it is new.
    pub fn edit(&mut self, name: &str) -> &mut FileEntry {
        self.originals.entry(name.into()).or_insert_with(|| self.entries.get(name).cloned());
        self.entries.entry(name.into()).or_default()
    }

    /// Brings up to date what the entries say of the index, or of HEAD.
    pub fn set(&mut self, column: Column, mut versions: Versions) {
        versions.sort_by(|one, other| one.0.cmp(&other.0));
        // A file in conflict is in the index up to three times.
        versions.dedup_by(|one, other| one.0 == other.0);
        let held = self.iter().filter_map(|(name, entry)| match column {
            Column::Staged => Some((name, entry.staged.as_ref()?)),
            Column::Committed => Some((name, entry.committed.as_ref()?)),
        });
        let differing: Vec<_> = join(held, versions.iter().map(|(name, new)| (name.as_str(), new)))
            .filter(|(_, old, new)| !Version::alike(*old, *new))
            .map(|(name, _, new)| (name.to_owned(), new.cloned()))
            .collect();
        for (name, version) in differing {
            match column {
                Column::Staged => self.edit(&name).staged = version,
                Column::Committed => self.edit(&name).committed = version,
            }
        }
    }

    /// What has been edited since the listing was made.
    pub fn edits(&self) -> impl Iterator<Item = Edit<'_>> {
        (self.originals.iter())
            .map(|(name, old)| Edit { name, old: old.as_ref(), new: self.get(name) })
            .filter(|edit| edit.old != edit.new)
    }

    pub fn edits_since<'a>(&'a self, earlier: &'a Self) -> impl Iterator<Item = Edit<'a>> {
        join(earlier.iter(), self.iter()).map(|(name, old, new)| Edit { name, old, new })
    }

    /// Between two clones, only the permissions that git carries count.
    pub fn change(&self, edit: &Edit, root: &RootPrefix, is_moved: bool) -> Option<FileChange> {
        let Edit { name, old, new } = *edit;
        let uncovered = old.or(new).and_then(|entry| entry.uncovered_as.as_ref());
        let before = old.map_or(uncovered, |entry| entry.file.as_ref());
        let after = new.map_or(uncovered, |entry| entry.file.as_ref());
        if before == after || (is_moved && Version::alike(before, after)) {
            return None;
        }
        Some(FileChange {
            path: root.path(name),
            before: before.map(Into::into),
            after: after.map(Into::into),
            is_tracked: old.into_iter().chain(new).any(FileEntry::is_tracked)
                || self.around(name).any(FileEntry::is_submodule),
        })
    }
}

/// Each name in either of two sorted lists, with what each list has for it.
fn join<'a, T>(
    left: impl Iterator<Item = (&'a str, T)>,
    right: impl Iterator<Item = (&'a str, T)>,
) -> impl Iterator<Item = (&'a str, Option<T>, Option<T>)> {
    let (mut left, mut right) = (left.peekable(), right.peekable());
    std::iter::from_fn(move || {
        let name = left.peek().into_iter().chain(right.peek()).map(|(name, _)| *name).min()?;
        let one = left.next_if(|(next, _)| *next == name).map(|(_, value)| value);
        let other = right.next_if(|(next, _)| *next == name).map(|(_, value)| value);
        Some((name, one, other))
    })
}
