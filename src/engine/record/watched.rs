//! What a run knows of the checkout as a whole.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::engine::{Address, Author, Changes, FileChange, Head, Snapshot};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Watched {
    pub first: Option<Snapshot>,
    pub latest: Option<Snapshot>,
    /// There is no repository, or git cannot be used.
    pub is_given_up: bool,
    /// Where the run's own work has left HEAD.
    pub home: Head,
    /// Counts the changes to the code.
    pub code: u32,
    /// How many of the last of them, since the last resume, were made by rechecks.
    pub rewrites: usize,
    /// Files that the run's agents made, or that the user made and staged.
    /// They are part of the code, though git may not track them. False for one that is gone now.
    made: BTreeMap<String, bool>,
    /// Changes from outside that no answer or resume has admitted yet.
    pub outside: Changes,
    /// The code has changed from outside, so rechecks come before the next command.
    pub is_recheck_due: bool,
    /// The step whose check passed last, and the checkout that it saw, unless that changed as it ran.
    pub last_check: Option<(Address, Option<Snapshot>)>,
}

impl Watched {
    pub fn has_files(&self) -> bool {
        self.latest.as_ref().is_some_and(|latest| latest.files.is_some())
    }

    /// None if the run cannot see files.
    pub fn added(&self) -> Option<Vec<String>> {
        let existing = self.made.iter().filter(|(_, exists)| **exists);
        self.has_files().then(|| existing.map(|(path, _)| path.clone()).collect())
    }

    pub fn is_code(&self, change: &FileChange) -> bool {
        change.is_tracked || self.made.contains_key(&change.path)
    }

    pub(crate) fn see(&mut self, snapshot: Snapshot, is_astray: bool) {
        let is_only_detached = snapshot.branch.is_none() && snapshot.commit == self.home.commit;
        if !is_astray && !is_only_detached {
            self.home = snapshot.head();
        }
        if self.first.as_ref().is_none_or(|first| first.files.is_none()) {
            self.first = Some(snapshot.clone());
        }
        (self.latest, self.is_given_up) = (Some(snapshot), false);
    }

    pub(crate) fn note_check(&mut self, at: Address, code: u32) {
        let seen = if code == self.code { self.latest.clone() } else { None };
        self.last_check = Some((at, seen));
    }

    pub(crate) fn lose(&mut self) {
        self.first.iter_mut().chain(&mut self.latest).for_each(|snapshot| snapshot.files = None);
        self.last_check.iter_mut().for_each(|(_, seen)| *seen = None);
        self.code += 1;
    }

    pub(crate) fn note(&mut self, author: &Author, changes: &[FileChange]) {
        for change in changes {
            let is_adopted = match author {
                Author::Agents(_) => true,
                Author::Outside => change.is_tracked,
                _ => false,
            };
            if (is_adopted && change.before.is_none()) || self.made.contains_key(&change.path) {
                self.made.insert(change.path.clone(), change.after.is_some());
            }
            if *author == Author::Outside {
                self.outside.add(change);
            }
        }
        if changes.iter().any(|change| self.is_code(change)) {
            self.code += 1;
            self.rewrites = if *author == Author::Recheck { self.rewrites + 1 } else { 0 };
        }
    }

    /// Returns whether the code has changed from outside.
    pub(crate) fn admit(&mut self) -> bool {
        let outside = std::mem::take(&mut self.outside);
        let is_new_code = outside.iter().any(|change| self.is_code(change));
        self.is_recheck_due |= is_new_code;
        if let Some(latest) = self.latest.clone() {
            self.see(latest, false);
        }
        is_new_code
    }
}
