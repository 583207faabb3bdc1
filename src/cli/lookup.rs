//! From what the user typed, or left out, to one run.

use crate::error::{Error, Result};
use crate::host::{Choice, Project, Record, conversation, is_run_id};

pub fn parse_ticket(text: &str) -> Result<(&str, u32)> {
    let parts = text.split_once('.').filter(|(run, _)| is_run_id(run));
    parts
        .and_then(|(run, number)| Some((run, number.parse().ok()?)))
        .ok_or_else(|| Error::NotATicket { text: text.into() })
}

pub fn is_named(record: &Record, name: Option<&str>) -> bool {
    name.is_none_or(|name| record.pipeline == name || record.run == name)
}

pub fn several(records: &[Record]) -> Error {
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
    let (project, caller) = (Project::around_here()?, conversation::caller());
    let open = || -> Vec<_> {
        project
            .unfinished()
            .into_iter()
            .filter(|record| !record.has_ended() && is_named(record, name))
            .collect()
    };
    let mut records = open();
    if records.is_empty() {
        project.restore_runs_of(&caller);
        records = open();
    }
    match Choice::among(&records, &caller) {
        Choice::One(record) => Ok((project, record.run)),
        Choice::Several(records) => Err(several(&records)),
        Choice::None => latest(name),
    }
}
