//! What a run knows of its code, in real repositories.

mod approvals;
mod cache;
mod changed;
mod cheats;
mod kills;
mod limited;
mod outside;
mod recheck;
mod second_thoughts;
mod undo;

use serde_json::Value;

use crate::disk::run_of;
use crate::support::{Project, Reply};

/// A repository with `a`, `b` and `tests/old`, each holding its name, and the pipeline `p`.
fn repository(body: &str) -> Project {
    let project = Project::with(body);
    project.shell("mkdir tests; for name in a b tests/old; do echo $name > $name; done");
    project.commit_all();
    project
}

/// A conversation, in which the test plays the agent and the user.
struct Talk<'a> {
    project: &'a Project,
    reply: Value,
}

impl<'a> Talk<'a> {
    #[track_caller]
    fn start(project: &'a Project) -> Self {
        Self { project, reply: project.json(&["--exec", "start", "p"]) }
    }

    /// `@` stands for the first open ticket, and `RUN` for the run.
    fn call(&self, line: &str) -> Reply {
        let words = line.split(' ').map(|word| match word {
            "@" => crate::support::ticket(&self.reply),
            "RUN" => run_of(&self.reply),
            word => word,
        });
        self.project.call(&Vec::from_iter(words))
    }

    /// Makes a call that moves the run, and returns what the user is shown.
    #[track_caller]
    fn say(&mut self, line: &str) -> String {
        self.reply =
            serde_json::from_str(&self.call(&format!("{line} --json")).accepted()).unwrap();
        self.shown()
    }

    /// Does the open step by a script.
    #[track_caller]
    fn work(&mut self, script: &str) -> String {
        self.project.shell(script);
        self.say("--exec done @ ok")
    }

    #[track_caller]
    fn refused(&self, line: &str) -> String {
        let reply = self.call(line);
        assert_eq!(reply.status, Some(1), "{reply:#?}");
        reply.stderr
    }

    fn shown(&self) -> String {
        words(&self.reply["display"]).join("\n")
    }

    #[track_caller]
    fn is(&self, state: &str) {
        assert_eq!(self.reply["state"], state, "{:#}", self.reply);
    }
}

fn words(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|word| word.as_str().unwrap()).collect()
}

/// A step's entry in the latest run's report.
#[track_caller]
fn entry(project: &Project, step: &str) -> Value {
    let report = project.json(&["report"]);
    let found = report["steps"].as_array().unwrap().iter().find(|entry| entry["step"] == step);
    found.unwrap_or_else(|| panic!("no {step} in {report:#}")).clone()
}

/// An agent for `run`, which does every step by this script. A prompt may have a line `Take $item`.
fn agent(script: &str) -> String {
    format!(
        r#"item=$(sed -n 's/^Take //p'); {{ {script}; }} >&2; echo '{{"status": "done", "summary": "ok"}}'"#
    )
}

/// All that `run p` prints, which must end with this status.
#[track_caller]
fn run(project: &Project, status: i32, flags: &[&str]) -> String {
    let reply = project.call(&[&["run", "p"], flags].concat());
    assert_eq!(reply.status, Some(status), "{reply:#?}");
    reply.stdout + &reply.stderr
}

/// Whether any file of the runs holds this text.
fn stores(project: &Project, text: &str) -> bool {
    let files = crate::support::files_under(&project.root.join(".pipeline"));
    files.values().any(|bytes| String::from_utf8_lossy(bytes).contains(text))
}
