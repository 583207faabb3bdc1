//! What comes next: one walk down the tree of steps, which opens all that may be open.

use std::rc::Rc;

use super::node::{Gate, Stage};
use super::parts::Parts;
use super::place::{Guard, List, Place};
use super::{Address, Ending, Engine, Event, HaltCause, Notice, StepState, Work};
use crate::error::Result;
use crate::limits;

/// Of things that are open side by side, the greatest is the flow of them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Flow {
    Over,
    /// Unfinished, with nothing open, and not allowed to open anything.
    Frozen,
    /// Something in it is open, or is about to be.
    Waiting,
}

#[derive(Default)]
pub(super) struct Walk {
    may_open: bool,
    pub cuts: Vec<Cut>,
    /// Commands that are due but not granted.
    pub ungranted: Vec<(Address, Work)>,
}

/// Nothing new opens inside `scope`, because of what happened at `cause`.
#[derive(PartialEq)]
pub(super) struct Cut {
    pub scope: Address,
    pub cause: Address,
    pub is_stop: bool,
}

impl Walk {
    pub fn has_cut_by(&self, cause: &Address) -> bool {
        self.cuts.iter().any(|cut| cut.cause == *cause)
    }
}

impl<'a> Engine<'a> {
    pub fn advance(&mut self) -> Result<()> {
        if self.state.ending.is_some() {
            return Ok(());
        }
        self.walk = Walk::default();
        if self.state.cancelled {
            self.walk.cuts.push(Cut { scope: Address::ROOT, cause: Address::ROOT, is_stop: false });
        }
        // The first walk only settles results, so that a failure anywhere is known before work opens.
        let top = List::top(self.pipeline);
        self.visit_file(&top)?;
        self.walk.may_open = true;
        let flow = loop {
            let events_before = self.effects.events.len();
            self.walk.ungranted.clear();
            let flow = self.visit_file(&top)?;
            if self.effects.events.len() == events_before {
                break flow;
            }
        };
        self.keep_exec_gate();
        if flow != Flow::Waiting && self.state.halts.is_empty() {
            let has_failures = self.state.failures_inside(&Address::ROOT).next().is_some();
            self.emit(Event::Ended(match (self.state.cancelled, has_failures) {
                (true, _) => Ending::Cancelled,
                (false, true) => Ending::CompletedWithFailures,
                (false, false) => Ending::Completed,
            }));
        }
        Ok(())
    }

    pub(super) fn visit_file(&mut self, list: &List<'a>) -> Result<Flow> {
        let flow = self.visit_parts(&Parts::Steps(list.clone()))?;
        if flow == Flow::Waiting {
            return Ok(flow);
        }
        let has_stopped = self.state.halts.is_empty()
            && self.walk.cuts.iter().any(|cut| cut.is_stop && cut.scope == *list.address());
        Ok(match self.visit_parts(&Parts::Steps(list.finally()))? {
            Flow::Over if !has_stopped => flow,
            cleanup => cleanup,
        })
    }

    /// Each handler either emits an event, after which the node is looked at again, or gives a flow.
    pub(super) fn visit(&mut self, place: &Rc<Place<'a>>) -> Result<Flow> {
        loop {
            let flow = match self.state.nodes.get(&place.address) {
                None => self.hold(place).or_else(|| self.begin(place)),
                Some(StepState { outcome: Some(_), .. }) => Some(self.spread(place)),
                Some(_) if self.state.has_ticket(&place.address) => Some(Flow::Waiting),
                Some(node) => match node.stage {
                    Stage::Working => self.work(place, node.gate, node.each.is_some())?,
                    Stage::Produced | Stage::Verified => self.check(place, node.stage),
                    Stage::Faulted(origin) => self.retry_or_fail(place, origin),
                },
            };
            if let Some(flow) = flow {
                return Ok(flow);
            }
        }
    }

    pub(super) fn is_frozen(&self, place: &Place) -> bool {
        let cleans_up_after = |cut: &Cut| {
            place.lineage().any(|p| p.list.is_finally && cut.scope.is_at_or_above(p.list.address()))
        };
        !self.state.halts.is_empty()
            || self
                .walk
                .cuts
                .iter()
                .any(|cut| cut.scope.is_above(&place.address) && !cleans_up_after(cut))
    }

    /// Why nothing may start here just now, if that is so.
    pub(super) fn hold(&mut self, place: &Place) -> Option<Flow> {
        if self.effects.events.len() > limits::EVENTS_WITHOUT_WORK && self.state.halts.is_empty() {
            let error =
                "steps kept repeating with no work in between; check the loops' `when` and `until`";
            self.halt(&place.address, HaltCause::Interruption, error);
        }
        if self.is_frozen(place) {
            return Some(Flow::Frozen);
        }
        (!self.walk.may_open).then_some(Flow::Waiting)
    }

    /// Whether a cancel has left this group, once approved, with nothing to do but its cleanup.
    fn is_wound_up(&self, place: &Place) -> bool {
        let Some(node) = self.state.nodes.get(&place.address) else { return false };
        self.state.cancelled
            && self.is_frozen(place)
            && node.gate == Gate::Expired
            && (node.each.as_ref().is_some_and(|each| each.begun > 0)
                || self.state.has_nodes_inside(&place.address))
    }

    fn begin(&mut self, place: &Place<'a>) -> Option<Flow> {
        self.emit(Event::Begun(place.address.clone()));
        if place.item.is_some() {
            return None;
        }
        self.effects.notices.push(Notice::Step(self.view().heading_of(place)));
        self.apply_guards(place);
        None
    }

    fn work(&mut self, place: &Rc<Place<'a>>, gate: Gate, has_items: bool) -> Result<Option<Flow>> {
        let guard = place.guard(self.state, gate);
        let unlisted =
            place.step.modifiers.foreach.as_ref().filter(|_| place.is_loop() && !has_items);
        let is_gated =
            guard != Guard::default() && !place.carries_guard() && !self.is_wound_up(place);
        if !is_gated && unlisted.is_none() && (place.is_loop() || place.step.body.is_group()) {
            return self.visit_group(place);
        }
        if let Some(flow) = self.hold(place) {
            return Ok(Some(flow));
        }
        match (unlisted, place.step.command()) {
            // Items come before the question, so that nobody is asked about an empty list.
            (Some(source), _) if !guard.judges => self.list_items(place, source)?,
            _ if is_gated => self.open(place, Work::Gate, guard),
            (_, Some(command)) => return Ok(self.start_job(place, Work::Run, command)),
            (_, None) => self.open(place, Work::Agent, guard),
        }
        Ok(None)
    }
}
