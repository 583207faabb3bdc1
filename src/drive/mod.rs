//! Serves the engine's requests.

pub mod agents;
mod driver;

pub use driver::{Driver, Watcher};
