//! Agent work that the helper gives to a process of its own.

use std::rc::Rc;

use super::{Answer, Turn, answer, outcome, ticket, watch};
use crate::engine::request::INTERRUPTED;
use crate::engine::view::fill;
use crate::engine::view::variables;
use crate::engine::walk::Flow;
use crate::engine::walk::place::{Guard, Place};
use crate::engine::{
    AgentResult, Engine, Event, HaltCause, Job, Notice, Origin, Said, State, Task, Ticket, Usage,
    Work,
};
use crate::error::{Error, Result};
use crate::expr::Field;

pub const DEFAULT_TIMEOUT_MS: u64 = 3_600_000;
/// How often an agent is started before it is given up, if its answer is refused or it cannot work.
const MOST_STARTS: u32 = 3;
const LONGEST_DELAY_MS: u64 = 600_000;
/// Longer than the five hours after which a subscription's limit is lifted.
const WAIT_UNDER_RUN_MS: u64 = 6 * 3_600_000;
/// An agent's shell tool gives a call about two minutes.
const WAIT_IN_A_CONVERSATION_MS: u64 = 64_000;

/// After this many rate limits in a row: 1 s, then twice as long each time.
fn delay_ms(rate_limits: u32) -> u64 {
    rate_limits
        .checked_sub(1)
        .map_or(0, |doublings| (1000 << doublings.min(20)).min(LONGEST_DELAY_MS))
}

fn spent_budget(state: &State) -> Option<String> {
    let (settings, usage) = (&state.settings, state.usage);
    let (cost, tokens) = (usage.cost_usd.unwrap_or(0.0), usage.tokens().unwrap_or(0));
    if let Some(most) = settings.max_cost_usd.filter(|most| cost >= *most) {
        return Some(format!(
            "the run has cost ${cost:.2}, and its limit is ${most}. Resume with a higher --max-cost"
        ));
    }
    let most = settings.max_tokens.filter(|most| tokens >= *most)?;
    Some(format!(
        "the run has used {tokens} tokens, and its limit is {most}. Resume with a higher --max-tokens"
    ))
}

pub fn start<'a>(engine: &mut Engine<'a>, place: &Rc<Place<'a>>, work: Work, guard: Guard) -> Turn {
    let at = place.address.clone();
    let ticket =
        Ticket { judges: guard.judges, is_delegated: true, ..Ticket::new(at.clone(), work) };
    if let Err(why) = fill::check_templates(engine.view(), place, &ticket) {
        outcome::fault(engine, place, Origin::Definition, &why, None);
        return Turn::Again;
    }
    if let Some(why) = spent_budget(engine.state) {
        outcome::halt(engine, &at, HaltCause::Agent, &why);
        return Turn::Again;
    }
    ticket::renew_cleanup(engine, place);
    if !engine.grant.covers(&at, Work::Agent) {
        engine.walk.wait_for_grant(&at, Work::Agent);
        return Turn::Yield(Flow::Waiting);
    }
    watch::look(engine);
    let rate_limits = engine.state.nodes.get(&at).map_or(0, |node| node.starts.rate_limits);
    // On any other body, `timeout` is for the command.
    let timeout_ms =
        if place.step.body.is_agent_work() { place.step.modifiers.timeout_ms } else { None };
    let job = Job {
        ticket: ticket::issue(engine, ticket),
        at,
        task: Task::Agent {
            name: place.agent(),
            model: place.inherited(|modifiers| modifiers.model.clone()),
            is_read: work == Work::Items
                || place.is_read()
                || place.list.file.reads(&place.step.name, Field::Summary),
        },
        folder: None,
        env: variables::run_variables(engine.view()),
        timeout_ms: Some(timeout_ms.unwrap_or(DEFAULT_TIMEOUT_MS)),
        delay_ms: delay_ms(rate_limits),
    };
    engine.effects.jobs.push(job);
    Turn::Yield(Flow::Waiting)
}

pub fn finish(engine: &mut Engine, number: u32, result: AgentResult) -> Result<()> {
    let Some((ticket, place)) = ticket::close_job(engine, number) else { return Ok(()) };
    let AgentResult { said, usage, transcript } = result;
    engine.emit(Event::Used { at: ticket.at.clone(), usage, transcript });
    match said {
        Said::Interrupted => {
            outcome::halt(engine, &ticket.at, HaltCause::Interruption, INTERRUPTED)
        }
        Said::Verdict(verdict) => {
            take_verdict(engine, &ticket, &place, verdict)?;
            require_measure(engine, &place, usage);
        }
        Said::NoVerdict(why) => {
            answer::apply(engine, &ticket, &place, &Answer::Fail(why))?;
            require_measure(engine, &place, usage);
        }
        Said::Limited(words) => wait(engine, &place, &words),
        Said::CouldNotWork(words) => start_again(engine, &place, &words),
    }
    stop_waiting_if_spent(engine);
    Ok(())
}

