//! The run's own folder. Each file in it is written whole under its final name, so there are no locks.
//!
//! - `records/`: snapshots, each as what differs from an earlier one or from a commit; ignore rules.
//! - `blobs/`: the bytes of files, by git's id for them.
//! - `released`: the private files whose bytes may be kept.
//! - `cache/`: what can be made again, and drafts. Only this grows with the repository.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::listing::{FileEntry, Listing, Versions};
use super::names::RootPrefix;
use super::repository::{Repository, parse_tree};
use super::search::Rules;
use super::version::{Version, digest, is_id};
use crate::error::{Error, IoContext, Result};
use crate::sys::files::{create_private_folder, sync, sync_folder};

/// How many records a snapshot may be spread over.
const LONGEST_CHAIN: usize = 32;

pub struct Vault {
    folder: PathBuf,
    root: RootPrefix,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Base {
    Nothing,
    Commit { id: String, permissions: u32 },
    Record(String),
}

#[derive(Serialize, Deserialize)]
struct Record {
    base: Base,
    root: RootPrefix,
    rules: String,
    entries: BTreeMap<String, FileEntry>,
}

/// A snapshot that has been read.
pub struct StoredSnapshot {
    pub listing: Listing,
    pub rules: Rules,
    chain: Chain,
}

/// The records that a snapshot is spread over.
struct Chain {
    first: String,
    last: String,
    length: usize,
    /// The names in all but the first.
    later_names: Vec<String>,
}

impl Vault {
    pub fn new(folder: PathBuf, root: RootPrefix) -> Self {
        Self { folder, root }
    }

    pub fn cache(&self) -> Result<PathBuf> {
        let cache = self.folder.join("cache");
        for folder in [&self.folder, &cache] {
            create_private_folder(folder).doing("create", folder)?;
        }
        Ok(cache)
    }

    pub fn compact(folder: &Path) -> Result<()> {
        remove_folder(&folder.join("cache"))
    }

    pub fn discard(&self) -> Result<()> {
        remove_folder(&self.folder)
    }

    pub fn draft(&self) -> Result<NamedTempFile> {
        NamedTempFile::new_in(self.cache()?).doing("write in", &self.folder)
    }

    pub fn read(&self, name: &str) -> Option<Vec<u8>> {
        fs::read(self.folder.join(name)).ok()
    }

    /// A durable file survives a power cut. The others are checked when they are read.
    pub fn write(&self, name: &str, bytes: &[u8], is_durable: bool) -> Result<()> {
        let path = self.folder.join(name);
        let parent = path.parent().unwrap_or(&self.folder);
        let mut draft = self.draft()?;
        let write = || -> io::Result<()> {
            create_private_folder(parent)?;
            draft.write_all(bytes)?;
            if is_durable {
                sync(draft.as_file())?;
            }
            draft.persist(&path)?;
            if is_durable { sync_folder(parent) } else { Ok(()) }
        };
        write().doing("write", &path)
    }

    pub fn has(&self, version: &Version) -> bool {
        let blob = self.folder.join("blobs").join(&*version.id);
        version.can_be_kept() && blob.metadata().is_ok_and(|found| found.len() == version.size)
    }

    pub fn keep(&self, version: &Version, bytes: &[u8], is_durable: bool) -> Result<()> {
        if self.has(version) && !is_durable {
            return Ok(());
        }
        self.write(&format!("blobs/{}", version.id), bytes, is_durable)
    }

    pub fn bytes(&self, version: &Version) -> Option<Vec<u8>> {
        self.read(&format!("blobs/{}", version.id)).filter(|bytes| version.names(bytes))
    }

