//! Signals as something to poll for.

use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};

use super::log::{OrLog, log};

pub struct Signals {
    wake: UnixStream,
    stop: Arc<AtomicBool>,
}

fn is_under_nohup() -> bool {
    // SAFETY: all zeroes is a valid `sigaction`, and with no new action the call only reads the old one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(SIGHUP, std::ptr::null(), &raw mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

/// Caught, a limit on file size is an error like a full disk. Commands do not inherit a handler.
pub fn survive_file_size_limit() {
    signal_hook::flag::register(SIGXFSZ, Arc::default()).or_log("catch SIGXFSZ");
}

impl Signals {
    pub fn watch() -> io::Result<Self> {
        let ((wake, waker), stop) = (UnixStream::pair()?, Arc::default());
        wake.set_nonblocking(true)?;
        let hangup = (!is_under_nohup()).then_some(SIGHUP);
        for signal in [SIGINT, SIGTERM, SIGQUIT, SIGCHLD].into_iter().chain(hangup) {
            if signal != SIGCHLD {
                signal_hook::flag::register(signal, Arc::clone(&stop))?;
            }
            signal_hook::low_level::pipe::register(signal, waker.try_clone()?)?;
        }
        Ok(Self { wake, stop })
    }

    pub fn is_told_to_stop(&self) -> bool {
        self.stop.load(Ordering::SeqCst)
    }

    /// Waits for a signal or for input, and says which of `sources` can be read.
    pub fn wait(&self, sources: &[impl AsFd], longest: Duration) -> Vec<bool> {
        let all = sources.iter().map(AsFd::as_fd).chain([self.wake.as_fd()]);
        let mut polled: Vec<_> =
            all.map(|source| PollFd::from_borrowed_fd(source, PollFlags::IN)).collect();
        match poll(&mut polled, Timespec::try_from(longest).ok().as_ref()) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(why) => log(format_args!("could not wait for output: {why}")),
        }
        let mut ready: Vec<_> = polled.iter().map(|source| !source.revents().is_empty()).collect();
        if ready.pop() == Some(true) {
            (&self.wake).read(&mut [0; 256]).or_log("take a signal");
        }
        ready
    }
}
