//! The moves of agents, commands and the user, while a run goes on.

use pipeline_helper::engine::{
    AgentResult, Answer, Blob, Consent, Engine, Event, Exit, JobResult, Reported, Said, Task,
    Usage, Work,
};
use pipeline_helper::error::{Error, Result};

use super::{Case, Permit};
use crate::checkout::{Checkout, TRACKED};
use crate::model::oracle::fits;
use crate::model::sketch::Body;
use crate::support::{consent, done, listed};

const OUTPUTS: [&str; 5] = ["[1, 2]", "[\"x\", \"y\", \"z\"]", "[]", "x\ny\n", ""];

/// Hands the engine the result of one job.
type Finish = Box<dyn Fn(&mut Engine) -> Result<()>>;

/// A refusal because of the files, which `--exec` and `--accept-changes` or a put-back would lift.
pub fn is_about_files(refusal: &Error) -> bool {
    matches!(
        refusal,
        Error::OtherBranch { .. }
            | Error::ProtectedChanged { .. }
            | Error::LimitedChanged { .. }
            | Error::SkipsBreach { .. }
    )
}

impl Case<'_> {
    pub(super) fn work(&mut self) {
        let (number, ticket) = self.rng.choice(&self.oracle.open).unwrap();
        if ticket.is_job() { self.finish_jobs(*number) } else { self.answer(*number) }
    }

    /// The checkout after some change, if this is one of the moves that make one.
    pub(super) fn changed_checkout(&mut self) -> Option<Checkout> {
        if self.rng.u32(..100) >= self.churn {
            return None;
        }
        let mut checkout = self.oracle.project.checkout.clone();
        for _ in 0..self.rng.u32(1..3) {
            match self.rng.u32(..20) {
                0 => checkout.commit += 1,
                1 => checkout.set(self.rng.choice(["src/b", "src/new"]).unwrap(), None),
                2..5 => checkout.edit(self.rng.choice(["src/new", "tests/new"]).unwrap()),
                _ => checkout.edit(self.rng.choice(TRACKED).unwrap()),
            }
        }
        self.story_of(&checkout);
        Some(checkout)
    }

    fn story_of(&mut self, Checkout { files, branch, commit, .. }: &Checkout) {
        self.tell("file change", format!("{files:?} on {branch} at {commit}"));
    }

    fn writes(&mut self, writer: Option<u32>) {
        if let Some(checkout) = self.changed_checkout() {
            self.oracle.wrote(&self.sketch, writer, checkout);
        }
    }

    /// The agent changes files; or puts back those that its action names as a breach.
    fn agent_writes(&mut self, number: u32) {
        let breach = self.view().action(number, 1000).unwrap().limits.breach;
        let Some((_, paths)) = breach.filter(|_| self.rng.bool()) else {
            return self.writes(Some(number));
        };
        let mut checkout = self.oracle.project.checkout.clone();
        for path in paths {
            checkout.set(&path, self.oracle.witness.earlier_version(&path));
        }
        self.story_of(&checkout);
        self.oracle.wrote(&self.sketch, Some(number), checkout);
    }

    /// The user changes files or the branch, unless any work is open.
    pub(super) fn user_writes(&mut self) {
        let works: Vec<_> = self.oracle.open.values().map(|ticket| ticket.work).collect();
        if !self.running.is_empty() || works.contains(&Work::Agent) {
            return;
        }
        if self.rng.u32(..800) < self.churn {
            let mut checkout = self.oracle.project.checkout.clone();
            checkout.branch = if checkout.branch == "main" { "other" } else { "main" };
            self.story_of(&checkout);
            self.oracle.wrote(&self.sketch, None, checkout);
        } else if self.rng.bool() {
            self.writes(None);
        }
    }

    /// A ticket that is used, void, a job's, or not given out yet.
    pub(super) fn stale_answer(&mut self) {
        let number = self.rng.u32(..self.copies.live.last_ticket + 2);
        if self.oracle.open.get(&number).is_none_or(|ticket| ticket.is_job()) {
            let answer = self.any_answer();
            self.tell("stale answer", format!("{number}"));
            let refusal = self.call(&mut Permit::default(), &[], &|engine| {
                engine.answer(number, &answer, consent(true))
            });
            assert!(matches!(refusal, Err(Error::UnknownTicket { .. })));
        }
    }

    fn any_answer(&mut self) -> Answer {
        match self.rng.u32(..13) {
            0..4 => Answer::Fail("it broke".into()),
            4..7 => Answer::Skip { reason: "no need".into(), by_user: self.rng.bool() },
            7 => Answer::Pause,
            8 => Answer::Go,
            9 => Answer::Blocked("it cannot be done".into()),
            10 | 11 => Answer::Revise("shorter".into()),
            _ => Answer::Done(Reported { items: Some(vec!["x".into()]), ..Reported::default() }),
        }
    }

    fn answer(&mut self, number: u32) {
        let ticket = self.oracle.open[&number].clone();
        match ticket.work {
            Work::Agent => self.agent_writes(number),
            _ => self.user_writes(),
        }
        let action = self.view().action(number, 1000).unwrap();
        let answer = match ticket.work {
            Work::Review if self.goes_wrong() => Answer::Revise("shorter".into()),
            _ if self.goes_wrong() => self.any_answer(),
            Work::Gate | Work::ExecGate | Work::Review => Answer::Go,
            _ => done(self.rng.choice(OUTPUTS).unwrap()),
        };
        let accepts_changes = self.rng.u32(..4) == 0;
        let exec = accepts_changes || action.needs_exec != self.goes_wrong();
        let (consent, waives) =
            (Consent { accepts_changes, ..consent(exec) }, self.rng.u32(..20) == 0);
        self.tell(
            "answer",
            format!(
                "{number} {} exec={exec} accept={accepts_changes} auto={waives}",
                answer.verb()
            ),
        );
        let shown = if exec { listed(action) } else { Vec::new() };
        let mut permit = Permit { shown, ..Permit::default() };
        let effects = self.call(&mut permit, &[], &|engine| {
            engine.answer(number, &answer, consent)?;
            if waives {
                engine.waive();
            }
            Ok(())
        });
        let step = self.sketch.levels(ticket.at.as_str()).pop().unwrap().step;
        let is_acceptable = match (&answer, ticket.work) {
            (Answer::Go, Work::Gate) => exec || !(ticket.asks && step.confirm == Some(true)),
            (Answer::Go, Work::ExecGate) => exec,
            (Answer::Go, work) => work == Work::Review,
            (Answer::Done(reported), _) => fits(step, &ticket, reported),
            (Answer::Fail(_), work) => matches!(work, Work::Agent | Work::Items) || ticket.judges,
            (Answer::Skip { .. }, Work::Ask | Work::Review) => false,
            (Answer::Skip { .. }, _) => ticket.judges || ticket.asks,
            (Answer::Pause, _) => true,
            (Answer::Blocked(_), work) => work == Work::Agent,
            (Answer::Revise(_), work) => work == Work::Review && step.body != Body::Run,
        };
        if effects.as_ref().is_err_and(is_about_files) {
            assert!(!self.oracle.witness.is_untouched(), "an answer is refused for no change");
            return self.count("refusal over files");
        }
        assert_eq!(effects.is_ok(), is_acceptable, "whether the answer is accepted");
        let Ok(effects) = effects else { return self.count("refused answer") };
        if !matches!(answer, Answer::Pause) {
            self.oracle.admitted(accepts_changes);
        }
        self.oracle.answered(&self.sketch, number, &answer, &effects.events);
        self.oracle.is_waived |= waives;
        self.check(effects, &permit);
    }

    /// This job ends, and maybe others in the same instant.
    fn finish_jobs(&mut self, first: u32) {
        let mut permit = self.running[&first].1.clone();
        let mut numbers: Vec<_> = self.running.keys().copied().collect();
        numbers.retain(|number| *number == first || self.rng.u32(..3) == 0);
        self.rng.shuffle(&mut numbers);
        for number in numbers.iter().copied() {
            match self.oracle.open[&number].work {
                Work::Agent => self.agent_writes(number),
                Work::Run | Work::Recheck => self.writes(Some(number)),
                Work::Verify if self.rng.u32(..4) == 0 => self.writes(Some(number)),
                _ => {}
            }
        }
        // Files are put back before any of these results is known.
        numbers.sort_by_key(|number| self.oracle.open[number].work != Work::Undo);
        let ends: Vec<_> = numbers.into_iter().map(|number| self.end_job(number)).collect();
        let effects =
            self.call(&mut permit, &[], &|engine| ends.iter().try_for_each(|end| end(engine)));
        self.check(effects.unwrap(), &permit);
    }

    fn end_job(&mut self, number: u32) -> Finish {
        let (job, _) = self.running.remove(&number).unwrap();
        let exit = match job.task {
            Task::Undo { changes, .. } => {
                let (mut checkout, fails) =
                    (self.oracle.project.checkout.clone(), self.goes_wrong());
                let earlier = checkout.clone();
                checkout.undo(&changes[..if fails { changes.len() / 2 } else { changes.len() }]);
                self.tell("undo", format!("{number} fails={fails}"));
                self.oracle.wrote(&self.sketch, Some(number), checkout);
                self.oracle.exited(number, &Exit::Status(fails.into()));
                return Box::new(move |engine| {
                    let result = earlier.clone().undo(&changes);
                    engine.finish_undo(
                        number,
                        if fails { Err(Error::SnapshotLost) } else { Ok(result) },
                    );
                    Ok(())
                });
            }
            Task::Agent { .. } if job.delay_ms > 0 && self.oracle.is_halted => Exit::Withdrawn,
            Task::Agent { .. } if self.goes_wrong() && self.rng.u32(..10) == 0 => Exit::Interrupted,
            Task::Agent { .. } => return self.end_agent(number),
            Task::Command { .. } if self.goes_wrong() => failure(self.rng.u32(..9)),
            Task::Command { .. } => Exit::Status(0),
        };
        self.tell("command result", format!("{number} {exit:?}"));
        self.oracle.exited(number, &exit);
        let stdout = self.rng.choice(OUTPUTS).unwrap();
        Box::new(move |engine| {
            let (stdout, stderr) = (Blob::Text(stdout.into()), Blob::Text("noise".into()));
            engine.finish_job(
                number,
                JobResult { exit: exit.clone(), stdout, stderr, is_cut: false },
            );
            Ok(())
        })
    }

    fn end_agent(&mut self, number: u32) -> Finish {
        // An agent's troubles tend to last.
        if self.outage.1 == 0 && self.goes_wrong() {
            self.outage = (self.rng.u32(1..9), self.rng.choice([1, 1, 1, 3, 8]).unwrap());
        }
        let kind = if self.outage.1 > 0 { self.outage.0 } else { 0 };
        self.outage.1 = self.outage.1.saturating_sub(1);
        let output = self.rng.choice(OUTPUTS).unwrap();
        let said = move || match kind {
            0 => Said::Verdict(done(output)),
            1 => Said::Limited("429".into()),
            2 => Said::CouldNotWork("401".into()),
            3 => Said::NoVerdict("it gave no verdict".into()),
            4 => Said::Verdict(Answer::Blocked("it cannot be done".into())),
            5 => Said::Verdict(Answer::Skip { reason: "no need".into(), by_user: false }),
            6 => Said::Verdict(done("prose")),
            7 => Said::Interrupted,
            _ => Said::Verdict(Answer::Fail("it broke".into())),
        };
        let is_silent = self.goes_wrong() && self.rng.u32(..4) == 0;
        let usage = Usage { input_tokens: (!is_silent).then_some(10), ..Usage::default() };
        self.tell("agent result", format!("{number} {:?} silent={is_silent}", said()));
        self.oracle.said(&self.sketch, number, &said(), usage);
        Box::new(move |engine| {
            let transcript = Blob::Text(String::new());
            engine.finish_agent(number, AgentResult { said: said(), usage, transcript })
        })
    }

    /// The helper is killed, and its jobs with it, each half way. A later call finds them dead.
    pub(super) fn kill(&mut self) {
        let jobs = std::mem::take(&mut self.running);
        let dead: Vec<_> = jobs.keys().copied().collect();
        if dead.is_empty() {
            return;
        }
        self.tell("kill", format!("{dead:?}"));
        for (number, (job, _)) in jobs {
            if let Task::Undo { changes, .. } = job.task {
                let mut checkout = self.oracle.project.checkout.clone();
                checkout.undo(&changes[..self.rng.usize(..=changes.len())]);
                self.count("killed undo");
                self.oracle.wrote(&self.sketch, Some(number), checkout);
            }
        }
        if self.oracle.open.len() == dead.len()
            && let Some(checkout) = self.changed_checkout()
        {
            self.oracle.wrote_after_a_kill(&self.sketch, checkout);
        }
        dead.iter().for_each(|number| self.oracle.exited(*number, &Exit::Interrupted));
        let mut permit = Permit::default();
        let effects = self.call(&mut permit, &dead, &|engine| {
            dead.iter().for_each(|number| engine.interrupt(*number));
            Ok(())
        });
        self.check(effects.unwrap(), &permit);
    }

    pub(super) fn count_events(&mut self, events: &[Event]) {
        for event in events {
            self.count(match event {
                Event::Reused { .. } => "reuse",
                Event::Revised { .. } => "revision",
                Event::Unfolded { .. } => "finished item redone",
                Event::Misreported { .. } => "misreport",
                Event::Admitted => "change from outside",
                Event::Faulted { error, .. } if error.starts_with("changed ") => "breach",
                Event::Opened { ticket, .. } if ticket.work == Work::Recheck => "recheck",
                Event::Opened { ticket, .. } if ticket.work == Work::Ask => "ask",
                _ => continue,
            });
        }
    }
}

fn failure(kind: u32) -> Exit {
    match kind {
        0 => Exit::Interrupted,
        1 => Exit::Status(127),
        2 => Exit::NotStarted("no shell".into()),
        3 => Exit::TimedOut { ms: 5000 },
        4 => Exit::Signal(9),
        _ => Exit::Status(1),
    }
}
