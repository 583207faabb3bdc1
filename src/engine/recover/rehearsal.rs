//! A resume that is tried on a copy of the state, to show the user what it would come to.

use crate::definition::Pipeline;
use crate::engine::view::listing;
use crate::engine::{Address, Blob, Engine, Files, JobList, Notice, State, TakeUp, View, Work};
use crate::error::Result;

pub struct Rehearsal {
    state: State,
    pub notices: Vec<Notice>,
    /// The steps that the resume itself skips.
    pub skipped: Vec<Address>,
    /// Where the run would stand next, unless only its `finally` is left.
    pub next: Option<Address>,
}

impl Rehearsal {
    pub fn of(
        view: View,
        files: Option<&dyn Files>,
        edited: Option<&Pipeline>,
        take_up: &TakeUp,
    ) -> Result<Self> {
        let mut state = view.state.clone();
        let pipeline = edited.unwrap_or(view.pipeline);
        let mut engine = Engine::new(pipeline, &mut state, view.store, view.state.updated_at);
        files.into_iter().for_each(|files| engine.watch(files, &[]));
        if edited.is_some() {
            engine.take_edit(view.pipeline, Blob::Lost, view.state.start.params.clone());
        }
        engine.resume(take_up)?;
        let skipped = engine.effects.notices.iter().filter_map(|notice| match notice {
            Notice::Skipped { at, .. } => Some(at.clone()),
            _ => None,
        });
        let skipped = skipped.collect();
        engine.advance()?;
        let next = engine.view().sticking_point().map(|(heading, _)| heading);
        let next = next.filter(|next| next.number.is_some() && engine.state.ending.is_none());
        let notices = engine.into_effects().notices;
        Ok(Self { state, notices, skipped, next: next.map(|next| next.at) })
    }

    /// The ids of the jobs that would then wait for `--exec`.
    pub fn listed_ids(&self) -> Vec<String> {
        let gates = self.state.tickets.values().filter(|ticket| ticket.work == Work::ExecGate);
        gates.flat_map(|gate| gate.commands.clone()).collect()
    }

    pub fn job_list(&self, view: View) -> JobList {
        listing::of_ids(View { state: &self.state, ..view }, &self.listed_ids())
    }
}
