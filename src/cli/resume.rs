//! `resume`: choosing a run, showing where it stands, and taking it up with its file as it is now.

use super::Call;
use super::args::{Resume, SettingFlags};
use super::lookup::{Lookup, Target, find_unfinished, latest, several, split_name};
use super::response::{CallResult, Refusal};
use super::start::Loaded;
use crate::drive::terminal::helper;
use crate::drive::{Crew, Driver};
use crate::engine::{Consent, Ending, Grant, Owner, Resumption, RunStatus, State};
use crate::error::{Error, Result};
use crate::project::{Catalog, caller};
use crate::render::layout::{Section, cell};
use crate::render::resume::{FileNow, Preview, answers, changes, offer};
use crate::render::{Screen, Shown, progress, reply, runs};
use crate::store::{BoundPipeline, Run, RunSummary};

const SEEN: Consent =
    Consent { exec: true, accepts_changes: false, route: crate::engine::Route::Agent };

pub fn file_now(run: &Run) -> CallResult<Loaded> {
    let path = run.project().root.join(&run.state().start.file);
    let catalog = Catalog::around(run.project(), &path);
    Loaded::of(catalog.check(catalog.load(&run.state().start.pipeline)?))
}

/// A file that is missing or invalid here may be whole on the branch that the run was on.
fn usable_file(run: &Run) -> CallResult<Loaded> {
    file_now(run).map_err(|refusal| match run.rehearse(|engine| engine.admit_changes(SEEN)) {
        Err(Error::OtherBranch { home, now }) => {
            Error::FileOnOtherBranch { file: run.state().start.file.clone(), home, now }.into()
        }
        _ => refusal,
    })
}

/// The run's params are kept. `words` may add those that the file has gained, or mend those that it now refuses.
fn edit_for(run: &Run, words: &[String]) -> CallResult<BoundPipeline> {
    run.require_root()?;
    let loaded = usable_file(run).map_err(|refusal| Refusal {
        error: format!(
            "{}\nMend the file, or cancel the run with `resume {} --abort`.",
            refusal.error,
            run.id()
        ),
        ..refusal
    })?;
    let mut params = loaded.given(words)?;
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

/// The run, its pipeline as the file is now, and the run with every item's result.
pub fn prepare(target: Target, params: &[String]) -> CallResult<(Run, BoundPipeline, Option<Run>)> {
    let (run, whole) = match target {
        Target::Stored(runs, id) => {
            let whole = runs.open_whole(&id)?;
            (runs.open(&id)?, Some(whole))
        }
        Target::Orphan(orphan) => {
            let params = edit_for(&orphan.preview, params)?.params;
            (orphan.adopt(params)?, None)
        }
    };
    edit_for(&run, params).map(|edit| (run, edit, whole))
}

pub fn find_for(how: &Resumption, name: Option<&str>, caller: &Owner) -> Result<Target> {
    match find_unfinished(name, caller)? {
        Lookup::One(target, _) => Ok(target),
        Lookup::Several(records) => Err(several(&records)),
        Lookup::None => finished_run_for(how, name),
    }
}

/// The latest run, for `--from` or if it has failed items to do again.
fn finished_run_for(how: &Resumption, name: Option<&str>) -> Result<Target> {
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

/// What a retry would meet and start. The screen shows this list, and `--exec` grants no other.
fn preview(run: &Run) -> Preview {
    let retry = |consent| {
        run.rehearse(|engine| {
            engine.admit_changes(consent)?;
            engine.resume(&Resumption::Retry, Owner::default())
        })
    };
    let skip =
        run.rehearse(|engine| engine.admit_resumption(&Resumption::Skip, Consent::default()));
    let mut preview = Preview { skip_needs_exec: skip.is_err(), ..Preview::default() };
    for consent in [Consent::default(), SEEN, Consent { accepts_changes: true, ..SEEN }] {
        match retry(consent) {
            Ok(rehearsal) => return Preview { rehearsal: Some(rehearsal), consent, ..preview },
            Err(refusal) => preview.refusal = Some(refusal),
        }
    }
    Preview { refusal: None, ..preview }
}

pub struct TakeUp<'a> {
    pub how: Resumption,
    pub owner: Owner,
    pub consent: Consent,
    pub waives: bool,
    pub note: Option<&'a str>,
    pub settings: &'a SettingFlags,
}

impl TakeUp<'_> {
    /// Returns the lines that open the resumed run.
    pub fn carry_out(
        self,
        driver: &mut Driver,
        edit: &BoundPipeline,
        whole: Option<&State>,
    ) -> Result<Vec<String>> {
        let is_edited = driver.run.is_edited_by(edit);
        let changes =
            if is_edited { changes(driver.run.view(), &edit.pipeline) } else { Vec::new() };
        driver.take_over(Some(edit), |engine| {
            engine.admit_resumption(&self.how, self.consent)?;
            engine.admit_changes(self.consent)?;
            let mut settings = self.settings.over(engine.view().state.settings.clone());
            if let Resumption::From(step) = &self.how {
                // The user asks for the work itself, not for its old result.
                settings.is_fresh = true;
                whole.into_iter().for_each(|whole| engine.unfold(whole, step));
            }
            engine.configure(settings);
            self.note.map_or(Ok(()), |words| engine.note(&self.how, words))?;
            engine.resume(&self.how, self.owner)?;
            if self.waives {
                engine.waive();
            }
            Ok(())
        })?;
        let view = driver.run.view();
        let opening = [progress::resuming(view)].into_iter().chain(progress::worktree(view));
        Ok(opening.chain(changes).collect())
    }
}

