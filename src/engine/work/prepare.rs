//! Prepare: the snapshot that the step is judged against, and `cache`.

use std::rc::Rc;

use super::{Turn, file_limits, outcome, watch};
use crate::engine::view::digest;
use crate::engine::walk::hold;
use crate::engine::walk::place::Place;
use crate::engine::{Engine, Event, HaltCause, Notice, Origin, Reusable};
use crate::error::Result;
use crate::expr::{Pattern, Patterns, Template};

pub fn phase<'a>(engine: &mut Engine<'a>, place: &Rc<Place<'a>>) -> Result<Turn> {
    let has_snapshot =
        engine.state.memory(&place.address).is_some_and(|memory| memory.since.is_some());
    let needs_snapshot = place.counts_changes() && !has_snapshot;
    let may_reuse = may_reuse(engine, place);
    if !(needs_snapshot || may_reuse) || !may_have_work(engine, place) {
        return Ok(Turn::Pass);
    }
    let sees_files = watch::look(engine) && engine.state.watched.has_files();
    if needs_snapshot {
        if !sees_files && (place.has_limits() || place.step.modifiers.undo) {
            outcome::halt(
                engine,
                &place.address,
                HaltCause::Interruption,
                &engine.watch.why_blind(),
            );
            return Ok(Turn::Again);
        }
        if let Err(why) = file_limits::FileLimits::of(engine.view(), place) {
            outcome::fault(engine, place, Origin::Definition, &why, None);
            return Ok(Turn::Again);
        }
        if sees_files {
            keep_bytes(engine, place)?;
            if protects_nothing(engine, place)? {
                engine.tell(Notice::ProtectsNothing { at: place.address.clone() });
            }
            engine.emit(Event::Prepared(place.address.clone()));
        }
    }
    if may_reuse && sees_files { reuse(engine, place) } else { Ok(Turn::Pass) }
}

/// Cleanup goes on inside a group that is cut short, and is held to that group's limits.
fn may_have_work(engine: &mut Engine, place: &Place) -> bool {
    hold(engine, place).is_none()
        || (engine.walk.may_open()
            && engine.state.halts.is_empty()
            && engine.state.has_nodes_inside(&place.address))
}

fn keep_bytes<'a>(engine: &Engine<'a>, place: &Place<'a>) -> Result<()> {
    let (Some(files), Some(now)) = (engine.watch.files(), &engine.state.watched.latest) else {
        return Ok(());
    };
    match file_limits::FileLimits::of(engine.view(), place) {
        Ok(limits) if place.step.modifiers.undo && !place.is_loop() => {
            files.keep_bytes(now, &|path| limits.allows(path))
        }
        _ => Ok(()),
    }
}

/// As after a slip in a pattern. In a loop, the first item speaks for all.
fn protects_nothing<'a>(engine: &Engine<'a>, place: &Place<'a>) -> Result<bool> {
    let is_first = place.address.segments().all(|(_, item)| item.is_none_or(|index| index == 0));
    let protect = patterns(engine, place, &place.step.modifiers.protect);
    Ok(is_first
        && !place.is_loop()
        && !protect.is_empty()
        && fingerprint(engine, protect)?.is_none())
}

/// Only the task as it is written can be reused: not a further attempt, nor one with the user's words.
fn may_reuse(engine: &Engine, place: &Place) -> bool {
    let state = &*engine.state;
    let is_first_try = |place: &Place| {
        state
            .nodes
            .get(&place.address)
            .is_none_or(|node| node.feedback.is_none() && node.revision.is_none())
            && place.notes(state).next().is_none()
    };
    !place.step.modifiers.cache.is_empty()
        && !place.is_loop()
        && state.nodes.get(&place.address).is_some_and(|node| node.cache_key.is_none())
        && place.lineage().all(is_first_try)
}

/// Those that cannot be filled in name no file.
fn patterns<'a>(engine: &Engine<'a>, place: &Place<'a>, templates: &[Template]) -> Vec<Pattern> {
    file_limits::expand(templates, &engine.view().values(place)).unwrap_or_default()
}

/// Of the files that the patterns name, as they were last seen. None if there are none.
fn fingerprint(engine: &Engine, patterns: Vec<Pattern>) -> Result<Option<String>> {
    match (engine.watch.files(), &engine.state.watched.latest) {
        (Some(files), Some(now)) => files.fingerprint(now, &Patterns::new(patterns)),
        _ => Ok(None),
    }
}

/// A skill of the project's own is a part of the task.
fn skill_fingerprint(engine: &Engine, place: &Place) -> Result<Option<String>> {
    let Some(skill) = place.step.assignment().and_then(|work| work.skill) else { return Ok(None) };
    let homes = [format!("**/skills/{skill}/"), format!("**/commands/{skill}.md")];
    fingerprint(engine, homes.map(Pattern::Glob).into())
}

/// Whether the files are still those that the key was made of. Somebody else may have changed them.
pub fn is_key_current<'a>(engine: &mut Engine<'a>, place: &Place<'a>, key: &str) -> bool {
    watch::look(engine)
        && matches!(fingerprint(engine, patterns(engine, place, &place.step.modifiers.cache)), Ok(Some(now)) if key.ends_with(&now))
}

fn reuse<'a>(engine: &mut Engine<'a>, place: &Rc<Place<'a>>) -> Result<Turn> {
    let Some(fingerprint) =
        fingerprint(engine, patterns(engine, place, &place.step.modifiers.cache))?
    else {
        return Ok(Turn::Pass);
    };
    let Some(task) = digest::of_task(engine.view(), place) else { return Ok(Turn::Pass) };
    let skill = skill_fingerprint(engine, place)?.unwrap_or_default();
    let (at, key) = (place.address.clone(), format!("{task:016x}{skill}-{fingerprint}"));
    let earlier = if engine.state.settings.is_fresh { None } else { engine.store.recall(&key) };
    engine.emit(Event::Keyed { at: at.clone(), key });
    let Some(Reusable { run, summary, output }) = earlier else { return Ok(Turn::Pass) };
    outcome::produce(engine, place, &summary, output);
    engine.emit(Event::Reused { at: at.clone(), run: run.clone() });
    engine.tell(Notice::Reused { at, run });
    Ok(Turn::Again)
}
