//! Guard: whether the step is done at all. `depends_on`, `when`, `condition`, `otherwise` and `foreach`.

use std::rc::Rc;

use super::{Turn, approve, outcome, ticket};
use crate::definition::{Items, Otherwise};
use crate::engine::walk::place::{Guard, Place};
use crate::engine::walk::{hold, items};
use crate::engine::{Address, Engine, Event, Notice, Origin, Outcome, Work};
use crate::error::Result;
use crate::expr::{Expression, Field, Root};

/// The guards that need no agent are judged as the step begins.
pub fn begin<'a>(engine: &mut Engine<'a>, place: &Rc<Place<'a>>) -> Result<Turn> {
    if let Some(flow) = hold(engine, place) {
        return Ok(Turn::Yield(flow));
    }
    engine.emit(Event::Begun(place.address.clone()));
    if place.item.is_some() {
        return Ok(Turn::Again);
    }
    engine.tell(Notice::Step(engine.view().heading_of(place)));
    let modifiers = &place.step.modifiers;
    if let Some(reason) = modifiers.depends_on.iter().find_map(|name| unmet(engine, place, name)) {
        let outcome = skipped(engine, place, true);
        outcome::skip(engine, place, &reason, None, outcome, false);
    } else if let Some(when) = &modifiers.when {
        match when.holds(&engine.view().guard_values(place)) {
            Ok(true) => {}
            Ok(false) => {
                let is_by_a_failure = reads_a_failure(engine, place, when);
                refuse(engine, place, &when.source, None, is_by_a_failure);
            }
            Err(why) => {
                outcome::fault(engine, place, Origin::Definition, &format!("when: {why}"), None)
            }
        }
    }
    Ok(Turn::Again)
}

/// A condition that cannot go out with the question or the work; then the items, which the question shows.
pub fn phase<'a>(engine: &mut Engine<'a>, place: &Rc<Place<'a>>) -> Result<Turn> {
    let node = engine.state.nodes.get(&place.address);
    let guard = place.guard(engine.state, node);
    let is_unlisted = place.is_loop() && node.is_some_and(|node| node.each.is_none());
    let has_own_agent =
        engine.grant.is_alone() && !approve::goes_with_the_work(engine, place, guard);
    let is_judged_first = guard.judges && (is_unlisted || has_own_agent);
    if !is_judged_first && !is_unlisted {
        return Ok(Turn::Pass);
    }
    if let Some(flow) = hold(engine, place) {
        return Ok(Turn::Yield(flow));
    }
    match &place.step.modifiers.foreach {
        Some(source) if !is_judged_first => items::list(engine, place, source)?,
        _ => ticket::give_to_agent(engine, place, Work::Gate, Guard { judges: true, asks: false }),
    }
    Ok(Turn::Again)
}

/// This step has a new output, so a step that has only passed its guard by the old one begins again.
pub fn judge_again_by(engine: &mut Engine, renewed: &Address) {
    let state = &*engine.state;
    let reads_it = |place: &Place, expression: &Expression| {
        expression.paths().into_iter().any(|path| {
            matches!(&path.root, Root::Step(name, Field::Output) if place.resolve(name) == *renewed)
        })
    };
    let unstarted = state.nodes.iter().filter(|(at, node)| {
        node.is_untried() && !state.has_ticket(at) && !state.has_nodes_inside(at)
    });
    let places = unstarted.filter_map(|(at, _)| engine.locate(at));
    let guarded = places.filter(|place| {
        let modifiers = &place.step.modifiers;
        let has_its_items = match &modifiers.foreach {
            Some(Items::Step(name)) => place.resolve(name) == *renewed,
            Some(Items::Expression(items)) => reads_it(place, items),
            Some(Items::List(_)) | None => false,
        };
        let is_decided = modifiers.when.as_ref().is_some_and(|when| reads_it(place, when));
        place.item.is_none() && (has_its_items || is_decided)
    });
    for place in Vec::from_iter(guarded) {
        outcome::reset(engine, &place.address);
    }
}

