//! Every verb in both formats, on inputs that are each large in one way.

use serde_json::json;

use crate::measure::median;
use crate::pipelines::{self, SUMMARY, step};
use crate::project::{Project, Reply, launcher};
use crate::table;

const ROUNDS: usize = 5;
const SENTENCE: &str = "Read the module, then say what a caller could get wrong in 64 B\n";
const LINES_IN_A_KB: usize = 1024 / SENTENCE.len();

#[derive(Clone, Copy)]
struct Shape {
    prompt_kb: usize,
    depth: usize,
    output_kb: usize,
    skills: usize,
    old_runs: usize,
    steps: usize,
}

const SMALL: Shape =
    Shape { prompt_kb: 1, depth: 0, output_kb: 1, skills: 1, old_runs: 0, steps: 5 };
const SHAPES: [(&str, Shape); 7] = [
    ("Small", SMALL),
    ("Prompts of 200 KiB", Shape { prompt_kb: 200, ..SMALL }),
    ("Groups 15 deep", Shape { depth: 15, ..SMALL }),
    ("Output of 10 MiB", Shape { output_kb: 10 * 1024, ..SMALL }),
    ("500 skills", Shape { skills: 500, ..SMALL }),
    ("100 old runs", Shape { old_runs: 100, ..SMALL }),
    ("1,000 steps", Shape { steps: 1000, ..SMALL }),
];

impl Shape {
    /// Four steps that take every kind of answer, then plain ones that are never reached.
    fn pipeline(self) -> String {
        let prompt = SENTENCE.repeat(self.prompt_kb * LINES_IN_A_KB);
        let mut steps = vec![
            step("write", json!({ "prompt": prompt })),
            step("maybe", json!({ "prompt": prompt, "input": "write", "condition": "it is due" })),
            step("flaky", json!({ "skill": "skill-1", "input": "write" })),
            step("ship", json!({ "prompt": prompt, "confirm": true })),
        ];
        let plain = pipelines::prompt_steps(self.steps - steps.len());
        for level in 0..self.depth {
            steps = vec![step(&format!("group-{level}"), json!({ "steps": steps }))];
        }
        pipelines::pipeline("p", steps.into_iter().chain(plain))
    }

    fn project(self) -> Project {
        let project = Project::new();
        project.write("draft.yaml", &self.pipeline());
        project.write("output.txt", &SENTENCE.repeat(self.output_kb * LINES_IN_A_KB));
        for n in 1..=self.skills {
            let skill = format!("---\nname: skill-{n}\ndescription: {SENTENCE}---\n{SENTENCE}");
            project.write(&format!(".claude/skills/skill-{n}/SKILL.md"), &skill);
        }
        project.add_old_runs(self.old_runs);
        project
    }
}

/// A pipeline's life from `add` to `delete`, with each verb's time.
struct Tour {
    project: Project,
    format: &'static [&'static str],
    times: Vec<(&'static str, f64)>,
}

impl Tour {
    /// `verb` is the row's name, and the words of the call before `rest`.
    fn time(&mut self, verb: &'static str, rest: &[&str], input: Option<&str>) -> Reply {
        let args = [&Vec::from_iter(verb.split(' ')), self.format, rest].concat();
        let reply = self.project.attempt(&launcher(), &args, input);
        self.times.push((verb, reply.ms));
        reply
    }

    #[track_caller]
    fn call(&mut self, verb: &'static str, rest: &[&str]) -> Reply {
        self.time(verb, rest, None).exited(0)
    }

    fn before_a_run(&mut self) {
        self.call("guide add", &[]).saying("steps:");
        self.call("schema", &[]).saying("$schema");
        self.call("completions", &["bash"]).saying("complete");
        self.time("add", &["-"], Some("draft.yaml")).exited(0).saying("flaky");
        self.time("add --save", &["-"], Some("draft.yaml")).exited(0).saying("p.yaml");
        self.call("list", &[]).saying("Build, test and ship");
        self.call("validate", &["p"]).saying("valid");
        self.call("show", &["p"]).saying("flaky");
        self.call("show --graph", &["p"]).saying("flowchart");
    }

    fn conversation(&mut self) {
        let write = self.call("start", &["p"]).ticket();
        let done = self.time("done --output -", &[&write, SUMMARY], Some("output.txt"));
        let maybe = done.exited(0).saying("it is due").ticket();
        self.call("status", &[]).saying(&maybe);
        self.call("state", &[]).saying("running");
        self.call("hook session-start", &[]).saying(&maybe);
        let status = if self.format.is_empty() { 2 } else { 0 };
        self.time("hook stop", &[], None).exited(status).saying("not finished");
        self.call("output", &["p", "write"]).saying(SENTENCE.trim_end());
        let flaky = self.call("skip", &[&maybe, "It is not due"]).saying("skill-1").ticket();
        self.call("fail", &[&flaky, "2 tests failed"]).saying("halted");
        self.call("resume", &[]).saying("2 tests failed");
        let flaky = self.call("resume --retry", &[]).saying("skill-1").ticket();
        let gate = self.call("done", &[&flaky, SUMMARY]).saying("ship").ticket();
        self.call("pause", &[&gate]).saying("halted");
        let gate = self.project.helper(&["resume", "--retry"]).ticket();
        self.call("--exec go", &[&gate]).saying(SENTENCE.trim_end());
        self.call("doctor", &[]).saying(env!("CARGO_PKG_VERSION"));
        self.call("report", &[]).saying("It is not due");
        self.call("history", &[]).saying("waiting");
        self.call("resume --abort", &[]).saying("cancelled");
    }

    fn after_a_run(&mut self) {
        let agent = r#"cat >/dev/null; echo '{"status": "done", "summary": "Done"}'"#;
        self.time("run", &["p", "--agent", agent], None).exited(3).saying("ship");
        self.call("delete", &["p"]).saying("p.yaml");
        self.call("delete --yes", &["p"]);
        self.project.shell("test ! -e workflows/p.yaml");
        self.call("clean", &[]);
        assert_eq!(self.project.helper(&["history", "--json"]).json()["runs"], json!([]));
    }
}

fn tour(shape: Shape, format: &'static [&'static str]) -> Vec<(&'static str, f64)> {
    let mut tour = Tour { project: shape.project(), format, times: Vec::new() };
    tour.before_a_run();
    tour.conversation();
    tour.after_a_run();
    tour.times
}

pub fn header() {
    table::header(&[&["Verb"][..], &SHAPES.map(|(name, _)| name)].concat());
}

pub fn print() {
    let one_round = || SHAPES.map(|(_, shape)| [tour(shape, &[]), tour(shape, &["--json"])]);
    let rounds: [_; ROUNDS] = std::array::from_fn(|_| one_round());

    for (row, (verb, _)) in rounds[0][0][0].iter().enumerate() {
        let figure = |shape: usize, format: usize| {
            table::number(median(rounds.iter().map(|round| round[shape][format][row].1).collect()))
        };
        let cells: Vec<_> = (0..SHAPES.len())
            .map(|shape| format!("{} / {}", figure(shape, 0), figure(shape, 1)))
            .collect();
        table::row(&[&format!("`{verb}`"), &cells.join(" | ")]);
    }
}
