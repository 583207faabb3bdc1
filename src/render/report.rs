//! What happened in a run, as Markdown for a pull request or a job summary.

use std::collections::HashMap;

use serde::Serialize;
use serde_json::{Value, json};

use super::ending::result;
use super::layout::{cell, table};
use super::runs;
use super::timeline::{Bar, gantt};
use crate::engine::{Address, Event, HaltCause, NO_SUMMARY, Standing, StepState, View, Work};
use crate::store::RunSummary;
use crate::text::{brief, duration, listed, timestamp};

/// Of a longer `foreach`, only the items that did not simply complete are listed.
const LISTED_ITEMS: usize = 20;
/// GitHub takes no comment past 64 KB. The rest is for the params and the timeline.
const TABLE_BYTES: usize = 48_000;
const PARAMS_BYTES: usize = 380;
/// The most that the table adds to a row's cells.
const ROW_PADDING: usize = 200;
const MOST_BARS: usize = 60;

/// What the journal knows of each step and the state has forgotten.
#[derive(Default)]
pub struct History(HashMap<Address, Tried>);

#[derive(Default)]
struct Tried {
    errors: Vec<String>,
    evidence: Option<Evidence>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Evidence {
    Claimed,
    ExitStatus,
    Verified,
}

#[derive(Serialize)]
struct Entry {
    step: Address,
    item: Option<String>,
    status: &'static str,
    /// The result, the error or the reason for the skip.
    summary: String,
    /// The agent's own reason for a skip.
    reason: Option<String>,
    evidence: Option<Evidence>,
    attempts: usize,
    earlier_errors: Vec<String>,
    started_ms: Option<u64>,
    duration_ms: Option<u64>,
}

impl History {
    pub fn note(&mut self, event: &Event) {
        let (at, error, evidence) = match event {
            Event::Opened { ticket, .. } if ticket.work == Work::Agent => {
                (&ticket.at, None, Some(Evidence::Claimed))
            }
            Event::Opened { ticket, .. } if ticket.work == Work::Run => {
                (&ticket.at, None, Some(Evidence::ExitStatus))
            }
            Event::Verified(at) => (at, None, Some(Evidence::Verified)),
            Event::Faulted { at, error, .. } => (at, Some(error), None),
            Event::Halted(halt) if halt.cause == HaltCause::Interruption => {
                (&halt.at, Some(&halt.error), None)
            }
            _ => return,
        };
        let tried = self.0.entry(at.clone()).or_default();
        tried.errors.extend(error.cloned());
        tried.evidence = evidence;
    }

    fn entry(&self, view: View, step: Address, node: Option<&StepState>) -> Entry {
        let (status, summary) = match view.state.standing(&step) {
            Standing::Completed(summary) => ("completed", summary),
            Standing::Failed(error) => ("failed", error),
            Standing::Skipped(reason) => ("skipped", reason),
            Standing::Running | Standing::Paused => ("not finished", String::new()),
            Standing::Pending => ("not reached", String::new()),
        };
        let tried = self.0.get(&step).filter(|_| node.is_some());
        let errors = tried.map_or(&[][..], |tried| &tried.errors);
        // A result with no work on record came from a state file.
        let is_work = node.is_some_and(|node| node.each.is_none())
            && view.step(&step).is_some_and(|step| !step.body.is_group());
        let evidence =
            tried.and_then(|tried| tried.evidence).or(is_work.then_some(Evidence::Claimed));
        let item = step.item_index().and_then(|_| view.item(&step).ok());
        Entry {
            item: item.map(|item| item.as_str().map_or_else(|| brief(&item.to_string()), brief)),
            reason: node.and_then(|node| node.detail.clone()).filter(|_| status == "skipped"),
            evidence: evidence.filter(|_| status == "completed"),
            attempts: (errors.len() + usize::from(status == "completed"))
                .max(usize::from(status == "failed")),
            earlier_errors: errors[..errors.len() - usize::from(errors.last() == Some(&summary))]
                .into(),
            started_ms: node.map(|node| node.began_at),
            duration_ms: node.and_then(|node| Some(node.ended_at?.saturating_sub(node.began_at))),
            step,
            status,
            summary,
        }
    }

