//! The engine alone, with no files and no processes.

mod answers;
mod attempts;
mod checkout;
mod commands;
mod cost;
mod edits;
mod failures;
mod groups;
mod guards;
mod loops;
mod model;
mod modifiers;
mod resumes;
mod support;
mod values;
mod waits;
