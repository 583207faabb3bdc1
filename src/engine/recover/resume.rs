//! Taking a run up again: what is redone, what is skipped, and what stays finished.

use std::collections::BTreeSet;

use super::from;
use crate::definition::Step;
use crate::engine::record::step_state::Stage;
use crate::engine::walk::place::List;
use crate::engine::work::recheck::WAIVED_RECHECK;
use crate::engine::work::{outcome, review};
use crate::engine::{
    Address, Ending, Engine, Event, Halt, HaltCause, Notice, Origin, Outcome, Owner, State,
    StepState,
};
use crate::error::{Error, Result};

pub(super) const SKIPPED_FAILURE: &str = "The user chose Skip after it failed";

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Resumption {
    #[default]
    Retry,
    Skip,
    From(String),
}

/// Only work that is done again earns its groups new attempts, or `--skip` might never get past them.
#[derive(Clone, Copy)]
pub(crate) enum Allowance {
    Fresh,
    Kept,
}

pub fn resume(engine: &mut Engine, how: &Resumption, owner: Owner) -> Result<()> {
    let from = match how {
        Resumption::From(name) => Some(from::starting_point(engine, name)?),
        _ => None,
    };
    let redoes_items = *how == Resumption::Retry && engine.state.ending.is_some();
    let mut failed_items = if redoes_items { engine.state.failed_items() } else { Vec::new() };
    // An edit may have taken the `foreach` away.
    failed_items.retain(|item| engine.locate(item).is_some());
    let is_done = engine.state.ending == Some(Ending::Completed) && failed_items.is_empty();
    if engine.state.ending == Some(Ending::Cancelled) || (is_done && from.is_none()) {
        return Err(engine.view().is_over());
    }
    let points = match (engine.state.ending, &from) {
        (Some(_), None) => vec![Address::ROOT],
        (Some(_), Some(_)) => Vec::new(),
        (None, _) => engine.view().sticking_points(),
    };
    let skips = *how == Resumption::Skip;
    // A skip that is sent twice must not take the next step too.
    let is_echo = skips && engine.state.is_just_resumed && engine.state.start.owner == owner;
    if is_echo
        && engine.state.halts.is_empty()
        && let Some(ticket) = engine.state.tickets.values().next()
    {
        return Err(Error::JustResumed { step: ticket.at.to_string() });
    }
    let rechecks = engine.state.halts.iter().filter(|halt| halt.cause == HaltCause::Recheck);
    let halted_rechecks: Vec<_> = rechecks.map(|halt| halt.at.clone()).collect();
    engine.emit(Event::Resumed(owner));
    for at in Vec::from_iter(engine.state.failed_rechecks().into_iter().cloned()) {
        // To edit the recheck away is to skip it.
        let is_wanted = engine.view().step(&at).is_some_and(|step| step.modifiers.recheck);
        if !is_wanted || (skips && halted_rechecks.contains(&at)) {
            engine.tell(Notice::Skipped { at: at.clone(), reason: WAIVED_RECHECK.into() });
            engine.emit(Event::Checked { at, code: engine.state.watched.code, is_waived: true });
        }
    }
    if redoes_items {
        outdate_what_follows(engine, &failed_items);
    }
    take_up_items(engine, &failed_items);
    for point in &points {
        let is_unfinished =
            engine.state.nodes.get(point).is_some_and(|node| node.outcome.is_none());
        match engine.locate(point) {
            Some(place) if skips && is_unfinished => {
                outcome::skip_by_user(engine, &place, "The user chose Skip", None)
            }
            // Some of its work may be put back already, so the undo is finished first.
            _ if is_half_undone(engine, point) => {}
            _ => take_up_failures(engine, point, skips),
        }
    }
    if let Some(place) = from {
        from::start_over(engine, &place);
    }
    forget_unstarted(engine);
    Ok(())
}

