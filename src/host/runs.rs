//! The runs of a project: finding, choosing and removing them.

use std::fs::File;

use super::files::names_in;
use super::folder::{Folder, is_run_id, run_id};
use super::project::current_folder;
use super::replay::{Record, Replay};
use super::run::dead_commands;
use super::spare::Spare;
use super::{Driver, Project, Run, state_file};
use crate::engine::{Ending, Event, Grant, Owner, Phase};
use crate::error::{Error, IoContext, Result};

const FINISHED_RUNS_KEPT: usize = 100;

pub enum Choice {
    None,
    One(Record),
    Several(Vec<Record>),
}

impl Choice {
    /// This conversation's only run, else the only one. A run that cannot be read hides no other.
    pub fn among(records: &[Record], caller: &Owner) -> Self {
        let only = |fits: &dyn Fn(&Record) -> bool| match records
            .iter()
            .filter(|record| fits(record))
            .collect::<Vec<_>>()[..]
        {
            [record] => Some(Self::One(record.clone())),
            _ => None,
        };
        only(&|record| record.phase.is_some() && record.owner == *caller)
            .or_else(|| only(&|record| record.phase.is_some()))
            .or_else(|| only(&|_| true))
            .unwrap_or_else(|| {
                if records.is_empty() { Self::None } else { Self::Several(records.into()) }
            })
    }
}

impl Folder {
    /// None if the run never began. The lock is for what the caller does with the record.
    fn record(&self, mut replay: Replay) -> Option<(Record, Option<File>)> {
        let read =
            self.lock(false).and_then(|journal| replay.catch_up(self, &journal).map(|()| journal));
        let state = &replay.state;
        match read {
            Ok(journal) => {
                let running = self.running(state);
                let phase = match (running.is_empty(), dead_commands(state, &running).is_empty()) {
                    (false, _) => Phase::Busy,
                    (true, false) => Phase::Halted,
                    (true, true) => state.phase(),
                };
                Some((Record::of(state, phase), Some(journal)))
            }
            Err(Error::RunNotFound { .. }) => None,
            Err(why) => {
                let record = Record::of(state, Phase::Halted);
                Some((
                    Record {
                        run: self.id.clone(),
                        phase: None,
                        error: Some(why.to_string()),
                        ..record
                    },
                    None,
                ))
            }
        }
    }
}

fn newest_first(mut records: Vec<Record>) -> Vec<Record> {
    records.sort_by(|a, b| (b.updated_at, &b.run).cmp(&(a.updated_at, &a.run)));
    records
}

impl Project {
    /// The project that has this run: around the current folder, else wherever the run was last changed.
    pub fn with_run(id: &str) -> Option<Self> {
        let here = current_folder().ok().filter(|_| is_run_id(id));
        let around = here
            .iter()
            .flat_map(|here| here.ancestors())
            .map(|folder| Self { root: folder.into() });
        let mut around = around
            .filter(|project| project.runs_folder().join(id).join(super::folder::JOURNAL).exists());
        around.next().or_else(|| {
            is_run_id(id)
                .then(|| Spare::of(id).project())?
                .filter(|project| Folder::of(project, id).exists())
        })
    }

    pub fn open(&self, id: &str) -> Result<Run> {
        Run::open(Folder::of(self, id), Replay::default())
    }

    /// Reads every line of the journal, and keeps every item's result.
    pub fn open_whole(&self, id: &str) -> Result<Run> {
        Run::open(Folder::of(self, id), Replay::whole())
    }

    fn folders(&self) -> impl Iterator<Item = Folder> {
        names_in(&self.runs_folder()).filter(|name| is_run_id(name)).map(|id| Folder::of(self, &id))
    }

