//! The command line: its verbs. A verb with many arguments declares them in its own file.

use std::path::PathBuf;

use clap::{Parser, Subcommand};

use super::add::Add;
use super::answer::{Answering, Done, free_text};
use super::changes::{Selection, Undo};
use super::guide::Topic;
use super::hook::HookEvent;
use super::resume::Resume;
use super::run::RunAlone;
use super::start::{Show, StartRun};
use super::validate::Validate;

const AFTER_HELP: &str = "\
A pipeline's commands run only when --exec is the very first argument, or under `run`:
  pipeline-helper --exec go k7f2x.1

Exit status: 0 accepted (a halted run included), 1 refused or failed, 2 bad usage,
3 `run` stopped at a question.";

/// Runs the pipelines in workflows/, step by step, for an AI agent or on its own
#[derive(Parser)]
#[command(name = "pipeline-helper", version, after_help = AFTER_HELP)]
pub struct CommandLine {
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
#[command(defer = true)]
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
