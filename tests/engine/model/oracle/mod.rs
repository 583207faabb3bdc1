//! Holds each event against the rules, knowing only the sketch and what the test itself has done.

mod deeds;
mod ends;
mod files;
mod starts;

use std::collections::{BTreeMap, BTreeSet};

pub use deeds::fits;
use pipeline_helper::engine::{
    Ending, Event, Halt, HaltCause, Job, Resumption, Task, Ticket, Work,
};

use self::files::{Project, Witness};
use super::ledger::{End, Entry, Excuse, Ledger, addresses, continues, precedes};
use super::sketch::{Items, Level, Sketch, is_within};
use crate::checkout::Tree;

#[derive(Default)]
pub struct Oracle {
    ledger: Ledger,
    pub open: BTreeMap<u32, Ticket>,
    last_ticket: u32,
    /// From `--auto` or `--confirm` at the start.
    pub confirms: Option<bool>,
    pub is_waived: bool,
    pub is_halted: bool,
    pub is_cancelled: bool,
    pub ending: Option<Ending>,
    is_edited: bool,
    /// The helper starts every agent.
    pub is_alone: bool,
    pub is_fresh: bool,
    pub most_tokens: Option<u64>,
    tokens: u64,
    pub project: Project,
    pub witness: Witness,
    /// The branch that the run belongs on.
    home: Option<&'static str>,
    /// Work that had died when the user changed files, and still answers for that.
    cut_off_doers: Vec<String>,
    successes: Vec<(String, Tree)>,
    call: Call,
}

/// What holds for the length of one call.
#[derive(Default)]
struct Call {
    resumption: Option<Resumption>,
    /// Steps that gained or lost their `foreach`, and groups that became a piece of work.
    reshaped: BTreeSet<String>,
    /// The user cancelled the cleanup too.
    drops_cleanup: bool,
}

impl Oracle {
    /// `shown` are the jobs that the user has let this call start.
    pub fn check(
        &mut self,
        sketch: &Sketch,
        events: &[Event],
        jobs: &[Job],
        shown: Option<&[String]>,
    ) {
        events.iter().for_each(|event| self.check_event(sketch, event));
        for job in jobs {
            let text = self.check_job(&sketch.levels(job.at.as_str()), job);
            let is_granted =
                shown.is_none_or(|shown| shown.iter().any(|listed| listed.starts_with(&text)));
            assert!(is_granted, "not granted: {job:?}");
        }
        let is_alive = self.ending.is_some() || self.is_halted || !self.open.is_empty();
        assert!(is_alive, "the run waits for nothing");
        self.call = Call::default();
    }

    /// Returns how a list that grants this job begins its line.
    fn check_job(&self, levels: &[Level], job: &Job) -> String {
        let level @ Level { at, step, .. } = levels.last().unwrap();
        let work = self.open[&job.ticket].work;
        match &job.task {
            Task::Command { text, .. } => {
                let is_body = work == Work::Run || !step.verify;
                assert_eq!(*text, step.command(if is_body { "run" } else { "verify" }));
                assert_eq!(job.folder.is_some(), levels.iter().any(|level| level.step.cwd));
                if work == Work::Run && step.confirm == Some(true) && !level.is_item() {
                    let (shown, now) =
                        (self.ledger.0[at].shown.as_ref().unwrap(), &self.project.checkout);
                    let is_as_shown =
                        shown.commit == now.commit && self.witness.is_same_code(shown, now);
                    assert!(is_as_shown, "{at} starts on other code than its question showed");
                }
                text.clone()
            }
            Task::Agent { name, .. } => {
                assert_eq!(name.is_some(), levels.iter().any(|level| level.step.agent));
                assert!(!self.is_over_budget(), "{at} starts an agent with the budget spent");
                assert_eq!(job.delay_ms > 0, self.ledger.0[at].rate_limits > 0, "the wait of {at}");
                assert!(job.timeout_ms.is_some(), "{at} may hang for ever");
                format!("start the agent `codex` for `{}`", step.name)
            }
            Task::Undo { changes, .. } => {
                self.check_undo(level, changes);
                format!("undo the changes of `{}`", step.name)
            }
        }
    }

    fn is_over_budget(&self) -> bool {
        self.most_tokens.is_some_and(|most| self.tokens >= most)
    }

    fn halted(&mut self, sketch: &Sketch, Halt { at, cause, .. }: &Halt) {
        let (at, levels) = (at.as_str(), sketch.levels(at.as_str()));
        let step = levels.last().unwrap().step;
        let entry = self.ledger.0.get(at).cloned().unwrap_or_default();
        let has_cause = match cause {
            HaltCause::Failure => entry.is_failure() && !continues(&levels) && !self.is_cancelled,
            // The waits of a conversation, doubled from one second, pass a minute at the seventh.
            HaltCause::Agent => self.is_halted || self.is_over_budget() || entry.rate_limits >= 7,
            HaltCause::Recheck => {
                self.is_halted
                    || self.witness.rewrites() > 2
                    || step.input.is_some()
                    || step.env.is_some()
            }
            HaltCause::Pause | HaltCause::Interruption => self.is_halted,
        };
        assert!(has_cause, "{at} is no reason to halt");
        if let Some(entry) = self.ledger.0.get_mut(at) {
            entry.fails_recheck |= *cause == HaltCause::Recheck;
        }
        self.is_halted = true;
    }

