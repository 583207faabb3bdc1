//! Takes in a run of which only a state file is left.

use super::output::Form;
use super::place::{List, locate};
use super::{Blob, Engine, Event, HaltCause, Origin, Outcome, Output, Standing};

impl Engine<'_> {
    /// Records top-level results that are known only from a state file, so without their outputs.
    pub fn adopt(&mut self, results: &[(String, Standing)]) {
        for (name, standing) in results {
            let Some(place) = locate(self.pipeline, &name.as_str().into()) else { continue };
            let at = place.address.clone();
            if *standing != Standing::Pending {
                self.emit(Event::Begun(at.clone()));
            }
            match standing {
                Standing::Completed(summary) => {
                    let form =
                        if place.step.body.is_agent_work() { Form::Prose } else { Form::Stdout };
                    self.produce(
                        &place,
                        summary,
                        Some(Output { blob: Blob::Lost, form, items: None }),
                    );
                    self.emit(Event::Finished { at, outcome: Outcome::Completed, stops: false });
                }
                Standing::Skipped(reason) => self.skip_by_user(&place, reason, None),
                Standing::Failed(error) => {
                    let expected = place.expects_failure();
                    self.fault(&place, Origin::Work, error, None);
                    self.emit(Event::Finished {
                        at: at.clone(),
                        outcome: Outcome::Failed { expected },
                        stops: false,
                    });
                    if !expected {
                        self.halt(&at, HaltCause::Failure, error);
                    }
                }
                Standing::Running => {
                    self.halt(&at, HaltCause::Interruption, "its result was never recorded")
                }
                Standing::Paused | Standing::Pending => {}
            }
        }
        let mut places = List::top(self.pipeline).places_to_end(0);
        let next = places.find(|place| !self.state.nodes.contains_key(&place.address));
        if let Some(next) = next.filter(|_| self.state.halts.is_empty()) {
            self.emit(Event::Begun(next.address.clone()));
            self.halt(&next.address, HaltCause::Pause, "it was left before this step");
        }
        self.effects.notices.clear();
    }
}
