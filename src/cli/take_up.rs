//! What `resume` and `run --resume` share: finding the run, and taking it up with its file as it is now.

use super::lookup::{Lookup, Target, find_unfinished, latest, several};
use super::response::{CallResult, Refusal};
use super::settings::SettingFlags;
use super::start::Loaded;
use crate::drive::{Crew, Driver};
use crate::engine::{Ending, Grant, Owner, Resumption, StepState, TakeUp};
use crate::error::{Error, Result};
use crate::project::Catalog;
use crate::render::progress;
use crate::render::resume::{FROM_STATE_FILE, changes};
use crate::store::{BoundPipeline, Orphan, Run};

fn file_now(run: &Run) -> CallResult<Loaded> {
    let path = run.project().root.join(&run.state().start.file);
    let catalog = Catalog::around(run.project(), &path);
    Loaded::of(catalog.check(catalog.load(&run.state().start.pipeline)?))
}

pub fn is_as_planned(run: &Run) -> bool {
    file_now(run).is_ok_and(|loaded| run.has_plan(&loaded.checked.plan()))
}

/// A file that is missing or invalid here may be whole on the branch that the run was on.
pub fn usable_file(run: &Run) -> CallResult<Loaded> {
    file_now(run).map_err(|refusal| match run.rehearse(None, &TakeUp::default()) {
        Err(Error::OtherBranch { home, now }) => {
            Error::FileOnOtherBranch { file: run.state().start.file.clone(), home, now }.into()
        }
        _ => refusal,
    })
}

fn edit_for(run: &Run, orphan: Option<&Orphan>, words: &[String]) -> CallResult<BoundPipeline> {
    run.require_root()?;
    let loaded = usable_file(run).map_err(|refusal| Refusal {
        error: format!(
            "{}\nMend the file, or cancel the run with `resume {} --abort`.",
            refusal.error,
            run.id()
        ),
        ..refusal
    })?;
    bind_params(run, orphan, &loaded, words)
}

/// The run's params are kept. `words` may add those that the file has gained, or mend those that it now refuses.
pub fn bind_params(
    run: &Run,
    orphan: Option<&Orphan>,
    loaded: &Loaded,
    words: &[String],
) -> CallResult<BoundPipeline> {
    let mut params = loaded.given(words)?;
    // A default must not stand in for a value that was given.
    let mut secrets = orphan.into_iter().flat_map(Orphan::secret_params);
    if let Some(name) = secrets.find(|name| !params.contains_key(*name)) {
        return Err(Error::SecretParamLost { name: name.clone() }.into());
    }
    for (name, kept) in &run.state().start.params {
        let Some(param) = loaded.pipeline.param(name) else { continue };
        match params.get(name).map(|given| param.accept(given)) {
            None => drop(params.insert(name.clone(), kept.clone())),
            Some(Ok(given)) if given != *kept && param.accept(kept).is_ok() => {
                return Err(Error::ParamIsKept { name: name.clone(), value: kept.clone() }.into());
            }
            Some(_) => {}
        }
    }
    loaded.bind(&params)
}

/// Gives it a journal.
pub fn adopt(orphan: Orphan, words: &[String]) -> CallResult<Run> {
    let params = edit_for(&orphan.preview, Some(&orphan), words)?.params;
    Ok(orphan.adopt(params)?)
}

pub fn find_for(how: &Resumption, name: Option<&str>, caller: &Owner) -> Result<Target> {
    match find_unfinished(name, caller)? {
        Lookup::One(target, _) => Ok(target),
        Lookup::Several(summaries) => Err(several(&summaries)),
        // So that `run NAME --resume || run NAME` starts anew after a run with failed items.
        Lookup::None if *how == Resumption::Retry => Err(Error::NothingHalted),
        Lookup::None => finished_run_for(how, name),
    }
}

/// The latest run, for `--from` or if it has failed items to do again.
pub fn finished_run_for(how: &Resumption, name: Option<&str>) -> Result<Target> {
    match how {
        Resumption::From(_) => latest(name).map(|(runs, id)| Target::Stored(runs, id)),
        Resumption::Retry => with_failed_items(name).ok_or(Error::NothingHalted),
        Resumption::Skip => Err(Error::NothingHalted),
    }
}

fn with_failed_items(name: Option<&str>) -> Option<Target> {
    let (runs, id) = latest(name).ok()?;
    let run = runs.open(&id).ok()?;
    let has_work =
        run.state().ending == Some(Ending::Completed) && !run.state().failed_items().is_empty();
    has_work.then_some(Target::Stored(runs, id))
}

/// A run that is about to be taken up.
pub struct Resumable {
    pub run: Run,
    pub edit: BoundPipeline,
    /// The same run with every item's result. One that comes from its state file has none.
    whole: Option<Run>,
}

impl Resumable {
    pub fn open(target: Target, params: &[String]) -> CallResult<Self> {
        let (run, whole) = match target {
            Target::Stored(runs, id) => {
                let whole = runs.open_whole(&id)?;
                (runs.open(&id)?, Some(whole))
            }
            Target::Orphan(orphan) => (adopt(*orphan, params)?, None),
        };
        Ok(Self { edit: edit_for(&run, None, params)?, run, whole })
    }

    /// Returns the lines that open the resumed run too.
    pub fn take_up(
        self,
        take_up: TakeUp,
        settings: &SettingFlags,
        grant: Grant,
        crew: Crew,
    ) -> Result<(Driver, Vec<String>)> {
        let Self { run, edit, whole } = self;
        let edited = run.is_edited_by(&edit).then_some(&*edit.pipeline);
        let changes = edited.map_or_default(|edited| changes(run.view(), edited));
        let masked = edited.map_or_default(|edited| run.view().masked_outputs_read_by(edited));
        let mut driver = Driver::new(run, grant, crew);
        driver.take_over(Some(&edit), |engine| {
            engine.configure(settings.over(engine.view().state.settings.clone()));
            engine.resume(&TakeUp { whole: whole.as_ref().map(Run::state), ..take_up })?;
            let nodes = &engine.view().state.nodes;
            match masked.iter().find(|at| nodes.get(*at).is_some_and(StepState::is_completed)) {
                Some(at) => Err(Error::OutputIsMasked { step: at.to_string() }),
                None => Ok(()),
            }
        })?;
        let view = driver.run.view();
        let opening = [progress::resuming(view)].into_iter().chain(progress::worktree(view));
        let warning = whole.is_none().then(|| FROM_STATE_FILE.into());
        let opening = opening.chain(warning).chain(changes).collect();
        Ok((driver, opening))
    }
}