/// In a run that went on past its failures, the later steps never saw what a retry makes of them.
fn outdate_what_follows(engine: &mut Engine, failed_items: &[Address]) {
    let root = Address::ROOT;
    let failures = engine.state.failures_inside(&root).map(|(at, _)| at.clone());
    let redone: BTreeSet<_> = failures.chain(failed_items.iter().map(Address::parent)).collect();
    let mut later = BTreeSet::new();
    for place in redone.iter().filter_map(|at| engine.locate(at)) {
        for level in place.lineage().filter(|level| !level.list.is_parallel()) {
            later.extend(level.list.places(level.index + 1).map(|next| next.address.clone()));
        }
    }
    let state = &*engine.state;
    let nodes = later.iter().flat_map(|at| state.at_and_inside(at));
    let is_rechecked = |at| engine.view().step(at).is_some_and(|step| step.modifiers.recheck);
    let outdated: BTreeSet<_> = nodes
        .filter(|(at, node)| node.is_completed() && !node.is_stale && !is_rechecked(at))
        .map(|(at, _)| at.clone())
        .collect();
    outdated.into_iter().for_each(|at| engine.emit(Event::Outdated(at)));
}

fn is_half_undone(engine: &Engine, at: &Address) -> bool {
    let awaits_undo = |node: &StepState| {
        node.outcome.is_none() && matches!(node.stage, Stage::Faulted(_)) && !node.is_undone
    };
    engine.state.nodes.get(at).is_some_and(awaits_undo)
        && engine.state.memory(at).is_some_and(|memory| !memory.undone.is_empty())
}

/// A loop that was allowed to fail is entered again, and what its failure had skipped is judged afresh.
fn take_up_items(engine: &mut Engine, items: &[Address]) {
    let Some(first) = items.iter().map(|item| engine.view().order_of(item)).min() else { return };
    let skipped = engine.state.nodes.iter().filter(|(at, node)| {
        matches!(node.outcome, Some(Outcome::Skipped { blocked: true, .. }))
            && engine.view().order_of(at) > first
    });
    let skipped: Vec<_> = skipped.map(|(at, _)| at.clone()).collect();
    items.iter().for_each(|item| reopen(engine, &item.parent(), Allowance::Fresh));
    for at in skipped {
        if !is_hidden(engine, &at) {
            reopen(engine, &at.parent(), Allowance::Kept);
            outcome::reset(engine, &at);
        }
    }
}

/// `whole` is the state with its finished items.
pub fn note(
    engine: &mut Engine,
    how: &Resumption,
    words: &str,
    whole: Option<&State>,
) -> Result<()> {
    fn has_agent_work(step: &Step) -> bool {
        step.body.is_agent_work() || step.body.children().0.iter().any(has_agent_work)
    }
    let view = engine.view();
    let mut steps = match how {
        Resumption::From(name) => vec![from::starting_point(engine, name)?.address.clone()],
        Resumption::Retry if view.state.ending.is_some() => {
            [view.sticking_points(), view.state.failed_items()].concat()
        }
        Resumption::Retry => view.sticking_points(),
        Resumption::Skip => Vec::new(),
    };
    let is_rechecked = |at: &Address| {
        view.state.halts.iter().any(|halt| halt.at == *at && halt.cause == HaltCause::Recheck)
    };
    steps.retain(|at| {
        view.step(at).is_some_and(has_agent_work)
            && (*how != Resumption::Retry || !is_rechecked(at))
    });
    if steps.is_empty() {
        return Err(Error::NobodyToTell);
    }
    let words = engine.store.secrets().mask(words).into_owned();
    for at in steps {
        let awaits_judgement = engine.state.nodes.get(&at).is_some_and(|node| {
            node.outcome.is_none() && matches!(node.stage, Stage::Produced | Stage::Verified)
        });
        if awaits_judgement && *how == Resumption::Retry {
            review::revise(engine, at, words.clone());
        } else {
            if let Resumption::From(_) = how {
                let withdrawn = review::withdrawals(whole.unwrap_or(engine.state), &at);
                engine.effects.reusable.extend(withdrawn);
            }
            engine.emit(Event::Noted { at, words: words.clone() });
        }
    }
    Ok(())
}

