//! One command, from its start to the end of its process group.

use std::fs::File;
use std::io::{self, Seek};
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{Pid, Resource, Rlimit, Signal, kill_process_group, setrlimit, setsid};

use super::capture::Capture;
use super::{Launch, Witness, Workplace};
use crate::engine::{Address, Blob, Exit, JobResult};
use crate::sys::programs::find_program;

/// From SIGTERM to SIGKILL.
const GRACE: Duration = Duration::from_secs(2);
/// How long output may trail the shell's exit before its writer is taken for a server.
const LINGER: Duration = Duration::from_millis(250);

static BASH: LazyLock<Option<PathBuf>> = LazyLock::new(|| find_program("bash"));

pub struct Process {
    pub ticket: u32,
    pub at: Address,
    pub started: Instant,
    pub streams: [Capture; 2],
    child: Child,
    timeout_ms: Option<u64>,
    life: Life,
}

enum Life {
    Running,
    Exited { exit: Exit, until: Instant },
    Stopping { exit: Exit, until: Instant },
}

fn stdin(place: &Workplace, blobs: &[Blob]) -> io::Result<Stdio> {
    Ok(match blobs {
        [] => Stdio::null(),
        [blob @ Blob::File { .. }] => File::open(place.store.path(blob))?.into(),
        _ => {
            let mut joined = tempfile::tempfile()?;
            for blob in blobs {
                io::copy(&mut blob.reader(&*place.store, 0)?, &mut joined)?;
            }
            joined.rewind()?;
            joined.into()
        }
    })
}

impl Process {
    pub fn start(
        job: &Launch,
        place: &Workplace,
        claim: Option<&dyn Witness>,
        open_files: Rlimit,
    ) -> io::Result<Self> {
        let ((stdout, stdout_writer), (stderr, stderr_writer)) = (io::pipe()?, io::pipe()?);
        let mut shell = Command::new(BASH.as_deref().unwrap_or("sh".as_ref()));
        shell.args(if BASH.is_some() { &["-eo", "pipefail"][..] } else { &["-e"] }).args([
            "-c",
            "--",
            &job.command,
        ]);
        if BASH.is_some() {
            shell.arg0("bash");
        }
        let folder = place.root.join(job.folder.as_deref().unwrap_or(""));
        if let Some(name) = &job.folder
            && !folder.is_dir()
        {
            return Err(io::Error::other(format!("there is no folder `{name}` in the project")));
        }
        shell.current_dir(folder).env_remove("PIPELINE_LAUNCHER").env_remove("ITEM");
        for name in &job.unset {
            shell.env_remove(name);
        }
        shell.envs(job.env.iter().map(|(name, value)| (name, value)));
        shell.stdin(stdin(place, &job.stdin)?).stdout(stdout_writer).stderr(stderr_writer);
        let inherited: Vec<_> =
            claim.iter().flat_map(|claim| claim.files()).map(AsRawFd::as_raw_fd).collect();
        // SAFETY: these calls are async-signal-safe, and `claim` keeps the descriptors open.
        unsafe {
            // A session of its own is a process group of its own, with no terminal to wait on.
            shell.pre_exec(move || {
                setsid()?;
                setrlimit(Resource::Nofile, open_files)?;
                Ok(inherited.iter().try_for_each(|fd| {
                    fcntl_setfd(BorrowedFd::borrow_raw(*fd), FdFlags::empty())
                })?)
            });
        }
        let child = shell.spawn()?;
        claim.inspect(|claim| claim.note_process(child.id()));
        Ok(Self {
            ticket: job.ticket,
            at: job.at.clone(),
            started: Instant::now(),
            streams: [stdout, stderr].map(Capture::of),
            child,
            timeout_ms: job.timeout_ms,
            life: Life::Running,
        })
    }

    fn signal(&self, signal: Signal) {
        let _ = kill_process_group(Pid::from_child(&self.child), signal);
    }

    fn stop(&mut self, exit: Exit) {
        self.signal(Signal::TERM);
        self.life = Life::Stopping { exit, until: Instant::now() + GRACE };
    }

    /// When it next needs a look, if nothing else happens.
    pub fn deadline(&self) -> Option<Instant> {
        match self.life {
            Life::Running => self.started.checked_add(Duration::from_millis(self.timeout_ms?)),
            Life::Exited { until, .. } | Life::Stopping { until, .. } => Some(until),
        }
    }

    /// Moves it on a life where that is due.
    pub fn is_over(&mut self, must_stop: bool) -> bool {
        let status = self.child.try_wait().ok().flatten();
        let is_late = self.deadline().is_some_and(|deadline| deadline <= Instant::now());
        match (&self.life, status) {
            (Life::Running, Some(status)) => {
                let exit =
                    status.code().map_or(Exit::Signal(status.signal().unwrap_or(0)), Exit::Status);
                self.life = Life::Exited { exit, until: Instant::now() + LINGER };
            }
            (Life::Running, None) if must_stop => self.stop(Exit::Interrupted),
            (Life::Running, None) if is_late => {
                self.stop(Exit::TimedOut { ms: self.timeout_ms.unwrap_or(0) })
            }
            (_, _) if is_late => return true,
            _ => {}
        }
        status.is_some() && self.streams.iter().all(|stream| stream.pipe.is_none())
    }

    pub fn finish(mut self, place: &Workplace) -> JobResult {
        let exit = match std::mem::replace(&mut self.life, Life::Running) {
            Life::Exited { exit, .. } => exit,
            Life::Stopping { exit, .. } => self.kill(exit),
            Life::Running => self.kill(Exit::Interrupted),
        };
        let is_cut = self.streams[0].pipe.is_some();
        let [stdout, stderr] = self.streams.map(|stream| stream.finish(place));
        JobResult { exit, stdout, stderr, is_cut }
    }

    fn kill(&mut self, exit: Exit) -> Exit {
        self.signal(Signal::KILL);
        let _ = self.child.wait();
        self.streams.iter_mut().for_each(|stream| stream.pipe = None);
        exit
    }
}