    pub(super) fn unused_folder(&self) -> Folder {
        let mut random = fastrand::Rng::new();
        loop {
            let folder = Folder::of(self, &run_id(&mut random));
            if !folder.path.exists() && folder.spare.project().is_none() {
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
    pub fn unfinished(&self) -> Vec<Record> {
        let unmarked = self.folders().filter(|folder| !folder.is_marked_finished());
        let records = unmarked.filter_map(|folder| match folder.record(Replay::default())? {
            (
                record @ Record {
                    phase: Some(Phase::Ended(Ending::Completed | Ending::Cancelled)),
                    ..
                },
                _lock,
            ) => {
                let _ = folder.mark_finished(&record);
                state_file::remove(&record.pipeline, record.owner.ppid, &record.run);
                None
            }
            (record, _) => Some(record),
        });
        newest_first(records.collect())
    }

    fn finished(&self) -> Vec<Record> {
        let marked = self.folders().filter(Folder::is_marked_finished);
        newest_first(
            marked
                .filter_map(|f| {
                    f.finished_record().or_else(|| Some(f.record(Replay::default())?.0))
                })
                .collect(),
        )
    }

    pub fn history(&self) -> Vec<Record> {
        newest_first([self.unfinished(), self.finished()].concat())
    }

    /// Takes a run that ended with failures, or that cannot be read, off the list of unfinished ones.
    pub fn retire(&self, id: &str) -> Result<Record> {
        let folder = Folder::of(self, id);
        let (mut record, _lock) =
            folder.record(Replay::whole()).ok_or_else(|| Error::RunNotFound { name: id.into() })?;
        if !record.has_ended() {
            record.phase = Some(Phase::Ended(Ending::Cancelled));
        }
        folder.mark_finished(&record)?;
        folder.spare.empty();
        state_file::remove(&record.pipeline, record.owner.ppid, id);
        Ok(record)
    }

    /// Ends the runs of a pipeline that is about to be deleted, without their `finally` steps.
    pub fn end_runs_of(&self, file: &str) -> Result<()> {
        let records: Vec<_> =
            self.unfinished().into_iter().filter(|record| record.file == file).collect();
        let mut drivers = Vec::new();
        for record in &records {
            match self.open(&record.run) {
                Ok(run) if !record.has_ended() => {
                    run.running_elsewhere().first().map_or(Ok(()), |alive| Err(alive.refusal()))?;
                    drivers.push(Driver::new(run, Grant::Nothing));
                }
                _ => {}
            }
        }
        for driver in &mut drivers {
            driver.take_over(None, |engine| {
                engine.emit(Event::Ended(Ending::Cancelled));
                Ok(())
            })?;
        }
        records.iter().try_for_each(|record| self.retire(&record.run).map(drop))
    }

    /// Removes finished runs but the newest `kept`, and says how many went.
    fn remove_finished(&self, kept: usize) -> Result<usize> {
        if self.folders().count() <= kept {
            return Ok(0);
        }
        let mut removed = 0;
        for record in self.finished().iter().skip(kept) {
            let folder = Folder::of(self, &record.run);
            let _lock = folder.lock(true);
            if folder.is_marked_finished() {
                folder.remove().doing("remove", &folder.path)?;
                removed += 1;
            }
        }
        Ok(removed)
    }

    pub(super) fn prune(&self) {
        let _ = self.remove_finished(FINISHED_RUNS_KEPT);
    }

    /// Returns how many runs and how many state files were removed.
    pub fn clean(&self) -> Result<(usize, usize)> {
        let _lock = self.runs_folder().exists().then(|| self.lock()).transpose()?;
        self.unfinished();
        let runs = self.remove_finished(0)?;
        for unbegun in self.folders().filter(|folder| folder.record(Replay::default()).is_none()) {
            let _ = unbegun.remove();
        }
        for spare in Spare::all()
            .filter(|spare| spare.project().is_some_and(|project| !project.root.exists()))
        {
            spare.remove();
        }
        let orphans = state_file::all().filter(|found| {
            found.origin().is_some_and(|(project, run)| {
                (project.root == self.root && !Folder::of(self, run).exists())
                    || !project.root.exists()
            })
        });
        Ok((runs, orphans.filter(|found| std::fs::remove_file(&found.path).is_ok()).count()))
    }
}