/// Cancels the run. Its `finally` steps still run, unless they are what the user is stopping.
pub fn cancel(engine: &mut Engine, owner: Owner) -> Result<()> {
    if engine.state.is_concluded() {
        return Err(engine.view().is_over());
    }
    let mut cleanup = List::top(engine.pipeline).finally().places(0);
    if engine.state.cancelled
        || cleanup.any(|place| engine.state.nodes.contains_key(&place.address))
    {
        engine.emit(Event::Ended(Ending::Cancelled));
    } else {
        give_up_interrupted_cleanup(engine);
        engine.emit(Event::Cancelled);
        engine.emit(Event::Resumed(owner));
    }
    Ok(())
}

/// A sub-pipeline's `finally` goes on in a cancelled run, but a command in it must not run twice.
fn give_up_interrupted_cleanup(engine: &mut Engine) {
    for Halt { at, cause, error } in engine.state.halts.clone() {
        if cause == HaltCause::Interruption
            && let Some(place) = engine.locate(&at)
            && place.is_cleanup()
        {
            outcome::fault(engine, &place, Origin::Definition, &error, None);
        }
    }
}

/// Redoes or skips the failures at and inside `point`, and judges afresh what they made skip.
fn take_up_failures(engine: &mut Engine, point: &Address, skips: bool) {
    let nodes = engine.state.at_and_inside(point);
    let is_due = |node: &StepState| node.is_failure() || node.is_provisional();
    let due: Vec<_> = nodes.filter(|(at, node)| is_due(node) && !is_hidden(engine, at)).collect();
    // To go back before what it skips could lead to the same failure again, and so for ever.
    let order = |at| engine.view().order_of(at);
    let causes =
        due.iter().filter(|(_, node)| skips && node.is_failure() && !node.is_child_failure());
    let first_skipped = causes.map(|(at, _)| order(at)).min();
    let due = due.iter().filter(|(at, node)| node.is_failure() || Some(order(at)) > first_skipped);
    for at in Vec::from_iter(due.map(|(at, _)| (*at).clone())) {
        let Some(node) = engine.state.nodes.get(&at).filter(|node| is_due(node)).cloned() else {
            continue;
        };
        let Some(place) = engine.locate(&at) else { continue };
        if is_hidden(engine, &at) {
            continue;
        }
        let attempts = if node.is_failure() && !skips { Allowance::Fresh } else { Allowance::Kept };
        reopen(engine, &at.parent(), attempts);
        // What was undone must be done again, finished steps included.
        if node.is_child_failure() && !node.is_undone {
            reopen(engine, &at, attempts);
        } else if node.is_failure() && skips {
            outcome::skip_by_user(engine, &place, SKIPPED_FAILURE, Some(node.summary));
        } else {
            outcome::reset(engine, &at);
        }
    }
}

/// True if a group around `at` was skipped or allowed to fail.
pub fn is_hidden(engine: &Engine, at: &Address) -> bool {
    engine.state.has_group_around(at, StepState::hides_failures)
}

/// Has the walk enter this group again, and so the groups around it.
pub fn reopen(engine: &mut Engine, group: &Address, attempts: Allowance) {
    for at in [group.clone()].into_iter().chain(group.ancestors()) {
        let Some(node) = engine.state.nodes.get(&at) else { continue };
        let is_left = node.outcome.is_some() || node.stage != Stage::Working;
        match attempts {
            // Its finished steps have been put back, so they must be done again.
            _ if node.is_undone => outcome::reset(engine, &at),
            Allowance::Fresh if is_left || node.retries > 0 => engine.emit(Event::Reopened(at)),
            Allowance::Kept if is_left => engine.emit(Event::Reentered(at)),
            _ => {}
        }
    }
}

/// A step that has done nothing yet begins again, under the guards that the file has now.
fn forget_unstarted(engine: &mut Engine) {
    let is_unstarted = |(at, node): &(&Address, &StepState)| {
        node.is_untried()
            && node.each.is_none()
            && at.item_index().is_none()
            && !engine.state.has_nodes_inside(at)
    };
    let unstarted: Vec<_> =
        engine.state.nodes.iter().filter(is_unstarted).map(|(at, _)| at.clone()).collect();
    for at in unstarted {
        engine.emit(Event::Reset(at));
    }
}
