//! Does the agent's part of a run: gives each action to a fresh process, and each question to the user.

use std::collections::BTreeMap;

use super::console::Console;
use super::verdict;
use crate::drive::{Driver, Watcher};
use crate::engine::{Action, ActionKind, Address, Answer, Blob, Exit, Job, JobResult, RunStatus};
use crate::error::{Error, Result};
use crate::project::Skills;
use crate::render::{progress, task};

/// A fresh agent has room for more of each input than a conversation.
const DATA_BYTES: usize = 40_000;
/// How often an agent is asked before an output that does not fit fails its attempt.
const MOST_ASKS: u32 = 3;

pub struct Session {
    pub driver: Driver,
    pub console: Console,
    agent: Option<String>,
    approvals: Vec<String>,
    skills: Skills,
    tasks: BTreeMap<u32, Task>,
}

struct Task {
    /// Its `condition` and `asks` are cleared as they are met.
    action: Action,
    stage: Stage,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Judging,
    AwaitsUser,
    Working { asks: u32 },
}

impl Session {
    pub fn new(
        driver: Driver,
        console: Console,
        agent: Option<String>,
        approvals: Vec<String>,
    ) -> Self {
        let skills = Skills::of(driver.run.project());
        Self { driver, console, agent, approvals, skills, tasks: BTreeMap::new() }
    }

    /// Returns the step whose approval nobody is there to give, if that is why it stopped.
    pub fn work(&mut self) -> Result<Option<Address>> {
        loop {
            self.console.tick(&mut self.driver);
            if let Some(action) = self.next_action() {
                self.take(action)?;
            } else if !self.driver.is_idle() {
                let results = self.driver.wait(&mut self.console);
                self.receive(results)?;
            } else {
                self.driver.publish();
                let is_waiting = self.driver.run.status() == RunStatus::Waiting;
                let Some((_, Task { action, .. })) = self.tasks.pop_first().filter(|_| is_waiting)
                else {
                    return Ok(None);
                };
                match self.console.ask(&mut self.driver, &action) {
                    None => return Ok(Some(action.heading.at)),
                    Some(Answer::Go) => self.take(Action { asks: false, ..action })?,
                    Some(answer) => self.answer(&action, &answer)?,
                }
            }
        }
    }

    fn next_action(&self) -> Option<Action> {
        let view = self.driver.run.view();
        let mut open = view.open_tickets().filter(|_| view.state.halts.is_empty());
        view.action(open.find(|number| !self.tasks.contains_key(number))?, DATA_BYTES)
    }

    fn answer(&mut self, action: &Action, answer: &Answer) -> Result<()> {
        self.driver.answer(action.number, answer, true, false)
    }

    /// The condition comes first, then the question, then the work.
    fn take(&mut self, action: Action) -> Result<()> {
        let (at, is_gate) = (action.heading.at.as_str(), action.kind == ActionKind::Gate);
        let approval = self
            .approvals
            .iter()
            .position(|step| step == at || at.rsplit('/').next() == Some(step));
        if action.condition.is_some() && (action.asks || is_gate) {
            self.give_to_agent(action, Stage::Judging, None)
        } else if let Some(index) = approval.filter(|_| action.asks) {
            self.approvals.remove(index);
            self.take(Action { asks: false, ..action })
        } else if action.asks {
            self.tasks.insert(action.number, Task { action, stage: Stage::AwaitsUser });
            Ok(())
        } else if is_gate {
            self.answer(&action, &Answer::Go)
        } else {
            self.give_to_agent(action, Stage::Working { asks: 1 }, None)
        }
    }

    fn give_to_agent(&mut self, action: Action, stage: Stage, refusal: Option<&str>) -> Result<()> {
        let (view, at) = (self.driver.run.view(), action.heading.at.clone());
        let Some(command) = self.agent.clone() else {
            return self.answer(
                &action,
                &Answer::Fail(Error::NeedsAgent { step: at.to_string() }.to_string()),
            );
        };
        let text = match stage {
            Stage::Judging => task::judging(view, &action),
            _ => task::working(
                view,
                &action,
                action.skill.as_ref().and_then(|name| self.skills.find(name)).as_deref(),
                refusal,
            ),
        };
        if at.item_index().is_some() {
            self.console.say(&progress::heading(&action.heading));
        }
        let env = vec![("PIPELINE_RUN".into(), self.driver.run.id().into())];
        self.console.mute(action.number);
        self.driver.start_job(&Job {
            ticket: action.number,
            at,
            command,
            env,
            stdin: vec![Blob::Text(text)],
            timeout_ms: None,
        });
        self.tasks.insert(action.number, Task { action, stage });
        Ok(())
    }

    fn receive(&mut self, results: Vec<(u32, JobResult)>) -> Result<()> {
        let mut commands = Vec::new();
        for (number, result) in results {
            match self.tasks.remove(&number).filter(|_| result.exit != Exit::Interrupted) {
                Some(task) => {
                    self.conclude(task, verdict::answer(self.driver.run.view(), &result))?
                }
                None => commands.push((number, result)),
            }
        }
        if commands.is_empty() { Ok(()) } else { self.driver.finish_jobs(commands) }
    }

    fn conclude(&mut self, Task { action, stage }: Task, answer: Answer) -> Result<()> {
        let answer = match answer {
            // After a halt the ticket stays open, for `resume` to take up.
            Answer::Done(_)
                if stage == Stage::Judging && !self.driver.run.state().halts.is_empty() =>
            {
                return Ok(());
            }
            Answer::Done(_) if stage == Stage::Judging => {
                return self.take(Action { condition: None, ..action });
            }
            Answer::Skip { reason, .. } if action.condition.is_none() => Answer::Fail(format!(
                "the agent skipped a step that has no condition to be false: {reason}"
            )),
            answer => answer,
        };
        match (self.answer(&action, &answer), stage) {
            (Err(Error::BrokenContract { reasons }), Stage::Working { asks })
                if asks < MOST_ASKS =>
            {
                self.give_to_agent(action, Stage::Working { asks: asks + 1 }, Some(&reasons))
            }
            (Err(Error::BrokenContract { reasons }), _) => self.answer(
                &action,
                &Answer::Fail(format!("the output does not fit its schema: {reasons}")),
            ),
            (Err(why @ (Error::OutputTooLarge | Error::TooManyItems)), _) => {
                self.answer(&action, &Answer::Fail(why.to_string()))
            }
            (answered, _) => answered,
        }
    }
}
