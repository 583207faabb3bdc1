//! The runs of a project: finding, choosing and removing them.

use std::fs::File;

use super::BoundPipeline;
use super::folder::{Folder, Lock, is_run_id, run_id};
use super::replay::{Replay, RunSummary};
use super::run::dead_commands;
use super::{Run, shelf, state_file};
use crate::definition::Mode;
use crate::engine::{Blob, Effects, Ending, Event, Grant, Owner, RunStatus, Start};
use crate::error::{Error, IoContext, Result};
use crate::project::Project;
use crate::project::current_folder;
use crate::sys::files::names_in;

const FINISHED_RUNS_KEPT: usize = 100;

pub enum Choice {
    None,
    One(RunSummary),
    Several(Vec<RunSummary>),
}

impl Choice {
    /// This conversation's only run, else the only one. A run that cannot be read hides no other.
    pub fn among(records: &[RunSummary], caller: &Owner) -> Self {
        let only = |fits: &dyn Fn(&RunSummary) -> bool| match records
            .iter()
            .filter(|record| fits(record))
            .collect::<Vec<_>>()[..]
        {
            [record] => Some(Self::One(record.clone())),
            _ => None,
        };
        only(&|record| record.status.is_some() && record.owner == *caller)
            .or_else(|| only(&|record| record.status.is_some()))
            .or_else(|| only(&|_| true))
            .unwrap_or_else(|| {
                if records.is_empty() { Self::None } else { Self::Several(records.into()) }
            })
    }
}

impl Folder {
    /// None if the run never began. The lock is for what the caller does with the record.
    fn record(&self, mut replay: Replay) -> Option<(RunSummary, Option<Lock>)> {
        let read =
            self.lock(false).and_then(|lock| replay.catch_up(self, &lock.journal).map(|()| lock));
        let state = &replay.state;
        match read {
            Ok(lock) => {
                let running = self.running(state);
                let status = match (running.is_empty(), dead_commands(state, &running).is_empty()) {
                    (false, _) => RunStatus::Busy,
                    (true, false) => RunStatus::Halted,
                    (true, true) => state.status(),
                };
                Some((RunSummary::of(state, status), Some(lock)))
            }
            Err(Error::RunNotFound { .. }) => None,
            Err(why) => {
                let record = RunSummary::of(state, RunStatus::Halted);
                Some((
                    RunSummary {
                        run: self.id.clone(),
                        status: None,
                        error: Some(why.to_string()),
                        ..record
                    },
                    None,
                ))
            }
        }
    }

    /// False for what is left of a `start` that was killed before it replied.
    pub(super) fn has_begun(&self) -> bool {
        self.last_record().is_some()
    }

    fn last_record(&self) -> Option<RunSummary> {
        self.finished_record().or_else(|| Some(self.record(Replay::default())?.0))
    }
}

fn newest_first(mut records: Vec<RunSummary>) -> Vec<RunSummary> {
    records.sort_by(|a, b| (b.updated_at, &b.run).cmp(&(a.updated_at, &a.run)));
    records
}

impl Project {
    /// The project that has this run: around the current folder, else wherever the run was last changed.
    pub fn with_run(id: &str) -> Option<Self> {
        if !is_run_id(id) {
            return None;
        }
        let here = current_folder().unwrap_or_default();
        let around = || here.ancestors().map(|folder| Self { root: folder.into() });
        around().find(|project| Folder::of(project, id).has_journal()).or_else(|| {
            let mut projects = shelf::projects_with(id);
            projects.sort_by_key(|project| !here.starts_with(&project.root));
            projects.into_iter().find(|project| Folder::of(project, id).exists())
        })
    }

    /// Begins a run of the pipeline in `file`. Unless `beside_others`, an unfinished one refuses it.
    pub fn begin_run(
        &self,
        file: &str,
        bound: BoundPipeline,
        mode: Option<Mode>,
        owner: Owner,
        grant: &mut Grant,
        beside_others: bool,
    ) -> Result<(Run, Effects)> {
        let _lock = self.lock()?;
        let (ended, open): (Vec<_>, Vec<_>) = self
            .unfinished()
            .into_iter()
            .filter(|record| record.file == file)
            .partition(|record| record.has_ended());
        let BoundPipeline { pipeline, plan, params } = bound;
        if let Some(record) = open.first().filter(|_| !beside_others) {
            let (pipeline, run) = (pipeline.name.clone(), record.run.clone());
            return Err(Error::AlreadyRunning { pipeline, run, headless: owner.headless });
        }
        let mut run = Run::unstored(self.unused_folder(), pipeline.clone());
        run.claims_every_ticket = owner.headless;
        let (id, pipeline) = (run.id().into(), pipeline.name.clone());
        let start =
            Start { run: id, pipeline, file: file.into(), plan: Blob::Lost, params, mode, owner };
        let effects = run.store(start, &plan, grant, |_| {})?;
        for record in ended {
            let _ = self.retire(&record.run);
        }
        Ok((run, effects))
    }

    pub fn open(&self, id: &str) -> Result<Run> {
        Run::open(Folder::of(self, id), Replay::default())
    }

    /// Reads every line of the journal, and keeps every item's result.
    pub fn open_whole(&self, id: &str) -> Result<Run> {
        Run::open(Folder::of(self, id), Replay::whole())
    }

