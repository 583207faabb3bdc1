//! `undo: true`: the changes of a step that has failed for good are put back.

use std::rc::Rc;

use super::{file_limits, outcome, ticket, watch};
use crate::engine::walk::Flow;
use crate::engine::walk::place::Place;
use crate::engine::{Engine, Event, HaltCause, Job, Notice, Task, Ticket, UndoResult, Work};
use crate::error::Result;
use crate::text::listed;

/// None if there is nothing to put back, or if that must be left to the user.
/// Like a command that is under way, it goes on in a run that another step has halted.
pub fn start_if_due<'a>(engine: &mut Engine<'a>, place: &Rc<Place<'a>>) -> Option<Flow> {
    let at = place.address.clone();
    if !place.step.modifiers.undo
        || place.is_loop()
        || engine.state.cancelled
        || !watch::look(engine)
    {
        return None;
    }
    let memory = engine.state.memory(&at)?;
    let since = memory.since.clone()?;
    let limits = file_limits::FileLimits::of(engine.view(), place).ok()?;
    let is_own = |path: &str| {
        memory.changes.is_surely_own(path) && (!place.overlaps() || limits.names(path))
    };
    let changes: Vec<_> =
        memory.changes.iter().filter(|change| is_own(&change.path)).cloned().collect();
    if changes.is_empty() && memory.undone.is_empty() {
        return None;
    }
    if engine.state.nodes.get(&at)?.is_undone || engine.watch.has_offered_undo(&at) {
        return None;
    }
    if !engine.grant.covers(&at, Work::Undo) {
        if !engine.state.halts.is_empty() {
            return None;
        }
        engine.walk.wait_for_grant(&at, Work::Undo);
        return Some(Flow::Waiting);
    }
    if engine.state.halts.iter().any(|halt| halt.at == at) {
        return Some(Flow::Frozen);
    }
    engine.emit(Event::Undoing { at: at.clone(), changes: changes.clone() });
    let ticket = ticket::issue(engine, Ticket::new(at.clone(), Work::Undo));
    let task = Task::Undo { changes, since };
    engine.effects.jobs.push(Job {
        ticket,
        at,
        task,
        folder: None,
        env: Vec::new(),
        timeout_ms: None,
        delay_ms: 0,
    });
    Some(Flow::Waiting)
}

pub fn finish(engine: &mut Engine, number: u32, result: Result<UndoResult>) {
    let Some((Ticket { at, .. }, _)) = ticket::close_job(engine, number) else { return };
    let UndoResult { restored, mut left, still_in_git } = match result {
        Ok(result) => result,
        Err(why) => {
            return outcome::halt(
                engine,
                &at,
                HaltCause::Interruption,
                &format!("undo failed: {why}"),
            );
        }
    };
    let remaining = engine.state.memory(&at).map_or_default(|memory| memory.changes.paths());
    for path in remaining {
        if !restored.contains(&path) && left.iter().all(|(other, _)| *other != path) {
            left.push((path, "it may be somebody else's change too".into()));
        }
    }
    if restored.is_empty() && !left.is_empty() {
        engine.watch.offer_undo(&at);
    } else {
        engine.emit(Event::Undone(at.clone()));
    }
    engine.tell(Notice::Undone { at: at.clone(), restored, left });
    if !still_in_git.is_empty() {
        let error = format!(
            "its files are put back, but its failed work is still staged or committed: {}. Unstage or revert that, then resume",
            listed(still_in_git, 300)
        );
        outcome::halt(engine, &at, HaltCause::Interruption, &error);
    }
}
