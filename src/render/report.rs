//! What happened in a run, as Markdown for a pull request or a job summary.

use serde::Serialize;

use super::ending::result;
use super::layout::{cell, table};
pub use super::report_entry::History;
use super::report_entry::{Evidence, StepReport, StepStatus};
use super::timeline::{Bar, gantt};
use super::{progress, runs};
use crate::definition::Arguments;
use crate::engine::{Address, NO_SUMMARY, Route, View};
use crate::store::RunSummary;
use crate::text::{duration, listed, timestamp};

/// Of a longer `foreach`, only the items that did not simply complete are listed.
const LISTED_ITEMS: usize = 20;
/// GitHub takes no comment past 64 KB. The rest is for the params and the timeline.
const TABLE_BYTES: usize = 48_000;
const PARAMS_BYTES: usize = 380;
/// The most that the table adds to a row's cells.
const ROW_PADDING: usize = 200;
const MOST_BARS: usize = 60;

/// One line in which nothing is markup or a link. The table escapes `|`.
fn escape(text: &str) -> String {
    crate::text::markdown(&cell(text))
}

/// Keeps a narrow column's words on one line.
fn unbroken(text: &str) -> String {
    text.replace(' ', "\u{a0}")
}

/// As many entries as the budget pays for, in their order. Failures have first claim, then outer steps.
fn foremost<'a>(
    entries: &[&'a StepReport],
    mut budget: usize,
    cost: impl Fn(&StepReport) -> usize,
) -> Vec<&'a StepReport> {
    let mut ranked: Vec<_> = entries.iter().copied().enumerate().collect();
    ranked.sort_by_cached_key(|(_, entry)| {
        (entry.status != StepStatus::Failed, entry.step.ancestors().count())
    });
    let is_paid = |(_, entry): &(usize, &StepReport)| {
        budget.checked_sub(cost(entry)).map(|left| budget = left).is_some()
    };
    let mut kept: Vec<_> = ranked.into_iter().take_while(is_paid).collect();
    kept.sort_by_key(|(index, _)| *index);
    kept.into_iter().map(|(_, entry)| entry).collect()
}

impl StepReport {
    fn mark_and_word(&self) -> (char, &'static str) {
        match self.status {
            StepStatus::Completed if self.stale => ('✓', "completed, stale"),
            StepStatus::Completed => ('✓', "completed"),
            StepStatus::Failed => ('✗', "failed"),
            StepStatus::Skipped => ('⊘', "skipped"),
            StepStatus::NotFinished => ('○', "not finished"),
            StepStatus::NotReached => ('○', "not reached"),
        }
    }

    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if !["", NO_SUMMARY].contains(&self.summary.as_str()) {
            notes.push(self.summary.clone());
        }
        notes.extend(self.reason.clone());
        notes.extend(self.earlier_errors.last().map(|error| format!("Earlier attempt: {error}")));
        notes.extend(self.reused.as_ref().map(|run| format!("Reused from run {run}")));
        notes.extend(self.revisions.iter().map(|words| format!("Revised: {words}")));
        notes.extend(self.approvals.iter().map(|approval| {
            let how = match approval.by {
                Route::Agent => "on the agent's word",
                Route::Terminal => "at a terminal",
                Route::Host => "at the host's prompt",
                Route::Flag => "by a flag",
            };
            format!("{} {how}", if approval.review { "Accepted" } else { "Approved" })
        }));
        for (label, paths) in [("Changed", &self.changed), ("Undone", &self.undone)] {
            notes.extend((!paths.is_empty()).then(|| format!("{label}: {}", listed(paths, 200))));
        }
        notes.extend(self.usage.and_then(progress::usage));
        notes.iter().map(|note| escape(note)).collect()
    }

    fn is_routine(&self) -> bool {
        let is_late =
            self.step.segments().any(|(_, item)| item.is_some_and(|index| index >= LISTED_ITEMS));
        is_late && self.status == StepStatus::Completed && self.attempts == 1
    }

    fn row(&self) -> [String; 6] {
        let evidence = self.evidence.map_or("", |evidence| match evidence {
            Evidence::Claimed => "claimed",
            Evidence::ExitStatus => "exit status 0",
            Evidence::Verified => "verified",
            Evidence::Answered => "the user",
        });
        let (mark, word) = self.mark_and_word();
        let item = self.item.as_ref().map_or(String::new(), |item| format!(" {}", escape(item)));
        [
            format!("`{}`{item}", cell(self.step.as_str()).replace('`', "")),
            unbroken(&format!("{mark} {word}")),
            unbroken(evidence),
            if self.attempts == 0 { String::new() } else { self.attempts.to_string() },
            self.duration_ms.map_or(String::new(), |ms| {
                if ms < 1000 { format!("{ms}ms") } else { unbroken(&duration(ms)) }
            }),
            self.notes().join(" — "),
        ]
    }

    fn row_bytes(&self) -> usize {
        let cells = self.row().concat();
        cells.len() + cells.matches('|').count() + ROW_PADDING
    }

    fn bar(&self, summary: &RunSummary) -> Option<Bar> {
        if self.status == StepStatus::Skipped {
            return None;
        }
        let start = self.started_ms?;
        let end = self.duration_ms.map_or(summary.updated_at, |ms| start.saturating_add(ms));
        Some(Bar {
            label: format!("{} {}", self.mark_and_word().0, self.step),
            tag: match self.status {
                StepStatus::Completed => "done",
                StepStatus::Failed => "crit",
                _ => "active",
            },
            start_ms: start.saturating_sub(summary.started_at),
            end_ms: end.saturating_sub(summary.started_at),
        })
    }
}

