//! Spares reading files that have not changed.
//!
//! A stamp is a hash of one fact: "with this stat data, this file has these bytes". The fact holds
//! whichever snapshot asks, and a stamp that is lost or stale only costs a read.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::listing::Listing;
use super::repository::{GitHead, Indexed};
use super::vault::Vault;
use crate::error::{IoContext, Result};
use crate::sys::files::replace_lightly;
use crate::sys::stat::{FileTime, Stat};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Stamp(u64);

impl Stamp {
    pub fn new(name: &str, stat: &Stat, id: &str) -> Self {
        let mut hasher = DefaultHasher::new();
        (name, stat, id).hash(&mut hasher);
        Self(hasher.finish())
    }
}

pub struct Stamps {
    known: HashSet<Stamp>,
    saved: Vec<u8>,
    /// The file system's time before anything was read.
    start: FileTime,
}

impl Stamps {
    pub fn load(vault: &Vault) -> Result<Self> {
        let clock = vault.draft()?;
        let start = Stat::of(&clock.as_file().metadata().doing("read", clock.path())?).changed;
        let saved = vault.read("cache/stamps").unwrap_or_default();
        let known = saved.as_chunks().0.iter().map(|stamp| Stamp(u64::from_le_bytes(*stamp)));
        Ok(Self { known: known.collect(), saved, start })
    }

    pub fn is_empty(&self) -> bool {
        self.known.is_empty()
    }

    pub fn has(&self, stamp: Stamp) -> bool {
        self.known.contains(&stamp)
    }

    /// A file that changed in this tick of the clock can change again with the same stat data.
    pub fn can_trust(&self, stat: &Stat) -> bool {
        stat.changed < self.start
    }

    /// Takes over what git's index knows, where the file holds the very bytes of git's blob.
    /// Other line ends show in the size. The index's flags count for nothing.
    pub fn learn(
        &mut self,
        head: &GitHead,
        index: &[Indexed],
        filtered: &HashSet<String>,
        listing: &Listing,
    ) {
        let Ok(written) = head.index.metadata().map(|index| Stat::of(&index).modified) else {
            return;
        };
        for Indexed { name, version, stat, .. } in index {
            if let Some(stat) = stat
                && let Some(file) = listing.get(name).and_then(|entry| entry.file.as_ref())
                && (&file.id, file.size) == (&version.id, stat.size)
                && stat.changed < written
                && !filtered.contains(name)
            {
                self.known.insert(Stamp::new(name, stat, &file.id));
            }
        }
    }

    pub fn replace(self, stamps: &[Stamp], vault: &Vault) -> Result<()> {
        let bytes: Vec<_> = stamps.iter().flat_map(|stamp| stamp.0.to_le_bytes()).collect();
        if bytes == self.saved {
            return Ok(());
        }
        let path = vault.cache()?.join("stamps");
        replace_lightly(&path, &bytes).doing("write", &path)
    }
}
