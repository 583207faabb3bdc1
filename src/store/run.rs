//! One stored run: looking at it, and changing it under its lock.

use std::path::Path;
use std::rc::Rc;

use super::claim::{Claims, Running};
use super::folder::Folder;
use super::journal::Bookmark;
use super::journal_file::{JournalFile, Lock};
use super::plan::{BoundPipeline, StoredPlan};
use super::replay::Replay;
use super::{RunFiles, RunSummary, Runs, reusable, runs_folder, signpost, state_file, worktree};
use crate::definition::{Pipeline, Plan};
use crate::engine::TakeUp;
use crate::engine::Ticket;
use crate::engine::{
    Effects, Engine, Event, Files, Grant, Job, Rehearsal, RunStatus, Start, State, View, Worktree,
};
use crate::error::{Error, IoContext, Result};
use crate::exec::{Witness, Workplace, learn_secrets};
use crate::project::Project;
use crate::sys::log::OrLog;
use crate::sys::now;

pub struct Run {
    folder: Folder,
    /// The journal as it was last locked. It stays open, so that it can be put back.
    journal: Option<Rc<JournalFile>>,
    replay: Replay,
    pipeline: Rc<Pipeline>,
    /// The plan that `pipeline` was read from.
    plan: StoredPlan,
    /// Whether the state has events that the journal has not.
    is_ahead: bool,
    claims: Claims,
    /// Whether this call has ended the run, and has yet to tell the project's other runs.
    has_just_ended: bool,
    has_scratch: bool,
    /// Under `run`, this process does the agent's part too.
    pub claims_every_ticket: bool,
}

impl Run {
    /// A run that is in no journal yet.
    pub(super) fn unstored(folder: Folder, pipeline: Rc<Pipeline>) -> Self {
        let (replay, plan, claims) = Default::default();
        Self {
            folder,
            journal: None,
            replay,
            pipeline,
            plan,
            is_ahead: false,
            claims,
            has_just_ended: false,
            has_scratch: false,
            claims_every_ticket: false,
        }
    }

    pub(super) fn open(folder: Folder, mut replay: Replay) -> Result<Self> {
        let lock = Lock::of(&folder, false)?;
        replay.catch_up(&folder, &lock)?;
        let (plan, pipeline) = StoredPlan::read(&folder, &replay.state.start)?;
        let journal = Some(lock.journal().clone());
        let mut run = Self { journal, replay, plan, ..Self::unstored(folder, pipeline) };
        learn_secrets(run.view().variables_with_secrets());
        run.see_dead_commands();
        Ok(run)
    }

    pub fn id(&self) -> &str {
        &self.folder.id
    }

    pub fn project(&self) -> &Project {
        &self.folder.project
    }

    pub fn folder(&self) -> &Folder {
        &self.folder
    }

    pub fn state(&self) -> &State {
        &self.replay.state
    }

