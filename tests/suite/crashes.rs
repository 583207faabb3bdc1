//! `kill -9`, at random moments and at chosen ones.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{Seek, Write};
use std::time::Duration;

use serde_json::Value;

use crate::disk::{HELD, long, run_of};
use crate::support::{HELPER, Project, Reply, has, pipeline, steps, ticket, wait_until};

const STEPS: &str = r#"steps:
  - { name: plan, description: d, prompt: Plan }
  - { name: build, description: d, input: plan, run: "echo build >> log; cat" }
  - { name: each, description: d, foreach: [1, 2], run: 'echo "each[$ITEM]" >> log; echo $ITEM' }
  - { name: flaky, description: d, prompt: Fails once, undo: true }
  - { name: wipe, description: d, run: "echo wipe >> log; git clean -qfdx -e log -e workflows" }
  - { name: review, description: d, foreach: [x, y], concurrency: 2, prompt: "Review {{ item }}",
      changes: none, cache: [workflows/] }
  - { name: check, description: d, run: cat fixed > checked || true, recheck: true }
  - { name: fix, description: d, prompt: Fix, protect: [workflows/], verify: echo fix >> log }
finally:
  - { name: tidy, description: d, run: echo tidy >> log }"#;
const COMMANDS: [&str; 6] = ["build", "each[1]", "each[2]", "wipe", "fix", "tidy"];

/// The system calls by which the helper changes anything, with about how often one call makes each.
const SYSTEM_CALLS: [(&str, u32); 11] = [
    ("write", 12),
    ("pwrite64", 5),
    ("fdatasync", 6),
    ("fsync", 6),
    ("flock", 20),
    ("mkdir", 10),
    ("symlink", 1),
    ("/^rename", 4),
    ("/^unlink", 8),
    ("/^clone", 3),
    ("exit_group", 1),
];

#[derive(Debug, Default)]
struct Tally {
    calls: u32,
    killed: u32,
    /// Of those: the call had changed its file, and had not yet ended.
    after_a_change: u32,
}

struct Killer {
    random: fastrand::Rng,
    by_strace: bool,
    /// For each kind of call, the time within which to kill it. It follows how long they take.
    windows: BTreeMap<String, f64>,
    tallies: BTreeMap<String, Tally>,
    commands_cut_off: u32,
}

impl Killer {
    /// The reply, unless the call was killed.
    fn call(&mut self, project: &Project, args: &[&str], stdin: &str) -> Option<Value> {
        let verb = args.iter().find(|word| **word != "--exec").unwrap();
        let kind = args[..=usize::from(args[0] == "--exec")].join(" ");
        let mut command = project.program(if self.by_strace { "strace" } else { HELPER });
        if self.by_strace {
            let (name, most) = self.random.choice(SYSTEM_CALLS).unwrap();
            let inject = format!("inject={name}:signal=KILL:when={}", self.random.u32(1..=most));
            command.args(["-o", "/dev/null", "-e", &inject, HELPER]);
        }
        let mut input = tempfile::tempfile().unwrap();
        input.write_all(stdin.as_bytes()).and_then(|()| input.rewind()).unwrap();
        let before = stored_bytes(project);
        let mut child = command.args(args).arg("--json").stdin(input).spawn().unwrap();
        let window = self.windows.entry(kind).or_insert(0.005);
        if !self.by_strace {
            std::thread::sleep(Duration::from_secs_f64(*window * self.random.f64()));
            child.kill().unwrap();
        }
        let reply = Reply::of(child);
        let tally = self.tallies.entry((*verb).into()).or_default();
        tally.calls += 1;
        if reply.status.is_some() {
            *window *= 0.8;
            return Some(serde_json::from_str(&reply.accepted()).unwrap());
        }
        *window *= 1.1;
        tally.killed += 1;
        tally.after_a_change += u32::from(stored_bytes(project) != before);
        None
    }

    fn kills(&self) -> u32 {
        self.tallies.values().map(|tally| tally.killed).sum()
    }