impl Call {
    pub fn resume(&self, args: &Resume) -> CallResult {
        let ((name, params), caller) = (split_name(&args.words), caller::identify());
        let how = args.how();
        let has_flag = how.is_some() || args.abort;
        let (target, records) = match find_unfinished(name, &caller)? {
            Lookup::One(target, records) => (target, records),
            Lookup::None => match &how {
                Some(how) => (finished_run_for(how, name)?, Vec::new()),
                None if args.abort => return Err(Error::NothingHalted.into()),
                None => {
                    let nothing = Error::NothingHalted.to_string();
                    return Ok(self.format.message(&nothing, runs::json(&[])).into());
                }
            },
            Lookup::Several(records) if has_flag => return Err(several(&records).into()),
            Lookup::Several(records) => return Ok(self.choose(&records).into()),
        };
        match (target, how) {
            (target, Some(how)) => {
                let consent = Consent {
                    exec: self.exec,
                    accepts_changes: args.accept_changes,
                    ..Consent::default()
                };
                let (note, settings) = (args.note.as_deref(), &args.settings);
                self.go_on(
                    target,
                    params,
                    TakeUp { how, owner: caller, consent, waives: args.auto, note, settings },
                )
            }
            (target, None) if args.abort => self.abort(target, caller),
            (Target::Stored(runs, id), None) => {
                self.offer(&runs.open_whole(&id).and_then(|_| runs.open(&id))?, &records)
            }
            (Target::Orphan(orphan), None) => self.offer(&orphan.preview, &records),
        }
    }

    /// The user's lines, then in text the agent's.
    fn screen(&self, records: &[RunSummary], display: &str, for_agent: &str) -> Screen {
        let display =
            Vec::from_iter([display.into()].into_iter().chain(runs::warnings(records))).join("\n");
        self.format.message(&display, runs::json(records)).with_agents_part(for_agent)
    }

    fn choose(&self, records: &[RunSummary]) -> Screen {
        let newest = &records[..records.len().min(30)];
        let others = if newest.len() < records.len() { "\n… more; see `history`" } else { "" };
        let display = format!(
            "[Pipeline Resume] {} unfinished runs\n\n{}{others}",
            records.len(),
            runs::table_of(newest)
        );
        self.screen(
            records,
            &display,
            &format!("NEXT: ask the user which.\nANSWER {} resume <run>", helper()),
        )
    }

    fn offer(&self, run: &Run, candidates: &[RunSummary]) -> CallResult {
        let unreadable = candidates.iter().filter(|record| record.status.is_none()).cloned();
        let records: Vec<_> = [run.record()].into_iter().chain(unreadable).collect();
        match run.status() {
            RunStatus::Ended(Ending::Completed) if !run.state().failed_items().is_empty() => {}
            RunStatus::Ended(Ending::Completed | Ending::Cancelled) => {
                return Err(run.view().is_over().into());
            }
            RunStatus::Busy => {
                let status = Section::new("", progress::status(run.view()));
                return Ok(self
                    .reply(run, Vec::new(), status, Shown::All)
                    .with_fields(runs::json(&records))
                    .into());
            }
            _ => {}
        }
        let loaded = usable_file(run);
        let file = match &loaded {
            Ok(loaded) if run.has_plan(&loaded.checked.plan()) => FileNow::Same,
            Ok(loaded) => FileNow::Edited(&loaded.pipeline),
            Err(refusal) => FileNow::Unusable(&refusal.error),
        };
        let preview = preview(run);
        let for_agent = answers(run.view(), &file, &preview, &helper());
        Ok(self.screen(&records, &offer(run.view(), &file, &preview), &for_agent).into())
    }

    /// With `--exec`, what the screen of `resume` lists. After an edit, or with new arguments for an agent, that is nothing.
    fn grant(&self, run: &Run, is_as_shown: bool) -> Grant {
        if !self.exec || !is_as_shown {
            return Grant::Nothing;
        }
        preview(run).rehearsal.map_or(Grant::Nothing, |rehearsal| {
            Grant::Only(rehearsal.listed_ids().into_iter().collect())
        })
    }

    fn go_on(&self, target: Target, params: &[String], take_up: TakeUp) -> CallResult {
        let (run, edit, whole) = prepare(target, params)?;
        let grant =
            self.grant(&run, !run.is_edited_by(&edit) && take_up.settings.agent_args.is_empty());
        let mut driver = Driver::new(run, grant, Crew::default());
        let opening = take_up.carry_out(&mut driver, &edit, whole.as_ref().map(Run::state))?;
        self.drive(driver, vec![Section::new("resume", opening)], true)
    }

    fn abort(&self, target: Target, caller: Owner) -> CallResult {
        let record = match target {
            Target::Orphan(orphan) => orphan.discard(),
            Target::Stored(runs, id) => match runs.open_whole(&id).and_then(|_| runs.open(&id)) {
                Err(Error::Damaged { .. } | Error::PlanLost { .. }) => runs.give_up(&id)?,
                opened => {
                    let run = opened?;
                    let is_as_shown =
                        file_now(&run).is_ok_and(|loaded| run.has_plan(&loaded.checked.plan()));
                    let grant = self.grant(&run, is_as_shown);
                    let mut driver = Driver::new(run, grant, Crew::default());
                    driver.take_over(None, |engine| engine.cancel(caller))?;
                    return self.drive(driver, Vec::new(), false);
                }
            },
        };
        let display = format!("[Pipeline Cancelled] {}", cell(&record.pipeline));
        Ok(self
            .format
            .message(&display, reply::cancelled(&record))
            .with_agents_part("STATE cancelled")
            .into())
    }
}
