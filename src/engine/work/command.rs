//! Commands: the jobs of `run`, `verify` and `recheck`, and what their results mean.

use std::rc::Rc;

use super::outcome::{self, DETAIL_BYTES, NO_SUMMARY};
use super::{Turn, recheck, ticket, watch};
use crate::engine::record::output::Form;
use crate::engine::request::INTERRUPTED;
use crate::engine::walk::Flow;
use crate::engine::walk::place::Place;
use crate::engine::{
    Engine, Event, Exit, HaltCause, Job, JobResult, Origin, Output, Task, Ticket, View, Work,
};
use crate::shell;
use crate::text::{one_line, uncoloured};

const STILL_WRITING: &str =
    "a process that it left behind still holds its output, which may be cut short";

pub fn start<'a>(engine: &mut Engine<'a>, place: &Rc<Place<'a>>, work: Work) -> Turn {
    let at = place.address.clone();
    if work != Work::Recheck
        && let Some(flow) = recheck::before_a_command(engine)
    {
        if !engine.walk.ungranted().is_empty() {
            engine.walk.wait_for_grant(&at, work);
        }
        return Turn::Yield(flow);
    }
    let mut job = match job(engine.view(), place, work) {
        Ok(job) => job,
        Err(why) if work == Work::Recheck => {
            outcome::halt(engine, &at, HaltCause::Recheck, &why);
            return Turn::Yield(Flow::Frozen);
        }
        Err(why) => {
            outcome::fault(engine, place, Origin::Definition, &why, None);
            return Turn::Again;
        }
    };
    // A recheck may be due in the middle of the cleanup, which would then never get to its end.
    if work != Work::Recheck {
        ticket::renew_cleanup(engine, place);
    }
    if engine.grant.covers(&at, work) {
        if is_watched(place, work) {
            watch::look(engine);
        }
        job.ticket = ticket::issue(
            engine,
            Ticket { code: engine.state.watched.code, ..Ticket::new(at, work) },
        );
        engine.effects.jobs.push(job);
    } else {
        engine.walk.wait_for_grant(&at, work);
    }
    Turn::Yield(Flow::Waiting)
}

/// Whether this job gets a snapshot before and after it.
pub fn is_watched(place: &Place, work: Work) -> bool {
    let is_in_a_loop = place.address.is_in_a_loop();
    place.is_watched() || (work == Work::Verify && (place.step.body.is_group() || !is_in_a_loop))
}

fn job<'a>(view: View<'a>, place: &'a Place<'a>, work: Work) -> Result<Job, String> {
    let (step, values) = (place.step, view.values(place));
    let is_body = work == Work::Run || step.modifiers.verify.is_none();
    let text = if is_body { step.command() } else { step.check() };
    let stdin = if is_body { values.inputs()? } else { Vec::new() };
    Ok(Job {
        ticket: 0,
        at: place.address.clone(),
        task: Task::Command {
            text: text.unwrap_or_default().into(),
            stdin,
            is_read: is_body && place.is_read(),
        },
        folder: values.folder()?,
        env: values.environment()?,
        timeout_ms: step.modifiers.timeout_ms,
        delay_ms: 0,
    })
}

/// The error of a command that failed, and the end of what it printed.
fn failure_of(view: View, result: &JobResult) -> (String, Option<String>) {
    let streams = [&result.stdout, &result.stderr].into_iter().filter(|blob| blob.size() > 0);
    let budget = DETAIL_BYTES / streams.clone().count().max(1);
    let ends: Vec<_> = streams.filter_map(|blob| blob.tail(view.store, budget).ok()).collect();
    let detail = uncoloured(&ends.iter().map(|end| end.trim_end()).collect::<Vec<_>>().join("\n"));
    let last = detail.lines().rfind(|line| line.contains(char::is_alphanumeric));
    let error = match last.map(|line| line.trim_matches(['=', ' '])) {
        Some(last) => format!("{}: {}", result.exit.describe(), one_line(last, 160)),
        None => result.exit.describe(),
    };
    (error, Some(detail).filter(|detail| !detail.trim().is_empty()))
}

