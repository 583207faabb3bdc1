//! What each event does to the state. Applying one needs no pipeline and cannot fail.

use super::address::Moves;
use super::remember;
use super::step_state::{AgentStarts, Each, Gate, Revision, Stage};
use crate::engine::walk::cursor::Cursors;
use crate::engine::{Address, Ending, Event, Halt, HaltCause, Origin, Outcome, State, StepState};

impl State {
    pub fn apply(&mut self, event: &Event, now: u64) {
        // A retirement must not put a run ahead of the one that took its place.
        if *event != Event::Retired {
            self.updated_at = now;
        }
        remember::apply(self, event);
        match event.clone() {
            Event::Configured(settings) => self.settings = settings,
            Event::Started(start) => (self.start, self.started_at) = (start, now),
            Event::Begun(at) => self.begin(at, now),
            Event::Cleared(at) => self.change(&at, |node| node.gate = Gate::Passed),
            Event::Judged(at) => self.change(&at, |node| node.is_judged = true),
            Event::Approved { at, is_review: true, .. } => {
                self.change(&at, |node| node.stage = Stage::Reviewed);
            }
            Event::Revised { at, words } => self.revise(&at, words),
            Event::Keyed { at, key } => self.change(&at, |node| node.cache_key = Some(key)),
            Event::Reused { at, run } => self.change(&at, |node| node.reused = Some(run)),
            Event::Used { usage, .. } => self.usage.add(usage),
            Event::Misreported { at, reasons } => self.change(&at, |node| {
                node.starts.misreports += 1;
                (node.starts.refusal, node.starts.breakdowns) = (Some(reasons), 0);
            }),
            Event::Stalled { at, is_limited: true } => self.change(&at, |node| {
                node.starts.rate_limits += 1;
                node.starts.breakdowns = 0;
            }),
            Event::Stalled { at, .. } => self.change(&at, |node| node.starts.breakdowns += 1),
            Event::Checked { at, code, is_waived } => {
                self.old_halts.retain(|halt| halt.at != at);
                self.change(&at, |node| {
                    (node.checked, node.is_stale) = (Some(code), false);
                    node.has_waived_recheck = is_waived;
                });
                if !is_waived {
                    self.watched.note_check(at, code);
                }
            }
            Event::Outdated(at) => self.change(&at, StepState::outdate),
            Event::Rechecked => self.watched.is_recheck_due = false,
            Event::Undone(at) => self.change(&at, |node| node.is_undone = true),
            Event::Seen { snapshot, is_astray } => self.watched.see(snapshot, is_astray),
            Event::Unwatched => self.watched.is_given_up = true,
            Event::Lost => self.watched.lose(),
            Event::Changed { by, changes } => self.watched.note(&by, &changes),
            Event::Admitted => {
                if self.watched.admit() {
                    self.nodes.values_mut().for_each(StepState::outdate);
                }
            }
            Event::Refreshed(at) => self.change(&at, |node| {
                (node.retries, node.feedback, node.checked) = (0, None, None);
                if node.outcome.is_none() && node.stage == Stage::Verified {
                    node.stage = Stage::Produced;
                }
            }),
            Event::Unfolded { at, steps } => self.unfold(&at, steps),
            Event::Listed { at, items } => self.change(&at, |node| {
                let (begun, live, outputs, archives) = Default::default();
                node.each = Some(Box::new(Each { items, begun, live, outputs, archives }));
            }),
            Event::Archived { at, outputs } => self.change_each(&at, |each| {
                each.outputs.clear();
                each.archives.push(outputs);
            }),
            Event::Opened { number, ticket } => {
                self.last_ticket = number;
                self.tickets.insert(number, ticket);
            }
            Event::Closed { number, .. } => {
                self.tickets.remove(&number);
                self.is_just_resumed = false;
            }
            Event::Produced { at, summary, output } => self.change(&at, |node| {
                (node.stage, node.summary, node.output) = (Stage::Produced, summary, output);
                node.pass_gate();
            }),
            Event::Logged { .. }
            | Event::Approved { .. }
            | Event::Prepared(_)
            | Event::Undoing { .. }
            | Event::Moved { .. }
            | Event::Accepted
            | Event::Doubted(_) => {}
            Event::Noted { at, words } => {
                let noted = self.nodes.iter_mut().filter(|(inner, _)| at.is_at_or_above(inner));
                noted.for_each(|(_, node)| node.starts.refusal = None);
                self.last_note = Some((at, words));
            }
            Event::Verified(at) => {
                self.change(&at, |node| (node.stage, node.is_stale) = (Stage::Verified, false));
            }
            Event::Faulted { at, origin, error, detail } => self.change(&at, |node| {
                (node.stage, node.summary, node.detail) = (Stage::Faulted(origin), error, detail);
                node.pass_gate();
            }),
            Event::Retried(at) => {
                self.forget_inside(&at);
                self.cursors.forget_within(&at);
                self.change(&at, |node| {
                    node.feedback = Some(node.error_in_full());
                    node.missed_until = node.stage == Stage::Faulted(Origin::Until);
                    node.restart(node.attempt());
                });
            }
            Event::Excused { at, reason, detail } => {
                self.change(&at, |node| (node.summary, node.detail) = (reason, detail));
            }
            Event::Finished { at, outcome, stops } => self.finish(&at, outcome, stops, now),
            Event::Halted(halt) => {
                if matches!(halt.cause, HaltCause::Interruption | HaltCause::Agent) {
                    self.change(&halt.at, |node| node.is_cut_off = true);
                }
                self.halts.push(halt);
            }
            Event::Waived => self.waived = true,
            Event::Resumed(owner) => {
                self.take_up();
                (self.start.owner, self.is_just_resumed) = (owner, true);
                self.watched.rewrites = 0;
                for node in self.nodes.values_mut() {
                    // The work whose answer was refused has been done, so only the answer is asked for.
                    let refusal = node.starts.refusal.take();
                    node.starts = AgentStarts { refusal, ..AgentStarts::default() };
                    node.expire_gate();
                }
            }
            Event::Edited { plan, params, moves } => {
                (self.start.plan, self.start.params) = (plan, params);
                self.relocate(&moves.into_iter().collect());
                for node in self.nodes.values_mut() {
                    node.starts.refusal = None;
                    node.expire_gate();
                }
            }
            Event::Reset(at) => {
                self.cursors = Cursors::default();
                self.forget_inside(&at);
                if self.forget(&at) && at.item_index().is_some() {
                    self.begin(at, now);
                }
            }
            Event::Reopened(at) => self.change_outcome(&at, |node| node.restart(0)),
            Event::Reentered(at) => self.change_outcome(&at, |node| node.restart(node.retries)),
            Event::Adopted => (self.is_adopted, self.watched.is_recheck_due) = (true, true),
            Event::Cancelled => self.cancelled = true,
            Event::Ended(ending) => {
                self.cancelled |= ending == Ending::Cancelled;
                self.take_up();
                self.ending = Some(ending);
            }
            Event::Retired => self.is_retired = true,
        }
    }

