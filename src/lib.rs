//! The state machine behind the `pipeline` skill. Each module imports only from those after it.

pub mod cli;

pub mod drive;

pub mod render;

pub mod checkout;
pub mod exec;
pub mod project;
pub mod store;

pub mod engine;

pub mod definition;

pub mod expr;
pub mod shell;
pub mod yaml;

pub mod error;
pub mod json;
pub mod limits;
pub mod secrets;
pub mod sys;
pub mod text;

// The launcher sets this to a digest of the source, so that cargo rebuilds whatever the files' times say.
const _: Option<&str> = option_env!("PIPELINE_SOURCE");
