//! What the events so far add up to. Applying one needs no pipeline and cannot fail.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Bound;

use serde::{Deserialize, Serialize};

use super::event::is_default;
use super::output::{Blob, ItemList, Output};
use super::{Address, Ending, Event, Halt, Origin, Outcome, Start, Ticket, Work};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct State {
    /// With the snapshot, params and owner as they are now.
    pub start: Start,
    pub started_at: u64,
    pub updated_at: u64,
    /// Steps and items that have begun. A finished item is folded into its step's `each`.
    pub nodes: BTreeMap<Address, Node>,
    pub tickets: BTreeMap<u32, Ticket>,
    pub last_ticket: u32,
    pub halts: Vec<Halt>,
    pub waived: bool,
    pub cancelled: bool,
    /// Nothing has been answered or has finished running since the last resume.
    pub is_just_resumed: bool,
    pub ending: Option<Ending>,
    /// Keep the nodes of finished items too, for a report.
    #[serde(skip)]
    pub keeps_items: bool,
    /// How many steps of a sequence need no second look, by the address of its first step.
    #[serde(skip)]
    pub(super) cursors: HashMap<Address, usize>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Node {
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

impl Node {
    pub fn attempt(&self) -> u32 {
        self.retries.saturating_add(1)
    }

    pub fn is_failure(&self) -> bool {
        self.outcome == Some(Outcome::Failed { expected: false })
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

    fn pass_gate(&mut self) {
        if self.gate == Gate::Closed {
            self.gate = Gate::Passed;
        }
    }

    fn expire_gate(&mut self) {
        if self.gate == Gate::Passed {
            self.gate = Gate::Expired;
        }
    }

    fn restart(&mut self, retries: u32) {
        (self.outcome, self.ended_at, self.output, self.detail) = (None, None, None, None);
        (self.stage, self.retries, self.stops) = (Stage::Working, retries, false);
        self.expire_gate();
    }
}

impl State {
    pub fn inside<'s>(
        &'s self,
        at: &Address,
    ) -> impl Iterator<Item = (&'s Address, &'s Node)> + use<'s> {
        let ranges =
            if at.is_root() { [("", "["), ("[", "\u{7f}")] } else { [("/", "0"), ("[", "\\")] };
        let ranges = ranges.map(|(from, to)| {
            let (from, to) = ([at.as_str(), from].concat(), [at.as_str(), to].concat());
            self.nodes.range::<str, _>((Bound::Included(&*from), Bound::Excluded(&*to)))
        });
        ranges.into_iter().flatten()
    }

    /// The failures inside `at` that count against it, without the groups that they failed.
    pub fn failures_inside<'s>(
        &'s self,
        at: &'s Address,
    ) -> impl Iterator<Item = (&'s Address, &'s Node)> {
        self.inside(at).filter(move |(address, node)| {
            let mut between = address.ancestors().take_while(|ancestor| ancestor != at);
            node.is_failure()
                && node.stage != Stage::Faulted(Origin::Child)
                && !between.any(|ancestor| self.nodes.get(&ancestor).is_some_and(Node::is_sealed))
        })
    }

    pub(super) fn has_ticket(&self, at: &Address) -> bool {
        self.tickets.values().any(|ticket| ticket.at == *at && ticket.work != Work::ExecGate)
    }

    pub fn apply(&mut self, event: &Event, now: u64) {
        self.updated_at = now;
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
                self.cursors.clear();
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
                    self.nodes.values_mut().for_each(Node::expire_gate);
                }
            }
            Event::Edited { snapshot, params, moves } => {
                (self.start.snapshot, self.start.params) = (snapshot, params);
                self.relocate(&moves.into_iter().collect());
            }
            Event::Reset(at) => {
                self.forget_inside(&at);
                if self.nodes.remove(&at).is_some() && at.item_index().is_some() {
                    self.begin(at, now);
                }
            }
            Event::Reopened(at) => self.change(&at, |node| node.restart(0)),
            Event::Cancelled => self.cancelled = true,
            Event::Ended(ending) => {
                self.take_up();
                self.ending = Some(ending);
            }
        }
    }

    fn change(&mut self, at: &Address, change: impl FnOnce(&mut Node)) {
        if let Some(node) = self.nodes.get_mut(at) {
            change(node);
        }
    }

    fn change_each(&mut self, at: &Address, change: impl FnOnce(&mut Each)) {
        self.change(at, |node| node.each.as_deref_mut().map_or((), change));
    }

    fn take_up(&mut self) {
        (self.tickets, self.halts, self.cursors, self.waived, self.ending) = Default::default();
    }

    fn begin(&mut self, at: Address, now: u64) {
        let parent = at.parent();
        self.change(&parent, Node::pass_gate);
        if let Some(index) = at.item_index() {
            self.change_each(&parent, |each| {
                each.begun = each.begun.max(index + 1);
                each.live.insert(index);
            });
        }
        self.nodes.insert(at, Node { began_at: now, ..Node::default() });
    }

    fn finish(&mut self, at: &Address, outcome: Outcome, stops: bool, now: u64) {
        self.change(at, |node| {
            (node.outcome, node.stops, node.ended_at) = (Some(outcome), stops, Some(now));
            if outcome == Outcome::Completed {
                node.feedback = None;
                if let Some(each) = node.each.as_mut().filter(|each| each.live.is_empty()) {
                    (each.outputs, each.archives) = Default::default();
                }
            }
        });
        let Some(index) = at.item_index() else { return };
        let is_provisional =
            |node: &Node| matches!(node.outcome, Some(Outcome::Skipped { provisional: true, .. }));
        let is_needed = stops
            || matches!(outcome, Outcome::Failed { .. })
            || self.inside(at).any(|(_, node)| is_provisional(node));
        if is_needed {
            return;
        }
        let output = self.nodes.get(at).and_then(Node::value).cloned();
        self.change_each(&at.parent(), |each| {
            each.live.remove(&index);
            each.outputs.push((index, output));
        });
        if !self.keeps_items {
            self.forget_inside(at);
            self.nodes.remove(at);
        }
    }

    fn forget_inside(&mut self, at: &Address) {
        let inside: Vec<_> = self.inside(at).map(|(address, _)| address.clone()).collect();
        for address in inside {
            self.nodes.remove(&address);
        }
    }

    fn relocate(&mut self, moves: &HashMap<Address, Option<Address>>) {
        let moved = |at: Address| moves.get(&at).cloned().unwrap_or(Some(at));
        let nodes = std::mem::take(&mut self.nodes).into_iter();
        self.nodes = nodes.filter_map(|(at, node)| Some((moved(at)?, node))).collect();
        let stays = |at: &mut Address| moved(at.clone()).map(|to| *at = to).is_some();
        self.halts.retain_mut(|halt| stays(&mut halt.at));
        self.tickets.retain(|_, ticket| stays(&mut ticket.at));
    }
}
