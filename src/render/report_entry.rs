//! What a report says of each step: its state, and what only the journal still knows.

use std::collections::HashMap;

use serde::Serialize;

use super::runs::reported;
use crate::engine::{Address, Event, HaltCause, Route, Standing, StepState, Usage, View, Work};
use crate::text::{brief, timestamp};

/// What the journal knows of each step and the state has forgotten.
#[derive(Default)]
pub struct History(HashMap<Address, Tried>);

#[derive(Clone, Default)]
struct Tried {
    errors: Vec<String>,
    evidence: Option<Evidence>,
    approvals: Vec<ApprovalRecord>,
    revisions: Vec<String>,
    /// Of the steps inside it too.
    usage: Usage,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Evidence {
    Claimed,
    ExitStatus,
    Verified,
    /// The user's own words.
    Answered,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum StepStatus {
    Completed,
    Failed,
    Skipped,
    #[serde(rename = "not finished")]
    NotFinished,
    #[serde(rename = "not reached")]
    NotReached,
}

#[derive(Clone, Serialize)]
pub(super) struct ApprovalRecord {
    pub by: Route,
    pub review: bool,
    at: String,
}

#[derive(Serialize)]
pub(super) struct StepReport {
    pub step: Address,
    pub item: Option<String>,
    pub status: StepStatus,
    /// The result, the error or the reason for the skip.
    pub summary: String,
    /// The agent's own reason for a skip.
    pub reason: Option<String>,
    pub evidence: Option<Evidence>,
    pub attempts: usize,
    pub earlier_errors: Vec<String>,
    pub started_ms: Option<u64>,
    pub duration_ms: Option<u64>,
    pub changed: Vec<String>,
    pub undone: Vec<String>,
    pub stale: bool,
    pub reused: Option<String>,
    pub approvals: Vec<ApprovalRecord>,
    pub revisions: Vec<String>,
    pub usage: Option<Usage>,
}

impl History {
    fn of(&mut self, at: &Address) -> &mut Tried {
        self.0.entry(at.clone()).or_default()
    }

    fn note_error(&mut self, at: &Address, error: &str) {
        let tried = self.of(at);
        tried.errors.push(error.into());
        tried.evidence = None;
    }

    pub fn note(&mut self, event: &Event, time: u64) {
        match event {
            Event::Opened { ticket, .. } => match ticket.work {
                Work::Agent => self.of(&ticket.at).evidence = Some(Evidence::Claimed),
                Work::Run => self.of(&ticket.at).evidence = Some(Evidence::ExitStatus),
                Work::Ask => self.of(&ticket.at).evidence = Some(Evidence::Answered),
                _ => {}
            },
            Event::Verified(at) => self.of(at).evidence = Some(Evidence::Verified),
            Event::Faulted { at, error, .. } => self.note_error(at, error),
            Event::Halted(halt) if halt.cause == HaltCause::Interruption => {
                self.note_error(&halt.at, &halt.error)
            }
            Event::Approved { at, route, is_review } => {
                self.of(at).approvals.push(ApprovalRecord {
                    by: *route,
                    review: *is_review,
                    at: timestamp(time),
                });
            }
            Event::Revised { at, words } => self.of(at).revisions.push(words.clone()),
            Event::Used { at, usage, .. } => {
                at.ancestors()
                    .chain([at.clone()])
                    .for_each(|level| self.of(&level).usage.add(*usage));
            }
            _ => {}
        }
    }

    fn entry(&self, view: View, step: Address, node: Option<&StepState>) -> StepReport {
        let (status, summary) = match view.state.standing(&step) {
            Standing::Completed(summary) => (StepStatus::Completed, summary),
            Standing::Failed(error) => (StepStatus::Failed, error),
            Standing::Skipped(reason) => (StepStatus::Skipped, reason),
            Standing::Running | Standing::Paused => (StepStatus::NotFinished, String::new()),
            Standing::Pending => (StepStatus::NotReached, String::new()),
        };
        let tried = node.and(self.0.get(&step)).cloned().unwrap_or_default();
        let Tried { mut errors, evidence, approvals, revisions, usage } = tried;
        let is_group = node.is_some_and(|node| node.each.is_some())
            || view.step(&step).is_some_and(|step| step.body.is_group());
        let attempts = match (node, status) {
            (_, StepStatus::Skipped | StepStatus::NotReached) if errors.is_empty() => 0,
            (Some(node), _) if is_group => node.attempt() as usize,
            (_, StepStatus::Completed) => errors.len() + 1,
            _ => errors.len().max(usize::from(status == StepStatus::Failed)),
        };
        errors.pop_if(|last| *last == summary);
        // A result with no work on record came from a state file, or from an earlier run.
        let evidence = evidence.or((!is_group).then_some(Evidence::Claimed));
        let item = step.item_index().and_then(|_| view.item(&step).ok());
        StepReport {
            item: item.map(|item| item.as_str().map_or_else(|| brief(&item.to_string()), brief)),
            reason: if status == StepStatus::Skipped {
                node.and_then(|node| node.detail.clone())
            } else {
                None
            },
            evidence: if status == StepStatus::Completed { evidence } else { None },
            attempts,
            earlier_errors: errors,
            started_ms: node.map(|node| node.began_at),
            duration_ms: node.and_then(StepState::duration_ms),
            changed: view.state.changed_by(&step),
            undone: view.state.memory(&step).map_or_default(|memory| memory.undone.paths()),
            stale: view.is_stale(&step),
            reused: node.and_then(|node| node.reused.clone()),
            approvals,
            revisions,
            usage: reported(usage),
            step,
            status,
            summary,
        }
    }

    pub(super) fn entries(&self, view: View) -> Vec<StepReport> {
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
