//! Starts git, so that it writes nothing of the user's and starts nothing in turn.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{ChildStdout, Command, Stdio};
use std::thread;

use tempfile::TempDir;

use super::version::Hash;
use crate::error::{Error, IoContext, Result};
use crate::sys::log::log;

pub struct Git {
    command: Command,
    verb: &'static str,
}

impl Git {
    /// In the repository whose top is `top`, whatever the caller's variables point at.
    pub fn at(program: &Path, top: &Path, verb: &'static str) -> Self {
        let mut command = Command::new(program);
        for (name, _) in std::env::vars_os() {
            let text = name.to_string_lossy();
            if text.starts_with("GIT_") && !text.starts_with("GIT_CONFIG_") {
                command.env_remove(name);
            }
        }
        command
            .current_dir(top)
            .env("GIT_CEILING_DIRECTORIES", top.parent().unwrap_or(top))
            .env("GIT_NO_REPLACE_OBJECTS", "1")
            // A partial clone would fetch what it lacks.
            .env("GIT_NO_LAZY_FETCH", "1")
            .env("GIT_ALLOW_PROTOCOL", "none")
            .args(["-c", "core.fsmonitor=", "-c", "sparse.expectFilesOutsideOfPatterns=true", verb])
            .stdin(Stdio::null());
        Self { command, verb }
    }

    /// Lets it look for the repository above its folder, and fetch what a partial clone lacks.
    pub fn unconfined(mut self) -> Self {
        for name in ["GIT_CEILING_DIRECTORIES", "GIT_NO_LAZY_FETCH", "GIT_ALLOW_PROTOCOL"] {
            match std::env::var_os(name) {
                Some(callers) => self.command.env(name, callers),
                None => self.command.env_remove(name),
            };
        }
        self
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<std::ffi::OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn input(mut self, file: fs::File) -> Self {
        self.command.stdin(file);
        self
    }

    pub fn output(self) -> Result<Vec<u8>> {
        self.run(&[0], read_all)
    }

    /// For a question to which status 1 means "there is none".
    pub fn answer(self) -> Result<Vec<u8>> {
        self.run(&[0, 1], read_all)
    }

    pub fn stream(self, read: impl FnOnce(ChildStdout) -> Result<()>) -> Result<()> {
        self.run(&[0], read)
    }

    fn run<T>(mut self, fine: &[i32], read: impl FnOnce(ChildStdout) -> Result<T>) -> Result<T> {
        log(format_args!("git {}", self.verb));
        let failed = |message: String| Error::GitFailed { command: self.verb.into(), message };
        let started = self.command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = started.map_err(|error| failed(error.to_string()))?;
        let (Some(stdout), Some(stderr)) = (child.stdout.take(), child.stderr.take()) else {
            return Err(failed("it has no output".into()));
        };
        let results = both(|| read_all(stderr), || read(stdout));
        let status = child.wait().map_err(|error| failed(error.to_string()))?;
        let (complaint, value) = results?;
        if status.code().is_some_and(|code| fine.contains(&code)) {
            return Ok(value);
        }
        let complaint = String::from_utf8_lossy(&complaint);
        Err(failed(if complaint.is_empty() { status.to_string() } else { complaint.trim().into() }))
    }
}

fn read_all(mut pipe: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    pipe.read_to_end(&mut bytes).doing("read from", Path::new("git"))?;
    Ok(bytes)
}

/// An empty repository, in which none of the user's settings hold.
pub struct Scratch {
    program: PathBuf,
    folder: TempDir,
}

impl Scratch {
    pub fn new(program: &Path, drafts: &Path, hash: Hash) -> Result<Self> {
        let create = || -> io::Result<TempDir> {
            let folder = tempfile::tempdir_in(drafts)?;
            let mut config = "[core]\nbare = true\nattributesFile = /dev/null\n".to_owned();
            if hash == Hash::Sha256 {
                config += "repositoryFormatVersion = 1\n[extensions]\nobjectFormat = sha256\n";
            }
            fs::write(folder.path().join("config"), config)?;
            fs::write(folder.path().join("HEAD"), "ref: refs/heads/none\n")?;
            fs::create_dir(folder.path().join("refs"))?;
            fs::create_dir(folder.path().join("objects"))?;
            Ok(folder)
        };
        Ok(Self { program: program.into(), folder: create().doing("write in", drafts)? })
    }

    pub fn git(&self, verb: &'static str) -> Git {
        let mut git = Git::at(&self.program, self.folder.path(), verb);
        (git.command.env("GIT_DIR", "."))
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_ATTR_NOSYSTEM", "1")
            .env_remove("GIT_CONFIG_COUNT")
            .env_remove("GIT_CONFIG_PARAMETERS");
        git
    }

    /// Reads another repository's objects. One that a partial clone lacks is then merely missing.
    pub fn git_with(&self, objects: &Path, verb: &'static str) -> Git {
        let mut git = self.git(verb);
        git.command.env("GIT_OBJECT_DIRECTORY", objects);
        git
    }
}

/// Does two things at once.
pub fn both<A: Send, B>(
    one: impl FnOnce() -> Result<A> + Send,
    other: impl FnOnce() -> Result<B>,
) -> Result<(A, B)> {
    thread::scope(|scope| {
        let started = thread::Builder::new().spawn_scoped(scope, one);
        let started = started.doing("start a thread for", Path::new("a snapshot"))?;
        let other = other();
        let one = started.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        Ok((one?, other?))
    })
}