    pub fn view(&self) -> View<'_> {
        View { pipeline: &self.pipeline, state: &self.replay.state, store: &self.folder }
    }

    /// Where its commands and agents work.
    pub fn root(&self) -> &Path {
        let worktree = self.state().start.worktree.as_ref();
        worktree.map_or(&self.project().root, |worktree| worktree.root.as_ref())
    }

    /// Refuses a run that has nowhere to work.
    pub fn require_root(&self) -> Result<()> {
        match &self.state().start.worktree {
            Some(Worktree { top, .. }) if !self.root().exists() => {
                let is_over = self.state().is_concluded();
                Err(Error::WorktreeGone { run: self.id().into(), top: top.clone(), is_over })
            }
            _ => Ok(()),
        }
    }

    pub fn files(&self) -> RunFiles {
        RunFiles::new(self.root().into(), self.folder.snapshots())
    }

    /// Only to make patches with. They need git's objects, which outlast a worktree.
    pub fn past_files(&self) -> RunFiles {
        let root = if self.root().exists() { self.root() } else { &self.project().root };
        RunFiles::new(root.into(), self.folder.snapshots())
    }

    /// Unlike `git status`, this sees a file that git was told to overlook.
    pub(super) fn has_changed_files(&self) -> bool {
        let watched = &self.state().watched;
        let (Some(first), Some(latest)) = (&watched.first, &watched.latest) else { return false };
        self.files().compare(first, latest).is_ok_and(|changes| !changes.is_empty())
    }

    /// What a resume would come to, with nothing granted. The run stays as it is.
    pub fn rehearse(&self, edited: Option<&Pipeline>, take_up: &TakeUp) -> Result<Rehearsal> {
        if self.journal.is_none() {
            return Rehearsal::of(self.view(), None, edited, take_up);
        }
        let _lock = Lock::of(&self.folder, true).ok();
        Rehearsal::of(self.view(), Some(&self.files()), edited, take_up)
    }

    /// Records what the open work has changed so far, and moves nothing on.
    pub fn observe(&mut self) -> Result<()> {
        let lock = self.lock(true)?;
        self.catch_up(&lock)?;
        let (dead, files) = (self.claims.survey(&self.folder, &self.replay.state), self.files());
        self.is_ahead = true;
        let mut engine = Engine::new(&self.pipeline, &mut self.replay.state, &self.folder, now());
        engine.watch(&files, &dead);
        lock.append(&mut self.replay.position, now(), &engine.into_effects().events)?;
        self.is_ahead = false;
        Ok(())
    }

    pub fn workplace(&self) -> Workplace {
        Workplace { root: self.root().into(), store: Rc::new(self.folder.clone()) }
    }

    pub fn witness(&self, ticket: u32) -> Option<Rc<dyn Witness>> {
        self.claims.witness(ticket)
    }

    pub fn running_elsewhere(&self) -> &[Running] {
        self.claims.elsewhere()
    }

    pub fn status(&self) -> RunStatus {
        if self.running_elsewhere().is_empty() { self.state().status() } else { RunStatus::Busy }
    }

    pub fn summary(&self) -> RunSummary {
        RunSummary::of(self.state(), self.status())
    }

    pub fn journal_lines(&self) -> usize {
        self.replay.position.lines
    }

    pub fn is_edited_by(&self, edit: &BoundPipeline) -> bool {
        edit.params != self.state().start.params || !self.has_plan(&edit.plan)
    }

    /// A run that is not stored has only ever seen the file as it is.
    pub fn has_plan(&self, plan: &Plan) -> bool {
        self.journal_lines() == 0 || self.plan.parse().as_ref() == Some(plan)
    }

    /// Reads the whole journal, for what the state does not keep.
    pub fn each_event(&self, visit: impl FnMut(&Event, u64)) -> Result<()> {
        let lock = Lock::of(&self.folder, false)?;
        lock.read(&mut Bookmark::default(), visit)?;
        // The caller may vouch for what it has read.
        lock.sync();
        Ok(())
    }

    /// A call that works on the run puts it back if it was removed. One that only looks does not.
    fn lock(&mut self, writes: bool) -> Result<Lock> {
        let Some(held) = self.journal.clone() else { return Lock::of(&self.folder, writes) };
        if (held.is_writable || !writes)
            && let Some(lock) = held.lock(writes)?
        {
            return Ok(lock);
        }
        let is_working = writes || held.is_writable;
        let mut lock = Lock::of(&self.folder, is_working);
        // More than once, since a command that is still running may remove it again.
        for _ in 0..5 {
            let is_removed = matches!(lock, Err(Error::RunNotFound { .. }));
            if is_removed && is_working && self.state().ending.is_none() {
                self.put_back(&held).doing("restore", &self.folder.path)?;
                lock = Lock::of(&self.folder, true);
            }
        }
        let lock = lock?;
        if !lock.journal().is_same_as(&held) {
            self.replay.forget();
        }
        self.journal = Some(lock.journal().clone());
        Ok(lock)
    }

    /// The journal comes last, so that no other call finds it without the rest. Other outputs are lost.
    fn put_back(&self, journal: &JournalFile) -> std::io::Result<()> {
        self.plan.put_back(&self.folder)?;
        self.folder.create_scratch().or_log("put the scratch folder back");
        self.claims.put_back(&self.folder)?;
        journal.put_back()
    }

    fn catch_up(&mut self, lock: &Lock) -> Result<()> {
        if std::mem::take(&mut self.is_ahead) {
            self.replay.forget();
        }
        self.replay.catch_up(&self.folder, lock)?;
        if self.plan.blob != self.state().start.plan {
            (self.plan, self.pipeline) = StoredPlan::read(&self.folder, &self.state().start)?;
        }
        Ok(())
    }

    fn see_dead_commands(&mut self) {
        let dead = self.claims.survey(&self.folder, &self.replay.state);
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
        let lock = self.lock(false)?;
        self.catch_up(&lock)?;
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
        let made = start.worktree.clone();
        let store = || {
            self.journal = Some(JournalFile::create(&self.folder)?);
            let lock = self.lock(true)?;
            self.plan = StoredPlan::write(&self.folder, plan)?;
            start.plan = self.plan.blob.clone();
            self.replay.forget();
            // The first snapshot is of the run's root, which must be known before the event is.
            self.replay.state.start.worktree = made.clone();
            self.commit(&lock, grant, &[], |engine| {
                engine.emit(Event::Started(start));
                act(engine);
                Ok(())
            })
        };
        let stored = store();
        if stored.is_err() {
            self.folder.remove().or_log("remove a run that could not begin");
            if let Some(made) = &made {
                worktree::remove_if_unused(&self.folder, made).or_log("remove the worktree");
            }
        }
        stored
    }

    /// Lets `act` change the run, moves the run on, and returns once all of that is on disk.
    pub fn change(
        &mut self,
        grant: &mut Grant,
        edit: Option<&BoundPipeline>,
        act: impl FnOnce(&mut Engine, &[Running]) -> Result<()>,
    ) -> Result<Effects> {
        let lock = self.lock(true)?;
        self.catch_up(&lock)?;
        let (dead, running) = (
            self.claims.survey(&self.folder, &self.replay.state),
            self.running_elsewhere().to_vec(),
        );
        let edit = edit.filter(|edit| running.is_empty() && self.is_edited_by(edit));
        let old = self.pipeline.clone();
        if let Some(edit) = edit {
            self.plan = StoredPlan::write(&self.folder, &edit.plan)?;
            self.pipeline = edit.pipeline.clone();
        }
        let plan = edit.map(|edit| (self.plan.blob.clone(), edit.params.clone()));
        self.commit(&lock, grant, &dead, |engine| {
            dead.iter().for_each(|number| engine.interrupt(*number));
            if let Some((plan, params)) = plan {
                engine.take_edit(&old, plan, params);
            }
            act(engine, &running)
        })
    }

    fn commit(
        &mut self,
        lock: &Lock,
        grant: &mut Grant,
        dead: &[u32],
        act: impl FnOnce(&mut Engine) -> Result<()>,
    ) -> Result<Effects> {
        let (at, ppid, files) = (now(), self.state().start.owner.ppid, self.files());
        self.is_ahead = true;
        let mut engine = Engine::new(&self.pipeline, &mut self.replay.state, &self.folder, at);
        engine.grant = grant.clone();
        engine.watch(&files, dead);
        act(&mut engine)?;
        engine.advance()?;
        *grant = std::mem::take(&mut engine.grant);
        let effects = engine.into_effects();

        let Replay { state, position, .. } = &mut self.replay;
        if !self.has_scratch && !state.tickets.is_empty() {
            self.folder.create_scratch()?;
            self.has_scratch = true;
        }
        let is_ours = |(number, ticket): &(&u32, &Ticket)| {
            if ticket.is_job() {
                effects.jobs.iter().any(|job| job.ticket == **number)
            } else {
                self.claims_every_ticket
            }
        };
        let ours = Vec::from_iter(state.tickets.iter().filter(is_ours).map(|(number, _)| *number));
        self.claims
            .renew(&self.folder, state, &ours, || lock.append(position, at, &effects.events))?;
        self.is_ahead = false;
        let is_new =
            matches!(effects.events.first(), Some(Event::Started(_) | Event::Edited { .. }));
        if is_new || effects.jobs.iter().any(Job::has_secrets) {
            learn_secrets(self.view().variables_with_secrets());
        }
        self.has_just_ended |= effects.events.iter().any(|event| matches!(event, Event::Ended(_)));
        for (key, result) in &effects.reusable {
            reusable::offer(&self.folder, key, result.as_ref()).or_log("keep a result for reuse");
        }
        self.tidy(ppid);
        Ok(effects)
    }

    /// Brings all that follows from the journal into line with it. None of it may fail a change that is on disk.
    fn tidy(&mut self, former_ppid: u32) {
        let start = &self.state().start;
        if former_ppid != start.owner.ppid {
            state_file::remove(&self.folder, &start.pipeline, former_ppid);
        }
        if self.state().ending.is_some() {
            self.summary().keep_if_finished(&self.folder);
        }
        self.replay.save_checkpoint_if_due(&self.folder);
    }

    /// Brings what lies outside the run's folder up to date: the state file, the signpost and git's rules.
    pub fn publish(&mut self) {
        // To put the run back now would get in the way of a command that is removing it.
        if self.claims.has_own() && !self.folder.journal().exists() {
            return;
        }
        // Under the lock, so that no older state can overwrite a newer.
        let Some(lock) = self.look().or_log("look at the run") else { return };
        state_file::write(&self.folder, self.view());
        drop(lock);
        signpost::put_up(self.id(), self.project());
        runs_folder::renew(self.project());
        if std::mem::take(&mut self.has_just_ended) {
            Runs::of(self.project()).after_end_of(self);
        }
    }
}
