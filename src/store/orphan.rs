//! A state file with no journal behind it: one that an agent wrote by hand, or all that is left of a run.

use std::path::Path;

use super::folder::{Folder, hash, run_id};
use super::state_file::{self, FoundStateFile};
use super::{Run, RunSummary, Runs};
use crate::definition::{Arguments, Checked};
use crate::engine::{Blob, Event, Grant, Owner, Standing, Start};
use crate::error::Result;
use crate::project::Catalog;
use crate::sys::log::OrLog;
use crate::sys::now;

pub struct Orphan {
    found: FoundStateFile,
    checked: Checked,
    results: Vec<(String, Standing)>,
    /// The run that it would become. Nothing of it is on disk.
    pub preview: Run,
}

impl Orphan {
    /// Those of the caller's conversation that fit a pipeline of the project.
    pub fn all(runs: &Runs, caller: &Owner) -> Vec<Self> {
        let mut files = state_file::all(runs.project(), Some(caller.ppid));
        files.retain(|found| {
            found.may_be_about(runs.project())
                && !found.origin().is_some_and(|(_, run)| runs.has(run))
        });
        files.into_iter().filter_map(|found| Self::of(runs, found, caller)).collect()
    }

    fn of(runs: &Runs, found: FoundStateFile, caller: &Owner) -> Option<Self> {
        let project = runs.project();
        let content = &found.content;
        let file = project.root.join(&content.file);
        let is_inside = file.starts_with(&project.root) && !content.file.contains("..");
        let catalog = match content.file.as_str() {
            "" => Catalog::of(project, None),
            _ if is_inside || Catalog::is_personal(&file) => Catalog::around(project, &file),
            _ => return None,
        };
        let name = Path::new(&content.file).file_name().and_then(|name| name.to_str());
        let checked = catalog.check(catalog.load(name.unwrap_or(&content.pipeline)).ok()?);
        let pipeline = checked.pipeline.clone()?;

        let results = content.steps.iter().map(|step| Some((step.name.clone(), step.standing()?)));
        let results = results.collect::<Option<Vec<_>>>()?;
        let mut steps = pipeline.steps.iter();
        let fits = results.iter().all(|(name, _)| steps.any(|step| step.name == *name));
        // The same file gives the same id, so that a later call can name it.
        let folder =
            Folder::of(project, &run_id(&mut fastrand::Rng::with_seed(hash(&found.bytes))));
        if !fits || results.is_empty() || content.status == "completed" || runs.has(&folder.id) {
            return None;
        }
        let start = Start {
            run: folder.id.clone(),
            pipeline: pipeline.name.clone(),
            file: checked.files.first()?.path.clone(),
            plan: Blob::Lost,
            // A masked value is not the value.
            params: content
                .params
                .clone()
                .into_iter()
                .filter(|(_, value)| !value.contains(crate::secrets::MASK))
                .collect(),
            mode: content.recovery.mode,
            owner: caller.clone(),
            worktree: content.recovery.worktree.clone(),
        };
        let mut preview = Run::unstored(folder, pipeline);
        preview.imagine(now(), |engine| {
            engine.emit(Event::Started(start));
            engine.adopt(&results, &content.recovery);
        });
        Some(Self { found, checked, results, preview })
    }

    /// The params whose values the file holds only masked.
    pub fn secret_params(&self) -> impl Iterator<Item = &String> {
        let kept = &self.preview.state().start.params;
        self.found.content.params.keys().filter(|name| !kept.contains_key(*name))
    }

    pub fn discard(self) -> RunSummary {
        self.found.remove();
        self.preview.summary()
    }

    /// Gives it a journal, unless another call just did.
    pub fn adopt(self, params: Arguments) -> Result<Run> {
        let mut run = self.preview;
        let runs = Runs::of(run.project());
        let lock = runs.lock()?;
        if runs.has(run.id()) {
            run = runs.open(run.id())?;
        } else {
            if run.folder().path.is_dir() && !run.folder().path.is_symlink() {
                run.folder().remove().or_log("remove a run that never began");
            }
            let start = Start { params, ..run.state().start.clone() };
            run.store(start, &self.checked.plan(), &mut Grant::Nothing, |engine| {
                engine.adopt(&self.results, &self.found.content.recovery)
            })?;
            self.found.remove();
        }
        drop(lock);
        run.publish();
        Ok(run)
    }
}
