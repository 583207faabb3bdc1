//! Serves what the engine asks for: records it, starts the jobs, and feeds their results back.

use std::io;
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use super::{Crew, undo};
use crate::engine::{
    Address, AgentResult, Answer, Blob, Consent, Effects, Engine, Event, Exit, Grant, Job,
    JobResult, Notice, Said, Task, UndoResult, Usage,
};
use crate::error::Result;
use crate::exec::{Launch, Pool};
use crate::store::{BoundPipeline, NewRun, Run, Runs};

/// The least time between two writes of the state file, and the longest between two calls of `Watcher::tick`.
const TICK: Duration = Duration::from_millis(100);

pub struct Driver {
    // Before `run`, so that processes end before their claims do.
    pool: Pool,
    pub run: Run,
    crew: Crew,
    grant: Grant,
    /// Results that the engine has not had yet.
    finished: Vec<(u32, Finished)>,
    /// What has happened that the user has not been told.
    pub notices: Vec<Notice>,
    /// The tickets that this call opened.
    pub opened: Vec<u32>,
    published: Option<Instant>,
    is_unpublished: bool,
}

enum Finished {
    Command(JobResult),
    Agent(AgentResult),
    Undo(Result<UndoResult>),
}

/// Someone who looks on while processes run.
pub trait Watcher {
    /// `stream` is 0 for stdout and 1 for stderr. No bytes means that it has ended.
    fn output(&mut self, _crew: &Crew, _ticket: u32, _at: &Address, _stream: usize, _bytes: &[u8]) {
    }
    fn tick(&mut self, driver: &mut Driver);
}

impl Driver {
    pub fn new(run: Run, grant: Grant, crew: Crew) -> Self {
        let (finished, notices, opened, published, is_unpublished) = Default::default();
        Self {
            pool: Pool::new(run.workplace()),
            run,
            crew,
            grant,
            finished,
            notices,
            opened,
            published,
            is_unpublished,
        }
    }

    pub fn start(runs: &Runs, new: NewRun, mut grant: Grant, crew: Crew) -> Result<Self> {
        crate::exec::allow_many_files();
        let is_alone = grant.is_alone();
        let (run, effects) = runs.begin(new, &mut grant, |view| crew.require(view, is_alone))?;
        let mut driver = Self::new(run, grant, crew);
        driver.carry_out(effects);
        Ok(driver)
    }

    /// For a change that no other process may be in the middle of.
    pub fn take_over(
        &mut self,
        edit: Option<&BoundPipeline>,
        act: impl FnOnce(&mut Engine) -> Result<()>,
    ) -> Result<()> {
        let (crew, is_alone) = (&self.crew, self.grant.is_alone());
        let effects = self.run.change(&mut self.grant, edit, |engine, running| {
            if let Some(alive) = running.first() {
                return Err(alive.refusal());
            }
            act(engine)?;
            if is_alone { crew.require(engine.view(), true) } else { Ok(()) }
        })?;
        self.carry_out(effects);
        Ok(())
    }

    /// `waives` ends the per-step questions.
    pub fn answer(
        &mut self,
        number: u32,
        answer: &Answer,
        consent: Consent,
        waives: bool,
    ) -> Result<()> {
        let (crew, is_alone) = (&self.crew, self.grant.is_alone());
        let effects = self.run.change(&mut self.grant, None, |engine, running| {
            if let Some(alive) = running.iter().find(|alive| alive.ticket == number) {
                return Err(alive.refusal());
            }
            engine.answer(number, answer, consent)?;
            if waives {
                engine.waive();
            }
            if is_alone && matches!(answer, Answer::Revise(_)) {
                crew.require(engine.view(), true)?;
            }
            Ok(())
        })?;
        self.carry_out(effects);
        Ok(())
    }

    fn carry_out(&mut self, Effects { events, jobs, mut notices, .. }: Effects) {
        self.notices.append(&mut notices);
        self.opened.retain(|number| self.run.state().tickets.contains_key(number));
        for event in &events {
            if let Event::Opened { number, .. } = event {
                self.opened.push(*number);
            }
        }
        self.is_unpublished = true;
        self.publish_if_due();
        if !self.run.state().halts.is_empty() {
            self.pool.withdraw_delayed();
        }
        jobs.into_iter().for_each(|job| self.start_job(job));
    }

