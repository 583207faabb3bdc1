//! The processes that one call has running, watched from one thread.

use std::cell::LazyCell;
use std::io;
use std::rc::Rc;
use std::time::{Duration, Instant};

use super::capture::Capture;
use super::process::Process;
use super::{Launch, Witness, Workplace, allow_many_files};
use crate::engine::{Address, Blob, Exit, JobResult};
use crate::sys::family::Census;
use crate::sys::signals::Signals;

/// The most that a pipe can hold, so that one read empties it.
const BUFFER_BYTES: usize = 1 << 20;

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
    /// Set up with the first launch, since most calls have none.
    signals: Option<Signals>,
    buffer: Vec<u8>,
}

impl Pool {
    pub fn new(place: Workplace) -> Self {
        allow_many_files();
        let (processes, delayed, unstarted, signals, buffer) = Default::default();
        Self { place, processes, delayed, unstarted, signals, buffer }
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
        match self.signals().map(Signals::is_told_to_stop) {
            Err(why) => self.end_unstarted(launch.ticket, Exit::NotStarted(why.to_string())),
            Ok(_) if launch.delay_ms > 0 => {
                self.delayed.push(Delayed { launch, claim, since: Instant::now() });
            }
            Ok(true) => self.end_unstarted(launch.ticket, Exit::Interrupted),
            Ok(false) => self.start_now(&launch, claim.as_deref()),
        }
    }

    /// Ends the launches that are still waiting out their delay.
    pub fn withdraw_delayed(&mut self) {
        for delayed in std::mem::take(&mut self.delayed) {
            self.end_unstarted(delayed.launch.ticket, Exit::Withdrawn);
        }
    }

    /// Waits until something happens or `longest` has passed, and returns the launches that ended.
    /// `on_output` gets a ticket, its address, 0 for stdout or 1 for stderr, and the bytes with
    /// their secrets masked; none at the stream's end.
    pub fn wait(
        &mut self,
        longest: Duration,
        on_output: impl FnMut(u32, &Address, usize, &[u8]),
    ) -> Vec<(u32, JobResult)> {
        self.start_due();
        if !self.unstarted.is_empty() {
            return std::mem::take(&mut self.unstarted);
        }
        self.pump(longest, on_output);
        self.collect(self.is_told_to_stop())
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

    fn start_now(&mut self, launch: &Launch, claim: Option<&dyn Witness>) {
        match Process::start(launch, &self.place, claim) {
            Ok(process) => self.processes.push(process),
            Err(why) => self.end_unstarted(launch.ticket, Exit::NotStarted(why.to_string())),
        }
    }

    fn end_unstarted(&mut self, ticket: u32, exit: Exit) {
        let nothing = || Blob::Text(String::new());
        let result = JobResult { exit, stdout: nothing(), stderr: nothing(), is_cut: false };
        self.unstarted.push((ticket, result));
    }

    /// Waits for output, a signal or the next deadline, and takes the output.
    fn pump(&mut self, longest: Duration, mut on_output: impl FnMut(u32, &Address, usize, &[u8])) {
        let Some(signals) = &self.signals else { return };
        if self.buffer.is_empty() {
            self.buffer = vec![0; BUFFER_BYTES];
        }
        let deadlines = self.processes.iter().filter_map(Process::deadline);
        let longest = deadlines
            .map(|at| at.saturating_duration_since(Instant::now()))
            .chain(self.delayed.iter().map(Delayed::remaining))
            .fold(longest, Duration::min);
        let streams = self.processes.iter().flat_map(|process| &process.streams);
        let pipes: Vec<_> = streams.filter_map(Capture::pipe).collect();
        let mut ready = signals.wait(&pipes, longest).into_iter();
        for process in &mut self.processes {
            for (index, stream) in process.streams.iter_mut().enumerate() {
                if stream.pipe().is_some() && ready.next() == Some(true) {
                    let show = |bytes: &[u8]| on_output(process.ticket, &process.at, index, bytes);
                    stream.pump(&*self.place.store, &mut self.buffer, show);
                }
            }
        }
    }

    fn collect(&mut self, must_stop: bool) -> Vec<(u32, JobResult)> {
        // All exits are noted before the census, so that it shows every child of those that exited.
        self.processes.iter_mut().for_each(Process::note_exit);
        let census: LazyCell<Census> = LazyCell::new(Census::take);
        self.processes.iter_mut().for_each(|process| process.advance(must_stop, &census));
        let over = self.processes.extract_if(.., |process| process.is_over());
        over.map(|process| (process.ticket, process.finish(&*self.place.store))).collect()
    }
}

impl Drop for Pool {
    /// No command may go on once its result can no longer be recorded.
    fn drop(&mut self) {
        self.delayed.clear();
        self.collect(true);
        while !self.processes.is_empty() {
            self.pump(Duration::from_secs(1), |_, _, _, _| {});
            self.collect(true);
        }
    }
}