    fn check_event(&mut self, sketch: &Sketch, event: &Event) {
        match event {
            Event::Begun(at) => self.begun(sketch, &sketch.levels(at.as_str())),
            Event::Listed { at, items } => {
                let entry = self.ledger.entry(at.as_str());
                assert_eq!(entry.items.replace(items.count), None, "{at} is listed twice");
                if let Some(Items::List(count)) =
                    sketch.levels(at.as_str()).pop().unwrap().step.foreach
                {
                    assert_eq!(items.count, count);
                }
            }
            Event::Opened { number, ticket } => {
                assert!(*number > self.last_ticket, "ticket {number} is used again");
                self.opened(sketch, &sketch.levels(ticket.at.as_str()), ticket);
                self.last_ticket = *number;
                self.witness.note_opening(*number, &self.project.checkout);
                self.open.insert(*number, ticket.clone());
            }
            Event::Closed { number, .. } => {
                let withdrawn = self.open.remove(number);
                assert!(withdrawn.is_none_or(|ticket| ticket.work == Work::ExecGate));
            }
            Event::Produced { at, .. } => self.ledger.entry(at.as_str()).is_past_guard = true,
            Event::Faulted { at, origin, .. } => self.faulted(&sketch.levels(at.as_str()), *origin),
            Event::Reused { at, .. } => {
                self.check_reuse(sketch.levels(at.as_str()).last().unwrap());
                self.ledger.entry(at.as_str()).is_worked = true;
            }
            Event::Undone(at) => self.ledger.entry(at.as_str()).is_undone = true,
            Event::Admitted => {
                self.ledger.0.values_mut().for_each(|entry| entry.is_outdated = entry.is_verified)
            }
            Event::Retried(at) => self.retried(sketch.levels(at.as_str()).last().unwrap()),
            Event::Finished { at, outcome, .. } => {
                self.finished(sketch, &sketch.levels(at.as_str()), *outcome)
            }
            Event::Halted(halt) => self.halted(sketch, halt),
            Event::Reset(at) => self.reset(sketch, &sketch.levels(at.as_str())),
            Event::Reopened(at) | Event::Reentered(at) => {
                assert!(self.call.resumption.is_some(), "{at} is reopened unasked");
                let is_fresh = matches!(event, Event::Reopened(_));
                assert!(!is_fresh || self.call.resumption != Some(Resumption::Skip));
                let entry = self.ledger.entry(at.as_str());
                assert!(!entry.is_undone, "{at} goes on with its work undone");
                entry.begin_attempt(if is_fresh { 0 } else { entry.retries });
            }
            Event::Refreshed(at) => {
                assert!(
                    self.is_edited && self.call.resumption.is_some(),
                    "{at} is refreshed unasked"
                );
                // The items of a step that has lost its loop are forgotten already.
                if let Some(entry) = self.ledger.0.get_mut(at.as_str()) {
                    entry.retries = 0;
                    entry.is_verified &= entry.end.is_some();
                }
            }
            Event::Ended(ending) => self.ended(sketch, *ending),
            _ => {}
        }
    }

    fn has_open_inside(&self, scope: &str) -> bool {
        self.open_work().any(|ticket| is_within(ticket.at.as_str(), scope))
    }

    fn open_work(&self) -> impl Iterator<Item = &Ticket> {
        self.open.values().filter(|ticket| !matches!(ticket.work, Work::ExecGate | Work::Recheck))
    }

    /// The engine forgets a step, which may then be done again.
    fn reset(&mut self, sketch: &Sketch, levels: &[Level]) {
        let level @ Level { at, .. } = levels.last().unwrap();
        let entry = self.ledger.0.get(at).cloned().unwrap_or_default();
        let steps = addresses(&level.parent, &level.file.steps);
        let is_under_way = |at: &String| self.ledger.0.get(at).is_some_and(|e| e.end.is_none());
        let is_needed_again =
            level.in_finally && (!self.ledger.are_over(&steps) || steps.iter().any(is_under_way));
        let is_lossless = match entry.end {
            Some(End::Skipped(excuse)) => excuse != Excuse::User,
            Some(end) => end == End::Failed { expected: false },
            None => !entry.is_worked && self.ledger.inside(at).next().is_none(),
        };
        let is_reshaped = self.call.reshaped.contains(at) && entry.end != Some(End::Completed);
        let is_asked = match &self.call.resumption {
            Some(Resumption::From(from)) if follows(sketch, at, from) => true,
            resumption => resumption.is_some() && (is_lossless || is_reshaped || entry.is_undone),
        };
        // A recheck may give a loop other items, until the first has begun.
        let is_listed_again = level.is_loop() && entry.end.is_none() && is_lossless;
        assert!(is_asked || is_needed_again || is_listed_again, "{at} is forgotten unasked");
        self.ledger.forget_inside(at);
        self.ledger.0.remove(at);
        if level.is_item() {
            self.ledger.0.insert(at.clone(), Entry::default());
        }
    }

    /// After `--from`, before the run moves on: nothing of that step or of those after it is left.
    pub fn check_from(&self, sketch: &Sketch, from: &str, events: &[Event]) {
        for at in self.ledger.0.keys().filter(|at| follows(sketch, at, from)) {
            let forgets = |event: &Event| matches!(event, Event::Reset(scope) if is_within(at, scope.as_str()));
            assert!(events.iter().any(forgets), "{at} keeps its result from before {from}");
        }
    }
}

/// Whether `at` is the step `from`, is inside it, or comes after it in some sequence.
fn follows(sketch: &Sketch, at: &str, from: &str) -> bool {
    is_within(at, from) || precedes(&sketch.levels(from), &sketch.levels(at))
}
