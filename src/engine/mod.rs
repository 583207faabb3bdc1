//! The state machine. Time, answers and the results of jobs come in as data; events and requests go out.

mod notice;
mod record;
mod recover;
mod request;
mod view;
mod walk;
mod work;

use std::rc::Rc;

pub use notice::Notice;
pub use record::address::Address;
pub use record::event::{
    Ending, Event, Halt, HaltCause, Origin, Outcome, Owner, Settings, Start, Worktree,
};
pub use record::memory::{Changes, Memory};
pub use record::output::{Blob, Excerpt, INLINE_BYTES, Output, Store};
pub use record::snapshot::{Author, FileChange, FileVersion, Head, Snapshot};
pub use record::state::State;
pub use record::step_state::StepState;
pub use record::ticket::{Code, Question, Route, Ticket, Work};
pub use record::usage::Usage;
pub use recover::{Recovery, Rehearsal, Resumption, TakeUp};
pub use request::{
    AgentResult, Consent, Effects, Exit, Files, Grant, Job, JobResult, Keeps, Reusable, Said, Task,
    UndoResult,
};
pub use view::{
    Action, ActionKind, Briefing, Heading, Input, ItemCount, JobList, KnownParams, Listed,
    ListedItems, Row, RunStatus, ShownLimits, Standing, View, agents_ahead, named_values,
};
pub use work::{Answer, BLOCKED, NO_SUMMARY, Reported};

use self::walk::Walk;
use self::walk::place::{Place, locate};
use self::work::watch::Watch;
use crate::definition::{Arguments, Pipeline};
use crate::error::Result;

/// A run, during one change. If a call fails, the state is spoilt and must be thrown away.
pub struct Engine<'a> {
    pipeline: &'a Pipeline,
    state: &'a mut State,
    store: &'a dyn Store,
    now: u64,
    pub grant: Grant,
    effects: Effects,
    walk: Walk,
    watch: Watch<'a>,
}

impl<'a> Engine<'a> {
    /// `now` is in milliseconds since 1970. It is recorded, and never decides anything.
    pub fn new(
        pipeline: &'a Pipeline,
        state: &'a mut State,
        store: &'a dyn Store,
        now: u64,
    ) -> Self {
        let (grant, effects, walk, watch) = Default::default();
        Self { pipeline, state, store, now, grant, effects, walk, watch }
    }

    /// Gives the engine the project's files, before anything else. `dead` are jobs that left no result.
    pub fn watch(&mut self, files: &'a dyn Files, dead: &[u32]) {
        work::watch::begin(self, files, dead);
    }

    pub fn view(&self) -> View<'_> {
        View { pipeline: self.pipeline, state: self.state, store: self.store }
    }

    pub fn emit(&mut self, event: Event) {
        self.state.apply(&event, self.now);
        self.effects.events.push(event);
    }

    fn tell(&mut self, notice: Notice) {
        self.effects.notices.push(notice);
    }

    fn locate(&self, at: &Address) -> Option<Rc<Place<'a>>> {
        locate(self.pipeline, at)
    }

    /// Ends the per-step questions and the reviews until the run halts.
    pub fn waive(&mut self) {
        if !self.state.waived {
            self.emit(Event::Waived);
        }
    }

    pub fn configure(&mut self, settings: Settings) {
        if settings != self.state.settings {
            self.emit(Event::Configured(settings));
        }
    }

    pub fn answer(&mut self, number: u32, answer: &Answer, consent: Consent) -> Result<()> {
        work::answer::accept(self, number, answer, consent)
    }

    pub fn finish_job(&mut self, number: u32, result: JobResult) {
        work::command::finish(self, number, result);
    }

    pub fn finish_agent(&mut self, number: u32, result: AgentResult) -> Result<()> {
        work::delegate::finish(self, number, result)
    }

    pub fn finish_undo(&mut self, number: u32, result: Result<UndoResult>) {
        work::undo::finish(self, number, result);
    }

    /// For a job whose process is gone and left no result. Only `--retry` runs it again.
    pub fn interrupt(&mut self, number: u32) {
        work::command::interrupt(self, number);
    }

    /// The engine's own pipeline is the new one, and `plan` its source. A resume must follow.
    pub fn take_edit(&mut self, old: &Pipeline, plan: Blob, params: Arguments) {
        recover::take_edit(self, old, plan, params);
    }

    pub fn resume(&mut self, take_up: &TakeUp) -> Result<()> {
        recover::take_up(self, take_up)
    }

    pub fn cancel(&mut self, owner: Owner) -> Result<()> {
        recover::cancel(self, owner)
    }

    /// Records results that are known only from a state file, so without their outputs.
    pub fn adopt(&mut self, rows: &[(String, Standing)], recovery: &Recovery) {
        recover::adopt(self, rows, recovery);
    }

    /// Opens all that may be open now.
    pub fn advance(&mut self) -> Result<()> {
        walk::advance(self)
    }

    pub fn into_effects(self) -> Effects {
        self.effects
    }
}
