//! What the test did, and what must follow from it.

use pipeline_helper::engine::{
    Answer, Event, Exit, Reported, Resumption, Said, Settings, Ticket, Usage, Work,
};

use super::Oracle;
use crate::model::ledger::{End, Excuse, addresses};
use crate::model::sketch::{Sketch, Step};

/// How often an agent is started before it is given up.
const MOST_STARTS: u32 = 3;

/// Whether a `done` holds what its ticket asks for.
pub fn fits(step: &Step, ticket: &Ticket, Reported { output, items, .. }: &Reported) -> bool {
    let output = output.as_deref().unwrap_or_default();
    match ticket.work {
        Work::Items => output.starts_with(b"[") || items.is_some(),
        Work::Ask if output.is_empty() || (step.choices && output != b"[]") => false,
        Work::Agent | Work::Ask => output.starts_with(b"[") || !step.contract,
        _ => false,
    }
}

impl Oracle {
    pub fn started(&mut self, confirms: Option<bool>, settings: &Settings) {
        (self.confirms, self.home) = (confirms, Some(self.project.checkout.branch));
        (self.most_tokens, self.is_fresh) = (settings.max_tokens, settings.is_fresh);
    }

    /// The engine has taken an answer or a resume.
    pub fn admitted(&mut self, accepts_changes: bool) {
        let branch = self.project.checkout.branch;
        let is_astray = self.home.replace(branch).is_some_and(|home| home != branch);
        assert!(accepts_changes || !is_astray, "the run goes on on another branch");
    }

    /// `events` tell whether a Yes was taken.
    pub fn answered(&mut self, sketch: &Sketch, number: u32, answer: &Answer, events: &[Event]) {
        let ticket = self.open.remove(&number).unwrap();
        let (at, levels) = (ticket.at.as_str(), sketch.levels(ticket.at.as_str()));
        let step = levels.last().unwrap().step;
        if matches!(answer, Answer::Go)
            && ticket.asks
            && !self.takes_yes(step, number, &ticket, events)
        {
            return;
        }
        let is_asked_next = !ticket.asks && ticket.work == Work::Gate && self.guard(&levels).1;
        let sees_a_failure = self.ledger.sees_a_failure(&levels);
        let shown = self.witness.at_opening(number).clone();
        if matches!(answer, Answer::Pause) {
            self.is_halted = true;
        }
        if ticket.work == Work::ExecGate {
            return;
        }
        let entry = self.ledger.entry(at);
        match (answer, ticket.work) {
            (Answer::Go, Work::Gate) if is_asked_next => entry.is_judged = true,
            (Answer::Go, Work::Gate) => {
                (entry.is_past_guard, entry.is_approved) = (true, ticket.asks);
                entry.shown = Some(shown);
            }
            (Answer::Go, Work::Review) => entry.is_reviewed = true,
            (Answer::Revise(_), _) => {
                entry.begin_attempt(entry.retries);
                self.ledger.forget_inside(at);
            }
            (Answer::Done(_), Work::Agent | Work::Ask) => {
                (entry.is_past_guard, entry.is_worked) = (true, true)
            }
            (Answer::Fail(_), _) => (entry.is_past_guard, entry.has_fault) = (true, true),
            (Answer::Blocked(_), _) => entry.block(),
            (Answer::Skip { by_user, .. }, _) => {
                let is_judged = ticket.judges && !(ticket.asks && *by_user);
                if is_judged && step.fails {
                    return entry.block();
                }
                entry.excuse = Some(if is_judged { Excuse::Guard } else { Excuse::User });
                entry.is_lost = is_judged && sees_a_failure;
            }
            _ => {}
        }
    }

    fn takes_yes(&self, step: &Step, number: u32, ticket: &Ticket, events: &[Event]) -> bool {
        let is_taken = events.iter().any(|event| {
            matches!(event, Event::Cleared(at) | Event::Approved { at, .. } if *at == ticket.at)
        });
        let (then, now) = (self.witness.at_opening(number), &self.project.checkout);
        let is_about_code = ticket.work == Work::Review || step.confirm == Some(true);
        if is_about_code && is_taken {
            let is_as_shown = then.commit == now.commit && self.witness.is_same_code(then, now);
            assert!(is_as_shown, "a Yes to {} is taken for other code", ticket.at);
        } else if !is_taken {
            let differs = (&then.files, then.commit) != (&now.files, now.commit);
            assert!(is_about_code && differs, "a Yes to {} is not taken", ticket.at);
        }
        is_taken
    }

