//! What surrounds a call: the project's root, its pipelines, the skills and templates, and the caller.

pub mod caller;
mod catalog;
mod git;
mod listing;
mod root;
mod skills;
mod templates;

pub use catalog::Catalog;
pub use git::Repository;
pub use listing::{Listing, Skipped, Summary};
pub use root::{Project, RUNS_FOLDER, current_folder};
pub use skills::{Skill, Skills};
pub use templates::Templates;

pub const STATE_FILE_PREFIX: &str = ".claude-pipeline-";
