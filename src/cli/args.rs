//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

const AFTER_HELP: &str = "\
A pipeline's commands run only when --exec is the very first argument, or under `run`:
  pipeline-helper --exec go k7f2x.1

Exit status: 0 accepted (a halted run included), 1 refused or failed, 2 bad usage,
3 `run` stopped for an approval.";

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
    /// Answer a gate: go on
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
    },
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
    /// Its params
    #[arg(value_name = "KEY=VALUE")]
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
    /// Start even if the pipeline has an unfinished run
    #[arg(long)]
    pub new: bool,
    /// Answer Yes to this step's question, once
    #[arg(long, value_name = "STEP")]
    pub approve: Vec<String>,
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
}

#[derive(Args)]
pub struct Answering {
    /// From the action's NEXT line, such as k7f2x.3
    pub ticket: String,
    /// Ask no more per-step questions until the run halts
    #[arg(long)]
    pub auto: bool,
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
