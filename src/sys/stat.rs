//! Files as git sees them: names of any bytes, modes and change times.

use std::ffi::OsStr;
use std::fs::{Metadata, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

/// Seconds and nanoseconds since 1970.
pub type FileTime = (i64, i64);

/// What shows, without reading a file, that it has not changed. Git's index holds the same.
#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub struct Stat {
    /// No program can set this one back.
    pub changed: FileTime,
    pub modified: FileTime,
    pub inode: u32,
    pub size: u64,
}

impl Stat {
    pub fn of(metadata: &Metadata) -> Self {
        Self {
            changed: (metadata.ctime(), metadata.ctime_nsec()),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
            inode: metadata.ino() as u32,
            size: metadata.len(),
        }
    }
}

pub fn permissions(metadata: &Metadata) -> u32 {
    metadata.mode() & 0o777
}

pub fn set_permissions(path: &Path, bits: u32) -> io::Result<()> {
    std::fs::set_permissions(path, Permissions::from_mode(bits))
}

pub fn path_of(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}
