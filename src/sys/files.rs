//! Files that only their owner can see, and that are never seen half written.

use std::fs::{DirBuilder, File, Metadata};
use std::io::ErrorKind::{AlreadyExists, NotFound};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::time::Duration;

use rustix::fs::{Mode, OFlags};
use tempfile::NamedTempFile;

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// For work in a folder that a step such as `git clean` may be removing at that very moment.
pub fn despite_removal<T>(mut attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    for _ in 0..50 {
        match attempt() {
            Err(error) if matches!(error.kind(), NotFound | AlreadyExists) => {
                std::thread::sleep(Duration::from_millis(2));
            }
            result => return result,
        }
    }
    attempt()
}

/// A private file beside `path`, to be renamed to it.
pub fn draft(path: &Path) -> io::Result<NamedTempFile> {
    NamedTempFile::with_prefix_in(".pipeline-draft-", path.parent().unwrap_or(path))
}

/// Replaces a symlink at `path`, and never its target.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut draft = draft(path)?;
    draft.write_all(bytes)?;
    draft.persist(path)?;
    Ok(())
}

/// Creates the file, for its owner only, if it is not there.
pub fn open_to_append(path: &Path) -> io::Result<File> {
    File::options().append(true).create(true).mode(0o600).open(path)
}

/// Makes the names in a folder survive a crash.
pub fn sync_folder(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

pub fn is_mine(metadata: &Metadata) -> bool {
    metadata.uid() == rustix::process::geteuid().as_raw()
}

/// Like `/tmp`: anyone can put a file there.
pub fn is_shared(folder: &Path) -> bool {
    folder.metadata().is_ok_and(|found| found.mode() & 0o1002 == 0o1002)
}

/// Reads one byte past `limit`, so that the caller can tell that there was more.
pub fn read_at_most(reader: impl Read, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(8192);
    reader.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Refuses a symlink, and does not wait for a pipe.
pub fn open_in_place(path: &Path, writes: bool) -> io::Result<File> {
    let access = if writes { OFlags::RDWR } else { OFlags::RDONLY };
    let flags = access | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    Ok(rustix::fs::open(path, flags, Mode::empty())?.into())
}

/// For folders that other users can write to.
pub fn read_if_mine(path: &Path, limit: usize) -> Option<Vec<u8>> {
    let file = open_in_place(path, false).ok()?;
    file.metadata().ok().filter(|metadata| metadata.is_file() && is_mine(metadata))?;
    read_at_most(file, limit).ok()
}

/// The names in a folder that are text. A folder that cannot be read has none.
pub fn names_in(folder: &Path) -> impl Iterator<Item = String> + use<> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().into_string().ok())
}
