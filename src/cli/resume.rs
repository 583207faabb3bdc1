//! `resume`: choosing a run, showing where it stands, and taking it up with its file as it is now.

use serde_json::json;

use super::Call;
use super::args::Resume;
use super::lookup::{Lookup, Target, find_unfinished, latest, several, split_name};
use super::reply::helper;
use super::response::{CallResult, Refusal};
use super::start::Loaded;
use crate::definition::Outline;
use crate::drive::Driver;
use crate::engine::{Ending, Grant, Owner, Resumption, RunStatus};
use crate::error::Error;
use crate::project::{Catalog, caller};
use crate::render::layout::{Section, cell};
use crate::render::resume::{FileNow, answers, changes, offer};
use crate::render::{Screen, Shown, progress, runs};
use crate::store::{BoundPipeline, Run, RunSummary};

fn file_now(run: &Run) -> CallResult<Loaded> {
    let path = run.project().root.join(&run.state().start.file);
    let catalog = Catalog::around(run.project(), &path);
    Loaded::of(catalog.check(catalog.load(&run.state().start.pipeline)?))
}

/// The run's params are kept. `words` may add those that the file has gained, or mend those that it now refuses.
fn edit_for(run: &Run, words: &[String]) -> CallResult<BoundPipeline> {
    let loaded = file_now(run).map_err(|refusal| Refusal {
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

/// The run, stored and found whole, and its pipeline as the file is now.
pub fn prepare(target: Target, params: &[String]) -> CallResult<(Run, BoundPipeline)> {
    let run = match target {
        Target::Stored(runs, id) => runs.open_whole(&id).and_then(|_| runs.open(&id))?,
        Target::Orphan(orphan) => {
            let params = edit_for(&orphan.preview, params)?.params;
            orphan.adopt(params)?
        }
    };
    edit_for(&run, params).map(|edit| (run, edit))
}

/// The lines that open a resumed run.
pub fn take_up(
    driver: &mut Driver,
    edit: &BoundPipeline,
    how: &Resumption,
    owner: Owner,
    waives: bool,
) -> CallResult<Vec<String>> {
    let changes = if driver.run.is_edited_by(edit) {
        changes(driver.run.view(), &edit.pipeline)
    } else {
        Vec::new()
    };
    driver.take_over(Some(edit), |engine| {
        engine.resume(how, owner)?;
        if waives {
            engine.waive();
        }
        Ok(())
    })?;
    Ok([progress::resuming(driver.run.view())].into_iter().chain(changes).collect())
}

impl Call {
    pub fn resume(&self, args: &Resume) -> CallResult {
        let (name, params) = split_name(&args.words);
        let flags =
            [args.retry.then_some(Resumption::Retry), args.skip.then_some(Resumption::Skip)];
        let how = flags.into_iter().flatten().next().or(args.from.clone().map(Resumption::From));
        let has_flag = how.is_some() || args.abort;

        let caller = caller::identify();
        let (target, records) = match find_unfinished(name, &caller)? {
            Lookup::One(target, records) => (target, records),
            Lookup::None if args.from.is_some() => {
                (latest(name).map(|(runs, id)| Target::Stored(runs, id))?, Vec::new())
            }
            Lookup::None if has_flag => return Err(Error::NothingHalted.into()),
            Lookup::None => {
                return Ok(self
                    .format
                    .message(&Error::NothingHalted.to_string(), runs::json(&[]))
                    .into());
            }
            Lookup::Several(records) if has_flag => return Err(several(&records).into()),
            Lookup::Several(records) => return Ok(self.choose(&records).into()),
        };
        match (target, how) {
            (target, Some(how)) => self.go_on(target, &how, params, caller, args.auto),
            (target, None) if args.abort => self.abort(target, caller),
            (Target::Stored(runs, id), None) => self.offer(&runs.open_whole(&id)?, &records),
            (Target::Orphan(orphan), None) => self.offer(&orphan.preview, &records),
        }
    }

    /// The user's lines, then in text the agent's.
    fn screen(&self, records: &[RunSummary], display: &str, for_agent: &str) -> Screen {
        let display = [display.into()]
            .into_iter()
            .chain(runs::warnings(records))
            .collect::<Vec<_>>()
            .join("\n");
        match self.format.message(&display, runs::json(records)) {
            Screen::Text(text) => Screen::Text(format!("{text}\n\n{for_agent}")),
            json => json,
        }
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
            RunStatus::Ended(Ending::Completed | Ending::Cancelled) => {
                return Err(run.view().is_over().into());
            }
            RunStatus::Busy => {
                let mut screen = self.reply(
                    run,
                    Vec::new(),
                    Section::new("", [progress::status(run.view())]),
                    Shown::All,
                );
                if let Screen::Json(object) = &mut screen {
                    object["runs"] = runs::json(&records)["runs"].take();
                }
                return Ok(screen.into());
            }
            _ => {}
        }
        let loaded = file_now(run);
        let file = match &loaded {
            Ok(loaded) if run.has_plan(&loaded.checked.plan()) => FileNow::Same,
            Ok(loaded) => FileNow::Edited(&loaded.pipeline),
            Err(refusal) => FileNow::Unusable(&refusal.error),
        };
        let for_agent = answers(run.view(), &file, &helper());
        Ok(self.screen(&records, &offer(run.view(), &file), &for_agent).into())
    }

    /// With `--exec`, the commands that are as the user last saw them.
    fn grant(&self, run: &Run, edit: Option<&BoundPipeline>) -> Grant {
        let seen = run.view().pipeline;
        match self.exec {
            true => Grant::Only(
                Outline::of(seen)
                    .commands_kept_in(&Outline::of(edit.map_or(seen, |edit| &edit.pipeline))),
            ),
            false => Grant::Nothing,
        }
    }

    fn go_on(
        &self,
        target: Target,
        how: &Resumption,
        params: &[String],
        caller: Owner,
        waives: bool,
    ) -> CallResult {
        let (run, edit) = prepare(target, params)?;
        let grant = self.grant(&run, Some(&edit));
        let mut driver = Driver::new(run, grant);
        let opening = take_up(&mut driver, &edit, how, caller, waives)?;
        self.drive(driver, vec![Section::new("resume", opening)])
    }

    fn abort(&self, target: Target, caller: Owner) -> CallResult {
        let record = match target {
            Target::Orphan(orphan) => orphan.discard(),
            Target::Stored(runs, id) => match runs.open_whole(&id) {
                Err(Error::Damaged { .. } | Error::PlanLost { .. }) => runs.give_up(&id)?,
                opened => {
                    let run = opened?;
                    let grant = self.grant(&run, None);
                    let mut driver = Driver::new(run, grant);
                    driver.take_over(None, |engine| engine.cancel(caller))?;
                    return self.drive(driver, Vec::new());
                }
            },
        };
        let fields = json!({ "run": record.run, "pipeline": record.pipeline, "state": "cancelled", "actions": [] });
        Ok(match self
            .format
            .message(&format!("[Pipeline Cancelled] {}", cell(&record.pipeline)), fields)
        {
            Screen::Text(text) => Screen::Text(text + "\n\nSTATE cancelled"),
            json => json,
        }
        .into())
    }
}
