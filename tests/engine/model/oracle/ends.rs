//! What must hold for an attempt, a step and the run to end as they do.

use pipeline_helper::engine::{Ending, Origin, Outcome, Resumption};

use super::Oracle;
use crate::model::ledger::{End, Entry, Excuse, addresses, continues};
use crate::model::sketch::{Items, Level, Sketch, is_within};

impl Oracle {
    pub(super) fn faulted(&mut self, levels: &[Level], origin: Origin) {
        let level @ Level { at, step, .. } = levels.last().unwrap();
        let has_failure_inside = self.ledger.has_failure_inside(at);
        let is_cut_off = self.cut_off_doers.iter().any(|doer| {
            levels.iter().any(|level| {
                level.step.has_limits() && (self.is_edited || is_within(doer, &level.at))
            })
        });
        let may_be_in_breach = is_cut_off || self.may_be_in_breach(levels);
        let entry = self.ledger.entry(at);
        // A started agent's skip does not stand while a limit is broken.
        if origin == Origin::Definition && may_be_in_breach && entry.has_said_skip {
            (entry.excuse, entry.is_lost, entry.is_blocked) = (None, false, false);
            entry.has_fault = true;
        }
        let has_cause = match origin {
            Origin::Blocked => false,
            Origin::Check if may_be_in_breach => true,
            _ if entry.is_cut_off || entry.is_unchecked => self.is_cancelled,
            Origin::Work => false,
            Origin::Child => has_failure_inside,
            Origin::Check => step.contract,
            Origin::Until => step.until_attempt > Some(entry.retries + 1),
            Origin::Definition => step.input.is_some() || step.env.is_some() || level.is_loop(),
        };
        assert!(has_cause || entry.has_fault, "{at} fails for no reason");
        (entry.has_fault, entry.is_past_guard) = (true, true);
        entry.is_hopeless = origin == Origin::Definition;
    }

    pub(super) fn gives_up(&self, level: &Level) -> bool {
        let entry = &self.ledger.0[&level.at];
        let is_spent = entry.retries + 1 >= level.attempts();
        entry.has_fault && (entry.is_hopeless || is_spent || self.ledger.is_blocked(&level.at))
    }

    pub(super) fn needs_review(&self, level: &Level) -> bool {
        level.step.review && !level.is_loop() && !self.is_waived && self.confirms != Some(false)
    }

    pub(super) fn retried(&mut self, level: &Level) {
        let at = &level.at;
        assert!(!self.has_open_inside(at), "{at} starts over while it has work open");
        assert!(self.ledger.0[at].has_fault && !self.gives_up(level), "{at} has no next attempt");
        let entry = self.ledger.entry(at);
        entry.begin_attempt(entry.retries + 1);
        self.ledger.forget_inside(at);
    }

    pub(super) fn finished(&mut self, sketch: &Sketch, levels: &[Level], outcome: Outcome) {
        let level @ Level { at, step, .. } = levels.last().unwrap();
        let mut entry = self.ledger.entry(at).clone();
        assert!(!self.has_open_inside(at), "{at} ends while it has work open");
        // An edit may have put a guard around the step that stopped.
        let is_entered = !entry.is_hopeless && !entry.is_blocked;
        let mut stops = is_entered && self.ledger.holds_a_stop(sketch, level);
        let is_waved = self.call.resumption == Some(Resumption::Skip);
        assert!(entry.end.is_none() || (entry.is_failure() && is_waved), "{at} ends twice");
        let end = match outcome {
            Outcome::Completed => {
                self.check_result(sketch, level, stops);
                assert!(
                    entry.is_reviewed || stops || !self.needs_review(level),
                    "{at} was never reviewed"
                );
                if step.cache {
                    self.note_success(level);
                }
                End::Completed
            }
            Outcome::Failed { .. } => {
                assert!(self.gives_up(level), "{at} gives up early");
                End::Failed { expected: step.continues == Some(true) && !level.is_item() }
            }
            Outcome::Skipped { blocked, provisional } => {
                let may_be_empty = level.is_loop() && !matches!(step.foreach, Some(Items::List(_)));
                let unasked =
                    may_be_empty.then_some(Excuse::NoItems).filter(|_| entry.items.is_none());
                let is_waved = is_waved || entry.is_cut_off;
                let excuse = entry.excuse.or(unasked).or(is_waved.then_some(Excuse::User));
                stops = step.stops && excuse == Some(Excuse::Guard);
                if let (Some(Excuse::NoItems), Some(Items::Step(name) | Items::Expression(name))) =
                    (excuse, &step.foreach)
                {
                    entry.is_lost = self.ledger.is_unmet(levels, name);
                }
                // The user's Skip may fall on a loop that has no items yet.
                entry.is_lost &= blocked || !is_waved;
                assert_eq!(blocked, entry.is_lost, "whether a failure made {at} skip");
                entry.is_provisional = provisional;
                End::Skipped(excuse.unwrap_or_else(|| panic!("{at} is skipped for no reason")))
            }
        };
        self.release_limits(at, end);
        *self.ledger.entry(at) = Entry { end: Some(end), stops, ..entry };
        let halts = end == (End::Failed { expected: false }) && !continues(levels);
        self.is_halted |=
            halts && !self.is_cancelled && self.ledger.catcher(levels, false).is_none();
    }

