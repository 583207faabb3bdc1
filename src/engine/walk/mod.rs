//! What comes next: one walk down the tree of steps, which opens all that may be open.

pub mod cursor;
pub mod group;
pub mod items;
pub mod place;

use self::cursor::Parts;
use self::place::{List, Place};
use super::work::{recheck, ticket, watch};
use super::{Address, Ending, Engine, Event, HaltCause, Work, work};
use crate::error::Result;
use crate::limits;

/// Of things that are open side by side, the greatest is the flow of them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flow {
    Over,
    /// Unfinished, with nothing open, and not allowed to open anything.
    Frozen,
    /// Something in it is open, or is about to be.
    Waiting,
}

/// What one walk has found so far.
#[derive(Default)]
pub struct Walk {
    may_open: bool,
    cuts: Vec<Cut>,
    /// Jobs that are due but not granted.
    ungranted: Vec<(Address, Work)>,
}

/// Nothing new opens inside `scope`, because of what happened at `cause`.
#[derive(Clone, PartialEq)]
pub struct Cut {
    pub scope: Address,
    pub cause: Address,
    /// By `otherwise: stop`, and not by a failure.
    pub is_stop: bool,
}

impl Walk {
    pub fn may_open(&self) -> bool {
        self.may_open
    }

    pub fn cut(&mut self, cut: Cut) {
        if !self.cuts.contains(&cut) {
            self.cuts.push(cut);
        }
    }

    pub fn lift_cuts(&mut self, is_lifted: impl Fn(&Cut) -> bool) {
        self.cuts.retain(|cut| !is_lifted(cut));
    }

    fn has_cut_by(&self, cause: &Address) -> bool {
        self.cuts.iter().any(|cut| cut.cause == *cause)
    }

    /// True if a step inside this one has ended the pipeline that this one is part of.
    pub fn holds_a_stop(&self, place: &Place) -> bool {
        self.cuts.iter().any(|cut| {
            cut.is_stop && cut.scope.is_above(&place.address) && place.address.is_above(&cut.cause)
        })
    }

    pub fn wait_for_grant(&mut self, at: &Address, work: Work) {
        self.ungranted.push((at.clone(), work));
    }

    pub fn ungranted(&self) -> &[(Address, Work)] {
        &self.ungranted
    }
}

pub fn advance(engine: &mut Engine) -> Result<()> {
    if engine.state.ending.is_some() {
        return Ok(());
    }
    watch::take_first(engine)?;
    engine.walk = Walk::default();
    if engine.state.cancelled {
        engine.walk.cut(Cut { scope: Address::ROOT, cause: Address::ROOT, is_stop: false });
    }
    // At first the walk only settles results, so that a failure anywhere is known before work opens.
    let top = List::top(engine.pipeline);
    loop {
        let known = engine.walk.cuts.clone();
        visit_file(engine, &top)?;
        // A new cut may free the way to cleanup, which has failures of its own.
        if engine.walk.cuts.iter().all(|cut| known.contains(cut)) {
            break;
        }
    }
    engine.walk.may_open = true;
    let flow = loop {
        let events_before = engine.effects.events.len();
        engine.walk.ungranted.clear();
        let flow = visit_file(engine, &top)?;
        if engine.effects.events.len() == events_before {
            break flow;
        }
    };
    ticket::keep_exec_gate(engine);
    if !engine.state.tickets.values().any(|ticket| ticket.is_job()) {
        watch::look(engine);
    }
    // A recheck may outlast the step that waited for it.
    if flow != Flow::Waiting && engine.state.halts.is_empty() && engine.state.tickets.is_empty() {
        let has_failures = engine.state.failures_inside(&Address::ROOT).next().is_some();
        engine.emit(Event::Ended(match (engine.state.cancelled, has_failures) {
            (true, _) => Ending::Cancelled,
            (false, true) => Ending::CompletedWithFailures,
            (false, false) => Ending::Completed,
        }));
    }
    Ok(())
}

fn visit_file<'a>(engine: &mut Engine<'a>, list: &List<'a>) -> Result<Flow> {
    let flow = cursor::visit_parts(engine, &Parts::Steps(list.clone()))?;
    if flow == Flow::Waiting {
        return Ok(flow);
    }
    // Before `finally`, which may take away what the checks need.
    if list.parent.is_none()
        && let Some(waiting) = recheck::before_the_end(engine)
    {
        return Ok(waiting);
    }
    let has_stopped = engine.state.halts.is_empty()
        && engine.walk.cuts.iter().any(|cut| cut.is_stop && cut.scope == *list.address());
    Ok(match cursor::visit_parts(engine, &Parts::Steps(list.finally()))? {
        Flow::Over if !has_stopped => flow,
        cleanup => cleanup,
    })
}

pub fn is_frozen(engine: &Engine, place: &Place) -> bool {
    let cleans_up_after = |cut: &Cut| {
        place.lineage().any(|p| p.list.is_finally && cut.scope.is_at_or_above(p.list.address()))
    };
    let mut cuts = engine.walk.cuts.iter();
    !engine.state.halts.is_empty()
        || cuts.any(|cut| cut.scope.is_above(&place.address) && !cleans_up_after(cut))
}

/// Why nothing may start here just now, if that is so.
pub fn hold(engine: &mut Engine, place: &Place) -> Option<Flow> {
    if engine.effects.events.len() > limits::EVENTS_WITHOUT_WORK && engine.state.halts.is_empty() {
        let error =
            "steps kept repeating with no work in between; check the loops' `when` and `until`";
        work::outcome::halt(engine, &place.address, HaltCause::Interruption, error);
    }
    if is_frozen(engine, place) {
        Some(Flow::Frozen)
    } else if engine.walk.may_open {
        None
    } else {
        Some(Flow::Waiting)
    }
}
