//! Every refusal, worded in one place: the cause first, then the cure.

use std::io;
use std::path::{Path, PathBuf};

use crate::limits;
use crate::text::{brief, listed, one_line, shell_word};

const ACCEPT: &str = "--accept-changes (in a conversation, after --exec)";

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("Cannot {action} {}: {source}. Mend that, then repeat this call.",
        one_line(&.path.to_string_lossy(), 500))]
    Io { action: &'static str, path: PathBuf, source: io::Error },

    // Pipelines and their files
    #[error("No pipelines found in {}. Create one with: /pipeline add <description>",
        one_line(.folder, 500))]
    NoPipelines { folder: String },
    #[error("Pipeline \"{}\" not found. Use /pipeline to list available pipelines.{}{}",
        brief(.name), others(.available, .nearest), how_to_copy(.name, *.is_template))]
    PipelineNotFound {
        name: String,
        nearest: Option<String>,
        available: Vec<String>,
        is_template: bool,
    },
    #[error("Template \"{}\" not found. Available: {}.", brief(.name), listed(.available, 1000))]
    TemplateNotFound { name: String, available: Vec<String> },
    #[error("There is no folder for personal pipelines. Set HOME or XDG_CONFIG_HOME.")]
    NoHome,
    #[error("\"{}\" is not a pipeline's name. Give the file's name alone, and its folder with --dir.",
        brief(.name))]
    NotAName { name: String },
    #[error("Both {stem}.yaml and {stem}.yml exist. Rename or remove one.", stem = brief(.name))]
    TwoFiles { name: String },
    #[error("{} already exists. Choose another name, or pass --force to replace it.",
        one_line(.path, 500))]
    FileExists { path: String },

    // Finding and reading a run
    #[error("This project has no runs. Start one with /pipeline <name>.")]
    NoRun,
    #[error("No run \"{}\" in this project. `history` lists its runs.", brief(.name))]
    RunNotFound { name: String },
    #[error("Several runs are unfinished: {}. Name one.", listed(.runs, 2000))]
    SeveralRuns { runs: Vec<String> },
    #[error("Run {run} is lost: {} was removed, as `git clean -ffdx` does. \
        `resume` offers what its state file still holds.", one_line(&.folder.to_string_lossy(), 500))]
    RunLost { run: String, folder: PathBuf },
    #[error(
        "Run {run} is tracked by git, so anyone may have written it, and it is not opened. \
        Start a new run."
    )]
    RunIsTracked { run: String },
    #[error("The journal of run {run} is damaged at line {line}. {}", restore_or_abort(.run))]
    Damaged { run: String, line: usize },
    #[error("The stored pipeline of run {run} is missing or damaged. {}", restore_or_abort(.run))]
    PlanLost { run: String },
    #[error(
        "Run {run} was stored by a newer version (journal format {format}). \
        Update the skill to open it."
    )]
    NewerFormat { run: String, format: u32 },
    #[error("This run has no step \"{}\"; `report` lists its steps.{}", brief(.name), guess(.nearest))]
    UnknownStep { name: String, nearest: Option<String> },
    #[error("Step {step} has no output; `report` shows why.")]
    NoOutput { step: String },
    #[error("The output of {step} was lost. Make it again with `resume --from {step}`.")]
    OutputLost { step: String },

    // Starting and resuming
    #[error("\"{}\" has an unfinished run, {run}. {} to start afresh.",
        brief(.pipeline), resume_or_new(.run, *.headless))]
    AlreadyRunning { pipeline: String, run: String, headless: bool },
    #[error(
        "Step {step} needs an agent. Pass --agent claude, codex, gemini, opencode or a command."
    )]
    NeedsAgent { step: String },
    #[error("`{name}` is not on PATH. Install it, or give --agent a whole command.")]
    AgentNotFound { name: String },
    #[error("No halted pipelines found.")]
    NothingHalted,
    #[error("No run is named `{}`, but {run} ({}) is unfinished. \
        Call `resume {run}`; words for its step go in --note '…'.", brief(.name), brief(.pipeline))]
    OtherRunUnfinished { name: String, run: String, pipeline: String },
    #[error("Run {run} is over ({ending}). Start a new one.")]
    RunIsOver { run: String, ending: &'static str },
    #[error("The command of {step} is still running. Wait for it (status --wait){}.",
        how_to_stop(*.pid))]
    Busy { step: String, pid: Option<u32> },
    #[error(
        "The run was just resumed, and now waits at {step}. \
        To skip that too, `pause` its ticket first."
    )]
    JustResumed { step: String },
    #[error("This run keeps `{name}={}`, which its finished steps used. \
        For another value, start a new run.", brief(.value))]
    ParamIsKept { name: String, value: String },
    #[error(
        "The state file does not keep the secret value of `{name}`. Add it to this call: {name}=VALUE"
    )]
    SecretParamLost { name: String },
    #[error(
        "The edit reads the output of {step}, which was stored with its secrets masked. \
        Do that step again with --from {step}."
    )]
    OutputIsMasked { step: String },
    #[error("Cannot start from {step}: {why}.")]
    CannotStartFrom { step: String, why: &'static str },
    #[error(
        "--note is for an agent's step, and this resume does none again. \
        Name one with --from STEP, or leave the note out."
    )]
    NobodyToTell,

    // Answers
    #[error("\"{}\" is not a ticket. One looks like k7f2x.3; `status` shows the open ones.",
        brief(.text))]
    NotATicket { text: String },
    #[error("Ticket {ticket} was never issued to you. Answer an open one.")]
    UnknownTicket { ticket: String },
    #[error("Ticket {ticket} already has a different answer, which stands.")]
    UsedTicket { ticket: String },
    #[error("Ticket {ticket} is no longer open: the run was paused, resumed or has moved on.")]
    VoidTicket { ticket: String },
    #[error("This action cannot be answered with `{answer}`. Use: {}.", .offered.join(", "))]
    WrongAnswer { answer: &'static str, offered: Vec<&'static str> },
    #[error("This gate opens only with `--exec go`, --exec being the first argument.")]
    NeedsExec,
    #[error(
        "The output does not fit the step's schema: {reasons}. \
        Answer again with --output; no attempt was used."
    )]
    BrokenContract { reasons: String },
    #[error("The output is past the limit of {} MiB. Write it to a file and report the path.",
        limits::OUTPUT_BYTES >> 20)]
    OutputTooLarge,
    #[error("More items than the limit of {}. Group them into batches.", limits::ITEMS)]
    TooManyItems,
    #[error("The items cannot be used: {}", one_line(.why, 400))]
    BadItems { why: String },
    #[error(
        "This answer has no list. Give one --item for each item, \
        or --output '[]' if there are none; no attempt was used."
    )]
    NoList,
    #[error("This answer needs the user's words. Ask them, and repeat it with what they say.")]
    NoWords,
    #[error("The answer must be one of: {}. Ask the user which.", listed(.choices, 1000))]
    NotAChoice { choices: Vec<String> },

    // The checkout
    #[error("`git {command}` failed: {}. Mend that, then repeat this call.",
        one_line(.message, 500).trim_end_matches('.'))]
    GitFailed { command: String, message: String },
    #[error("The project's files cannot be seen: {}.", one_line(.why, 400))]
    NoCheckout { why: String },
    #[error(
        "A `.git` has been made or removed, so the project is in another repository \
        than when this run began. Put that back, or start a new run."
    )]
    OtherRepository,
    #[error("Step {step} needs snapshots of the project's files, and there can be none: {}. \
        Run it in a git repository that tracks this project.", one_line(.why, 400))]
    NeedsSnapshots { step: String, why: String },
    #[error(
        "Run {run} has no snapshots of the files, so what it changed is not known. Use `git diff`."
    )]
    NoSnapshots { run: String },
    #[error(
        "The run's snapshots are missing or damaged, as after `git clean -ffdx`. \
        To go on from the files as they are, resume with {ACCEPT}."
    )]
    SnapshotLost,
    #[error("There are no changes to put back; `diff` shows what a run or a step has changed.")]
    NothingToUndo,
    #[error("No worktree can be made: {why}.")]
    NoWorktree { why: String },
    #[error("The worktree of run {run} is gone: {}. Make it again there with `git worktree add`, \
        or start a new run.{}", one_line(.top, 400),
        if *.is_over { String::new() } else { format!(" `resume {run} --abort` cancels this one.") })]
    WorktreeGone { run: String, top: String, is_over: bool },

    // Changes from outside, and limits
    #[error("This run was on {was}, but the checkout is on {is}. Check out {was} again; \
        or, to go on with {is}, repeat this call with {ACCEPT}.", was = brief(.home), is = brief(.now))]
    OtherBranch { home: String, now: String },
    #[error("This run's file, {}, is on {was}, but the checkout is on {is}. Check out {was} again.",
        one_line(.file, 500), was = brief(.home), is = brief(.now))]
    FileOnOtherBranch { file: String, home: String, now: String },
    #[error("Files that {step} protects have changed while the run waited: {}. Put them back; \
        or, if the user wants them so, repeat this call with {ACCEPT}.", listed(.paths, 600))]
    ProtectedChanged { step: String, paths: Vec<String> },
    #[error("Files that {step} may not change have changed while the run waited: {}. \
        If the user changed them, repeat this call with {}.",
        listed(.paths, 600), if *.has_exec { ACCEPT } else { "--exec as its first argument" })]
    LimitedChanged { step: String, has_exec: bool, paths: Vec<String> },
    #[error("Files that {step} may not change have changed while it was open: {}. \
        If the user changed them, repeat this call with {ACCEPT}. \
        If not, put them back, as with `undo {run} {} --only PATH`.",
        listed(.paths, 600), shell_word(.step))]
    DoubtfulBreach { run: String, step: String, paths: Vec<String> },
    #[error(
        "{how} may get round a step's `changes` or `protect`. \
        If the user wants it, repeat this call with --exec as its first argument."
    )]
    EvadesLimits { how: &'static str },
    #[error("The step has {}. Put that back first, then answer again.",
        one_line(.breach, 1500))]
    LeavesBreach { breach: String },
    #[error("--accept-changes is the user's to give, so it needs --exec as the first argument.")]
    AcceptNeedsExec,
}

