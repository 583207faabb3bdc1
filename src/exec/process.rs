//! One command, from its start to the end of all that it started.

use std::cell::LazyCell;
use std::io;
use std::time::{Duration, Instant};

use super::capture::Capture;
use super::start::start_shell;
use super::{Launch, Outputs, Witness, Workplace};
use crate::engine::{Address, Exit, JobResult};
use crate::sys::family::{Census, Family};
use crate::sys::log::log;
use crate::sys::spawn::{Child, Death};

/// How long output may trail the shell's exit before its writer is taken for a server.
const LINGER: Duration = Duration::from_millis(250);
/// The same, for a stdout that something will read.
const LINGER_IF_READ: Duration = Duration::from_secs(2);
/// From SIGTERM to SIGKILL.
const GRACE: Duration = Duration::from_secs(2);
/// From SIGTERM to giving up on a process that cannot be killed, such as another user's.
const PATIENCE: Duration = Duration::from_secs(10);
/// Between two looks for survivors. Only our own children tell us of their end.
const PAUSE: Duration = Duration::from_millis(25);

pub struct Process {
    pub ticket: u32,
    pub at: Address,
    pub started: Instant,
    pub(super) streams: [Capture; 2],
    shell: Child,
    family: Family,
    timeout_ms: Option<u64>,
    is_read: bool,
    ends_children: bool,
    life: Life,
    /// An interruption, until something else is known.
    exit: Exit,
    is_cut: bool,
}

#[derive(Clone, Copy)]
enum Life {
    Running,
    /// The shell has exited, and output may still be on its way.
    Trailing {
        since: Instant,
    },
    /// All that it started has been asked to end.
    Stopping {
        since: Instant,
        next_look: Instant,
    },
    /// Nothing of it is left but what is in the pipes.
    Draining {
        since: Instant,
    },
    Over,
}

impl Process {
    pub(super) fn start(
        launch: &Launch,
        place: &Workplace,
        claim: Option<&dyn Witness>,
    ) -> io::Result<Self> {
        let (shell, family, [stdout, stderr]) = start_shell(launch, place, claim)?;
        let secrets = super::secrets().with_variables(launch.env.iter().map(|(n, v)| (n, v)));
        Ok(Self {
            ticket: launch.ticket,
            at: launch.at.clone(),
            started: Instant::now(),
            streams: [
                Capture::new(stdout, &secrets, launch.is_read),
                Capture::new(stderr, &secrets, false),
            ],
            family,
            shell,
            timeout_ms: launch.timeout_ms,
            is_read: launch.is_read,
            ends_children: launch.ends_children,
            life: Life::Running,
            exit: Exit::Interrupted,
            is_cut: false,
        })
    }

    /// When it next needs a look, if nothing else happens.
    pub(super) fn deadline(&self) -> Option<Instant> {
        match self.life {
            Life::Running => self.started.checked_add(Duration::from_millis(self.timeout_ms?)),
            Life::Trailing { since } if self.is_read && self.is_stdout_open() => {
                Some(since + LINGER_IF_READ)
            }
            Life::Trailing { since } | Life::Draining { since } => Some(since + LINGER),
            Life::Stopping { next_look, .. } => Some(next_look),
            Life::Over => None,
        }
    }

    fn is_stdout_open(&self) -> bool {
        self.streams[0].pipe().is_some()
    }

    pub(super) fn is_over(&self) -> bool {
        matches!(self.life, Life::Over)
    }

    pub(super) fn note_exit(&mut self) {
        if let Life::Running = self.life
            && let Some(death) = self.shell.death()
        {
            self.exit = match death {
                Death::Status(status) => Exit::Status(status),
                Death::Signal(signal) => Exit::Signal(signal),
            };
            self.life = Life::Trailing { since: Instant::now() };
        }
    }

    /// Moves it on as far as is due.
    pub(super) fn advance(&mut self, must_stop: bool, census: &LazyCell<Census>) {
        while let Some(next) = self.next_life(must_stop, census) {
            self.life = next;
        }
    }

    fn next_life(&mut self, must_stop: bool, census: &LazyCell<Census>) -> Option<Life> {
        let now = Instant::now();
        let is_due = self.deadline().is_some_and(|deadline| deadline <= now);
        let is_silent = self.streams.iter().all(|stream| stream.pipe().is_none());
        match self.life {
            Life::Running if must_stop => Some(self.stop(census)),
            Life::Running if is_due => {
                self.exit = Exit::TimedOut { ms: self.timeout_ms? };
                Some(self.stop(census))
            }
            Life::Trailing { .. } if is_due || is_silent => {
                self.is_cut = self.is_stdout_open();
                // What a failed command leaves behind would run beside its retry.
                let may_leave_children = self.exit == Exit::Status(0) && !self.ends_children;
                Some(if may_leave_children { Life::Over } else { self.stop(census) })
            }
            Life::Stopping { since, .. } if is_due => Some(self.look_for_survivors(since, census)),
            Life::Draining { .. } if is_due || is_silent => Some(Life::Over),
            _ => None,
        }
    }

    fn stop(&mut self, census: &Census) -> Life {
        self.family.update(census);
        self.family.ask_to_end();
        self.after_census(Instant::now())
    }

    fn look_for_survivors(&mut self, since: Instant, census: &Census) -> Life {
        self.family.update(census);
        if since.elapsed() >= GRACE {
            self.family.kill();
        }
        self.after_census(since)
    }

    fn after_census(&mut self, since: Instant) -> Life {
        let (now, survivors) = (Instant::now(), self.family.ids());
        if survivors.is_empty() && self.shell.death().is_some() {
            self.family.kill();
            Life::Draining { since: now }
        } else if since.elapsed() >= PATIENCE {
            log(format_args!("could not end the processes {survivors:?} of {}", self.at));
            // An interruption halts the run, where a failure could be retried at once.
            self.exit = Exit::Interrupted;
            Life::Over
        } else {
            Life::Stopping { since, next_look: now + PAUSE }
        }
    }

    pub(super) fn finish(self, store: &dyn Outputs) -> JobResult {
        let [stdout, stderr] = self.streams.map(|stream| stream.finish(store));
        JobResult { exit: self.exit, stdout, stderr, is_cut: self.is_cut }
    }
}