    pub fn released(&self) -> BTreeSet<String> {
        let bytes = self.read("released").unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    pub fn set_released(&self, names: &BTreeSet<String>) -> Result<()> {
        self.write("released", &self.json(names)?, true)
    }

    /// The files of the commit that the run began at. They are cached, for a clone that lacks it.
    pub fn base(
        &self,
        base: &Base,
        list: impl FnOnce(&str) -> Result<Vec<u8>>,
    ) -> Result<Versions> {
        let Base::Commit { id, permissions } = base else { return Ok(Vec::new()) };
        if !is_id(id) {
            return Err(Error::SnapshotLost);
        }
        let name = format!("cache/{id}");
        let cached = self.read(&name).unwrap_or_default();
        if let Some((tree, sum)) = cached.split_last_chunk()
            && crc32fast::hash(tree).to_le_bytes() == *sum
        {
            return Ok(parse_tree(tree, *permissions));
        }
        let tree = list(id)?;
        self.write(&name, &[&tree[..], &crc32fast::hash(&tree).to_le_bytes()].concat(), false)?;
        Ok(parse_tree(&tree, *permissions))
    }

    pub fn load(&self, id: &str, repository: &Repository) -> Result<StoredSnapshot> {
        let newest: Record = self.record(id)?;
        if newest.root != self.root {
            return Err(Error::OtherRepository);
        }
        let rules = self.record(&newest.rules)?;
        let mut base = newest.base.clone();
        let mut records = vec![(id.to_owned(), newest)];
        while let Base::Record(id) = base {
            let record: Record = self.record(&id)?;
            base = record.base.clone();
            records.push((id, record));
        }
        records.reverse();
        let chain = Chain {
            first: records[0].0.clone(),
            last: id.into(),
            length: records.len(),
            later_names: records[1..]
                .iter()
                .flat_map(|(_, it)| it.entries.keys().cloned())
                .collect(),
        };
        let list = |commit: &str| repository.tree(&repository.head()?, commit, &self.cache()?);
        let later = records.into_iter().flat_map(|(_, record)| record.entries);
        Ok(StoredSnapshot { listing: Listing::new(self.base(&base, list)?, later), rules, chain })
    }

    pub fn save_first(&self, base: Base, listing: &Listing, rules: &Rules) -> Result<String> {
        let id = self.add_snapshot(base, listing, [], rules)?;
        for folder in self.folder.ancestors().take(2) {
            sync_folder(folder).doing("write", folder)?;
        }
        Ok(id)
    }

    /// Saves a snapshot whose listing has been edited since it was loaded.
    pub fn save(&self, stored: &StoredSnapshot, rules: &Rules) -> Result<String> {
        let StoredSnapshot { listing, chain, .. } = stored;
        if listing.edits().next().is_none() && *rules == stored.rules {
            Ok(chain.last.clone())
        } else if chain.length < LONGEST_CHAIN {
            self.add_snapshot(Base::Record(chain.last.clone()), listing, [], rules)
        } else {
            let names = chain.later_names.iter().map(String::as_str);
            self.add_snapshot(Base::Record(chain.first.clone()), listing, names, rules)
        }
    }

    fn add_snapshot<'a>(
        &self,
        base: Base,
        listing: &'a Listing,
        more_names: impl IntoIterator<Item = &'a str>,
        rules: &Rules,
    ) -> Result<String> {
        let names = listing.edits().map(|edit| edit.name).chain(more_names);
        let entries = names.filter_map(|name| Some((name.into(), listing.get(name)?.clone())));
        self.add(&Record {
            base,
            root: self.root.clone(),
            rules: self.add(rules)?,
            entries: entries.collect(),
        })
    }

    fn json(&self, value: &impl Serialize) -> Result<Vec<u8>> {
        serde_json::to_vec(value).map_err(io::Error::from).doing("write in", &self.folder)
    }

    fn add(&self, record: &impl Serialize) -> Result<String> {
        let bytes = self.json(record)?;
        let id = record_id(&bytes);
        let name = format!("records/{id}");
        if self.read(&name).as_ref() != Some(&bytes) {
            // A sync after the rename takes the name along on a file system with a journal.
            // Elsewhere a power cut may lose the snapshot, and a run can go on from that.
            self.write(&name, &bytes, false)?;
            let path = self.folder.join(name);
            fs::File::open(&path).and_then(|file| sync(&file)).doing("write", &path)?;
        }
        Ok(id)
    }

    fn record<T: DeserializeOwned>(&self, id: &str) -> Result<T> {
        match self.read(&format!("records/{id}")) {
            Some(bytes) if record_id(&bytes) == id => {
                serde_json::from_slice(&bytes).map_err(|_| Error::SnapshotLost)
            }
            _ => Err(Error::SnapshotLost),
        }
    }
}

fn record_id(bytes: &[u8]) -> String {
    digest([bytes])[..32].into()
}

fn remove_folder(folder: &Path) -> Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result.doing("remove", folder),
    }
}
