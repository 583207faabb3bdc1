//! Stored runs: the journal, outputs, the checkpoint, liveness and the state file.

mod claim;
mod folder;
mod hook_files;
pub mod journal;
mod journal_file;
mod orphan;
mod plan;
mod replay;
mod retire;
mod reusable;
mod run;
mod run_files;
mod runs;
mod runs_folder;
mod signpost;
pub mod state_file;
mod summary;
mod worktree;

pub use claim::Running;
pub use folder::{Folder, is_run_id};
pub use orphan::Orphan;
pub use plan::BoundPipeline;
pub use run::Run;
pub use run_files::RunFiles;
pub use runs::{NewRun, Runs};
pub use summary::RunSummary;
