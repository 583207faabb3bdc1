//! The files of one snapshot.

use std::collections::BTreeMap;
use std::ops::Bound::{Included, Unbounded};

use serde::{Deserialize, Serialize};

use super::names::{Root, folders_of};
use super::version::{Id, Version};
use crate::engine::FileChange;

/// Files by name, as HEAD or the index has them.
pub type Versions = Vec<(String, Version)>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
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

impl Entry {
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

#[derive(Clone, Default)]
pub struct Listing {
    pub entries: BTreeMap<String, Entry>,
}

impl Listing {
    /// A checkout that is exactly one commit.
    pub fn of_commit(files: Versions) -> Self {
        let entries = files.into_iter().map(|(name, version)| {
            let (staged, committed) = (Some(version.clone()), Some(version.clone()));
            (name, Entry { file: Some(version), staged, committed, ..Entry::default() })
        });
        Self { entries: entries.collect() }
    }

    /// Brings up to date what the entries say of the index, or of HEAD.
    pub fn set(&mut self, field: fn(&mut Entry) -> &mut Option<Version>, mut versions: Versions) {
        versions.sort_by(|one, other| one.0.cmp(&other.0));
        // A file in conflict is in the index up to three times.
        versions.dedup_by(|one, other| one.0 == other.0);
        let mut versions = versions.into_iter().peekable();
        let mut new = Vec::new();
        for (name, entry) in &mut self.entries {
            new.extend(std::iter::from_fn(|| versions.next_if(|(next, _)| next < name)));
            let version = versions.next_if(|(next, _)| next == name).map(|(_, version)| version);
            if !Version::alike(field(entry).as_ref(), version.as_ref()) {
                *field(entry) = version;
            }
        }
        for (name, version) in new.into_iter().chain(versions) {
            *field(self.entries.entry(name).or_default()) = Some(version);
        }
    }

    pub fn has_names_from(&self, prefix: &str) -> bool {
        let mut later = self.entries.range::<str, _>((Included(prefix), Unbounded));
        later.next().is_some_and(|(name, _)| name.starts_with(prefix))
    }

    /// The entries of the submodules and other repositories that hold `name`.
    pub fn around(&self, name: &str) -> impl Iterator<Item = &Entry> {
        folders_of(name).filter_map(|folder| self.entries.get(folder))
    }

    /// The entries that are not the same in `other`, each with what is there instead.
    pub fn unlike<'a>(
        &'a self,
        other: &'a Self,
    ) -> impl Iterator<Item = (&'a String, &'a Entry, Option<&'a Entry>)> {
        let mut others = other.entries.iter().peekable();
        self.entries.iter().filter_map(move |(name, entry)| {
            while others.next_if(|(next, _)| *next < name).is_some() {}
            let instead = others.next_if(|(next, _)| *next == name).map(|(_, entry)| entry);
            if instead == Some(entry) { None } else { Some((name, entry, instead)) }
        })
    }

    /// Between two clones, only the permissions that git carries count.
    pub fn changes_since(&self, earlier: &Self, root: &Root, is_moved: bool) -> Vec<FileChange> {
        let mut pairs = BTreeMap::new();
        pairs.extend(self.unlike(earlier).map(|(name, new, old)| (name, (old, Some(new)))));
        pairs.extend(earlier.unlike(self).map(|(name, old, new)| (name, (Some(old), new))));

        let mut changes = Vec::new();
        for (name, (old, new)) in pairs {
            let uncovered = old.or(new).and_then(|entry| entry.uncovered_as.as_ref());
            let before = old.map_or(uncovered, |entry| entry.file.as_ref());
            let after = new.map_or(uncovered, |entry| entry.file.as_ref());
            if before == after || (is_moved && Version::alike(before, after)) {
                continue;
            }
            changes.push(FileChange {
                path: root.path(name),
                before: before.map(Into::into),
                after: after.map(Into::into),
                is_tracked: old.into_iter().chain(new).any(Entry::is_tracked)
                    || self.around(name).any(Entry::is_submodule),
            });
        }
        changes
    }
}
