//! A pipeline as a flat list of steps, and what differs between two versions of it.

use std::collections::HashMap;

use super::{Body, Pipeline, Step};

pub struct Outline<'p> {
    pub entries: Vec<OutlinedStep<'p>>,
    by_identity: HashMap<String, usize>,
}

pub struct OutlinedStep<'p> {
    pub step: &'p Step,
    /// The step's address, without item numbers.
    pub path: String,
    /// What stays the same when a step moves between groups: its name, under the nearest
    /// `foreach` or sub-pipeline.
    identity: String,
}

pub enum StepChange<'a, 'p> {
    Added(&'a OutlinedStep<'p>),
    Removed(&'a OutlinedStep<'p>),
    Kept { old: &'a OutlinedStep<'p>, new: &'a OutlinedStep<'p> },
}

impl<'p> Outline<'p> {
    pub fn of(pipeline: &'p Pipeline) -> Self {
        let mut outline = Self { entries: Vec::new(), by_identity: HashMap::new() };
        for step in pipeline.top_steps() {
            outline.add(step, "", "");
        }
        outline
    }

    fn add(&mut self, step: &'p Step, parent: &str, namespace: &str) {
        let path = format!("{parent}{}", step.name);
        let identity = format!("{namespace}{}", step.name);
        let encloses =
            step.modifiers.foreach.is_some() || matches!(step.body, Body::Pipeline { .. });
        let namespace = if encloses { format!("{identity}/") } else { namespace.into() };
        let parent = format!("{path}/");
        self.by_identity.insert(identity.clone(), self.entries.len());
        self.entries.push(OutlinedStep { step, path, identity });
        let (steps, finally) = step.body.children();
        for child in steps.iter().chain(finally) {
            self.add(child, &parent, &namespace);
        }
    }

    fn counterpart(&self, entry: &OutlinedStep) -> Option<&OutlinedStep<'p>> {
        self.by_identity.get(&entry.identity).map(|index| &self.entries[*index])
    }

    /// Every step of either version, with what became of it.
    pub fn compare<'a>(&'a self, newer: &'a Self) -> impl Iterator<Item = StepChange<'a, 'p>> {
        let removed = self.entries.iter().filter(|old| newer.counterpart(old).is_none());
        let present = newer.entries.iter().map(|new| match self.counterpart(new) {
            Some(old) => StepChange::Kept { old, new },
            None => StepChange::Added(new),
        });
        present.chain(removed.map(StepChange::Removed))
    }
}
