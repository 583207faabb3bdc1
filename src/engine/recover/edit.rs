//! Carries a run over to an edited pipeline. Steps are matched by name.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::resume::{Allowance, is_hidden, reopen};
use crate::definition::{Arguments, Modifiers, Outline, Pipeline, StepChange};
use crate::engine::record::address::Moves;
use crate::engine::record::step_state::Stage;
use crate::engine::walk::place::locate;
use crate::engine::work::outcome;
use crate::engine::{Address, Blob, Engine, Event, Outcome, Output, View};
use crate::secrets::MASK;

/// How the tree of steps has changed, in paths.
#[derive(Default)]
struct Difference<'o> {
    moves: Moves,
    /// The names of the steps that a group has gained.
    arrivals: HashMap<&'o str, Vec<&'o str>>,
    /// Steps that gained or lost their `foreach`, and groups that became a piece of work.
    reshaped: HashSet<&'o str>,
    rechecked: HashSet<&'o str>,
}

impl<'o> Difference<'o> {
    fn between(old: &'o Outline, new: &'o Outline) -> Self {
        let mut difference = Self::default();
        for change in old.compare(new) {
            match change {
                StepChange::Added(new) => difference.add_arrival(&new.path),
                StepChange::Removed(old) => {
                    difference.moves.insert(old.path.clone(), None);
                }
                StepChange::Kept { old, new } => {
                    if old.path != new.path {
                        difference.moves.insert(old.path.clone(), Some(new.path.clone()));
                        difference.add_arrival(&new.path);
                    }
                    difference.compare_checks(&old.step.modifiers, &new.step.modifiers, &new.path);
                    if new.step.modifiers.recheck && !old.step.runs_like(new.step) {
                        difference.rechecked.insert(&new.path);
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

    fn compare_checks(&mut self, old: &Modifiers, new: &Modifiers, path: &'o str) {
        let same_limits = (&old.changes, &old.protect) == (&new.changes, &new.protect);
        if !same_limits
            || (&old.verify, &old.until, &old.output) != (&new.verify, &new.until, &new.output)
        {
            self.rechecked.insert(path);
        }
    }

    fn add_arrival(&mut self, path: &'o str) {
        if let Some((group, name)) = path.rsplit_once('/') {
            self.arrivals.entry(group).or_default().push(name);
        }
    }
}

pub fn take_edit(engine: &mut Engine, old: &Pipeline, plan: Blob, params: Arguments) {
    // A step that is added or moved can get round a limit as well as an edit to the limit can.
    if old.holds_limits() {
        engine.watch.note_edited_limits();
    }
    let (old, new) = (Outline::of(old), Outline::of(engine.pipeline));
    let difference = Difference::between(&old, &new);
    let in_doubt = groups_that_lose_their_cause(engine, &difference.moves);
    let moves = difference.moves.clone().into_iter().collect();
    engine.emit(Event::Edited { plan, params, moves });
    refresh_attempts(engine, &difference);

    for at in engine.state.nodes.keys().cloned().collect::<Vec<_>>() {
        let Some(node) = engine.state.nodes.get(&at) else { continue };
        let is_completed = node.outcome == Some(Outcome::Completed);
        let is_open_group = node.outcome.is_none() && engine.state.has_nodes_inside(&at);
        if difference.reshaped.contains(&*at.path()) && at.item_index().is_none() {
            if !is_completed && !node.hides_failures() {
                outcome::reset(engine, &at);
                reenter(engine, &at.parent());
            }
        } else if is_open_group || in_doubt.contains(&at) || gains_work(engine, &at, &difference) {
            reenter(engine, &at);
        }
    }
}

impl View<'_> {
    /// The steps whose output nothing read, so that it was stored masked, and which `edited` does read.
    pub fn masked_outputs_read_by(&self, edited: &Pipeline) -> Vec<Address> {
        let is_read = |pipeline, at| locate(pipeline, at).is_some_and(|place| place.is_read());
        let has_mask = |output: &Output| {
            let bytes = output.blob.bytes(self.store).unwrap_or_default();
            memchr::memmem::find(&bytes, MASK.as_bytes()).is_some()
        };
        let masked = self.state.nodes.iter().filter(|(at, node)| {
            is_read(edited, at) && !is_read(self.pipeline, at) && node.value().is_some_and(has_mask)
        });
        masked.map(|(at, _)| at.clone()).collect()
    }
}

/// What an old check found must not count against a step, nor against the groups around it.
fn refresh_attempts(engine: &mut Engine, difference: &Difference) {
    let edited = engine.state.nodes.keys().filter(|at| difference.rechecked.contains(&*at.path()));
    let affected: BTreeSet<_> = edited.flat_map(|at| at.ancestors().chain([at.clone()])).collect();
    for at in affected {
        let Some(node) = engine.state.nodes.get(&at) else { continue };
        let is_tried = node.retries > 0 || node.stage != Stage::Working;
        let is_rechecked = engine.view().step(&at).is_some_and(|step| step.modifiers.recheck);
        if is_rechecked || (is_tried && (node.outcome.is_none() || node.is_failure())) {
            engine.emit(Event::Refreshed(at));
        }
    }
}

/// Groups that failed or stopped because of a step which is leaving them, at their new addresses.
fn groups_that_lose_their_cause(engine: &Engine, moves: &Moves) -> HashSet<Address> {
    let causes = engine.state.nodes.iter().filter(|(_, node)| node.is_failure() || node.stops);
    let left = causes.filter_map(|(at, _)| {
        let group = at.parent().after(moves)?;
        let stays = at.after(moves).is_some_and(|to| to.parent() == group);
        (!stays).then_some(group)
    });
    left.collect()
}

/// Whether the group has gained a step that is still to be done, or that has a say in how it ends.
fn gains_work(engine: &Engine, group: &Address, difference: &Difference) -> bool {
    let mut arrivals = difference.arrivals.get(&*group.path()).into_iter().flatten();
    arrivals.any(|name| {
        let node = engine.state.nodes.get(&group.child(name));
        node.is_none_or(|node| node.outcome.is_none() || node.is_failure() || node.stops)
    })
}

fn reenter(engine: &mut Engine, group: &Address) {
    let Some(node) = engine.state.nodes.get(group) else { return };
    // The steps of a loop belong to its items.
    let is_loop = node.each.is_some() || engine.view().locate(group).is_none_or(|p| p.is_loop());
    // What was undone is done again or skipped as a whole.
    let is_undone = node.is_undone || engine.state.has_group_around(group, |it| it.is_undone);
    if !is_loop && !is_undone && !node.hides_failures() && !is_hidden(engine, group) {
        reopen(engine, group, Allowance::Kept);
    }
}