    fn start_job(&mut self, job: Job) {
        let launch = match job.task {
            Task::Command { text, stdin, is_read } => Launch {
                ticket: job.ticket,
                at: job.at,
                command: text,
                folder: job.folder,
                env: job.env,
                unset: Vec::new(),
                stdin,
                timeout_ms: job.timeout_ms,
                delay_ms: job.delay_ms,
                is_read,
                ends_children: false,
            },
            Task::Agent { name, ref model, is_read } => {
                match self.crew.launch(&self.run, &job, name, model.as_ref(), is_read) {
                    Ok(launch) => launch,
                    Err(why) => {
                        let (said, transcript) =
                            (Said::CouldNotWork(why.to_string()), Blob::Text(String::new()));
                        let result = AgentResult { said, usage: Usage::default(), transcript };
                        return self.finished.push((job.ticket, Finished::Agent(result)));
                    }
                }
            }
            Task::Undo { changes, since } => {
                let result = undo::serve(&self.run, &job.at, &changes, &since);
                return self.finished.push((job.ticket, Finished::Undo(result)));
            }
        };
        self.pool.start(launch, self.run.witness(job.ticket));
    }

    fn publish_if_due(&mut self) {
        if self.published.is_none_or(|at| at.elapsed() >= TICK) {
            self.publish();
        }
    }

    /// To be called before a reply or a question.
    pub fn publish(&mut self) {
        if std::mem::take(&mut self.is_unpublished) {
            self.run.publish();
            self.published = Some(Instant::now());
        }
    }

    pub fn is_idle(&self) -> bool {
        self.pool.is_idle() && self.finished.is_empty()
    }

    pub fn is_told_to_stop(&self) -> bool {
        self.pool.is_told_to_stop()
    }

    /// The work that this call has running, oldest first, and for how long it has been.
    pub fn busy_with(&self) -> impl Iterator<Item = (&Address, Duration)> {
        self.pool.processes.iter().map(|process| (&process.at, process.started.elapsed()))
    }

    /// Waits for the next jobs to end, and moves the run on with their results.
    pub fn finish_some(&mut self, watcher: &mut dyn Watcher) -> Result<()> {
        while self.finished.is_empty() && !self.pool.is_idle() {
            watcher.tick(self);
            let crew = &self.crew;
            let results = self.pool.wait(TICK, |ticket, at, stream, bytes| {
                watcher.output(crew, ticket, at, stream, bytes)
            });
            for (ticket, mut result) in results {
                // A job that is merely withdrawn would be asked for again at once.
                if result.exit == Exit::Withdrawn && self.pool.is_told_to_stop() {
                    result.exit = Exit::Interrupted;
                }
                self.finished.push(match self.crew.read(&self.run, ticket, &result) {
                    Some(agent) if result.exit != Exit::Withdrawn => {
                        (ticket, Finished::Agent(agent))
                    }
                    _ => (ticket, Finished::Command(result)),
                });
            }
            self.publish_if_due();
        }
        let finished = std::mem::take(&mut self.finished);
        let effects = self.run.change(&mut self.grant, None, |engine, _| {
            for (number, finished) in finished {
                match finished {
                    Finished::Command(result) => engine.finish_job(number, result),
                    Finished::Agent(result) => engine.finish_agent(number, result)?,
                    Finished::Undo(result) => engine.finish_undo(number, result),
                }
            }
            Ok(())
        })?;
        self.carry_out(effects);
        Ok(())
    }

    /// Serves jobs until the run needs the conversation or the user, or ends.
    pub fn finish_all(&mut self, watcher: &mut dyn Watcher) -> Result<()> {
        while !self.is_idle() {
            self.finish_some(watcher)?;
        }
        self.publish();
        Ok(())
    }

    /// A line that the user types, or None if they interrupt or close the terminal.
    pub fn read_line(&mut self) -> Option<String> {
        let signals = self.pool.signals().ok()?;
        while !signals.is_told_to_stop() {
            if signals.wait(&[io::stdin().as_fd()], Duration::from_secs(3600)) == [true] {
                return io::stdin().lines().next()?.ok();
            }
        }
        None
    }
}
