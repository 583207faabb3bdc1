//! Check: `changes` and `protect`, then `verify`, then `until`. `output` was held as the result came in.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::{Turn, command, file_limits, outcome, watch};
use crate::engine::record::step_state::Stage;
use crate::engine::walk::hold;
use crate::engine::walk::place::Place;
use crate::engine::{Engine, HaltCause, Origin, View, Work};
use crate::error::Result;
use crate::expr::Root;

pub fn phase<'a>(engine: &mut Engine<'a>, place: &Rc<Place<'a>>) -> Result<Turn> {
    if place.is_loop() {
        return Ok(Turn::Pass);
    }
    let stage = engine.state.nodes.get(&place.address).map(|node| node.stage);
    if stage == Some(Stage::Produced) {
        if let turn @ (Turn::Again | Turn::Yield(_)) = hold_to_limits(engine, place) {
            return Ok(turn);
        }
        if place.step.modifiers.verify.is_some() {
            return Ok(match hold(engine, place) {
                Some(flow) => Turn::Yield(flow),
                None => command::start(engine, place, Work::Verify),
            });
        }
    }
    let Some((origin, error, detail)) = unmet_until(engine.view(), place) else {
        return Ok(Turn::Pass);
    };
    outcome::fault(engine, place, origin, &error, detail);
    Ok(Turn::Again)
}

/// If the step has an `until` that does not hold: the fault's origin, its error and its detail.
pub fn unmet_until<'a>(
    view: View<'a>,
    place: &'a Place<'a>,
) -> Option<(Origin, String, Option<String>)> {
    let (until, values) = (place.step.modifiers.until.as_ref()?, view.values(place));
    match until.holds(&values) {
        Ok(true) => None,
        Ok(false) => {
            let failures = until.paths().into_iter().filter_map(|path| {
                let Root::Step(name, _) = &path.root else { return None };
                let failed = values.node(name).filter(|node| node.has_failed())?;
                Some(format!("{name} failed: {}", failed.error_in_full()))
            });
            let failures = BTreeSet::from_iter(failures);
            let detail = Vec::from_iter(until.explain(&values).take(8).chain(failures)).join("\n");
            let detail = Some(detail).filter(|detail| !detail.is_empty());
            Some((Origin::Until, format!("until is not met: {}", until.source), detail))
        }
        Err(why) => Some((Origin::Definition, format!("until: {why}"), None)),
    }
}

/// A group's limits hold for each step in it, so that none of them passes on a breach.
pub fn hold_to_limits<'a>(engine: &mut Engine<'a>, place: &Rc<Place<'a>>) -> Turn {
    if !place.lineage().any(Place::has_limits) {
        return Turn::Pass;
    }
    if !watch::look(engine) {
        if let Some(flow) = hold(engine, place) {
            return Turn::Yield(flow);
        }
        outcome::halt(engine, &place.address, HaltCause::Interruption, &engine.watch.why_blind());
        return Turn::Again;
    }
    match file_limits::breach_with_commits(engine, place) {
        Ok(None) => return Turn::Pass,
        Ok(Some(breach)) => {
            let error = breach.describe();
            let detail = outcome::overflow(engine, &error);
            outcome::fault(engine, place, Origin::Check, &error, detail);
        }
        Err(why) => outcome::fault(engine, place, Origin::Definition, &why, None),
    }
    Turn::Again
}