    fn add(&mut self, project: &Project) {
        let (old, new) = (project.read("workflows/p.yaml"), pipeline("p", STEPS));
        while self.call(project, &["add", "-", "--save", "--force"], &new).is_none() {
            assert!([&old, &new].contains(&&project.read("workflows/p.yaml")));
            assert_eq!(project.json(&["list"])["pipelines"].as_array().unwrap().len(), 1);
        }
        assert_eq!(project.read("workflows/p.yaml"), new);
    }

    fn start(&mut self, project: &Project) -> Value {
        loop {
            match (self.call(project, &["start", "p"], ""), project.run_states().as_slice()) {
                (None, []) => {}
                (reply, states) => {
                    assert_eq!(states, ["waiting"]);
                    return reply.unwrap_or_else(|| project.json(&["status"]));
                }
            }
        }
    }

    /// Takes one run to its end as an agent would, and holds the helper to its promises on the way.
    fn campaign(&mut self) {
        let project = Project::with("steps: [{ name: old, description: d, prompt: Old }]");
        project.shell("git init -q");
        self.add(&project);
        let mut reply = self.start(&project);
        let run = run_of(&reply).to_owned();
        let (mut acknowledged, mut retries) = (BTreeSet::new(), Vec::new());
        let mut has_failed = false;
        while reply["state"] != "completed" {
            let state_file = fs::read(project.state_file("p")).unwrap_or(b"{}".into());
            serde_json::from_slice::<Value>(&state_file).unwrap();
            let answered = match reply["state"].as_str().unwrap() {
                "busy" => None,
                "halted" => {
                    let halt = project.json(&["resume", &run])["runs"][0].take();
                    let step = halt["step"].as_str().unwrap().to_owned();
                    if step == "flaky" && halt["error"] == "no" {
                        assert_eq!(project.read("spoilt"), "");
                    } else {
                        has(halt["error"].as_str().unwrap(), "interrupted");
                        self.commands_cut_off += 1;
                    }
                    retries.push(step);
                    self.call(&project, &["--exec", "resume", &run, "--retry"], "")
                }
                "waiting" if reply["actions"][0]["kind"] == "gate" => {
                    self.call(&project, &["--exec", "go", ticket(&reply)], "")
                }
                "waiting" => {
                    let (step, ticket) = (steps(&reply)[0], ticket(&reply));
                    assert!(!acknowledged.contains(step), "{step} is asked for again");
                    let (answer, fails) = (long(step), step == "flaky" && !has_failed);
                    let done = ["--exec", "done", ticket, "ok", "--output", &answer];
                    let args = if fails { &["--exec", "fail", ticket, "no"][..] } else { &done };
                    match step {
                        "fix" => project.write("fixed", "yes"),
                        _ if fails => project.write("spoilt", "yes"),
                        _ => {}
                    }
                    // An agent that got no reply may ask where it stands, or say the same again.
                    let mut answered = self.call(&project, args, "");
                    if answered.is_none() && self.random.bool() {
                        answered = Some(project.json(args));
                    }
                    has_failed |= fails && answered.is_some();
                    acknowledged
                        .extend(answered.as_ref().filter(|_| !fails).map(|_| step.to_owned()));
                    answered
                }
                other => panic!("the run is {other}: {reply:#}"),
            };
            reply = answered.unwrap_or_else(|| project.json(&["status", &run, "--wait"]));
        }

        let log = project.read("log");
        let mut order: Vec<_> = log.lines().collect();
        order.dedup();
        assert_eq!(order, COMMANDS);
        for command in COMMANDS {
            let asked = 1 + retries.iter().filter(|step| *step == command).count();
            assert!(log.lines().filter(|line| *line == command).count() <= asked, "{log}");
        }
        for step in ["plan", "flaky", "review[1]", "review[2]", "fix"] {
            assert!(project.ok(&["output", &run, step]) == long(step), "the output of {step}");
        }
        assert_eq!(project.read("checked"), "yes");
        assert_eq!(project.json(&["diff", &run, "fix"])["changed"], Value::from(["fixed"]));
        assert!(project.ok(&["output", &run, "build"]) == long("plan"));
        assert_eq!(project.json(&["resume"])["runs"], Value::Array(Vec::new()));
        assert_eq!(project.run_states(), ["completed"]);
        assert!(!project.state_file("p").exists());
    }
}

