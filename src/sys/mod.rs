//! The only place for Unix calls, and the clock.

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
