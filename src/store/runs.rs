//! The runs of a project: beginning, finding and removing them.

use std::fs::File;

use super::folder::{Folder, is_run_id, run_id};
use super::journal_file::Lock;
use super::replay::Replay;
use super::{
    BoundPipeline, Run, RunSummary, claim, retire, runs_folder, signpost, state_file, summary,
    worktree,
};
use crate::checkout::Checkout;
use crate::checkout::GitFolders;
use crate::definition::Mode;
use crate::engine::{Blob, Effects, Ending, Event, Grant, Owner, RunStatus, Settings, Start, View};
use crate::error::{Error, IoContext, Result};
use crate::project::{Project, current_folder};
use crate::sys::files::names_in;
use crate::sys::log::OrLog;

const FINISHED_RUNS_KEPT: usize = 100;

#[derive(Clone)]
pub struct Runs {
    project: Project,
}

pub struct NewRun {
    pub file: String,
    pub bound: BoundPipeline,
    pub mode: Option<Mode>,
    pub owner: Owner,
    pub settings: Settings,
    /// An unfinished run of the same pipeline does not refuse it.
    pub is_beside_others: bool,
    pub has_worktree: bool,
}

fn newest_first(summaries: impl Iterator<Item = RunSummary>) -> Vec<RunSummary> {
    let mut summaries: Vec<_> = summaries.collect();
    summaries.sort_by(|a, b| (b.updated_at, &b.run).cmp(&(a.updated_at, &a.run)));
    summaries
}

impl Runs {
    pub fn of(project: &Project) -> Self {
        Self { project: project.clone() }
    }

    /// In a run's worktree, those of the project that it was made from.
    pub fn around_here() -> Result<Self> {
        let here = Project::around_here()?;
        Ok(Self { project: worktree::run_of(&here).map_or(here, |run| run.project) })
    }

    /// The run in whose worktree the caller stands.
    pub fn of_this_worktree() -> Option<(Self, RunSummary)> {
        let run = worktree::run_of(&Project::around_here().ok()?)?;
        let runs = Self::of(&run.project);
        let summary = runs.summary(&run.id)?;
        Some((runs, summary))
    }

    /// Those of the project that has this run: around the current folder, else where it was last changed.
    pub fn with_run(id: &str) -> Option<Self> {
        if !is_run_id(id) {
            return None;
        }
        let here = current_folder().unwrap_or_default();
        let mut around = here.ancestors().map(|folder| Project { root: folder.into() });
        let project = around.find(|project| Folder::of(project, id).journal().exists());
        let behind_worktree = || {
            let (runs, _) = Self::of_this_worktree()?;
            runs.has(id).then_some(runs.project)
        };
        Some(Self { project: project.or_else(behind_worktree).or_else(|| signpost::follow(id))? })
    }

    pub fn project(&self) -> &Project {
        &self.project
    }

    /// `admits` may refuse the run, once it can be seen what lies ahead of it.
    pub fn begin(
        &self,
        new: NewRun,
        grant: &mut Grant,
        admits: impl FnOnce(View) -> Result<()>,
    ) -> Result<(Run, Effects)> {
        let NewRun {
            file,
            bound: BoundPipeline { pipeline, plan, params },
            mode,
            owner,
            settings,
            is_beside_others,
            has_worktree,
        } = new;
        if has_worktree && GitFolders::around(&self.project).is_none() {
            return Err(Error::NoWorktree {
                why: "this project is not in a git repository".into(),
            });
        }
        let mut run = Run::unstored(self.unused_folder(), pipeline.clone());
        run.claims_every_ticket = owner.headless;
        let (id, pipeline) = (run.id().into(), pipeline.name.clone());
        let mut start = Start {
            run: id,
            pipeline,
            file,
            plan: Blob::Lost,
            params,
            mode,
            owner,
            worktree: None,
        };
        run.imagine(0, |engine| engine.emit(Event::Started(start.clone())));
        admits(run.view())?;

        let _lock = self.lock()?;
        let earlier =
            if has_worktree { Vec::new() } else { self.unfinished_in_checkout(&start.file) };
        if !is_beside_others && let Some(open) = earlier.iter().find(|run| !run.has_ended()) {
            return Err(Error::AlreadyRunning {
                pipeline: start.pipeline,
                run: open.run.clone(),
                headless: start.owner.headless,
            });
        }
        if has_worktree {
            start.worktree = Some(worktree::add(run.folder())?);
        }
        let effects = run.store(start, &plan, grant, |engine| engine.configure(settings))?;
        self.retire(&earlier, RunSummary::has_ended);
        Ok((run, effects))
    }

