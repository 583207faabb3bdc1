//! Carries out what the engine decides: records it, starts the commands, and feeds their results back.

use std::io;
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use crate::definition::Mode;
use crate::engine::{
    Address, Answer, Effects, Engine, Event, Grant, Job, JobResult, Notice, Owner,
};
use crate::error::Result;
use crate::exec::{Launch, Pool};
use crate::project::Project;
use crate::store::{BoundPipeline, Run, Runs};

/// The least time between two writes of the state file, and the longest between two calls of `Watcher::tick`.
const TICK: Duration = Duration::from_millis(100);

pub struct Driver {
    // Before `run`, so that processes end before their claims do.
    pool: Pool,
    pub run: Run,
    grant: Grant,
    /// What has happened that the user has not been told.
    pub notices: Vec<Notice>,
    /// The tickets that this call opened.
    pub opened: Vec<u32>,
    published: Option<Instant>,
    is_unpublished: bool,
}

/// Someone who looks on while processes run.
pub trait Watcher {
    /// `stream` is 0 for stdout and 1 for stderr. No bytes means that it has ended.
    fn output(&mut self, _ticket: u32, _at: &Address, _stream: usize, _bytes: &[u8]) {}
    fn tick(&mut self, driver: &mut Driver);
}

impl Driver {
    pub fn new(run: Run, grant: Grant) -> Self {
        let (notices, opened, published, is_unpublished) = Default::default();
        Self {
            pool: Pool::new(run.workplace()),
            run,
            grant,
            notices,
            opened,
            published,
            is_unpublished,
        }
    }

    /// Begins a run of the pipeline in `file`. Unless `beside_others`, an unfinished one refuses it.
    pub fn start(
        project: &Project,
        file: &str,
        edit: BoundPipeline,
        mode: Option<Mode>,
        owner: Owner,
        grant: Grant,
        beside_others: bool,
    ) -> Result<Self> {
        crate::exec::allow_many_files();
        let mut grant = grant;
        let (run, effects) =
            Runs::of(project).begin(file, edit, mode, owner, &mut grant, beside_others)?;
        let mut driver = Self::new(run, grant);
        driver.carry_out(effects);
        Ok(driver)
    }

    /// For a change that no other process may be in the middle of.
    pub fn take_over(
        &mut self,
        edit: Option<&BoundPipeline>,
        act: impl FnOnce(&mut Engine) -> Result<()>,
    ) -> Result<()> {
        let effects = self.run.change(&mut self.grant, edit, |engine, running| {
            running.first().map_or_else(|| act(engine), |alive| Err(alive.refusal()))
        })?;
        self.carry_out(effects);
        Ok(())
    }

    /// `exec` lets the answer start the commands that its action listed. `waives` ends the per-step questions.
    pub fn answer(&mut self, number: u32, answer: &Answer, exec: bool, waives: bool) -> Result<()> {
        let effects = self.run.change(&mut self.grant, None, |engine, running| {
            if let Some(alive) = running.iter().find(|alive| alive.ticket == number) {
                return Err(alive.refusal());
            }
            engine.answer(number, answer, exec)?;
            if waives {
                engine.waive();
            }
            Ok(())
        })?;
        self.carry_out(effects);
        Ok(())
    }

    pub fn finish_jobs(&mut self, results: Vec<(u32, JobResult)>) -> Result<()> {
        let effects = self.run.change(&mut self.grant, None, |engine, _| {
            results.into_iter().for_each(|(number, result)| engine.finish_job(number, result));
            Ok(())
        })?;
        self.carry_out(effects);
        Ok(())
    }

    fn carry_out(&mut self, Effects { events, jobs, mut notices }: Effects) {
        self.notices.append(&mut notices);
        self.opened.retain(|number| self.run.state().tickets.contains_key(number));
        for event in &events {
            if let Event::Opened { number, .. } = event {
                self.opened.push(*number);
            }
        }
        self.is_unpublished = true;
        self.publish_if_due();
        jobs.iter().for_each(|job| self.start_job(job));
    }

    pub fn start_job(&mut self, job: &Job) {
        let launch = Launch {
            ticket: job.ticket,
            at: job.at.clone(),
            command: job.command.clone(),
            folder: None,
            env: job.env.clone(),
            unset: Vec::new(),
            stdin: job.stdin.clone(),
            timeout_ms: job.timeout_ms,
            delay_ms: 0,
            is_read: true,
            ends_children: false,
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
        self.pool.is_idle()
    }

    pub fn is_told_to_stop(&self) -> bool {
        self.pool.is_told_to_stop()
    }

    /// The work that this call has running, oldest first, and for how long it has been.
    pub fn busy_with(&self) -> impl Iterator<Item = (&Address, Duration)> {
        self.pool.processes.iter().map(|process| (&process.at, process.started.elapsed()))
    }

    /// Returns the next jobs to end, or none if there are none.
    pub fn wait(&mut self, watcher: &mut dyn Watcher) -> Vec<(u32, JobResult)> {
        while !self.is_idle() {
            watcher.tick(self);
            let results = self
                .pool
                .wait(TICK, |ticket, at, stream, bytes| watcher.output(ticket, at, stream, bytes));
            if !results.is_empty() {
                return results;
            }
            self.publish_if_due();
        }
        Vec::new()
    }

    /// Runs commands until the run needs an agent or a user, or ends.
    pub fn run_commands(&mut self, watcher: &mut dyn Watcher) -> Result<()> {
        while !self.is_idle() {
            let results = self.wait(watcher);
            self.finish_jobs(results)?;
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
