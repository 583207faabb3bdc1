//! A run whose folder was removed goes on from its state file, and gets past nothing that held it.

use crate::support::{Project, has, lacks, next};

const DEPLOY: &str = "name: deploy, run: touch deployed";

fn in_git(body: &str) -> Project {
    let project = Project::with(body);
    project.write("tests/a", "");
    project.commit_all();
    project
}

fn lose_the_run(project: &Project) {
    project.shell("rm -r .pipeline");
}

#[test]
fn a_step_that_was_ruled_out_stays_so() {
    let stop = "{ name: guard, when: 1 == 2, otherwise: stop, run: 'true' }";
    let unit = "{ name: unit, run: 'false', error: continue }";
    let notes = "{ name: notes, prompt: Write }";
    for body in [
        format!("steps: [{stop}, {{ {DEPLOY} }}]\nfinally: [{notes}]"),
        format!("steps: [{{ name: g, steps: [{stop}] }}, {{ {DEPLOY} }}]\nfinally: [{notes}]"),
        format!(
            "steps: [{unit}, {{ name: build, depends_on: unit, run: 'true' }}, {notes}, {{ {DEPLOY}, depends_on: build }}]"
        ),
        format!(
            "steps: [{{ name: g, steps: [{unit}] }}, {notes}, {{ {DEPLOY}, depends_on: unit }}]"
        ),
    ] {
        let project = in_git(&body);
        project.ok(&["--exec", "start", "p"]);
        lose_the_run(&project);
        let notes = project.ok(&["--exec", "resume", "--retry"]);
        has(&project.ok(&["--exec", "done", next(&notes), "ok"]), "STATE completed");
        assert!(!project.root.join("deployed").exists(), "{body}");
    }
}

#[test]
fn a_cancelled_run_does_only_the_rest_of_its_finally() {
    let project = in_git(&format!(
        "steps: [{{ name: a, prompt: A }}, {{ {DEPLOY} }}]
finally: [{{ name: once, run: echo once >> log }}, {{ name: tidy, prompt: Tidy }}]"
    ));
    project.ok(&["start", "p"]);
    project.ok(&["--exec", "go", next(&project.ok(&["resume", "--abort"]))]);
    lose_the_run(&project);
    let tidy = project.ok(&["--exec", "resume", "--retry"]);
    has(&project.ok(&["--exec", "done", next(&tidy), "ok"]), "STATE cancelled");
    assert_eq!(project.read("log"), "once\n");
    assert!(!project.root.join("deployed").exists());
}

#[test]
fn it_says_what_is_lost_and_still_asks_first() {
    let project = in_git("steps: [{ name: a, prompt: A }]");
    project.ok(&["start", "p", "--confirm"]);
    lacks(&project.ok(&["resume"]), "state file");
    lose_the_run(&project);
    has(&project.ok(&["resume"]), "Only this run's state file is left");
    let resumed = project.ok(&["resume", "--retry"]);
    has(&resumed, "Only this run's state file is left");
    has(&resumed, "Proceed?");
}

#[test]
fn limits_and_another_branch_need_the_users_word() {
    for (keys, deed, refusal) in [
        (", protect: tests/", "echo cheat > tests/a", "snapshots are missing"),
        ("", "git checkout -qb other", "the checkout is on other"),
    ] {
        let project = in_git(&format!("steps: [{{ name: a, prompt: A{keys} }}]"));
        project.ok(&["start", "p"]);
        project.shell(deed);
        lose_the_run(&project);
        has(&project.refused(1, &["--exec", "resume", "--retry"]), refusal);
        let a = project.ok(&["--exec", "resume", "--accept-changes"]);
        has(&project.ok(&["done", next(&a), "ok"]), "STATE completed");
    }
}

#[test]
fn what_was_spent_still_counts_against_the_budget() {
    let project = in_git("steps: [{ name: a, prompt: A }, { name: b, prompt: B }]");
    let agent = r#"echo call >> log; echo '{"status":"done","usage":{"cost_usd":2}}'"#;
    project.refused(1, &["run", "p", "--max-cost", "1", "--agent", agent]);
    lose_the_run(&project);
    project.refused(1, &["run", "p", "--resume", "--agent", agent]);
    assert_eq!(project.read("log"), "call\n");
}

#[test]
fn a_secret_param_is_asked_for_and_its_default_does_not_stand_in() {
    let project = in_git(
        "params: { api-key: { description: Key, default: sandbox } }
steps: [{ name: a, run: 'test -e ready; echo $PARAM_API_KEY > used' }]",
    );
    let given = "api-key=made-up-live-key-1234567890";
    project.refused(1, &["run", "p", given]);
    lose_the_run(&project);
    project.write("ready", "");
    has(&project.ok(&["resume"]), "api-key=VALUE");
    has(&project.refused(1, &["run", "p", "--resume"]), "api-key=VALUE");
    project.ok(&["run", "p", "--resume", given]);
    assert_eq!(project.read("used"), "made-up-live-key-1234567890\n");
}

#[test]
fn what_earlier_steps_changed_is_lost_and_not_empty() {
    for value in ["steps.write.changed", "run.added"] {
        let project = in_git(&format!(
            "steps:
  - {{ name: write, prompt: Write }}
  - {{ name: wait, prompt: Wait }}
  - {{ name: scan, foreach: '{{{{ {value} }}}}', run: 'true' }}"
        ));
        let write = project.ok(&["start", "p"]);
        project.write("new", "");
        project.ok(&["done", next(&write), "ok"]);
        lose_the_run(&project);
        let wait = project.ok(&["resume", "--retry"]);
        has(&project.ok(&["--exec", "done", next(&wait), "ok"]), &format!("`{value}` was lost"));
    }
}

#[test]
fn abort_still_runs_finally() {
    let project =
        in_git("steps: [{ name: a, prompt: A }]\nfinally: [{ name: tidy, prompt: Tidy }]");
    project.ok(&["start", "p"]);
    lose_the_run(&project);
    let tidy = project.ok(&["resume", "--abort"]);
    has(&project.ok(&["done", next(&tidy), "ok"]), "✓ tidy (finally)");
}

#[test]
fn failures_that_were_skipped_are_still_named() {
    let project =
        in_git("steps: [{ name: a, foreach: [x], run: 'false' }, { name: b, prompt: B }]");
    project.ok(&["--exec", "start", "p"]);
    project.ok(&["resume", "--skip"]);
    lose_the_run(&project);
    let b = project.ok(&["resume", "--retry"]);
    has(&project.ok(&["done", next(&b), "ok"]), "was skipped: a[1]\n");
}
