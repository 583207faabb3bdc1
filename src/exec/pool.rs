//! The processes that one call has running, watched from one thread.

use std::io;
use std::os::fd::AsFd;
use std::rc::Rc;
use std::time::{Duration, Instant};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::process::Process;
use super::{Launch, Witness, Workplace};
use crate::engine::{Address, Blob, Exit, JobResult};
use crate::sys::signals::Signals;

/// The most that a pipe can hold, so that one read empties it.
const BUFFER_BYTES: usize = 1 << 20;
/// Enough for the pipes, outputs and claims of over a thousand processes, and no more than macOS grants.
const OPEN_FILES: u64 = 10_240;

/// Raises the limit on open files, and returns it as the user had it.
pub fn allow_many_files() -> Rlimit {
    static USERS: std::sync::LazyLock<Rlimit> = std::sync::LazyLock::new(|| {
        let users = getrlimit(Resource::Nofile);
        let wanted = users.maximum.map_or(OPEN_FILES, |most| most.min(OPEN_FILES));
        let current = users.current.map(|current| current.max(wanted));
        let _ = setrlimit(Resource::Nofile, Rlimit { current, ..users });
        users
    });
    *USERS
}

struct Delayed {
    launch: Launch,
    claim: Option<Rc<dyn Witness>>,
    since: Instant,
}

impl Delayed {
    fn remaining(&self) -> Duration {
        Duration::from_millis(self.launch.delay_ms).saturating_sub(self.since.elapsed())
    }
}

pub struct Pool {
    place: Workplace,
    pub processes: Vec<Process>,
    delayed: Vec<Delayed>,
    unstarted: Vec<(u32, JobResult)>,
    /// Set up with the first process, since most calls start none.
    signals: Option<Signals>,
    buffer: Vec<u8>,
    /// The limit as the user had it, which commands get back.
    open_files: Rlimit,
}

impl Pool {
    pub fn new(place: Workplace) -> Self {
        let open_files = allow_many_files();
        Self {
            open_files,
            place,
            processes: Vec::new(),
            delayed: Vec::new(),
            unstarted: Vec::new(),
            signals: None,
            buffer: Vec::new(),
        }
    }

    pub fn is_idle(&self) -> bool {
        self.processes.is_empty() && self.delayed.is_empty() && self.unstarted.is_empty()
    }

    pub fn is_told_to_stop(&self) -> bool {
        self.signals.as_ref().is_some_and(Signals::is_told_to_stop)
    }

    pub fn signals(&mut self) -> io::Result<&Signals> {
        let signals = self.signals.take().map_or_else(Signals::watch, Ok)?;
        Ok(self.signals.insert(signals))
    }

    pub fn start(&mut self, launch: Launch, claim: Option<Rc<dyn Witness>>) {
        if launch.delay_ms > 0 && self.signals().is_ok() {
            self.delayed.push(Delayed { launch, claim, since: Instant::now() });
        } else {
            self.start_now(&launch, claim.as_deref());
        }
    }

    /// Ends the launches that are still waiting out their delay.
    pub fn withdraw_delayed(&mut self) {
        for delayed in std::mem::take(&mut self.delayed) {
            self.end_unstarted(delayed.launch.ticket, Exit::Withdrawn);
        }
    }

    fn end_unstarted(&mut self, ticket: u32, exit: Exit) {
        let nothing = || Blob::Text(String::new());
        let result = JobResult { exit, stdout: nothing(), stderr: nothing(), is_cut: false };
        self.unstarted.push((ticket, result));
    }

    fn start_due(&mut self) {
        if self.is_told_to_stop() {
            self.withdraw_delayed();
        }
        let due: Vec<_> = self.delayed.extract_if(.., |next| next.remaining().is_zero()).collect();
        for delayed in due {
            self.start_now(&delayed.launch, delayed.claim.as_deref());
        }
    }

    fn start_now(&mut self, job: &Launch, claim: Option<&dyn Witness>) {
        let not_started = |why: io::Error| Exit::NotStarted(why.to_string());
        let started = match self.signals().map(Signals::is_told_to_stop) {
            Ok(false) => {
                Process::start(job, &self.place, claim, self.open_files).map_err(not_started)
            }
            Ok(true) => Err(Exit::Interrupted),
            Err(why) => Err(not_started(why)),
        };
        match started {
            Ok(process) => self.processes.push(process),
            Err(exit) => self.end_unstarted(job.ticket, exit),
        }
    }

    /// Waits until something happens or `longest` has passed, and returns the jobs that ended.
    /// `on_output` gets a ticket, its address, 0 for stdout or 1 for stderr, and the bytes; none at the stream's end.
    pub fn wait(
        &mut self,
        longest: Duration,
        mut on_output: impl FnMut(u32, &Address, usize, &[u8]),
    ) -> Vec<(u32, JobResult)> {
        self.start_due();
        let Some(signals) = self.signals.as_ref().filter(|_| self.unstarted.is_empty()) else {
            return std::mem::take(&mut self.unstarted);
        };
        if self.buffer.is_empty() {
            self.buffer = vec![0; BUFFER_BYTES];
        }
        let deadlines = self.processes.iter().filter_map(Process::deadline);
        let longest = deadlines
            .map(|at| at.saturating_duration_since(Instant::now()))
            .chain(self.delayed.iter().map(Delayed::remaining))
            .fold(longest, Duration::min);
        let pipes = self
            .processes
            .iter()
            .flat_map(|process| &process.streams)
            .filter_map(|stream| stream.pipe.as_ref());
        let mut ready =
            signals.wait(&pipes.map(AsFd::as_fd).collect::<Vec<_>>(), longest).into_iter();
        for process in &mut self.processes {
            for (index, stream) in process.streams.iter_mut().enumerate() {
                if stream.pipe.is_some() && ready.next() == Some(true) {
                    on_output(
                        process.ticket,
                        &process.at,
                        index,
                        stream.pump(&self.place, &mut self.buffer),
                    );
                }
            }
        }
        let must_stop = signals.is_told_to_stop();
        let over = self.processes.extract_if(.., |process| process.is_over(must_stop));
        over.map(|process| (process.ticket, process.finish(&self.place))).collect()
    }
}

impl Drop for Pool {
    /// No command may go on once its result can no longer be recorded.
    fn drop(&mut self) {
        for process in self.processes.drain(..) {
            process.finish(&self.place);
        }
    }
}
