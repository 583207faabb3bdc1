//! A file's mode and bytes, named as git names them.

use std::fs::{self, Metadata};
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sha1::Sha1;
use sha2::{Digest, Sha256};

use crate::engine::FileVersion;
use crate::limits::KEPT_FILE_BYTES;
use crate::sys::files::open_in_place;
use crate::sys::stat::{Stat, permissions};

const FILE: u32 = 0o100_000;
const LINK: u32 = 0o120_000;
const SUBMODULE: u32 = 0o160_000;
const REPOSITORY: u32 = 0o040_000;

/// Starts an id that stands for a file's size and times. It is no hexadecimal digit.
const UNREAD: char = 'u';

pub type Id = Arc<str>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Version {
    mode: u32,
    /// Zero in what comes from git's index.
    pub size: u64,
    pub id: Id,
}

impl Version {
    /// Git knows only whether a file is executable; `usual` holds the permissions to assume.
    pub fn from_git(mode: &str, size: u64, id: &str, usual: u32) -> Option<Self> {
        let mode = match u32::from_str_radix(mode, 8).ok()? {
            mode @ (LINK | SUBMODULE) => mode,
            mode if mode & 0o100 == 0 => FILE | (usual & 0o666),
            _ => FILE | usual,
        };
        Some(Self { mode, size, id: id.into() })
    }

    pub fn of(metadata: &Metadata, id: Id) -> Self {
        let mode = if metadata.is_symlink() { LINK } else { FILE | permissions(metadata) };
        Self { mode, size: metadata.len(), id }
    }

    /// For a file that is too large to read, or cannot be read.
    pub fn unread(metadata: &Metadata) -> Self {
        let Stat { changed, modified, inode, .. } = Stat::of(metadata);
        let numbers = [changed.0, changed.1, modified.0, modified.1, inode.into()];
        let id = digest([numbers.map(i64::to_le_bytes).as_flattened()]);
        Self::of(metadata, format!("{UNREAD}{id}").into())
    }

    pub fn submodule(commit: &str) -> Self {
        Self { mode: SUBMODULE, size: 0, id: commit.into() }
    }

    /// A repository inside this one that is no submodule. Like git, we do not look into it.
    pub fn repository() -> Self {
        Self { mode: REPOSITORY, size: 0, id: "0".into() }
    }

    pub fn is_file(&self) -> bool {
        self.mode & !0o777 == FILE
    }

    pub fn is_link(&self) -> bool {
        self.mode == LINK
    }

    pub fn is_submodule(&self) -> bool {
        self.mode == SUBMODULE
    }

    pub fn is_repository(&self) -> bool {
        self.mode == REPOSITORY
    }

    pub fn can_be_kept(&self) -> bool {
        let is_folder = self.is_submodule() || self.is_repository();
        !is_folder && self.size <= KEPT_FILE_BYTES && !self.id.starts_with(UNREAD)
    }

    pub fn permissions(&self) -> u32 {
        self.mode & 0o777
    }

    pub fn git_mode(&self) -> u32 {
        match self.permissions() {
            _ if !self.is_file() => self.mode,
            bits if bits & 0o100 == 0 => FILE | 0o644,
            _ => FILE | 0o755,
        }
    }

    /// Whether git would see no difference.
    pub fn alike(one: Option<&Self>, other: Option<&Self>) -> bool {
        one.map(|one| (one.git_mode(), &one.id)) == other.map(|other| (other.git_mode(), &other.id))
    }

    pub fn names(&self, bytes: &[u8]) -> bool {
        Hash::of_id(&self.id).id(bytes) == self.id
    }

    pub fn parse(text: &str) -> Option<Self> {
        let (mode, rest) = text.split_once(' ')?;
        let (size, id) = rest.split_once(' ')?;
        if !is_id(id) {
            return None;
        }
        let mode = u32::from_str_radix(mode, 8).ok()?;
        Some(Self { mode, size: size.parse().ok()?, id: id.into() })
    }
}

impl From<Version> for String {
    fn from(version: Version) -> Self {
        format!("{:o} {} {}", version.mode, version.size, version.id)
    }
}

impl From<&Version> for FileVersion {
    fn from(version: &Version) -> Self {
        Self(version.clone().into())
    }
}

impl TryFrom<String> for Version {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Self::parse(&text).ok_or("not a file's version")
    }
}

/// Stored ids become file names and arguments of git, so they are checked.
pub fn is_id(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

/// How a repository names its objects.
#[derive(Clone, Copy, PartialEq)]
pub enum Hash {
    Sha1,
    Sha256,
}

impl Hash {
    pub fn of_id(id: &str) -> Self {
        if id.len() == 64 { Self::Sha256 } else { Self::Sha1 }
    }

    pub fn id(self, bytes: &[u8]) -> Id {
        let header = format!("blob {}\0", bytes.len());
        match self {
            Self::Sha1 => hex(&Sha1::new_with_prefix(header).chain_update(bytes).finalize()),
            Self::Sha256 => hex(&Sha256::new_with_prefix(header).chain_update(bytes).finalize()),
        }
        .into()
    }

    pub fn id_of_large(self, path: &Path, size: u64) -> io::Result<Id> {
        fn stream<D: Digest>(mut file: impl Read, size: u64) -> io::Result<Id> {
            let mut hasher = D::new_with_prefix(format!("blob {size}\0"));
            let mut buffer = vec![0; 1 << 16];
            loop {
                match file.read(&mut buffer)? {
                    0 => return Ok(hex(&hasher.finalize()).into()),
                    read => hasher.update(&buffer[..read]),
                }
            }
        }
        let file = open_in_place(path, false)?.take(size);
        match self {
            Self::Sha1 => stream::<Sha1>(file, size),
            Self::Sha256 => stream::<Sha256>(file, size),
        }
    }
}

/// The bytes of a file that is small enough to keep, or where a link points.
pub fn read(path: &Path, metadata: &Metadata) -> io::Result<Vec<u8>> {
    if metadata.is_symlink() {
        return Ok(fs::read_link(path)?.into_os_string().into_encoded_bytes());
    }
    if !metadata.is_file() || metadata.len() > KEPT_FILE_BYTES {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    open_in_place(path, false)?.take(metadata.len()).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// SHA-256 of the parts, each after its length, so that no two lists give the same bytes.
pub fn digest<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hex(&hasher.finalize())
}

fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)])).collect()
}
