//! The rules about files, held against who really wrote what.

use std::collections::{BTreeMap, BTreeSet};

use pipeline_helper::engine::{FileChange, Work};

use super::Oracle;
use crate::checkout::{Checkout, Tree, differences, is_tracked, number};
use crate::model::ledger::End;
use crate::model::sketch::{Level, Sketch, is_within};

const HEAD: &str = "HEAD";

/// What outlasts a run.
#[derive(Default)]
pub struct Project {
    pub checkout: Checkout,
    /// Each success that changed no file: the step's name, and the files that its `cache` names.
    reusable: BTreeSet<(String, Tree)>,
}

#[derive(Default)]
pub struct Witness {
    writes: Vec<Write>,
    /// Untracked files that are part of the code.
    made: BTreeSet<String>,
    breaches: Vec<Breach>,
    /// The checkout as each ticket opened, and whether anybody else has changed it since.
    openings: BTreeMap<u32, (Checkout, bool)>,
}

struct Write {
    change: FileChange,
    /// None for the user.
    by: Option<(String, Work)>,
    /// All the work that was open, which the engine cannot tell apart.
    beside: Vec<String>,
    /// The file has been like this before.
    restores: bool,
}

struct Breach {
    of: String,
    by: String,
    path: String,
}

fn is_check(work: Work) -> bool {
    matches!(work, Work::Verify | Work::Recheck)
}

fn matches(patterns: &[&str], path: &str) -> bool {
    patterns.iter().any(|pattern| path.starts_with(pattern))
}

impl Witness {
    fn has_been(&self, path: &str, version: Option<u32>) -> bool {
        let mut earlier = self.writes.iter().filter(|write| write.change.path == path);
        earlier.any(|write| number(write.change.before.as_ref()) == version)
    }

    /// A file that has ever been missing may be the step's own, and so is not protected.
    fn forbids(&self, level: &Level, path: &str) -> bool {
        let step = level.step;
        if path == HEAD {
            return step.changes.is_some_and(<[_]>::is_empty);
        }
        step.changes.is_some_and(|changes| !matches(changes, path))
            || (matches(step.protect, path) && !self.has_been(path, None))
    }

    pub fn is_same_code(&self, then: &Checkout, now: &Checkout) -> bool {
        let changes = differences(&then.files, &now.files);
        !changes.iter().any(|change| change.is_tracked || self.made.contains(&change.path))
    }

    /// The version that a file had before the last write to it that was no return.
    pub fn earlier_version(&self, path: &str) -> Option<u32> {
        let last = self.writes.iter().rfind(|write| write.change.path == path && !write.restores);
        last.and_then(|write| number(write.change.before.as_ref()))
    }

    pub fn rewrites(&self) -> usize {
        self.writes.iter().filter(|write| matches!(write.by, Some((_, Work::Recheck)))).count()
    }

    pub fn is_untouched(&self) -> bool {
        self.writes.is_empty()
    }

    pub fn forgive(&mut self) {
        self.breaches.clear();
    }

    pub fn note_opening(&mut self, number: u32, checkout: &Checkout) {
        self.openings.insert(number, (checkout.clone(), false));
    }

    pub fn at_opening(&self, number: u32) -> &Checkout {
        &self.openings[&number].0
    }

    /// A check has seen its own changes, but perhaps not those of others.
    pub fn seen_by(&self, number: u32, now: &Checkout) -> Checkout {
        let (then, is_disturbed) = &self.openings[&number];
        if *is_disturbed { then.clone() } else { now.clone() }
    }
}

impl Oracle {
    /// The work of this ticket, or else the user, has left the checkout like this.
    pub fn wrote(&mut self, sketch: &Sketch, writer: Option<u32>, after: Checkout) {
        let before = std::mem::replace(&mut self.project.checkout, after.clone());
        let by = writer.map(|number| (self.open[&number].at.to_string(), self.open[&number].work));
        let beside = self.doers();
        if !self.witness.is_same_code(&before, &after) {
            let others = self.witness.openings.iter_mut().filter(|(n, _)| Some(**n) != writer);
            others.for_each(|(_, (_, is_disturbed))| *is_disturbed = true);
        }
        let mut changes = differences(&before.files, &after.files);
        if (before.commit, before.branch) != (after.commit, after.branch) {
            let (path, before, after, is_tracked) = (HEAD.into(), None, None, false);
            changes.push(FileChange { path, before, after, is_tracked });
        }
        for change in changes {
            let path = change.path.clone();
            let restores = match &*path {
                HEAD => after.commit == before.commit,
                _ => self.witness.has_been(&path, number(change.after.as_ref())),
            };
            let is_new = change.before.is_none() && !restores && path != HEAD;
            if is_new && self.open.len() == 1 && matches!(by, Some((_, Work::Agent))) {
                self.witness.made.insert(path.clone());
            }
            self.witness.writes.push(Write {
                change,
                by: by.clone(),
                beside: beside.clone(),
                restores,
            });
            match &by {
                _ if restores => self.witness.breaches.retain(|breach| breach.path != path),
                Some((at, Work::Agent | Work::Run)) => self.judge(sketch, at, &path, &beside),
                _ => {}
            }
        }
    }