/// An agent that waits out a limit was admitted before the budget was spent. A halt withdraws it.
fn stop_waiting_if_spent(engine: &mut Engine) {
    let state = &*engine.state;
    let was_limited = |ticket: &&Ticket| {
        let node = state.nodes.get(&ticket.at);
        ticket.is_delegated && node.is_some_and(|node| node.starts.rate_limits > 0)
    };
    if state.halts.is_empty()
        && let Some(why) = spent_budget(state)
        && let Some(at) = state.tickets.values().find(was_limited).map(|ticket| ticket.at.clone())
    {
        outcome::halt(engine, &at, HaltCause::Agent, &why);
    }
}

fn take_verdict<'a>(
    engine: &mut Engine<'a>,
    ticket: &Ticket,
    place: &Rc<Place<'a>>,
    verdict: Answer,
) -> Result<()> {
    let verdict = match verdict {
        Answer::Done(_) if ticket.work == Work::Gate => Answer::Go,
        Answer::Skip { reason, .. } if !ticket.judges => Answer::Fail(format!(
            "the agent skipped a step that has no condition to be false: {reason}"
        )),
        verdict => verdict,
    };
    let (failure, may_ask_again) = match answer::apply(engine, ticket, place, &verdict) {
        Err(Error::BrokenContract { reasons }) => {
            (format!("the output does not fit its schema: {reasons}"), true)
        }
        // Another attempt would do the work, though its condition may be false.
        Err(Error::LeavesBreach { breach }) => {
            let detail = outcome::overflow(engine, &breach);
            outcome::fault(engine, place, Origin::Definition, &breach, detail);
            return Ok(());
        }
        Err(Error::NoList) => ("the answer has no list of items".into(), true),
        Err(why @ (Error::OutputTooLarge | Error::BadItems { .. })) => (why.to_string(), false),
        applied => return applied,
    };
    let misreports = engine.state.nodes.get(&ticket.at).map_or(0, |node| node.starts.misreports);
    if may_ask_again && misreports + 1 < MOST_STARTS {
        let reasons = outcome::masked_detail(engine, &failure);
        engine.emit(Event::Misreported { at: ticket.at.clone(), reasons });
        return Ok(());
    }
    answer::apply(engine, ticket, place, &Answer::Fail(failure))
}

fn start_again(engine: &mut Engine, place: &Place, words: &str) {
    let at = place.address.clone();
    engine.emit(Event::Stalled { at: at.clone(), is_limited: false });
    if engine.state.nodes.get(&at).is_some_and(|node| node.starts.breakdowns >= MOST_STARTS) {
        let error = format!("the agent could not work, {MOST_STARTS} times in a row: {words}");
        return outcome::halt(engine, &at, HaltCause::Agent, &error);
    }
    let words = outcome::masked_line(engine, words);
    engine.tell(Notice::Restarting { at, words });
}

fn wait(engine: &mut Engine, place: &Place, words: &str) {
    let at = place.address.clone();
    engine.emit(Event::Stalled { at: at.clone(), is_limited: true });
    let rate_limits = engine.state.nodes.get(&at).map_or(1, |node| node.starts.rate_limits);
    let bound_ms =
        if engine.grant.is_alone() { WAIT_UNDER_RUN_MS } else { WAIT_IN_A_CONVERSATION_MS };
    if (1..=rate_limits).map(delay_ms).sum::<u64>() > bound_ms {
        let error =
            format!("the agent is still over its limit; resume once that is lifted: {words}");
        return outcome::halt(engine, &at, HaltCause::Agent, &error);
    }
    let words = outcome::masked_line(engine, words);
    engine.tell(Notice::Waiting { at, words, delay_ms: delay_ms(rate_limits), bound_ms });
}

/// A budget that cannot be measured would never be found spent.
fn require_measure(engine: &mut Engine, place: &Place, usage: Usage) {
    let settings = &engine.state.settings;
    let (measure, flag) = if settings.max_cost_usd.is_some() && usage.cost_usd.is_none() {
        ("cost", "--max-cost")
    } else if settings.max_tokens.is_some() && usage.tokens().is_none() {
        ("tokens", "--max-tokens")
    } else {
        return;
    };
    let error = format!(
        "the agent did not report its {measure}, so {flag} cannot hold. Its work is kept; resume with `{flag} none`"
    );
    outcome::halt(engine, &place.address, HaltCause::Agent, &error);
}
