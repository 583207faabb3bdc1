//! How an attempt ends: it is checked, then tried again or finished, and the steps around it hear of it.

use std::rc::Rc;

use super::advance::{Cut, Flow};
use super::node::Stage;
use super::output::Form;
use super::place::Place;
use super::{Address, Engine, Event, Halt, HaltCause, Notice, Origin, Outcome, Output, Work};
use crate::definition::{ErrorMode, contract};
use crate::text::one_line;

pub(super) const SUMMARY_BYTES: usize = 300;
pub(super) const DETAIL_BYTES: usize = 1600;
pub const NO_SUMMARY: &str = "Completed successfully";

impl<'a> Engine<'a> {
    pub(super) fn produce(&mut self, place: &Place, summary: &str, output: Option<Output>) {
        let summary = one_line(summary, SUMMARY_BYTES);
        self.emit(Event::Produced { at: place.address.clone(), summary, output });
    }

    /// For the output of a command or a group, which cannot be asked to answer again.
    pub(super) fn produce_under_contract(
        &mut self,
        place: &Place,
        summary: &str,
        mut output: Option<Output>,
    ) {
        let schema = place.step.modifiers.output.as_ref().filter(|_| !place.is_loop());
        let misfit = schema.and_then(|schema| match &mut output {
            Some(output) => {
                let bytes = output.blob.bytes(self.store).map_err(|why| format!("it {why}"));
                bytes
                    .and_then(|bytes| form_under(schema, &bytes, output.form))
                    .map(|form| output.form = form)
                    .err()
            }
            None => Some("there is none".into()),
        });
        self.produce(place, summary, output);
        if let Some(reasons) = misfit {
            self.fault(
                place,
                Origin::Check,
                &format!("the output does not fit its schema: {reasons}"),
                None,
            );
        }
    }

    pub(super) fn fault(
        &mut self,
        place: &Place,
        origin: Origin,
        error: &str,
        detail: Option<String>,
    ) {
        let error = one_line(error, SUMMARY_BYTES);
        self.emit(Event::Faulted { at: place.address.clone(), origin, error, detail });
    }

    pub(super) fn halt(&mut self, at: &Address, cause: HaltCause, error: &str) {
        self.emit(Event::Halted(Halt {
            at: at.clone(),
            cause,
            error: one_line(error, SUMMARY_BYTES),
        }));
    }

    pub(super) fn check(&mut self, place: &Rc<Place<'a>>, stage: Stage) -> Option<Flow> {
        let modifiers = &place.step.modifiers;
        if let Some(verify) =
            modifiers.verify.as_ref().filter(|_| stage == Stage::Produced && !place.is_loop())
        {
            return self.hold(place).or_else(|| self.start_job(place, Work::Verify, verify));
        }
        let until = modifiers.until.as_ref().filter(|_| !place.is_loop());
        match until.map(|until| (until, until.holds(&self.view().values(place)))) {
            Some((until, Ok(false))) => {
                let values = Vec::from_iter(until.explain(&self.view().values(place)).take(8));
                let detail = Some(values.join("\n")).filter(|detail| !detail.is_empty());
                let error = format!("until is not met: {}", until.source);
                self.fault(place, Origin::Check, &error, detail);
            }
            Some((_, Err(why))) => {
                self.fault(place, Origin::Definition, &format!("until: {why}"), None)
            }
            _ => return Some(self.complete(place)),
        }
        None
    }

    pub(super) fn complete(&mut self, place: &Place) -> Flow {
        let summary = self.state.nodes.get(&place.address).map(|node| node.summary.clone());
        let notice =
            Notice::Done { at: place.address.clone(), summary: summary.unwrap_or_default() };
        self.finish(place, Outcome::Completed, self.holds_a_stop(place), notice)
    }

    pub(super) fn retry_or_fail(&mut self, place: &Place, origin: Origin) -> Option<Flow> {
        let node = self.state.nodes.get(&place.address)?;
        let (at, error, attempts) = (place.address.clone(), node.summary.clone(), place.attempts());
        if node.attempt() < attempts && origin != Origin::Definition {
            self.effects.notices.push(Notice::Retry {
                at: at.clone(),
                error,
                attempt: node.attempt() + 1,
                attempts,
            });
            self.walk.cuts.retain(|cut| !at.is_above(&cut.cause));
            self.emit(Event::Retried(at));
            return None;
        }
        let continues = place.error_mode() == ErrorMode::Continue;
        let notice = Notice::Failed { at, error, detail: node.detail.clone(), continues };
        let expected = place.expects_failure() && place.item.is_none();
        Some(self.finish(place, Outcome::Failed { expected }, self.holds_a_stop(place), notice))
    }

    fn finish(&mut self, place: &Place, outcome: Outcome, stops: bool, notice: Notice) -> Flow {
        self.effects.notices.push(notice);
        self.walk.cuts.retain(|cut| cut.scope != place.address);
        self.emit(Event::Finished { at: place.address.clone(), outcome, stops });
        self.spread(place)
    }

    /// Lets a finished step have its effect on the steps around it.
    pub(super) fn spread(&mut self, place: &Place) -> Flow {
        let Some(node) = self.state.nodes.get(&place.address) else { return Flow::Over };
        let halts =
            node.is_failure() && !self.state.cancelled && place.error_mode() == ErrorMode::Halt;
        let stop = node.stops.then(|| (place.file_list().address(), true));
        let caught = place.catcher(self.state).filter(|_| halts).map(|catcher| (catcher, false));
        if halts && caught.is_none() && self.state.halts.iter().all(|halt| halt.at != place.address)
        {
            let error = node.summary.clone();
            self.halt(&place.address, HaltCause::Failure, &error);
        }
        for (scope, is_stop) in stop.into_iter().chain(caught) {
            let cut = Cut { scope: scope.clone(), cause: place.address.clone(), is_stop };
            if !self.walk.cuts.contains(&cut) {
                self.walk.cuts.push(cut);
            }
        }
        Flow::Over
    }
}

/// How to read `bytes` once they fit `schema`, or the reasons why they do not fit.
pub(super) fn form_under(
    schema: &serde_json::Value,
    bytes: &[u8],
    form: Form,
) -> Result<Form, String> {
    let is_bare_text = contract::fit(schema, bytes)?.is_string()
        && serde_json::from_slice::<String>(bytes).is_err();
    Ok(if is_bare_text { form } else { Form::Json })
}