    fn change(&mut self, at: &Address, change: impl FnOnce(&mut StepState)) {
        if let Some(node) = self.nodes.get_mut(at) {
            change(node);
        }
    }

    fn change_outcome(&mut self, at: &Address, change: impl FnOnce(&mut StepState)) {
        self.change(at, change);
        self.index(at);
    }

    fn index(&mut self, at: &Address) {
        let entry = || (at.parent(), at.clone());
        if at.item_index().is_none() && self.nodes.get(at).is_some_and(StepState::is_failure) {
            self.failed_steps.insert(entry());
        } else if !self.failed_steps.is_empty() {
            self.failed_steps.remove(&entry());
        }
    }

    fn change_each(&mut self, at: &Address, change: impl FnOnce(&mut Each)) {
        self.change(at, |node| node.each.as_deref_mut().map_or((), change));
    }

    fn take_up(&mut self) {
        for halt in &self.halts {
            if halt.cause == HaltCause::Recheck
                || (self.cancelled && halt.cause != HaltCause::Pause)
            {
                self.old_halts.retain(|older| older.at != halt.at);
                self.old_halts.push(halt.clone());
            }
        }
        (self.tickets, self.halts, self.cursors, self.waived, self.ending) = Default::default();
        self.is_retired = false;
    }

    fn begin(&mut self, at: Address, now: u64) {
        let parent = at.parent();
        self.change(&parent, StepState::pass_gate);
        if let Some(index) = at.item_index() {
            self.change_each(&parent, |each| {
                each.begun = each.begun.max(index + 1);
                each.live.insert(index);
            });
        }
        self.nodes.insert(at, StepState { began_at: now, ..StepState::default() });
    }

