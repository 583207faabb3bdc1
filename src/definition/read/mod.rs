//! From a YAML tree to the model. What is found here keeps a file from being a pipeline.

mod agent;
mod body;
mod expressions;
pub(super) mod file;
mod files;
pub(super) mod keys;
mod params;
pub(super) mod reader;
mod references;
mod schema;
mod shell;
pub(super) mod step;
