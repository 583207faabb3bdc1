//! The state machine. Time, answers and the results of commands come in as data; events go out.

mod action;
mod address;
mod adopt;
mod advance;
mod ahead;
mod answer;
mod edit;
mod event;
mod fill;
mod group;
mod items;
mod job;
mod node;
mod output;
mod overview;
mod parts;
mod place;
mod resume;
mod settle;
mod skip;
mod snapshot;
mod state;
mod ticket;
mod usage;
mod values;

use std::collections::BTreeSet;

pub use action::{Action, ActionKind, Input};
pub use address::Address;
pub use ahead::Release;
pub use answer::{Answer, Reported};
pub use event::{Ending, Event, Halt, HaltCause, Origin, Outcome, Owner, Start, Ticket, Work};
pub use job::{Exit, Job, JobResult};
pub use node::StepState;
pub use output::{Blob, Excerpt, INLINE_BYTES, Output, Store};
pub use overview::{Heading, Row, RunStatus, Standing};
pub use resume::Resumption;
pub use settle::NO_SUMMARY;
pub use snapshot::{FileChange, FileVersion, Snapshot};
pub use state::State;
pub use usage::Usage;
pub use values::KnownParams;

use crate::definition::Pipeline;

/// A run, to be read.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub pipeline: &'a Pipeline,
    pub state: &'a State,
    pub store: &'a dyn Store,
}

/// A run, during one change. If a call fails, the state is spoilt and must be thrown away.
pub struct Engine<'a> {
    pipeline: &'a Pipeline,
    state: &'a mut State,
    store: &'a dyn Store,
    now: u64,
    pub grant: Grant,
    effects: Effects,
    walk: advance::Walk,
}

/// The commands that this call may start.
#[derive(Clone, Debug, Default)]
pub enum Grant {
    #[default]
    Nothing,
    Only(BTreeSet<String>),
    Everything,
}

/// What a change asks of its driver: record the events, then start the jobs and tell the user.
#[derive(Default)]
pub struct Effects {
    pub events: Vec<Event>,
    pub jobs: Vec<Job>,
    pub notices: Vec<Notice>,
}

#[derive(Debug, PartialEq)]
pub enum Notice {
    Step(Heading),
    Done { at: Address, summary: String },
    Skipped { at: Address, reason: String },
    Retry { at: Address, error: String, attempt: u32, attempts: u32 },
    Failed { at: Address, error: String, detail: Option<String>, continues: bool },
}

impl<'a> Engine<'a> {
    /// `now` is in milliseconds since 1970. It is recorded, and never decides anything.
    pub fn new(
        pipeline: &'a Pipeline,
        state: &'a mut State,
        store: &'a dyn Store,
        now: u64,
    ) -> Self {
        let (grant, effects, walk) = Default::default();
        Self { pipeline, state, store, now, grant, effects, walk }
    }

    pub fn view(&self) -> View<'_> {
        View { pipeline: self.pipeline, state: self.state, store: self.store }
    }

    pub fn emit(&mut self, event: Event) {
        self.state.apply(&event, self.now);
        self.effects.events.push(event);
    }

    /// Ends the per-step questions until the run halts.
    pub fn waive(&mut self) {
        if !self.state.waived {
            self.emit(Event::Waived);
        }
    }

    pub fn into_effects(self) -> Effects {
        self.effects
    }
}