/// The agent has judged the condition false. What it went by is not known, so any failure in sight counts.
pub fn refuse_by_condition(engine: &mut Engine, place: &Place, reason: &str) {
    let condition = place.step.modifiers.condition.as_ref();
    let condition = condition.map(|text| text.preview(&engine.view().guard_values(place)));
    let condition = format!("\"{}\"", condition.unwrap_or_default().trim());
    let (reason, is_by_a_failure) =
        (outcome::masked_detail(engine, reason), follows_a_failure(engine, place));
    refuse(engine, place, &condition, Some(reason), is_by_a_failure);
}

fn refuse(
    engine: &mut Engine,
    place: &Place,
    guard: &str,
    detail: Option<String>,
    is_by_a_failure: bool,
) {
    let (reason, otherwise) =
        (format!("Condition not met: {guard}"), place.step.modifiers.otherwise);
    if otherwise == Otherwise::Fail {
        let values = engine.view().guard_values(place);
        let when = place.step.modifiers.when.iter().flat_map(|when| when.explain(&values)).take(8);
        let detail = detail.unwrap_or_else(|| Vec::from_iter(when).join("\n"));
        let detail = Some(detail).filter(|detail| !detail.is_empty());
        return outcome::fault(engine, place, Origin::Blocked, &reason, detail);
    }
    let outcome = skipped(engine, place, is_by_a_failure);
    outcome::skip(engine, place, &reason, detail, outcome, otherwise == Otherwise::Stop);
}

pub fn skip_empty_loop(engine: &mut Engine, place: &Place, reason: &str) {
    let is_by_a_failure = match &place.step.modifiers.foreach {
        Some(Items::Step(name)) => unmet(engine, place, name).is_some(),
        Some(Items::Expression(items)) => reads_a_failure(engine, place, items),
        Some(Items::List(_)) | None => false,
    };
    let outcome = skipped(engine, place, is_by_a_failure);
    outcome::skip(engine, place, reason, None, outcome, false);
}

fn skipped(engine: &Engine, place: &Place, is_by_a_failure: bool) -> Outcome {
    Outcome::Skipped { blocked: is_by_a_failure, provisional: follows_a_failure(engine, place) }
}

fn reads_a_failure(engine: &Engine, place: &Place, expression: &Expression) -> bool {
    expression.paths().into_iter().any(|path| match &path.root {
        Root::Step(name, _) => unmet(engine, place, name).is_some(),
        _ => false,
    })
}

/// Says so if the named step failed, or was kept from its work by a failure.
/// One that never finished shares the fate of the group that kept it from doing so.
fn unmet(engine: &Engine, place: &Place, dependency: &str) -> Option<String> {
    let (state, at) = (&*engine.state, place.resolve(dependency));
    let outcome = |at: &Address| state.nodes.get(at)?.outcome;
    let own = outcome(&at);
    let has_lost_a_step = || {
        let lost = Some(Outcome::Skipped { blocked: true, provisional: true });
        own.is_some() && state.inside(&at).any(|(_, node)| node.outcome == lost)
    };
    let fate = match own.or_else(|| at.ancestors().find_map(|group| outcome(&group)))? {
        Outcome::Failed { .. } => "failed",
        Outcome::Skipped { blocked: true, .. } => "was skipped",
        Outcome::Completed if has_lost_a_step() => "had a step skipped by a failure",
        Outcome::Completed | Outcome::Skipped { .. } => return None,
    };
    let subject = if own.is_some() { "which" } else { "whose group" };
    Some(format!("Depends on {dependency}, {subject} {fate}"))
}

/// True if a step that this one can see has failed. Other items of a loop are out of its sight.
fn follows_a_failure(engine: &Engine, place: &Place) -> bool {
    let mut groups = place.address.ancestors().chain([Address::ROOT]);
    groups.any(|group| engine.state.has_failed_step_in(group))
}