    fn folders(&self) -> impl Iterator<Item = Folder> {
        let names =
            self.check_runs_folder().into_iter().flat_map(|()| names_in(&self.runs_folder()));
        names.filter(|name| is_run_id(name)).map(|id| Folder::of(self, &id))
    }

    /// Brings back the unfinished runs that a step such as `git clean` removed.
    pub fn restore_runs(&self) {
        for id in shelf::runs_of(self) {
            Folder::of(self, &id).exists();
        }
    }

    pub(super) fn unused_folder(&self) -> Folder {
        let mut random = fastrand::Rng::new();
        loop {
            let folder = Folder::of(self, &run_id(&mut random));
            if !folder.path.exists() && shelf::projects_with(&folder.id).is_empty() {
                return folder;
            }
        }
    }

    /// Keeps other calls from starting or deleting runs until it is dropped.
    pub fn lock(&self) -> Result<File> {
        let lock = || {
            self.create_runs_folder()?;
            let folder = File::open(self.runs_folder())?;
            folder.lock().map(|()| folder)
        };
        lock().doing("write in", &self.state_folder())
    }

    /// The runs that `resume` can take up, newest first.
    pub fn unfinished(&self) -> Vec<RunSummary> {
        let unmarked = self.folders().filter(|folder| !folder.is_marked_finished());
        let records = unmarked.filter_map(|folder| {
            let (record, _lock) = folder.record(Replay::default())?;
            if record.is_finished() {
                let _ = folder.mark_finished(&record);
            }
            Some(record).filter(|record| !record.is_finished())
        });
        newest_first(records.collect())
    }

    pub fn history(&self) -> Vec<RunSummary> {
        newest_first(self.folders().filter_map(|folder| folder.last_record()).collect())
    }

    /// Takes a run that ended with failures off the list of unfinished ones, unless it was resumed since.
    pub fn retire(&self, id: &str) -> Result<()> {
        let folder = Folder::of(self, id);
        match folder.record(Replay::default()) {
            Some((record, _lock)) if record.has_ended() => folder.mark_finished(&record),
            _ => Ok(()),
        }
    }

    /// Cancels a run that cannot be opened, and leaves its journal as it is.
    pub fn give_up(&self, id: &str) -> Result<RunSummary> {
        let folder = Folder::of(self, id);
        let (mut record, _lock) =
            folder.record(Replay::whole()).ok_or_else(|| Error::RunNotFound { name: id.into() })?;
        if !record.has_ended() {
            record.status = Some(RunStatus::Ended(Ending::Cancelled));
        }
        folder.mark_finished(&record).map(|()| record)
    }

    /// Ends the runs of a pipeline that is about to be deleted, without their `finally` steps.
    pub fn end_runs_of(&self, file: &str) -> Result<()> {
        self.restore_runs();
        let records: Vec<_> =
            self.unfinished().into_iter().filter(|record| record.file == file).collect();
        let mut runs = Vec::new();
        for record in &records {
            match self.open(&record.run) {
                Ok(run) if !record.has_ended() => {
                    run.running_elsewhere().first().map_or(Ok(()), |alive| Err(alive.refusal()))?;
                    runs.push(run);
                }
                _ => {}
            }
        }
        for run in &mut runs {
            run.change(&mut Grant::Nothing, None, |engine, running| {
                if let Some(alive) = running.first() {
                    return Err(alive.refusal());
                }
                if engine.view().state.ending.is_none() {
                    engine.emit(Event::Ended(Ending::Cancelled));
                }
                Ok(())
            })?;
        }
        records.iter().try_for_each(|record| self.give_up(&record.run).map(drop))
    }

    /// Removes finished runs but the newest `kept`, and says how many went.
    fn remove_finished(&self, kept: usize) -> Result<usize> {
        if self.folders().count() <= kept {
            return Ok(0);
        }
        let marked = self.folders().filter(Folder::is_marked_finished);
        let finished = newest_first(marked.filter_map(|folder| folder.last_record()).collect());
        let mut removed = 0;
        for record in finished.iter().skip(kept) {
            let folder = Folder::of(self, &record.run);
            let _lock = folder.lock(true);
            if folder.is_marked_finished() {
                folder.remove().doing("remove", &folder.path)?;
                removed += 1;
            }
        }
        Ok(removed)
    }

    pub fn prune(&self) {
        let _ = self.remove_finished(FINISHED_RUNS_KEPT);
        shelf::sweep(self);
    }

    /// Returns how many runs and how many state files were removed.
    pub fn clean(&self) -> Result<(usize, usize)> {
        let _lock = self.runs_folder().exists().then(|| self.lock()).transpose()?;
        self.unfinished();
        let runs = self.remove_finished(0)?;
        for unbegun in self.folders().filter(|folder| !folder.has_begun()) {
            let _ = unbegun.remove();
        }
        shelf::sweep(self);
        let orphans = state_file::all().filter(|found| {
            found.origin().is_some_and(|(project, run)| {
                (project.root == self.root && !Folder::of(self, run).exists())
                    || !project.root.exists()
            })
        });
        Ok((runs, orphans.filter(|found| std::fs::remove_file(&found.path).is_ok()).count()))
    }
}
