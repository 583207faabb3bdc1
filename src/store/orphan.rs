//! A state file with no journal behind it: one that an agent wrote by hand, or all that is left of a run.

use std::fs;

use super::folder::{Folder, hash, run_id};
use super::state_file::{self, Found};
use super::{Run, RunSummary};
use crate::definition::{Arguments, Checked};
use crate::engine::{Blob, Event, Grant, Owner, Standing, Start};
use crate::error::Result;
use crate::project::{Catalog, Project};
use crate::sys::now;

pub struct Orphan {
    found: Found,
    checked: Checked,
    results: Vec<(String, Standing)>,
    /// The run that it would become. Nothing of it is on disk.
    pub preview: Run,
}

impl Project {
    /// This conversation's state files that are about this project.
    fn state_files(&self, ppid: u32) -> impl Iterator<Item = Found> {
        let is_here = |root: &String| *root == self.root.to_string_lossy();
        state_file::of_conversation(ppid)
            .filter(move |found| found.content.root.as_ref().is_none_or(is_here))
    }

    /// A run whose folder was removed comes back here, if its spare is left.
    fn has_journal(&self, found: &Found) -> bool {
        found.origin().is_some_and(|(_, run)| Folder::of(self, run).has_begun())
    }

    pub fn orphans(&self, caller: &Owner) -> Vec<Orphan> {
        let orphans = self.state_files(caller.ppid).filter(|found| !self.has_journal(found));
        orphans.filter_map(|found| Orphan::of(self, found, caller)).collect()
    }

    /// One that names no project counts as this one's only in the conversation that wrote it.
    pub fn remove_state_files_of(&self, pipeline: &str, file: &str, caller: &Owner) {
        let named = state_file::all()
            .filter(|found| found.origin().is_some_and(|(project, _)| project.root == self.root));
        for found in named.chain(self.state_files(caller.ppid)) {
            if found.content.file == file
                || (found.content.file.is_empty() && found.content.pipeline == pipeline)
            {
                let _ = fs::remove_file(found.path);
            }
        }
    }
}

impl Orphan {
    fn of(project: &Project, found: Found, caller: &Owner) -> Option<Self> {
        let content = &found.content;
        let file = project.root.join(&content.file);
        let is_inside = file.starts_with(&project.root) && !content.file.contains("..");
        let catalog = match content.file.as_str() {
            "" => Catalog::of(project, None),
            _ => is_inside.then(|| Catalog::around(project, &file))?,
        };
        let name =
            file.file_name().and_then(|name| name.to_str()).filter(|_| !content.file.is_empty());
        let checked = catalog.check(catalog.load(name.unwrap_or(&content.pipeline)).ok()?);
        let pipeline = checked.pipeline.clone()?;

        let results = content.steps.iter().map(|step| Some((step.name.clone(), step.standing()?)));
        let results = results.collect::<Option<Vec<_>>>()?;
        let mut steps = pipeline.steps.iter();
        let fits = results.iter().all(|(name, _)| steps.any(|step| step.name == *name));
        // The same file gives the same id, so that a later call can name it.
        let folder =
            Folder::of(project, &run_id(&mut fastrand::Rng::with_seed(hash(&found.bytes))));
        if !fits || results.is_empty() || content.status == "completed" || folder.has_begun() {
            return None;
        }
        let start = Start {
            run: folder.id.clone(),
            pipeline: pipeline.name.clone(),
            file: checked.files.first()?.path.clone(),
            plan: Blob::Lost,
            params: content.params.clone(),
            mode: None,
            owner: caller.clone(),
        };
        let mut preview = Run::unstored(folder, pipeline);
        preview.imagine(now(), |engine| {
            engine.emit(Event::Started(start));
            engine.adopt(&results);
        });
        Some(Self { found, checked, results, preview })
    }

    pub fn discard(self) -> RunSummary {
        let _ = fs::remove_file(self.found.path);
        self.preview.record()
    }

    /// Gives it a journal, unless another call just did.
    pub fn adopt(self, params: Arguments) -> Result<Run> {
        let mut run = self.preview;
        let _lock = run.project().lock()?;
        if !run.folder.has_begun() {
            let _ = run.folder.remove();
            let start = Start { params, ..run.state().start.clone() };
            run.store(start, &self.checked.plan(), &mut Grant::Nothing, |engine| {
                engine.adopt(&self.results)
            })?;
            let _ = fs::remove_file(&self.found.path);
        }
        run.publish();
        Ok(run)
    }
}