fn stored_bytes(project: &Project) -> Vec<u8> {
    let runs = project.root.join(".pipeline/runs").read_dir().into_iter().flatten().flatten();
    let files = runs.map(|run| run.path().join("journal.jsonl"));
    let files = files.chain([project.root.join("workflows/p.yaml")]);
    files.flat_map(|file| fs::read(file).unwrap_or_default()).collect()
}

fn kill_many(by_strace: bool) {
    let wanted = std::env::var("PIPELINE_TEST_KILLS").map_or(300, |kills| kills.parse().unwrap());
    let (windows, tallies, commands_cut_off) = Default::default();
    let random = fastrand::Rng::with_seed(9);
    let mut killer = Killer { random, by_strace, windows, tallies, commands_cut_off };
    let (mut runs, verbs) = (0, ["add", "start", "done", "resume"]);
    let is_enough = |killer: &Killer| {
        killer.kills() >= wanted
            && killer.commands_cut_off > 0
            && verbs.iter().all(|verb| killer.tallies.get(*verb).is_some_and(|t| t.killed > 0))
    };
    while !is_enough(&killer) {
        assert!(runs < 100 + wanted, "the kills miss: {:#?}", killer.tallies);
        killer.campaign();
        runs += 1;
    }
    println!(
        "{runs} runs, {} kills, {} halts at a command that was cut off",
        killer.kills(),
        killer.commands_cut_off
    );
    killer.tallies.iter().for_each(|(verb, tally)| println!("{verb}: {tally:?}"));
}

#[test]
fn kills_at_random_moments_lose_nothing_and_repeat_nothing() {
    kill_many(false);
}

#[test]
#[ignore = "needs strace"]
fn kills_at_random_system_calls_lose_nothing_and_repeat_nothing() {
    kill_many(true);
}

/// Kills the helper, and not its command, which has logged its start. Returns the run.
fn orphan_a_command(project: &Project) -> String {
    let mut helper = project.spawn(&["--exec", "start", "p"]);
    project.wait_for_log("started\n");
    wait_until(|| project.call(&["resume", "--retry"]).stderr.contains("kill -- -"));
    helper.kill().unwrap();
    assert_eq!(Reply::of(helper).status, None);
    run_of(&project.json(&["status"])).into()
}

fn check_it_is_left_alone_while_alive(project: &Project, run: &str) {
    assert_eq!(project.json(&["status"])["state"], "busy");
    for flag in ["--retry", "--skip", "--abort"] {
        has(&project.refused(1, &["--exec", "resume", run, flag]), "still running");
    }
    has(&project.refused(1, &["run", "p", "--resume"]), "still running");
    has(&project.refused(1, &["delete", "p", "--yes"]), "still running");
    project.write("release", "");
    assert_eq!(project.json(&["status", "--wait"])["state"], "halted");
    assert_eq!(project.read("log"), "started\nended\n");
}

#[test]
fn a_command_that_may_have_run_waits_for_a_retry() {
    let project = Project::with(&format!("steps: [{{ name: a, description: A, run: '{HELD}' }}]"));
    let run = orphan_a_command(&project);
    check_it_is_left_alone_while_alive(&project, &run);

    has(&project.ok(&["--exec", "resume"]), "it may have had part of its effect");
    project.ok(&["--exec", "status"]);
    project.refused(1, &["--exec", "start", "p"]);
    project.refused(1, &["--exec", "go", &format!("{run}.1")]);
    assert_eq!(project.read("log"), "started\nended\n");
    assert_eq!(project.json(&["--exec", "resume", "--retry"])["state"], "completed");
    assert_eq!(project.read("log"), "started\nended\nstarted\nended\n");
}

#[test]
#[cfg(target_os = "linux")]
fn a_command_that_closes_its_files_as_ssh_does_is_still_seen_to_be_alive() {
    let project = Project::with("steps: [{ name: a, description: A, run: . ./script }]");
    let close = r#"for fd in $(ls /proc/$$/fd); do [ "$fd" -lt 3 ] || eval "exec $fd>&-"; done"#;
    project.write("script", format!("{close}\n{HELD}"));
    check_it_is_left_alone_while_alive(&project, &orphan_a_command(&project));
}
