//! The user's terminal.

use rustix::termios::{QueueSelector, tcflush};

/// Keys that were typed before a question was asked must not answer it.
pub fn discard_typed_keys() -> std::io::Result<()> {
    Ok(tcflush(std::io::stdin(), QueueSelector::IFlush)?)
}
