//! What the screen of `resume` offers is what the helper then does.

use crate::support::{Project, has, lacks, next, pipeline};

const TWO_STEPS: &str = "steps: [{ name: a, run: 'false' }, { name: b, run: echo b >> log }]";

fn halted(body: &str) -> Project {
    let project = Project::with(body);
    project.commit_all();
    project.ok(&["--exec", "start", "p"]);
    project
}

/// The arguments of the call with this flag, as the screen gives them.
fn offered<'s>(screen: &'s str, flag: &str) -> Vec<&'s str> {
    let alternatives = screen.lines().filter(|line| line.starts_with("  or"));
    let mut calls = alternatives.flat_map(|line| line.split_once(": ").unwrap().1.split(" | "));
    calls.find(|call| call.contains(flag)).unwrap().split(' ').collect()
}

#[test]
fn it_names_every_step_that_skip_takes_and_the_step_that_then_runs() {
    let checks = "{ name: lint, run: 'false' }, { name: unit, run: 'false' }";
    let deploy = "{ name: deploy, depends_on: unit, run: echo deploy >> log }";
    for (body, failed) in [
        (format!("steps: [{{ name: g, parallel: [{checks}] }}, {deploy}]"), "g/lint, g/unit"),
        (format!("error: continue\nsteps: [{checks}, {deploy}]"), "lint, unit"),
    ] {
        let project = halted(&body);
        let screen = project.ok(&["resume"]);
        let mut named: Vec<_> = screen.split(['(', ')']).nth(3).unwrap().split(", ").collect();
        named.sort();
        assert_eq!(named.join(", "), failed, "{screen}");
        has(&screen, ", deploy\n");
        has(&screen, "[Skip]  Skip the 2 failed steps, continue from deploy\n");
        has(&project.ok(&offered(&screen, "--skip")), "STATE completed");
        assert_eq!(project.read("log"), "deploy\n");
    }
}

#[test]
fn on_another_branch_skip_comes_with_the_flag_that_it_needs() {
    let project = halted(TWO_STEPS);
    project.shell("git checkout -qb other");
    let screen = project.ok(&["resume"]);
    has(&project.ok(&offered(&screen, "--skip")), "STATE completed");
}

#[test]
fn there_is_no_skip_once_an_edit_has_taken_the_failed_step_away() {
    let project = halted(TWO_STEPS);
    project.write("workflows/p.yaml", pipeline("p", &TWO_STEPS.replace("name: a", "name: new")));
    let screen = project.ok(&["resume"]);
    has(&screen, "[Retry] Nothing is left to do again; continue from new\n");
    lacks(&screen.to_lowercase(), "skip");
}

#[test]
fn a_completed_run_with_failed_items_can_only_be_retried() {
    let project = halted("steps: [{ name: a, foreach: [x, y], run: 'false', error: continue }]");
    let run = project.json(&["report"])["run"].clone();
    let screen = project.ok(&["resume", run.as_str().unwrap()]);
    has(&screen, "[Retry] Re-execute the 2 failed steps (a[1], a[2])");
    lacks(&screen.to_lowercase(), "skip");
    lacks(&screen.to_lowercase(), "abort");
}

#[test]
fn it_names_a_param_that_the_file_has_gained() {
    let project = halted(TWO_STEPS);
    let body = format!("params: {{ region: {{ description: Where }} }}\n{TWO_STEPS}");
    project.write("workflows/p.yaml", pipeline("p", &body));
    has(&project.ok(&["resume"]), "needs a value for region");
}

#[test]
fn it_warns_that_a_retry_comes_after_the_cleanup() {
    let body = format!("{TWO_STEPS}\nfinally: [{{ name: unlock, run: 'true' }}]");
    lacks(&halted(&body).ok(&["resume"]), "`finally` has run");
    let project = halted(&format!("error: continue\n{body}"));
    has(&project.ok(&["resume"]), "`finally` has run since a failed");

    let project = Project::with("error: continue\nsteps: [{ name: call, pipeline: sub }]");
    project.write("workflows/sub.yaml", pipeline("sub", &body));
    project.ok(&["--exec", "start", "p"]);
    has(&project.ok(&["resume"]), "`finally` has run since call/a failed");
}

#[test]
fn an_abort_lists_only_cleanup_and_keeps_the_error() {
    let project =
        Project::with("steps: [{ name: call, pipeline: sub }, { name: ship, run: ./ship }]");
    let sub = format!("{TWO_STEPS}\nfinally: [{{ name: down, run: echo down }}]");
    project.write("workflows/sub.yaml", pipeline("sub", &sub));
    project.ok(&["--exec", "start", "p"]);
    let gate = project.ok(&["resume", "--abort"]);
    lacks(&gate, "./ship");
    has(&project.ok(&["--exec", "go", next(&gate)]), "✗ call — Failed: call/a");
}
