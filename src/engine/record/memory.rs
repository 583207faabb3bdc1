//! What a run remembers of a step from one attempt, round or resume to the next.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::is_default;
use crate::engine::{Address, FileChange, Head, Output, Question, Snapshot};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    /// The checkout before the first attempt, while the step has keys that need it and is not done.
    #[serde(skip_serializing_if = "is_default")]
    pub since: Option<Snapshot>,
    /// What it has changed since then. Its limits are held against these, and `undo` puts them back.
    #[serde(skip_serializing_if = "is_default")]
    pub changes: Changes,
    /// What it changed in earlier rounds, or before the user accepted the files as they were.
    #[serde(skip_serializing_if = "is_default")]
    pub earlier_changes: Changes,
    #[serde(skip_serializing_if = "is_default")]
    pub undone: Changes,
    /// Where HEAD was before the step moved it against `changes: none`.
    #[serde(skip_serializing_if = "is_default")]
    pub moved_from: Option<Head>,
    /// Why it last failed.
    #[serde(skip_serializing_if = "is_default")]
    pub setback: Option<String>,
    /// From `resume --note`.
    #[serde(skip_serializing_if = "is_default")]
    pub note: Option<String>,
    /// The outputs of the steps inside it in the round before.
    #[serde(skip_serializing_if = "is_default")]
    pub previous: BTreeMap<Address, Output>,
    /// A question that has been asked and has had no Yes.
    #[serde(skip_serializing_if = "is_default")]
    pub question: Option<Box<Question>>,
}

/// For each file, the sum of some changes to it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Changes(BTreeMap<String, Sum>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Sum {
    change: FileChange,
    /// Somebody else changed the file in between, so to put it back would undo their work too.
    #[serde(default, skip_serializing_if = "is_default")]
    is_shared: bool,
    /// It may be the user's own, so it is put back only if they ask.
    #[serde(default, skip_serializing_if = "is_default")]
    is_in_doubt: bool,
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &FileChange> {
        self.0.values().map(|sum| &sum.change)
    }

    pub fn paths(&self) -> Vec<String> {
        self.0.keys().cloned().collect()
    }

    pub fn is_shared(&self, path: &str) -> bool {
        self.0.get(path).is_some_and(|sum| sum.is_shared)
    }

    pub fn is_surely_own(&self, path: &str) -> bool {
        self.0.get(path).is_some_and(|sum| !sum.is_shared && !sum.is_in_doubt)
    }

    pub(crate) fn doubt(&mut self) {
        self.0.values_mut().for_each(|sum| sum.is_in_doubt = true);
    }

    pub fn has_added(&self, path: &str) -> bool {
        self.0.get(path).is_some_and(|sum| sum.change.before.is_none())
    }

    pub fn is_put_back_by(&self, later: &FileChange) -> bool {
        self.0.get(&later.path).is_some_and(|sum| sum.change.before == later.after)
    }

    pub fn add(&mut self, later: &FileChange) {
        if self.is_put_back_by(later) {
            self.0.remove(&later.path);
        } else if let Some(sum) = self.0.get_mut(&later.path) {
            sum.is_shared |= sum.change.after != later.before;
            sum.change.after.clone_from(&later.after);
            sum.change.is_tracked |= later.is_tracked;
        } else {
            let sum = Sum { change: later.clone(), is_shared: false, is_in_doubt: false };
            self.0.insert(later.path.clone(), sum);
        }
    }

    pub fn add_all(&mut self, later: &Self) {
        for (path, sum) in &later.0 {
            self.add(&sum.change);
            if let Some(own) = self.0.get_mut(path) {
                own.is_shared |= sum.is_shared;
            }
        }
    }

    /// A change that is not one of these. A check's, such as a formatter's, is taken into the sum.
    pub(crate) fn witness(&mut self, later: &FileChange, is_by_a_check: bool) {
        let follows = self.0.get(&later.path).is_some_and(|sum| sum.change.after == later.before);
        if self.is_put_back_by(later) || (follows && is_by_a_check) {
            self.add(later);
        }
    }
}

impl Memory {
    /// Of all attempts and rounds.
    pub fn all_changes(&self) -> Changes {
        let mut all = self.earlier_changes.clone();
        all.add_all(&self.changes);
        all
    }

    pub(crate) fn has_left_a_trace(&self) -> bool {
        !self.changes.is_empty() || self.moved_from.is_some()
    }

    /// From here on, the step is judged from the files as they are.
    pub(crate) fn start_afresh(&mut self) {
        self.earlier_changes.add_all(&std::mem::take(&mut self.changes));
        (self.since, self.moved_from) = (None, None);
    }

    pub(crate) fn forget_round(&mut self) {
        (self.setback, self.previous) = Default::default();
    }
}
