//! `resume`: choosing a run, showing where it stands, and going on as the user chooses.

use clap::Args;

use super::Call;
use super::lookup::{Lookup, Target, find_unfinished, several, split_name};
use super::reply::{drive, position};
use super::response::CallResult;
use super::settings::SettingFlags;
use super::take_up::{Resumable, adopt, bind_params, finished_run_for, is_as_planned, usable_file};
use crate::definition::Pipeline;
use crate::drive::terminal::helper;
use crate::drive::{Crew, Driver};
use crate::engine::{Consent, Ending, Grant, Owner, Resumption, RunStatus, TakeUp};
use crate::error::Error;
use crate::project::caller;
use crate::render::layout::{Section, cell};
use crate::render::reply::{Reply, cancelled};
use crate::render::resume::{FileNow, Offer, Preview, answers, question};
use crate::render::{Screen, progress, runs};
use crate::store::{Orphan, Run, RunSummary};

#[derive(Args)]
pub struct Resume {
    /// A run or a pipeline's name [default: the unfinished run], then any params that the file has gained
    #[arg(value_name = "RUN|NAME|KEY=VALUE")]
    pub words: Vec<String>,
    /// Do the failed or open step again, and go on
    #[arg(long, group = "choice")]
    pub retry: bool,
    /// Skip the failed or open step, and go on
    #[arg(long, group = "choice")]
    pub skip: bool,
    /// Cancel the run
    #[arg(long, group = "choice")]
    pub abort: bool,
    /// Do this step and all that follow again
    #[arg(long, group = "choice", value_name = "STEP")]
    pub from: Option<String>,
    /// Ask no per-step questions until the run halts
    #[arg(long, requires = "choice")]
    pub auto: bool,
    /// Go on with the branch and the files as they are now; needs --exec
    #[arg(long, conflicts_with = "abort")]
    pub accept_changes: bool,
    /// Words for the step that is done again
    #[arg(long, value_name = "TEXT", conflicts_with_all = ["skip", "abort"], allow_hyphen_values = true)]
    pub note: Option<String>,
    #[command(flatten)]
    pub settings: SettingFlags,
}

impl Resume {
    /// A flag that only makes sense for going on means `--retry`, unless another says how.
    pub fn how(&self) -> Option<Resumption> {
        let flags = &self.settings;
        let has_setting = flags.max_cost.is_some()
            || flags.max_tokens.is_some()
            || flags.fresh
            || !flags.agent_args.is_empty();
        match &self.from {
            Some(step) => Some(Resumption::From(step.clone())),
            None if self.skip => Some(Resumption::Skip),
            None if self.abort => None,
            None => (self.retry || self.accept_changes || self.note.is_some() || has_setting)
                .then_some(Resumption::Retry),
        }
    }
}

/// What a resume would meet and start, with the least consent that it needs.
fn preview(run: &Run, edited: Option<&Pipeline>, how: &Resumption) -> Preview {
    let mut refusal = None;
    for (exec, accepts_changes) in [(false, false), (true, false), (true, true)] {
        let consent = Consent { exec, accepts_changes, ..Consent::default() };
        match run.rehearse(edited, &TakeUp { how: how.clone(), consent, ..TakeUp::default() }) {
            Ok(rehearsal) => return Preview { rehearsal: Some(rehearsal), consent, refusal },
            Err(error) => refusal = Some(error),
        }
    }
    Preview::default()
}

pub fn resume(call: &Call, args: &Resume) -> CallResult {
    let ((name, params), caller) = (split_name(&args.words), caller::identify());
    let how = args.how();
    let has_flag = how.is_some() || args.abort;
    let (target, summaries) = match find_unfinished(name, &caller)? {
        Lookup::One(target, summaries) => (target, summaries),
        Lookup::None => match &how {
            Some(how) => (finished_run_for(how, name)?, Vec::new()),
            None if args.abort => return Err(Error::NothingHalted.into()),
            None => {
                let nothing = Error::NothingHalted.to_string();
                return Ok(call.format.message(&nothing, runs::json(&[])).into());
            }
        },
        Lookup::Several(summaries) if has_flag => return Err(several(&summaries).into()),
        Lookup::Several(summaries) => return Ok(choose(call, &summaries).into()),
    };
    match (target, how) {
        (target, Some(how)) => {
            let consent = Consent {
                exec: call.exec,
                accepts_changes: args.accept_changes,
                ..Consent::default()
            };
            let (waives, note) = (args.auto, args.note.as_deref());
            let take_up = TakeUp { how, owner: caller, consent, waives, note, whole: None };
            go_on(call, Resumable::open(target, params)?, take_up, &args.settings)
        }
        (target, None) if args.abort => abort(call, target, params, caller),
        (Target::Stored(runs, id), None) => {
            offer(call, &runs.open_whole(&id).and_then(|_| runs.open(&id))?, None, &summaries)
        }
        (Target::Orphan(orphan), None) => offer(call, &orphan.preview, Some(&orphan), &summaries),
    }
}

