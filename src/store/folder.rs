//! A run's folder: its journal, and the outputs that are too large for it.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use crate::engine::{Blob, Store};
use crate::error::{Error, IoContext, Result};
use crate::project::Project;
use crate::sys::files::{
    create_private_folder, despite_removal, open_in_place, replace, sync_folder,
};

pub(super) const JOURNAL: &str = "journal.jsonl";
pub(super) const OUTPUTS: &str = "outputs";

#[derive(Clone)]
pub struct Folder {
    pub id: String,
    pub project: Project,
    pub path: PathBuf,
}

/// Keeps other calls from changing a run until it is dropped.
pub struct Lock {
    pub(super) journal: File,
    /// Held too, since a step may remove the journal, and a restored one is another file.
    _spare: Option<File>,
}

/// An output that is still being written.
struct OutputFile {
    id: u64,
    file: File,
}

/// A letter, a digit and three of either, so that no word or verb is one.
pub fn is_run_id(text: &str) -> bool {
    let is_plain = |byte: &u8| byte.is_ascii_lowercase() || byte.is_ascii_digit();
    matches!(text.as_bytes(), [b'a'..=b'z', b'0'..=b'9', rest @ ..] if rest.len() == 3 && rest.iter().all(is_plain))
}

pub(super) fn run_id(random: &mut fastrand::Rng) -> String {
    [random.lowercase(), random.digit(10), random.digit(36), random.digit(36), random.digit(36)]
        .iter()
        .collect()
}

pub(super) fn hash(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    hasher.finish()
}

fn output_name(id: u64) -> String {
    format!("{id:x}")
}

impl Folder {
    pub(super) fn of(project: &Project, id: &str) -> Self {
        Self { id: id.into(), project: project.clone(), path: project.runs_folder().join(id) }
    }

    pub(super) fn journal(&self) -> PathBuf {
        self.path.join(JOURNAL)
    }

    /// Does `work` once the folder is there, which mends what a step such as `git clean` removed.
    pub(super) fn create_for<T>(&self, mut work: impl FnMut() -> io::Result<T>) -> io::Result<T> {
        despite_removal(|| {
            self.project.create_runs_folder()?;
            if !self.path.join(OUTPUTS).exists() {
                create_private_folder(&self.path.join(OUTPUTS))?;
                sync_folder(&self.project.runs_folder())?;
            }
            work()
        })
    }

    pub(super) fn has_journal(&self) -> bool {
        self.journal().symlink_metadata().is_ok_and(|found| found.is_file())
            && !self.path.is_symlink()
            && self.project.check_runs_folder().is_ok()
    }

    /// Brings the run back from its spare, if that is where it is.
    pub(super) fn exists(&self) -> bool {
        self.has_journal() || self.restore().is_ok()
    }

    pub(super) fn lock(&self, writes: bool) -> Result<Lock> {
        loop {
            if let Some(lock) = self.lock_if_there(writes)? {
                return Ok(lock);
            }
            match self.restore() {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {
                    return Err(Error::RunNotFound { name: self.id.clone() });
                }
                restored => restored.doing("restore", &self.path)?,
            }
        }
    }

    pub(super) fn lock_if_there(&self, writes: bool) -> Result<Option<Lock>> {
        let path = self.journal();
        let locked =
            |file: File| if writes { file.lock() } else { file.lock_shared() }.map(|()| file);
        let journal = match self.has_journal().then(|| open_in_place(&path, writes)) {
            None => return Ok(None),
            Some(Err(error)) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            Some(opened) => opened.doing(if writes { "write" } else { "read" }, &path)?,
        };
        let journal = locked(journal).doing("lock", &path)?;
        let _spare = self.spare().and_then(|spare| File::open(spare).and_then(locked).ok());
        // It may have been removed while this call waited.
        let held = journal.metadata().doing("read", &path)?.ino();
        let is_there = path.metadata().is_ok_and(|found| found.ino() == held);
        Ok(is_there.then_some(Lock { journal, _spare }))
    }

    pub(super) fn remove(&self) -> io::Result<()> {
        self.remove_spare();
        // First, so that a crash cannot leave a run with some of its outputs.
        if self.has_journal() {
            fs::remove_file(self.journal())?;
        }
        fs::remove_dir_all(&self.path)
    }

    pub(super) fn output_path(&self, id: u64) -> PathBuf {
        self.path.join(OUTPUTS).join(output_name(id))
    }

    /// Stores what `fill` writes. If `fill` fails, nothing of it is left.
    pub(super) fn add_output(
        &self,
        fill: impl FnOnce(&File) -> io::Result<()>,
    ) -> io::Result<Blob> {
        let output = self.create_for(|| self.new_output())?;
        fill(&output.file).inspect_err(|_| drop(fs::remove_file(self.output_path(output.id))))?;
        self.keep_output(output)
    }

    fn new_output(&self) -> io::Result<OutputFile> {
        let id = fastrand::u64(..1 << 48);
        Ok(OutputFile { id, file: File::create_new(self.output_path(id))? })
    }

    fn keep_output(&self, mut output: OutputFile) -> io::Result<Blob> {
        self.create_for(|| {
            if !self.output_path(output.id).exists() {
                let mut removed = std::mem::replace(&mut output, self.new_output()?).file;
                removed.rewind()?;
                io::copy(&mut removed, &mut output.file)?;
            }
            output.file.sync_data()?;
            sync_folder(&self.path.join(OUTPUTS))?;
            self.add_output_to_spare(&output_name(output.id));
            // By its path, to be sure that it was still there for the spare to get it.
            Ok(Blob::File { id: output.id, size: self.output_path(output.id).metadata()?.len() })
        })
    }
}

impl Store for Folder {
    fn read(&self, id: u64, size: u64, from: u64) -> io::Result<Box<dyn Read>> {
        let mut file = open_in_place(&self.output_path(id), false)
            .or_else(|_| self.restore_output(&output_name(id)))?;
        if file.metadata()?.len() < size {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        file.seek(SeekFrom::Start(from))?;
        Ok(Box::new(file))
    }

    fn write(&self, fill: &mut dyn FnMut(&mut dyn Write) -> io::Result<()>) -> Result<Blob> {
        let buffered = |file: &File| {
            let mut writer = BufWriter::new(file);
            fill(&mut writer).and_then(|()| writer.flush())
        };
        self.add_output(buffered).doing("write in", &self.path)
    }

    fn path(&self, blob: &Blob) -> String {
        let path = match blob {
            Blob::File { id, .. } => self.output_path(*id),
            Blob::Lost => return String::new(),
            Blob::Text(text) => {
                let path = self.output_path(hash(text.as_bytes()));
                if !path.exists() {
                    let _ = self.create_for(|| replace(&path, text.as_bytes()));
                }
                path
            }
        };
        path.to_string_lossy().into()
    }
}
