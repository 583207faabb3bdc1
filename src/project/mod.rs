//! What surrounds a call: the project's root, its pipelines, the skills and templates, and the caller.

pub mod caller;
mod catalog;
mod root;
mod skills;
mod templates;

pub use catalog::{Catalog, Listing, Summary};
pub use root::{Project, current_folder};
pub use skills::{Skill, Skills};
pub use templates::Templates;