    fn entries(&self, view: View) -> Vec<Entry> {
        let top = view.rows().flat_map(|row| {
            let at = Address::from(row.name);
            let mut inside: Vec<_> =
                view.state.inside(&at).map(|(at, node)| (at.clone(), Some(node))).collect();
            inside.sort_by_cached_key(|(at, _)| view.order_of(at));
            [(at, row.node)].into_iter().chain(inside)
        });
        top.map(|(at, node)| self.entry(view, at, node)).collect()
    }
}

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
    entries: &[&'a Entry],
    mut budget: usize,
    cost: impl Fn(&Entry) -> usize,
) -> Vec<&'a Entry> {
    let mut ranked: Vec<_> = entries.iter().copied().enumerate().collect();
    ranked.sort_by_cached_key(|(_, entry)| {
        (entry.status != "failed", entry.step.ancestors().count())
    });
    let is_paid = |(_, entry): &(usize, &Entry)| {
        budget.checked_sub(cost(entry)).map(|left| budget = left).is_some()
    };
    let mut kept: Vec<_> = ranked.into_iter().take_while(is_paid).collect();
    kept.sort_by_key(|(index, _)| *index);
    kept.into_iter().map(|(_, entry)| entry).collect()
}

impl Entry {
    fn mark(&self) -> char {
        match self.status {
            "completed" => '✓',
            "failed" => '✗',
            "skipped" => '⊘',
            _ => '○',
        }
    }

    fn is_routine(&self) -> bool {
        let is_late =
            self.step.segments().any(|(_, item)| item.is_some_and(|index| index >= LISTED_ITEMS));
        is_late && self.status == "completed" && self.attempts == 1
    }

    fn row(&self) -> [String; 6] {
        let evidence = self.evidence.map_or("", |evidence| match evidence {
            Evidence::Claimed => "claimed",
            Evidence::ExitStatus => "exit status 0",
            Evidence::Verified => "verified",
        });
        let summary = Some(&self.summary).filter(|text| !["", NO_SUMMARY].contains(&text.as_str()));
        let earlier = self.earlier_errors.last().map(|error| format!("Earlier attempt: {error}"));
        let notes: Vec<_> = summary
            .into_iter()
            .chain(&self.reason)
            .chain(&earlier)
            .map(|note| escape(note))
            .collect();
        let item = self.item.as_ref().map_or(String::new(), |item| format!(" {}", escape(item)));
        [
            format!("`{}`{item}", cell(self.step.as_str()).replace('`', "")),
            unbroken(&format!("{} {}", self.mark(), self.status)),
            unbroken(evidence),
            if self.attempts == 0 { String::new() } else { self.attempts.to_string() },
            self.duration_ms.map_or(String::new(), |ms| {
                if ms < 1000 { format!("{ms}ms") } else { unbroken(&duration(ms)) }
            }),
            notes.join(" — "),
        ]
    }

    fn row_bytes(&self) -> usize {
        let cells = self.row().concat();
        cells.len() + cells.matches('|').count() + ROW_PADDING
    }

    fn bar(&self, record: &RunSummary) -> Option<Bar> {
        let start = self.started_ms.filter(|_| self.status != "skipped")?;
        let end = self.duration_ms.map_or(record.updated_at, |ms| start.saturating_add(ms));
        Some(Bar {
            label: format!("{} {}", self.mark(), self.step),
            tag: match self.status {
                "completed" => "done",
                "failed" => "crit",
                _ => "active",
            },
            start_ms: start.saturating_sub(record.started_at),
            end_ms: end.saturating_sub(record.started_at),
        })
    }
}

pub fn markdown(view: View, record: &RunSummary, attempts: &History) -> String {
    markdown_of(view, record, &attempts.entries(view))
}

fn markdown_of(view: View, record: &RunSummary, entries: &[Entry]) -> String {
    let notable: Vec<_> = entries.iter().filter(|entry| !entry.is_routine()).collect();
    let rows = foremost(&notable, TABLE_BYTES, Entry::row_bytes);
    let drawn = foremost(&rows, MOST_BARS, |entry| entry.bar(record).iter().len());
    let bars: Vec<_> = drawn.iter().filter_map(|entry| entry.bar(record)).collect();
    let tally = |evidence| entries.iter().filter(|entry| entry.evidence == Some(evidence)).count();
    let params = view.state.start.params.iter().map(|(name, value)| format!("{name}={value}"));
    let params = escape(&listed(params, PARAMS_BYTES));
    let elapsed = duration(record.updated_at.saturating_sub(record.started_at));
    let parts = [
        Some(format!("## {}: {}", escape(&record.pipeline), record.state_word())),
        Some(format!(
            "{}. Run `{}` started at {} and took {elapsed}.",
            result(view),
            record.run,
            timestamp(record.started_at)
        )),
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

pub fn json(view: View, record: &RunSummary, attempts: &History) -> Value {
    let mut object = runs::json(std::slice::from_ref(record))["runs"][0].take();
    object["params"] = json!(view.state.start.params);
    let entries = attempts.entries(view);
    object["steps"] = json!(entries);
    object["markdown"] = markdown_of(view, record, &entries).into();
    object
}
