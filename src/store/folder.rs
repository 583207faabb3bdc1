//! A run's folder, and the outputs in it that are too large for the journal.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hasher};
use std::io::ErrorKind::NotFound;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::time::Duration;

use super::{runs_folder, signpost};
use crate::engine::{Blob, Reusable, Store};
use crate::error::{IoContext, Result};
use crate::exec::{OutputFile, Outputs};
use crate::project::Project;
use crate::secrets::Secrets;
use crate::sys::files::{self, create_private_folder, open_in_place, replace, sync_folder};
use crate::sys::log::OrLog;

const SCRATCH: &str = "scratch";
const OUTPUTS: &str = "outputs";

#[derive(Clone)]
pub struct Folder {
    pub(super) id: String,
    pub(super) project: Project,
    pub(super) path: PathBuf,
}

/// A letter, a digit and three of either, so that no word or verb is one.
pub fn is_run_id(text: &str) -> bool {
    let is_plain = |byte: &u8| byte.is_ascii_lowercase() || byte.is_ascii_digit();
    match text.as_bytes() {
        [b'a'..=b'z', b'0'..=b'9', rest @ ..] => rest.len() == 3 && rest.iter().all(is_plain),
        _ => false,
    }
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

impl Folder {
    pub(super) fn of(project: &Project, id: &str) -> Self {
        Self { id: id.into(), project: project.clone(), path: project.runs_folder().join(id) }
    }

    pub(super) fn journal(&self) -> PathBuf {
        self.path.join("journal.jsonl")
    }

    /// A private folder for the run's steps, which is removed with the run.
    pub(super) fn create_scratch(&self) -> Result<()> {
        let path = self.path.join(SCRATCH);
        self.write_in(|| create_private_folder(&path)).doing("write in", &self.path)
    }

    pub(super) fn snapshots(&self) -> PathBuf {
        self.path.join("snapshots")
    }

    /// For an output that no event names.
    pub fn discard(&self, blob: &Blob) {
        if let Blob::File { id, .. } = blob {
            fs::remove_file(self.output_path(*id)).or_log("remove an output");
        }
    }

    fn create(&self) -> io::Result<()> {
        runs_folder::create(&self.project)?;
        create_private_folder(&self.path)?;
        create_private_folder(&self.path.join(OUTPUTS))?;
        runs_folder::mark_as_own(&self.project, &self.id);
        sync_folder(&self.project.runs_folder())
    }

    /// Does `work`, and makes the folder for it if that is new, or a command is removing it.
    pub(super) fn write_in<T>(&self, mut work: impl FnMut() -> io::Result<T>) -> io::Result<T> {
        let mut result = work();
        for attempt in 0..20 {
            if !result.as_ref().is_err_and(|error| error.kind() == NotFound) {
                break;
            }
            std::thread::sleep(Duration::from_millis(attempt));
            result = self.create().and_then(|()| work());
        }
        result
    }

    pub(super) fn remove(&self) -> io::Result<()> {
        // First, so that a crash cannot leave a run with some of its outputs.
        files::remove(&self.journal())?;
        fs::remove_dir_all(&self.path)?;
        if signpost::leads_to(&self.id, &self.project) {
            signpost::take_down(&self.id);
        }
        files::remove(&runs_folder::birthmark(&self.project, &self.id))
    }

    pub(super) fn output_path(&self, id: u64) -> PathBuf {
        self.path.join(OUTPUTS).join(format!("{id:x}"))
    }

    /// Makes a file from the whole of `source`, which survives a crash once this returns.
    pub(super) fn put_back(&self, path: PathBuf, mut source: impl Read + Seek) -> io::Result<()> {
        self.write_in(|| {
            let mut copy = files::draft(&path)?;
            source.rewind()?;
            io::copy(&mut source, &mut copy)?;
            files::sync(copy.as_file())?;
            match copy.persist_noclobber(&path) {
                // Another call has put it back.
                Err(refusal) if refusal.error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
                Err(refusal) => Err(refusal.error),
                Ok(_) => sync_folder(&path.with_file_name("")),
            }
        })
    }
}

fn new_output_id() -> u64 {
    fastrand::u64(..1 << 48)
}

impl Outputs for Folder {
    fn begin_output(&self) -> io::Result<OutputFile> {
        let id = new_output_id();
        let file = match File::create_new(self.output_path(id)) {
            // To make the folder again now would trip a command that is still removing it.
            Err(error) if error.kind() == NotFound => tempfile::tempfile()?,
            created => created?,
        };
        Ok(OutputFile { id, file })
    }

    fn keep_output(&self, output: OutputFile) -> io::Result<Blob> {
        let path = self.output_path(output.id);
        let keep = || {
            if path.exists() {
                files::sync(&output.file)?;
                sync_folder(&self.path.join(OUTPUTS))?;
            } else {
                self.put_back(path.clone(), &output.file)?;
            }
            Ok(Blob::File { id: output.id, size: output.file.metadata()?.len() })
        };
        keep().inspect_err(|_| self.discard_output(output))
    }

    fn discard_output(&self, output: OutputFile) {
        files::remove(&self.output_path(output.id)).or_log("remove a part of an output");
    }
}

impl Store for Folder {
    fn read(&self, id: u64, size: u64, from: u64) -> io::Result<Box<dyn Read>> {
        let mut file = open_in_place(&self.output_path(id), false)?;
        if file.metadata()?.len() < size {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        file.seek(SeekFrom::Start(from))?;
        Ok(Box::new(file))
    }

    fn write(&self, fill: &mut dyn FnMut(&mut dyn Write) -> io::Result<()>) -> Result<Blob> {
        let id = new_output_id();
        let file = self.write_in(|| File::create_new(self.output_path(id)));
        let output = OutputFile { id, file: file.doing("write in", &self.path)? };
        let mut write = || {
            let mut writer = BufWriter::new(&output.file);
            fill(&mut writer)?;
            writer.flush()
        };
        match write() {
            Ok(()) => self.keep_output(output).doing("write in", &self.path),
            Err(error) => {
                self.discard_output(output);
                Err(error).doing("write in", &self.path)
            }
        }
    }

    fn scratch(&self) -> String {
        self.path.join(SCRATCH).to_string_lossy().into()
    }

    fn secrets(&self) -> &Secrets {
        crate::exec::secrets()
    }

    fn recall(&self, key: &str) -> Option<Reusable> {
        super::reusable::recall(self, key)
    }

    fn path(&self, blob: &Blob) -> String {
        let path = match blob {
            Blob::File { id, .. } => self.output_path(*id),
            Blob::Lost => return String::new(),
            Blob::Text(text) => {
                let path = self.output_path(hash(text.as_bytes()));
                if !path.exists() {
                    self.write_in(|| replace(&path, text.as_bytes()))
                        .or_log("put an output in a file");
                }
                path
            }
        };
        path.to_string_lossy().into()
    }
}

#[cfg(test)]
#[test]
fn the_scratch_folder_is_private_keeps_its_files_and_goes_with_the_run() -> io::Result<()> {
    let root = tempfile::tempdir()?;
    let folder = Folder::of(&Project { root: root.path().into() }, "a1aaa");
    let scratch = || {
        folder
            .create_scratch()
            .map(|()| PathBuf::from(folder.scratch()))
            .map_err(|error| io::Error::other(error.to_string()))
    };
    let note = scratch()?.join("note");
    fs::write(&note, "kept")?;
    assert!(files::is_private(&scratch()?));
    assert_eq!(fs::read_to_string(&note)?, "kept");
    folder.remove()?;
    assert!(!note.exists());
    Ok(())
}
