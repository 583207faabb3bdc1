//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::definition::AGENT_NAMES;
use crate::engine::{Resumption, Settings};

const AFTER_HELP: &str = "\
A pipeline's commands run only when --exec is the very first argument, or under `run`:
  pipeline-helper --exec go k7f2x.1

Exit status: 0 accepted (a halted run included), 1 refused or failed, 2 bad usage,
3 `run` stopped at a question.";

/// Runs the pipelines in workflows/, step by step, for an AI agent or on its own
#[derive(Parser)]
#[command(name = "pipeline-helper", version, after_help = AFTER_HELP)]
pub struct Arguments {
    #[command(subcommand)]
    pub verb: Option<Verb>,
    /// Print one JSON object, also when the call is refused
    #[arg(long, global = true)]
    pub json: bool,
    /// The folder of pipeline files [default: workflows]
    #[arg(long, global = true, value_name = "PATH")]
    pub dir: Option<PathBuf>,
    /// Same as `list`
    #[arg(long)]
    pub list: bool,
}

#[derive(Subcommand)]
pub enum Verb {
    /// List the pipelines and the templates
    List,
    /// Check pipelines, and report every problem with its line
    Validate(Validate),
    /// Show what a pipeline would do, without running anything
    Show(Show),
    /// Start a run, and print its first action
    Start(StartRun),
    /// Answer an action: the work is done
    Done(Done),
    /// Answer an action: the work failed
    Fail {
        #[command(flatten)]
        to: Answering,
        /// What went wrong
        #[arg(allow_hyphen_values = true, value_parser = free_text)]
        error: String,
    },
    /// Answer an action: its condition is false, or the user chose Skip
    Skip {
        #[command(flatten)]
        to: Answering,
        /// Why; the report shows it
        #[arg(allow_hyphen_values = true, value_parser = free_text)]
        reason: String,
        /// The condition is true, but the user chose Skip
        #[arg(long)]
        user: bool,
    },
    /// Answer an action: it cannot be done as asked, so no further attempt is made
    Blocked {
        #[command(flatten)]
        to: Answering,
        /// Why, and what is needed from the user
        #[arg(allow_hyphen_values = true, value_parser = free_text)]
        reason: String,
    },
    /// Answer a review: the step is done again, with the user's words
    Revise {
        #[command(flatten)]
        to: Answering,
        /// What the user wants changed
        #[arg(allow_hyphen_values = true, value_parser = free_text)]
        words: String,
    },
    /// Answer a gate or a review: go on
    Go(Answering),
    /// Answer an action: the user chose Abort, so halt the run for a later resume
    Pause(Answering),
    /// Print the open actions again; changes nothing
    Status {
        /// A run, a pipeline's name or one ticket [default: the unfinished run]
        run: Option<String>,
        /// First wait until no command is running
        #[arg(long)]
        wait: bool,
        /// Print one line for a status bar, or nothing if no run is unfinished
        #[arg(long, conflicts_with = "wait")]
        line: bool,
    },
    /// Show where a run halted; with a flag, take it up
    Resume(Resume),
    /// Preview a new pipeline; with --save, write it
    Add(Add),
    /// Ask about deleting a pipeline; with --yes, delete it
    Delete {
        name: String,
        /// Delete the file and cancel its unfinished runs
        #[arg(long)]
        yes: bool,
    },
    /// Print a run's state file
    State {
        /// A run or a pipeline's name [default: the unfinished run]
        run: Option<String>,
    },
    /// List the runs, newest first
    History,
    /// Print the whole output of a step, byte for byte
    Output {
        /// A run or a pipeline's name
        run: String,
        /// A step's name or address, such as review[2]
        step: String,
        /// What the step's command wrote to standard error
        #[arg(long)]
        stderr: bool,
        /// All that each agent that the helper started for the step printed
        #[arg(long, conflicts_with = "stderr")]
        transcript: bool,
    },
    /// Print what a run or a step has changed, as a patch that `git apply` takes
    Diff(Selection),
    /// Show what it would take to put a run's or a step's changes back; with --yes, do it
    Undo(Undo),
    /// Describe a run in Markdown, for a pull request or a job summary
    Report {
        /// A run or a pipeline's name [default: the latest run]
        run: Option<String>,
    },
    /// Run a pipeline with no caller, on a terminal or in CI
    Run(RunAlone),
    /// Check the setup, and say what to mend
    Doctor,
    /// Serve one of an agent's hooks
    Hook { event: HookEvent },
    /// Remove finished runs and orphaned state files
    Clean,
    /// Print the agent's instructions for one task
    Guide { topic: Topic },
    /// Print the JSON Schema of a pipeline file
    Schema,
    /// Print a completion script
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct Validate {
    /// Names or files; - is standard input [default: every pipeline]
    #[arg(value_name = "NAME|FILE|-")]
    pub targets: Vec<String>,
    /// Treat warnings as errors
    #[arg(long)]
    pub strict: bool,
}

#[derive(Args)]
pub struct Invocation {
    /// The pipeline's file name, without .yaml
    pub name: String,
    /// Its params, by name or in their order
    #[arg(value_name = "KEY=VALUE|VALUE")]
    pub params: Vec<String>,
}

#[derive(Args)]
pub struct Show {
    #[command(flatten)]
    pub pipeline: Invocation,
    /// Print a Mermaid flowchart instead
    #[arg(long)]
    pub graph: bool,
}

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

#[derive(Args)]
pub struct StartRun {
    #[command(flatten)]
    pub pipeline: Invocation,
    /// Ask no per-step questions; `confirm: true` still asks
    #[arg(long, conflicts_with = "confirm")]
    pub auto: bool,
    /// Ask before each step
    #[arg(long)]
    pub confirm: bool,
    /// Start even if the pipeline has an unfinished run
    #[arg(long)]
    pub new: bool,
    #[command(flatten)]
    pub settings: SettingFlags,
}

/// They hold for the rest of the run, until a resume gives them anew.
#[derive(Args)]
pub struct SettingFlags {
    /// Start no agent once the run has cost this much
    #[arg(long, value_name = "USD|none", value_parser = limit::<f64>)]
    pub max_cost: Option<Limit<f64>>,
    /// Start no agent once the run has used this many tokens
    #[arg(long, value_name = "N|none", value_parser = limit::<u64>)]
    pub max_tokens: Option<Limit<u64>>,
    /// Flags for an agent that a step names, such as codex='--sandbox workspace-write'
    #[arg(long, value_name = "NAME=ARGS", value_parser = agent_args)]
    pub agent_args: Vec<(String, String)>,
    /// Reuse no result of an earlier run
    #[arg(long)]
    pub fresh: bool,
}

/// None lifts a limit that was set before.
#[derive(Clone, Copy)]
pub struct Limit<T>(Option<T>);

#[derive(Args)]
pub struct Selection {
    /// A run or a pipeline's name [default: the unfinished run, else the latest]
    pub run: Option<String>,
    /// A step's name or address [default: all steps]
    pub step: Option<String>,
}

#[derive(Args)]
pub struct Undo {
    #[command(flatten)]
    pub of: Selection,
    /// Only this file or folder, from the project root; repeat it for each
    #[arg(long, value_name = "PATH", allow_hyphen_values = true)]
    pub only: Vec<String>,
    /// Put the files back
    #[arg(long)]
    pub yes: bool,
}

#[derive(Args)]
pub struct Answering {
    /// From the action's NEXT line, such as k7f2x.3
    pub ticket: String,
    /// Ask no more per-step questions until the run halts
    #[arg(long)]
    pub auto: bool,
    /// Go on with the branch and the files as they are now; needs --exec
    #[arg(long)]
    pub accept_changes: bool,
    /// Added by `hook pre-tool` to a call that the user is asked about
    #[arg(long, hide = true)]
    pub receipt: Option<String>,
}

#[derive(Args)]
pub struct Done {
    #[command(flatten)]
    pub to: Answering,
    /// The result in one line
    #[arg(allow_hyphen_values = true, value_parser = free_text)]
    pub summary: Option<String>,
    /// What later steps get; - is standard input [default: the summary]
    #[arg(long, value_name = "TEXT|-", allow_hyphen_values = true)]
    pub output: Option<OsString>,
    /// One item for a later `foreach`; repeat it for each
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub item: Vec<String>,
}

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

impl SettingFlags {
    pub fn over(&self, mut settings: Settings) -> Settings {
        settings.max_cost_usd = self.max_cost.map_or(settings.max_cost_usd, |limit| limit.0);
        settings.max_tokens = self.max_tokens.map_or(settings.max_tokens, |limit| limit.0);
        settings.agent_args.extend(self.agent_args.iter().cloned());
        settings.is_fresh |= self.fresh;
        settings
    }
}

#[derive(Args)]
pub struct Add {
    /// Read the pipeline from standard input
    #[arg(value_name = "-", value_parser = ["-"], hide_possible_values = true, required_unless_present = "template")]
    pub stdin: Option<String>,
    /// Copy a template that `list` names
    #[arg(long, value_name = "NAME", conflicts_with = "stdin")]
    pub template: Option<String>,
    /// The user's words, for the preview's title
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub description: Option<String>,
    /// Write the file
    #[arg(long)]
    pub save: bool,
    /// Save it for every project, in $XDG_CONFIG_HOME/pipeline/workflows/
    #[arg(long)]
    pub personal: bool,
    /// Replace a file of the same name
    #[arg(long)]
    pub force: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Topic {
    List,
    Run,
    Resume,
    Add,
    Delete,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum HookEvent {
    /// Allow a bookkeeping call, and have the user asked at a `confirm: true`
    PreTool,
    /// Show a reply's lines to the user
    PostTool,
    /// Send an agent back to a run that it dropped
    Stop,
    /// Restore an agent's place, as after compaction
    SessionStart,
}

/// Text may start with a hyphen, but a mistyped flag must not be recorded as a result.
fn free_text(text: &str) -> Result<String, &'static str> {
    let is_flag = text.strip_prefix("--").is_some_and(|rest| {
        rest.starts_with(|c: char| c.is_ascii_alphabetic())
            && !rest.split('=').next().unwrap_or(rest).contains(' ')
    });
    if is_flag { Err("text must not look like an option") } else { Ok(text.into()) }
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(key, value)| (key.into(), value.into()))
        .ok_or("it needs a name, then `=`")
}

fn agent_args(text: &str) -> Result<(String, String), String> {
    let (name, args) = pair(text)?;
    if !AGENT_NAMES.contains(&name.as_str()) {
        return Err(format!("the name must be one of: {}", AGENT_NAMES.join(", ")));
    }
    shlex::split(&args).ok_or("a quote is not closed")?;
    Ok((name, args))
}

fn limit<T: std::str::FromStr>(text: &str) -> Result<Limit<T>, &'static str> {
    let digits = text.trim_start_matches('$');
    match (digits.parse::<f64>(), digits.parse()) {
        _ if text == "none" => Ok(Limit(None)),
        (Ok(size), Ok(limit)) if size.is_finite() && size >= 0.0 => Ok(Limit(Some(limit))),
        _ => Err("give a plain number, or `none`"),
    }
}
