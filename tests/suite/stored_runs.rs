//! A run's folder: removed, copied, moved, pruned, and opened by later versions.

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::disk::{THREE_PROMPTS, long, mode, run_of};
use crate::support::{Project, Reply, has, paths_in, pipeline, steps, ticket};

const ONE_COMMAND: &str = "steps: [{ name: a, description: A, run: 'true' }]";

/// The reply that asks for `b`, whose input is in a file of its own.
fn answer_a(project: &Project) -> Value {
    let a = project.json(&["start", "p"]);
    project.json(&["done", ticket(&a), "ok", "--output", &long("a")])
}

fn named(project: &Project, run: &str, prefix: &str) -> PathBuf {
    let is_it = |path: &PathBuf| path.file_name().unwrap().to_string_lossy().starts_with(prefix);
    paths_in(&project.run_folder(run)).into_iter().find(is_it).unwrap()
}

fn spare_journals(project: &Project) -> Vec<PathBuf> {
    paths_in(&project.shelf()).into_iter().filter(|path| path.ends_with("journal.jsonl")).collect()
}

#[test]
fn runs_are_private_and_git_does_not_see_them() {
    let project = Project::with(THREE_PROMPTS);
    project.commit_all();
    answer_a(&project);
    assert_eq!((mode(project.root.join(".pipeline")), mode(project.shelf())), (0o700, 0o700));
    assert_eq!(project.shell("git status --porcelain"), "");
}

#[test]
fn git_clean_as_a_step_costs_the_run_nothing() {
    let project = Project::with(
        "steps:
  - { name: before, description: B, run: seq 5000 }
  - { name: clean, description: C, run: seq 1000; git clean -fdx; seq 1000 }
  - { name: each, description: E, foreach: [1, 2], run: git clean -fdx, verify: git clean -fdx }
  - { name: after, description: A, input: before, run: tail -n 1 }
finally: [{ name: tidy, description: T, run: git clean -fdx }]",
    );
    project.commit_all();
    assert_eq!(project.json(&["--exec", "start", "p"])["state"], "completed");
    assert_eq!(project.ok(&["output", "p", "after"]), "5000\n");
    let numbers = project.shell("seq 1000");
    assert_eq!(
        project.ok(&["output", "p", "clean"]),
        format!("{numbers}Removing .pipeline/\n{numbers}")
    );
    assert_eq!(project.shell("git status --porcelain"), "");
}

#[test]
fn nothing_appears_in_a_runs_folder_while_its_command_is_removing_it() {
    let command = "rm -rf .pipeline; seq 100000; sleep 0.3; test ! -e .pipeline";
    let project = Project::with(&format!(
        "steps: [{{ name: a, description: A, run: 'true' }}, {{ name: b, description: B, run: {command} }}]"
    ));
    assert_eq!(project.json(&["--exec", "start", "p"])["state"], "completed");
    assert!(project.ok(&["output", "p", "b"]) == project.shell("seq 100000"));
}

#[test]
fn git_clean_as_an_agents_work_costs_the_run_nothing() {
    let mut project = Project::with(THREE_PROMPTS);
    project.commit_all();
    let b = answer_a(&project);
    project.shell("git clean -fdx");
    let c = project.json_in(&project.home(), &["done", ticket(&b), "cleaned"]);
    project.ppid = 200;
    project.shell("git clean -fdx");
    assert_eq!(ticket(&project.json(&["status"])), ticket(&c));
    project.shell("git clean -fdx");
    let c = project.json(&["resume", "--retry"]);
    assert_eq!(project.json(&["done", ticket(&c), "ok"])["state"], "completed");
    assert_eq!(project.ok(&["output", run_of(&b), "a"]), long("a"));
}

#[test]
fn a_run_that_ended_with_failures_outlives_git_clean() {
    let project = Project::with(
        "error: continue\nsteps: [{ name: a, run: echo a >> log; seq 999 }, { name: b, run: test -e ok }]",
    );
    assert_eq!(project.json(&["--exec", "start", "p"])["state"], "completed-with-failures");
    project.remove_runs_as_git_clean_does();
    project.write("ok", "");
    assert_eq!(project.json(&["--exec", "resume", "--retry"])["state"], "completed");
    assert_eq!(project.read("log"), "a\n");
    has(&project.ok(&["output", "p", "a"]), "\n999\n");
}

#[test]
fn an_output_comes_back_from_the_spare_and_is_else_reported_lost() {
    let project = Project::with(THREE_PROMPTS);
    let b = answer_a(&project);
    let outputs = project.run_folder(run_of(&b)).join("outputs");
    fs::remove_dir_all(&outputs).unwrap();
    assert_eq!(project.ok(&["output", "p", "a"]), long("a"));
    for folder in [outputs, project.shelf()] {
        fs::remove_dir_all(folder).unwrap();
    }
    has(&project.refused(1, &["output", "p", "a"]), "was lost");
    has(&project.ok(&["status"]), "INPUT a is missing");
}

