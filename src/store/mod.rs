//! Stored runs: the journal, outputs, the checkpoint, liveness and the state file.

mod claim;
mod folder;
pub mod journal;
mod orphan;
mod reminder;
mod replay;
mod run;
mod runs;
mod shelf;
mod spare;
pub mod state_file;

pub use claim::Running;
pub use folder::is_run_id;
pub use orphan::Orphan;
pub use replay::RunSummary;
pub use run::{BoundPipeline, Run};
pub use runs::Choice;
