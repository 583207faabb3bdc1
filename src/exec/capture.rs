//! One output stream of a process, on its way to disk in constant memory.
//!
//! It is a pipe and not a file, because `> /dev/stderr` would empty a file.

use std::fs::File;
use std::io::{self, PipeReader, Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use super::Workplace;
use crate::engine::{Blob, INLINE_BYTES};

pub struct Capture {
    /// None once every writer has closed it.
    pub pipe: Option<PipeReader>,
    kept: Kept,
}

enum Kept {
    InMemory(Vec<u8>),
    /// It has no name, since a new file in `.pipeline` would trip a command that is removing that.
    OnDisk(File),
    Lost,
}

impl Kept {
    fn add(&mut self, place: &Workplace, more: &[u8]) -> io::Result<()> {
        match self {
            Self::InMemory(bytes) => {
                bytes.extend(more);
                if bytes.len() > INLINE_BYTES {
                    let mut file = tempfile::tempfile_in(&place.root)?;
                    file.write_all(bytes)?;
                    *self = Self::OnDisk(file);
                }
                Ok(())
            }
            Self::OnDisk(file) => file.write_all(more),
            Self::Lost => Ok(()),
        }
    }
}

impl Capture {
    pub fn of(pipe: PipeReader) -> Self {
        Self { pipe: Some(pipe), kept: Kept::InMemory(Vec::new()) }
    }

    /// Takes what is waiting in the pipe. On a full disk the process goes on, and its output is lost.
    pub fn pump<'b>(&mut self, place: &Workplace, buffer: &'b mut [u8]) -> &'b [u8] {
        let read = self.pipe.as_mut().and_then(|pipe| pipe.read(buffer).ok()).unwrap_or(0);
        if read == 0 {
            self.pipe = None;
        } else if self.kept.add(place, &buffer[..read]).is_err() {
            self.kept = Kept::Lost;
        }
        &buffer[..read]
    }

    pub fn finish(self, place: &Workplace) -> Blob {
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
        let stored = match self.kept {
            Kept::InMemory(bytes) => match str::from_utf8(&bytes) {
                Ok(text) => Ok(Blob::Text(text.into())),
                Err(_) => Blob::keep(&*place.store, &bytes),
            },
            Kept::OnDisk(mut file) => place.store.write(&mut |output| {
                file.rewind().and_then(|()| io::copy(&mut file, output)).map(drop)
            }),
            Kept::Lost => Ok(Blob::Lost),
        };
        stored.unwrap_or(Blob::Lost)
    }
}
