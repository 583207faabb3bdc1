//! Review: the user is shown the result and the changes, and says Yes or what to change.

use std::rc::Rc;

use super::{Turn, question, ticket};
use crate::engine::walk::hold;
use crate::engine::walk::place::Place;
use crate::engine::{Address, Engine, Event, Notice, Ticket, Work};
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

/// The step is done again with the user's words. What they turned down is never reused.
pub fn revise(engine: &mut Engine, at: Address, words: String) {
    let nodes = engine.state.at_and_inside(&at);
    let keys = nodes.filter_map(|(_, node)| node.cache_key.clone());
    engine.effects.reusable.extend(keys.map(|key| (key, None)));
    engine.emit(Event::Revised { at: at.clone(), words });
    engine.tell(Notice::Revising { at });
}
