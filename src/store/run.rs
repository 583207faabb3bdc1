//! One stored run: looking at it, and changing it under its lock.

use std::collections::HashMap;
use std::fs::File;
use std::rc::Rc;

use super::claim::{Claim, Running};
use super::folder::{Folder, Lock};
use super::journal::{self, Bookmark};
use super::replay::{Replay, RunSummary};
use super::state_file;
use crate::definition::{Arguments, Pipeline, Plan};
use crate::engine::{Blob, Effects, Engine, Event, Grant, RunStatus, Start, State, View};
use crate::error::{Error, IoContext, Result};
use crate::exec::{Witness, Workplace};
use crate::project::Project;
use crate::sys::files::sync_folder;
use crate::sys::now;

pub struct Run {
    pub(super) folder: Folder,
    replay: Replay,
    pipeline: Rc<Pipeline>,
    /// The plan that `pipeline` was read from.
    plan: Blob,
    /// Whether the state has events that the journal has not.
    is_ahead: bool,
    /// Work that other processes are doing.
    running: Vec<Running>,
    pub(super) claims: HashMap<u32, Rc<Claim>>,
    /// Under `run`, this process does the agent's part too.
    pub claims_every_ticket: bool,
}

/// A pipeline as its file is now, for a run to start from or carry on with.
pub struct BoundPipeline {
    pub pipeline: Rc<Pipeline>,
    pub plan: Plan,
    pub params: Arguments,
}

impl Folder {
    fn read_plan(&self, state: &State) -> Option<Plan> {
        serde_json::from_slice(&state.start.plan.bytes(self).ok()?).ok()
    }

    fn keep_plan(&self, plan: &Plan) -> Result<Blob> {
        Blob::keep(self, &serde_json::to_vec(plan).unwrap_or_default())
    }

    fn read_pipeline(&self, state: &State) -> Result<Rc<Pipeline>> {
        let pipeline = self.read_plan(state).and_then(|plan| plan.pipeline(&state.start.pipeline));
        pipeline.ok_or_else(|| Error::PlanLost { run: self.id.clone() })
    }
}

/// The commands that the journal has open and nothing is running any more.
pub(super) fn dead_commands(state: &State, running: &[Running]) -> Vec<u32> {
    let commands = state
        .tickets
        .iter()
        .filter(|(_, ticket)| ticket.work.is_command())
        .map(|(number, _)| *number);
    commands.filter(|number| running.iter().all(|alive| alive.ticket != *number)).collect()
}

impl Run {
    /// A run that is in no journal yet.
    pub(super) fn unstored(folder: Folder, pipeline: Rc<Pipeline>) -> Self {
        let (replay, plan, running, claims) = Default::default();
        Self {
            folder,
            replay,
            pipeline,
            plan,
            is_ahead: false,
            running,
            claims,
            claims_every_ticket: false,
        }
    }

    pub(super) fn open(folder: Folder, mut replay: Replay) -> Result<Self> {
        let lock = folder.lock(false)?;
        replay.catch_up(&folder, &lock.journal)?;
        let (pipeline, plan) =
            (folder.read_pipeline(&replay.state)?, replay.state.start.plan.clone());
        if replay.state.ending.is_none() {
            folder.mend_spare(&lock.journal, &replay.position);
        }
        let mut run = Self { replay, plan, ..Self::unstored(folder, pipeline) };
        run.see_dead_commands();
        Ok(run)
    }

    pub fn id(&self) -> &str {
        &self.folder.id
    }

    pub fn project(&self) -> &Project {
        &self.folder.project
    }

    pub fn state(&self) -> &State {
        &self.replay.state
    }

