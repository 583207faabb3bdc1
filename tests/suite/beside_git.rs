//! Runs in a repository: git neither sees nor removes them, and brings none.

use std::fs;

use crate::disk::{THREE_PROMPTS, long, mode, run_of};
use crate::support::{Project, Reply, has, lacks, steps, ticket, wait_until};

const STATUS: &str = "git status --porcelain --untracked-files=all";

fn repository(body: &str) -> Project {
    let project = Project::with(body);
    project.commit_all();
    project
}

#[test]
fn runs_are_private_and_git_does_not_see_them() {
    let project = repository(THREE_PROMPTS);
    project.ok(&["start", "p"]);
    assert_eq!(mode(project.root.join(".pipeline/runs")), 0o700);
    assert_eq!(project.shell(&format!("git add -A; {STATUS}")), "");
}

#[test]
fn git_clean_and_git_stash_as_steps_cost_the_run_nothing() {
    let project = repository(
        "steps:
  - { name: before, run: seq 5000 }
  - { name: stash, run: touch new; git stash push --all }
  - { name: wait, prompt: Wait }
  - { name: pop, run: git stash pop; test -e new }
  - { name: each, foreach: [-fdx, -fdX], run: git clean $ITEM, verify: git add -A }
  - { name: after, input: before, run: tail -n 1 }",
    );
    let wait = project.json(&["--exec", "start", "p"]);
    assert_eq!(project.json(&["--exec", "done", ticket(&wait), "ok"])["state"], "completed");
    assert_eq!(project.ok(&["output", "p", "after"]), "5000\n");
    assert_eq!(project.shell(STATUS), "");
}

#[test]
fn git_clean_as_an_agents_work_costs_the_run_nothing_whichever_ignore_file_can_be_written() {
    for preparation in ["true", "rm -r .git/info; touch .git/info"] {
        let project = repository(THREE_PROMPTS);
        project.shell(preparation);
        let a = project.json(&["start", "p"]);
        let b = project.json(&["done", ticket(&a), "ok", "--output", &long("a")]);
        project.shell("git clean -fdx");
        assert_eq!(steps(&project.json_in(&project.home(), &["done", ticket(&b), "ok"])), ["c"]);
        assert_eq!(project.ok(&["output", "p", "a"]), long("a"));
        assert_eq!(project.shell(&format!("git add -A; {STATUS}")), "");
    }
}

#[test]
fn a_project_in_a_subfolder_of_a_worktree_is_ignored_too() {
    let project = repository(THREE_PROMPTS);
    project.shell("mkdir 'a [b]'; git mv workflows 'a [b]'; git commit -qm Move");
    project.shell("git worktree add -q ../tree");
    let inside = project.root.with_file_name("tree").join("a [b]");
    let a = project.json_in(&inside, &["start", "p"]);
    assert_eq!(project.shell(&format!("cd ../tree; git clean -qfdx; git add -A; {STATUS}")), "");
    assert_eq!(steps(&project.json(&["done", ticket(&a), "ok"])), ["b"]);
}

#[test]
fn a_command_that_removes_the_run_costs_only_the_earlier_long_outputs() {
    let project = repository(&format!(
        "steps:
  - {{ name: short, run: echo kept }}
  - {{ name: long, run: seq 5000 }}
  - {{ name: clean, run: git clean -qffdx; seq 100000; sleep 0.3; test ! -e .pipeline }}
  - {{ name: look, prompt: Look }}
  - {{ name: use, input: long, run: cat }}
# {}",
        long("so that the plan is a file")
    ));
    let look = project.json(&["--exec", "start", "p"]);
    assert_eq!(project.ok(&["output", "p", "short"]), "kept\n");
    assert!(project.ok(&["output", "p", "clean"]) == project.shell("seq 100000"));
    has(&project.ok(&["--exec", "done", ticket(&look), "ok"]), "the output of `long` was lost");
    assert_eq!(project.shell(&format!("git clean -qfdx; git add -A; {STATUS}")), "");
    assert_eq!(project.run_states(), ["halted"]);
}

#[test]
fn a_command_beside_the_one_that_removed_the_run_is_still_seen_to_be_alive() {
    let project = repository(
        "steps:
  - name: both
    parallel:
      - { name: held, run: 'while [ ! -e ../release ] && [ -e workflows ]; do sleep 0.02; done' }
      - { name: clean, run: git clean -qffdx; echo cleaned > log }",
    );
    let call = project.spawn(&["--exec", "start", "p"]);
    project.wait_for_log("cleaned\n");
    wait_until(|| !project.run_states().is_empty());
    assert_eq!(project.run_states(), ["busy"]);
    project.write("../release", "");
    has(&Reply::of(call).accepted(), "STATE completed");
}

