//! A run's folder: removed, copied, moved, pruned, and opened by later versions.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::disk::{THREE_PROMPTS, long, mode, run_of};
use crate::support::{HELPER, Project, Reply, has, paths_in, pipeline, steps, ticket};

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

#[test]
fn an_output_that_was_removed_is_reported_lost() {
    let project = Project::with(THREE_PROMPTS);
    let b = answer_a(&project);
    fs::remove_dir_all(project.run_folder(run_of(&b)).join("outputs")).unwrap();
    has(&project.refused(1, &["output", "p", "a"]), "was lost");
    has(&project.ok(&["status"]), "INPUT a is missing");
}

#[test]
fn a_ticket_follows_a_project_that_moved_and_revives_nothing() {
    let project = Project::with(THREE_PROMPTS);
    let b = answer_a(&project);
    let (moved, answer) = (project.root.with_file_name("moved"), ["done", ticket(&b), "ok"]);
    fs::rename(&project.root, &moved).unwrap();
    has(&project.call_in(&project.home(), &answer).stderr, "is lost");
    assert!(!project.root.exists());

    project.write("workflows/p.yaml", pipeline("p", THREE_PROMPTS));
    has(&project.refused(1, &answer), "is lost");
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
    assert_eq!(mode(job.join(".pipeline/runs")), 0o700);
    assert_eq!(project.shell("git -C ../job status --porcelain"), "");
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
    project.shell(&format!("cp '{HELPER}' ~/another-build"));
    let another_build = project.program("sh").args(["-c", "~/another-build status"]).spawn();
    has(&Reply::of(another_build.unwrap()).stderr, "damaged at line 2");

    fs::write(project.journal(run), journal.split_inclusive('\n').take(2).collect::<String>())
        .unwrap();
    assert_eq!(project.json(&["resume"])["runs"][0]["step"], "numbers");
    assert_eq!(project.json(&["status"])["state"], "halted");
}

#[test]
fn the_mark_of_a_finished_run_spares_the_reading_and_can_be_lost_or_damaged() {
    let project = Project::with(ONE_COMMAND);
    let done = project.json(&["--exec", "start", "p"]);
    let (mark, history) = (named(&project, run_of(&done), "summary"), project.ok(&["history"]));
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
    let mark = named(&project, run_of(&done), "summary");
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
    project.ok(&["delete", "deploy", "--yes"]);

    assert_eq!(project.run_states(), ["cancelled", "waiting", "waiting"]);
    let are_left =
        ["deploy", "deploy-and-notify", "deploy-100"].map(|n| project.state_file(n).exists());
    assert_eq!(are_left, [false, true, true]);
    project.ppid = 100;
    assert!(project.state_file("deploy").exists());
    assert_eq!(project.json_in(&other, &["status"])["state"], "waiting");
}

#[test]
fn signposts_go_with_their_runs() {
    let project = Project::with(ONE_COMMAND);
    project.shell("cp -R . ../gone");
    let gone = project.root.with_file_name("gone");
    project.json_in(&gone, &["start", "p"]);
    fs::remove_dir_all(gone).unwrap();
    let done = project.json(&["--exec", "start", "p"]);
    assert_eq!(project.json_in(&project.home(), &["report", run_of(&done)])["run"], done["run"]);
    assert_eq!((mode(project.signposts()), paths_in(&project.signposts()).len()), (0o700, 2));
    project.ok(&["clean"]);
    assert_eq!(paths_in(&project.signposts()).len(), 0);
}

#[test]
fn a_success_retires_the_halted_runs_with_its_params_and_the_journal_says_so() {
    let project = Project::with("params: { v: {} }\nsteps: [{ name: a, run: test -e ok }]");
    let same = project.json(&["--exec", "start", "p", "v=1"]);
    let other = project.json(&["--exec", "start", "p", "v=2", "--new"]);
    let waiting = project.json(&["start", "p", "v=1", "--new"]);
    project.write("ok", "");
    let success = project.json(&["--exec", "start", "p", "v=1", "--new"]);

    project.shell("rm .pipeline/runs/*/summary-*");
    let offered = project.json(&["resume"]);
    let offered = Vec::from_iter(offered["runs"].as_array().unwrap().iter().map(run_of));
    assert_eq!(offered, [run_of(&waiting), run_of(&other)]);
    assert_eq!(project.json(&["report"])["run"], success["run"]);
    let again = project.json(&["--exec", "resume", run_of(&same), "--retry"]);
    assert_eq!(again["state"], "completed");
}

#[test]
fn a_new_run_retires_one_that_ended_with_failures_until_that_is_resumed() {
    let project = Project::with("error: continue\nsteps: [{ name: a, prompt: A }]");
    let first = project.json(&["start", "p"]);
    project.ok(&["fail", ticket(&first), "no"]);
    let second = project.json(&["start", "p"]);
    project.shell("rm .pipeline/runs/*/summary-*");
    assert_eq!(project.json(&["resume"])["runs"], json!([project.json(&["history"])["runs"][0]]));
    project.ok(&["resume", run_of(&first), "--retry"]);
    project.ok(&["resume", run_of(&second), "--abort"]);
    assert_eq!(project.json(&["resume"])["runs"][0]["run"], first["run"]);
}

#[test]
fn conversations_are_told_apart_by_their_ids_before_their_processes() {
    let mut project = Project::with(THREE_PROMPTS);
    let call = |project: &Project, id: &str, args: &[&str]| -> Value {
        let mut command = project.command(&[args, &["--json"]].concat());
        let reply = Reply::of(command.env("CLAUDE_CODE_SESSION_ID", id).spawn().unwrap());
        serde_json::from_str(&reply.accepted()).unwrap()
    };
    let runs = ["one", "two"].map(|id| (id, call(&project, id, &["start", "p", "--new"])));
    for ppid in [100, 200] {
        project.ppid = ppid;
        for (id, started) in &runs {
            assert_eq!(call(&project, id, &["status"])["run"], started["run"]);
        }
        has(&project.refused(1, &["status"]), "Several runs");
    }
}

#[test]
fn what_a_run_starts_is_not_the_runs_own_conversation() {
    let project = Project::with(THREE_PROMPTS);
    let stop = format!("echo '{{\"session_id\":\"one\"}}' | '{HELPER}' hook stop; echo $? >> log");
    project.write("stop", &stop);
    project.write("workflows/q.yaml", pipeline("q", "steps: [{ name: a, run: sh stop }]"));
    project.shell(&format!(
        "export CLAUDE_CODE_SESSION_ID=one; '{HELPER}' start p; '{HELPER}' --exec start q; sh stop"
    ));
    assert_eq!(project.read("log"), "0\n2\n");
}

#[test]
fn a_command_that_puts_something_else_in_the_journals_place_ends_the_call() {
    let swap = "cd .pipeline/runs/$PIPELINE_RUN; rm journal.jsonl; mkdir journal.jsonl";
    let project = Project::with(&format!("steps: [{{ name: a, run: '{swap}' }}]"));
    has(&project.refused(1, &["--exec", "start", "p"]), "No run");
}

#[test]
fn a_short_output_gets_its_file_in_a_copy_that_lost_its_empty_folders() {
    let project = Project::with(THREE_PROMPTS);
    let a = project.json(&["start", "p"]);
    project.shell("find .pipeline -type d -empty -delete");
    let b = project.json(&["done", ticket(&a), "short"]);
    assert_eq!(project.read(b["actions"][0]["inputs"][0]["path"].as_str().unwrap()), "short");
}
