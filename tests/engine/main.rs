//! The engine alone, with no files and no processes.

mod answers;
mod attempts;
mod checkout;
mod code;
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
mod rounds;
mod support;
mod unclear;
mod values;
mod waits;
