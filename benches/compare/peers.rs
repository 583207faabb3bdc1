//! The same work in pipeline-helper, Lobster, spec-kit, babysitter, just and a shell loop.

use std::env;

use serde_json::{Value, json};

use crate::floor::floor;
use crate::measure::in_turn;
use crate::pipelines::{self, SUMMARY, yaml};
use crate::project::{Project, Reply};
use crate::table::{Goal, compare};

const FLOOR: &str = "only the process starts and the syncs";
const STEPS: usize = 20;
const COMMANDS: usize = 200;
const PIPELINES: usize = 1000;

/// What a skill with no helper runs to list pipelines: six processes for each file.
const GREP_LOOP: &str = r#"
field() { grep -m1 "^$1:" "$2" | sed "s/^$1: *//" | tr -d '"'; }
for file in workflows/*.yaml; do echo "$(field name "$file") - $(field description "$file")"; done
"#;

fn write_lobster(project: &Project, count: usize, step: impl Fn(usize) -> Value) {
    let steps = Value::from_iter((0..count).map(step));
    project.write("p.lobster", &yaml(&json!({ "name": "p", "steps": steps })));
}

fn write_spec_kit(project: &Project, count: usize, inputs: Value, step: impl Fn(usize) -> Value) {
    let workflow = json!({
        "schema_version": "1.0",
        "workflow": { "id": "p", "name": "p", "version": "1.0.0" },
        "inputs": inputs,
        "steps": Value::from_iter((0..count).map(step)),
    });
    project.write("p.yml", &yaml(&workflow));
    project.write(".specify/.keep", "");
}

/// For every engine, steps that each wait for an answer.
fn waiting_steps() -> Project {
    let project = Project::with(&pipelines::prompts("p", STEPS));
    write_lobster(
        &project,
        STEPS,
        |n| json!({ "id": format!("s{n}"), "approval": format!("Do step {n}") }),
    );
    let inputs = (0..STEPS).map(|n| (format!("v{n}"), json!({ "type": "string", "default": "" })));
    write_spec_kit(&project, STEPS, inputs.collect(), |n| {
        json!({
            "id": format!("s{n}"), "type": "gate", "message": format!("Do step {n}"),
            "options": ["approve", "reject"], "verdict_input": format!("v{n}"),
        })
    });
    let peers = env::var("BENCH_PEERS").unwrap();
    let process = format!(
        r#"import sdk from {:?};
        const step = sdk.defineTask("step", (n) => ({{ kind: "agent", title: `Do step ${{n}}` }}));
        export async function process(inputs, run) {{
            for (let n = 0; n < {STEPS}; n++) await run.task(step, n);
        }}"#,
        format!("{peers}/node_modules/@a5c-ai/babysitter-sdk/dist/index.js")
    );
    project.write("p.mjs", &process);
    project
}

// Each of these four starts a run, and returns what answers step `n` and checks that the next one came.

fn ours(project: &Project) -> impl FnMut(usize) -> Reply {
    let mut ticket = project.helper(&["start", "p"]).ticket();
    move |n| {
        let reply = project.helper(&["done", &ticket, SUMMARY]);
        ticket = reply.ticket();
        reply.saying(&format!("[Step {}/", n + 2))
    }
}

fn lobster(project: &Project) -> impl FnMut(usize) -> Reply {
    const TOKEN: &str = "/requiresApproval/resumeToken";
    let mut token =
        project.run("lobster", &["run", "--mode", "tool", "--file", "p.lobster"]).field(TOKEN);
    move |n| {
        let reply = project.run("lobster", &["resume", "--token", &token, "--approve", "yes"]);
        token = reply.field(TOKEN);
        reply.saying(&format!("Do step {}", n + 1))
    }
}

fn spec_kit(project: &Project) -> impl FnMut(usize) -> Reply {
    let run = project.run("specify", &["workflow", "run", "p.yml", "--json"]).field("/run_id");
    move |n| {
        let answer = format!("v{n}=approve");
        let reply = project.run("specify", &["workflow", "resume", &run, "-i", &answer, "--json"]);
        reply.saying(&format!("Do step {}", n + 1))
    }
}

/// It takes two calls, so this returns the sum of their times.
fn babysitter(project: &Project) -> impl FnMut(usize) -> f64 {
    const EFFECT: &str = "/nextActions/0/effectId";
    let call = |args: &[&str]| project.run("babysitter", &[args, &["--json"]].concat());
    let run =
        call(&["run:create", "--process-id", "p", "--entry", "p.mjs#process"]).field("/runDir");
    let mut effect = call(&["run:iterate", &run]).field(EFFECT);
    move |n| {
        let posted = call(&["task:post", &run, &effect, "--status", "ok", "--value-inline", "1"]);
        let reply = call(&["run:iterate", &run]).saying(&format!("Do step {}", n + 1));
        effect = reply.field(EFFECT);
        posted.ms + reply.ms
    }
}

pub fn round_trip() {
    let project = waiting_steps();
    let (mut ours, mut lobster, mut spec_kit) =
        (ours(&project), lobster(&project), spec_kit(&project));
    let [ours, lobster, floor, spec_kit, babysitter] = in_turn(
        STEPS - 1,
        [
            &mut |n| ours(n).ms,
            &mut |n| lobster(n).ms,
            &mut floor(0),
            &mut |n| spec_kit(n).ms,
            &mut babysitter(&project),
        ],
    );
    let goal = Goal::TimesLess(100.0);
    let others = [
        ("Lobster", lobster, goal),
        ("spec-kit", spec_kit, goal),
        ("babysitter", babysitter, goal),
        (FLOOR, floor, Goal::None),
    ];
    compare("Record a result and get the next step, ms", ours, &others);
}

pub fn memory() {
    let mut project = waiting_steps();
    project.weighs_memory = true;
    let (mut ours, mut lobster, mut spec_kit) =
        (ours(&project), lobster(&project), spec_kit(&project));
    let [ours, lobster, spec_kit] = in_turn(
        3,
        [&mut |n| ours(n).peak_mb(), &mut |n| lobster(n).peak_mb(), &mut |n| spec_kit(n).peak_mb()],
    );
    let others = [("Lobster", lobster, Goal::TimesLess(10.0)), ("spec-kit", spec_kit, Goal::None)];
    compare("Peak memory of recording a result, MiB", ours, &others);
}

/// For every engine, steps that each run `true`.
fn command_steps(count: usize) -> Project {
    let project = Project::with(&pipelines::commands("p", count));
    write_lobster(&project, count, |n| json!({ "id": format!("s{n}"), "run": "true" }));
    write_spec_kit(
        &project,
        count,
        json!({}),
        |n| json!({ "id": format!("s{n}"), "type": "shell", "run": "true" }),
    );
    let names: Vec<_> = (0..count).map(|n| format!("s{n}")).collect();
    let recipes: String = names.iter().map(|name| format!("{name}:\n    @true\n")).collect();
    let shell = r#"set shell := ["bash", "-eo", "pipefail", "-c"]"#;
    project.write(
        "justfile",
        &format!("{shell}\nall: {}\n    @echo finished\n{recipes}", names.join(" ")),
    );
    project
}

pub fn validate() {
    let project = command_steps(STEPS);
    let last = format!("s{}", STEPS - 1);
    let dry_run = ["run", "--mode", "tool", "--dry-run", "--file", "p.lobster"];
    let [ours, lobster, spec_kit] = in_turn(
        15,
        [
            &mut |_| project.helper(&["validate", "p"]).saying("valid").ms,
            &mut |_| project.run("lobster", &dry_run).saying(&last).ms,
            &mut |_| project.run("specify", &["workflow", "info", "p.yml"]).saying(&last).ms,
        ],
    );
    let goal = Goal::TimesLess(100.0);
    compare(
        "Validate 20 steps, ms",
        ours,
        &[("Lobster", lobster, goal), ("spec-kit", spec_kit, goal)],
    );
}

pub fn commands() {
    let project = command_steps(COMMANDS);
    let lobster = ["run", "--mode", "tool", "--file", "p.lobster"];
    let spec_kit = ["workflow", "run", "p.yml", "--json"];
    let [ours, lobster, spec_kit, just, floor] = in_turn(
        5,
        [
            &mut |_| project.helper(&["--exec", "start", "p"]).saying("STATE completed\n").ms,
            &mut |_| project.run("lobster", &lobster).saying(r#""status": "ok""#).ms,
            &mut |_| project.run("specify", &spec_kit).saying(r#""status": "completed""#).ms,
            &mut |_| project.run("just", &[]).saying("finished").ms,
            &mut floor(COMMANDS),
        ],
    );
    let others = [
        ("Lobster", lobster, Goal::TimesLess(4.0)),
        ("spec-kit", spec_kit, Goal::TimesLess(4.0)),
        ("just, which saves nothing", just, Goal::Within(2.0)),
        (FLOOR, floor, Goal::None),
    ];
    compare("200 commands, each saved, ms", ours, &others);
}

pub fn list() {
    let project = Project::with_pipelines(PIPELINES);
    let last = format!("p{PIPELINES}");
    let [ours, grep_loop] = in_turn(
        3,
        [&mut |_| project.helper(&["list"]).saying(&last).ms, &mut |_| {
            project.shell(GREP_LOOP).saying(&last).ms
        }],
    );
    compare(
        "List 1,000 pipelines, ms",
        ours,
        &[("a grep loop", grep_loop, Goal::TimesLess(200.0))],
    );
}
