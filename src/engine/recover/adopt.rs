//! Takes in a run of which only a state file is left.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::resume::SKIPPED_FAILURE;
use crate::definition::Mode;
use crate::engine::record::is_default;
use crate::engine::record::output::Form;
use crate::engine::walk::place::{List, Place};
use crate::engine::work::{NO_SUMMARY, outcome};
use crate::engine::{
    Address, Blob, Engine, Event, HaltCause, Origin, Outcome, Output, Settings, Snapshot, Standing,
    StepState, Usage, View, Worktree,
};

/// What a state file holds beside its rows, so that going on from it gets past no guard, question or limit.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Recovery {
    #[serde(skip_serializing_if = "is_default")]
    pub mode: Option<Mode>,
    #[serde(skip_serializing_if = "is_default")]
    pub worktree: Option<Worktree>,
    #[serde(skip_serializing_if = "is_default")]
    settings: Settings,
    #[serde(skip_serializing_if = "is_default")]
    usage: Usage,
    #[serde(skip_serializing_if = "is_default")]
    is_cancelled: bool,
    /// Its files are lost with the run, which the engine then finds as it would any lost snapshot.
    #[serde(skip_serializing_if = "is_default")]
    snapshot: Option<Snapshot>,
    /// For the finished steps that have no row, or whose row does not say it all.
    #[serde(skip_serializing_if = "is_default")]
    ends: BTreeMap<Address, StepEnd>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct StepEnd {
    outcome: Outcome,
    #[serde(default, skip_serializing_if = "is_default")]
    stops: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    is_skipped_failure: bool,
}

impl Recovery {
    pub fn of(view: View) -> Self {
        let (state, mut ends) = (view.state, BTreeMap::new());
        let end = |at: &Address, node: &StepState| {
            let (stops, is_skipped_failure) = (node.stops, node.is_skipped_failure());
            Some((at.clone(), StepEnd { outcome: node.outcome?, stops, is_skipped_failure }))
        };
        for (index, step) in view.pipeline.top_steps().enumerate() {
            let Some((at, node)) = state.nodes.get_key_value(step.name.as_str()) else { continue };
            if node.outcome.is_none() || node.is_failure() {
                continue;
            }
            let is_finally = index >= view.pipeline.steps.len();
            if is_finally || node.stops || node.has_waived_recheck || !node.is_completed() {
                ends.extend(end(at, node));
            }
            if step.body.is_group() || node.each.is_some() {
                let steps = state.inside(at).filter(|(inner, node)| {
                    !inner.as_str().contains('[') || node.is_skipped_failure()
                });
                ends.extend(steps.filter_map(|(inner, node)| end(inner, node)));
            }
        }
        let home = state.watched.home.clone();
        Self {
            mode: state.start.mode,
            worktree: state.start.worktree.clone(),
            settings: state.settings.clone(),
            usage: state.usage,
            is_cancelled: state.cancelled,
            snapshot: (state.watched.latest.clone()).map(|latest| Snapshot {
                branch: home.branch,
                commit: home.commit,
                ..latest
            }),
            ends,
        }
    }

    pub fn is_empty(&self) -> bool {
        is_default(self)
    }
}

pub fn adopt(engine: &mut Engine, rows: &[(String, Standing)], recovery: &Recovery) {
    engine.configure(recovery.settings.clone());
    if !is_default(&recovery.usage) {
        engine.emit(Event::Used {
            at: Address::ROOT,
            usage: recovery.usage,
            transcript: Blob::Lost,
        });
    }
    if let Some(snapshot) = recovery.snapshot.clone() {
        engine.emit(Event::Seen { snapshot, is_astray: false });
    }
    for (name, standing) in rows {
        if let Some(place) = engine.locate(&name.as_str().into()) {
            adopt_row(engine, &place, standing);
        }
    }
    for (at, &StepEnd { outcome, stops, is_skipped_failure }) in &recovery.ends {
        let Some(place) = engine.locate(at) else { continue };
        if !engine.state.nodes.contains_key(at) {
            engine.emit(Event::Begun(at.clone()));
            lose_output(engine, &place, NO_SUMMARY);
        }
        if is_skipped_failure && outcome == Outcome::Completed {
            engine.emit(Event::Checked { at: at.clone(), code: 0, is_waived: true });
        } else if is_skipped_failure {
            outcome::fault(engine, &place, Origin::Work, SKIPPED_FAILURE, None);
        }
        engine.emit(Event::Finished { at: at.clone(), outcome, stops });
    }
    if recovery.is_cancelled {
        engine.emit(Event::Cancelled);
    }
    pause_at_next_step(engine);
    engine.emit(Event::Adopted);
    engine.effects.notices.clear();
}

fn lose_output(engine: &mut Engine, place: &Place, summary: &str) {
    let form = if place.step.body.is_agent_work() { Form::Prose } else { Form::Stdout };
    outcome::produce(engine, place, summary, Some(Output { blob: Blob::Lost, form, items: None }));
}

fn adopt_row(engine: &mut Engine, place: &Place, standing: &Standing) {
    let at = place.address.clone();
    if *standing != Standing::Pending {
        engine.emit(Event::Begun(at.clone()));
    }
    match standing {
        Standing::Completed(summary) => {
            lose_output(engine, place, summary);
            engine.emit(Event::Finished { at, outcome: Outcome::Completed, stops: false });
        }
        Standing::Skipped(reason) => outcome::skip_by_user(engine, place, reason, None),
        Standing::Failed(error) => {
            let expected = place.expects_failure();
            outcome::fault(engine, place, Origin::Work, error, None);
            let outcome = Outcome::Failed { expected };
            engine.emit(Event::Finished { at: at.clone(), outcome, stops: false });
            if !expected {
                outcome::halt(engine, &at, HaltCause::Failure, error);
            }
        }
        Standing::Running => {
            outcome::halt(engine, &at, HaltCause::Interruption, "its result was never recorded")
        }
        Standing::Paused | Standing::Pending => {}
    }
}

fn pause_at_next_step(engine: &mut Engine) {
    let state = &*engine.state;
    let has_stopped =
        state.cancelled || state.nodes.iter().any(|(at, node)| node.stops && at.parent().is_root());
    let next = List::top(engine.pipeline).places_to_end(0).find(|place| {
        (place.list.is_finally || !has_stopped) && !state.nodes.contains_key(&place.address)
    });
    if state.halts.is_empty()
        && let Some(next) = next
    {
        engine.emit(Event::Begun(next.address.clone()));
        outcome::halt(engine, &next.address, HaltCause::Pause, "it was left before this step");
    }
}