#[test]
fn any_look_mends_a_spare_that_is_behind_or_gone() {
    let project = Project::with(THREE_PROMPTS);
    let b = answer_a(&project);
    let spoilers: [&dyn Fn(); 2] =
        [&|| fs::write(&spare_journals(&project)[0], "{\"format\":1}\n").unwrap(), &|| {
            fs::remove_dir_all(project.shelf()).unwrap()
        }];
    for spoil in spoilers {
        spoil();
        project.ok(&["status"]);
        project.remove_runs_as_git_clean_does();
        assert_eq!(ticket(&project.json(&["status"])), ticket(&b));
        assert_eq!(project.ok(&["output", "p", "a"]), long("a"));
    }
}

#[test]
fn a_caller_with_another_temporary_folder_leaves_no_stale_spare() {
    let project = Project::with(THREE_PROMPTS);
    let b = answer_a(&project);
    let elsewhere = |args: &[&str]| {
        Reply::of(project.command(args).env("TMPDIR", project.home()).spawn().unwrap()).accepted()
    };
    elsewhere(&["status"]);
    assert_eq!((spare_journals(&project).len(), paths_in(&project.home()).len()), (1, 0));
    elsewhere(&["done", ticket(&b), "ok"]);
    project.remove_runs_as_git_clean_does();
    has(&project.refused(1, &["status", run_of(&b)]), "No run");
    has(&elsewhere(&["status"]), "Do c");
}

#[test]
fn a_fresh_start_does_not_bring_a_removed_run_back() {
    let project = Project::with(THREE_PROMPTS);
    answer_a(&project);
    project.remove_runs_as_git_clean_does();
    let fresh = project.json(&["start", "p"]);
    assert_eq!(project.json(&["resume", "--retry"])["run"], fresh["run"]);
    assert_eq!(project.run_states(), ["waiting"]);
}

#[test]
fn a_spare_revives_no_project_that_was_deleted_or_moved() {
    let project = Project::with(THREE_PROMPTS);
    let b = answer_a(&project);
    let (moved, answer) = (project.root.with_file_name("moved"), ["done", ticket(&b), "ok"]);
    fs::rename(&project.root, &moved).unwrap();
    has(&project.call_in(&project.home(), &answer).stderr, "No run");
    assert!(!project.root.exists());

    project.write("workflows/p.yaml", pipeline("p", THREE_PROMPTS));
    has(&project.refused(1, &answer), "No run");
    assert!(!project.root.join(".pipeline").exists());

    let c = project.json_in(&moved, &answer);
    assert_eq!(project.json(&["done", ticket(&c), "ok"])["state"], "completed");
}

