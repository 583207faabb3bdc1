//! Lists of runs.

use serde::Serialize;

use super::layout::{cell, table};
use crate::engine::{Address, Usage};
use crate::store::RunSummary;
use crate::text::{count, duration, timestamp};

fn elapsed(summary: &RunSummary) -> u64 {
    summary.updated_at.saturating_sub(summary.started_at)
}

fn state_of(summary: &RunSummary) -> String {
    let retired = if summary.is_retired { ", retired" } else { "" };
    match summary.failed_items {
        0 => format!("{}{retired}", summary.state_word()),
        failed => format!("{}{retired}, {} failed", summary.state_word(), count(failed, "item")),
    }
}

pub fn table_of(summaries: &[RunSummary]) -> String {
    let rows = summaries.iter().map(|summary| {
        [
            summary.run.clone(),
            cell(&summary.pipeline),
            state_of(summary),
            summary.step.as_ref().map_or(String::new(), |step| cell(step.as_str())),
            timestamp(summary.started_at),
            duration(elapsed(summary)),
        ]
    });
    let header = ["Run", "Pipeline", "State", "At", "Started", "Duration"];
    if summaries.iter().all(|summary| reported(summary.usage).is_none()) {
        return table(header, rows);
    }
    let [run, pipeline, state, at, started, took] = header;
    let rows = rows.zip(summaries).map(|([run, pipeline, state, at, started, took], summary)| {
        [
            run,
            pipeline,
            state,
            at,
            started,
            took,
            super::progress::usage(summary.usage).unwrap_or_default(),
        ]
    });
    table([run, pipeline, state, at, started, took, "Used"], rows)
}

/// A line for each run that cannot be read.
pub fn warnings(summaries: &[RunSummary]) -> impl Iterator<Item = String> {
    let unreadable = summaries.iter().filter(|summary| summary.status.is_none());
    unreadable.filter_map(|summary| Some(format!("[Warning] {}", summary.error.as_ref()?)))
}

#[derive(Serialize)]
pub struct RunJson<'a> {
    run: &'a str,
    pipeline: &'a str,
    state: &'static str,
    retired: bool,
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

pub(super) fn json_of(summary: &RunSummary) -> RunJson<'_> {
    RunJson {
        run: &summary.run,
        pipeline: &summary.pipeline,
        state: summary.state_word(),
        retired: summary.is_retired,
        file: &summary.file,
        step: summary.step.as_ref(),
        error: summary.error.as_deref(),
        started_at: timestamp(summary.started_at),
        updated_at: timestamp(summary.updated_at),
        duration_ms: elapsed(summary),
        failed_items: summary.failed_items,
        usage: reported(summary.usage),
        worktree: summary.worktree.as_deref(),
    }
}

pub fn json(summaries: &[RunSummary]) -> RunsJson<'_> {
    RunsJson { runs: summaries.iter().map(json_of).collect() }
}
