//! A checked pipeline, and how YAML becomes one.

pub mod contract;
mod diagnostic;
mod library;
mod lint;
mod model;
mod outline;
mod params;
mod read;

pub use diagnostic::{Diagnostic, Severity};
pub use library::{Checked, CheckedFile, Library, Plan, Source, check};
pub use model::{
    AGENT_NAMES, Body, ErrorMode, Item, Items, Mode, Model, Modifiers, Otherwise, Pipeline, Step,
    Worker,
};
pub use outline::{Change, Outline};
pub use params::{Arguments, Param, ParamProblem, ParamType};
pub use read::keys::{PARAM_KEYS, PIPELINE_KEYS, STEP_KEYS};

#[cfg(test)]
mod tests;
