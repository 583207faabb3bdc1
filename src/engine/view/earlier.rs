//! What earlier attempts, rounds and reviews have to say to a piece of work.

use crate::engine::walk::place::Place;

use crate::engine::{Blob, View};
use crate::expr::Root;

#[derive(Default)]
pub struct EarlierAttempts {
    pub feedback: Option<String>,
    pub is_new_round: bool,
    pub notes: Vec<String>,
    pub previous: Vec<(String, Blob)>,
}

impl EarlierAttempts {
    pub fn of<'a>(view: View<'a>, place: &Place<'a>) -> Self {
        let (state, mut earlier) = (view.state, Self::default());
        for level in place.lineage() {
            let (node, memory) = (state.nodes.get(&level.address), state.memory(&level.address));
            let is_first = || {
                let is_agents = |at| view.step(at).is_some_and(|step| step.body.is_agent_work());
                !state.inside(&level.address).any(|(at, node)| {
                    node.output.is_some() && *at != place.address && is_agents(at)
                })
            };
            earlier.notes.extend(level.notes(state).cloned());
            if let Some(revision) = node.and_then(|node| node.revision.as_ref()) {
                earlier.notes.extend(revision.words.iter().cloned());
                if let Some(seen) = &revision.output
                    && is_first()
                {
                    earlier.previous.push((level.step.name.clone(), seen.blob.clone()));
                }
            }
            let feedback = node.and_then(|node| node.feedback.as_ref());
            let is_round = level.step.body.is_group()
                && feedback.is_some()
                && node.is_some_and(|node| node.missed_until);
            if earlier.feedback.is_none() && (!is_round || is_first()) {
                (earlier.feedback, earlier.is_new_round) = (feedback.cloned(), is_round);
            }
            let Some(until) = &level.step.modifiers.until else { continue };
            if !level.step.body.is_group() || !is_first() {
                continue;
            }
            for path in until.paths() {
                let Root::Step(name, _) = &path.root else { continue };
                let output = memory.and_then(|memory| memory.previous.get(&level.resolve(name)));
                if let Some(output) = output
                    && earlier.previous.iter().all(|(other, _)| other != name)
                {
                    earlier.previous.push((name.clone(), output.blob.clone()));
                }
            }
        }
        earlier
    }
}
