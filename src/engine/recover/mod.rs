//! Taking a run up again: after a halt, after an edit, or from a state file alone.

mod adopt;
mod edit;
mod from;
mod rehearsal;
mod resume;

pub use adopt::adopt;
pub use edit::take_edit;
pub use from::unfold;
pub use rehearsal::Rehearsal;
pub use resume::{Resumption, cancel, note, resume};
