//! A checked pipeline, and how YAML becomes one.

mod body;
pub mod contract;
mod diagnostic;
mod library;
mod lint;
mod model;
mod outline;
mod params;
mod read;

pub use body::{Assignment, Body, Worker};
pub use diagnostic::{Diagnostic, Severity};
pub use library::{Checked, CheckedFile, Library, Plan, Source, check};
pub use model::{
    AGENT_NAMES, ErrorMode, Item, Items, Mode, Model, Modifiers, Otherwise, Pipeline, Step,
};
pub use outline::{Outline, StepChange};
pub use params::{Arguments, Param, ParamProblem, ParamType};
pub use read::keys::STEP_KEYS;

#[cfg(test)]
mod tests;
