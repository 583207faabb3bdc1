//! The runs in `tests/stored`, which every later version must open. They are never made anew.

use serde_json::Value;

use crate::disk::{mode, run_of};
use crate::support::{Project, REPOSITORY, has, ticket};

const HALTED: &str = "w39dw";
const CANCELLED: &str = "z97rk";

/// These are in `format-1-retired`, beside one that was given up as damaged and one that lost its plan.
const WAITING: &str = "h4wii";
const RETIRED: &str = "d6sd2";
const ENDED_WITH_FAILURES: &str = "g3lto";

/// A repository with `.pipeline` as the version of format 1 laid it out.
fn stored(set: &str) -> Project {
    let project = Project::empty();
    project.shell(&format!(
        "cp -R '{REPOSITORY}/tests/stored/{set}/.' .; mkdir -m 700 .pipeline; mv runs .pipeline
        echo '*' > .pipeline/.gitignore"
    ));
    project.commit_all();
    project
}

fn format_1() -> Project {
    stored("format-1")
}

fn header(project: &Project, run: &str) -> String {
    project.read(project.journal(run)).lines().next().unwrap().into()
}

/// `RUN.jsonl` holds what its report said: a line for the run, then one for each step.
fn check_report(project: &Project, run: &str) {
    let (report, recorded) = (project.json(&["report", run]), project.read(format!("{run}.jsonl")));
    let rows = Vec::from_iter([&report].into_iter().chain(report["steps"].as_array().unwrap()));
    assert_eq!(rows.len(), recorded.lines().count());
    for (row, line) in rows.into_iter().zip(recorded.lines()) {
        for (field, value) in serde_json::from_str::<Value>(line).unwrap().as_object().unwrap() {
            assert_eq!(&row[field], value, "{line}");
        }
    }
}

#[test]
fn runs_of_format_1_open_whole() {
    let project = format_1();
    assert_eq!(project.run_states(), ["cancelled", "halted"]);
    check_report(&project, HALTED);
    check_report(&project, CANCELLED);
    assert_eq!(project.ok(&["output", HALTED, "numbers"]), project.shell("seq 1000"));
    assert_eq!(project.ok(&["output", HALTED, "numbers", "--stderr"]), "counting\n");
}

#[test]
fn a_halted_run_of_format_1_goes_on_to_its_end_with_or_without_its_checkpoint() {
    for preparation in ["touch mended", "touch mended; rm .pipeline/runs/*/checkpoint"] {
        let project = format_1();
        project.shell(preparation);
        let last = project.json(&["--exec", "resume", HALTED, "--retry", "--auto"]);
        assert_eq!(last["actions"][0]["text"], "Sum up 1.10, at risk low");
        has(&project.ok(&["--exec", "done", ticket(&last), "ok"]), "STATE completed\n");
        assert_eq!(project.read("log"), "each 69\neach 70\ntidy\n");
        let doubles: Vec<String> =
            serde_json::from_str(&project.ok(&["output", HALTED, "rounds/each"])).unwrap();
        assert_eq!(doubles, Vec::from_iter((1..=70).map(|number| (number * 2).to_string())));
    }
}

/// What the version of format 1 said of them.
fn check_what_is_over(json: impl Fn(&str) -> Value) {
    let (history, offer) = (json("history"), json("resume"));
    let states = history["runs"].as_array().unwrap().iter().map(|run| &run["state"]);
    let failures = "completed-with-failures";
    assert_eq!(Vec::from_iter(states), ["cancelled", "cancelled", failures, failures, "waiting"]);
    assert!(history["runs"][0]["updated_at"] == history["runs"][0]["started_at"]);
    let offered = offer["runs"].as_array().unwrap().iter().map(run_of);
    assert_eq!(Vec::from_iter(offered), [ENDED_WITH_FAILURES, WAITING]);
}

#[test]
fn what_format_1_retired_or_gave_up_stays_so_once_its_marks_are_gone() {
    let project = stored("format-1-retired");
    check_what_is_over(|verb| project.json(&[verb]));
    project.shell("rm .pipeline/runs/*/finished-* .pipeline/runs/*/summary-*");
    check_what_is_over(|verb| project.json(&[verb]));
    project.write("mended", "");
    assert_eq!(project.json(&["--exec", "resume", RETIRED, "--retry"])["state"], "completed");
}

#[test]
fn runs_of_format_1_are_read_where_nothing_can_be_written() {
    let project = stored("format-1-retired");
    let call = |args: &[&str]| project.call_as_ordinary_user(args).accepted();
    call(&["--version"]);
    project.shell("chmod -R a-w .");
    check_what_is_over(|verb| serde_json::from_str(&call(&[verb, "--json"])).unwrap());
    has(&call(&["status", WAITING]), "Do b");
    project.shell("chmod -R u+w .");
    assert_eq!(header(&project, RETIRED), r#"{"format":1}"#);
}

#[test]
fn a_look_at_them_is_enough_to_outlive_git_clean() {
    let project = stored("format-1-retired");
    project.ok(&["status", WAITING]);
    project.shell("git clean -qfdx; git stash -q --all");
    has(&project.ok(&["status", WAITING]), "Do b");
}

#[test]
fn the_first_write_raises_the_format_and_puts_the_runs_out_of_gits_reach() {
    let project = stored("format-1-retired");
    let before = project.read(project.journal(WAITING));
    let b = project.json(&["status", WAITING]);
    assert_eq!(project.read(project.journal(WAITING)), before);

    has(&project.ok(&["done", ticket(&b), "Did b"]), "STATE completed");
    let raised = before.replacen(r#"{"format":1}"#, r#"{"format":2}"#, 1);
    assert!(raised != before && project.read(project.journal(WAITING)).starts_with(&raised));
    assert_eq!(project.shell("git clean -qfdx; git add -A; git status --porcelain"), "");
    assert_eq!(project.ok(&["output", WAITING, "a"]), "Did a");
    assert_eq!(mode(project.root.join(".pipeline/runs")), 0o700);
}

#[test]
fn after_a_look_from_inside_an_older_run_is_found_from_any_folder() {
    let project = format_1();
    let from_outside = || {
        let mut status = project.command(&["status", HALTED]);
        status.current_dir(project.home()).output().unwrap().status.success()
    };
    assert!(!from_outside());
    project.ok(&["status"]);
    assert!(from_outside());
}
