//! Starts a program in a session of its own, with no terminal to wait on.
//!
//! `std::process::Command` can do that only by way of `fork`, which costs much more than `posix_spawn`.

use std::ffi::{CString, OsStr, OsString};
use std::fs::File;
use std::io::{self, PipeReader, PipeWriter};
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{
    Pid, Resource, Rlimit, WaitId, WaitIdOptions, WaitOptions, chdir, fchdir, getrlimit, setrlimit,
    waitid, waitpid,
};

use super::log::OrLog;

/// Enough for the pipes, outputs and claims of over a thousand processes, and no more than macOS grants.
const OPEN_FILES: u64 = 10_240;
#[cfg(target_os = "macos")]
const NEW_SESSION: i16 = 0x400;
#[cfg(not(target_os = "macos"))]
const NEW_SESSION: i16 = libc::POSIX_SPAWN_SETSID;

/// The limit on open files as the user had it, which programs get back.
static USERS_LIMIT: LazyLock<Rlimit> = LazyLock::new(|| getrlimit(Resource::Nofile));

pub fn allow_many_files() {
    let users = *USERS_LIMIT;
    let wanted = users.maximum.map_or(OPEN_FILES, |most| most.min(OPEN_FILES));
    let current = users.current.map(|current| current.max(wanted));
    setrlimit(Resource::Nofile, Rlimit { current, ..users }).or_log("allow more open files");
}

pub struct Program<'a> {
    /// An absolute path.
    pub file: &'a Path,
    /// The first is the name that it goes by.
    pub args: &'a [&'a str],
    pub env: Vec<(OsString, OsString)>,
    pub folder: &'a Path,
    pub stdin: File,
    pub stdout: PipeWriter,
    pub stderr: PipeWriter,
    /// Other files that it is to have open.
    pub inherited: Vec<&'a File>,
}

/// Its id stays taken until this is dropped, even once it has exited.
pub struct Child(Pid);

#[derive(Clone, Copy)]
pub enum Death {
    Status(i32),
    Signal(i32),
}

fn c_string(parts: &[&OsStr]) -> io::Result<CString> {
    let parts: Vec<_> = parts.iter().map(|part| part.as_encoded_bytes()).collect();
    Ok(CString::new(parts.concat())?)
}

fn pointers(strings: &[CString]) -> Vec<*mut libc::c_char> {
    strings.iter().map(|text| text.as_ptr().cast_mut()).chain([std::ptr::null_mut()]).collect()
}

fn checked(status: i32) -> io::Result<()> {
    if status == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(status)) }
}

impl Program<'_> {
    pub fn spawn(self) -> io::Result<Child> {
        let file = c_string(&[self.file.as_ref()])?;
        let args = self.args.iter().map(|arg| c_string(&[arg.as_ref()]));
        let args = args.collect::<io::Result<Vec<_>>>()?;
        let env = self.env.iter().map(|(name, value)| c_string(&[name, "=".as_ref(), value]));
        let env = env.collect::<io::Result<Vec<_>>>()?;
        let (args, env) = (pointers(&args), pointers(&env));
        let streams = [self.stdin.as_raw_fd(), self.stdout.as_raw_fd(), self.stderr.as_raw_fd()];
        let (mut actions, mut settings) = (MaybeUninit::uninit(), MaybeUninit::uninit());
        let (actions, settings) = (actions.as_mut_ptr(), settings.as_mut_ptr());
        let (mut signals, mut pid) = (MaybeUninit::uninit(), 0);
        // SAFETY: each structure is set up before its use, and all the strings outlive the call.
        unsafe {
            checked(libc::posix_spawn_file_actions_init(actions))?;
            checked(libc::posix_spawnattr_init(settings))?;
            let mut spawn = || {
                for (number, stream) in (0..).zip(streams) {
                    checked(libc::posix_spawn_file_actions_adddup2(actions, stream, number))?;
                }
                // Rust ignores SIGPIPE, and the program would inherit that.
                libc::sigemptyset(signals.as_mut_ptr());
                libc::sigaddset(signals.as_mut_ptr(), libc::SIGPIPE);
                checked(libc::posix_spawnattr_setsigdefault(settings, signals.as_ptr()))?;
                let flags = NEW_SESSION | libc::POSIX_SPAWN_SETSIGDEF as i16;
                checked(libc::posix_spawnattr_setflags(settings, flags))?;
                self.in_its_place(|| {
                    let (file, args, env) = (file.as_ptr(), args.as_ptr(), env.as_ptr());
                    checked(libc::posix_spawn(&mut pid, file, actions, settings, args, env))
                })
            };
            let spawned = spawn();
            libc::posix_spawn_file_actions_destroy(actions);
            libc::posix_spawnattr_destroy(settings);
            spawned?;
        }
        Pid::from_raw(pid).map(Child).ok_or_else(|| io::Error::other("no process was started"))
    }

    /// Takes on, for a moment, what the program must inherit and `posix_spawn` cannot set everywhere.
    /// No other thread may start a process or use a relative path meanwhile.
    fn in_its_place(&self, spawn: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        let (own_folder, own_limit) = (File::open(".")?, getrlimit(Resource::Nofile));
        let share = |flags| self.inherited.iter().try_for_each(|file| fcntl_setfd(file, flags));
        let attempt = || {
            chdir(self.folder)?;
            share(FdFlags::empty())?;
            setrlimit(Resource::Nofile, *USERS_LIMIT)?;
            spawn()
        };
        let spawned = attempt();
        setrlimit(Resource::Nofile, own_limit).or_log("allow more open files");
        share(FdFlags::CLOEXEC).or_log("keep a file from later programs");
        fchdir(own_folder).or_log("return to the working folder");
        spawned
    }
}

impl Child {
    pub fn id(&self) -> u32 {
        self.0.as_raw_pid().unsigned_abs()
    }

    pub fn death(&self) -> Option<Death> {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        let status = waitid(WaitId::Pid(self.0), options).or_log("wait for a command")??;
        let by_signal = status.terminating_signal().map(Death::Signal);
        status.exit_status().map(Death::Status).or(by_signal)
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        waitpid(Some(self.0), WaitOptions::NOHANG).or_log("reap a command");
    }
}

/// Leaves a process that reads the pipe to its end, even after this one has gone.
pub fn discard_in_background(pipe: PipeReader) -> io::Result<()> {
    let mut reader = Command::new("cat");
    reader.stdin(pipe).stdout(Stdio::null()).stderr(Stdio::null());
    reader.current_dir("/").process_group(0).spawn().map(drop)
}
