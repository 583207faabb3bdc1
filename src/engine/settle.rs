//! How a piece of work ends: it is checked, tried again, skipped or failed, and its group hears of it.

use std::rc::Rc;

use super::advance::{Cut, Flow};
use super::output::Form;
use super::place::Place;
use super::state::Stage;
use super::{Address, Engine, Event, Halt, HaltCause, Node, Notice, Origin, Outcome, Output, Work};
use crate::definition::{Body, ErrorMode, contract};
use crate::error::Result;
use crate::text::{count, one_line};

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
                self.fault(
                    place,
                    Origin::Check,
                    &format!("until is not met: {}", until.source),
                    None,
                );
            }
            Some((_, Err(why))) => {
                self.fault(place, Origin::Definition, &format!("until: {why}"), None)
            }
            _ => return Some(self.complete(place)),
        }
        None
    }

    fn complete(&mut self, place: &Place) -> Flow {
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

    /// Whether a step inside this one ended the pipeline that this one is part of.
    fn holds_a_stop(&self, place: &Place) -> bool {
        let passes =
            |cut: &Cut| cut.scope.is_above(&place.address) && place.address.is_above(&cut.cause);
        self.walk.cuts.iter().any(|cut| cut.is_stop && passes(cut))
    }

    /// Ends an attempt of a group or a loop once nothing more will happen inside it.
    pub(super) fn conclude(&mut self, place: &Rc<Place<'a>>, flow: Flow) -> Result<Option<Flow>> {
        if flow == Flow::Waiting {
            return Ok(Some(flow));
        }
        let failure = self.failure_inside(&place.address);
        let has_stopped = self.holds_a_stop(place) && self.state.halts.is_empty();
        if self.is_frozen(place) && !has_stopped && (flow == Flow::Frozen || failure.is_some()) {
            return Ok(Some(Flow::Frozen));
        }
        let (summary, output) = self.gather(place)?;
        if let Some((error, detail)) = failure {
            self.produce(place, &summary, output);
            self.fault(place, Origin::Child, &error, detail);
        } else if has_stopped {
            self.produce(place, "Stopped early", output);
            return Ok(Some(self.complete(place)));
        } else {
            self.produce_under_contract(place, &summary, output);
        }
        Ok(None)
    }

    fn failure_inside(&self, group: &Address) -> Option<(String, Option<String>)> {
        let mut failures = self.state.failures_inside(group);
        let (at, node) = failures.next()?;
        let more = match failures.count() {
            0 => String::new(),
            others => format!(" (and {})", count(others, "other failure")),
        };
        Some((format!("{at}{more}: {}", node.summary), node.detail.clone()))
    }

    pub(super) fn completed_output(&self, at: &Address) -> Option<&Output> {
        self.state
            .nodes
            .get(at)
            .filter(|node| node.outcome == Some(Outcome::Completed))
            .and_then(Node::value)
    }

    fn gather(&self, place: &Rc<Place<'a>>) -> Result<(String, Option<Output>)> {
        if let Some(each) = self.view().each(&place.address).filter(|_| place.is_loop()) {
            return Ok((
                count(each.items.count, "item"),
                Some(self.gather_items(&place.address, each)?),
            ));
        }
        let steps = place.step.body.children().0.iter();
        let outputs = steps.map(|step| {
            (Some(&*step.name), self.completed_output(&place.address.child(&step.name)))
        });
        let output = match place.step.body {
            Body::Parallel(_) => Some(Output::gather(self.store, &outputs.collect::<Vec<_>>())?),
            _ => outputs.rev().find_map(|(_, output)| output.cloned()),
        };
        Ok((NO_SUMMARY.into(), output))
    }

    pub(super) fn skip_by_guard(
        &mut self,
        place: &Place,
        reason: &str,
        detail: Option<String>,
        stops: bool,
    ) {
        let outcome =
            Outcome::Skipped { blocked: false, provisional: self.follows_a_failure(place) };
        self.skip(place, reason, detail, outcome, stops);
    }

    pub(super) fn skip_as_blocked(&mut self, place: &Place, reason: &str) {
        let outcome =
            Outcome::Skipped { blocked: true, provisional: self.follows_a_failure(place) };
        self.skip(place, reason, None, outcome, false);
    }

    pub(super) fn skip_by_user(&mut self, place: &Place, reason: &str, detail: Option<String>) {
        self.skip(
            place,
            reason,
            detail,
            Outcome::Skipped { blocked: false, provisional: false },
            false,
        );
    }

    fn skip(
        &mut self,
        place: &Place,
        reason: &str,
        detail: Option<String>,
        outcome: Outcome,
        stops: bool,
    ) {
        let (at, reason) = (place.address.clone(), one_line(reason, SUMMARY_BYTES));
        self.emit(Event::Excused { at: at.clone(), reason: reason.clone(), detail });
        self.effects.notices.push(Notice::Skipped { at: at.clone(), reason });
        self.emit(Event::Finished { at, outcome, stops });
    }

    /// Whether a step that this one can see has failed. Other items of a loop are out of its sight.
    fn follows_a_failure(&self, place: &Place) -> bool {
        self.state.nodes.iter().any(|(at, node)| {
            node.is_failure() && at.item_index().is_none() && at.parent().is_above(&place.address)
        })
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
