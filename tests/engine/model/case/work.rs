//! The moves of the conversation's agent and of the user: answers, and changes to files.

use pipeline_helper::engine::{Action, Answer, Consent, Event, Reported, Work};
use pipeline_helper::error::Error;

use super::{Case, Permit};
use crate::checkout::{Checkout, TRACKED};
use crate::model::oracle::fits;
use crate::model::sketch::Body;
use crate::support::{consent, done, listed};

pub const OUTPUTS: [&str; 5] = ["[1, 2]", "[\"x\", \"y\", \"z\"]", "[]", "x\ny\n", ""];

/// A refusal because of the files, which `--exec` and `--accept-changes` or a put-back would lift.
pub fn is_about_files(refusal: &Error) -> bool {
    matches!(
        refusal,
        Error::OtherBranch { .. }
            | Error::ProtectedChanged { .. }
            | Error::LimitedChanged { .. }
            | Error::LeavesBreach { .. }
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

    pub(super) fn writes(&mut self, writer: Option<u32>) {
        if let Some(checkout) = self.changed_checkout() {
            self.oracle.wrote(&self.sketch, writer, checkout);
        }
    }

    /// The agent changes files; or puts back those that its action names as a breach.
    pub(super) fn agent_writes(&mut self, number: u32) {
        let breach = Action::of(self.view(), number, 1000).unwrap().limits.breach;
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
        if !self.running.is_empty() || works.contains(&Work::Agent) || works.contains(&Work::Items)
        {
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
        let action = Action::of(self.view(), number, 1000).unwrap();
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
