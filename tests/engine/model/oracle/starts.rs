//! What must hold for a step to begin, and for work to be given out.

use std::collections::BTreeSet;

use pipeline_helper::engine::{Ticket, Work};

use super::Oracle;
use crate::model::ledger::{End, Entry, Excuse, addresses};
use crate::model::sketch::{Body, Level, Sketch, When, is_within};

impl Oracle {
    /// Whether the last level has a condition to be judged, and a question to be asked.
    pub(super) fn guard(&self, levels: &[Level]) -> (bool, bool) {
        let level = levels.last().unwrap();
        let entry = &self.ledger.0[&level.whole];
        let by_file = levels.iter().any(|level| level.file.confirms);
        let is_silenced = levels.iter().any(|level| level.step.confirm == Some(false))
            || level.step.body == Body::Ask
            || levels[..levels.len() - 1].iter().any(Level::is_item);
        let has_question = self.confirms.unwrap_or(by_file) && !self.is_waived && !is_silenced;
        let needs_approval = level.step.confirm == Some(true) && !entry.is_approved;
        (
            level.step.condition && !entry.is_past_guard && !entry.is_judged,
            needs_approval || (has_question && !entry.is_past_guard),
        )
    }

    /// All that must hold for anything to start at the last level.
    fn may_start(&mut self, sketch: &Sketch, levels: &[Level]) {
        let at = &levels.last().unwrap().at;
        assert!(!self.is_halted && self.ending.is_none(), "{at} starts in a halted run");
        let cleans_up_after = |scope: &str| {
            levels.iter().any(|level| level.in_finally && is_within(&level.parent, scope))
        };
        assert!(!self.is_cancelled || cleans_up_after(""), "{at} starts in a cancelled run");
        let doomed = self.ledger.doomed(sketch, false, self.is_cancelled);
        for scope in doomed.iter().filter(|scope| *scope != at && is_within(at, scope)) {
            assert!(cleans_up_after(scope), "{at} starts after a halting failure in {scope}");
        }
        for (depth, level) in levels.iter().enumerate() {
            let is_cleanup = levels[depth + 1..].iter().any(|inner| inner.in_finally);
            assert!(is_cleanup || !self.ledger.is_after_a_stop(level), "{at} follows a stop");
            if !(is_cleanup && self.is_cancelled) {
                self.keeps_order(sketch, &levels[..=depth]);
            }
            if level.whole == *at {
                continue;
            }
            let entry = &self.ledger.0[&level.whole];
            assert_eq!((entry.end, entry.excuse), (None, None), "{at} starts in {}", level.whole);
            let is_exempt = is_cleanup && entry.is_past_guard && self.is_cancelled;
            let guard = self.guard(&levels[..=depth]);
            assert!(
                guard == (false, false) || is_exempt,
                "{at} is past the gate of {}",
                level.whole
            );
            self.ledger.entry(&level.whole).is_past_guard = true;
        }
    }

    fn keeps_order(&self, sketch: &Sketch, levels: &[Level]) {
        let level @ Level { at, .. } = levels.last().unwrap();
        for earlier in addresses(&level.parent, level.earlier).iter().filter(|_| !level.in_parallel)
        {
            assert!(self.ledger.end(earlier).is_some(), "{at} overtakes {earlier}");
        }
        if level.in_finally {
            let steps = addresses(&level.parent, &level.file.steps);
            let is_cut_short = self.is_cancelled
                || levels.iter().any(|outer| self.ledger.is_after_a_stop(outer))
                || self
                    .ledger
                    .doomed(sketch, true, false)
                    .iter()
                    .any(|scope| is_within(&level.parent, scope));
            assert!(self.ledger.are_over(&steps) || is_cut_short, "{at} cleans up too early");
            assert!(
                !steps.iter().any(|step| self.has_open_inside(step)),
                "{at} cleans up too early"
            );
        }
    }

    fn keeps_width(&self, levels: &[Level]) {
        let busy = |scope: &str, separator: char| {
            let inside = self.open_work();
            let inside =
                inside.map(|ticket| ticket.at.as_str()).chain([&*levels.last().unwrap().at]);
            let rests = inside.filter_map(|at| at.strip_prefix(scope)?.strip_prefix(separator));
            rests.filter_map(|rest| rest.split(['/', '[']).next()).collect::<BTreeSet<_>>().len()
        };
        for Level { step, whole, at, .. } in levels {
            assert!(busy(whole, '[') <= step.concurrency.unwrap_or(1), "{whole} is too wide");
            let stated = step.concurrency.filter(|_| step.foreach.is_none());
            let width = if step.body == Body::Parallel { stated.unwrap_or(4) } else { 1 };
            assert!(busy(at, '/') <= width, "{at} is too wide");
        }
    }

