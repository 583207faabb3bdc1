//! The screen of a run that has ended or halted.

use super::layout::{Section, branches, cell};
use crate::engine::{Address, Ending, Outcome, Row, RunStatus, Standing, View};
use crate::text::{count, duration};

fn row_line(row: &Row) -> String {
    let is_expected =
        row.node.is_some_and(|node| node.outcome == Some(Outcome::Failed { expected: true }));
    let (mark, result) = match &row.standing {
        Standing::Completed(_) => ('✓', "Completed".into()),
        Standing::Failed(error) if is_expected => ('✗', format!("Failed (allowed): {error}")),
        Standing::Failed(error) => ('✗', format!("Failed: {error}")),
        Standing::Skipped(reason) => ('⊘', format!("Skipped: {reason}")),
        Standing::Running => ('○', "Not finished".into()),
        Standing::Paused => ('○', "Paused".into()),
        Standing::Pending => ('○', "Not reached".into()),
    };
    format!("{mark} {}{} — {result}", row.name, if row.is_finally { " (finally)" } else { "" })
}

pub fn result(view: View) -> String {
    let tally = |fits: fn(&Standing) -> bool| {
        view.rows().filter(|row| !row.is_finally && fits(&row.standing)).count()
    };
    let (completed, total) =
        (tally(|s| matches!(s, Standing::Completed(_))), view.pipeline.steps.len());
    if completed == total && view.state.ending == Some(Ending::Completed) {
        return format!("All {} completed successfully", count(total, "step"));
    }
    let failed_cleanup =
        view.rows().filter(|row| row.is_finally && matches!(row.standing, Standing::Failed(_)));
    let others = [
        (tally(|s| matches!(s, Standing::Failed(_))), "failed"),
        (tally(|s| matches!(s, Standing::Skipped(_))), "skipped"),
        (tally(|s| matches!(s, Standing::Running | Standing::Paused)), "not finished"),
        (tally(|s| matches!(s, Standing::Pending)), "not reached"),
        (failed_cleanup.count(), "failed in finally"),
    ];
    let others = others.iter().filter(|(number, _)| *number > 0);
    others.fold(format!("{completed}/{total} completed"), |text, (number, word)| {
        format!("{text}, {number} {word}")
    })
}

/// Nothing, while the run goes on.
pub fn ending(view: View, status: RunStatus) -> Vec<Section> {
    let (state, name, root) = (view.state, cell(&view.pipeline.name), Address::ROOT);
    let failures: Vec<_> = match status {
        RunStatus::Waiting | RunStatus::Busy => return Vec::new(),
        RunStatus::Ended(Ending::CompletedWithFailures) => state.failures_inside(&root).collect(),
        _ => Vec::new(),
    };
    let title = match status {
        RunStatus::Ended(Ending::Completed) => format!("[Pipeline Complete] {name}"),
        RunStatus::Ended(Ending::CompletedWithFailures) => {
            format!("[Pipeline Complete] {name} — with {}", count(failures.len(), "failure"))
        }
        RunStatus::Ended(Ending::Cancelled) => format!("[Pipeline Cancelled] {name}"),
        _ => format!("[Pipeline Halted] {name}"),
    };
    let rows =
        view.rows().filter(|row| !row.is_finally || row.node.is_some()).map(|row| row_line(&row));
    let nested = failures.iter().filter(|(at, _)| !at.parent().is_root());
    let nested = nested.map(|(at, node)| format!("Failure: {at} — {}", node.summary));
    let elapsed = duration(state.updated_at.saturating_sub(state.started_at));
    let footer = [
        matches!(status, RunStatus::Ended(_)).then(|| format!("Duration: ~{elapsed}")),
        Some(format!("Result: {}", result(view))),
        (status == RunStatus::Halted || !failures.is_empty())
            .then(|| "Resume with: /pipeline resume".into()),
    ];
    let pointer = format!("report {}", state.start.run);
    vec![
        Section::new("", [format!("\n{title}")]),
        Section::new(&pointer, branches(rows)),
        Section::new(&pointer, [String::new()].into_iter().chain(nested)),
        Section::new("", footer.into_iter().flatten()),
    ]
}
