//! Calls that meet.

use std::fs::File;
use std::process::Child;

use serde_json::Value;

use crate::disk::{HELD, THREE_PROMPTS, run_of};
use crate::support::{Project, Reply, has, steps, ticket, wait_until};

const RACERS: usize = 32;
const PROMPT_THEN_COMMAND: &str = "steps:
  - { name: a, description: A, prompt: Do a }
  - { name: b, description: B, run: echo ran >> log }
  - { name: c, description: C, prompt: Do c }";

/// Holds the run's lock while the calls start, so that they all want it at once.
fn race(project: &Project, run: &str, spawn: impl FnMut(usize) -> Child) -> Vec<Reply> {
    let gate = File::open(project.journal(run)).unwrap();
    gate.lock_shared().unwrap();
    let racers: Vec<_> = (0..RACERS).map(spawn).collect();
    gate.unlock().unwrap();
    racers.into_iter().map(Reply::of).collect()
}

fn winners(replies: &[Reply]) -> Vec<usize> {
    (0..replies.len()).filter(|index| replies[*index].status == Some(0)).collect()
}

fn spawn_as(project: &Project, ppid: usize, args: &[&str]) -> Child {
    project.command(args).env("PIPELINE_PPID", ppid.to_string()).spawn().unwrap()
}

#[test]
fn one_answer_from_many_is_taken_once() {
    let project = Project::with(PROMPT_THEN_COMMAND);
    let a = project.json(&["start", "p"]);
    let replies =
        race(&project, run_of(&a), |_| project.spawn(&["--exec", "done", ticket(&a), "ok"]));
    assert_eq!(winners(&replies).len(), RACERS, "{replies:#?}");
    assert_eq!(replies.iter().filter(|reply| reply.stdout.contains("[Done] a")).count(), 1);
    assert_eq!(project.read("log"), "ran\n");
    assert_eq!(steps(&project.json(&["status"])), ["c"]);
}

#[test]
fn of_many_answers_to_one_ticket_one_stands_and_the_others_are_told() {
    let project = Project::with(PROMPT_THEN_COMMAND);
    let a = project.json(&["start", "p"]);
    let replies = race(&project, run_of(&a), |index| {
        project.spawn(&["--exec", "done", ticket(&a), &index.to_string()])
    });
    let [winner] = winners(&replies)[..] else { panic!("{replies:#?}") };
    let told =
        replies.iter().filter(|reply| reply.stderr.contains("already has a different answer"));
    assert_eq!(told.count(), RACERS - 1);
    assert_eq!(project.ok(&["output", run_of(&a), "a"]), winner.to_string());
    assert_eq!(project.read("log"), "ran\n");
}

fn group_of_racers() -> (Project, Value) {
    let project = Project::with(&format!(
        "steps:
  - {{ name: each, description: E, foreach: {:?}, concurrency: {RACERS}, prompt: 'Do {{{{ item }}}}' }}
  - {{ name: join, description: J, input: each, run: cat >> log }}",
        (0..RACERS).collect::<Vec<_>>()
    ));
    let group = project.json(&["start", "p"]);
    (project, group)
}

fn answer_item(project: &Project, group: &Value, index: usize) -> Child {
    let ticket = group["actions"][index]["ticket"].as_str().unwrap();
    project.spawn(&["--exec", "done", ticket, &index.to_string()])
}

fn check_that_every_item_was_joined(project: &Project) {
    let answers: Vec<_> = (0..RACERS).map(|index| index.to_string()).collect();
    assert_eq!(project.read("log"), serde_json::to_string(&answers).unwrap());
    assert_eq!(project.run_states(), ["completed"]);
    assert!(!project.state_file("p").exists());
}

#[test]
fn answers_to_the_tickets_of_one_group_are_all_kept() {
    let (project, group) = group_of_racers();
    let replies = race(&project, run_of(&group), |index| answer_item(&project, &group, index));
    assert_eq!(winners(&replies).len(), RACERS, "{replies:#?}");
    check_that_every_item_was_joined(&project);
}

#[test]
fn answers_are_all_kept_while_git_cleans_around_them() {
    let (project, group) = group_of_racers();
    project.commit_all();
    let replies = race(&project, run_of(&group), |index| {
        if index % 8 == 7 {
            project.shell("git clean -qfdx -e log");
        }
        answer_item(&project, &group, index)
    });
    assert_eq!(winners(&replies).len(), RACERS, "{replies:#?}");
    check_that_every_item_was_joined(&project);
}

#[test]
fn of_many_resumes_one_runs_the_command() {
    let project = Project::with(&format!(
        "steps: [{{ name: a, description: A, run: 'test -e mended; {HELD}' }}]"
    ));
    let halted = project.json(&["--exec", "start", "p"]);
    project.write("mended", "");
    let mut racers: Vec<_> = (0..RACERS)
        .map(|index| spawn_as(&project, index, &["--exec", "resume", "--retry"]))
        .collect();
    wait_until(|| {
        racers.iter_mut().filter_map(|racer| racer.try_wait().unwrap()).count() == RACERS - 1
    });
    project.write("release", "");
    let replies: Vec<_> = racers.into_iter().map(Reply::of).collect();
    assert_eq!(winners(&replies).len(), 1, "{replies:#?}");
    assert_eq!(replies.iter().filter(|r| r.stderr.contains("still running")).count(), RACERS - 1);
    assert_eq!(project.read("log"), "started\nended\n");
    assert_eq!(project.json(&["status", run_of(&halted)])["state"], "completed");
}

