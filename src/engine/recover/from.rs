//! `resume --from`: a step and all that follows it are done again.

use std::rc::Rc;

use super::resume::{Allowance, reopen};
use crate::engine::walk::place::Place;
use crate::engine::work::outcome::reset;
use crate::engine::{Address, Engine, Event, State};
use crate::error::{Error, Result};

pub fn unfold(engine: &mut Engine, whole: &State, step: &str) {
    let Ok(step) = engine.view().find_step(step) else { return };
    // It was read before this call's edit, which may have moved the steps inside the item.
    let mut whole = whole.clone();
    let edits = engine.effects.events.iter().filter(|event| matches!(event, Event::Edited { .. }));
    edits.for_each(|edit| whole.apply(edit, engine.now));
    let mut items: Vec<_> = [step.clone()].into_iter().chain(step.ancestors()).collect();
    items.retain(|at| at.item_index().is_some());
    for item in items.into_iter().rev() {
        let Some(node) = whole.nodes.get(&item) else { return };
        if engine.state.nodes.contains_key(&item) {
            continue;
        }
        let is_folded = |at: &Address| {
            let each = whole.nodes.get(&at.parent()).and_then(|step| step.each.as_ref());
            at.item_index().zip(each).is_some_and(|(index, each)| each.has_folded(index))
        };
        let inside = whole.inside(&item).filter(|(at, _)| {
            let mut way = at.ancestors().take_while(|group| *group != item);
            !is_folded(at) && !way.any(|group| is_folded(&group))
        });
        let steps =
            inside.chain([(&item, node)]).map(|(at, node)| (at.clone(), node.clone())).collect();
        engine.emit(Event::Unfolded { at: item, steps });
    }
}

pub(super) fn starting_point<'a>(engine: &Engine<'a>, name: &str) -> Result<Rc<Place<'a>>> {
    let address = engine.view().find_step(name)?;
    let refuse = |why| Error::CannotStartFrom { step: address.to_string(), why };
    let place = engine.locate(&address).ok_or_else(|| {
        refuse("it is inside a `foreach`; name that step, or an item as `report` lists it")
    })?;
    if engine.state.cancelled {
        return Err(refuse("the run is cancelled; start a new one"));
    }
    if !engine.state.nodes.contains_key(&address) {
        return Err(refuse("the run has not reached it; use --retry or --skip"));
    }
    Ok(place)
}

/// The other items of a loop, like the other steps of a `parallel`, do not follow this one.
pub(super) fn start_over(engine: &mut Engine, place: &Place) {
    for level in place.lineage().filter(|level| !level.list.is_parallel()) {
        level.list.places_to_end(level.index + 1).for_each(|later| reset(engine, &later.address));
    }
    reopen(engine, &place.address.parent(), Allowance::Fresh);
    reset(engine, &place.address);
}
