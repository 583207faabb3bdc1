//! The processes that a call starts, and their output.

mod capture;
mod pool;
mod process;
mod start;

use std::cell::Cell;
use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::rc::Rc;

pub use pool::Pool;

use crate::engine::{Address, Blob, Store};
use crate::secrets::Secrets;
pub use crate::sys::spawn::allow_many_files;

thread_local! {
    static SECRETS: Cell<&'static Secrets> = {
        let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
        let variables = std::env::vars_os().map(|(name, value)| (text(name), text(value)));
        Cell::new(Box::leak(Box::new(Secrets::from_variables(variables))))
    };
}

/// The secrets in this process's environment, and in the params and `env` of the runs that it has opened.
pub fn secrets() -> &'static Secrets {
    SECRETS.get()
}

pub fn learn_secrets(variables: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) {
    let all = secrets().with_variables(variables);
    if all.count() > secrets().count() {
        SECRETS.set(Box::leak(Box::new(all)));
    }
}

/// A request to run one shell command.
#[derive(Clone, Debug)]
pub struct Launch {
    pub ticket: u32,
    pub at: Address,
    pub command: String,
    /// Where it runs, as a path from the project's root.
    pub folder: Option<String>,
    pub env: Vec<(String, String)>,
    /// Variables of ours that it must not inherit. `env` may still set them.
    pub unset: Vec<String>,
    /// To be given one after the other.
    pub stdin: Vec<Blob>,
    /// Counted from its start, after the delay.
    pub timeout_ms: Option<u64>,
    /// It starts only after this wait.
    pub delay_ms: u64,
    /// A later step or an expression reads its stdout.
    pub is_read: bool,
    /// What it leaves in the background is ended even when it succeeds.
    pub ends_children: bool,
}

/// Where a run's processes work, and where their output goes.
pub struct Workplace {
    pub root: PathBuf,
    pub store: Rc<dyn Outputs>,
}

/// An output that is being written.
pub struct OutputFile {
    pub id: u64,
    pub file: File,
}

/// A store that takes an output as it comes, so that a large one is written once.
pub trait Outputs: Store {
    fn begin_output(&self) -> io::Result<OutputFile>;
    /// Returns once the bytes would survive a crash.
    fn keep_output(&self, output: OutputFile) -> io::Result<Blob>;
    fn discard_output(&self, output: OutputFile);
}

/// Shows other calls that a process is alive.
pub trait Witness {
    /// Files that the process is to keep open.
    fn files(&self) -> Vec<&File>;
    fn note_process(&self, pid: u32);
}