#[test]
fn after_many_resumes_one_ticket_is_open_and_one_state_file_is_left() {
    let project = Project::with(THREE_PROMPTS);
    let a = project.json(&["start", "p"]);
    project.ok(&["fail", ticket(&a), "no"]);
    let replies =
        race(&project, run_of(&a), |index| spawn_as(&project, index, &["resume", "--retry"]));
    assert_eq!(winners(&replies).len(), RACERS, "{replies:#?}");
    let files = project.tmp().read_dir().unwrap().map(|file| file.unwrap().file_name());
    assert_eq!(files.filter(|name| name.to_string_lossy().ends_with(".json")).count(), 1);

    let answer = |number| project.call(&["done", &format!("{}.{number}", run_of(&a)), "ok"]);
    let answers: Vec<_> = (2..=RACERS + 1).map(answer).collect();
    assert_eq!(winners(&answers).len(), 1);
    assert_eq!(steps(&project.json(&["status"])), ["b"]);
}

#[test]
fn many_skips_of_one_failure_skip_one_step() {
    let project = Project::with(THREE_PROMPTS);
    let a = project.json(&["start", "p"]);
    project.ok(&["fail", ticket(&a), "no"]);
    let replies = race(&project, run_of(&a), |_| project.spawn(&["resume", "--skip"]));
    assert_eq!(winners(&replies).len(), 1, "{replies:#?}");
    assert_eq!(steps(&project.json(&["status"])), ["b"]);
}

#[test]
fn of_many_starts_one_begins_a_run() {
    let project = Project::with(THREE_PROMPTS);
    let racers: Vec<_> =
        (0..RACERS).map(|index| spawn_as(&project, index, &["start", "p"])).collect();
    let replies: Vec<_> = racers.into_iter().map(Reply::of).collect();
    assert_eq!(winners(&replies).len(), 1, "{replies:#?}");
    assert_eq!(replies.iter().filter(|r| r.stderr.contains("unfinished run")).count(), RACERS - 1);
    assert_eq!(project.run_states(), ["waiting"]);
}

#[test]
fn two_conversations_on_one_project_each_keep_their_run() {
    let mut project = Project::with(THREE_PROMPTS);
    let first = project.json(&["start", "p"]);
    project.ppid = 200;
    let second = project.json(&["start", "p", "--new"]);
    project.ok(&["done", ticket(&second), "ok"]);
    assert_eq!(steps(&project.json(&["status"])), ["b"]);
    project.ppid = 300;
    has(&project.refused(1, &["resume", "--retry"]), "Several runs");
    project.ppid = 100;
    assert_eq!(ticket(&project.json(&["status"])), ticket(&first));
    project.ok(&["resume", "--abort"]);
    assert!(!project.state_file("p").exists());
    project.ppid = 200;
    has(&project.read(project.state_file("p")), run_of(&second));
}

#[test]
fn two_projects_with_one_pipeline_name_and_one_conversation_do_not_mix() {
    let project = Project::with(THREE_PROMPTS);
    project.shell("cp -R . ../other");
    let other = project.root.with_file_name("other");
    let there = project.json_in(&other, &["start", "p"]);
    assert_eq!(project.ok(&["resume"]), "No halted pipelines found.\n");
    let here = project.json(&["start", "p"]);
    assert_eq!(project.json_in(&other, &["status"])["run"], there["run"]);

    assert_eq!(project.json(&["done", ticket(&there), "ok"])["run"], there["run"]);
    assert_eq!(project.json(&["resume", "--abort"])["run"], here["run"]);
    has(&project.read(project.state_file("p")), run_of(&there));
    assert_eq!(steps(&project.json_in(&other, &["status"])), ["b"]);
}

#[test]
fn a_delete_is_refused_while_a_command_runs_and_ends_a_run_that_waits() {
    let project = Project::with(&format!(
        "steps: [{{ name: a, description: A, run: '{HELD}' }}, {{ name: b, description: B, prompt: B }}]"
    ));
    let helper = project.spawn(&["--exec", "start", "p", "--json"]);
    project.wait_for_log("started\n");
    has(&project.refused(1, &["delete", "p", "--yes"]), "still running");
    assert!(project.root.join("workflows/p.yaml").exists());
    project.write("release", "");
    let b = serde_json::from_str(&Reply::of(helper).accepted()).unwrap();

    project.ok(&["delete", "p", "--yes"]);
    has(&project.refused(1, &["done", ticket(&b), "late"]), "no longer open");
    assert_eq!(project.run_states(), ["cancelled"]);
    assert!(!project.state_file("p").exists());
}

#[test]
fn a_delete_that_meets_the_last_answer_leaves_the_run_as_the_answer_was_told() {
    for round in [0, 1, 16, 31] {
        let project = Project::with("steps: [{ name: a, description: A, prompt: A }]");
        let a = project.json(&["start", "p"]);
        let replies = race(&project, run_of(&a), |index| match index == round {
            true => project.spawn(&["delete", "p", "--yes"]),
            false => project.spawn(&["done", ticket(&a), "ok"]),
        });
        assert_eq!(replies[round].status, Some(0), "{:#?}", replies[round]);
        let state = match winners(&replies).len() {
            1 => "cancelled",
            RACERS => "completed",
            _ => panic!("{replies:#?}"),
        };
        assert_eq!(project.json(&["status", run_of(&a)])["state"], state);
        assert!(!project.state_file("p").exists());
    }
}
