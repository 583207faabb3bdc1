//! `recheck`: a check that has passed runs again if the code that goes out is not the code that it saw.

use std::rc::Rc;

use super::{NO_SUMMARY, Turn, check, command, guard, outcome, watch};
use crate::engine::record::output::Form;
use crate::engine::walk::Flow;
use crate::engine::walk::place::Place;
use crate::engine::{Blob, Engine, Event, HaltCause, Notice, Output, Ticket, View, Work};

pub const WAIVED_RECHECK: &str = "The user chose Skip after its recheck failed";

/// Checks that rewrite files set each other off. A formatter soon has nothing left to do.
const REWRITES_EACH: usize = 2;
const UNSETTLED: &str = "the rechecks keep changing the code, so this one has not seen it as it is; \
    have git ignore the files that they write";

/// The finished steps with `recheck: true`, in order.
pub fn finished<'a>(view: View<'a>) -> impl Iterator<Item = Rc<Place<'a>>> + use<'a> {
    let paths = view.pipeline.rechecks().iter();
    let passed = paths.filter(move |path| {
        view.state.nodes.get(path.as_str()).is_some_and(|node| node.is_completed())
    });
    passed
        .filter_map(move |path| view.locate(&path.as_str().into()))
        .filter(|place| !place.is_cleanup())
        .filter(move |place| !view.state.has_group_around(&place.address, |it| it.is_undone))
}

/// Starts the first recheck that is due. None if they all hold for the code as it is.
pub fn run_due(engine: &mut Engine) -> Option<Flow> {
    if engine.state.tickets.values().any(|ticket| ticket.work == Work::Recheck) {
        return Some(Flow::Waiting);
    }
    let first = finished(engine.view()).next()?.address.clone();
    if engine.state.cancelled {
        return None;
    }
    if !engine.walk.may_open() {
        return Some(Flow::Waiting);
    }
    if !watch::look(engine) {
        outcome::halt(engine, &first, HaltCause::Recheck, &engine.watch.why_blind());
        return Some(Flow::Frozen);
    }
    let (state, code) = (&*engine.state, engine.state.watched.code);
    let mut all_due: Vec<_> = finished(engine.view()).map(|place| place.address.clone()).collect();
    let has_rewritten_too_often = state.watched.rewrites > REWRITES_EACH * all_due.len();
    all_due.retain(|at| state.nodes.get(at).is_some_and(|node| node.checked != Some(code)));
    let due = all_due.first()?.clone();
    if has_rewritten_too_often {
        all_due.iter().for_each(|at| outcome::halt(engine, at, HaltCause::Recheck, UNSETTLED));
        return Some(Flow::Frozen);
    }
    let place = engine.locate(&due)?;
    let turn = command::start(engine, &place, Work::Recheck);
    if engine.state.has_ticket(&due) {
        engine.tell(Notice::Rechecking { at: due });
    }
    Some(if let Turn::Yield(flow) = turn { flow } else { Flow::Waiting })
}

pub fn before_a_command(engine: &mut Engine) -> Option<Flow> {
    if !engine.state.watched.is_recheck_due {
        return None;
    }
    let flow = run_due(engine);
    if flow.is_none() {
        engine.emit(Event::Rechecked);
    }
    flow
}

pub fn before_the_end(engine: &mut Engine) -> Option<Flow> {
    let is_cleaning_up = engine
        .pipeline
        .finally
        .iter()
        .any(|step| engine.state.nodes.contains_key(step.name.as_str()));
    if is_cleaning_up || !engine.state.halts.is_empty() { None } else { run_due(engine) }
}

/// A check saw the code as it left it, unless other work changed that while it ran.
pub fn note_pass(engine: &mut Engine, ticket: &Ticket) {
    if watch::look(engine) && engine.state.watched.has_files() {
        let code = if engine.watch.was_alone_since(ticket.code) {
            engine.state.watched.code
        } else {
            ticket.code
        };
        engine.emit(Event::Checked { at: ticket.at.clone(), code, is_waived: false });
    }
}

/// What a `run` prints now takes the place of its old output. Returns the error if that fails `output` or `until`.
pub fn renew_output<'a>(
    engine: &mut Engine<'a>,
    place: &Place<'a>,
    stdout: Blob,
) -> Option<String> {
    // A group around it may have begun a new round meanwhile.
    let node = engine.state.nodes.get(&place.address).filter(|node| node.is_completed())?;
    let is_same = node.output.as_ref().is_some_and(|old| old.blob == stdout);
    let mut output = Some(Output { blob: stdout, form: Form::Stdout, items: None });
    let misfit = outcome::misfit(engine, place, &mut output);
    outcome::produce(engine, place, NO_SUMMARY, output);
    if !is_same {
        guard::judge_again_by(engine, &place.address);
    }
    misfit.or_else(|| check::unmet_until(engine.view(), place).map(|(_, error, _)| error))
}

pub fn finish(engine: &mut Engine, ticket: &Ticket, failure: Option<(String, Option<String>)>) {
    let at = ticket.at.clone();
    match failure {
        None => {
            note_pass(engine, ticket);
            engine.tell(Notice::Done { at, summary: "Still passes".into() });
        }
        Some((error, detail)) => {
            let error = format!("it passed before, and fails on the code as it is now: {error}");
            outcome::halt(engine, &at, HaltCause::Recheck, &error);
            engine.tell(Notice::Failed { at, error, detail, continues: false });
        }
    }
}