    pub fn open(&self, id: &str) -> Result<Run> {
        Run::open(self.folder(id)?, Replay::default())
    }

    /// Reads every line of the journal, and keeps every item's result.
    pub fn open_whole(&self, id: &str) -> Result<Run> {
        Run::open(self.folder(id)?, Replay::whole())
    }

    /// The folder of a run that was made here, or was brought here on purpose.
    fn folder(&self, id: &str) -> Result<Folder> {
        runs_folder::check(&self.project).map_err(|_| Error::RunNotFound { name: id.into() })?;
        self.folder_inside(id)
    }

    fn folder_inside(&self, id: &str) -> Result<Folder> {
        let folder = Folder::of(&self.project, id);
        match folder.path.symlink_metadata() {
            Ok(found) if !found.is_dir() => Err(Error::RunNotFound { name: id.into() }),
            Ok(_) if !runs_folder::admits(&self.project, id) => {
                Err(Error::RunIsTracked { run: id.into() })
            }
            Ok(_) => Ok(folder),
            Err(_) if signpost::leads_to(id, &self.project) => {
                Err(Error::RunLost { run: id.into(), folder: folder.path })
            }
            Err(_) => Err(Error::RunNotFound { name: id.into() }),
        }
    }

    fn ids(&self) -> Vec<String> {
        match runs_folder::check(&self.project) {
            Ok(()) => names_in(&self.project.runs_folder()).filter(|id| is_run_id(id)).collect(),
            Err(_) => Vec::new(),
        }
    }

    fn summary(&self, id: &str) -> Option<RunSummary> {
        RunSummary::read(&self.folder_inside(id).ok()?)
    }

    pub(super) fn has(&self, id: &str) -> bool {
        self.folder(id).is_ok_and(|folder| RunSummary::read(&folder).is_some())
    }

    fn unused_folder(&self) -> Folder {
        let mut random = fastrand::Rng::new();
        loop {
            let folder = Folder::of(&self.project, &run_id(&mut random));
            if !folder.path.exists() && signpost::follow(&folder.id).is_none() {
                return folder;
            }
        }
    }

    /// Keeps other calls from starting or deleting runs until it is dropped.
    pub(super) fn lock(&self) -> Result<File> {
        let lock = || {
            runs_folder::create(&self.project)?;
            let folder = File::open(self.project.runs_folder())?;
            folder.lock().map(|()| folder)
        };
        lock().doing("write in", &self.project.state_folder())
    }

    /// The same, but a project with no runs is left as it is.
    pub fn lock_if_any(&self) -> Result<Option<File>> {
        self.project.runs_folder().exists().then(|| self.lock()).transpose()
    }

    /// The runs that `resume` offers, newest first.
    pub fn unfinished(&self) -> Vec<RunSummary> {
        let mut ids = self.ids();
        ids.retain(|id| !summary::is_kept(&Folder::of(&self.project, id)));
        newest_first(ids.iter().filter_map(|id| self.summary(id)).filter(|run| !run.is_finished()))
    }

    pub fn unfinished_of(&self, file: &str) -> Vec<RunSummary> {
        self.unfinished().into_iter().filter(|run| run.file == file).collect()
    }

