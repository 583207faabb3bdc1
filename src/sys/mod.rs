//! The only place for Unix calls, and the clock.
//!
//! `.ci/platforms` checks this module alone for macOS and Arm, with Rust 1.94. So it uses no other module, and no newer feature.

pub mod ancestry;
pub mod family;
pub mod files;
pub mod log;
pub mod programs;
pub mod signals;
pub mod spawn;
pub mod stat;
pub mod terminal;

/// Milliseconds since 1970.
pub fn now() -> u64 {
    jiff::Timestamp::now().as_millisecond().try_into().unwrap_or(0)
}