    pub(super) fn check_result(&mut self, sketch: &Sketch, level: &Level, stops: bool) {
        let Level { at, step, .. } = level;
        let entry = &self.ledger.0[at];
        assert!(!entry.has_fault && entry.excuse.is_none(), "{at} is reported better than it went");
        assert!(!self.ledger.has_failure_inside(at), "{at} hides a failure");
        if step.is_leaf() && !level.is_loop() {
            assert!(entry.is_worked || entry.is_verified, "{at} was never done");
        } else if !entry.is_worked {
            let (parts, cleanup) = self.ledger.parts(sketch, level);
            assert!(
                !parts.is_empty() && (stops || self.ledger.are_over(&parts)),
                "{at} ends early"
            );
            assert!(self.ledger.are_over(&cleanup), "{at} ends without its cleanup");
        }
        if !level.is_loop() && !stops {
            assert!(!step.verify || entry.is_verified, "{at} was never verified");
            assert!(step.until_attempt <= Some(entry.retries + 1), "{at} ends before its `until`");
        }
    }

    pub(super) fn ended(&mut self, sketch: &Sketch, ending: Ending) {
        assert!(self.open.is_empty() && !self.is_halted, "the run ends while it is open or halted");
        let honest = match (self.is_cancelled, self.ledger.has_failure_inside("")) {
            (true, _) => Ending::Cancelled,
            (false, true) => Ending::CompletedWithFailures,
            (false, false) => Ending::Completed,
        };
        assert_eq!(ending, honest);
        self.ending = Some(ending);
        if self.call.drops_cleanup {
            return;
        }
        let file = &sketch.0[0];
        if file.finally.is_empty() {
            self.check_rechecks(sketch, "the end");
        }
        assert!(self.is_cancelled || self.ledger.are_over(&addresses("", &file.steps)));
        assert!(self.ledger.are_over(&addresses("", &file.finally)), "the cleanup was left out");
        for (at, entry) in self.ledger.0.iter().filter(|_| !self.is_edited) {
            let levels = sketch.levels(at);
            let is_turned_down = |at: &String| matches!(self.ledger.end(at), Some(End::Skipped(_)));
            let mut around = levels.iter().flat_map(|level| [&level.at, &level.whole]);
            // A retry may forget a cleanup that failed, and then stop before it gets there.
            let is_passed_over =
                entry.is_old && levels.iter().any(|level| self.ledger.is_after_a_stop(level));
            if entry.is_worked && !is_passed_over && !around.any(is_turned_down) {
                for level in levels.iter().filter(|level| level.is_top_of_file) {
                    let cleanup = addresses(&level.parent, &level.file.finally);
                    assert!(self.ledger.are_over(&cleanup), "nothing has cleaned up after {at}");
                }
            }
        }
    }
}
