//! What earlier attempts, rounds and reviews have to say to a piece of work.

use crate::engine::walk::place::Place;
use crate::engine::work::UNTIL_IS_NOT_MET;
use crate::engine::{Blob, View};
use crate::expr::{Expression, Root};

#[derive(Default)]
pub struct History {
    pub feedback: Option<String>,
    pub is_new_round: bool,
    pub notes: Vec<String>,
    pub previous: Vec<(String, Blob)>,
}

impl History {
    pub fn of<'a>(view: View<'a>, place: &Place<'a>) -> Self {
        let (state, mut history) = (view.state, Self::default());
        for level in place.lineage() {
            let (node, memory) = (state.nodes.get(&level.address), state.memory(&level.address));
            let is_first = || {
                let is_agents = |at| view.step(at).is_some_and(|step| step.body.is_agent_work());
                !state.inside(&level.address).any(|(at, node)| {
                    node.output.is_some() && *at != place.address && is_agents(at)
                })
            };
            history.notes.extend(memory.and_then(|memory| memory.note.clone()));
            if let Some(revision) = node.and_then(|node| node.revision.as_ref()) {
                history.notes.extend(revision.words.iter().cloned());
                let seen = revision.output.as_ref().filter(|_| is_first());
                history
                    .previous
                    .extend(seen.map(|output| (level.step.name.clone(), output.blob.clone())));
            }
            let feedback = node.and_then(|node| node.feedback.as_ref());
            let is_round = level.step.body.is_group()
                && feedback.is_some_and(|text| text.starts_with(UNTIL_IS_NOT_MET));
            if history.feedback.is_none() && (!is_round || is_first()) {
                (history.feedback, history.is_new_round) = (feedback.cloned(), is_round);
            }
            let until = level
                .step
                .modifiers
                .until
                .as_ref()
                .filter(|_| level.step.body.is_group() && is_first());
            for path in until.into_iter().flat_map(Expression::paths) {
                let Root::Step(name, _) = &path.root else { continue };
                let output = memory.and_then(|memory| memory.previous.get(&level.resolve(name)));
                if let Some(output) = output
                    && history.previous.iter().all(|(other, _)| other != name)
                {
                    history.previous.push((name.clone(), output.blob.clone()));
                }
            }
        }
        history
    }
}
