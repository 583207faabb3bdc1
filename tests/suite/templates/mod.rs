//! Each template, run on a real repository. The test plays the agent and does the work.

mod auto_dev;
mod deploy;
mod fix_until_green;
mod migrate;
mod release;
mod review_changes;

use serde_json::{Value, json};

use crate::support::{Project, Reply, has, lacks, steps, ticket};

const ODD_NAMES: [&str; 6] = [
    "-n.txt",
    "[a]*.txt",
    "it's \"$(touch hit)\".txt",
    "line\nbreak\\.txt",
    "two words.txt",
    "한글.txt",
];
const TEST: &str = "test=sh test.sh";

/// A project of one commit whose test passes while `sum` holds 4. The template is untracked.
fn repository(template: &str) -> Project {
    let project = Project::empty();
    project.write("sum", "4\n");
    project
        .write("test.sh", "grep -qx 4 sum || { echo \"2 + 2 is not $(cat sum)\" >&2; exit 1; }\n");
    project.commit_all();
    project.ok(&["add", "--template", template, "--save"]);
    project.ok(&["validate", "--strict", template]);
    project
}

fn add_remote(project: &Project) {
    project.shell("git init -q --bare ../remote.git; git remote add origin \"$PWD/../remote.git\"");
}

fn remote_refs(project: &Project) -> String {
    project.shell("git -C ../remote.git for-each-ref --format='%(refname)'")
}

struct Agent<'p> {
    project: &'p Project,
    reply: Value,
    calls: usize,
}

impl<'p> Agent<'p> {
    #[track_caller]
    fn start(project: &'p Project, arguments: &[&str]) -> Self {
        let mut agent = Self { project, reply: Value::Null, calls: 0 };
        agent.call(&[&["start"], arguments].concat());
        agent
    }

    /// Makes the call, then opens the gates that ask the user nothing.
    #[track_caller]
    fn call(&mut self, arguments: &[&str]) {
        self.reply = self.project.json(arguments);
        self.calls += 1;
        if self.action()["kind"] == "gate" && self.action()["confirm"] == false {
            self.answer("go", &[]);
        }
    }

    #[track_caller]
    fn answer(&mut self, verb: &str, rest: &[&str]) {
        let ticket = ticket(&self.reply).to_owned();
        let exec: &[_] = if self.action()["exec"] == true { &["--exec"] } else { &[] };
        self.call(&[exec, &[verb, &ticket], rest].concat());
    }

    fn action(&self) -> &Value {
        &self.reply["actions"][0]
    }

    /// The first open action, which must be of this step.
    #[track_caller]
    fn at(&self, step: &str) -> &Value {
        assert_eq!(steps(&self.reply).first(), Some(&step), "{:#}", self.reply);
        self.action()
    }

    #[track_caller]
    fn input(&self, step: &str) -> String {
        let inputs = self.at(step)["inputs"].as_array().unwrap();
        inputs.iter().map(|input| input["text"].as_str().unwrap()).collect()
    }

    #[track_caller]
    fn done(&mut self, step: &str, output: &str) {
        self.at(step);
        self.answer("done", &["Done", "--output", output]);
    }

    #[track_caller]
    fn approve(&mut self, step: &str) {
        assert_eq!(self.at(step)["confirm"], true);
        self.answer("go", &[]);
    }

    /// The user says Yes to a step's result.
    #[track_caller]
    fn accept(&mut self, step: &str) {
        assert_eq!(self.at(step)["kind"], "review");
        self.answer("go", &[]);
    }

    #[track_caller]
    fn was_told(&self, step: &str, feedback: &str) {
        has(self.at(step)["feedback"].as_str().unwrap(), feedback);
    }

    fn retry(&mut self) {
        self.call(&["--exec", "resume", "--retry"]);
    }

    #[track_caller]
    fn halted(&self, why: &str) {
        assert_eq!(self.reply["state"], "halted", "{:#}", self.reply);
        has(&self.reply["display"].to_string(), why);
    }

    #[track_caller]
    fn completed_in(&self, calls: usize) {
        assert_eq!(self.reply["state"], "completed", "{:#}", self.reply);
        assert_eq!(self.calls, calls);
    }
}
