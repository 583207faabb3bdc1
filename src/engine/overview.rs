//! Where a run stands, as its screens and its state file tell it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::place::{List, Place};
use super::{Address, Ending, HaltCause, Outcome, State, StepState, View};
use crate::error::Error;
use crate::text::{brief, one_line};

const DESCRIPTION_BYTES: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum RunStatus {
    Waiting,
    Busy,
    Halted,
    Ended(Ending),
}

/// A step as it is announced.
#[derive(Clone, Debug, PartialEq)]
pub struct Heading {
    pub at: Address,
    /// The number of its top-level step, from 1. `finally` steps have none.
    pub number: Option<usize>,
    pub total: usize,
    pub description: String,
}

/// A top-level step and how it went.
pub struct Row<'a> {
    pub name: &'a str,
    pub is_finally: bool,
    pub standing: Standing,
    pub node: Option<&'a StepState>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Standing {
    Completed(String),
    Failed(String),
    Skipped(String),
    Running,
    Paused,
    Pending,
}

impl RunStatus {
    pub fn word(self) -> &'static str {
        match self {
            Self::Waiting => "waiting",
            Self::Busy => "busy",
            Self::Halted => "halted",
            Self::Ended(Ending::Completed) => "completed",
            Self::Ended(Ending::CompletedWithFailures) => "completed-with-failures",
            Self::Ended(Ending::Cancelled) => "cancelled",
        }
    }
}

impl State {
    pub fn status(&self) -> RunStatus {
        match self.ending {
            Some(ending) => RunStatus::Ended(ending),
            None if self.tickets.values().any(|ticket| ticket.work.is_command()) => RunStatus::Busy,
            None if self.halts.is_empty() => RunStatus::Waiting,
            None => RunStatus::Halted,
        }
    }

    pub fn standing(&self, at: &Address) -> Standing {
        let Some(node) = self.nodes.get(at) else { return Standing::Pending };
        let summary = node.summary.clone();
        let halts = self.halts.iter().filter(|halt| at.is_at_or_above(&halt.at));
        match (node.outcome, halts.min_by_key(|halt| halt.cause == HaltCause::Pause)) {
            (Some(Outcome::Completed), _) => Standing::Completed(summary),
            (Some(Outcome::Failed { .. }), _) => Standing::Failed(summary),
            (Some(Outcome::Skipped { .. }), _) => Standing::Skipped(summary),
            (None, Some(halt)) if halt.cause == HaltCause::Pause => Standing::Paused,
            (None, Some(halt)) if halt.at == *at => Standing::Failed(halt.error.clone()),
            (None, Some(halt)) => Standing::Failed(format!("{}: {}", halt.at, halt.error)),
            (None, None) => Standing::Running,
        }
    }
}

impl<'a> View<'a> {
    pub fn rows(&self) -> impl Iterator<Item = Row<'a>> + use<'a> {
        let state = self.state;
        List::top(self.pipeline).places_to_end(0).map(move |place| Row {
            name: &place.step.name,
            is_finally: place.list.is_finally,
            standing: state.standing(&place.address),
            node: state.nodes.get(&place.address),
        })
    }

    /// The first place at which the run stands still, and the error there, if any.
    pub fn sticking_point(&self) -> Option<(Heading, Option<String>)> {
        let at = self.sticking_points().into_iter().next()?;
        let halt = self.state.halts.first().map(|halt| halt.error.clone());
        let failure = self.state.nodes.get(&at).filter(|node| node.is_failure());
        Some((self.heading(&at)?, halt.or_else(|| Some(failure?.summary.clone()))))
    }

    pub fn heading(&self, at: &Address) -> Option<Heading> {
        self.locate(at).map(|place| self.heading_of(&place))
    }

    pub(super) fn heading_of(&self, place: &Place) -> Heading {
        let top = place.lineage().last().unwrap_or(place);
        let values = self.values(place);
        let mut description = one_line(&place.step.description.preview(&values), DESCRIPTION_BYTES);
        if let Some(Ok(Value::String(item))) = place.item.and_then(|_| values.item())
            && !description.contains(&item)
        {
            description = format!("{description}: {}", brief(&item));
        }
        Heading {
            at: place.address.clone(),
            number: (!top.list.is_finally).then_some(top.index + 1),
            total: self.pipeline.steps.len(),
            description,
        }
    }

    /// A key that sorts addresses as the file has them.
    pub fn order_of(&self, at: &Address) -> Vec<(bool, usize, Option<usize>)> {
        let Some(place) = self.locate(at) else { return Vec::new() };
        let mut order: Vec<_> =
            place.lineage().map(|p| (p.list.is_finally, p.index, p.item)).collect();
        order.reverse();
        order
    }

    /// How many items of a `foreach` are finished, and how many it has.
    pub fn item_progress(&self, step: &Address) -> Option<(usize, usize)> {
        let each = self.each(step)?;
        let is_open = |index: &&usize| {
            self.state.nodes.get(&step.item(**index)).is_some_and(|n| n.outcome.is_none())
        };
        Some((
            each.begun.saturating_sub(each.live.iter().filter(is_open).count()),
            each.items.count,
        ))
    }

    pub fn is_over(&self) -> Error {
        Error::RunIsOver { run: self.state.start.run.clone(), ending: self.state.status().word() }
    }
}
