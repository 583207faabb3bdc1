//! Approve: the user's Yes before the work, by `confirm` or the pipeline's `mode`.

use std::rc::Rc;

use super::{Turn, question, recheck, ticket};
use crate::engine::record::step_state::Gate;
use crate::engine::walk::place::{Guard, Place};
use crate::engine::walk::{hold, is_frozen};
use crate::engine::{Engine, Ticket, Work};
use crate::error::Result;

pub fn phase<'a>(engine: &mut Engine<'a>, place: &Rc<Place<'a>>) -> Result<Turn> {
    let guard = place.guard(engine.state, engine.state.nodes.get(&place.address));
    if guard == Guard::default()
        || goes_with_the_work(engine, place, guard)
        || has_only_cleanup_left(engine, place)
    {
        return Ok(Turn::Pass);
    }
    if let Some(flow) = hold(engine, place) {
        return Ok(Turn::Yield(flow));
    }
    if place.needs_approval()
        && let Some(flow) = recheck::run_due(engine)
    {
        return Ok(Turn::Yield(flow));
    }
    let question = guard.asks.then(|| question::pose(engine, place, Work::Gate).into());
    let Guard { judges, asks } = guard;
    ticket::open(
        engine,
        place,
        Ticket { judges, asks, question, ..Ticket::new(place.address.clone(), Work::Gate) },
    );
    Ok(Turn::Again)
}

/// True if the condition and the question can go out with the work, and so cost no call of their own.
pub fn goes_with_the_work(engine: &Engine, place: &Place, guard: Guard) -> bool {
    let is_alone = engine.grant.is_alone();
    // What the user changes while they are being asked must not count as the step's.
    let is_judged_by_files =
        place.lineage().any(|place| place.has_limits() || place.step.modifiers.undo);
    place.step.body.is_agent_work()
        && !place.is_loop()
        && !place.needs_approval()
        && place.step.modifiers.cache.is_empty()
        && (is_alone || place.agent().is_none())
        && !(guard.asks && (is_alone || is_judged_by_files))
}

/// True if the run was cancelled after this group had its Yes and began.
fn has_only_cleanup_left(engine: &Engine, place: &Place) -> bool {
    let Some(node) = engine.state.nodes.get(&place.address) else { return false };
    let has_begun = node.each.as_ref().is_some_and(|each| each.begun > 0)
        || engine.state.has_nodes_inside(&place.address);
    engine.state.cancelled && is_frozen(engine, place) && node.gate == Gate::Expired && has_begun
}