    pub fn view(&self) -> View<'_> {
        View { pipeline: &self.pipeline, state: &self.replay.state, store: &self.folder }
    }

    pub fn workplace(&self) -> Workplace {
        Workplace { root: self.project().root.clone(), store: Rc::new(self.folder.clone()) }
    }

    pub fn witness(&self, ticket: u32) -> Option<Rc<dyn Witness>> {
        Some(self.claims.get(&ticket)?.clone())
    }

    pub fn running_elsewhere(&self) -> &[Running] {
        &self.running
    }

    pub fn status(&self) -> RunStatus {
        if self.running.is_empty() { self.state().status() } else { RunStatus::Busy }
    }

    pub fn record(&self) -> RunSummary {
        RunSummary::of(self.state(), self.status())
    }

    /// Grows with every change.
    pub fn progress(&self) -> usize {
        self.replay.position.lines
    }

    pub fn is_edited_by(&self, edit: &BoundPipeline) -> bool {
        edit.params != self.state().start.params || !self.has_plan(&edit.plan)
    }

    /// A run that is not stored has only ever seen the file as it is.
    pub fn has_plan(&self, plan: &Plan) -> bool {
        self.progress() == 0 || self.folder.read_plan(self.state()).as_ref() == Some(plan)
    }

    /// Reads the whole journal, for what the state does not keep.
    pub fn each_event(&self, visit: impl FnMut(&Event, u64)) -> Result<()> {
        let lock = self.folder.lock(false)?;
        self.folder.read_journal(&lock.journal, &mut Bookmark::default(), visit)?;
        // The caller may vouch for a line whose writer died before it was flushed.
        let _ = lock.journal.sync_data();
        Ok(())
    }

    fn catch_up(&mut self, journal: &File) -> Result<()> {
        if std::mem::take(&mut self.is_ahead) {
            self.replay.forget();
        }
        self.replay.catch_up(&self.folder, journal)?;
        if self.plan != self.state().start.plan {
            self.pipeline = self.folder.read_pipeline(self.state())?;
            self.plan = self.state().start.plan.clone();
        }
        Ok(())
    }

    /// Notes what is alive, and returns the commands that are not.
    fn survey(&mut self) -> Vec<u32> {
        let is_all_mine =
            self.state().tickets.keys().all(|number| self.claims.contains_key(number));
        self.running = if is_all_mine { Vec::new() } else { self.folder.running(self.state()) };
        self.running.retain(|alive| !self.claims.contains_key(&alive.ticket));
        let mut dead = dead_commands(self.state(), &self.running);
        dead.retain(|number| !self.claims.contains_key(number));
        dead
    }

    fn see_dead_commands(&mut self) {
        let dead = self.survey();
        if !dead.is_empty() {
            let at = self.state().updated_at;
            self.imagine(at, |engine| dead.into_iter().for_each(|number| engine.interrupt(number)));
        }
    }

    /// Changes the state in memory only.
    pub(super) fn imagine(&mut self, at: u64, act: impl FnOnce(&mut Engine)) {
        act(&mut Engine::new(&self.pipeline, &mut self.replay.state, &self.folder, at));
        self.is_ahead = true;
    }

    /// Brings the state up to date, and returns the lock under which it stays so.
    pub fn look(&mut self) -> Result<Lock> {
        self.look_under(self.folder.lock(false)?)
    }

    fn look_under(&mut self, lock: Lock) -> Result<Lock> {
        self.catch_up(&lock.journal)?;
        self.see_dead_commands();
        Ok(lock)
    }

    /// Writes the first line of a new run's journal, under the project's lock.
    pub(super) fn store(
        &mut self,
        mut start: Start,
        plan: &Plan,
        grant: &mut Grant,
        act: impl FnOnce(&mut Engine),
    ) -> Result<Effects> {
        let store = || {
            let path = self.folder.journal();
            let journal =
                self.folder.create_for(|| File::create_new(&path)).doing("write", &path)?;
            journal.lock().doing("lock", &path)?;
            start.plan = self.folder.keep_plan(plan)?;
            self.plan = start.plan.clone();
            self.replay.forget();
            sync_folder(&self.folder.path).doing("write in", &self.folder.path)?;
            self.commit(&journal, grant, |engine| {
                engine.emit(Event::Started(start));
                act(engine);
                Ok(())
            })
        };
        store().inspect_err(|_| drop(self.folder.remove()))
    }

    /// Lets `act` change the run, moves the run on, and returns once all of that is on disk.
    pub fn change(
        &mut self,
        grant: &mut Grant,
        edit: Option<&BoundPipeline>,
        act: impl FnOnce(&mut Engine, &[Running]) -> Result<()>,
    ) -> Result<Effects> {
        let lock = self.folder.lock(true)?;
        self.catch_up(&lock.journal)?;
        let (dead, running) = (self.survey(), self.running.clone());
        let edit = edit.filter(|edit| running.is_empty() && self.is_edited_by(edit));
        let old = self.pipeline.clone();
        if let Some(edit) = edit {
            self.plan = self.folder.keep_plan(&edit.plan)?;
            self.pipeline = edit.pipeline.clone();
        }
        let plan = edit.map(|edit| (self.plan.clone(), edit.params.clone()));
        self.commit(&lock.journal, grant, |engine| {
            dead.into_iter().for_each(|number| engine.interrupt(number));
            if let Some((plan, params)) = plan {
                engine.take_edit(&old, plan, params);
            }
            act(engine, &running)
        })
    }

    fn commit(
        &mut self,
        journal: &File,
        grant: &mut Grant,
        act: impl FnOnce(&mut Engine) -> Result<()>,
    ) -> Result<Effects> {
        let (at, ppid) = (now(), self.state().start.owner.ppid);
        self.is_ahead = true;
        let mut engine = Engine::new(&self.pipeline, &mut self.replay.state, &self.folder, at);
        engine.grant = grant.clone();
        act(&mut engine)?;
        engine.advance()?;
        *grant = std::mem::take(&mut engine.grant);
        let effects = engine.into_effects();

        self.folder.create_for(|| Ok(())).doing("write in", &self.folder.path)?;
        let tickets = self.state().tickets.iter().filter(|(number, ticket)| {
            let is_job =
                ticket.work.is_command() && effects.jobs.iter().any(|job| job.ticket == **number);
            is_job
                || (self.claims_every_ticket
                    && !ticket.work.is_command()
                    && !self.claims.contains_key(number))
        });
        let claims = tickets
            .map(|(&number, _)| Ok((number, self.folder.claim(number)?)))
            .collect::<Result<Vec<_>>>()?;
        if !effects.events.is_empty() {
            let addition = journal::encode(&mut self.replay.position, at, &effects.events)
                .and_then(|addition| addition.append_to(journal).map(|()| addition))
                .doing("write", &self.folder.journal())?;
            self.folder.add_to_spare(journal, &addition, &self.replay.position);
        }
        self.is_ahead = false;

        for (number, mut claim) in claims {
            self.folder.claim_in_spare(number, &mut claim);
            self.claims.insert(number, Rc::new(claim));
        }
        self.claims.retain(|number, _| self.replay.state.tickets.contains_key(number));
        self.tidy(ppid);
        Ok(effects)
    }

    /// Brings all that follows from the journal into line with it. None of it may fail a change that is on disk.
    fn tidy(&mut self, former_ppid: u32) {
        let start = &self.state().start;
        if former_ppid != start.owner.ppid {
            state_file::remove(&start.pipeline, former_ppid, &start.run);
        }
        let ended = self.state().ending.map(|_| self.record());
        if let Some(record) = ended.filter(RunSummary::is_finished) {
            let _ = self.folder.mark_finished(&record);
        }
        self.replay.save_checkpoint_if_due(&self.folder);
    }

    /// Writes or removes the state file. Under the lock, so that no older state can overwrite a newer.
    pub fn publish(&mut self) {
        // To restore the run now would get in the way of a command that is removing it.
        let lock = match self.claims.is_empty() {
            true => self.folder.lock(false).map(Some),
            false => self.folder.lock_if_there(false),
        };
        if let Ok(Some(lock)) = lock
            && let Ok(_lock) = self.look_under(lock)
        {
            state_file::write(self.view(), self.project());
        }
    }
}
