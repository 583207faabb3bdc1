//! Lists of runs.

use serde::Serialize;

use super::layout::{cell, table};
use crate::engine::{Address, Usage};
use crate::store::RunSummary;
use crate::text::{count, duration, timestamp};

fn elapsed(record: &RunSummary) -> u64 {
    record.updated_at.saturating_sub(record.started_at)
}

pub fn table_of(records: &[RunSummary]) -> String {
    let rows = records.iter().map(|record| {
        [
            record.run.clone(),
            cell(&record.pipeline),
            match record.failed_items {
                0 => record.state_word().into(),
                failed => format!("{}, {} failed", record.state_word(), count(failed, "item")),
            },
            record.step.as_ref().map_or(String::new(), |step| cell(step.as_str())),
            timestamp(record.started_at),
            duration(elapsed(record)),
        ]
    });
    let header = ["Run", "Pipeline", "State", "At", "Started", "Duration"];
    if records.iter().all(|record| reported(record.usage).is_none()) {
        return table(header, rows);
    }
    let [run, pipeline, state, at, started, took] = header;
    let rows = rows.zip(records).map(|([run, pipeline, state, at, started, took], record)| {
        [
            run,
            pipeline,
            state,
            at,
            started,
            took,
            super::progress::usage(record.usage).unwrap_or_default(),
        ]
    });
    table([run, pipeline, state, at, started, took, "Used"], rows)
}

/// A line for each run that cannot be read.
pub fn warnings(records: &[RunSummary]) -> impl Iterator<Item = String> {
    let unreadable = records.iter().filter(|record| record.status.is_none());
    unreadable.filter_map(|record| Some(format!("[Warning] {}", record.error.as_ref()?)))
}

#[derive(Serialize)]
pub struct RunJson<'a> {
    run: &'a str,
    pipeline: &'a str,
    state: &'static str,
    file: &'a str,
    step: Option<&'a Address>,
    error: Option<&'a str>,
    started_at: String,
    updated_at: String,
    duration_ms: u64,
    failed_items: usize,
    usage: Option<Usage>,
    worktree: Option<&'a str>,
}

#[derive(Serialize)]
pub struct RunsJson<'a> {
    runs: Vec<RunJson<'a>>,
}

/// None if no agent has reported any.
pub(super) fn reported(usage: Usage) -> Option<Usage> {
    (usage != Usage::default()).then_some(usage)
}

pub(super) fn json_of(record: &RunSummary) -> RunJson<'_> {
    RunJson {
        run: &record.run,
        pipeline: &record.pipeline,
        state: record.state_word(),
        file: &record.file,
        step: record.step.as_ref(),
        error: record.error.as_deref(),
        started_at: timestamp(record.started_at),
        updated_at: timestamp(record.updated_at),
        duration_ms: elapsed(record),
        failed_items: record.failed_items,
        usage: reported(record.usage),
        worktree: record.worktree.as_deref(),
    }
}

pub fn json(records: &[RunSummary]) -> RunsJson<'_> {
    RunsJson { runs: records.iter().map(json_of).collect() }
}
