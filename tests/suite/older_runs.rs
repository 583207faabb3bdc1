//! The runs in `tests/stored`, which every later version must open. They are never made anew.

use serde_json::Value;

use crate::support::{Project, REPOSITORY, has, ticket};

const HALTED: &str = "w39dw";
const CANCELLED: &str = "z97rk";

fn format_1() -> Project {
    let project = Project::empty();
    project.shell(&format!(
        "cp -R '{REPOSITORY}/tests/stored/format-1/.' .; mkdir .pipeline; mv runs .pipeline"
    ));
    project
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
