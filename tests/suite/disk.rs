//! What runs leave on disk, for the tests that look at it or spoil it.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::{HELPER, Project, Reply, wait_until};

pub const THREE_PROMPTS: &str = "steps:
  - { name: a, description: A, prompt: Do a }
  - { name: b, description: B, prompt: Do b, input: a }
  - { name: c, description: C, prompt: Do c }";

/// The body of a command that logs its start, and then waits for `release`, or for the test's end.
pub const HELD: &str = "echo started >> log; while [ ! -e release ] && [ -e log ]; do sleep 0.02; done; echo ended >> log";

pub const NOBODY: u32 = 65534;

pub fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

#[track_caller]
pub fn run_of(reply: &Value) -> &str {
    reply["run"].as_str().unwrap_or_else(|| panic!("no run in {reply:#}"))
}

/// Too long for a line of the journal.
pub fn long(word: &str) -> String {
    format!("{word} ").repeat(2000)
}

pub fn mode(path: impl AsRef<Path>) -> u32 {
    path.as_ref().symlink_metadata().unwrap().mode() & 0o777
}

impl Project {
    pub fn run_folder(&self, run: &str) -> PathBuf {
        self.root.join(".pipeline/runs").join(run)
    }

    pub fn journal(&self, run: &str) -> PathBuf {
        self.run_folder(run).join("journal.jsonl")
    }

    pub fn signposts(&self) -> PathBuf {
        self.tmp().join(format!("pipeline-helper-{}", rustix::process::geteuid().as_raw()))
    }

    pub fn remove_runs(&self) {
        fs::remove_dir_all(self.root.join(".pipeline")).unwrap();
    }

    /// The state of each run that `history` lists, newest first.
    pub fn run_states(&self) -> Vec<String> {
        let history = self.json(&["history"]);
        let runs = history["runs"].as_array().unwrap();
        runs.iter().map(|run| run["state"].as_str().unwrap().into()).collect()
    }

    pub fn wait_for_log(&self, text: &str) {
        wait_until(|| self.read("log") == text);
    }

    pub fn call_in(&self, folder: &Path, args: &[&str]) -> Reply {
        Reply::of(self.command(args).current_dir(folder).spawn().unwrap())
    }

    #[track_caller]
    pub fn json_in(&self, folder: &Path, args: &[&str]) -> Value {
        let reply = self.call_in(folder, &[args, &["--json"]].concat());
        serde_json::from_str(&reply.accepted()).unwrap()
    }

    /// For tests of permissions, which do not hold root back.
    pub fn call_as_ordinary_user(&self, args: &[&str]) -> Reply {
        if !is_root() {
            return self.call(args);
        }
        let helper = self.home().join("helper");
        if !helper.exists() {
            self.shell(&format!("cp '{HELPER}' ~/helper; chown -R {NOBODY} .."));
        }
        let mut command = self.program(helper.to_str().unwrap());
        Reply::of(command.args(args).uid(NOBODY).gid(NOBODY).spawn().unwrap())
    }
}