    pub fn said(&mut self, sketch: &Sketch, number: u32, said: &Said, usage: Usage) {
        let ticket = self.open[&number].clone();
        let step = sketch.levels(ticket.at.as_str()).pop().unwrap().step;
        self.tokens += usage.input_tokens.unwrap_or(0);
        let is_unmeasured = self.most_tokens.is_some() && usage.input_tokens.is_none();
        self.is_halted |= is_unmeasured && matches!(said, Said::Verdict(_) | Said::NoVerdict(_));
        let entry = self.ledger.entry(ticket.at.as_str());
        entry.breakdowns =
            if matches!(said, Said::CouldNotWork(_)) { entry.breakdowns + 1 } else { 0 };
        self.is_halted |= entry.breakdowns >= MOST_STARTS;
        entry.has_said_skip = ticket.judges && matches!(said, Said::Verdict(Answer::Skip { .. }));
        let failure = Answer::Fail(String::new());
        let answer = match said {
            Said::Verdict(Answer::Done(_)) if ticket.work == Work::Gate => Some(Answer::Go),
            Said::Verdict(Answer::Done(reported)) if !fits(step, &ticket, reported) => {
                entry.misreports += 1;
                (entry.misreports >= MOST_STARTS).then_some(failure)
            }
            Said::Verdict(Answer::Skip { .. }) if !ticket.judges => Some(failure),
            Said::Verdict(answer) => Some(answer.clone()),
            Said::NoVerdict(_) => Some(failure),
            Said::Limited(_) => {
                entry.rate_limits += 1;
                None
            }
            Said::CouldNotWork(_) => None,
            Said::Interrupted => return self.exited(number, &Exit::Interrupted),
        };
        match answer {
            Some(answer) => self.answered(sketch, number, &answer, &[]),
            None => drop(self.open.remove(&number)),
        }
    }

    /// A recheck of a `run` is held to the step's `output` and `until` too.
    pub fn fails_recheck(&self, sketch: &Sketch, number: u32, stdout: &str) -> bool {
        let Ticket { at, work, .. } = &self.open[&number];
        let step = sketch.levels(at.as_str()).last().unwrap().step;
        let entry = self.ledger.0.get(at.as_str()).filter(|it| it.end == Some(End::Completed));
        let misses = |retries: u32| {
            (step.contract && !stdout.starts_with('[')) || step.until_attempt > Some(retries + 1)
        };
        *work == Work::Recheck && !step.verify && entry.is_some_and(|entry| misses(entry.retries))
    }

    pub fn exited(&mut self, number: u32, exit: &Exit) {
        let ticket = self.open.remove(&number).unwrap();
        let seen = Some(self.witness.seen_by(number, &self.project.checkout));
        if ticket.work == Work::Recheck {
            self.is_halted |= *exit != Exit::Status(0);
            // A group around it may have begun a new round meanwhile.
            let entry = self.ledger.0.get_mut(ticket.at.as_str());
            if let Some(entry) = entry.filter(|_| *exit == Exit::Status(0)) {
                entry.seen = seen;
            }
            return;
        }
        let entry = self.ledger.entry(ticket.at.as_str());
        match (exit, ticket.work) {
            (Exit::Withdrawn, _) | (Exit::Status(0), Work::Undo) => {}
            (Exit::Status(0), Work::Run) => (entry.is_worked, entry.seen) = (true, seen),
            (Exit::Status(0), _) => (entry.is_verified, entry.seen) = (true, seen),
            (Exit::Interrupted, _) | (_, Work::Undo) => {
                (self.is_halted, entry.is_cut_off) = (true, true)
            }
            (Exit::Status(127) | Exit::NotStarted(_), Work::Verify) => {
                (self.is_halted, entry.is_unchecked) = (true, true)
            }
            _ => entry.has_fault = true,
        }
    }

    pub fn edited(&mut self, old: &Sketch, new: &Sketch) {
        let is_loop = |sketch: &Sketch, at| sketch.levels(at).last().unwrap().is_loop();
        let moves = self.ledger.carry_over(old, new);
        let known = moves.iter().filter(|(_, to)| self.ledger.0.contains_key(*to));
        let is_leaf = |sketch: &Sketch, at| sketch.levels(at).last().unwrap().step.is_leaf();
        let reshaped = known.filter(|(from, to)| {
            is_loop(old, from) != is_loop(new, to) || (!is_leaf(old, from) && is_leaf(new, to))
        });
        self.call.reshaped = reshaped.map(|(_, to)| to.clone()).collect();
        self.witness.forgive();
        self.is_edited = true;
    }

    pub fn resumed(&mut self, how: &Resumption) {
        self.call.resumption = Some(how.clone());
        self.take_over();
        for entry in self.ledger.0.values_mut() {
            if std::mem::take(&mut entry.fails_recheck) && *how == Resumption::Skip {
                entry.seen = Some(self.project.checkout.clone());
            }
            entry.is_unchecked = false;
            entry.is_old = entry.end.is_some();
            entry.is_cut_off &= *how == Resumption::Skip;
        }
    }

    pub fn cancelled(&mut self, sketch: &Sketch) {
        let cleanup = addresses("", &sketch.0[0].finally);
        self.call.drops_cleanup =
            self.is_cancelled || cleanup.iter().any(|at| self.ledger.0.contains_key(at));
        (self.is_cancelled, self.home) = (true, None);
        self.take_over();
    }

    pub fn knows(&self, at: &str) -> bool {
        self.ledger.0.contains_key(at)
    }

    fn take_over(&mut self) {
        (self.open, self.is_halted, self.is_waived, self.ending) = Default::default();
        for entry in self.ledger.0.values_mut() {
            (entry.misreports, entry.breakdowns, entry.rate_limits) = (0, 0, 0);
            entry.is_approved = false;
        }
    }
}
