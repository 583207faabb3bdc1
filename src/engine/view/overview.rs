//! Where a run stands, as its screens and its state file tell it.

use std::rc::Rc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::definition::Worker;
use crate::engine::record::step_state::Stage;
use crate::engine::walk::place::{List, Place};
use crate::engine::work::file_limits;
use crate::engine::work::recheck::WAIVED_RECHECK;
use crate::engine::{Address, Changes, Ending, HaltCause, Origin, Outcome, State, StepState, View};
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
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Heading {
    pub at: Address,
    /// The number of its top-level step, from 1. `finally` steps have none.
    pub number: Option<usize>,
    pub total: usize,
    pub description: String,
}

/// How far a loop has come.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ItemCount {
    /// Those that have failed included.
    pub finished: usize,
    pub failed: usize,
    pub total: usize,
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
            None if self.tickets.values().any(|ticket| ticket.is_job()) => RunStatus::Busy,
            None if self.halts.is_empty() => RunStatus::Waiting,
            None => RunStatus::Halted,
        }
    }

    pub fn standing(&self, at: &Address) -> Standing {
        let Some(node) = self.nodes.get(at) else { return Standing::Pending };
        let summary = node.summary.clone();
        let halts = self.halts.iter().chain(&self.old_halts);
        let halts = halts.filter(|halt| at.is_at_or_above(&halt.at));
        let halt = halts.min_by_key(|halt| halt.cause == HaltCause::Pause);
        let fails_now = halt.is_some_and(|halt| halt.cause == HaltCause::Recheck);
        match (if fails_now { None } else { node.outcome }, halt) {
            (Some(Outcome::Completed), _) if node.has_waived_recheck => {
                Standing::Skipped(WAIVED_RECHECK.into())
            }
            (Some(Outcome::Completed), _) => Standing::Completed(summary),
            (Some(Outcome::Failed { .. }), _) => Standing::Failed(summary),
            (Some(Outcome::Skipped { .. }), _) => Standing::Skipped(summary),
            (None, Some(halt)) if halt.cause == HaltCause::Pause => Standing::Paused,
            (None, Some(halt)) if halt.at == *at => Standing::Failed(halt.error.clone()),
            (None, Some(halt)) => Standing::Failed(format!("{}: {}", halt.at, halt.error)),
            // It never concluded, since its failure ended a group around it.
            (None, None)
                if self.has_group_around(at, StepState::has_failed)
                    && let Some((inner, failure)) = self.failures_inside(at).next() =>
            {
                Standing::Failed(format!("{inner}: {}", failure.summary))
            }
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

    /// Where the run stands still: its halts, else its failures, else its open tickets.
    pub fn sticking_points(&self) -> Vec<Address> {
        let state = self.state;
        let mut points: Vec<_> = if state.ending.is_some() {
            let failures: Vec<_> =
                state.failures_inside(&Address::ROOT).map(|(at, _)| at.clone()).collect();
            if failures.is_empty() { state.failed_items() } else { failures }
        } else if state.halts.is_empty() {
            state.tickets.values().map(|ticket| ticket.at.clone()).collect()
        } else {
            state.halts.iter().map(|halt| halt.at.clone()).collect()
        };
        if state.ending.is_some() {
            points.sort_by_cached_key(|at| self.order_of(at));
        }
        points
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

    pub(crate) fn heading_of(&self, place: &Place) -> Heading {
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

    pub fn item_count(&self, step: &Address) -> Option<ItemCount> {
        let each = self.each(step)?;
        let live = || each.live.iter().filter_map(|index| self.state.nodes.get(&step.item(*index)));
        Some(ItemCount {
            finished: each
                .begun
                .saturating_sub(live().filter(|node| node.outcome.is_none()).count()),
            failed: live().filter(|node| node.has_failed()).count(),
            total: each.items.count,
        })
    }

    /// Whether a loop around the step of this path has items that are done with.
    pub fn is_in_finished_items(&self, path: &str) -> bool {
        let path = Address::from(path);
        let mut around =
            self.state.nodes.keys().filter(|at| Address::from(&*at.path()).is_above(&path));
        around.any(|at| self.item_count(at).is_some_and(|items| items.finished > items.failed))
    }

    /// The loops in a step, itself included, that are unfinished or have failed items.
    pub fn loops_of_note(&self, step: &Address) -> Vec<(Address, ItemCount)> {
        let nodes = self.state.at_and_inside(step);
        let loops = nodes.filter(|(_, node)| node.each.is_some());
        let counted = loops.filter_map(|(at, _)| Some((at.clone(), self.item_count(at)?)));
        counted.filter(|(_, count)| count.failed > 0 || count.finished < count.total).collect()
    }

    /// A step to be done again after its `finally` has begun, which may have taken away what it needs.
    pub fn failure_before_cleanup(&self) -> Option<&'a Address> {
        let is_cleaned_up = |place: Rc<Place>| {
            let mut cleanup = place.lineage().flat_map(|level| level.list.finally().places(0));
            cleanup.any(|step| self.state.nodes.contains_key(&step.address))
        };
        let points = self.sticking_points();
        let nodes = points.iter().flat_map(|at| self.state.at_and_inside(at));
        let mut failures = nodes.filter(|(_, node)| node.is_failure()).map(|(at, _)| at);
        failures.find(|at| self.locate(at).is_some_and(is_cleaned_up))
    }

    /// The steps and items inside this one that the user skipped after they failed.
    pub fn skipped_failures(&self, step: &Address) -> impl Iterator<Item = &'a Address> + use<'a> {
        let skipped = self.state.inside(step).filter(|(_, node)| node.is_skipped_failure());
        skipped.map(|(at, _)| at)
    }

    /// The steps that failed or did not finish, each with the files that it has left changed.
    pub fn leftovers(&self) -> Vec<(&'a Address, &'a Changes)> {
        let mut steps: Vec<(&Address, _)> = Vec::new();
        for (at, memory) in self.state.memories.iter().filter(|(at, _)| !at.is_root()) {
            let is_done = self.state.nodes.get(at).is_some_and(StepState::is_completed);
            let is_named = steps.last().is_some_and(|(group, _)| group.is_above(at));
            // What a group's finished steps and items have changed is good work.
            let is_counted = self.locate(at).is_some_and(|place| {
                let node = self.state.nodes.get(at);
                let has_own_fault = node.is_some_and(
                    |node| matches!(node.stage, Stage::Faulted(origin) if origin != Origin::Child),
                );
                !place.is_loop() && (!place.step.body.is_group() || has_own_fault)
            });
            if !memory.changes.is_empty() && !is_done && !is_named && is_counted {
                steps.push((at, &memory.changes));
            }
        }
        steps
    }

    /// The first step at which the run stands still with a limit broken.
    pub fn step_in_breach(&self) -> Option<Address> {
        let halts = self.state.halts.iter().map(|halt| &halt.at);
        let failures = halts.flat_map(|at| {
            [at].into_iter().chain(self.state.failures_inside(at).map(|(inner, _)| inner))
        });
        failures.filter_map(|at| self.locate(at)).find_map(|place| {
            file_limits::breach(*self, &place).ok().flatten().map(|breach| breach.of)
        })
    }

    /// The user's own words hold whatever the code.
    pub fn is_stale(&self, at: &Address) -> bool {
        self.state.nodes.get(at).is_some_and(|node| node.is_stale)
            && self.step(at).is_some_and(|step| step.body.worker() != Worker::User)
    }

    /// The steps whose results are from before a change from outside, or a retry of an earlier step.
    pub fn stale_steps(&self) -> Vec<&'a Address> {
        let stale = self.state.nodes.iter().filter(|(at, node)| {
            self.is_stale(at)
                && at.item_index().is_none()
                && (node.each.is_some() || !self.state.has_nodes_inside(at))
        });
        let mut steps: Vec<_> = stale.map(|(at, _)| at).collect();
        steps.sort_by_cached_key(|at| self.order_of(at));
        steps
    }

    pub fn is_over(&self) -> Error {
        Error::RunIsOver { run: self.state.start.run.clone(), ending: self.state.status().word() }
    }
}