    fn finish(&mut self, at: &Address, outcome: Outcome, stops: bool, now: u64) {
        self.cursors.forget_within(at);
        self.old_halts.retain(|halt| halt.at != *at);
        self.change_outcome(at, |node| {
            (node.outcome, node.stops, node.ended_at) = (Some(outcome), stops, Some(now));
            if outcome == Outcome::Completed {
                (node.feedback, node.revision) = (None, None);
            }
        });
        let Some(index) = at.item_index() else { return };
        let is_needed = stops
            || matches!(outcome, Outcome::Failed { .. })
            || self.nodes.get(at).is_some_and(StepState::is_skipped_failure)
            || self.inside(at).any(|(inner, node)| {
                // A step that was allowed to fail still answers for its changes if it is done again.
                let is_still_judged = || {
                    self.memory(inner).is_some_and(|it| it.since.is_some() && it.has_left_a_trace())
                };
                node.is_provisional()
                    || node.is_skipped_failure()
                    || (node.has_failed() && (inner.item_index().is_some() || is_still_judged()))
            });
        if is_needed {
            return;
        }
        let output = self.nodes.get(at).and_then(StepState::value).cloned();
        self.change_each(&at.parent(), |each| {
            each.live.remove(&index);
            each.outputs.push((index, output));
        });
        if !self.keeps_items {
            self.forget_inside(at);
            self.forget(at);
            remember::forget_within(self, at);
        }
    }

    fn unfold(&mut self, item: &Address, steps: Vec<(Address, StepState)>) {
        self.cursors = Cursors::default();
        self.change_each(&item.parent(), |each| each.live.extend(item.item_index()));
        for (at, node) in steps {
            self.nodes.insert(at.clone(), node);
            self.index(&at);
        }
    }

    fn revise(&mut self, at: &Address, more: String) {
        self.forget_inside(at);
        self.cursors.forget_within(at);
        self.change(at, |node| {
            let mut words = node.revision.take().map_or_default(|earlier| earlier.words);
            words.push(more);
            node.revision = Some(Box::new(Revision { words, output: node.output.take() }));
            (node.feedback, node.cache_key) = (None, None);
            node.restart(node.retries);
        });
    }

    fn forget(&mut self, at: &Address) -> bool {
        let was_known = self.nodes.remove(at).is_some();
        self.old_halts.retain(|halt| halt.at != *at);
        self.index(at);
        was_known
    }

    fn forget_inside(&mut self, at: &Address) {
        let inside: Vec<_> = self.inside(at).map(|(address, _)| address.clone()).collect();
        for address in inside {
            self.forget(&address);
        }
    }

    fn relocate(&mut self, moves: &Moves) {
        self.failed_steps.clear();
        for (at, node) in std::mem::take(&mut self.nodes) {
            let Some(at) = at.after(moves) else { continue };
            self.nodes.insert(at.clone(), node);
            self.index(&at);
        }
        let old_halts = std::mem::take(&mut self.old_halts).into_iter();
        self.old_halts =
            old_halts.filter_map(|halt| Some(Halt { at: halt.at.after(moves)?, ..halt })).collect();
        // Those of a removed step stay, so that `--skip` does not fall on some other step.
        let halts = self.halts.iter_mut().map(|halt| &mut halt.at);
        for at in halts.chain(self.tickets.values_mut().map(|ticket| &mut ticket.at)) {
            *at = at.after(moves).unwrap_or_else(|| at.clone());
        }
    }
}
