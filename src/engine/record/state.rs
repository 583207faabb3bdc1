//! What the events so far add up to.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

use serde::{Deserialize, Serialize};

use super::output::ParsedOutputs;
use super::watched::Watched;
use crate::engine::record::step_state::StepState;
use crate::engine::walk::cursor::Cursors;
use crate::engine::{
    Address, Ending, Halt, HaltCause, Memory, Outcome, Settings, Start, Ticket, Usage, Work,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct State {
    /// With the plan, params and owner as they are now.
    pub start: Start,
    pub started_at: u64,
    pub updated_at: u64,
    /// Steps and items that have begun. A finished item is folded into its step's `each`.
    pub nodes: BTreeMap<Address, StepState>,
    /// An index of `nodes`: each step that is a failure, after the address of its group.
    pub(super) failed_steps: BTreeSet<(Address, Address)>,
    /// It outlasts a step's node when that is reset.
    pub memories: BTreeMap<Address, Memory>,
    /// The latest `resume --note`, with its step. It may overrule what later steps are given, such as a plan.
    pub last_note: Option<(Address, String)>,
    pub watched: Watched,
    pub settings: Settings,
    pub usage: Usage,
    pub tickets: BTreeMap<u32, Ticket>,
    pub last_ticket: u32,
    pub halts: Vec<Halt>,
    /// Earlier halts whose steps have still failed: a recheck until it passes, and any at which the run was cancelled.
    pub old_halts: Vec<Halt>,
    pub waived: bool,
    pub cancelled: bool,
    /// Nothing has been answered or has finished running since the last resume.
    pub is_just_resumed: bool,
    pub ending: Option<Ending>,
    pub is_retired: bool,
    /// It goes on from a state file, so what its earlier steps changed is not known.
    pub is_adopted: bool,
    /// Keep the nodes of finished items too, for a report. Such a state is not to be resumed.
    #[serde(skip)]
    pub keeps_items: bool,
    #[serde(skip)]
    pub(crate) cursors: Cursors,
    #[serde(skip)]
    pub(crate) parsed: ParsedOutputs,
}

impl State {
    pub fn inside<'s>(
        &'s self,
        at: &Address,
    ) -> impl Iterator<Item = (&'s Address, &'s StepState)> + use<'s> {
        inside(&self.nodes, at)
    }

    pub fn at_and_inside<'s>(
        &'s self,
        at: &Address,
    ) -> impl Iterator<Item = (&'s Address, &'s StepState)> + use<'s> {
        self.nodes.get_key_value(at).into_iter().chain(self.inside(at))
    }

    /// Completed or cancelled. A run that ended with failures still waits for a resume.
    pub fn is_concluded(&self) -> bool {
        matches!(self.ending, Some(Ending::Completed | Ending::Cancelled))
    }

    /// Whether any group around `at` is of this kind.
    pub(crate) fn has_group_around(&self, at: &Address, fits: fn(&StepState) -> bool) -> bool {
        at.ancestors().any(|group| self.nodes.get(&group).is_some_and(fits))
    }

    pub fn memory(&self, at: &Address) -> Option<&Memory> {
        self.memories.get(at)
    }

    /// The files that a step has changed, in all its attempts and rounds.
    pub fn changed_by(&self, at: &Address) -> Vec<String> {
        self.memory(at).map_or_default(|memory| memory.all_changes().paths())
    }

    /// This step, or one inside it, if it has failed in a way that no further attempt may follow.
    pub fn blocked_step(&self, at: &Address) -> Option<(&Address, &StepState)> {
        self.at_and_inside(at).find(|(inner, node)| node.is_blocked() && !self.is_dropped(inner))
    }

    /// The finished steps whose recheck has failed, and has not passed or been skipped since.
    pub(crate) fn failed_rechecks(&self) -> BTreeSet<&Address> {
        let halts = self.halts.iter().chain(&self.old_halts);
        halts.filter(|halt| halt.cause == HaltCause::Recheck).map(|halt| &halt.at).collect()
    }

    /// Whether it or a group around it was skipped.
    fn is_dropped(&self, at: &Address) -> bool {
        let mut nodes = at.ancestors().chain([at.clone()]).filter_map(|at| self.nodes.get(&at));
        nodes.any(|node| matches!(node.outcome, Some(Outcome::Skipped { .. })))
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
                && !between.any(|ancestor| {
                    self.nodes.get(&ancestor).is_some_and(StepState::hides_failures)
                })
        })
    }

    /// The items that have failed, even where that was allowed; not those in a step that was skipped.
    pub fn failed_items(&self) -> Vec<Address> {
        let failed =
            self.nodes.iter().filter(|(at, node)| at.item_index().is_some() && node.has_failed());
        failed.map(|(at, _)| at.clone()).filter(|at| !self.is_dropped(at)).collect()
    }

    /// Whether one of the steps directly inside `group` is a failure.
    pub(crate) fn has_failed_step_in(&self, group: Address) -> bool {
        let first = (group, Address::ROOT);
        self.failed_steps.range(&first..).next().is_some_and(|(group, _)| *group == first.0)
    }

    pub(crate) fn has_nodes_inside(&self, at: &Address) -> bool {
        self.inside(at).next().is_some()
    }

    pub(crate) fn has_ticket(&self, at: &Address) -> bool {
        self.tickets.values().any(|ticket| ticket.at == *at && ticket.work != Work::ExecGate)
    }
}

/// The entries of the steps and items inside `at`, at any depth.
pub(super) fn inside<'m, T>(
    map: &'m BTreeMap<Address, T>,
    at: &Address,
) -> impl Iterator<Item = (&'m Address, &'m T)> + use<'m, T> {
    let ranges =
        if at.is_root() { [("", "["), ("[", "\u{7f}")] } else { [("/", "0"), ("[", "\\")] };
    let ranges = ranges.map(|(from, to)| {
        let (from, to) = ([at.as_str(), from].concat(), [at.as_str(), to].concat());
        map.range::<str, _>((Bound::Included(&*from), Bound::Excluded(&*to)))
    });
    ranges.into_iter().flatten()
}
