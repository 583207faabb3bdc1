//! A change that is tried on a copy of the state, to show the user what it would come to.

use crate::engine::{Engine, Files, JobList, Notice, State, View, Work};
use crate::error::Result;

pub struct Rehearsal {
    state: State,
    pub notices: Vec<Notice>,
}

impl Rehearsal {
    pub fn of(
        view: View,
        files: Option<&dyn Files>,
        act: impl FnOnce(&mut Engine) -> Result<()>,
    ) -> Result<Self> {
        let mut state = view.state.clone();
        let mut engine = Engine::new(view.pipeline, &mut state, view.store, view.state.updated_at);
        files.into_iter().for_each(|files| engine.watch(files, &[]));
        act(&mut engine)?;
        engine.advance()?;
        let notices = engine.into_effects().notices;
        Ok(Self { state, notices })
    }

    /// The ids of the jobs that would then wait for `--exec`.
    pub fn listed_ids(&self) -> Vec<String> {
        let gates = self.state.tickets.values().filter(|ticket| ticket.work == Work::ExecGate);
        gates.flat_map(|gate| gate.commands.clone()).collect()
    }

    pub fn job_list(&self, view: View) -> JobList {
        View { state: &self.state, ..view }.job_list(&self.listed_ids())
    }
}