pub fn interrupt(engine: &mut Engine, number: u32) {
    let Some((ticket, _)) = ticket::close_job(engine, number) else { return };
    let what = match ticket.work {
        Work::Verify => "verify was ",
        Work::Recheck => "the recheck was ",
        Work::Undo => "undo was ",
        _ => "",
    };
    let cause =
        if ticket.work == Work::Recheck { HaltCause::Recheck } else { HaltCause::Interruption };
    outcome::halt(engine, &ticket.at, cause, &format!("{what}{INTERRUPTED}"));
}

pub fn finish(engine: &mut Engine, number: u32, result: JobResult) {
    if result.exit == Exit::Interrupted {
        return interrupt(engine, number);
    }
    let Some((ticket, place)) = ticket::close_job(engine, number) else { return };
    if result.exit == Exit::Withdrawn {
        return;
    }
    let failure = (result.exit != Exit::Status(0)).then(|| failure_of(engine.view(), &result));
    match (ticket.work, failure) {
        (Work::Run, failure) => finish_run(engine, &ticket, &place, result, failure),
        (Work::Recheck, None) if place.step.modifiers.verify.is_none() => {
            let error = recheck::renew_output(engine, &place, result.stdout);
            recheck::finish(engine, &ticket, error.map(|error| (error, None)));
        }
        (Work::Recheck, failure) => recheck::finish(engine, &ticket, failure),
        (_, None) => {
            engine.emit(Event::Verified(ticket.at.clone()));
            if is_watched(&place, Work::Verify) {
                recheck::note_pass(engine, &ticket);
            }
        }
        (_, Some((error, detail))) if could_not_start(&place, &result.exit, detail.as_deref()) => {
            outcome::halt(
                engine,
                &ticket.at,
                HaltCause::Interruption,
                &format!("verify cannot run: {error}"),
            );
        }
        (_, Some((error, detail))) => {
            outcome::fault(
                engine,
                &place,
                Origin::Check,
                &format!("verify failed: {error}"),
                detail,
            );
        }
    }
}

fn could_not_start(place: &Place, exit: &Exit, printed: Option<&str>) -> bool {
    match (exit, place.step.check()) {
        (Exit::Status(status), Some(check)) => {
            shell::could_not_start(check, *status, printed.unwrap_or_default())
        }
        _ => matches!(exit, Exit::NotStarted(_)),
    }
}

fn finish_run(
    engine: &mut Engine,
    ticket: &Ticket,
    place: &Place,
    result: JobResult,
    failure: Option<(String, Option<String>)>,
) {
    let output = Some(Output { blob: result.stdout, form: Form::Stdout, items: None });
    let has_stderr = result.stderr.size() > 0;
    let logged = Event::Logged { at: ticket.at.clone(), stderr: result.stderr };
    let feeds_a_loop = place.list.file.feeders.contains(&place.step.name) || place.feeds_a_loop();
    let cut_list = || {
        (format!("{STILL_WRITING}; `wait` for that process, or send its output elsewhere"), None)
    };
    if let Some((error, detail)) =
        failure.or_else(|| (result.is_cut && feeds_a_loop).then(cut_list))
    {
        outcome::produce(engine, place, "", output);
        engine.emit(logged);
        return outcome::fault(engine, place, Origin::Work, &error, detail);
    }
    // What a command prints may be secret, so it stays out of the summary.
    let summary =
        if result.is_cut { &format!("Completed. Warning: {STILL_WRITING}") } else { NO_SUMMARY };
    outcome::produce_under_contract(engine, place, summary, output);
    if has_stderr {
        engine.emit(logged);
    }
    if place.step.modifiers.recheck && place.step.modifiers.verify.is_none() {
        recheck::note_pass(engine, ticket);
    }
}