    /// A run in a worktree has files of its own, so it neither stands in another's way nor takes its place.
    fn unfinished_in_checkout(&self, file: &str) -> Vec<RunSummary> {
        self.unfinished_of(file).into_iter().filter(|run| run.worktree.is_none()).collect()
    }

    pub fn history(&self) -> Vec<RunSummary> {
        newest_first(self.ids().iter().filter_map(|id| self.summary(id)))
    }

    fn retire(&self, runs: &[RunSummary], is_superseded: impl Fn(&RunSummary) -> bool) {
        for run in runs.iter().filter(|run| is_superseded(run)) {
            retire::retire(&Folder::of(&self.project, &run.run), &is_superseded)
                .or_log("retire a run");
        }
    }

    /// Removes what an ended run needs no more. A success retires the halted runs that tried the same.
    pub(super) fn after_end_of(&self, run: &Run) {
        let (folder, ended) = (run.folder(), run.summary());
        if run.state().watched.has_files() {
            Checkout::compact(&folder.snapshots()).or_log("compact the snapshots");
        }
        // Failed items can still be done again.
        if let Some(made) = &run.state().start.worktree
            && ended.is_finished()
            && ended.failed_items == 0
            && !run.has_changed_files()
        {
            let remove = |_lock| worktree::remove_if_unused(folder, made);
            self.lock().and_then(remove).or_log("remove the worktree");
        }
        if ended.status == Some(RunStatus::Ended(Ending::Completed)) && ended.worktree.is_none() {
            self.retire(&self.unfinished_in_checkout(&ended.file), |run| {
                run.params == ended.params
                    && (run.has_ended() || run.status == Some(RunStatus::Halted))
            });
        }
        if self.ids().len() > FINISHED_RUNS_KEPT {
            self.remove_finished(FINISHED_RUNS_KEPT).or_log("remove old runs");
        }
    }

    /// Cancels a run that cannot be opened.
    pub fn give_up(&self, id: &str) -> Result<RunSummary> {
        let folder = self.folder(id)?;
        retire::give_up(&folder, &Lock::of(&folder, true)?)
    }

    /// Ends the runs of a pipeline that is about to be deleted, without their `finally` steps.
    /// If a command of one is running, it ends none.
    pub fn end_runs_of(&self, file: &str) -> Result<()> {
        let mut locked = Vec::new();
        for run in self.unfinished_of(file) {
            let folder = self.folder(&run.run)?;
            let (lock, mut replay) = (Lock::of(&folder, true)?, Replay::default());
            if replay.catch_up(&folder, &lock).is_ok()
                && let Some(alive) = claim::running(&folder, &replay.state).first()
            {
                return Err(alive.refusal());
            }
            locked.push((folder, lock));
        }
        locked.iter().try_for_each(|(folder, lock)| retire::give_up(folder, lock).map(drop))
    }

    /// Removes finished runs but the newest `kept`, and says how many went.
    fn remove_finished(&self, kept: usize) -> Result<usize> {
        let mut removed = 0;
        for run in self.history().iter().filter(|run| run.is_finished()).skip(kept) {
            let folder = Folder::of(&self.project, &run.run);
            let Some(_lock) = Lock::of(&folder, true).or_log("lock an old run") else { continue };
            // It may have been resumed since it was listed.
            if summary::is_kept(&folder) {
                folder.remove().doing("remove", &folder.path)?;
                removed += 1;
            }
        }
        Ok(removed)
    }

    /// Returns how many runs and how many state files were removed.
    pub fn clean(&self) -> Result<(usize, usize)> {
        let _lock = self.lock_if_any()?;
        let runs = self.remove_finished(0)?;
        for folder in self.ids().iter().filter_map(|id| self.folder_inside(id).ok()) {
            if RunSummary::read(&folder).is_none() {
                folder.remove().or_log("remove a run that never began");
            }
        }
        signpost::sweep();
        Ok((runs, state_file::remove_those_of_lost_runs(&self.project)))
    }
}
