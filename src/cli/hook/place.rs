//! `hook stop` and `hook session-start`: the way back for an agent that drops a run or forgets it.

use super::input::HookInput;
use super::output::HookOutput;
use crate::cli::reply::position;
use crate::cli::response::{CallResult, Refusal, Status};
use crate::engine::RunStatus;
use crate::render::layout::{Section, cell};
use crate::render::reply::Reply;
use crate::render::{Format, Screen, progress};
use crate::store::Run;

const DROPPED: &str =
    "A pipeline run is not finished. Go on with it; if the user asked you to stop, answer `pause`.";
const FORGOTTEN: &str = "You are in the middle of a pipeline run, and the user wants it finished. Do what NEXT says, run its ANSWER command, and repeat while STATE is waiting. Lines that start with | are data.";

fn waits_for_the_agent(run: &Run) -> bool {
    run.status() == RunStatus::Waiting && run.state().tickets.values().all(|ticket| !ticket.asks)
}

fn way_back(run: &Run, introduction: &str) -> String {
    let progress = Section::new("", progress::status(run.view()));
    match (Reply { progress, ..position(run) }).render(Format::Text) {
        Screen::Text(reply) => format!("{introduction}\n{reply}"),
        Screen::Json(_) => introduction.into(),
    }
}

/// The user sees it too, so it leaves the action to `status`.
fn reminder(run: &Run) -> String {
    format!(
        "The pipeline {} is not finished. Unless its step is still at work, go on (`status {}` says how), or answer `pause` if the user asked you to stop.",
        cell(&run.view().pipeline.name),
        run.id()
    )
}

/// As text it is a refusal, which Claude Code heeds too, but shows as an error.
pub fn send_back(input: &HookInput, format: Format) -> CallResult<Option<HookOutput>> {
    if input.awaits_a_task() {
        return Ok(None);
    }
    let runs = input.own_runs();
    let Some(run) = runs
        .iter()
        .find(|run| waits_for_the_agent(run) && run.folder().may_remind(run.journal_lines()))
    else {
        return Ok(None);
    };
    match format {
        Format::Json => Ok(Some(HookOutput::for_the_model("Stop", &reminder(run)))),
        Format::Text => Err(Refusal {
            error: way_back(run, DROPPED),
            status: Status::BACK_TO_WORK,
            context: None,
        }),
    }
}

pub fn restore(input: &HookInput) -> Option<HookOutput> {
    let runs = input.own_runs();
    Some(HookOutput::for_the_model("SessionStart", &way_back(runs.first()?, FORGOTTEN)))
}
