//! One output stream of a process, on its way to disk in constant memory.
//!
//! It is a pipe and not a file, because `> /dev/stderr` would empty a file.

use std::io::{self, ErrorKind, PipeReader, Read, Write};

use super::{OutputFile, Outputs};
use crate::engine::Blob;
use crate::secrets::{Masker, Secrets};
use crate::sys::log::{OrLog, log};
use crate::sys::spawn::discard_in_background;

/// Up to this much, a stream needs no file while its command runs.
const IN_MEMORY_BYTES: usize = 32 << 10;

pub struct Capture {
    /// None once every writer has closed it.
    pipe: Option<PipeReader>,
    masker: Masker,
    /// It is stored with its secrets, because a result depends on it.
    is_exact: bool,
    kept: Kept,
}

enum Kept {
    InMemory(Vec<u8>),
    OnDisk(OutputFile),
    Lost,
}

impl Kept {
    /// On a full disk the process goes on, and its output is lost.
    fn add(&mut self, store: &dyn Outputs, more: &[u8]) {
        if self.write(store, more).or_log("keep a command's output").is_none()
            && let Self::OnDisk(output) = std::mem::replace(self, Self::Lost)
        {
            store.discard_output(output);
        }
    }

    fn write(&mut self, store: &dyn Outputs, more: &[u8]) -> io::Result<()> {
        match self {
            Self::InMemory(bytes) if bytes.len() + more.len() <= IN_MEMORY_BYTES => {
                bytes.write_all(more)
            }
            Self::InMemory(bytes) => {
                let start = std::mem::take(bytes);
                *self = Self::OnDisk(store.begin_output()?);
                self.write(store, &start)?;
                self.write(store, more)
            }
            Self::OnDisk(output) => output.file.write_all(more),
            Self::Lost => Ok(()),
        }
    }
}

impl Capture {
    pub fn new(pipe: PipeReader, secrets: &Secrets, is_exact: bool) -> Self {
        let (masker, kept) = (secrets.masker(), Kept::InMemory(Vec::new()));
        Self { pipe: Some(pipe), masker, is_exact, kept }
    }

    /// The pipe, for as long as something holds it open.
    pub fn pipe(&self) -> Option<&PipeReader> {
        self.pipe.as_ref()
    }

    /// Takes what is waiting in the pipe. `show` gets it masked, and gets no bytes at the end.
    pub fn pump(&mut self, store: &dyn Outputs, buffer: &mut [u8], mut show: impl FnMut(&[u8])) {
        let Some(pipe) = &mut self.pipe else { return };
        let exact = match pipe.read(buffer) {
            Ok(count) => &buffer[..count],
            Err(error) if error.kind() == ErrorKind::Interrupted => return,
            Err(error) => {
                log(format_args!("could not read a command's output: {error}"));
                self.kept = Kept::Lost;
                &[]
            }
        };
        let has_ended = exact.is_empty();
        let masked = if has_ended { self.masker.finish().into() } else { self.masker.push(exact) };
        self.kept.add(store, if self.is_exact { exact } else { &masked });
        if !masked.is_empty() {
            show(&masked);
        }
        if has_ended {
            self.pipe = None;
            show(&[]);
        }
    }

    pub fn finish(mut self, store: &dyn Outputs) -> Blob {
        if let Some(pipe) = self.pipe {
            // A server was left in the background. With no reader, its next line of log would kill it.
            discard_in_background(pipe).or_log("leave a reader for a server's output");
            if !self.is_exact {
                self.kept.add(store, &self.masker.finish());
            }
        }
        let stored = match self.kept {
            Kept::InMemory(bytes) => Blob::keep(store, &bytes).or_log("keep a command's output"),
            Kept::OnDisk(output) => store.keep_output(output).or_log("keep a command's output"),
            Kept::Lost => None,
        };
        stored.unwrap_or(Blob::Lost)
    }
}
