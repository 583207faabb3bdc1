//! Snapshots, patches and undo, on real repositories.

mod hiding;
mod places;
mod property;
mod rules;
mod storage;
mod support;
mod undo;
