//! `run`: a pipeline with no conversation, on a terminal or in CI.

use super::Call;
use super::args::RunAlone;
use super::lookup::split_name;
use super::response::{CallResult, Response, Status};
use super::resume::{TakeUp, find_for_retry, prepare};
use crate::definition::Mode;
use crate::drive::terminal::helper;
use crate::drive::{Console, Crew, Driver, Prepared, work_alone};
use crate::engine::{Action, ActionKind, Consent, Ending, Grant, Owner, Resumption, RunStatus};
use crate::error::Error;
use crate::project::caller;
use crate::render::layout::{Section, cell, fit};
use crate::render::{Format, Screen, Shown, ending};
use crate::store::{NewRun, Runs};
use crate::text::shell_word;

fn owner() -> Owner {
    Owner { headless: true, ..caller::identify() }
}

/// How to go on from a question that had nobody to answer it.
fn ways_on(action: &Action, again: &str) -> String {
    let (at, step) = (&action.heading.at, shell_word(action.heading.at.as_str()));
    let no_terminal = "and there is no terminal to ask on";
    let mut lines = vec![match action.kind {
        ActionKind::Ask => format!(
            "\n[Approval] {at} needs an answer, {no_terminal}.\nGive it with: {again} --answer {step}='…'"
        ),
        _ => format!(
            "\n[Approval] {at} needs one, {no_terminal}.\nApprove it with: {again} --approve {step}"
        ),
    }];
    if action.verbs.contains(&"revise") {
        lines.push(format!("or have it changed with: {again} --revise {step}='…'"));
    }
    lines.push("or in a conversation with: /pipeline resume".into());
    if action.kind != ActionKind::Ask && !action.is_approval {
        lines.push("--auto leaves out reviews and the questions of confirm mode.".into());
    }
    lines.join("\n")
}

impl Call {
    pub fn run(&self, args: RunAlone) -> CallResult {
        let crew = Crew::new(args.agent.as_deref(), &args.agent_flags)?;
        let mut console = Console::new(self.format);
        let mut driver = if args.resume {
            resume(&args, crew, &mut console)?
        } else {
            self.start_alone(&args, crew, &mut console)?
        };
        let RunAlone { approve, answer, revise, accept_changes, .. } = args;
        let prepared = Prepared {
            approvals: approve,
            answers: answer,
            revisions: revise,
            accepts_changes: accept_changes,
        };
        let unanswered = work_alone(&mut driver, &mut console, prepared)?;

        let run = &driver.run;
        let again =
            format!("{} run {} --resume", helper(), shell_word(&cell(&run.view().pipeline.name)));
        let (status, advice) = match (run.status(), unanswered) {
            (RunStatus::Ended(Ending::Completed), _) => (Status::Accepted, None),
            (RunStatus::Ended(Ending::Cancelled), _) => (Status::Refused, None),
            (_, Some(action)) => (Status::AwaitsApproval, Some(ways_on(&action, &again))),
            _ => (Status::Refused, Some(format!("or with: {again}"))),
        };
        if self.format == Format::Json {
            return Ok(Response {
                screen: self.reply(run, Vec::new(), Section::default(), Shown::All),
                status,
            });
        }
        let mut sections = ending(run.view(), run.status(), true);
        sections.push(Section::new("", advice));
        console.say(&fit(sections, usize::MAX));
        Ok(Response { screen: Screen::Text(String::new()), status })
    }

    fn start_alone(
        &self,
        args: &RunAlone,
        crew: Crew,
        console: &mut Console,
    ) -> CallResult<Driver> {
        let runs = Runs::around_here()?;
        let (name, params) = args.words.split_first().ok_or(Error::NoRun)?;
        let loaded = self.load(runs.project(), name)?;
        let bound = loaded.bind(&loaded.given(params)?)?;
        let mode = args.auto.then_some(Mode::Auto);
        let opening = fit(loaded.opening(&bound.params, mode), usize::MAX);
        let settings = args.settings.over(Default::default());
        let new = NewRun {
            file: loaded.file,
            bound,
            mode,
            owner: owner(),
            settings,
            is_beside_others: args.new,
        };
        let driver = Driver::start(&runs, new, Grant::Alone, crew)?;
        console.say(&opening);
        Ok(driver)
    }
}

fn resume(args: &RunAlone, crew: Crew, console: &mut Console) -> CallResult<Driver> {
    let (name, params) = split_name(&args.words);
    let (mut run, edit, _) = prepare(find_for_retry(name, &owner())?, params)?;
    run.claims_every_ticket = true;
    let mut driver = Driver::new(run, Grant::Alone, crew);
    let take_up = TakeUp {
        how: Resumption::Retry,
        owner: owner(),
        consent: Consent { exec: true, accepts_changes: args.accept_changes, ..Consent::default() },
        waives: args.auto,
        note: args.note.as_deref(),
        settings: &args.settings,
    };
    console.say(&take_up.carry_out(&mut driver, &edit, None)?.join("\n"));
    Ok(driver)
}
