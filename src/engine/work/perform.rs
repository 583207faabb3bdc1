//! Work: the body goes to whoever does it.

use std::rc::Rc;

use super::{Turn, command, ticket};
use crate::definition::Worker;
use crate::engine::walk::place::Place;
use crate::engine::walk::{group, hold};
use crate::engine::{Engine, Ticket, Work};
use crate::error::Result;

pub fn phase<'a>(engine: &mut Engine<'a>, place: &Rc<Place<'a>>) -> Result<Turn> {
    let worker = if place.is_loop() { Worker::Children } else { place.step.body.worker() };
    if worker != Worker::Children
        && let Some(flow) = hold(engine, place)
    {
        return Ok(Turn::Yield(flow));
    }
    match worker {
        Worker::Children => group::visit(engine, place),
        Worker::Shell => Ok(command::start(engine, place, Work::Run)),
        Worker::Agent if place.agent().is_some() || engine.grant.is_alone() => {
            let guard = place.guard(engine.state, engine.state.nodes.get(&place.address));
            Ok(super::delegate::start(engine, place, Work::Agent, guard))
        }
        Worker::Agent => {
            let guard = place.guard(engine.state, engine.state.nodes.get(&place.address));
            ticket::give_to_agent(engine, place, Work::Agent, guard);
            Ok(Turn::Again)
        }
        Worker::User => {
            ticket::open(
                engine,
                place,
                Ticket { asks: true, ..Ticket::new(place.address.clone(), Work::Ask) },
            );
            Ok(Turn::Again)
        }
    }
}
