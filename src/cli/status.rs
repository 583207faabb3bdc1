//! `status`: the way back for an agent that has lost its place.

use std::time::Duration;

use serde::Serialize;

use super::Call;
use super::lookup::{current, is_named, parse_ticket};
use super::reply::position;
use super::response::CallResult;
use super::take_up::is_as_planned;
use crate::drive::terminal::{Heartbeat, tell};
use crate::engine::RunStatus;
use crate::error::Result;
use crate::project::caller;
use crate::render::layout::Section;
use crate::render::reply::Reply;
use crate::render::{Shown, progress, status_line};
use crate::store::{Run, Runs};
use crate::sys;

#[derive(Serialize)]
struct StatusLineJson<'a> {
    run: Option<&'a str>,
}

/// This conversation's newest run that has not ended, else anybody's.
fn run_for_a_bar(name: Option<&str>) -> Result<Option<Run>> {
    let (runs, caller) = (Runs::around_here()?, caller::identify());
    let mut open = runs.unfinished();
    open.retain(|run| run.status.is_some() && !run.has_ended() && is_named(run, name));
    let own = open.iter().find(|run| caller::is_owner(&caller, None, &run.owner));
    own.or(open.first()).map(|chosen| runs.open(&chosen.run)).transpose()
}

pub fn line(call: &Call, name: Option<&str>) -> CallResult {
    let run = run_for_a_bar(name)?;
    let line = run.as_ref().map(|run| status_line(run.view(), run.status(), sys::now()));
    Ok(call
        .format
        .message(&line.unwrap_or_default(), StatusLineJson { run: run.as_ref().map(Run::id) })
        .into())
}

pub fn status(call: &Call, name: Option<&str>, waits: bool) -> CallResult {
    let ticket = name.and_then(|name| parse_ticket(name).ok());
    let (runs, id) = current(ticket.map(|(run, _)| run).or(name))?;
    let mut run = runs.open(&id)?;
    let mut heartbeat = Heartbeat::default();
    while waits && let Some(alive) = run.running_elsewhere().first() {
        if heartbeat.is_due() {
            tell(&progress::running(&alive.at, None));
        }
        std::thread::sleep(Duration::from_millis(50));
        drop(run.look()?);
    }
    let shown = match ticket {
        Some((_, number)) if run.state().tickets.contains_key(&number) => Shown::Only(vec![number]),
        _ => Shown::All,
    };
    let is_under_way = matches!(run.status(), RunStatus::Waiting | RunStatus::Busy);
    let mut lines = if is_under_way { progress::status(run.view()) } else { Vec::new() };

    if run.state().ending.is_none() && !is_as_planned(&run) {
        lines.push(
            "[Changed] The pipeline's file has changed. The run keeps its plan until `resume`"
                .into(),
        );
    }
    Ok(Reply { progress: Section::new("", lines), shown, ..position(&run) }
        .render(call.format)
        .into())
}
