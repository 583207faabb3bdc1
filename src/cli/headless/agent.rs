//! Which program does the agent's work, and whether a run needs one.

use crate::definition::{Body, Step};
use crate::drive::agents::AGENTS;
use crate::engine::{Address, KnownParams, Outcome, State};
use crate::error::{Error, Result};
use crate::store::BoundPipeline;
use crate::sys::programs::find_program;
use crate::text::shell_word;

/// The shell command that takes a task on its standard input.
pub fn command(agent: &str, flags: &[String]) -> Result<String> {
    let command = match AGENTS.iter().find(|(name, _)| *name == agent) {
        Some((name, _)) if find_program(name).is_none() => {
            return Err(Error::AgentNotFound { name: agent.into() });
        }
        Some((name, headless)) => format!("{name} {headless}"),
        None => agent.into(),
    };
    Ok(flags.iter().fold(command, |command, flag| format!("{command} {}", shell_word(flag))))
}

/// Refuses a run that may reach an agent's work with no agent to do it.
pub fn require(has_agent: bool, edit: &BoundPipeline, state: Option<&State>) -> Result<()> {
    let params = KnownParams { pipeline: &edit.pipeline, arguments: &edit.params };
    let mut steps = edit.pipeline.top_steps().filter(|_| !has_agent);
    match steps.find_map(|step| agent_work(step, &Address::ROOT, Some(&params), state)) {
        Some(at) => Err(Error::NeedsAgent { step: at.to_string() }),
        None => Ok(()),
    }
}

fn agent_work(
    step: &Step,
    group: &Address,
    params: Option<&KnownParams>,
    state: Option<&State>,
) -> Option<Address> {
    let at = group.child(&step.name);
    let outcome = state.and_then(|state| state.nodes.get(&at)?.outcome);
    let is_settled = matches!(
        outcome,
        Some(
            Outcome::Completed
                | Outcome::Failed { expected: true }
                | Outcome::Skipped { provisional: false, .. }
        )
    );
    let is_ruled_out = step
        .modifiers
        .when
        .as_ref()
        .zip(params)
        .is_some_and(|(when, params)| matches!(when.holds(params), Ok(false)));
    if is_settled || is_ruled_out {
        return None;
    }
    if step.body.is_agent_work() || step.modifiers.condition.is_some() {
        return Some(at);
    }
    let params = params.filter(|_| !matches!(step.body, Body::Pipeline { .. }));
    // A group that tries again redoes its finished children too.
    let state = state.filter(|_| step.modifiers.attempts == 1);
    let (steps, finally) = step.body.children();
    steps.iter().chain(finally).find_map(|child| agent_work(child, &at, params, state))
}
