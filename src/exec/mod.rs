//! The processes that a call starts, and their output.

mod capture;
mod pool;
mod process;

use std::fs::File;
use std::path::PathBuf;
use std::rc::Rc;

pub use pool::{Pool, allow_many_files};

use crate::engine::Store;

/// Where a run's processes work, and where their output goes.
pub struct Workplace {
    pub root: PathBuf,
    pub store: Rc<dyn Store>,
}

/// Shows other calls that a process is alive.
pub trait Witness {
    /// Files that the process is to keep open.
    fn files(&self) -> Vec<&File>;
    fn note_process(&self, pid: u32);
}
