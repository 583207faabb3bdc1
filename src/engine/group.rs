//! Groups and loops: entered, walked, and concluded from what happened inside them.

use std::rc::Rc;

use super::advance::{Cut, Flow};
use super::parts::Parts;
use super::place::Place;
use super::settle::NO_SUMMARY;
use super::{Address, Engine, Origin, Outcome, Output, StepState};
use crate::definition::Body;
use crate::error::Result;
use crate::text::count;

impl<'a> Engine<'a> {
    pub(super) fn visit_group(&mut self, place: &Rc<Place<'a>>) -> Result<Option<Flow>> {
        let flow = match &place.step.body {
            _ if place.is_loop() => self.visit_parts(&Parts::Items(place.clone()))?,
            Body::Pipeline { .. } => {
                let is_entering = !self.state.has_nodes_inside(&place.address);
                if is_entering && let Err(why) = self.view().values(place).call_arguments() {
                    self.fault(place, Origin::Definition, &why, None);
                    return Ok(None);
                }
                self.visit_file(&place.children())?
            }
            _ => self.visit_parts(&Parts::Steps(place.children()))?,
        };
        self.conclude(place, flow)
    }

    /// Whether a step inside this one ended the pipeline that this one is part of.
    pub(super) fn holds_a_stop(&self, place: &Place) -> bool {
        let passes =
            |cut: &Cut| cut.scope.is_above(&place.address) && place.address.is_above(&cut.cause);
        self.walk.cuts.iter().any(|cut| cut.is_stop && passes(cut))
    }

    /// Ends an attempt of a group or a loop once nothing more will happen inside it.
    fn conclude(&mut self, place: &Rc<Place<'a>>, flow: Flow) -> Result<Option<Flow>> {
        if flow == Flow::Waiting {
            return Ok(Some(flow));
        }
        let failure = self.failure_inside(&place.address);
        let has_stopped = self.holds_a_stop(place) && self.state.halts.is_empty();
        if self.is_frozen(place) && !has_stopped && (flow == Flow::Frozen || failure.is_some()) {
            return Ok(Some(Flow::Frozen));
        }
        let (summary, output) = self.gather(place)?;
        if let Some((error, detail)) = failure {
            self.produce(place, &summary, output);
            self.fault(place, Origin::Child, &error, detail);
        } else if has_stopped {
            self.produce(place, "Stopped early", output);
            return Ok(Some(self.complete(place)));
        } else {
            self.produce_under_contract(place, &summary, output);
        }
        Ok(None)
    }

    fn failure_inside(&self, group: &Address) -> Option<(String, Option<String>)> {
        let mut failures = self.state.failures_inside(group);
        let (at, node) = failures.next()?;
        let more = match failures.count() {
            0 => String::new(),
            others => format!(" (and {})", count(others, "other failure")),
        };
        Some((format!("{at}{more}: {}", node.summary), node.detail.clone()))
    }

    pub(super) fn completed_output(&self, at: &Address) -> Option<&Output> {
        self.state
            .nodes
            .get(at)
            .filter(|node| node.outcome == Some(Outcome::Completed))
            .and_then(StepState::value)
    }

    fn gather(&self, place: &Rc<Place<'a>>) -> Result<(String, Option<Output>)> {
        if let Some(each) = self.view().each(&place.address).filter(|_| place.is_loop()) {
            return Ok((
                count(each.items.count, "item"),
                Some(self.gather_items(&place.address, each)?),
            ));
        }
        let steps = place.step.body.children().0.iter();
        let outputs = steps.map(|step| {
            (Some(&*step.name), self.completed_output(&place.address.child(&step.name)))
        });
        let output = match place.step.body {
            Body::Parallel(_) => Some(Output::gather(self.store, &outputs.collect::<Vec<_>>())?),
            _ => outputs.rev().find_map(|(_, output)| output.cloned()),
        };
        Ok((NO_SUMMARY.into(), output))
    }
}
