//! What comes next: one walk down the tree of steps, which opens all that may be open.

use std::rc::Rc;

use super::place::{Guard, List, Place};
use super::state::{Gate, Stage};
use super::{
    Address, Ending, Engine, Event, HaltCause, Node, Notice, Origin, Outcome, Ticket, Work,
};
use crate::definition::Body;
use crate::error::Result;
use crate::limits;

/// Sequences shorter than this are walked from their start every time.
const CURSOR_FROM: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Flow {
    Over,
    /// Something in it is open, or is about to be.
    Waiting,
    /// Unfinished, with nothing open, and not allowed to open anything.
    Frozen,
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

/// Adds up the flows of things that are open side by side.
pub(super) struct Fan {
    width: usize,
    waiting: usize,
    any_frozen: bool,
}

impl Fan {
    pub fn new(width: usize) -> Self {
        Self { width, waiting: 0, any_frozen: false }
    }

    pub fn has_room_after(&mut self, flow: Flow) -> bool {
        self.waiting += usize::from(flow == Flow::Waiting);
        self.any_frozen |= flow == Flow::Frozen;
        self.waiting < self.width
    }

    pub fn flow(&self) -> Flow {
        match (self.waiting, self.any_frozen) {
            (1.., _) => Flow::Waiting,
            (0, true) => Flow::Frozen,
            (0, false) => Flow::Over,
        }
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

    fn visit_file(&mut self, list: &List<'a>) -> Result<Flow> {
        let flow = self.visit_sequence(list)?;
        if flow == Flow::Waiting {
            return Ok(flow);
        }
        let has_stopped =
            self.walk.cuts.iter().any(|cut| cut.is_stop && cut.scope == *list.address());
        Ok(match self.visit_sequence(&list.finally())? {
            Flow::Over if !has_stopped => flow,
            cleanup => cleanup,
        })
    }

    fn visit_sequence(&mut self, list: &List<'a>) -> Result<Flow> {
        let key = (list.steps.len() > CURSOR_FROM).then(|| list.place(0).address.clone());
        let from = key.as_ref().and_then(|key| self.state.cursors.get(key)).copied().unwrap_or(0);
        for place in list.places(from) {
            if let Some(key) = key.as_ref().filter(|_| self.walk.cuts.is_empty()) {
                self.state.cursors.insert(key.clone(), place.index);
            }
            match self.visit(&place)? {
                Flow::Over => {}
                unfinished => return Ok(unfinished),
            }
        }
        Ok(Flow::Over)
    }

    fn visit_parallel(&mut self, group: &Rc<Place<'a>>) -> Result<Flow> {
        let mut fan = Fan::new(group.width());
        for child in group.children().places(0) {
            if !fan.has_room_after(self.visit(&child)?) {
                break;
            }
        }
        Ok(fan.flow())
    }

    /// Each handler either emits an event, after which the node is looked at again, or gives a flow.
    pub(super) fn visit(&mut self, place: &Rc<Place<'a>>) -> Result<Flow> {
        loop {
            let flow = match self.state.nodes.get(&place.address) {
                None => self.hold(place).or_else(|| self.begin(place)),
                Some(Node { outcome: Some(_), .. }) => Some(self.spread(place)),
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

    fn begin(&mut self, place: &Place<'a>) -> Option<Flow> {
        self.emit(Event::Begun(place.address.clone()));
        if place.item.is_some() {
            return None;
        }
        let view = self.view();
        let (heading, values) = (view.heading_of(place), view.guard_values(place));
        let modifiers = &place.step.modifiers;
        let unmet =
            modifiers.depends_on.iter().find_map(|name| match values.node(name)?.outcome? {
                Outcome::Failed { .. } => Some(format!("Depends on {name}, which failed")),
                Outcome::Skipped { blocked: true, .. } => {
                    Some(format!("Depends on {name}, which was skipped"))
                }
                _ => None,
            });
        let when = modifiers.when.as_ref().map(|when| (when, when.holds(&values)));
        self.effects.notices.push(Notice::Step(heading));
        match (unmet, when) {
            (Some(reason), _) => self.skip_as_blocked(place, &reason),
            (None, Some((when, Ok(false)))) => {
                let reason = format!("Condition not met: {}", when.source);
                self.skip_by_guard(place, &reason, None, modifiers.otherwise_stop);
            }
            (None, Some((_, Err(why)))) => {
                self.fault(place, Origin::Definition, &format!("when: {why}"), None)
            }
            (None, _) => {}
        }
        None
    }

    fn work(&mut self, place: &Rc<Place<'a>>, gate: Gate, has_items: bool) -> Result<Option<Flow>> {
        let guard = place.guard(self.state, gate);
        let unlisted =
            place.step.modifiers.foreach.as_ref().filter(|_| place.is_loop() && !has_items);
        let is_gated = guard != Guard::default() && !place.carries_guard();
        if !is_gated && unlisted.is_none() && (place.is_loop() || place.step.body.is_group()) {
            return self.visit_group(place);
        }
        if let Some(flow) = self.hold(place) {
            return Ok(Some(flow));
        }
        match (unlisted, place.step.command()) {
            // Items come before the question, so that nobody is asked about an empty list.
            (Some(source), _) if !guard.judges => return self.list_items(place, source),
            _ if is_gated => self.open(place, Work::Gate, guard),
            (_, Some(command)) => return Ok(self.start_job(place, Work::Run, command)),
            (_, None) => self.open(place, Work::Agent, guard),
        }
        Ok(None)
    }

    fn visit_group(&mut self, place: &Rc<Place<'a>>) -> Result<Option<Flow>> {
        let flow = match &place.step.body {
            _ if place.is_loop() => self.visit_items(place)?,
            Body::Parallel(_) => self.visit_parallel(place)?,
            _ => {
                let is_entering = self.state.inside(&place.address).next().is_none();
                if is_entering && let Err(why) = self.view().values(place).call_arguments() {
                    self.fault(place, Origin::Definition, &why, None);
                    return Ok(None);
                }
                self.visit_file(&place.children())?
            }
        };
        self.conclude(place, flow)
    }

    pub(super) fn open(&mut self, place: &Rc<Place<'a>>, work: Work, guard: Guard) {
        if let Err(why) = self.view().check_templates(place, work, guard) {
            return self.fault(place, Origin::Definition, &why, None);
        }
        let commands = self.view().commands_after(place, work);
        let (at, Guard { judges, asks }) = (place.address.clone(), guard);
        self.issue(Ticket { at, work, judges, asks, commands });
    }

    pub(super) fn issue(&mut self, ticket: Ticket) -> u32 {
        let number = self.state.last_ticket.saturating_add(1);
        self.emit(Event::Opened { number, ticket });
        number
    }

    /// Opens or withdraws the one gate that stands for all commands that wait for `--exec`.
    fn keep_exec_gate(&mut self) {
        let gate = self.state.tickets.iter().find(|(_, ticket)| ticket.work == Work::ExecGate);
        let is_due = |ticket: &Ticket| self.walk.ungranted.iter().any(|(at, _)| *at == ticket.at);
        match gate {
            Some((_, ticket)) if is_due(ticket) => return,
            Some((&number, _)) => self.emit(Event::Closed { number, digest: None }),
            None => {}
        }
        if let Some((at, _)) = self.walk.ungranted.first() {
            let commands = self.view().commands_from(&self.walk.ungranted);
            self.issue(Ticket {
                at: at.clone(),
                work: Work::ExecGate,
                judges: false,
                asks: false,
                commands,
            });
        }
    }
}
