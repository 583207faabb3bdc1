//! `run`: a pipeline with no conversation, on a terminal or in CI.

use std::path::Path;

use clap::Args;
use serde::Serialize;

use super::Call;
use super::lookup::split_name;
use super::reply::position;
use super::response::{CallResult, Response, Status};
use super::settings::{SettingFlags, pair};
use super::start::load;
use super::take_up::{Resumable, find_for};
use crate::definition::Mode;
use crate::drive::terminal::helper;
use crate::drive::{Console, Crew, Driver, Prepared, work_alone};
use crate::engine::TakeUp;
use crate::engine::{Action, ActionKind, Consent, Ending, Grant, Owner, Resumption, RunStatus};
use crate::error::Error;
use crate::project::{Project, caller};
use crate::render::layout::{Section, fit};
use crate::render::{Format, Screen, ending, progress};
use crate::store::{NewRun, Run, Runs};
use crate::text::{printable, shell_word};

#[derive(Args)]
pub struct RunAlone {
    /// The pipeline, then its params. With --resume, a run will do too
    #[arg(value_name = "NAME|KEY=VALUE", required_unless_present = "resume")]
    pub words: Vec<String>,
    /// claude, codex, gemini, opencode, or a shell command that reads its task on standard input
    #[arg(long)]
    pub agent: Option<String>,
    /// Ask no per-step questions; `confirm: true` still asks
    #[arg(long)]
    pub auto: bool,
    /// Go on with the unfinished run, retrying what failed
    #[arg(long, conflicts_with = "new")]
    pub resume: bool,
    /// Do this step and all that follow again
    #[arg(long, value_name = "STEP", requires = "resume")]
    pub from: Option<String>,
    /// Start even if the pipeline has an unfinished run
    #[arg(long)]
    pub new: bool,
    /// Work in a new git worktree, on a branch of its own
    #[arg(long, conflicts_with = "resume")]
    pub worktree: bool,
    /// Answer Yes to this step's question, once
    #[arg(long, value_name = "STEP")]
    pub approve: Vec<String>,
    /// The answer to this step's `ask`
    #[arg(long, value_name = "STEP=TEXT", value_parser = pair)]
    pub answer: Vec<(String, String)>,
    /// At this step's review, have it done again with these words
    #[arg(long, value_name = "STEP=TEXT", value_parser = pair)]
    pub revise: Vec<(String, String)>,
    /// Go on with the branch and the files as they are now
    #[arg(long, requires = "resume")]
    pub accept_changes: bool,
    /// Words for the step that is done again
    #[arg(long, value_name = "TEXT", requires = "resume", allow_hyphen_values = true)]
    pub note: Option<String>,
    #[command(flatten)]
    pub settings: SettingFlags,
    /// Passed on to the agent, such as its permission flags
    #[arg(last = true, requires = "agent", value_name = "AGENT_FLAG")]
    pub agent_flags: Vec<String>,
}

#[derive(Serialize)]
struct WorktreeJson<'a> {
    worktree: Option<&'a str>,
}

fn owner() -> Owner {
    Owner { headless: true, ..caller::identify() }
}

/// The call that takes a run up again.
struct Again {
    /// What tells the run from the others, where its pipeline's name does not.
    id: Option<String>,
    name: String,
    /// `--agent` and its flags, which the run does not keep.
    agent: Vec<String>,
}

impl Again {
    fn of(run: &Run, args: &RunAlone) -> Self {
        let name = run.view().pipeline.name.clone();
        let others = Runs::of(run.project()).unfinished();
        // More runs may be started beside one that has a worktree.
        let is_ambiguous = run.state().start.worktree.is_some()
            || others.iter().any(|other| other.pipeline == name && other.run != run.id());
        let mut agent = Vec::new();
        if let Some(program) = &args.agent {
            agent.extend(["--agent".into(), program.clone()]);
        }
        if !args.agent_flags.is_empty() {
            agent.push("--".into());
            agent.extend_from_slice(&args.agent_flags);
        }
        Self { id: is_ambiguous.then(|| run.id().into()), name, agent }
    }

    fn with(&self, flags: &str) -> String {
        let word = |text: &String| shell_word(&printable(text)).into_owned();
        let run = word(self.id.as_ref().unwrap_or(&self.name));
        let agent: String = self.agent.iter().map(|text| format!(" {}", word(text))).collect();
        format!("{} run {run} --resume{flags}{agent}", helper())
    }

    fn in_a_conversation(&self) -> String {
        self.id.as_ref().map_or("/pipeline resume".into(), |id| format!("/pipeline resume {id}"))
    }
}

