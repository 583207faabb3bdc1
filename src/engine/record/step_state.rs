//! What is known of one step or item. The journal holds these types too.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::is_default;
use super::item_list::ItemList;
use super::output::{Blob, Output};
use crate::engine::{Origin, Outcome};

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
    /// The feedback is only that `until` was not met.
    #[serde(skip_serializing_if = "is_default")]
    pub missed_until: bool,
    pub output: Option<Output>,
    #[serde(skip_serializing_if = "is_default")]
    pub each: Option<Box<Each>>,
    #[serde(skip_serializing_if = "is_default")]
    pub stops: bool,
    /// Its condition holds, though its gate is not passed yet.
    #[serde(skip_serializing_if = "is_default")]
    pub is_judged: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub revision: Option<Box<Revision>>,
    #[serde(skip_serializing_if = "is_default")]
    pub starts: AgentStarts,
    #[serde(skip_serializing_if = "is_default")]
    pub cache_key: Option<String>,
    /// The run whose result this is.
    #[serde(skip_serializing_if = "is_default")]
    pub reused: Option<String>,
    /// The version of the code that its check last passed on.
    #[serde(skip_serializing_if = "is_default")]
    pub checked: Option<u32>,
    /// Its recheck failed, and the user chose Skip.
    #[serde(skip_serializing_if = "is_default")]
    pub has_waived_recheck: bool,
    /// Since it finished, the code has changed from outside or an earlier step was done again.
    #[serde(skip_serializing_if = "is_default")]
    pub is_stale: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub is_undone: bool,
    /// The run has halted here without a result.
    #[serde(skip_serializing_if = "is_default")]
    pub is_cut_off: bool,
}

/// What the user asked for at a review, and the result that they were shown.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Revision {
    /// Of each review so far, the latest last.
    pub words: Vec<String>,
    pub output: Option<Output>,
}

/// How often, in this attempt, an agent was started to no purpose.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AgentStarts {
    pub misreports: u32,
    /// Why its last answer was refused.
    pub refusal: Option<String>,
    /// In a row.
    pub breakdowns: u32,
    pub rate_limits: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Stage {
    #[default]
    Working,
    Produced,
    Verified,
    Reviewed,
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
    /// Items that still have a node: unfinished, failed, or needed by a later `--retry` or by the summary.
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
    pub(crate) fn is_child_failure(&self) -> bool {
        self.is_failure() && self.stage == Stage::Faulted(Origin::Child)
    }

    /// A result that still waits for its review is verified again.
    pub(crate) fn outdate(&mut self) {
        let is_under_review = self.outcome.is_none() && self.stage == Stage::Verified;
        if is_under_review {
            self.stage = Stage::Produced;
        }
        let has_finished_items =
            self.each.as_ref().is_some_and(|each| each.begun > each.live.len());
        self.is_stale |= is_under_review || has_finished_items || self.is_completed();
    }

    /// No attempt has given a result yet, and no item has begun.
    pub(crate) fn is_untried(&self) -> bool {
        (self.outcome, self.stage, self.retries) == (None, Stage::Working, 0)
            && self.revision.is_none()
            && self.starts.refusal.is_none()
            && self.each.as_ref().is_none_or(|each| each.begun == 0)
    }

    pub fn is_blocked(&self) -> bool {
        self.stage == Stage::Faulted(Origin::Blocked)
    }

    pub fn is_completed(&self) -> bool {
        self.outcome == Some(Outcome::Completed)
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.outcome, Some(Outcome::Failed { .. }))
    }

    pub fn is_skipped_failure(&self) -> bool {
        let is_skipped = matches!(self.outcome, Some(Outcome::Skipped { .. }));
        let has_failed = self.is_cut_off || matches!(self.stage, Stage::Faulted(_));
        self.has_waived_recheck || (is_skipped && has_failed)
    }

    /// Its error, then the end of what it printed.
    pub(crate) fn error_in_full(&self) -> String {
        match &self.detail {
            Some(detail) => format!("{}\n{detail}", self.summary),
            None => self.summary.clone(),
        }
    }

    pub(crate) fn is_provisional(&self) -> bool {
        matches!(self.outcome, Some(Outcome::Skipped { provisional: true, .. }))
    }

    /// True if it was skipped or allowed to fail, so that failures inside it do not count outside it.
    pub(crate) fn hides_failures(&self) -> bool {
        matches!(self.outcome, Some(Outcome::Skipped { .. } | Outcome::Failed { expected: true }))
    }

    /// The output that later steps may use. A failed group has one, with null for each failure.
    pub fn value(&self) -> Option<&Output> {
        match (self.outcome, self.stage) {
            (Some(Outcome::Skipped { .. }), _) => None,
            (_, Stage::Faulted(origin)) if origin != Origin::Child => None,
            _ => self.output.as_ref(),
        }
    }

    pub fn duration_ms(&self) -> Option<u64> {
        Some(self.ended_at?.saturating_sub(self.began_at))
    }

    pub(crate) fn pass_gate(&mut self) {
        if self.gate == Gate::Closed {
            self.gate = Gate::Passed;
        }
    }

    pub(crate) fn expire_gate(&mut self) {
        if self.gate == Gate::Passed {
            self.gate = Gate::Expired;
        }
    }

    pub(crate) fn restart(&mut self, retries: u32) {
        (self.outcome, self.ended_at, self.output, self.detail) = (None, None, None, None);
        (self.stage, self.retries, self.stops) = (Stage::Working, retries, false);
        (self.starts, self.reused, self.checked, self.is_undone) = Default::default();
        // A loop keeps its finished items.
        self.is_stale &= self.each.is_some();
        self.expire_gate();
    }
}

impl Each {
    /// Whether the item is finished, and nothing is left of it but its output.
    pub(crate) fn has_folded(&self, index: usize) -> bool {
        index < self.begun && !self.live.contains(&index)
    }
}
