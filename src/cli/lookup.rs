//! From what the user typed, or left out, to one run.

use crate::engine::Owner;
use crate::error::{Error, Result};
use crate::project::{Project, caller};
use crate::store::{Choice, Orphan, RunSummary, is_run_id};

pub enum Target {
    Stored(Project, String),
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

/// What can be resumed: stored runs, and this conversation's state files that have no journal.
pub fn find_unfinished(name: Option<&str>, caller: &Owner) -> Result<Lookup> {
    if let Some((project, id)) = name.and_then(|id| Some((Project::with_run(id)?, id))) {
        return Ok(Lookup::One(Target::Stored(project, id.into()), Vec::new()));
    }
    let project = Project::around_here()?;
    let orphans = project.orphans(caller);
    let mut records = project.unfinished();
    if !records.iter().any(|record| is_named(record, name)) {
        project.restore_runs();
        records = project.unfinished();
    }
    records.extend(orphans.iter().map(|orphan| orphan.preview.record()));
    records.retain(|record| is_named(record, name));
    Ok(match Choice::among(&records, caller) {
        Choice::None => Lookup::None,
        Choice::Several(records) => Lookup::Several(records),
        Choice::One(record) => {
            match orphans.into_iter().find(|orphan| orphan.preview.id() == record.run) {
                Some(orphan) => Lookup::One(Target::Orphan(orphan.into()), records),
                None => Lookup::One(Target::Stored(project, record.run), records),
            }
        }
    })
}

pub fn parse_ticket(text: &str) -> Result<(&str, u32)> {
    let parts = text.split_once('.').filter(|(run, _)| is_run_id(run));
    parts
        .and_then(|(run, number)| Some((run, number.parse().ok()?)))
        .ok_or_else(|| Error::NotATicket { text: text.into() })
}

fn is_named(record: &RunSummary, name: Option<&str>) -> bool {
    name.is_none_or(|name| record.pipeline == name || record.run == name)
}

pub fn several(records: &[RunSummary]) -> Error {
    Error::SeveralRuns {
        runs: records
            .iter()
            .map(|record| format!("{} ({})", record.run, record.pipeline))
            .collect(),
    }
}

/// The run of this id; else the newest, of this pipeline if one is named.
pub fn latest(name: Option<&str>) -> Result<(Project, String)> {
    if let Some((project, id)) = name.and_then(|id| Some((Project::with_run(id)?, id))) {
        return Ok((project, id.into()));
    }
    let project = Project::around_here()?;
    match (project.history().into_iter().find(|record| is_named(record, name)), name) {
        (Some(record), _) => Ok((project, record.run)),
        (None, Some(name)) => Err(Error::RunNotFound { name: name.into() }),
        (None, None) => Err(Error::NoRun),
    }
}

/// As [`latest`], but a run that has not ended comes first.
pub fn current(name: Option<&str>) -> Result<(Project, String)> {
    if name.and_then(Project::with_run).is_some() {
        return latest(name);
    }
    let (project, caller) = (Project::around_here()?, caller::identify());
    let open = || -> Vec<_> {
        project
            .unfinished()
            .into_iter()
            .filter(|record| !record.has_ended() && is_named(record, name))
            .collect()
    };
    let mut records = open();
    if records.is_empty() {
        project.restore_runs();
        records = open();
    }
    match Choice::among(&records, &caller) {
        Choice::One(record) => Ok((project, record.run)),
        Choice::Several(records) => Err(several(&records)),
        Choice::None => latest(name),
    }
}
