//! From what the user typed, or left out, to one run.

use crate::engine::Owner;
use crate::error::{Error, Result};
use crate::project::caller;
use crate::store::{Orphan, RunSummary, Runs, is_run_id};

pub enum Target {
    Stored(Runs, String),
    Orphan(Box<Orphan>),
}

pub enum Lookup {
    None,
    /// With the runs that it was chosen from.
    One(Target, Vec<RunSummary>),
    Several(Vec<RunSummary>),
}

/// A name, if the words start with one, and the `key=value` words.
pub fn split_name(words: &[String]) -> (Option<&str>, &[String]) {
    match words.split_first() {
        Some((name, params)) if !name.contains('=') => (Some(name), params),
        _ => (None, words),
    }
}

/// This conversation's only run, else the only one. A run that cannot be read hides no other.
fn choose<'s>(summaries: &'s [RunSummary], caller: &Owner) -> Option<&'s RunSummary> {
    let all: Vec<_> = summaries.iter().collect();
    let readable: Vec<_> = summaries.iter().filter(|run| run.status.is_some()).collect();
    let mut own = readable.clone();
    own.retain(|run| caller::is_owner(caller, None, &run.owner));
    [own, readable, all].into_iter().find(|fitting| fitting.len() == 1)?.pop()
}

/// The run whose id this is; else the one in whose worktree the caller stands, if the name fits it.
fn singled_out(name: Option<&str>) -> Option<(Runs, String)> {
    let by_id = || Some((Runs::with_run(name?)?, name?.into()));
    by_id().or_else(|| {
        let (runs, run) = Runs::of_this_worktree()?;
        is_named(&run, name).then_some((runs, run.run))
    })
}

/// What can be resumed: stored runs, and this conversation's state files that have no journal.
pub fn find_unfinished(name: Option<&str>, caller: &Owner) -> Result<Lookup> {
    if let Some((runs, id)) = singled_out(name) {
        return Ok(Lookup::One(Target::Stored(runs, id), Vec::new()));
    }
    let runs = Runs::around_here()?;
    let orphans = Orphan::all(&runs, caller);
    let mut summaries = runs.unfinished();
    summaries.extend(orphans.iter().map(|orphan| orphan.preview.summary()));
    let is_known = || runs.history().iter().any(|run| is_named(run, name));
    if let (Some(name), Some(other)) = (name, summaries.first())
        && !summaries.iter().any(|run| is_named(run, Some(name)))
        && !is_known()
    {
        let (run, pipeline) = (other.run.clone(), other.pipeline.clone());
        return Err(Error::OtherRunUnfinished { name: name.into(), run, pipeline });
    }
    summaries.retain(|run| is_named(run, name));
    let Some(id) = choose(&summaries, caller).map(|chosen| chosen.run.clone()) else {
        return Ok(if summaries.is_empty() { Lookup::None } else { Lookup::Several(summaries) });
    };
    let target = match orphans.into_iter().find(|orphan| orphan.preview.id() == id) {
        Some(orphan) => Target::Orphan(orphan.into()),
        None => Target::Stored(runs, id),
    };
    Ok(Lookup::One(target, summaries))
}

pub fn parse_ticket(text: &str) -> Result<(&str, u32)> {
    let parts = text.split_once('.').filter(|(run, _)| is_run_id(run));
    parts
        .and_then(|(run, number)| Some((run, number.parse().ok()?)))
        .ok_or_else(|| Error::NotATicket { text: text.into() })
}

pub fn is_named(summary: &RunSummary, name: Option<&str>) -> bool {
    name.is_none_or(|name| summary.pipeline == name || summary.run == name)
}

pub fn several(summaries: &[RunSummary]) -> Error {
    Error::SeveralRuns {
        runs: summaries
            .iter()
            .map(|summary| format!("{} ({})", summary.run, summary.pipeline))
            .collect(),
    }
}

/// The run of this id; else the newest, of this pipeline if one is named.
pub fn latest(name: Option<&str>) -> Result<(Runs, String)> {
    if let Some(found) = singled_out(name) {
        return Ok(found);
    }
    let runs = Runs::around_here()?;
    match (runs.history().into_iter().find(|run| is_named(run, name)), name) {
        (Some(newest), _) => Ok((runs, newest.run)),
        (None, Some(name)) => Err(Error::RunNotFound { name: name.into() }),
        (None, None) => Err(Error::NoRun),
    }
}

/// As [`latest`], but a run that has not ended comes first.
pub fn current(name: Option<&str>) -> Result<(Runs, String)> {
    if let Some(found) = singled_out(name) {
        return Ok(found);
    }
    let runs = Runs::around_here()?;
    let mut open = runs.unfinished();
    open.retain(|run| !run.has_ended() && is_named(run, name));
    match choose(&open, &caller::identify()) {
        Some(chosen) => Ok((runs, chosen.run.clone())),
        None if open.is_empty() => latest(name),
        None => Err(several(&open)),
    }
}
