//! Each template run to its end, and again with every command turned into an agent step.

use std::fs;

use serde_json::Value;

use crate::pipelines::yaml;
use crate::project::{Project, skill};
use crate::table::{self, Goal};

/// Four files, a test that passes while `sum` holds 4, and a remote.
const REPOSITORY: &str = "
git init -q -b main; git config user.name Bench; git config user.email bench@example.invalid
for n in 1 2 3 4; do echo old > $n.txt; done; echo 4 > sum
git add -A; git commit -qm Files; git init -q --bare ../remote; git remote add origin ../remote
";
const TEST: &str = "test=grep -x 4 sum";

struct Case {
    template: &'static str,
    params: &'static [&'static str],
    before: &'static str,
}

const CASES: [Case; 6] = [
    Case {
        template: "auto-dev",
        params: &[TEST, "issue=Add notes", "pull-request=true"],
        before: "",
    },
    Case {
        template: "deploy",
        params: &[TEST, "lint=true", "build=true", "deploy=echo live", "smoke=true"],
        before: "",
    },
    Case { template: "fix-until-green", params: &[TEST], before: "echo 5 > sum" },
    Case {
        template: "migrate",
        params: &[TEST, "change=Say new", "pattern=^old$", "paths=*.txt"],
        before: "",
    },
    Case {
        template: "release",
        params: &[TEST, "version=1.0.0", "bump=true", "publish=true"],
        before: "",
    },
    Case { template: "review-changes", params: &["check=true"], before: "sed -i s/old/new/ *.txt" },
];

/// The scripted agent: does a step's work at the first attempt, and returns its output.
fn work(project: &Project, action: &Value) -> String {
    let plan =
        r#"{"needed": true, "branch": "docs/notes", "title": "Add notes", "plan": "Write them"}"#;
    let (script, output) = match action["step"].as_str().unwrap().split('[').next().unwrap() {
        "plan" => (String::new(), plan),
        "review" => (String::new(), "[]"),
        "implement" | "notes" => ("echo 1.0.0 > CHANGELOG.md".into(), "Written"),
        "fix" => ("echo 4 > sum".into(), "Fixed"),
        "migrate" => (format!("echo new > {}", action["item"]), "Changed"),
        _ => (String::new(), "Said"),
    };
    project.shell(&script);
    output.into()
}

struct Followed {
    run: String,
    calls: usize,
    /// The calls that report an agent's work; the others start the run or approve something.
    results: usize,
}

fn follow(project: &Project, case: &Case, output_of: impl Fn(&Value) -> String) -> Followed {
    let mut reply = project.helper(&[&["start", case.template, "--json"], case.params].concat());
    let mut followed = Followed { run: reply.field("/run"), calls: 1, results: 0 };
    while reply.field("/state") == "waiting" {
        let (action, ticket) = (&reply.json()["actions"][0], reply.ticket());
        let exec: &[_] = if action["exec"] == true { &["--exec"] } else { &[] };
        reply = if action["kind"] == "gate" || action["kind"] == "review" {
            project.helper(&[exec, &["go", &ticket, "--json"]].concat())
        } else {
            followed.results += 1;
            let output = output_of(action);
            project
                .helper(&[exec, &["done", &ticket, "Done", "--output", &output, "--json"]].concat())
        };
        followed.calls += 1;
    }
    assert_eq!(reply.field("/state"), "completed", "{reply:#?}");
    followed
}

const CHECKS: [&str; 7] = ["verify", "until", "recheck", "cache", "attempts", "env", "timeout"];

/// `when` stays with the helper and the checks are dropped, so neither adds a call to this side.
fn make_agent_steps(steps: &mut Value) {
    for step in steps.as_array_mut().unwrap().iter_mut().filter_map(Value::as_object_mut) {
        step.retain(|key, _| !CHECKS.contains(&key.as_str()));
        if let Some(command) = step.remove("run") {
            step.insert("prompt".into(), command);
        }
        step.get_mut("steps").map(make_agent_steps);
    }
}

/// The calls as it is, and as agent steps only. The second run is given the first one's outputs.
fn follow_both(case: &Case) -> (Followed, Followed) {
    let file = format!("workflows/{}.yaml", case.template);
    let template = fs::read_to_string(skill().join("templates").join(&file)).unwrap();
    let project = Project::new();
    project.write(&file, &template);
    project.shell(&[REPOSITORY, case.before].concat());
    let as_it_is = follow(&project, case, |action| work(&project, action));

    let mut pipeline: Value = yaml_serde::from_str(&template).unwrap();
    make_agent_steps(&mut pipeline["steps"]);
    project.write(&file, &yaml(&pipeline));
    let agent_only = follow(&project, case, |action| {
        project.helper(&["output", &as_it_is.run, action["step"].as_str().unwrap()]).stdout
    });
    (as_it_is, agent_only)
}

pub fn header() {
    table::header(&[
        "Template",
        "Calls",
        "Of them, results",
        "As agent steps only",
        "Ours is",
        "Goal",
    ]);
}

pub fn print() {
    let row = |name: &str, counts: [usize; 3]| {
        let (ours, other) = (counts[0] as f64, counts[2] as f64);
        let [calls, results, agent_only] = counts.map(|count| count.to_string());
        let verdict = Goal::TimesLess(2.0).verdict(ours, other);
        table::row(&[name, &calls, &results, &agent_only, &table::ratio(ours, other), &verdict]);
    };
    let counts = CASES.each_ref().map(|case| {
        let (as_it_is, agent_only) = follow_both(case);
        let counts = [as_it_is.calls, as_it_is.results, agent_only.calls];
        row(&format!("`{}`", case.template), counts);
        counts
    });
    row("All six", [0, 1, 2].map(|column| counts.iter().map(|counts| counts[column]).sum()));
}
