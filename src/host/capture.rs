//! One output stream of a process, on its way to disk in constant memory.
//!
//! It is a pipe and not a file, because `> /dev/stderr` would empty a file.

use std::io::{self, PipeReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use super::folder::{Folder, OutputFile};
use crate::engine::{Blob, INLINE_BYTES};

pub(super) struct Capture {
    /// None once every writer has closed it.
    pub pipe: Option<PipeReader>,
    kept: Kept,
}

enum Kept {
    InMemory(Vec<u8>),
    OnDisk(OutputFile),
    Lost,
}

impl Kept {
    fn spill(&mut self, folder: &Folder) -> io::Result<()> {
        if let Self::InMemory(bytes) = self {
            let mut output = folder.begin_output()?;
            let written = output.file.write_all(bytes);
            *self = Self::OnDisk(output);
            written?;
        }
        Ok(())
    }

    fn add(&mut self, folder: &Folder, more: &[u8]) -> io::Result<()> {
        match self {
            Self::InMemory(bytes) => {
                bytes.extend(more);
                if bytes.len() > INLINE_BYTES { self.spill(folder) } else { Ok(()) }
            }
            Self::OnDisk(output) => output.file.write_all(more),
            Self::Lost => Ok(()),
        }
    }
}

impl Capture {
    pub fn of(pipe: PipeReader) -> Self {
        Self { pipe: Some(pipe), kept: Kept::InMemory(Vec::new()) }
    }

    /// Takes what is waiting in the pipe. On a full disk the process goes on, and its output is lost.
    pub fn pump<'b>(&mut self, folder: &Folder, buffer: &'b mut [u8]) -> &'b [u8] {
        let read = self.pipe.as_mut().and_then(|pipe| pipe.read(buffer).ok()).unwrap_or(0);
        if read == 0 {
            self.pipe = None;
        } else if self.kept.add(folder, &buffer[..read]).is_err()
            && let Kept::OnDisk(output) = std::mem::replace(&mut self.kept, Kept::Lost)
        {
            folder.drop_output(&output);
        }
        &buffer[..read]
    }

    pub fn finish(mut self, folder: &Folder) -> Blob {
        if let Some(pipe) = self.pipe {
            // A server was left in the background. With no reader, its next line of log would kill it.
            let mut reader = Command::new("cat");
            reader
                .stdin(pipe)
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .current_dir("/")
                .process_group(0);
            drop(reader.spawn());
        }
        if let Kept::InMemory(bytes) = &self.kept
            && let Ok(text) = str::from_utf8(bytes)
        {
            return Blob::Text(text.into());
        }
        match (self.kept.spill(folder), self.kept) {
            (Ok(()), Kept::OnDisk(output)) => folder.keep_output(output).unwrap_or(Blob::Lost),
            _ => Blob::Lost,
        }
    }
}
