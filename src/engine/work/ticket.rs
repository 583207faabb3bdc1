//! Giving work out.

use std::rc::Rc;

use super::{delegate, outcome, watch};
use crate::engine::view::fill;
use crate::engine::view::forecast;
use crate::engine::walk::place::{Guard, Place};
use crate::engine::{Engine, Event, Origin, Ticket, Work};

/// To the conversation's agent; under `run`, to one that the helper starts.
pub fn give_to_agent<'a>(engine: &mut Engine<'a>, place: &Rc<Place<'a>>, work: Work, guard: Guard) {
    if engine.grant.is_alone() {
        delegate::start(engine, place, work, guard);
    } else {
        let Guard { judges, asks } = guard;
        open(engine, place, Ticket { judges, asks, ..Ticket::new(place.address.clone(), work) });
    }
}

/// For work that an agent or the user answers in a later call.
pub fn open<'a>(engine: &mut Engine<'a>, place: &Rc<Place<'a>>, ticket: Ticket) {
    if let Err(why) = fill::check_templates(engine.view(), place, &ticket) {
        return outcome::fault(engine, place, Origin::Definition, &why, None);
    }
    // A group that is asked about again may have nothing left to do. Work in it renews the cleanup.
    if ticket.work != Work::Gate || !(place.is_loop() || place.step.body.is_group()) {
        renew_cleanup(engine, place);
    }
    let commands = if engine.grant.is_alone() {
        Vec::new()
    } else {
        forecast::jobs_after(engine.view(), place, &ticket)
    };
    watch::look(engine);
    issue(engine, Ticket { commands, ..ticket });
}

/// `finally` comes last, so work that opens after it has begun needs it again.
pub fn renew_cleanup(engine: &mut Engine, place: &Place) {
    for level in place.lineage() {
        level.list.finally().places(0).for_each(|cleanup| outcome::reset(engine, &cleanup.address));
    }
}

pub fn issue(engine: &mut Engine, ticket: Ticket) -> u32 {
    let number = engine.state.last_ticket.saturating_add(1);
    engine.emit(Event::Opened { number, ticket });
    number
}

/// Closes the ticket of a job, and returns it with its step.
pub fn close_job<'a>(engine: &mut Engine<'a>, number: u32) -> Option<(Ticket, Rc<Place<'a>>)> {
    let ticket = engine.state.tickets.get(&number)?.clone();
    engine.emit(Event::Closed { number, digest: None });
    let place = engine.locate(&ticket.at)?;
    Some((ticket, place))
}

/// Opens or withdraws the one gate that stands for all jobs that wait for `--exec`.
pub fn keep_exec_gate(engine: &mut Engine) {
    let gate = engine.state.tickets.iter().find(|(_, ticket)| ticket.work == Work::ExecGate);
    match gate {
        Some((_, gate)) if engine.walk.ungranted().iter().any(|(at, _)| *at == gate.at) => return,
        Some((&number, _)) => engine.emit(Event::Closed { number, digest: None }),
        None => {}
    }
    if let Some((at, _)) = engine.walk.ungranted().first() {
        let commands = forecast::jobs_from(engine.view(), engine.walk.ungranted());
        issue(engine, Ticket { commands, ..Ticket::new(at.clone(), Work::ExecGate) });
    }
}