    pub(super) fn begun(&mut self, sketch: &Sketch, levels: &[Level]) {
        let level = levels.last().unwrap();
        self.may_start(sketch, levels);
        if level.in_finally
            && level.parent.is_empty()
            && level.earlier.is_empty()
            && !level.is_item()
        {
            let mut cleanup = addresses("", &level.file.finally).into_iter();
            if !cleanup.any(|at| self.knows(&at)) {
                self.check_rechecks(sketch, "the end");
            }
        }
        let mut entry = Entry::default();
        if !level.is_item() {
            match self.ledger.excuse(levels) {
                Ok(Some(Excuse::Guard)) if level.step.fails => entry.block(),
                Ok(excuse) => entry.excuse = excuse,
                Err(()) => entry.has_fault = true,
            }
            entry.is_lost = match (entry.excuse, &level.step.when) {
                (Some(Excuse::Guard), Some(When::Status(name, _))) => {
                    self.ledger.is_unmet(levels, name)
                }
                (excuse, _) => excuse == Some(Excuse::Dependency),
            };
        }
        assert!(
            self.ledger.0.insert(level.at.clone(), entry).is_none(),
            "{} begins twice",
            level.at
        );
    }

    pub(super) fn opened(&mut self, sketch: &Sketch, levels: &[Level], ticket: &Ticket) {
        let level @ Level { at, step, .. } = levels.last().unwrap();
        let entry = self.ledger.entry(at).clone();
        let is_recheck = step.recheck && entry.end == Some(End::Completed) && !self.is_cancelled;
        let is_undo =
            step.undo && entry.end.is_none() && self.gives_up(level) && !self.is_cancelled;
        match ticket.work {
            Work::Recheck => return assert!(is_recheck && !self.is_halted, "{at} is rechecked"),
            Work::Undo => {
                assert!(!self.has_open_inside(at), "{at} is undone while it has work open");
                return assert!(is_undo && !entry.is_cut_off, "{at} is undone");
            }
            Work::ExecGate if is_recheck || is_undo => assert!(!self.is_halted),
            _ => self.may_start(sketch, levels),
        }
        if ticket.work == Work::ExecGate {
            return assert!(self.open.values().all(|other| other.work != Work::ExecGate));
        }
        if ticket.work == Work::Gate && ticket.asks && step.confirm == Some(true) {
            self.check_rechecks(sketch, at);
        }
        let is_agents = matches!(ticket.work, Work::Agent | Work::Items) || ticket.judges;
        let has_own_agent =
            ticket.work == Work::Agent && levels.iter().any(|level| level.step.agent);
        assert_eq!(
            ticket.is_delegated,
            is_agents && (self.is_alone || has_own_agent),
            "who does {at}"
        );
        assert!(!self.has_open_inside(at), "{at} is open twice");
        self.keeps_width(levels);
        assert!(entry.end.is_none() && entry.excuse.is_none() && !entry.has_fault, "{at} is over");
        assert!(!entry.is_cut_off, "{at} was cut off, and runs again unasked");
        let guard = if level.is_item() { (false, false) } else { self.guard(levels) };
        match ticket.work {
            Work::Verify => {
                let is_ready =
                    entry.is_worked || self.ledger.are_over(&self.ledger.parts(sketch, level).0);
                assert!(
                    step.verify && (!entry.is_verified || entry.is_outdated) && is_ready,
                    "{at} is not to be verified"
                );
                let entry = self.ledger.entry(at);
                (entry.is_verified, entry.is_outdated) = (false, false);
            }
            Work::Review => {
                assert!(
                    self.needs_review(level) && !entry.is_reviewed,
                    "{at} is not to be reviewed"
                );
                self.check_result(sketch, level, false);
            }
            Work::Ask => assert_eq!(guard, (false, false), "the guard of {at}"),
            Work::Items => assert!(!guard.0 && entry.items.is_none()),
            Work::Gate if ticket.is_delegated || (level.is_loop() && entry.items.is_none()) => {
                assert!(guard.0 && ticket.judges && !ticket.asks, "{at} asks before it has items")
            }
            // A group that an edit put around work under way has not had its question.
            Work::Gate if self.is_edited && guard == (false, false) && !step.is_leaf() => {
                assert!(ticket.asks && !ticket.judges)
            }
            _ => assert_eq!((ticket.judges, ticket.asks), guard, "the guard of {at}"),
        }
        if matches!(ticket.work, Work::Agent | Work::Ask | Work::Run) {
            assert!(!entry.is_worked, "{at} is done again");
            assert!(
                step.confirm != Some(true) || !guard.1,
                "{at} is given out before its approval"
            );
            let files = levels.iter().filter(|level| level.is_top_of_file && !level.in_finally);
            let is_cleanup = levels.iter().any(|level| level.in_finally);
            for cleanup in files.flat_map(|level| addresses(&level.parent, &level.file.finally)) {
                let is_stale = self.ledger.0.contains_key(&cleanup);
                assert!(!is_stale || is_cleanup, "{cleanup} will not clean up after {at}");
            }
        }
    }
}
