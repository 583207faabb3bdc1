//! Changes from outside: those made while the run was halted or waited for the user.

use super::file_limits::{FileLimits, breach};
use super::watch;
use crate::engine::walk::place::Place;
use crate::engine::{Address, Consent, Engine, Event, Notice, Resumption, Work};
use crate::error::{Error, Result};

/// The call by which the run goes on.
#[derive(Clone, Copy, PartialEq)]
enum Occasion {
    Resume,
    Answer,
    /// It has `--exec` for the commands' sake, so that says nothing of the files.
    Go,
}

pub fn admit_at_answer(engine: &mut Engine, work: Work, consent: Consent) -> Result<()> {
    admit(engine, consent, if work == Work::ExecGate { Occasion::Go } else { Occasion::Answer })
}

/// Refuses a resume by which an agent could get round its limits unseen.
pub fn admit_resumption(engine: &Engine, how: &Resumption, consent: Consent) -> Result<()> {
    let view = engine.view();
    // A skipped step is judged no more, whatever it has done or what is done next.
    let has_open_limits = || {
        let begun = view.state.memories.iter().filter(|(_, memory)| memory.since.is_some());
        begun.filter_map(|(at, _)| view.locate(at)).any(|place| place.has_limits())
    };
    let how = match how {
        _ if consent.exec => return Ok(()),
        _ if engine.watch.has_edited_limits() => "An edit to the pipeline's file",
        Resumption::From(_) if view.pipeline.holds_limits() => "--from",
        Resumption::Skip if has_open_limits() => "--skip",
        _ => return Ok(()),
    };
    Err(Error::EvadesLimits { how })
}

pub fn admit_at_resume(engine: &mut Engine, consent: Consent) -> Result<()> {
    admit(engine, consent, Occasion::Resume)?;
    if !consent.accepts_changes {
        refuse_doubtful_breach(engine)?;
    }
    watch::doubt_open_work(engine);
    // Work that was left open may have made them, so they count as its own.
    let (at, paths) = (engine.state.tickets.values().next(), engine.watch.changed_at_work());
    if let Some(open) = at
        && !paths.is_empty()
    {
        engine.tell(Notice::Changed { at: open.at.clone(), paths: paths.into() });
    }
    if consent.accepts_changes {
        engine.emit(Event::Accepted);
    }
    Ok(())
}

/// The next attempt would be told to undo what may be the user's own edit, so they must say whose it is.
fn refuse_doubtful_breach(engine: &Engine) -> Result<()> {
    for (place, _) in engine.watch.workers() {
        let Ok(Some(breach)) = breach(engine.view(), place) else { continue };
        let paths = breach.paths().filter(|path| engine.watch.changed_at_work().contains(path));
        let paths: Vec<_> = paths.cloned().collect();
        if !paths.is_empty() {
            let (run, step) = (engine.state.start.run.clone(), breach.of.to_string());
            return Err(Error::DoubtfulBreach { run, step, paths });
        }
    }
    Ok(())
}

fn admit(engine: &mut Engine, consent: Consent, occasion: Occasion) -> Result<()> {
    if consent.accepts_changes && !consent.exec {
        return Err(Error::AcceptNeedsExec);
    }
    if engine.watch.has_lost_snapshots() {
        if consent.accepts_changes {
            watch::begin_again(engine);
        } else if occasion == Occasion::Resume {
            return Err(Error::SnapshotLost);
        }
    }
    let watched = &engine.state.watched;
    // A step may check out a branch as its work, but not across a resume.
    let is_own_switch = occasion != Occasion::Resume && engine.watch.had_work_open();
    let left_behind = if is_own_switch { None } else { engine.watch.left_behind() };
    if let (Some(home), Some(now), false) = (left_behind, &watched.latest, consent.accepts_changes)
    {
        return Err(Error::OtherBranch { home: home.branch_name(), now: now.head().branch_name() });
    }
    if left_behind.is_none() && watched.outside.is_empty() {
        return Ok(());
    }
    if !consent.accepts_changes && !engine.grant.is_alone() {
        hold_to_limits(engine, consent, occasion)?;
    }
    let (code, strays): (Vec<_>, Vec<_>) =
        watched.outside.iter().partition(|change| watched.is_code(change));
    let [code, strays] = [code, strays]
        .map(|changes| Vec::from_iter(changes.iter().map(|change| change.path.clone())));
    if !watched.outside.is_empty() {
        engine.tell(Notice::Outside { code, strays });
    }
    engine.emit(Event::Admitted);
    Ok(())
}

/// These changes are not the step's. But in a conversation its agent could have made them, so the user must see them.
fn hold_to_limits(engine: &Engine, consent: Consent, occasion: Occasion) -> Result<()> {
    let (view, outside) = (engine.view(), &engine.state.watched.outside);
    let goes_on = |at: &Address| {
        view.state.nodes.get(at).is_none_or(|node| {
            node.outcome.is_none() || (occasion == Occasion::Resume && node.is_failure())
        })
    };
    let begun = view.state.memories.iter().filter(|(_, memory)| memory.since.is_some());
    let unfinished = begun.map(|(at, _)| at).filter(|at| goes_on(at));
    let failed_rechecks = view.state.failed_rechecks();
    let finished = view.state.nodes.iter().filter(|(_, node)| node.is_completed());
    let limited = finished.filter_map(|(at, _)| view.locate(at)).filter(|place| place.has_limits());
    let redone = limited.filter(|place| {
        let repeats = |group: &Place| group.attempts() > 1 || group.step.modifiers.undo;
        let is_rechecked = failed_rechecks.iter().any(|at| place.address.is_at_or_above(at));
        let is_repeated = place.lineage().any(|group| repeats(group) && goes_on(&group.address));
        is_rechecked || is_repeated
    });
    for place in unfinished.filter_map(|at| view.locate(at)).chain(redone) {
        let Ok(limits) = FileLimits::of(view, &place) else { continue };
        let (at, memory) = (&place.address, view.state.memory(&place.address));
        let protected = outside.iter().filter(|change| limits.protects(change, memory));
        let paths: Vec<_> = protected.map(|change| change.path.clone()).collect();
        if !paths.is_empty() {
            return Err(Error::ProtectedChanged { step: at.to_string(), paths });
        }
        let not_allowed = outside.iter().filter(|change| !limits.allows(&change.path));
        let paths: Vec<_> = not_allowed.map(|change| change.path.clone()).collect();
        if goes_on(at) && !paths.is_empty() && (!consent.exec || occasion == Occasion::Go) {
            let has_exec = consent.exec;
            return Err(Error::LimitedChanged { step: at.to_string(), paths, has_exec });
        }
    }
    Ok(())
}