/// How to go on from a question that had nobody to answer it.
fn ways_on(action: &Action, again: &Again) -> String {
    let (at, step) = (&action.heading.at, shell_word(action.heading.at.as_str()));
    let no_terminal = "and there is no terminal to ask on";
    let mut lines = vec![match action.kind {
        ActionKind::Ask => format!(
            "\n[Approval] {at} needs an answer, {no_terminal}.\nGive it with: {}",
            again.with(&format!(" --answer {step}='…'"))
        ),
        _ => format!(
            "\n[Approval] {at} needs one, {no_terminal}.\nApprove it with: {}",
            again.with(&format!(" --approve {step}"))
        ),
    }];
    if action.verbs.contains(&"revise") {
        lines.push(format!(
            "or have it changed with: {}",
            again.with(&format!(" --revise {step}='…'"))
        ));
    }
    lines.push(format!("or in a conversation with: {}", again.in_a_conversation()));
    if action.kind != ActionKind::Ask && !action.is_approval {
        lines.push("--auto leaves out reviews and the questions of confirm mode.".into());
    }
    lines.join("\n")
}

fn last_word_on_worktree(run: &Run) -> Option<String> {
    let place = progress::worktree(run.view())?;
    Some(if run.root().exists() { place } else { "[Worktree] Removed: it held no work".into() })
}

pub fn run(call: &Call, args: RunAlone) -> CallResult {
    let crew = Crew::new(args.agent.as_deref(), &args.agent_flags)?;
    let mut console = Console::new(call.format);
    let mut prepared = Prepared {
        approvals: args.approve.clone(),
        answers: args.answer.clone(),
        revisions: args.revise.clone(),
        accepts_changes: args.accept_changes,
    };
    let mut driver = if args.resume {
        resume(&args, &mut prepared, crew, &mut console)?
    } else {
        start_alone(call, &args, crew, &mut console)?
    };
    let unanswered = work_alone(&mut driver, &mut console, prepared)?;

    let run = &driver.run;
    let again = || Again::of(run, &args);
    let (status, advice) = match (run.status(), unanswered) {
        (RunStatus::Ended(Ending::Completed), _) => (Status::Accepted, None),
        (RunStatus::Ended(Ending::Cancelled), _) => (Status::Refused, None),
        (_, Some(action)) => (Status::AwaitsApproval, Some(ways_on(&action, &again()))),
        _ => (Status::Refused, Some(format!("or with: {}", again().with("")))),
    };
    if call.format == Format::Json {
        let kept =
            run.state().start.worktree.as_ref().filter(|made| Path::new(&made.root).exists());
        let fields = WorktreeJson { worktree: kept.map(|worktree| worktree.root.as_str()) };
        let reply = position(run).render(call.format);
        return Ok(Response { screen: reply.with_fields(fields), status });
    }
    let mut sections = ending(run.view(), run.status(), true);
    sections.push(Section::new("", advice));
    sections.push(Section::new("", last_word_on_worktree(run)));
    console.say(&fit(sections, usize::MAX));
    Ok(Response { screen: Screen::Text(String::new()), status })
}

fn start_alone(
    call: &Call,
    args: &RunAlone,
    crew: Crew,
    console: &mut Console,
) -> CallResult<Driver> {
    let runs = Runs::of(&Project::around_here()?);
    let (name, params) = args.words.split_first().ok_or(Error::NoRun)?;
    let loaded = load(call, runs.project(), name)?;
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
        has_worktree: args.worktree,
    };
    let driver = Driver::start(&runs, new, Grant::Alone, crew)?;
    console.say(&opening);
    if let Some(place) = progress::worktree(driver.run.view()) {
        console.say(&format!(
            "{place}\n  It has your last commit, and none of your uncommitted changes."
        ));
    }
    Ok(driver)
}

fn resume(
    args: &RunAlone,
    prepared: &mut Prepared,
    crew: Crew,
    console: &mut Console,
) -> CallResult<Driver> {
    let (name, params) = split_name(&args.words);
    let how = args.from.clone().map_or(Resumption::Retry, Resumption::From);
    let mut found = Resumable::open(find_for(&how, name, &owner())?, params)?;
    found.run.claims_every_ticket = true;
    if how == Resumption::Retry {
        prepared.tie_to_open_questions(found.run.state());
    }
    let consent =
        Consent { exec: true, accepts_changes: args.accept_changes, ..Consent::default() };
    let (waives, note) = (args.auto, args.note.as_deref());
    let take_up = TakeUp { how, owner: owner(), consent, waives, note, whole: None };
    let (driver, opening) = found.take_up(take_up, &args.settings, Grant::Alone, crew)?;
    console.say(&opening.join("\n"));
    Ok(driver)
}
