//! Every refusal, worded in one place: the cause first, then the cure.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use crate::limits;
use crate::text::{brief, listed, one_line, shell_word};

const ACCEPT: &str = "--accept-changes (in a conversation, after --exec)";

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug)]
pub enum Error {
    Io {
        action: &'static str,
        path: PathBuf,
        source: io::Error,
    },

    GitFailed {
        command: String,
        message: String,
    },
    OtherRepository,
    SnapshotLost,

    PipelineNotFound {
        name: String,
        nearest: Option<String>,
        available: Vec<String>,
        is_template: bool,
    },
    NoPipelines {
        folder: String,
    },
    TemplateNotFound {
        name: String,
        available: Vec<String>,
    },
    NoHome,
    NotAName {
        name: String,
    },
    TwoFiles {
        name: String,
    },
    FileExists {
        path: String,
    },
    ParamIsKept {
        name: String,
        value: String,
    },

    AlreadyRunning {
        pipeline: String,
        run: String,
        headless: bool,
    },
    NothingHalted,
    OtherRunUnfinished {
        name: String,
        run: String,
        pipeline: String,
    },
    JustResumed {
        step: String,
    },
    RunNotFound {
        name: String,
    },
    RunLost {
        run: String,
        folder: PathBuf,
    },
    RunIsTracked {
        run: String,
    },
    NoRun,
    SeveralRuns {
        runs: Vec<String>,
    },
    RunIsOver {
        run: String,
        ending: &'static str,
    },
    Busy {
        step: String,
        pid: Option<u32>,
    },
    NeedsAgent {
        step: String,
    },
    AgentNotFound {
        name: String,
    },
    Damaged {
        run: String,
        line: usize,
    },
    NewerFormat {
        run: String,
        format: u32,
    },
    PlanLost {
        run: String,
    },

    NotATicket {
        text: String,
    },
    UnknownTicket {
        ticket: String,
    },
    UsedTicket {
        ticket: String,
    },
    VoidTicket {
        ticket: String,
    },
    WrongAnswer {
        answer: &'static str,
        offered: Vec<&'static str>,
    },
    NeedsExec,
    BrokenContract {
        reasons: String,
    },
    OutputTooLarge,
    TooManyItems,
    BadItems {
        why: String,
    },
    NoList,
    NoWords,
    NotAChoice {
        choices: Vec<String>,
    },
    NobodyToTell,

    NeedsSnapshots {
        step: String,
        why: String,
    },
    OtherBranch {
        home: String,
        now: String,
    },
    ProtectedChanged {
        step: String,
        paths: Vec<String>,
    },
    DoubtfulBreach {
        run: String,
        step: String,
        paths: Vec<String>,
    },
    LimitedChanged {
        step: String,
        has_exec: bool,
        paths: Vec<String>,
    },
    FileOnOtherBranch {
        file: String,
        home: String,
        now: String,
    },
    NoCheckout {
        why: String,
    },
    EvadesLimits {
        how: &'static str,
    },
    SkipsBreach {
        breach: String,
    },
    NoWorktree {
        why: String,
    },
    WorktreeGone {
        run: String,
        top: String,
    },
    AcceptNeedsExec,
    NothingToUndo,
    NoSnapshots {
        run: String,
    },

