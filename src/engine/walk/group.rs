//! Groups and loops: entered, walked, and concluded from what happened inside them.

use std::rc::Rc;

use super::cursor::Parts;
use super::{Flow, cursor, items};
use crate::definition::Body;
use crate::engine::walk::place::Place;
use crate::engine::work::{NO_SUMMARY, Turn, check, outcome, release};
use crate::engine::{Address, Engine, Origin, Outcome, Output, StepState};
use crate::error::Result;
use crate::text::count;

pub fn visit<'a>(engine: &mut Engine<'a>, place: &Rc<Place<'a>>) -> Result<Turn> {
    let flow = match &place.step.body {
        _ if place.is_loop() => cursor::visit_parts(engine, &Parts::Items(place.clone()))?,
        Body::Pipeline { .. } => {
            let is_entering = !engine.state.has_nodes_inside(&place.address);
            if is_entering && let Err(why) = engine.view().values(place).call_arguments() {
                outcome::fault(engine, place, Origin::Definition, &why, None);
                return Ok(Turn::Again);
            }
            super::visit_file(engine, &place.children())?
        }
        _ => cursor::visit_parts(engine, &Parts::Steps(place.children()))?,
    };
    conclude(engine, place, flow)
}

/// Ends an attempt of a group or a loop once nothing more will happen inside it.
fn conclude<'a>(engine: &mut Engine<'a>, place: &Rc<Place<'a>>, flow: Flow) -> Result<Turn> {
    if flow == Flow::Waiting {
        return Ok(Turn::Yield(flow));
    }
    let failure = failure_inside(engine, &place.address);
    let has_stopped = engine.walk.holds_a_stop(place) && engine.state.halts.is_empty();
    if super::is_frozen(engine, place)
        && !has_stopped
        && (flow == Flow::Frozen || failure.is_some())
    {
        return Ok(Turn::Yield(Flow::Frozen));
    }
    let (summary, output) = gather(engine, place)?;
    if let Some((error, detail)) = failure {
        outcome::produce(engine, place, &summary, output);
        outcome::fault(engine, place, Origin::Child, &error, detail);
    } else if has_stopped {
        outcome::produce(engine, place, "Stopped early", output);
        // Its work is not whole, so `verify` and `until` do not apply. Its limits do.
        return Ok(match check::hold_to_limits(engine, place) {
            Turn::Pass => Turn::Yield(release::complete(engine, place)),
            turn => turn,
        });
    } else {
        outcome::produce_under_contract(engine, place, &summary, output);
    }
    Ok(Turn::Again)
}

fn failure_inside(engine: &Engine, group: &Address) -> Option<(String, Option<String>)> {
    let mut failures = engine.state.failures_inside(group);
    let (at, node) = failures.next()?;
    if let Some(items) = engine.view().item_count(group) {
        let error = format!(
            "{} of {} failed; {at}: {}",
            items.failed,
            count(items.total, "item"),
            node.summary
        );
        return Some((error, node.detail.clone()));
    }
    let more = match failures.count() {
        0 => String::new(),
        others => format!(" (and {})", count(others, "other failure")),
    };
    Some((format!("{at}{more}: {}", node.summary), node.detail.clone()))
}

pub fn completed_output<'e>(engine: &'e Engine, at: &Address) -> Option<&'e Output> {
    engine
        .state
        .nodes
        .get(at)
        .filter(|node| node.outcome == Some(Outcome::Completed))
        .and_then(StepState::value)
}

fn gather<'a>(engine: &Engine<'a>, place: &Rc<Place<'a>>) -> Result<(String, Option<Output>)> {
    if place.is_loop()
        && let Some(each) = engine.view().each(&place.address)
    {
        return Ok((
            count(each.items.count, "item"),
            Some(items::gather(engine, &place.address, each)?),
        ));
    }
    let steps = place.step.body.children().0.iter();
    let outputs = steps.map(|step| {
        (Some(&*step.name), completed_output(engine, &place.address.child(&step.name)))
    });
    let output = match place.step.body {
        Body::Parallel(_) => Some(Output::gather(engine.store, &outputs.collect::<Vec<_>>())?),
        _ => outputs.rev().find_map(|(_, output)| output.cloned()),
    };
    Ok((NO_SUMMARY.into(), output))
}
