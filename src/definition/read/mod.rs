//! From a YAML tree to the model. What is found here keeps a file from being a pipeline.

mod body;
mod expressions;
mod file;
pub(super) mod keys;
pub(super) mod reader;
mod references;
mod schema;
mod shell;
pub(super) mod step;
