//! A run's folder: its journal, and the outputs that are too large for it.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use super::Project;
use super::files::{create_private_folder, replace, sync_folder};
use super::spare::Spare;
use crate::engine::{Blob, Store};
use crate::error::{Error, IoContext, Result};

pub(super) const JOURNAL: &str = "journal.jsonl";
pub(super) const OUTPUTS: &str = "outputs";

#[derive(Clone)]
pub struct Folder {
    pub id: String,
    pub project: Project,
    pub path: PathBuf,
    pub(super) spare: Spare,
}

/// An output that is still being written.
pub(super) struct OutputFile {
    id: u64,
    pub file: File,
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

impl Project {
    pub(super) fn create_runs_folder(&self) -> io::Result<()> {
        let ignore = self.state_folder().join(".gitignore");
        if !ignore.exists() || !self.runs_folder().exists() {
            // Not `create_dir_all` from the top: a project that was removed must stay removed.
            fs::metadata(&self.root)?;
            create_private_folder(&self.runs_folder())?;
            replace(&ignore, b"*\n")?;
            sync_folder(&self.state_folder())?;
            sync_folder(&self.root)?;
        }
        Ok(())
    }
}

impl Folder {
    pub(super) fn of(project: &Project, id: &str) -> Self {
        Self {
            id: id.into(),
            project: project.clone(),
            path: project.runs_folder().join(id),
            spare: Spare::of(id),
        }
    }

    pub(super) fn journal(&self) -> PathBuf {
        self.path.join(JOURNAL)
    }

    /// Also mends what a step such as `git clean` removed.
    pub(super) fn create(&self) -> io::Result<()> {
        if !self.path.join(OUTPUTS).exists() {
            self.project.create_runs_folder()?;
            create_private_folder(&self.path.join(OUTPUTS))?;
        }
        Ok(())
    }

    pub(super) fn exists(&self) -> bool {
        self.journal().exists() || self.spare.restore(self).is_ok()
    }

    /// The journal, locked against other calls until it is dropped.
    pub(super) fn lock(&self, writes: bool) -> Result<File> {
        if !self.exists() {
            return Err(Error::RunNotFound { name: self.id.clone() });
        }
        let path = self.journal();
        let journal = File::options().read(true).write(writes).open(&path);
        let journal = journal.doing(if writes { "write" } else { "read" }, &path)?;
        if writes { journal.lock() } else { journal.lock_shared() }.doing("lock", &path)?;
        Ok(journal)
    }

    pub(super) fn remove(&self) -> io::Result<()> {
        self.spare.remove();
        // First, so that a crash cannot leave a run with some of its outputs.
        let _ = fs::remove_file(self.journal());
        fs::remove_dir_all(&self.path)
    }

    pub(super) fn output_path(&self, id: u64) -> PathBuf {
        self.path.join(format!("{OUTPUTS}/{id:x}"))
    }

    pub(super) fn begin_output(&self) -> io::Result<OutputFile> {
        self.create()?;
        let id = fastrand::u64(..1 << 48);
        Ok(OutputFile { id, file: File::create_new(self.output_path(id))? })
    }

    pub(super) fn keep_output(&self, mut output: OutputFile) -> io::Result<Blob> {
        if !self.output_path(output.id).exists() {
            let mut removed = std::mem::replace(&mut output, self.begin_output()?).file;
            removed.rewind()?;
            io::copy(&mut removed, &mut output.file)?;
        }
        output.file.sync_data()?;
        sync_folder(&self.path.join(OUTPUTS))?;
        self.spare.add_output(&self.output_path(output.id));
        Ok(Blob::File { id: output.id, size: output.file.metadata()?.len() })
    }

    pub(super) fn drop_output(&self, output: &OutputFile) {
        let _ = fs::remove_file(self.output_path(output.id));
    }
}

impl Store for Folder {
    fn read(&self, id: u64, size: u64, from: u64) -> io::Result<Box<dyn Read>> {
        let mut file = File::open(self.output_path(id))?;
        if file.metadata()?.len() < size {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        file.seek(SeekFrom::Start(from))?;
        Ok(Box::new(file))
    }

    fn write(&self, fill: &mut dyn FnMut(&mut dyn Write) -> io::Result<()>) -> Result<Blob> {
        let output = self.begin_output().doing("write in", &self.path)?;
        let mut writer = BufWriter::new(&output.file);
        let filled = fill(&mut writer).and_then(|()| writer.flush());
        drop(writer);
        filled
            .inspect_err(|_| self.drop_output(&output))
            .and_then(|()| self.keep_output(output))
            .doing("write in", &self.path)
    }

    fn path(&self, blob: &Blob) -> String {
        let path = match blob {
            Blob::File { id, .. } => self.output_path(*id),
            Blob::Lost => return String::new(),
            Blob::Text(text) => {
                let path = self.output_path(hash(text.as_bytes()));
                if !path.exists() {
                    let _ = self.create().and_then(|()| replace(&path, text.as_bytes()));
                }
                path
            }
        };
        path.to_string_lossy().into()
    }
}
