//! Lists of runs.

use serde_json::{Value, json};

use super::layout::{cell, table};
use crate::store::RunSummary;
use crate::text::{duration, timestamp};

fn elapsed(record: &RunSummary) -> u64 {
    record.updated_at.saturating_sub(record.started_at)
}

pub fn table_of(records: &[RunSummary]) -> String {
    let rows = records.iter().map(|record| {
        [
            record.run.clone(),
            cell(&record.pipeline),
            record.state_word().into(),
            record.step.as_ref().map_or(String::new(), |step| cell(step.as_str())),
            timestamp(record.started_at),
            duration(elapsed(record)),
        ]
    });
    table(["Run", "Pipeline", "State", "At", "Started", "Duration"], rows)
}

/// A line for each run that cannot be read.
pub fn warnings(records: &[RunSummary]) -> impl Iterator<Item = String> {
    let unreadable = records.iter().filter(|record| record.status.is_none());
    unreadable.filter_map(|record| Some(format!("[Warning] {}", record.error.as_ref()?)))
}

pub fn json(records: &[RunSummary]) -> Value {
    let runs = records.iter().map(|record| {
        json!({
            "run": record.run,
            "pipeline": record.pipeline,
            "state": record.state_word(),
            "file": record.file,
            "step": record.step,
            "error": record.error,
            "started_at": timestamp(record.started_at),
            "updated_at": timestamp(record.updated_at),
            "duration_ms": elapsed(record),
        })
    });
    json!({ "runs": runs.collect::<Vec<_>>() })
}