    UnknownStep {
        name: String,
        nearest: Option<String>,
    },
    CannotStartFrom {
        step: String,
        why: &'static str,
    },
    NoOutput {
        step: String,
    },
    OutputLost {
        step: String,
    },
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let guess = |nearest: &Option<String>| {
            nearest
                .as_ref()
                .map_or(String::new(), |name| format!(" Did you mean \"{}\"?", brief(name)))
        };
        let text = match self {
            Self::Io { action, path, source } => {
                format!(
                    "Cannot {action} {}: {source}. Mend that, then repeat this call.",
                    one_line(&path.to_string_lossy(), 500)
                )
            }
            Self::GitFailed { command, message } => format!(
                "`git {command}` failed: {}. Mend that, then repeat this call.",
                one_line(message, 500).trim_end_matches('.')
            ),
            Self::OtherRepository => {
                "A `.git` has been made or removed, so the project is in another repository than when this run began. Put that back, or start a new run.".into()
            }
            Self::SnapshotLost => format!(
                "The run's snapshots are missing or damaged, as after `git clean -ffdx`. To go on from the files as they are, resume with {ACCEPT}."
            ),
            Self::NoPipelines { folder } => format!(
                "No pipelines found in {}. Create one with: /pipeline add <description>",
                one_line(folder, 500)
            ),
            Self::PipelineNotFound { name, nearest, available, is_template } => {
                let template = if *is_template {
                    format!("\nIt is a template; copy it with: /pipeline add --template {name}")
                } else {
                    String::new()
                };
                let others = match listed(available, 1000) {
                    names if names.is_empty() => names,
                    names => format!("\nAvailable: {names}.{}", guess(nearest)),
                };
                format!(
                    "Pipeline \"{}\" not found. Use /pipeline to list available pipelines.{others}{template}",
                    brief(name)
                )
            }
            Self::TemplateNotFound { name, available } => {
                format!(
                    "Template \"{}\" not found. Available: {}.",
                    brief(name),
                    listed(available, 1000)
                )
            }
            Self::NoHome => {
                "There is no folder for personal pipelines. Set HOME or XDG_CONFIG_HOME.".into()
            }
            Self::NotAName { name } => {
                format!(
                    "\"{}\" is not a pipeline's name. Give the file's name alone, and its folder with --dir.",
                    brief(name)
                )
            }
            Self::TwoFiles { name } => {
                format!("Both {0}.yaml and {0}.yml exist. Rename or remove one.", brief(name))
            }
            Self::FileExists { path } => {
                format!(
                    "{} already exists. Choose another name, or pass --force to replace it.",
                    one_line(path, 500)
                )
            }
            Self::ParamIsKept { name, value } => format!(
                "This run keeps `{name}={}`, which its finished steps used. For another value, start a new run.",
                brief(value)
            ),
            Self::AlreadyRunning { pipeline, run, headless } => {
                let choice = if *headless {
                    "Pass --resume to go on with it, or --new".into()
                } else {
                    format!("Ask the user: go on with it (`resume {run}`), or pass --new")
                };
                format!(
                    "\"{}\" has an unfinished run, {run}. {choice} to start afresh.",
                    brief(pipeline)
                )
            }
            Self::OtherRunUnfinished { name, run, pipeline } => format!(
                "No run is named `{}`, but {run} ({}) is unfinished. Call `resume {run}`; words for its step go in --note '…'.",
                brief(name), brief(pipeline)
            ),
            Self::NothingHalted => "No halted pipelines found.".into(),
            Self::JustResumed { step } => format!(
                "The run was just resumed, and now waits at {step}. To skip that too, `pause` its ticket first."
            ),
            Self::RunNotFound { name } => {
                format!("No run \"{}\" in this project. `history` lists its runs.", brief(name))
            }
            Self::RunLost { run, folder } => format!(
                "Run {run} is lost: {} was removed, as `git clean -ffdx` does. `resume` offers what its state file still holds.",
                one_line(&folder.to_string_lossy(), 500)
            ),
            Self::RunIsTracked { run } => format!(
                "Run {run} is tracked by git, so anyone may have written it, and it is not opened. Start a new run."
            ),
            Self::NoRun => "This project has no runs. Start one with /pipeline <name>.".into(),
            Self::SeveralRuns { runs } => {
                format!("Several runs are unfinished: {}. Name one.", listed(runs, 2000))
            }
            Self::RunIsOver { run, ending } => {
                format!("Run {run} is over ({ending}). Start a new one.")
            }
            Self::Busy { step, pid } => {
                let stop =
                    pid.map_or(String::new(), |pid| format!(", or stop it (kill -- -{pid})"));
                format!(
                    "The command of {step} is still running. Wait for it (status --wait){stop}."
                )
            }
            Self::NeedsAgent { step } => {
                format!(
                    "Step {step} needs an agent. Pass --agent claude, codex, gemini, opencode or a command."
                )
            }
            Self::AgentNotFound { name } => {
                format!("`{name}` is not on PATH. Install it, or give --agent a whole command.")
            }
            Self::Damaged { run, line } => {
                format!(
                    "The journal of run {run} is damaged at line {line}. Restore .pipeline/runs/{run} from a copy, or give the run up with `resume {run} --abort`."
                )
            }
            Self::NewerFormat { run, format } => {
                format!(
                    "Run {run} was stored by a newer version (journal format {format}). Update the skill to open it."
                )
            }
            Self::PlanLost { run } => {
                format!(
                    "The stored pipeline of run {run} is missing or damaged. Restore .pipeline/runs/{run} from a copy, or give the run up with `resume {run} --abort`."
                )
            }
            Self::NotATicket { text } => {
                format!(
                    "\"{}\" is not a ticket. One looks like k7f2x.3; `status` shows the open ones.",
                    brief(text)
                )
            }
            Self::UnknownTicket { ticket } => {
                format!("Ticket {ticket} was never issued to you. Answer an open one.")
            }
            Self::UsedTicket { ticket } => {
                format!("Ticket {ticket} already has a different answer, which stands.")
            }
            Self::VoidTicket { ticket } => {
                format!(
                    "Ticket {ticket} is no longer open: the run was paused, resumed or has moved on."
                )
            }
            Self::WrongAnswer { answer, offered } => {
                format!(
                    "This action cannot be answered with `{answer}`. Use: {}.",
                    offered.join(", ")
                )
            }
            Self::NeedsExec => {
                "This gate opens only with `--exec go`, --exec being the first argument.".into()
            }
            Self::BrokenContract { reasons } => {
                format!(
                    "The output does not fit the step's schema: {reasons}. Answer again with --output; no attempt was used."
                )
            }
            Self::OutputTooLarge => {
                format!(
                    "The output is past the limit of {} MiB. Write it to a file and report the path.",
                    limits::OUTPUT_BYTES >> 20
                )
            }
            Self::TooManyItems => {
                format!("More items than the limit of {}. Group them into batches.", limits::ITEMS)
            }
            Self::BadItems { why } => format!("The items cannot be used: {}", one_line(why, 400)),
            Self::NoList => "This answer has no list. Give one --item for each item, or --output '[]' if there are none; no attempt was used.".into(),
            Self::NoWords => "This answer needs the user's words. Ask them, and repeat it with what they say.".into(),
            Self::NotAChoice { choices } => format!("The answer must be one of: {}. Ask the user which.", listed(choices, 1000)),
            Self::NobodyToTell => "--note is for an agent's step, and this resume does none again. Name one with --from STEP, or leave the note out.".into(),
            Self::NeedsSnapshots { step, why } => format!(
                "Step {step} needs snapshots of the project's files, and there can be none: {}. Run it in a git repository that tracks this project.",
                one_line(why, 400)
            ),
            Self::OtherBranch { home, now } => format!(
                "This run was on {0}, but the checkout is on {1}. Check out {0} again; or, to go on with {1}, repeat this call with {ACCEPT}.",
                brief(home),
                brief(now)
            ),
            Self::ProtectedChanged { step, paths } => format!(
                "Files that {step} protects have changed while the run waited: {}. Put them back; or, if the user wants them so, repeat this call with {ACCEPT}.",
                listed(paths, 600)
            ),
            Self::DoubtfulBreach { run, step, paths } => format!(
                "Files that {step} may not change have changed while it was open: {}. If the user changed them, repeat this call with {ACCEPT}. If not, put them back, as with `undo {run} {} --only PATH`.",
                listed(paths, 600),
                shell_word(step)
            ),
            Self::LimitedChanged { step, paths, has_exec } => format!(
                "Files that {step} may not change have changed while the run waited: {}. If the user changed them, repeat this call with {}.",
                listed(paths, 600),
                if *has_exec { ACCEPT } else { "--exec as its first argument" }
            ),
            Self::FileOnOtherBranch { file, home, now } => format!(
                "This run's file, {}, is on {1}, but the checkout is on {2}. Check out {1} again.",
                one_line(file, 500), brief(home), brief(now)
            ),
            Self::NoCheckout { why } => format!("The project's files cannot be seen: {}.", one_line(why, 400)),
            Self::EvadesLimits { how } => format!("{how} may get round a step's `changes` or `protect`. If the user wants it, repeat this call with --exec as its first argument."),
            Self::SkipsBreach { breach } => format!("The step cannot be skipped, since it has {}. Put that back first.", one_line(breach, 1500)),
            Self::NoWorktree { why } => format!("No worktree can be made: {why}."),
            Self::WorktreeGone { run, top } => format!("The worktree of run {run} is gone: {}. Make it again there with `git worktree add`, or start a new run. `resume {run} --abort` cancels this one.", one_line(top, 400)),
            Self::AcceptNeedsExec => "--accept-changes is the user's to give, so it needs --exec as the first argument.".into(),
            Self::NothingToUndo => "There are no changes to put back; `diff` shows what a run or a step has changed.".into(),
            Self::NoSnapshots { run } => format!("Run {run} has no snapshots of the files, so what it changed is not known. Use `git diff`."),
            Self::UnknownStep { name, nearest } => {
                format!(
                    "This run has no step \"{}\"; `report` lists its steps.{}",
                    brief(name),
                    guess(nearest)
                )
            }
            Self::CannotStartFrom { step, why } => format!("Cannot start from {step}: {why}."),
            Self::NoOutput { step } => format!("Step {step} has no output; `report` shows why."),
            Self::OutputLost { step } => {
                format!("The output of {step} was lost. Make it again with `resume --from {step}`.")
            }
        };
        f.write_str(&text)
    }
}

pub trait IoContext<T> {
    fn doing(self, action: &'static str, path: &Path) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn doing(self, action: &'static str, path: &Path) -> Result<T> {
        self.map_err(|source| Error::Io { action, path: path.into(), source })
    }
}