#[test]
fn a_command_that_removes_the_project_leaves_it_removed() {
    let project = Project::with(r#"steps: [{ name: a, run: 'rm -r "$PWD"; seq 5000' }]"#);
    project.refused(1, &["--exec", "start", "p"]);
    assert!(!project.root.exists());
}

#[test]
fn spares_do_not_pile_up() {
    let project = Project::with(THREE_PROMPTS);
    project.write("workflows/quick.yaml", pipeline("quick", ONE_COMMAND));
    project.shell("cp -R . ../gone");
    let gone = project.root.with_file_name("gone");
    project.json_in(&gone, &["start", "p"]);
    fs::remove_dir_all(gone).unwrap();
    let removed = answer_a(&project);
    project.remove_runs_as_git_clean_does();

    project.ok(&["--exec", "start", "quick"]);
    let [spare] = &spare_journals(&project)[..] else { panic!("{:?}", paths_in(&project.shelf())) };
    has(&spare.to_string_lossy(), run_of(&removed));
    let long_ago = SystemTime::now() - Duration::from_secs(8 * 24 * 3600);
    File::open(spare).unwrap().set_modified(long_ago).unwrap();
    project.ok(&["clean"]);
    let left = paths_in(&project.shelf());
    assert!(matches!(&left[..], [_, root] if root.ends_with("root")), "{left:?}");
}

#[test]
fn a_run_opens_from_a_copy_that_lost_its_modes_and_dot_files_and_leaves_the_original_alone() {
    let project = Project::with(THREE_PROMPTS);
    project.commit_all();
    let b = answer_a(&project);
    project.shell(
        "git clone -q . ../job; mkdir ../job/.pipeline; cp -R .pipeline/runs ../job/.pipeline",
    );
    project.shell("chmod -R u=rwX,go=rX ../job/.pipeline");
    let job = project.root.with_file_name("job");

    let again = project.json_in(&job, &["resume", "--retry"]);
    let input = PathBuf::from(again["actions"][0]["inputs"][0]["path"].as_str().unwrap());
    assert!(input.starts_with(&job));
    assert_eq!(fs::read_to_string(input).unwrap(), long("a"));
    let c = project.json_in(&job, &["done", ticket(&again), "ok"]);
    assert_eq!(project.json_in(&job, &["done", ticket(&c), "ok"])["state"], "completed");
    assert_eq!(mode(job.join(".pipeline")), 0o700);
    assert_eq!(project.shell("git -C ../job status --porcelain"), "");

    project.remove_runs_as_git_clean_does();
    assert_eq!(ticket(&project.json(&["status"])), ticket(&b));
}

#[test]
fn a_checkpoint_spares_the_replay_and_can_be_lost_damaged_or_out_of_date() {
    let project = Project::with(
        "steps:
  - { name: numbers, run: seq 60 }
  - { name: each, foreach: numbers, run: echo $ITEM }
  - { name: last, input: each, prompt: Look }",
    );
    let last = project.json(&["--exec", "start", "p"]);
    let (run, status) = (run_of(&last), project.ok(&["status"]));
    let path = named(&project, run, "checkpoint");
    let [checkpoint, journal] =
        [&path, &project.journal(run)].map(|p| fs::read_to_string(p).unwrap());
    for spoilt in ["", &checkpoint[..checkpoint.len() / 2], &checkpoint.replace("\"p\"", "\"q\"")] {
        fs::write(&path, spoilt).unwrap();
        assert_eq!(project.ok(&["status"]), status);
    }
    fs::remove_file(&path).unwrap();
    assert_eq!(project.ok(&["status"]), status);
    fs::write(&path, &checkpoint).unwrap();

    fs::write(project.journal(run), journal.replacen("numbers", "NUMBERS", 1)).unwrap();
    assert_eq!(project.ok(&["status"]), status);
    has(&project.refused(1, &["resume"]), "damaged at line 2");

    fs::write(project.journal(run), journal.split_inclusive('\n').take(2).collect::<String>())
        .unwrap();
    assert_eq!(project.json(&["resume"])["runs"][0]["step"], "numbers");
    assert_eq!(project.json(&["status"])["state"], "halted");
}

#[test]
fn the_mark_of_a_finished_run_spares_the_reading_and_can_be_lost_or_damaged() {
    let project = Project::with(ONE_COMMAND);
    let done = project.json(&["--exec", "start", "p"]);
    let (mark, history) = (named(&project, run_of(&done), "finished"), project.ok(&["history"]));
    fs::write(&mark, "{ not").unwrap();
    assert_eq!(project.ok(&["history"]), history);
    fs::remove_file(&mark).unwrap();
    assert_eq!(project.ok(&["history"]), history);
    assert_eq!(project.ok(&["resume"]), "No halted pipelines found.\n");

    let journal = project.journal(run_of(&done));
    fs::write(&journal, vec![b'?'; fs::read(&journal).unwrap().len()]).unwrap();
    assert_eq!(project.ok(&["resume"]), "No halted pipelines found.\n");
}

#[test]
fn a_stale_mark_neither_hides_a_run_nor_lets_clean_remove_it() {
    let project = Project::with("steps: [{ name: a, description: A, prompt: A }]");
    let done = answer_a(&project);
    let mark = named(&project, run_of(&done), "finished");
    let stale = fs::read(&mark).unwrap();
    project.ok(&["resume", "--from", "a"]);
    fs::write(&mark, stale).unwrap();
    assert_eq!(project.json(&["clean"])["runs"], 0);
    assert_eq!(project.json(&["resume"])["runs"][0]["state"], "waiting");
}

#[test]
fn the_newest_hundred_finished_runs_are_kept_and_every_unfinished_one() {
    let project = Project::with(THREE_PROMPTS);
    project.write("workflows/quick.yaml", pipeline("quick", ONE_COMMAND));
    let waiting = answer_a(&project);
    let runs: Vec<_> = (0..102).map(|_| project.json(&["--exec", "start", "quick"])).collect();
    let kept: Vec<_> = runs.iter().map(|run| project.run_folder(run_of(run)).exists()).collect();
    assert_eq!(kept, [vec![false; 2], vec![true; 100]].concat());

    let cleaned = project.json(&["clean"]);
    assert_eq!((&cleaned["runs"], &cleaned["state_files"]), (&json!(100), &json!(0)));
    assert_eq!(project.run_states(), ["waiting"]);
    assert_eq!(steps(&project.json(&["done", ticket(&waiting), "ok"])), ["c"]);
}

#[test]
fn delete_leaves_a_longer_name_and_other_projects_alone() {
    let mut project = Project::empty();
    for name in ["deploy", "deploy-and-notify", "deploy-100"] {
        project.write(format!("workflows/{name}.yaml"), pipeline(name, THREE_PROMPTS));
    }
    project.shell("cp -R . ../other");
    let other = project.root.with_file_name("other");
    project.json_in(&other, &["start", "deploy"]);
    project.ppid = 200;
    for name in ["deploy", "deploy-and-notify", "deploy-100"] {
        project.ok(&["start", name]);
    }
    project.remove_runs_as_git_clean_does();
    project.ok(&["delete", "deploy", "--yes"]);

    assert_eq!(project.run_states(), ["cancelled", "waiting", "waiting"]);
    let are_left =
        ["deploy", "deploy-and-notify", "deploy-100"].map(|n| project.state_file(n).exists());
    assert_eq!(are_left, [false, true, true]);
    project.ppid = 100;
    assert!(project.state_file("deploy").exists());
    assert_eq!(project.json_in(&other, &["status"])["state"], "waiting");
}