fn guess(nearest: &Option<String>) -> String {
    nearest.as_ref().map_or(String::new(), |name| format!(" Did you mean \"{}\"?", brief(name)))
}

fn others(available: &[String], nearest: &Option<String>) -> String {
    if available.is_empty() {
        return String::new();
    }
    format!("\nAvailable: {}.{}", listed(available, 1000), guess(nearest))
}

fn how_to_copy(name: &str, is_template: bool) -> String {
    if !is_template {
        return String::new();
    }
    format!("\nIt is a template; copy it with: /pipeline add --template {name}")
}

fn restore_or_abort(run: &str) -> String {
    format!(
        "Restore .pipeline/runs/{run} from a copy, or give the run up with `resume {run} --abort`."
    )
}

fn resume_or_new(run: &str, is_headless: bool) -> String {
    if is_headless {
        return "Pass --resume to go on with it, or --new".into();
    }
    format!("Ask the user: go on with it (`resume {run}`), or pass --new")
}

fn how_to_stop(process_group: Option<u32>) -> String {
    process_group.map_or(String::new(), |id| format!(", or stop it (kill -- -{id})"))
}

pub trait IoContext<T> {
    fn doing(self, action: &'static str, path: &Path) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn doing(self, action: &'static str, path: &Path) -> Result<T> {
        self.map_err(|source| Error::Io { action, path: path.into(), source })
    }
}
