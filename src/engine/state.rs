//! What the events so far add up to. Applying one needs no pipeline and cannot fail.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

use serde::{Deserialize, Serialize};

use super::address::Moves;
use super::node::{Each, Gate, Stage, StepState};
use super::parts::Cursors;
use super::{Address, Ending, Event, Halt, Outcome, Start, Ticket, Work};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct State {
    /// With the plan, params and owner as they are now.
    pub start: Start,
    pub started_at: u64,
    pub updated_at: u64,
    /// Steps and items that have begun. A finished item is folded into its step's `each`.
    pub nodes: BTreeMap<Address, StepState>,
    /// An index of `nodes`: each step that is a failure, after the address of its group.
    failed_steps: BTreeSet<(Address, Address)>,
    pub tickets: BTreeMap<u32, Ticket>,
    pub last_ticket: u32,
    pub halts: Vec<Halt>,
    pub waived: bool,
    pub cancelled: bool,
    /// Nothing has been answered or has finished running since the last resume.
    pub is_just_resumed: bool,
    pub ending: Option<Ending>,
    pub is_retired: bool,
    /// Keep the nodes of finished items too, for a report. Such a state is not to be resumed.
    #[serde(skip)]
    pub keeps_items: bool,
    #[serde(skip)]
    pub(super) cursors: Cursors,
}

impl State {
    pub fn inside<'s>(
        &'s self,
        at: &Address,
    ) -> impl Iterator<Item = (&'s Address, &'s StepState)> + use<'s> {
        let ranges =
            if at.is_root() { [("", "["), ("[", "\u{7f}")] } else { [("/", "0"), ("[", "\\")] };
        let ranges = ranges.map(|(from, to)| {
            let (from, to) = ([at.as_str(), from].concat(), [at.as_str(), to].concat());
            self.nodes.range::<str, _>((Bound::Included(&*from), Bound::Excluded(&*to)))
        });
        ranges.into_iter().flatten()
    }

    /// The failures inside `at` that count against it, without the groups that they failed.
    /// A group whose failed step was edited away stands in for it.
    pub fn failures_inside<'s>(
        &'s self,
        at: &'s Address,
    ) -> impl Iterator<Item = (&'s Address, &'s StepState)> {
        self.inside(at).filter(move |(address, node)| {
            let mut between = address.ancestors().take_while(|ancestor| ancestor != at);
            node.is_failure()
                && !(node.is_child_failure() && self.inside(address).any(|(_, n)| n.is_failure()))
                && !between
                    .any(|ancestor| self.nodes.get(&ancestor).is_some_and(StepState::is_sealed))
        })
    }

    /// Whether one of the steps directly inside `group` is a failure.
    pub(super) fn has_failed_step_in(&self, group: Address) -> bool {
        let first = (group, Address::ROOT);
        self.failed_steps.range(&first..).next().is_some_and(|(group, _)| *group == first.0)
    }

    pub(super) fn has_nodes_inside(&self, at: &Address) -> bool {
        self.inside(at).next().is_some()
    }

    pub(super) fn has_ticket(&self, at: &Address) -> bool {
        self.tickets.values().any(|ticket| ticket.at == *at && ticket.work != Work::ExecGate)
    }

    pub fn apply(&mut self, event: &Event, now: u64) {
        // A retirement must not put a run ahead of the one that took its place.
        if *event != Event::Retired {
            self.updated_at = now;
        }
        match event.clone() {
            Event::Started(start) => (self.start, self.started_at) = (start, now),
            Event::Begun(at) => self.begin(at, now),
            Event::Cleared(at) => self.change(&at, |node| node.gate = Gate::Passed),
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
            Event::Logged { .. } => {}
            Event::Verified(at) => self.change(&at, |node| node.stage = Stage::Verified),
            Event::Faulted { at, origin, error, detail } => self.change(&at, |node| {
                (node.stage, node.summary, node.detail) = (Stage::Faulted(origin), error, detail);
                node.pass_gate();
            }),
            Event::Retried(at) => {
                self.forget_inside(&at);
                self.cursors.forget_within(&at);
                self.change(&at, |node| {
                    let detail = node.detail.iter().flat_map(|detail| ["\n", detail]);
                    node.feedback = Some([&*node.summary].into_iter().chain(detail).collect());
                    node.restart(node.attempt());
                });
            }
            Event::Excused { at, reason, detail } => {
                self.change(&at, |node| (node.summary, node.detail) = (reason, detail));
            }
            Event::Finished { at, outcome, stops } => self.finish(&at, outcome, stops, now),
            Event::Halted(halt) => self.halts.push(halt),
            Event::Waived => self.waived = true,
            Event::Resumed(owner) => {
                self.take_up();
                (self.start.owner, self.is_just_resumed) = (owner, true);
                if !self.cancelled {
                    self.nodes.values_mut().for_each(StepState::expire_gate);
                }
            }
            Event::Edited { plan, params, moves } => {
                (self.start.plan, self.start.params) = (plan, params);
                self.relocate(&moves.into_iter().collect());
                self.nodes.values_mut().for_each(StepState::expire_gate);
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
            Event::Cancelled => self.cancelled = true,
            Event::Ended(ending) => {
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
        self.change_outcome(at, |node| {
            (node.outcome, node.stops, node.ended_at) = (Some(outcome), stops, Some(now));
            if outcome == Outcome::Completed {
                node.feedback = None;
                if let Some(each) = node.each.as_mut().filter(|each| each.live.is_empty()) {
                    (each.outputs, each.archives) = Default::default();
                }
            }
        });
        let Some(index) = at.item_index() else { return };
        let is_needed = stops
            || matches!(outcome, Outcome::Failed { .. })
            || self.inside(at).any(|(_, node)| node.is_provisional());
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
        }
    }

    fn forget(&mut self, at: &Address) -> bool {
        let was_known = self.nodes.remove(at).is_some();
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
        // Those of a removed step stay, so that `--skip` does not fall on some other step.
        let halts = self.halts.iter_mut().map(|halt| &mut halt.at);
        for at in halts.chain(self.tickets.values_mut().map(|ticket| &mut ticket.at)) {
            *at = at.after(moves).unwrap_or_else(|| at.clone());
        }
    }
}
