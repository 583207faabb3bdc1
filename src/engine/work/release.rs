//! Release: the step ends or tries again, and the steps around it hear of it. `attempts`, `undo` and `error`.

use std::rc::Rc;

use super::{Turn, outcome, prepare, undo, watch};
use crate::definition::ErrorMode;
use crate::engine::record::step_state::Stage;
use crate::engine::walk::place::Place;
use crate::engine::walk::{Cut, Flow};
use crate::engine::{Engine, Event, HaltCause, Notice, Origin, Outcome, Reusable};
use crate::error::Result;

pub fn phase<'a>(engine: &mut Engine<'a>, place: &Rc<Place<'a>>) -> Result<Turn> {
    let Some(node) = engine.state.nodes.get(&place.address) else { return Ok(Turn::Again) };
    let Stage::Faulted(origin) = node.stage else {
        return Ok(Turn::Yield(complete(engine, place)));
    };
    let (at, error, detail) = (place.address.clone(), node.summary.clone(), node.detail.clone());
    let (attempt, attempts) = (node.attempt() + 1, place.attempts());
    if attempt <= attempts
        && origin != Origin::Definition
        && engine.state.blocked_step(&at).is_none()
    {
        let is_round = place.step.body.is_group() && origin == Origin::Until;
        engine.tell(if is_round {
            Notice::Round { at: at.clone(), reason: error, round: attempt, rounds: attempts }
        } else {
            Notice::Retry { at: at.clone(), error, attempt, attempts }
        });
        engine.walk.lift_cuts(|cut| at.is_above(&cut.cause));
        engine.emit(Event::Retried(at));
        return Ok(Turn::Again);
    }
    if let Some(flow) = undo::start_if_due(engine, place) {
        return Ok(Turn::Yield(flow));
    }
    tell_changes(engine, place);
    let continues = place.error_mode() == ErrorMode::Continue;
    engine.tell(Notice::Failed { at, error, detail, continues });
    let expected = place.expects_failure() && place.item.is_none();
    Ok(Turn::Yield(finish(engine, place, Outcome::Failed { expected })))
}

pub fn complete<'a>(engine: &mut Engine<'a>, place: &Place<'a>) -> Flow {
    if place.counts_changes() {
        watch::look(engine);
    }
    let key = engine.state.nodes.get(&place.address).and_then(|node| node.cache_key.clone());
    let key = key.filter(|key| prepare::is_key_current(engine, place, key));
    let Some(node) = engine.state.nodes.get(&place.address) else { return Flow::Over };
    let (at, summary) = (place.address.clone(), node.summary.clone());
    if let Some(key) = key
        && engine.state.changed_by(&at).is_empty()
    {
        // A result that was itself reused is offered again, so that it outlasts the run that made it.
        let run = node.reused.clone().unwrap_or_else(|| engine.state.start.run.clone());
        let result = Reusable { run, summary: summary.clone(), output: node.output.clone() };
        engine.effects.reusable.push((key, Some(result)));
    }
    engine.tell(Notice::Done { at, summary });
    tell_changes(engine, place);
    finish(engine, place, Outcome::Completed)
}

fn tell_changes(engine: &mut Engine, place: &Place) {
    if place.step.body.is_agent_work() && !place.is_loop() {
        let paths = engine.state.memory(&place.address).map(|memory| memory.changes.paths());
        if let Some(paths) = paths.filter(|paths| !paths.is_empty()) {
            engine.tell(Notice::Changed { at: place.address.clone(), paths });
        }
    }
}

fn finish(engine: &mut Engine, place: &Place, outcome: Outcome) -> Flow {
    let stops = engine.walk.holds_a_stop(place);
    engine.walk.lift_cuts(|cut| cut.scope == place.address);
    engine.emit(Event::Finished { at: place.address.clone(), outcome, stops });
    spread(engine, place)
}

/// Lets a finished step have its effect on the steps around it.
pub fn spread(engine: &mut Engine, place: &Place) -> Flow {
    let (state, cause) = (&*engine.state, &place.address);
    let Some(node) = state.nodes.get(cause) else { return Flow::Over };
    let ends_its_list = node.is_failure()
        && place.error_mode() == ErrorMode::Halt
        && (!state.cancelled || place.is_cleanup());
    let catcher = if ends_its_list { place.catcher(state) } else { None };
    let halts = ends_its_list
        && catcher.is_none()
        && !state.cancelled
        && state.halts.iter().all(|halt| halt.at != *cause);
    let error = halts.then(|| node.summary.clone());
    if node.stops {
        engine.walk.cut(Cut {
            scope: place.file_list().address().clone(),
            cause: cause.clone(),
            is_stop: true,
        });
    }
    if let Some(scope) = catcher {
        engine.walk.cut(Cut { scope: scope.clone(), cause: cause.clone(), is_stop: false });
    }
    if let Some(error) = error {
        outcome::halt(engine, cause, HaltCause::Failure, &error);
    }
    Flow::Over
}
