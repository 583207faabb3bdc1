//! All the I/O: pipeline files, stored runs, the state file, skills, processes and the clock.

mod capture;
mod catalog;
mod claim;
pub mod conversation;
mod driver;
mod files;
mod folder;
pub mod journal;
mod lineage;
mod machine;
mod nudge;
mod orphan;
mod pool;
mod process;
mod project;
mod replay;
mod run;
mod runs;
mod shelf;
mod signals;
mod skills;
mod spare;
pub mod state_file;
mod templates;

pub use catalog::{Catalog, Listing, Summary};
pub use claim::Running;
pub use driver::{Driver, Watcher};
pub use files::read_at_most;
pub use folder::is_run_id;
pub use machine::{AGENTS, can_write_in, find_program};
pub use orphan::Orphan;
pub use project::Project;
pub use replay::Record;
pub use run::{Edit, Run};
pub use runs::Choice;
pub use skills::{Skill, Skills};
pub use templates::Templates;

/// Milliseconds since 1970.
pub fn now() -> u64 {
    jiff::Timestamp::now().as_millisecond().try_into().unwrap_or(0)
}
