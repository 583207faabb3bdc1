//! Taking a run up again: what is redone, what is skipped, and what stays finished.

use std::rc::Rc;

use super::node::Stage;
use super::place::{List, Place, locate};
use super::{Address, Ending, Engine, Event, Halt, HaltCause, Origin, Owner, StepState, View};
use crate::definition::Outline;
use crate::error::{Error, Result};
use crate::text::nearest;

#[derive(Clone, Debug, PartialEq)]
pub enum Resumption {
    Retry,
    Skip,
    From(String),
}

/// Only work that is done again earns its groups new attempts, or `--skip` might never get past them.
#[derive(Clone, Copy)]
pub(super) enum Allowance {
    Fresh,
    Kept,
}

impl<'a> View<'a> {
    /// Where the run stands still: its halts, else its failures, else its open tickets.
    pub(super) fn sticking_points(&self) -> Vec<Address> {
        let state = self.state;
        let mut points: Vec<_> = if state.ending.is_some() {
            state.failures_inside(&Address::ROOT).map(|(at, _)| at.clone()).collect()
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

    /// The address of a step, from its name or its path. The nearest to the top wins.
    pub fn find_step(&self, name: &str) -> Result<Address> {
        let outline = Outline::of(self.pipeline);
        let named =
            outline.entries.iter().filter(|entry| entry.path == name || entry.step.name == name);
        let found = named.min_by_key(|entry| entry.path.matches('/').count());
        found.map(|entry| entry.path.as_str().into()).ok_or_else(|| {
            let names = outline.entries.iter().map(|entry| entry.step.name.as_str());
            Error::UnknownStep {
                name: name.into(),
                nearest: nearest(name, names).map(String::from),
            }
        })
    }
}

impl<'a> Engine<'a> {
    pub fn resume(&mut self, how: &Resumption, owner: Owner) -> Result<()> {
        let from = match how {
            Resumption::From(name) => Some(self.starting_point(name)?),
            _ => None,
        };
        match (self.state.ending, &from) {
            (Some(Ending::Cancelled), _) | (Some(Ending::Completed), None) => {
                return Err(self.view().is_over());
            }
            _ => {}
        }
        let points = match (self.state.ending, &from) {
            (Some(_), None) => vec![Address::ROOT],
            (Some(_), Some(_)) => Vec::new(),
            (None, _) => self.view().sticking_points(),
        };
        let skips = *how == Resumption::Skip;
        // A skip that is sent twice must not take the next step too.
        let is_echo = skips && self.state.is_just_resumed && self.state.start.owner == owner;
        if let Some(ticket) =
            self.state.tickets.values().next().filter(|_| is_echo && self.state.halts.is_empty())
        {
            return Err(Error::JustResumed { step: ticket.at.to_string() });
        }
        self.emit(Event::Resumed(owner));
        for point in &points {
            let is_unfinished =
                self.state.nodes.get(point).is_some_and(|node| node.outcome.is_none());
            match locate(self.pipeline, point) {
                Some(place) if skips && is_unfinished => {
                    self.skip_by_user(&place, "The user chose Skip", None)
                }
                _ => self.take_up_failures(point, skips),
            }
        }
        if let Some(place) = from {
            self.start_over_from(&place);
        }
        self.forget_unstarted();
        Ok(())
    }

    /// Cancels the run. Its `finally` steps still run, unless they are what the user is stopping.
    pub fn cancel(&mut self, owner: Owner) -> Result<()> {
        if matches!(self.state.ending, Some(Ending::Cancelled | Ending::Completed)) {
            return Err(self.view().is_over());
        }
        let mut cleanup = List::top(self.pipeline).finally().places(0);
        if self.state.cancelled
            || cleanup.any(|place| self.state.nodes.contains_key(&place.address))
        {
            self.emit(Event::Ended(Ending::Cancelled));
        } else {
            self.give_up_interrupted_cleanup();
            self.emit(Event::Cancelled);
            self.emit(Event::Resumed(owner));
        }
        Ok(())
    }

    /// A sub-pipeline's `finally` goes on in a cancelled run, but a command in it must not run twice.
    fn give_up_interrupted_cleanup(&mut self) {
        for Halt { at, cause, error } in self.state.halts.clone() {
            let cleanup = locate(self.pipeline, &at).filter(|place| place.is_cleanup());
            if let Some(place) = cleanup.filter(|_| cause == HaltCause::Interruption) {
                self.fault(&place, Origin::Definition, &error, None);
            }
        }
    }

    fn starting_point(&self, name: &str) -> Result<Rc<Place<'a>>> {
        let address = self.view().find_step(name)?;
        let refuse = |why| Error::CannotStartFrom { step: address.to_string(), why };
        let place = locate(self.pipeline, &address)
            .ok_or_else(|| refuse("it is inside a `foreach`; name that step"))?;
        match self.state.nodes.contains_key(&address) {
            _ if self.state.cancelled => Err(refuse("the run is cancelled; start a new one")),
            true => Ok(place),
            false => Err(refuse("the run has not reached it; use --retry or --skip")),
        }
    }

    fn start_over_from(&mut self, place: &Rc<Place<'a>>) {
        for level in place.lineage() {
            let later =
                level.list.places_to_end(level.index + 1).filter(|_| !level.list.is_parallel());
            later.for_each(|later| self.reset(&later.address));
        }
        self.reopen(&place.address.parent(), Allowance::Fresh);
        self.reset(&place.address);
    }

    pub(super) fn reset(&mut self, at: &Address) {
        if self.state.nodes.contains_key(at) || self.state.has_nodes_inside(at) {
            self.emit(Event::Reset(at.clone()));
        }
    }

    /// Redoes or skips the failures at and inside `point`, and judges afresh what they made skip.
    fn take_up_failures(&mut self, point: &Address, skips: bool) {
        let nodes =
            self.state.nodes.get_key_value(point).into_iter().chain(self.state.inside(point));
        let is_due = |node: &StepState| node.is_failure() || node.is_provisional();
        let due: Vec<_> =
            nodes.filter(|(at, node)| is_due(node) && !self.is_sealed_in(at)).collect();
        // To go back before what it skips could lead to the same failure again, and so for ever.
        let order = |at| self.view().order_of(at);
        let causes =
            due.iter().filter(|(_, node)| skips && node.is_failure() && !node.is_child_failure());
        let first_skipped = causes.map(|(at, _)| order(at)).min();
        let due =
            due.iter().filter(|(at, node)| node.is_failure() || Some(order(at)) > first_skipped);
        for at in Vec::from_iter(due.map(|(at, _)| (*at).clone())) {
            let Some(node) = self.state.nodes.get(&at).filter(|node| is_due(node)).cloned() else {
                continue;
            };
            let Some(place) = locate(self.pipeline, &at).filter(|_| !self.is_sealed_in(&at)) else {
                continue;
            };
            let attempts =
                if node.is_failure() && !skips { Allowance::Fresh } else { Allowance::Kept };
            self.reopen(&at.parent(), attempts);
            if node.is_child_failure() {
                self.reopen(&at, attempts);
            } else if node.is_failure() && skips {
                let reason = "The user chose Skip after it failed";
                self.skip_by_user(&place, reason, Some(node.summary));
            } else {
                self.reset(&at);
            }
        }
    }

    /// Whether a group around `at` is past caring what happens inside it.
    pub(super) fn is_sealed_in(&self, at: &Address) -> bool {
        at.ancestors().any(|group| self.state.nodes.get(&group).is_some_and(StepState::is_sealed))
    }

    /// Has the walk enter this group again, and so the groups around it.
    pub(super) fn reopen(&mut self, group: &Address, attempts: Allowance) {
        for at in [group.clone()].into_iter().chain(group.ancestors()) {
            let Some(node) = self.state.nodes.get(&at) else { continue };
            let is_left = node.outcome.is_some() || node.stage != Stage::Working;
            match attempts {
                Allowance::Fresh if is_left || node.retries > 0 => self.emit(Event::Reopened(at)),
                Allowance::Kept if is_left => self.emit(Event::Reentered(at)),
                _ => {}
            }
        }
    }

    /// A step that has done nothing yet begins again, under the guards that the file has now.
    fn forget_unstarted(&mut self) {
        let is_unstarted = |(at, node): &(&Address, &StepState)| {
            (node.outcome, node.stage, node.retries) == (None, Stage::Working, 0)
                && node.each.is_none()
                && at.item_index().is_none()
                && !self.state.has_nodes_inside(at)
        };
        let unstarted: Vec<_> =
            self.state.nodes.iter().filter(is_unstarted).map(|(at, _)| at.clone()).collect();
        for at in unstarted {
            self.emit(Event::Reset(at));
        }
    }
}