#[test]
fn a_run_that_was_removed_between_calls_stays_removed() {
    let project = repository(THREE_PROMPTS);
    let a = project.json(&["start", "p"]);
    project.shell("git clean -ffdx");
    has(&project.refused(1, &["done", ticket(&a), "ok"]), "is lost");
    assert!(!project.root.join(".pipeline").exists());
}

#[test]
fn the_folder_of_runs_is_never_the_projects_root() {
    let project = repository(THREE_PROMPTS);
    let a = project.json(&["start", "p"]);
    for folder in [project.root.join(".pipeline/runs"), project.run_folder(run_of(&a))] {
        assert_eq!(project.json_in(&folder, &["status"])["run"], a["run"]);
    }
}

#[test]
fn a_projects_own_dot_pipeline_keeps_its_ignore_file_its_mode_and_its_place_in_git() {
    for own_rules in [Some("tmp/\n"), None] {
        for preparation in ["true", "rm -r .git/info; touch .git/info"] {
            let project = Project::with(THREE_PROMPTS);
            project.write(".pipeline/config.yml", "");
            own_rules.inspect(|rules| project.write(".pipeline/.gitignore", rules));
            project.commit_all();
            project.shell(&format!("chmod 755 .pipeline; touch .pipeline/new; {preparation}"));
            project.ok(&["start", "p"]);
            assert_eq!(project.shell(&format!("git add -A; {STATUS}")), "A  .pipeline/new\n");
            assert_eq!(mode(project.root.join(".pipeline")), 0o755);
        }
    }
}

#[test]
fn a_run_is_handed_over_in_a_tar_file() {
    let project = repository(
        "steps:
  - { name: build, run: seq 5000 }
  - { name: ship, confirm: true, input: build, run: git clean -qfdx; git add -A; tail -n 1 }",
    );
    project.refused(3, &["run", "p"]);
    project.shell("git clone -q . ../job; tar -cf - .pipeline | tar -xf - -C ../job");
    let job = project.root.with_file_name("job");
    project.call_in(&job, &["run", "p", "--resume", "--approve", "ship"]).accepted();
    assert_eq!(project.call_in(&job, &["output", "p", "ship"]).accepted(), "5000\n");
    assert_eq!(project.shell(&format!("cd ../job; {STATUS}")), "");
}

#[test]
fn a_run_that_came_with_a_clone_is_not_offered_answered_reported_or_removed() {
    let project = repository(THREE_PROMPTS);
    let a = project.json(&["start", "p"]);
    let run = run_of(&a);
    project.shell("rm -r .pipeline/runs/.git; git add -f .pipeline; git commit -qm Run");
    project.shell("umask 077; git clone -q . ../clone");
    let clone = project.root.with_file_name("clone");
    for args in [&["done", ticket(&a), "ok"][..], &["resume", run, "--retry"], &["report", run]] {
        has(&project.call_in(&clone, args).stderr, "tracked by git");
    }
    project.call_in(&clone, &["start", "p"]).accepted();
    for verb in ["resume", "history", "status", "report", "doctor", "clean"] {
        lacks(&project.call_in(&clone, &[verb]).stdout, run);
    }
    assert_eq!(project.shell("git -C ../clone status --porcelain"), "");
}

#[test]
fn git_is_asked_about_a_run_once_at_most() {
    let project = repository(THREE_PROMPTS);
    let git = project.shell("command -v git");
    project.install("git", &format!("echo \"$*\" >> ~/calls; exec {} \"$@\"", git.trim()));
    let asked = || project.read("../home/calls").matches(".pipeline/runs/").count();
    let a = project.json(&["start", "p"]);
    let b = project.json(&["done", ticket(&a), "ok"]);
    assert_eq!(asked(), 0);
    fs::remove_dir_all(project.root.join(".pipeline/runs/.git")).unwrap();
    project.ok(&["status"]);
    project.ok(&["done", ticket(&b), "ok"]);
    assert_eq!(asked(), 1);
}

#[test]
fn validate_warns_of_exactly_the_commands_that_remove_the_runs() {
    for command in [
        "git clean -fdx",
        "git clean -ffd",
        "git clean -ffx",
        "git clean -ffdxn",
        "git clean -ffdx build",
        "git clean -ffdx -e .pipeline",
        "git clean -ffdx -- ':!.pipeline'",
        "git clean -ffdX -- ':!.pipeline'",
        "rm -rf .pipeline-old",
        "git clean -ffdx",
        "git clean -ffdX",
        "true && git clean -xd -f --force -e keep >/dev/null",
        "if true; then git clean -ffx .; fi",
        "rm -rf ./.pipeline/",
    ] {
        let project = repository(&format!("steps: [{{ name: a, run: {command:?} }}]"));
        let is_warned_of = project.ok(&["validate"]).contains("removes-runs");
        project.ok(&["start", "p"]);
        project.shell(command);
        assert_eq!(is_warned_of, project.run_states().is_empty(), "{command}");
    }
}
