//! A throwaway project with its own home and temporary folders, and the helper's replies in it.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, test_kill_process};
use serde_json::Value;
use tempfile::TempDir;

pub const HELPER: &str = env!("CARGO_BIN_EXE_pipeline-helper");
pub const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");

pub struct Project {
    machine: TempDir,
    pub root: PathBuf,
    /// Stands for the conversation.
    pub ppid: u32,
}

#[derive(Debug)]
pub struct Reply {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// A whole pipeline in auto mode, from its `steps:` and any other top-level keys.
pub fn pipeline(name: &str, body: &str) -> String {
    format!("name: {name}\ndescription: A test\nmode: auto\n{body}\n")
}

impl Project {
    pub fn empty() -> Self {
        let machine = TempDir::with_prefix("pipeline-test-").unwrap();
        let base = machine.path().canonicalize().unwrap();
        for folder in ["my project/workflows", "my project/.git", "home", "tmp"] {
            fs::create_dir_all(base.join(folder)).unwrap();
        }
        Self { machine, root: base.join("my project"), ppid: 100 }
    }

    /// With one pipeline, `p`.
    pub fn with(body: &str) -> Self {
        let project = Self::empty();
        project.write("workflows/p.yaml", pipeline("p", body));
        project
    }

    pub fn home(&self) -> PathBuf {
        self.machine.path().join("home")
    }

    /// Stands for `/tmp`.
    pub fn tmp(&self) -> PathBuf {
        self.machine.path().join("tmp")
    }

    pub fn state_file(&self, pipeline: &str) -> PathBuf {
        self.tmp().join(format!(".claude-pipeline-{pipeline}-{}.json", self.ppid))
    }

    pub fn write(&self, path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    /// Empty if there is no such file.
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.root.join(path)).unwrap_or_default()
    }

    /// Every file of the project, the home and the temporary folder.
    pub fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        files_under(self.machine.path())
    }

    /// Whether the process whose id is in this file is running.
    pub fn is_alive(&self, pid_file: &str) -> bool {
        let pid = self.read(pid_file).strip_suffix('\n').and_then(|pid| pid.parse().ok());
        pid.and_then(Pid::from_raw).is_some_and(|pid| {
            let is_zombie = self.read(format!("/proc/{}/stat", pid.as_raw_pid())).contains(") Z ");
            test_kill_process(pid).is_ok() && !is_zombie
        })
    }

    /// Puts a shell script on the PATH.
    pub fn install(&self, name: &str, script: &str) {
        self.write("../script", format!("#!/bin/sh\n{script}"));
        // Copied by another process, since a file that one of our threads has open cannot be run.
        self.shell(&format!("mkdir -p ~/bin; install ../script ~/bin/{name}"));
    }

    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        let path = format!("{}/bin:{}", self.home().display(), std::env::var("PATH").unwrap());
        command.env_clear().env("PATH", path).current_dir(&self.root);
        command
            .env("HOME", self.home())
            .env("TMPDIR", self.tmp())
            .env("PIPELINE_STATE_DIR", self.tmp());
        command
            .env("PIPELINE_PPID", self.ppid.to_string())
            .env("PIPELINE_LAUNCHER", "pipeline-helper");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(HELPER);
        command.args(args);
        command
    }

    pub fn spawn(&self, args: &[&str]) -> Child {
        self.command(args).spawn().unwrap()
    }

    pub fn call(&self, args: &[&str]) -> Reply {
        Reply::of(self.spawn(args))
    }

    pub fn feed(&self, args: &[&str], stdin: impl AsRef<[u8]>) -> Reply {
        let mut child = self.command(args).stdin(Stdio::piped()).spawn().unwrap();
        let _ = child.stdin.take().unwrap().write_all(stdin.as_ref());
        Reply::of(child)
    }

    /// The text of a call that must be accepted.
    #[track_caller]
    pub fn ok(&self, args: &[&str]) -> String {
        self.call(args).accepted()
    }

    /// The object of a call that must be accepted.
    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        serde_json::from_str(&self.ok(&[args, &["--json"]].concat())).unwrap()
    }

    /// The error of a call that must end with this status.
    #[track_caller]
    pub fn refused(&self, status: i32, args: &[&str]) -> String {
        let reply = self.call(args);
        assert_eq!(reply.status, Some(status), "{reply:#?}");
        reply.stderr
    }

    /// Runs a shell script in the project, and returns what it printed.
    #[track_caller]
    pub fn shell(&self, script: &str) -> String {
        Reply::of(self.program("sh").args(["-ec", script]).spawn().unwrap()).accepted()
    }

    /// Makes the project a real repository, with all its files in one commit.
    pub fn commit_all(&self) {
        self.shell("git init -q -b main; git config user.name Test; git config user.email test@example.invalid");
        self.shell("git add -A; git commit -qm Files");
    }
}

impl Reply {
    pub fn of(child: Child) -> Self {
        let Output { status, stdout, stderr } = child.wait_with_output().unwrap();
        let [stdout, stderr] =
            [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        assert!(!stderr.contains("panicked"), "{stderr}");
        Self { status: status.code(), stdout, stderr }
    }

    #[track_caller]
    pub fn accepted(self) -> String {
        assert_eq!(self.status, Some(0), "{self:#?}");
        self.stdout
    }
}

/// All that is under a folder, at any depth.
pub fn paths_in(folder: &Path) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for entry in folder.read_dir().into_iter().flatten().map(Result::unwrap) {
        paths.push(entry.path());
        if entry.file_type().unwrap().is_dir() {
            paths.extend(paths_in(&entry.path()));
        }
    }
    paths.sort();
    paths
}

/// By their paths from `root`.
pub fn files_under(root: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    assert!(root.is_dir(), "{} is not a folder", root.display());
    let files =
        paths_in(root).into_iter().filter(|path| !path.symlink_metadata().unwrap().is_dir());
    let read = |path: PathBuf| {
        (path.strip_prefix(root).unwrap().into(), fs::read(&path).unwrap_or_default())
    };
    files.map(read).collect()
}

pub fn signal(child: &Child, signal: Signal) {
    kill_process(Pid::from_child(child), signal).unwrap();
}

/// The ticket of a JSON reply's first action.
#[track_caller]
pub fn ticket(reply: &Value) -> &str {
    reply["actions"][0]["ticket"].as_str().unwrap_or_else(|| panic!("no action in {reply:#}"))
}

/// The ticket of a text reply's first action.
#[track_caller]
pub fn next(reply: &str) -> &str {
    let line = reply.lines().find_map(|line| line.strip_prefix("NEXT "));
    line.and_then(|line| line.split(':').next()).unwrap_or_else(|| panic!("no action in {reply}"))
}

/// The addresses of a JSON reply's actions.
pub fn steps(reply: &Value) -> Vec<&str> {
    reply["actions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|action| action["step"].as_str().unwrap())
        .collect()
}

#[track_caller]
pub fn has(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

#[track_caller]
pub fn lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "did not expect {part:?} in:\n{text}");
}

/// The deadline only keeps a broken test from hanging.
#[track_caller]
pub fn wait_until(mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::sleep(Duration::from_millis(5));
    }
}