/// The user's lines, then in text the agent's.
fn screen(call: &Call, summaries: &[RunSummary], display: &str, for_agent: &str) -> Screen {
    let display =
        Vec::from_iter([display.into()].into_iter().chain(runs::warnings(summaries))).join("\n");
    call.format.message(&display, runs::json(summaries)).with_agents_part(for_agent)
}

fn choose(call: &Call, summaries: &[RunSummary]) -> Screen {
    let newest = &summaries[..summaries.len().min(30)];
    let others = if newest.len() < summaries.len() { "\n… more; see `history`" } else { "" };
    let display = format!(
        "[Pipeline Resume] {} unfinished runs\n\n{}{others}",
        summaries.len(),
        runs::table_of(newest)
    );
    screen(
        call,
        summaries,
        &display,
        &format!("NEXT: ask the user which.\nANSWER {} resume <run>", helper()),
    )
}

fn offer(call: &Call, run: &Run, orphan: Option<&Orphan>, candidates: &[RunSummary]) -> CallResult {
    let unreadable = candidates.iter().filter(|summary| summary.status.is_none()).cloned();
    let summaries: Vec<_> = [run.summary()].into_iter().chain(unreadable).collect();
    match run.status() {
        RunStatus::Ended(Ending::Completed) if !run.state().failed_items().is_empty() => {}
        RunStatus::Ended(Ending::Completed | Ending::Cancelled) => {
            return Err(run.view().is_over().into());
        }
        RunStatus::Busy => {
            let status = Section::new("", progress::status(run.view()));
            let reply = Reply { progress: status, ..position(run) }.render(call.format);
            return Ok(reply.with_fields(runs::json(&summaries)).into());
        }
        _ => {}
    }
    let loaded = usable_file(run);
    let file = match &loaded {
        Ok(loaded) if run.has_plan(&loaded.checked.plan()) => FileNow::Same,
        Ok(loaded) => FileNow::Edited(&loaded.pipeline),
        Err(refusal) => FileNow::Unusable(&refusal.error),
    };
    let edited = if let FileNow::Edited(pipeline) = file { Some(pipeline) } else { None };
    let [retry, skip] = [Resumption::Retry, Resumption::Skip].map(|how| preview(run, edited, &how));
    let obstacle = match run.require_root() {
        Ok(()) => loaded
            .as_ref()
            .ok()
            .and_then(|loaded| bind_params(run, orphan, loaded, &[]).err())
            .map(|refusal| refusal.error),
        Err(gone) => Some(gone.to_string()),
    };
    let offer = Offer { file, retry, skip, obstacle, is_orphan: orphan.is_some() };
    let for_agent = answers(run.view(), &offer, &helper());
    Ok(screen(call, &summaries, &question(run.view(), &offer), &for_agent).into())
}

/// With `--exec`, what the screen of `resume` lists. After an edit, or with new arguments for an agent, that is nothing.
fn grant(call: &Call, run: &Run, is_as_shown: bool) -> Grant {
    if !call.exec || !is_as_shown {
        return Grant::Nothing;
    }
    preview(run, None, &Resumption::Retry).rehearsal.map_or(Grant::Nothing, |rehearsal| {
        Grant::Only(rehearsal.listed_ids().into_iter().collect())
    })
}

fn go_on(call: &Call, found: Resumable, take_up: TakeUp, settings: &SettingFlags) -> CallResult {
    let is_as_shown = !found.run.is_edited_by(&found.edit) && settings.agent_args.is_empty();
    let grant = grant(call, &found.run, is_as_shown);
    let (driver, opening) = found.take_up(take_up, settings, grant, Crew::default())?;
    drive(call, driver, vec![Section::new("resume", opening)], true)
}

fn abort(call: &Call, target: Target, params: &[String], caller: Owner) -> CallResult {
    let cancel = |run: Run| {
        let grant = grant(call, &run, is_as_planned(&run));
        let mut driver = Driver::new(run, grant, Crew::default());
        driver.take_over(None, |engine| engine.cancel(caller))?;
        drive(call, driver, Vec::new(), false)
    };
    let summary = match target {
        Target::Orphan(orphan) if orphan.preview.view().pipeline.finally.is_empty() => {
            orphan.discard()
        }
        Target::Orphan(orphan) => return cancel(adopt(*orphan, params)?),
        Target::Stored(runs, id) => match runs.open_whole(&id).and_then(|_| runs.open(&id)) {
            Err(Error::Damaged { .. } | Error::PlanLost { .. }) => runs.give_up(&id)?,
            opened => return cancel(opened?),
        },
    };
    let display = format!("[Pipeline Cancelled] {}", cell(&summary.pipeline));
    Ok(call
        .format
        .message(&display, cancelled(&summary))
        .with_agents_part("STATE cancelled")
        .into())
}
