//! How the helper's own jobs end: commands, agents and undo, or all of them at a kill.

use pipeline_helper::engine::{
    AgentResult, Answer, Blob, Engine, Exit, JobResult, Said, Task, Usage, Work,
};
use pipeline_helper::error::{Error, Result};

use super::work::OUTPUTS;
use super::{Case, Permit};
use crate::support::done;

/// Hands the engine the result of one job.
type Finish = Box<dyn Fn(&mut Engine) -> Result<()>>;

impl Case<'_> {
    /// This job ends, and maybe others in the same instant.
    pub(super) fn finish_jobs(&mut self, first: u32) {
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
        let stdout = self.rng.choice(OUTPUTS).unwrap();
        let is_refused =
            exit == Exit::Status(0) && self.oracle.fails_recheck(&self.sketch, number, stdout);
        self.oracle.exited(number, if is_refused { &Exit::Status(1) } else { &exit });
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
