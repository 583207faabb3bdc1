//! Review: the user is shown the result and the changes, and says Yes or what to change.

use std::rc::Rc;

use super::{Turn, question, ticket};
use crate::engine::walk::hold;
use crate::engine::walk::place::Place;
use crate::engine::{Address, Engine, Event, Notice, Reusable, State, Ticket, Work};
use crate::error::Result;

pub fn phase<'a>(engine: &mut Engine<'a>, place: &Rc<Place<'a>>) -> Result<Turn> {
    if !place.needs_review(engine.state) {
        return Ok(Turn::Pass);
    }
    if let Some(flow) = hold(engine, place) {
        return Ok(Turn::Yield(flow));
    }
    let question = Some(question::pose(engine, place, Work::Review).into());
    ticket::open(
        engine,
        place,
        Ticket { asks: true, question, ..Ticket::new(place.address.clone(), Work::Review) },
    );
    Ok(Turn::Again)
}

/// What the user has turned down is never reused.
pub fn withdrawals(state: &State, at: &Address) -> Vec<(String, Option<Reusable>)> {
    let keys = state.at_and_inside(at).filter_map(|(_, node)| node.cache_key.clone());
    keys.map(|key| (key, None)).collect()
}

/// The step is done again with the user's words.
pub fn revise(engine: &mut Engine, at: Address, words: String) {
    engine.effects.reusable.extend(withdrawals(engine.state, &at));
    engine.emit(Event::Revised { at: at.clone(), words });
    engine.tell(Notice::Revising { at });
}
