//! Carries a run over to an edited pipeline. Steps are matched by name.

use std::collections::{HashMap, HashSet};

use super::{Address, Blob, Engine, Event, Outcome};
use crate::definition::{Arguments, Change, Outline, Pipeline};

/// `path`, with the item numbers that `from` has for the same steps.
fn with_items_of(from: &Address, path: &str) -> Address {
    let mut items = from.segments().filter_map(|(name, item)| Some((name, item?))).peekable();
    path.split('/').fold(Address::ROOT, |at, name| match items.next_if(|(step, _)| *step == name) {
        Some((_, index)) => at.child(name).item(index),
        None => at.child(name),
    })
}

impl Engine<'_> {
    /// The engine's own pipeline is the new one, and `snapshot` its source.
    pub fn take_edit(&mut self, old: &Pipeline, snapshot: Blob, params: Arguments) {
        let (old, new) = (Outline::of(old), Outline::of(self.pipeline));
        let mut destinations = HashMap::new();
        let (mut arrivals, mut reshaped) = (Vec::new(), HashSet::new());
        for change in old.compare(&new) {
            match change {
                Change::Added(new) => arrivals.push(&new.path),
                Change::Removed(old) => drop(destinations.insert(&old.path, None)),
                Change::Kept { old, new } => {
                    if old.path != new.path {
                        destinations.insert(&old.path, Some(&new.path));
                        arrivals.push(&new.path);
                    }
                    if old.step.modifiers.foreach.is_some() != new.step.modifiers.foreach.is_some()
                    {
                        reshaped.insert(&new.path);
                    }
                }
            }
        }
        let moves = self.state.nodes.keys().filter_map(|at| {
            let destination = destinations.get(&at.path())?;
            Some((at.clone(), destination.map(|path| with_items_of(at, path))))
        });
        self.emit(Event::Edited { snapshot, params, moves: moves.collect() });

        let mut new_children = HashMap::<_, Vec<_>>::new();
        for (group, name) in arrivals.iter().filter_map(|path| path.rsplit_once('/')) {
            new_children.entry(group).or_default().push(name);
        }
        for at in self.state.nodes.keys().cloned().collect::<Vec<_>>() {
            let Some(node) = self.state.nodes.get(&at) else { continue };
            let is_done = node.outcome == Some(Outcome::Completed) || node.is_sealed();
            if reshaped.contains(&at.path()) && !is_done && at.item_index().is_none() {
                self.reset(&at);
            } else if node.each.is_none() && !reshaped.contains(&at.path()) {
                for name in new_children.get(&*at.path()).into_iter().flatten() {
                    let child = at.child(name);
                    if self
                        .state
                        .nodes
                        .get(&child)
                        .is_none_or(|child| child.outcome != Some(Outcome::Completed))
                    {
                        self.reopen_around(&child);
                    }
                }
            }
        }
    }
}
