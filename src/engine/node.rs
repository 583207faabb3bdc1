//! What is known of one step or item.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::event::is_default;
use super::output::{Blob, ItemList, Output};
use super::{Origin, Outcome};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StepState {
    pub outcome: Option<Outcome>,
    pub stage: Stage,
    #[serde(skip_serializing_if = "is_default")]
    pub gate: Gate,
    #[serde(skip_serializing_if = "is_default")]
    pub retries: u32,
    pub began_at: u64,
    pub ended_at: Option<u64>,
    /// The result, the error, or the reason for the skip.
    pub summary: String,
    #[serde(skip_serializing_if = "is_default")]
    pub detail: Option<String>,
    /// Why the last attempt failed.
    #[serde(skip_serializing_if = "is_default")]
    pub feedback: Option<String>,
    pub output: Option<Output>,
    #[serde(skip_serializing_if = "is_default")]
    pub each: Option<Box<Each>>,
    #[serde(skip_serializing_if = "is_default")]
    pub stops: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Stage {
    #[default]
    Working,
    Produced,
    Verified,
    Faulted(Origin),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Gate {
    #[default]
    Closed,
    Passed,
    /// Passed before this attempt or resume, which `confirm: true` does not accept.
    Expired,
}

/// The progress of a `foreach`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Each {
    pub items: ItemList,
    pub begun: usize,
    /// Items that still have a node: unfinished, failed, or needed by a later `--retry`.
    pub live: BTreeSet<usize>,
    pub outputs: Vec<(usize, Option<Output>)>,
    pub archives: Vec<Blob>,
}

impl StepState {
    pub fn attempt(&self) -> u32 {
        self.retries.saturating_add(1)
    }

    pub fn is_failure(&self) -> bool {
        self.outcome == Some(Outcome::Failed { expected: false })
    }

    /// Whether it is a group that failed only because a step inside it did.
    pub(super) fn is_child_failure(&self) -> bool {
        self.is_failure() && self.stage == Stage::Faulted(Origin::Child)
    }

    pub(super) fn is_provisional(&self) -> bool {
        matches!(self.outcome, Some(Outcome::Skipped { provisional: true, .. }))
    }

    /// Whether failures inside this node are no concern of the steps around it.
    pub(super) fn is_sealed(&self) -> bool {
        matches!(self.outcome, Some(Outcome::Skipped { .. } | Outcome::Failed { expected: true }))
    }

    /// The output that later steps may use. A failed group has one, with null for each failure.
    pub fn value(&self) -> Option<&Output> {
        let is_usable = match self.outcome {
            Some(Outcome::Skipped { .. }) => false,
            _ => !matches!(self.stage, Stage::Faulted(origin) if origin != Origin::Child),
        };
        self.output.as_ref().filter(|_| is_usable)
    }

    pub(super) fn pass_gate(&mut self) {
        if self.gate == Gate::Closed {
            self.gate = Gate::Passed;
        }
    }

    pub(super) fn expire_gate(&mut self) {
        if self.gate == Gate::Passed {
            self.gate = Gate::Expired;
        }
    }

    pub(super) fn restart(&mut self, retries: u32) {
        (self.outcome, self.ended_at, self.output, self.detail) = (None, None, None, None);
        (self.stage, self.retries, self.stops) = (Stage::Working, retries, false);
        self.expire_gate();
    }
}

impl Each {
    /// Whether the item is finished, and nothing is left of it but its output.
    pub(super) fn has_folded(&self, index: usize) -> bool {
        index < self.begun && !self.live.contains(&index)
    }
}
