//! Takes in a run of which only a state file is left.

use crate::engine::record::output::Form;
use crate::engine::walk::place::{List, locate};
use crate::engine::work::outcome;
use crate::engine::{Blob, Engine, Event, HaltCause, Origin, Outcome, Output, Standing};

pub fn adopt(engine: &mut Engine, results: &[(String, Standing)]) {
    for (name, standing) in results {
        let Some(place) = locate(engine.pipeline, &name.as_str().into()) else { continue };
        let at = place.address.clone();
        if *standing != Standing::Pending {
            engine.emit(Event::Begun(at.clone()));
        }
        match standing {
            Standing::Completed(summary) => {
                let form = if place.step.body.is_agent_work() { Form::Prose } else { Form::Stdout };
                outcome::produce(
                    engine,
                    &place,
                    summary,
                    Some(Output { blob: Blob::Lost, form, items: None }),
                );
                engine.emit(Event::Finished { at, outcome: Outcome::Completed, stops: false });
            }
            Standing::Skipped(reason) => outcome::skip_by_user(engine, &place, reason, None),
            Standing::Failed(error) => {
                let expected = place.expects_failure();
                outcome::fault(engine, &place, Origin::Work, error, None);
                engine.emit(Event::Finished {
                    at: at.clone(),
                    outcome: Outcome::Failed { expected },
                    stops: false,
                });
                if !expected {
                    outcome::halt(engine, &at, HaltCause::Failure, error);
                }
            }
            Standing::Running => {
                outcome::halt(engine, &at, HaltCause::Interruption, "its result was never recorded")
            }
            Standing::Paused | Standing::Pending => {}
        }
    }
    let mut places = List::top(engine.pipeline).places_to_end(0);
    let next = places.find(|place| !engine.state.nodes.contains_key(&place.address));
    if let Some(next) = next.filter(|_| engine.state.halts.is_empty()) {
        engine.emit(Event::Begun(next.address.clone()));
        outcome::halt(engine, &next.address, HaltCause::Pause, "it was left before this step");
    }
    engine.effects.notices.clear();
}
