//! Findings in a file that can be read. A stored plan is never linted again.

mod lookalikes;
mod overlap;
mod removal;
mod shell;
mod skipped;
