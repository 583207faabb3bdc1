//! Carries a run over to an edited pipeline. Steps are matched by name.

use std::collections::{HashMap, HashSet};

use super::address::Moves;
use super::resume::Allowance;
use super::{Address, Blob, Engine, Event, Outcome};
use crate::definition::{Arguments, Change, Outline, Pipeline};

/// How the tree of steps has changed, in paths.
#[derive(Default)]
struct Difference<'o> {
    moves: Moves,
    /// The names of the steps that a group has gained.
    arrivals: HashMap<&'o str, Vec<&'o str>>,
    /// Steps that gained or lost their `foreach`, and groups that became a piece of work.
    reshaped: HashSet<&'o str>,
}

impl<'o> Difference<'o> {
    fn between(old: &'o Outline, new: &'o Outline) -> Self {
        let mut difference = Self::default();
        for change in old.compare(new) {
            match change {
                Change::Added(new) => difference.add_arrival(&new.path),
                Change::Removed(old) => drop(difference.moves.insert(old.path.clone(), None)),
                Change::Kept { old, new } => {
                    if old.path != new.path {
                        difference.moves.insert(old.path.clone(), Some(new.path.clone()));
                        difference.add_arrival(&new.path);
                    }
                    let (was, is) = (&old.step.modifiers.foreach, &new.step.modifiers.foreach);
                    let is_flattened = old.step.body.is_group() && !new.step.body.is_group();
                    if was.is_some() != is.is_some() || is_flattened {
                        difference.reshaped.insert(&new.path);
                    }
                }
            }
        }
        difference
    }

    fn add_arrival(&mut self, path: &'o str) {
        if let Some((group, name)) = path.rsplit_once('/') {
            self.arrivals.entry(group).or_default().push(name);
        }
    }
}

impl Engine<'_> {
    /// The engine's own pipeline is the new one, and `plan` its source. A resume must follow.
    pub fn take_edit(&mut self, old: &Pipeline, plan: Blob, params: Arguments) {
        let (old, new) = (Outline::of(old), Outline::of(self.pipeline));
        let difference = Difference::between(&old, &new);
        let in_doubt = self.groups_that_lose_their_cause(&difference.moves);
        let moves = difference.moves.clone().into_iter().collect();
        self.emit(Event::Edited { plan, params, moves });

        for at in self.state.nodes.keys().cloned().collect::<Vec<_>>() {
            let Some(node) = self.state.nodes.get(&at) else { continue };
            let is_completed = node.outcome == Some(Outcome::Completed);
            let is_open_group = node.outcome.is_none() && self.state.has_nodes_inside(&at);
            if difference.reshaped.contains(&*at.path()) && at.item_index().is_none() {
                if !is_completed && !node.is_sealed() {
                    self.reset(&at);
                    self.reenter(&at.parent());
                }
            } else if is_open_group || in_doubt.contains(&at) || self.gains_work(&at, &difference) {
                self.reenter(&at);
            }
        }
    }

    /// Groups that failed or stopped because of a step which is leaving them, at their new addresses.
    fn groups_that_lose_their_cause(&self, moves: &Moves) -> HashSet<Address> {
        let causes = self.state.nodes.iter().filter(|(_, node)| node.is_failure() || node.stops);
        let left = causes.filter_map(|(at, _)| {
            let group = at.parent().after(moves)?;
            let stays = at.after(moves).is_some_and(|to| to.parent() == group);
            (!stays).then_some(group)
        });
        left.collect()
    }

    /// Whether the group has gained a step that is still to be done, or that has a say in how it ends.
    fn gains_work(&self, group: &Address, difference: &Difference) -> bool {
        let mut arrivals = difference.arrivals.get(&*group.path()).into_iter().flatten();
        arrivals.any(|name| {
            let node = self.state.nodes.get(&group.child(name));
            node.is_none_or(|node| node.outcome.is_none() || node.is_failure() || node.stops)
        })
    }

    fn reenter(&mut self, group: &Address) {
        let Some(node) = self.state.nodes.get(group) else { return };
        // The steps of a loop belong to its items.
        let is_loop = node.each.is_some() || self.view().locate(group).is_none_or(|p| p.is_loop());
        if !is_loop && !node.is_sealed() && !self.is_sealed_in(group) {
            self.reopen(group, Allowance::Kept);
        }
    }
}
