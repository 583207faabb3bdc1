//! Brings the versions in a listing up to date, and keeps the bytes of those that are new.

use std::collections::{BTreeSet, HashSet};
use std::fs::Metadata;
use std::time::Instant;

use super::borrowed::is_crlf_form;
use super::git::both;
use super::listing::{FileEntry, Listing};
use super::names::on_disk;
use super::repository::Repository;
use super::search::FoundFiles;
use super::stamps::{Stamp, Stamps};
use super::vault::Vault;
use super::version::{self, Hash, Id, Version};
use crate::error::Result;
use crate::limits::KEPT_FILE_BYTES;
use crate::sys::stat::Stat;

/// Fewer are not worth a thread.
const FILES_PER_THREAD: usize = 1000;

pub struct Scan<'a> {
    pub repository: &'a Repository,
    pub vault: &'a Vault,
    pub hash: Hash,
    pub stamps: &'a Stamps,
    pub found: &'a FoundFiles,
    /// Whether the listing holds the versions of HEAD, whose bytes git keeps.
    pub is_first: bool,
    pub deadline: Option<Instant>,
}

/// Which bytes stay out of the vault.
struct Privacy {
    released: BTreeSet<String>,
    /// So that a private file is private under another name too.
    ids: HashSet<Id>,
}

/// What a scan has learned of some entries.
#[derive(Default)]
struct Findings {
    edits: Vec<(String, FileEntry)>,
    stamps: Vec<Stamp>,
}

impl Scan<'_> {
    /// Returns the stamps that hold now.
    pub fn run(&self, listing: &mut Listing) -> Result<Vec<Stamp>> {
        let entries: Vec<_> = listing.iter().collect();
        let released = self.vault.released();
        let private = (entries.iter())
            .filter(|(name, entry)| entry.is_private && !released.contains(*name))
            .filter_map(|(_, entry)| entry.file.as_ref())
            .filter(|file| file.size > 0);
        let privacy = Privacy { ids: private.map(|file| file.id.clone()).collect(), released };
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let share = entries.len().div_ceil(cores).max(FILES_PER_THREAD);
        let findings = self.examine_all(&entries, share, &privacy)?;
        for (name, entry) in findings.edits {
            *listing.edit(&name) = entry;
        }
        Ok(findings.stamps)
    }

    fn examine_all(
        &self,
        entries: &[(&str, &FileEntry)],
        share: usize,
        privacy: &Privacy,
    ) -> Result<Findings> {
        if entries.len() > share {
            let (mine, rest) = entries.split_at(share);
            let (rest, mut mine) = both(
                || self.examine_all(rest, share, privacy),
                || self.examine_all(mine, share, privacy),
            )?;
            mine.edits.extend(rest.edits);
            mine.stamps.extend(rest.stamps);
            return Ok(mine);
        }
        let mut findings = Findings::default();
        for &(name, old) in entries {
            let mut entry = old.clone();
            findings.stamps.extend(self.examine(name, &mut entry, privacy)?);
            if entry != *old {
                findings.edits.push((name.into(), entry));
            }
        }
        Ok(findings)
    }

    fn examine(
        &self,
        name: &str,
        entry: &mut FileEntry,
        privacy: &Privacy,
    ) -> Result<Option<Stamp>> {
        let path = on_disk(self.repository.top(), name);
        // What the search did not reach may lie behind a link.
        let metadata = if self.found.has(name) { path.symlink_metadata().ok() } else { None };
        // A sandbox may mount a device over a file, which the folder's listing does not show.
        let Some(metadata) = metadata.filter(|it| it.is_file() || it.is_symlink() || it.is_dir())
        else {
            entry.file = None;
            return Ok(None);
        };
        if !entry.is_tracked() && is_mount_point(name, &metadata) {
            entry.file = None;
            return Ok(None);
        }
        if metadata.is_dir() {
            entry.file = Some(if entry.is_submodule() {
                self.repository.submodule(name)
            } else {
                Version::repository()
            });
            return Ok(None);
        }
        let stat = Stat::of(&metadata);
        if let Some(id) = entry.id()
            && let stamp = Stamp::new(name, &stat, id)
            && self.stamps.has(stamp)
        {
            entry.file = Some(Version::of(&metadata, id.clone()));
            return Ok(Some(stamp));
        }
        if self.deadline.is_some_and(|deadline| Instant::now() > deadline) {
            return Ok(None);
        }
        let version = self.read(name, &metadata, entry, privacy)?;
        let stamp = Stamp::new(name, &stat, &version.id);
        entry.file = Some(version);
        Ok(if self.stamps.can_trust(&stat) { Some(stamp) } else { None })
    }

    fn read(
        &self,
        name: &str,
        metadata: &Metadata,
        entry: &mut FileEntry,
        privacy: &Privacy,
    ) -> Result<Version> {
        let path = on_disk(self.repository.top(), name);
        let unread = Version::unread(metadata);
        if metadata.len() > KEPT_FILE_BYTES {
            if !entry.is_tracked() || entry.id() == Some(&unread.id) {
                return Ok(unread);
            }
            let id = self.hash.id_of_large(&path, metadata.len());
            return Ok(id.map_or(unread, |id| Version::of(metadata, id)));
        }
        let Ok(bytes) = version::read(&path, metadata) else { return Ok(unread) };
        let version = Version::of(metadata, self.hash.id(&bytes));
        if entry.id() == Some(&version.id) {
            return Ok(version);
        }
        if privacy.ids.contains(&version.id) && entry.committed.is_none() {
            entry.is_private = true;
        }
        if self.is_first
            && let Some(committed) = &entry.file
            && is_crlf_form(&bytes, committed)
        {
            entry.with_lf = Some(committed.id.to_string());
        } else if !entry.is_private || privacy.released.contains(name) {
            self.vault.keep(&version, &bytes, false)?;
        }
        Ok(version)
    }
}

/// While a command runs in Claude Code's sandbox, such files stand in for settings that it must not create.
fn is_mount_point(name: &str, metadata: &Metadata) -> bool {
    let is_hidden = name.starts_with('.') || name.contains("/.");
    is_hidden && metadata.is_file() && metadata.len() == 0 && metadata.permissions().readonly()
}
