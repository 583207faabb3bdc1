//! Files that only their owner can see, that are never seen half written, and that survive a crash.

use std::fs::{self, DirBuilder, File, Metadata, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use rustix::fs::{CWD, Mode, OFlags, RenameFlags, renameat_with};
use rustix::io::Errno;
use tempfile::NamedTempFile;

/// Its parent must be there. A folder that is there already is left as it is.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    match DirBuilder::new().mode(0o700).create(path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        created => created,
    }
}

pub fn make_private(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, Permissions::from_mode(0o700))
}

/// A folder of this user's, and no symlink, that nobody else can look into.
pub fn is_private(folder: &Path) -> bool {
    folder
        .symlink_metadata()
        .is_ok_and(|found| found.is_dir() && is_mine(&found) && found.mode() & 0o077 == 0)
}

/// A private file beside `path`, to be renamed to it.
pub fn draft(path: &Path) -> io::Result<NamedTempFile> {
    NamedTempFile::with_prefix_in(".pipeline-draft-", path.parent().unwrap_or(path))
}

/// A draft with the mode that any new file of the user's gets.
pub fn ordinary_draft(folder: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)
}

/// Replaces a symlink at `path`, and never its target.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut draft = draft(path)?;
    draft.write_all(bytes)?;
    draft.persist(path)?;
    Ok(())
}

/// As `replace`, for a file that need not survive a crash. ext4 takes a rename over a file as a
/// reason to write the new one to disk at once, and a swap as none.
pub fn replace_lightly(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut draft = draft(path)?;
    draft.write_all(bytes)?;
    let is_swapped = path.is_file()
        && renameat_with(CWD, draft.path(), CWD, path, RenameFlags::EXCHANGE).is_ok();
    if !is_swapped {
        draft.persist(path)?;
    }
    Ok(())
}

/// A file that is not there counts as removed.
pub fn remove(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}

pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// Creates the file, for its owner only, if it is not there.
pub fn open_to_append(path: &Path) -> io::Result<File> {
    File::options().append(true).create(true).mode(0o600).open(path)
}

pub fn read_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    file.read_exact_at(bytes, offset)
}

pub fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.write_all_at(bytes, offset)
}

fn is_unsupported(error: &io::Error) -> bool {
    let refusals = [Errno::NOTSUP, Errno::OPNOTSUPP, Errno::NOTTY, Errno::INVAL];
    Errno::from_io_error(error).is_some_and(|errno| refusals.contains(&errno))
}

/// Makes a file's bytes survive a crash.
pub fn sync(file: &File) -> io::Result<()> {
    match file.sync_data() {
        // On macOS that is `F_FULLFSYNC`, which SMB and FUSE volumes refuse.
        Err(error) if is_unsupported(&error) => Ok(rustix::fs::fsync(file)?),
        synced => synced,
    }
}

/// Makes the names in a folder survive a crash, on a volume that has a way to.
pub fn sync_folder(path: &Path) -> io::Result<()> {
    match sync(&File::open(path)?) {
        Err(error) if is_unsupported(&error) => Ok(()),
        synced => synced,
    }
}

pub fn user_id() -> u32 {
    rustix::process::geteuid().as_raw()
}

pub fn is_mine(metadata: &Metadata) -> bool {
    metadata.uid() == user_id()
}

pub fn is_same_file(one: &Metadata, other: &Metadata) -> bool {
    (one.dev(), one.ino()) == (other.dev(), other.ino())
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
