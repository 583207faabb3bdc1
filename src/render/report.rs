//! What happened in a run, as Markdown for a pull request or a job summary.

use std::collections::HashMap;

use serde::Serialize;
use serde_json::{Value, json};

use super::ending::result;
use super::layout::{cell, table};
use super::runs;
use crate::engine::{Address, Event, HaltCause, Node, Standing, View, Work};
use crate::host::Record;
use crate::text::{duration, timestamp};

/// Of a longer `foreach`, only the items that did not simply complete are listed.
const LISTED_ITEMS: usize = 20;
/// GitHub shows no comment past 64 KB, and no diagram past 50,000 characters.
const MOST_ROWS: usize = 300;
const MOST_BARS: usize = 60;

/// What the journal knows of each step and the state has forgotten.
#[derive(Default)]
pub struct Attempts(HashMap<Address, Tried>);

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

impl Attempts {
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

    fn entry(&self, view: View, step: Address, node: Option<&Node>) -> Entry {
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
        Entry {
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

/// One line in which nothing is markup and nobody is mentioned. The table escapes `|`.
fn escape(text: &str) -> String {
    let escape = |c: char| match c {
        '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '&' | '~' | '$' | '#' => format!("\\{c}"),
        '@' => "@&#8288;".into(),
        c => c.into(),
    };
    cell(text).chars().map(escape).collect()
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
        let earlier = self.earlier_errors.last().map(|error| format!("before: {error}"));
        let notes = self
            .reason
            .iter()
            .chain(&earlier)
            .fold(escape(&self.summary), |text, note| format!("{text} ({})", escape(note)));
        [
            format!("`{}`", cell(self.step.as_str()).replace('`', "")),
            format!("{} {}", self.mark(), self.status),
            evidence.into(),
            if self.attempts == 0 { String::new() } else { self.attempts.to_string() },
            self.duration_ms.map_or(String::new(), |ms| {
                if ms < 1000 { format!("{ms}ms") } else { duration(ms) }
            }),
            notes,
        ]
    }

    /// The mark keeps a step named like a keyword from being one.
    fn bar(&self, run_end: u64) -> Option<String> {
        let start = self.started_ms.filter(|_| self.status != "skipped")?;
        let end = self
            .duration_ms
            .map_or(run_end, |ms| start.saturating_add(ms))
            .max(start.saturating_add(1));
        let tag = match self.status {
            "completed" => "done",
            "failed" => "crit",
            _ => "active",
        };
        let name = self
            .step
            .as_str()
            .replace(|c: char| !c.is_ascii_alphanumeric() && !"-/[]".contains(c), "");
        Some(format!("  {} {name} :{tag}, {start}, {end}\n", self.mark()))
    }
}

pub fn markdown(view: View, record: &Record, attempts: &Attempts) -> String {
    let entries = attempts.entries(view);
    let mut listed: Vec<_> = entries.iter().filter(|entry| !entry.is_routine()).collect();
    if listed.len() > MOST_ROWS {
        let mut room = MOST_ROWS
            .saturating_sub(listed.iter().filter(|entry| entry.status == "failed").count());
        listed.retain(|entry| {
            entry.status == "failed" || room.checked_sub(1).map(|left| room = left).is_some()
        });
        listed.truncate(MOST_ROWS);
    }
    let tally = |evidence| entries.iter().filter(|entry| entry.evidence == Some(evidence)).count();
    let params: Vec<_> = view
        .state
        .start
        .params
        .iter()
        .map(|(name, value)| escape(&format!("{name}={value}")))
        .collect();
    let elapsed = duration(record.updated_at.saturating_sub(record.started_at));
    let bars: String =
        listed.iter().filter_map(|entry| entry.bar(record.updated_at)).take(MOST_BARS).collect();
    let parts = [
        Some(format!("## {}: {}", escape(&record.pipeline), record.state_word())),
        Some(format!("{}. Run `{}` started at {} and took {elapsed}.", result(view), record.run, timestamp(record.started_at))),
        (!params.is_empty()).then(|| format!("Params: {}", params.join(", "))),
        Some(table(["Step", "Result", "Evidence", "Attempts", "Time", "Notes"], listed.iter().map(|entry| entry.row()))),
        (listed.len() < entries.len()).then(|| format!("{} more are in `report --json`.", entries.len() - listed.len())),
        Some(format!(
            "Results: {} verified by a check, {} from a command's exit status, {} only claimed by the agent.",
            tally(Evidence::Verified),
            tally(Evidence::ExitStatus),
            tally(Evidence::Claimed)
        )),
        (!bars.is_empty()).then(|| format!("```mermaid\ngantt\n  dateFormat x\n  axisFormat %H:%M:%S\n  todayMarker off\n{bars}```")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
}

pub fn json(view: View, record: &Record, attempts: &Attempts) -> Value {
    let mut object = runs::json(std::slice::from_ref(record))["runs"][0].take();
    object["params"] = json!(view.state.start.params);
    object["steps"] = json!(attempts.entries(view));
    object["markdown"] = markdown(view, record, attempts).into();
    object
}
