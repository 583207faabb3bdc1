//! Serves the engine's requests: commands, agents and undo; and under `run`, the user's part too.

pub mod agents;
mod alone;
mod console;
mod crew;
mod driver;
pub mod terminal;
mod undo;

pub use alone::{Prepared, work_alone};
pub use console::Console;
pub use crew::Crew;
pub use driver::{Driver, Watcher};
