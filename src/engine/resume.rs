//! Taking a run up again: what is redone, what is skipped, and what stays finished.

use std::rc::Rc;

use super::output::Form;
use super::place::{List, Place, locate};
use super::state::Stage;
use super::{
    Address, Blob, Ending, Engine, Event, HaltCause, Node, Origin, Outcome, Output, Owner,
    Standing, View,
};
use crate::definition::Outline;
use crate::error::{Error, Result};
use crate::text::nearest;

#[derive(Clone, Debug, PartialEq)]
pub enum Resumption {
    Retry,
    Skip,
    From(String),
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
                    self.skip_by_user(&place, "Skipped by the user", None)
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
            self.emit(Event::Cancelled);
            self.emit(Event::Resumed(owner));
        }
        Ok(())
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
        for group in place.address.ancestors() {
            self.emit(Event::Reopened(group));
        }
        self.reset(&place.address);
    }

    pub(super) fn reset(&mut self, at: &Address) {
        if self.state.nodes.contains_key(at) {
            self.emit(Event::Reset(at.clone()));
        }
    }

    /// Redoes or skips the failures at and inside `point`, and judges afresh what they made skip.
    fn take_up_failures(&mut self, point: &Address, skips: bool) {
        let nodes =
            self.state.nodes.get_key_value(point).into_iter().chain(self.state.inside(point));
        let is_due = |node: &Node| {
            node.is_failure()
                || matches!(node.outcome, Some(Outcome::Skipped { provisional: true, .. }))
        };
        let due: Vec<_> =
            nodes.filter(|(_, node)| is_due(node)).map(|(at, _)| at.clone()).collect();
        for at in due {
            let Some(node) = self.state.nodes.get(&at).filter(|node| is_due(node)).cloned() else {
                continue;
            };
            let Some(place) = locate(self.pipeline, &at).filter(|_| self.reopen_around(&at)) else {
                continue;
            };
            if node.is_failure() && node.stage == Stage::Faulted(Origin::Child) {
                self.emit(Event::Reopened(at));
            } else if node.is_failure() && skips {
                self.skip_by_user(
                    &place,
                    "Skipped by the user after it failed",
                    Some(node.summary),
                );
            } else {
                self.reset(&at);
                // Work that is done again needs its cleanup again.
                for level in place.lineage() {
                    level.list.finally().places(0).for_each(|cleanup| self.reset(&cleanup.address));
                }
            }
        }
    }

    /// Reopens the groups around `at`, unless one of them is past caring what happens inside it.
    pub(super) fn reopen_around(&mut self, at: &Address) -> bool {
        let is_closed = |node: &Node| {
            node.is_sealed()
                || (node.outcome.is_some()
                    && node.each.as_ref().is_some_and(|each| each.live.is_empty()))
        };
        if at.ancestors().any(|group| self.state.nodes.get(&group).is_some_and(is_closed)) {
            return false;
        }
        for group in at.ancestors() {
            let is_spent = |node: &Node| {
                node.outcome.is_some() || node.retries > 0 || node.stage != Stage::Working
            };
            if self.state.nodes.get(&group).is_some_and(is_spent) {
                self.emit(Event::Reopened(group));
            }
        }
        true
    }

    /// A step that has done nothing yet begins again, under the guards that the file has now.
    fn forget_unstarted(&mut self) {
        let is_unstarted = |(at, node): &(&Address, &Node)| {
            (node.outcome, node.stage, node.retries) == (None, Stage::Working, 0)
                && node.each.is_none()
                && at.item_index().is_none()
                && self.state.inside(at).next().is_none()
        };
        let unstarted: Vec<_> =
            self.state.nodes.iter().filter(is_unstarted).map(|(at, _)| at.clone()).collect();
        for at in unstarted {
            self.emit(Event::Reset(at));
        }
    }

    /// Records top-level results that are known only from a state file, so without their outputs.
    pub fn adopt(&mut self, results: &[(String, Standing)]) {
        for (name, standing) in results {
            let Some(place) = locate(self.pipeline, &name.as_str().into()) else { continue };
            let at = place.address.clone();
            if *standing != Standing::Pending {
                self.emit(Event::Begun(at.clone()));
            }
            match standing {
                Standing::Completed(summary) => {
                    let form =
                        if place.step.body.is_agent_work() { Form::Prose } else { Form::Stdout };
                    self.produce(
                        &place,
                        summary,
                        Some(Output { blob: Blob::Lost, form, items: None }),
                    );
                    self.emit(Event::Finished { at, outcome: Outcome::Completed, stops: false });
                }
                Standing::Skipped(reason) => self.skip_by_user(&place, reason, None),
                Standing::Failed(error) => {
                    let expected = place.expects_failure();
                    self.fault(&place, Origin::Work, error, None);
                    self.emit(Event::Finished {
                        at: at.clone(),
                        outcome: Outcome::Failed { expected },
                        stops: false,
                    });
                    if !expected {
                        self.halt(&at, HaltCause::Failure, error);
                    }
                }
                Standing::Running => {
                    self.halt(&at, HaltCause::Interruption, "its result was never recorded")
                }
                Standing::Paused | Standing::Pending => {}
            }
        }
        let mut places = List::top(self.pipeline).places_to_end(0);
        let next = places.find(|place| !self.state.nodes.contains_key(&place.address));
        if let Some(next) = next.filter(|_| self.state.halts.is_empty()) {
            self.emit(Event::Begun(next.address.clone()));
            self.halt(&next.address, HaltCause::Pause, "it was left before this step");
        }
        self.effects.notices.clear();
    }
}