pub fn markdown(view: View, summary: &RunSummary, history: &History) -> String {
    markdown_of(view, summary, &history.entries(view))
}

fn markdown_of(view: View, summary: &RunSummary, entries: &[StepReport]) -> String {
    let notable: Vec<_> = entries.iter().filter(|entry| !entry.is_routine()).collect();
    let rows = foremost(&notable, TABLE_BYTES, StepReport::row_bytes);
    let drawn = foremost(&rows, MOST_BARS, |entry| entry.bar(summary).iter().len());
    let bars: Vec<_> = drawn.iter().filter_map(|entry| entry.bar(summary)).collect();
    let tally = |evidence| entries.iter().filter(|entry| entry.evidence == Some(evidence)).count();
    let params = view.state.start.params.iter().map(|(name, value)| format!("{name}={value}"));
    let params = escape(&listed(params, PARAMS_BYTES));
    let elapsed = duration(summary.updated_at.saturating_sub(summary.started_at));
    let parts = [
        Some(format!("## {}: {}", escape(&summary.pipeline), summary.state_word())),
        Some(format!(
            "{}. Run `{}` started at {} and took {elapsed}.",
            result(view),
            summary.run,
            timestamp(summary.started_at)
        )),
        progress::usage(summary.usage)
            .map(|usage| format!("Its agents reported {}.", escape(&usage))),
        (!params.is_empty()).then(|| format!("Params: {params}")),
        Some(table(
            ["Step", "Result", "Evidence", "Attempts", "Time", "Notes"],
            rows.iter().map(|entry| entry.row()),
        )),
        (rows.len() < entries.len())
            .then(|| format!("{} more are in `report --json`.", entries.len() - rows.len())),
        Some(format!(
            "Results: {} verified by a check, {} from a command's exit status, {} only claimed by the agent.",
            tally(Evidence::Verified),
            tally(Evidence::ExitStatus),
            tally(Evidence::Claimed)
        )),
        gantt(&bars).map(|chart| format!("```mermaid\n{chart}\n```")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
}

#[derive(Serialize)]
pub struct ReportJson<'a> {
    #[serde(flatten)]
    run: runs::RunJson<'a>,
    params: &'a Arguments,
    changed: Vec<String>,
    steps: Vec<StepReport>,
    markdown: String,
}

pub fn json<'a>(view: View<'a>, summary: &'a RunSummary, history: &History) -> ReportJson<'a> {
    let steps = history.entries(view);
    ReportJson {
        run: runs::json_of(summary),
        params: &view.state.start.params,
        changed: view.state.changed_by(&Address::ROOT),
        markdown: markdown_of(view, summary, &steps),
        steps,
    }
}
