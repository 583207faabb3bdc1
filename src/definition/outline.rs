//! A pipeline as a flat list of steps, and what differs between two versions of it.

use std::collections::HashMap;

use super::{Body, Pipeline, Step};

pub struct Outline<'p> {
    pub entries: Vec<Entry<'p>>,
    by_identity: HashMap<String, usize>,
}

pub struct Entry<'p> {
    pub step: &'p Step,
    /// The step's address, without item numbers.
    pub path: String,
    /// What stays the same when a step moves between groups: its name, under the nearest
    /// `foreach` or sub-pipeline.
    identity: String,
}

pub enum Change<'a, 'p> {
    Added(&'a Entry<'p>),
    Removed(&'a Entry<'p>),
    Kept { old: &'a Entry<'p>, new: &'a Entry<'p> },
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
        self.entries.push(Entry { step, path, identity });
        let (steps, finally) = step.body.children();
        for child in steps.iter().chain(finally) {
            self.add(child, &parent, &namespace);
        }
    }

    fn counterpart(&self, entry: &Entry) -> Option<&Entry<'p>> {
        self.by_identity.get(&entry.identity).map(|index| &self.entries[*index])
    }

    /// Every step of either version, with what became of it.
    pub fn compare<'a>(&'a self, newer: &'a Self) -> impl Iterator<Item = Change<'a, 'p>> {
        let removed = self.entries.iter().filter(|old| newer.counterpart(old).is_none());
        let present = newer.entries.iter().map(|new| match self.counterpart(new) {
            Some(old) => Change::Kept { old, new },
            None => Change::Added(new),
        });
        present.chain(removed.map(Change::Removed))
    }
}

impl Step {
    /// Whether the two do the same, leaving aside their descriptions and the steps inside them.
    pub fn runs_like(&self, other: &Self) -> bool {
        let same_body = match (&self.body, &other.body) {
            (Body::Prompt(a), Body::Prompt(b)) => a == b,
            (Body::Skill { name, args }, Body::Skill { name: n, args: a }) => {
                (name, args) == (n, a)
            }
            (Body::Ask { question, choices }, Body::Ask { question: q, choices: c }) => {
                (question, choices) == (q, c)
            }
            (Body::Run(a), Body::Run(b)) => a == b,
            (Body::Pipeline { pipeline, with }, Body::Pipeline { pipeline: p, with: w }) => {
                let defaults =
                    |p: &Pipeline| p.params.iter().map(|p| p.default.clone()).collect::<Vec<_>>();
                (&pipeline.name, with, defaults(pipeline)) == (&p.name, w, defaults(p))
            }
            (a, b) => a.key() == b.key(),
        };
        same_body && self.modifiers == other.modifiers
    }
}
