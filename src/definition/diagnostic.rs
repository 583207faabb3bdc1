//! One finding in a pipeline file.

use serde::Serialize;

use crate::yaml::{Position, Problem};

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Debug)]
pub struct Diagnostic {
    pub severity: Severity,
    pub code: &'static str,
    pub message: String,
    pub help: String,
    pub at: Position,
}

impl Diagnostic {
    pub fn from_yaml(severity: Severity, problem: Problem) -> Self {
        let Problem { code, message, help, at } = problem;
        Self { severity, code, message, help, at }
    }

    /// An alias repeats its anchor's faults, and a value that YAML misread has only that fault.
    pub(super) fn covers(&self, later: &Self) -> bool {
        self.at == later.at && (self.code == "syntax" || self.message == later.message)
    }
}
