//! What surrounds a call: the project's root, its pipelines, the skills and templates, and the caller.

pub mod caller;
mod catalog;

mod listing;
mod root;
mod skills;
mod templates;

pub use catalog::Catalog;

pub use listing::{FolderListing, Skipped, Summary};
pub use root::{Project, RUNS_FOLDER, current_folder};
pub use skills::{Skill, Skills};
pub use templates::Templates;

pub const STATE_FILE_PREFIX: &str = ".claude-pipeline-";
