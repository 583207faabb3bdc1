//! What is on record of a run: its events, and the state that they add up to.

pub mod address;
mod apply;
pub mod event;
pub mod item_list;
pub mod memory;
pub mod output;
mod remember;
pub mod snapshot;
pub mod state;
pub mod step_state;
pub mod ticket;
pub mod usage;
pub mod watched;

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