    fn doers(&self) -> Vec<String> {
        let doers = self
            .open
            .values()
            .filter(|ticket| matches!(ticket.work, Work::Agent | Work::Run | Work::Undo));
        doers.map(|ticket| ticket.at.to_string()).collect()
    }

    /// Steps that are open together are judged together.
    fn judge(&mut self, sketch: &Sketch, by: &str, path: &str, doers: &[String]) {
        let limits = |at| {
            let mut levels = sketch.levels(at);
            levels.retain(|level| self.witness.forbids(level, path));
            levels
        };
        let may_be_a_checks = !is_tracked(path) && self.open.values().any(|t| is_check(t.work));
        if may_be_a_checks || doers.iter().any(|at| limits(at).is_empty()) {
            return;
        }
        let mut broken = limits(by);
        if path == HEAD {
            broken.drain(..broken.len() - 1);
        }
        for level in broken {
            self.witness.breaches.push(Breach { of: level.at, by: by.into(), path: path.into() });
        }
    }

    /// Whether anything has changed while work under these limits was open.
    pub(super) fn may_be_in_breach(&self, levels: &[Level]) -> bool {
        levels.iter().filter(|level| level.step.has_limits() && !level.is_loop()).any(|level| {
            let mut doers = self.witness.writes.iter().flat_map(|write| &write.beside);
            doers.any(|doer| self.is_edited || is_within(doer, &level.at))
        })
    }

    pub(super) fn release_limits(&mut self, at: &str, end: End) {
        let mut breaches = self.witness.breaches.iter();
        if let Some(Breach { path, .. }) =
            breaches.find(|breach| breach.of == at || breach.by == at)
        {
            assert_ne!(
                end,
                End::Completed,
                "{at} completes with {path} changed against its limits"
            );
        }
        self.witness.breaches.retain(|breach| match end {
            End::Completed => breach.of != at,
            End::Skipped(_) => !is_within(&breach.of, at),
            End::Failed { .. } => true,
        });
    }

    pub(super) fn check_undo(&self, level: &Level, changes: &[FileChange]) {
        for FileChange { path, before, after, .. } in changes.iter().filter(|_| !self.is_edited) {
            let writes =
                self.witness.writes.iter().rev().filter(|write| write.change.path == *path);
            let is_named = level.step.changes.is_some_and(|changes| matches(changes, path));
            let (mut reaches_back, mut returns) = (false, Vec::new());
            for write in writes.skip_while(|write| write.change.after != *after) {
                let is_beside = write.beside.iter().any(|at| is_within(at, &level.at));
                let is_own = match &write.by {
                    Some((at, work)) => {
                        is_within(at, &level.at) || is_check(*work) || (is_beside && is_named)
                    }
                    None => is_beside,
                };
                let is_taken_back = returns.contains(&&write.change.before);
                returns.push(&write.change.after);
                assert!(
                    is_own || write.restores || is_taken_back,
                    "{} undoes {path}, by {:?}",
                    level.at,
                    write.by
                );
                reaches_back = write.change.before == *before;
                if reaches_back {
                    break;
                }
            }
            assert!(reaches_back, "{} gives {path} bytes that it never had", level.at);
        }
    }

    /// The user's edits after a job has died are not that job's.
    pub fn wrote_after_a_kill(&mut self, sketch: &Sketch, after: Checkout) {
        let known = self.witness.writes.len();
        self.wrote(sketch, None, after);
        let doers =
            self.witness.writes[known..].iter_mut().flat_map(|write| write.beside.drain(..));
        self.cut_off_doers.extend(Vec::from_iter(doers));
    }

    pub(super) fn check_rechecks(&self, sketch: &Sketch, moment: &str) {
        let completed = self.ledger.0.iter().filter(|(_, entry)| entry.end == Some(End::Completed));
        for (at, entry) in completed.filter(|(at, _)| !self.is_cancelled && !at.contains('[')) {
            let levels = sketch.levels(at);
            let is_exempt = |level: &Level| {
                level.in_finally || self.ledger.0.get(&level.at).is_some_and(|it| it.is_undone)
            };
            if levels.last().unwrap().step.recheck && !levels.iter().any(is_exempt) {
                let now = &self.project.checkout;
                let has_seen =
                    entry.seen.as_ref().is_some_and(|seen| self.witness.is_same_code(seen, now));
                assert!(has_seen, "{at} has not seen the code of {moment}");
            }
        }
    }

    fn task(&self, level: &Level) -> (String, Tree) {
        let mut files = self.project.checkout.files.clone();
        files.retain(|path, _| path.starts_with("src/"));
        (level.step.name.clone(), files)
    }

    pub(super) fn note_success(&mut self, level: &Level) {
        self.successes.push(self.task(level));
    }

    pub(super) fn check_reuse(&self, level: &Level) {
        let is_known = self.project.reusable.contains(&self.task(level));
        assert!(level.step.cache && is_known && !self.is_fresh, "{} is reused wrongly", level.at);
    }

    /// For the next run in the same project.
    pub fn renew(&mut self) {
        let Self { mut project, successes, .. } = std::mem::take(self);
        project.reusable.extend(successes);
        self.project = project;
    }
}
