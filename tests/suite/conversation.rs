//! An agent's side of a run: what it is told, and what its answers do.

use serde_json::json;

use crate::support::{Project, has, lacks, next, steps, ticket};

const TWO_STEPS: &str = "steps:
  - { name: a, description: A, prompt: Do a }
  - { name: b, description: B, prompt: Do b, input: a }";

#[test]
fn twenty_agent_steps_take_twenty_one_calls_in_either_mode() {
    let step =
        |n| format!("  - {{ name: s{n}, description: S, prompt: Do {n}, condition: it is due }}\n");
    for mode in ["--auto", "--confirm"] {
        let project = Project::with(&format!("steps:\n{}", (1..=20).map(step).collect::<String>()));
        let mut reply = project.ok(&["start", "p", mode]);
        for n in 1..=20 {
            has(&reply, &format!("\nDo {n}\nANSWER"));
            assert_eq!(reply.contains("Proceed? [Yes/Skip/Abort]"), mode == "--confirm");
            reply = project.ok(&["done", next(&reply), "ok"]);
        }
        assert!(
            reply.ends_with("All 20 steps completed successfully\n\nSTATE completed\n"),
            "{reply}"
        );
    }
}

#[test]
fn the_same_answer_twice_is_harmless_and_another_is_refused() {
    let project = Project::with(TWO_STEPS);
    let first = project.json(&["start", "p"]);
    let second = project.json(&["done", ticket(&first), "one"]);
    assert_eq!(project.json(&["done", ticket(&first), "one"])["actions"], second["actions"]);

    let reply = project.call(&["done", ticket(&first), "two"]);
    assert_eq!(reply.status, Some(1));
    has(&reply.stderr, "already has a different answer");
    assert_eq!(next(&reply.stdout), ticket(&second));
    assert_eq!(project.ok(&["output", "p", "a"]), "one");
}

#[test]
fn status_restores_the_place() {
    let project = Project::with(TWO_STEPS);
    let reply = project.ok(&["done", next(&project.ok(&["start", "p"])), "one"]);
    let action = &reply[reply.find("NEXT").unwrap()..];
    has(action, "Do b\nINPUT a:\n| one\n");
    let briefed = action.replace("ANSWER", "CONTEXT of this run:\n| a completed: one\nANSWER");
    assert!(project.ok(&["status"]).ends_with(&briefed));
}

#[test]
fn auto_on_an_answer_ends_the_questions() {
    let project = Project::with(TWO_STEPS);
    let first = project.json(&["start", "p", "--confirm"]);
    assert_eq!(first["actions"][0]["confirm"], true);
    let second = project.json(&["done", ticket(&first), "ok", "--auto"]);
    assert_eq!(second["actions"][0]["confirm"], false);
}

#[test]
fn the_agent_is_told_of_an_input_that_was_skipped() {
    let project = Project::with(TWO_STEPS);
    let first = project.ok(&["start", "p", "--confirm"]);
    has(&project.ok(&["skip", next(&first), "not now"]), "INPUT a is missing");
}

#[test]
fn a_long_input_is_cut_and_its_whole_is_in_a_file() {
    let project = Project::with(TWO_STEPS);
    let output: String = (0..50_000).map(|n| format!("line {n}\n")).collect();
    let first = project.ok(&["start", "p"]);
    let reply = project.feed(&["done", next(&first), "many", "--output", "-"], &output).accepted();
    assert!(reply.len() < 8000, "{} bytes", reply.len());
    has(&reply, "| line 0\n");
    has(&reply, "| line 49999\n");
    let status = project.json(&["status"]);
    let path = status["actions"][0]["inputs"][0]["path"].as_str().unwrap();
    has(&reply, path);
    assert_eq!(project.read(path), output);
}

#[test]
fn a_reply_stays_small_in_a_large_pipeline() {
    let description = "word ".repeat(40);
    let step = |n| format!("  - {{ name: s{n}, description: {description}, prompt: Do it }}\n");
    let project = Project::with(&format!("steps:\n{}", (0..500).map(step).collect::<String>()));
    let start = project.ok(&["start", "p"]);
    let halt = project.ok(&["fail", next(&start), &"why ".repeat(10_000)]);
    has(&start, "`show p`");
    for reply in [start, halt, project.ok(&["resume"])] {
        assert!(reply.len() < 8000, "{} bytes", reply.len());
    }
}

#[test]
fn a_missing_param_says_what_to_ask() {
    let project = Project::with(
        "params:\n  version: { description: Version to tag }\n  channel: { default: beta, choices: [beta, stable] }\n\
         steps: [{ name: a, description: A, prompt: 'Tag {{ params.version }} for {{ params.channel }}' }]",
    );
    for args in [&["start", "p"][..], &["start", "p", "1.10", "on", "the", "stable", "channel"]] {
        let refusal = project.refused(1, args);
        has(&refusal, "version — Version to tag (required)");
        has(&refusal, "channel (default: beta; one of beta, stable)");
    }
    let reply = project.json(&["start", "p", "version=1.10", "channel=stable"]);
    assert_eq!(reply["actions"][0]["text"], "Tag 1.10 for stable");
}

#[test]
fn a_failed_check_sends_the_step_back_with_what_it_printed() {
    let project = Project::with(
        "steps: [{ name: a, description: A, prompt: Make it, verify: 'cat made || { echo 3 tests fail; false; }' }]",
    );
    let first = project.ok(&["start", "p"]);
    has(&first, &format!("--exec done {}", next(&first)));
    let second = project.ok(&["--exec", "done", next(&first), "all good"]);
    has(&second, "[Retry 2/3] a");
    has(&second[second.find("RETRY").unwrap()..], "| 3 tests fail");
    project.write("made", "");
    has(&project.ok(&["--exec", "done", next(&second), "now"]), "STATE completed");
}

#[test]
fn an_output_that_does_not_fit_is_refused_with_the_reasons() {
    let project = Project::with(
        "steps:
  - { name: a, description: A, prompt: Score it, output: { type: object, required: [score], properties: { score: { type: integer } } } }
  - { name: b, description: B, prompt: 'It got {{ steps.a.output.score }}' }",
    );
    let first = project.ok(&["start", "p"]);
    has(&first, "OUTPUT must fit this JSON Schema: {");
    for (output, reason) in [("great", "JSON"), ("{}", "score"), (r#"{"score":"9"}"#, "integer")] {
        has(&project.refused(1, &["done", next(&first), "ok", "--output", output]), reason);
    }
    has(&project.ok(&["done", next(&first), "ok", "--output", r#"{"score":9}"#]), "It got 9");
}

#[test]
fn concurrent_items_are_answered_in_any_order_and_kept_in_theirs() {
    let project = Project::with(
        "steps:
  - { name: find, description: Find, prompt: Find them }
  - { name: each, description: Each, foreach: find, concurrency: 2, prompt: 'Do {{ item }}' }",
    );
    let first = project.ok(&["start", "p"]);
    has(&first, "--item '<item>'");
    let reply =
        project.json(&["done", next(&first), "3", "--item", "x", "--item", "y", "--item", "z"]);
    assert_eq!(steps(&reply), ["each[1]", "each[2]"]);
    assert_eq!(reply["actions"][0]["subagent"], true);

    let third = project.ok(&["done", reply["actions"][1]["ticket"].as_str().unwrap(), "Y"]);
    has(&third, &format!("OPEN {} each[1]", ticket(&reply)));
    lacks(&third, "Do x");
    project.ok(&["done", next(&third), "Z"]);
    project.ok(&["done", ticket(&reply), "X"]);
    let output: serde_json::Value =
        serde_json::from_str(&project.ok(&["output", "p", "each"])).unwrap();
    assert_eq!(output, json!(["X", "Y", "Z"]));
}

#[test]
fn a_release_runs_on_a_real_repository() {
    let project = Project::with(
        r#"params:
  version: { description: Version }
  channel: { default: beta, choices: [beta, stable] }
steps:
  - { name: changed, description: Changed, run: 'git diff --name-only "$(git describe --tags --abbrev=0)"' }
  - { name: review, description: Review, foreach: changed, concurrency: 4, prompt: 'Review {{ item }} for {{ params.version }}' }
  - { name: fix, description: Fix, condition: there were problems, input: review, prompt: Fix them, verify: '! grep bug a b' }
  - { name: tag, description: Tag, when: 'params.channel == "stable"', confirm: true, run: 'git tag "v$PARAM_VERSION"' }
finally:
  - { name: tidy, description: Tidy, run: rm -rf scratch }"#,
    );
    ["a", "b"].iter().for_each(|file| project.write(file, "old"));
    project.commit_all();
    project.shell("git tag v1; echo bug > a; echo new > b; mkdir scratch");

    let gate = project.json(&["start", "p", "version=2", "channel=stable"]);
    let reviews = project.json(&["--exec", "go", ticket(&gate)]);
    assert_eq!(reviews["actions"][1]["text"], "Review b for 2");
    let rest = project.json(&["done", ticket(&reviews), "a bug"]);
    let fix = project.json(&["done", ticket(&rest), "fine"]);
    let again = project.json(&["--exec", "done", ticket(&fix), "fixed"]);
    has(again["actions"][0]["feedback"].as_str().unwrap(), "a:bug");
    project.write("a", "new");
    let approval = project.json(&["--exec", "done", ticket(&again), "really fixed", "--auto"]);
    assert_eq!((steps(&approval), &approval["actions"][0]["confirm"]), (vec!["tag"], &json!(true)));
    has(&project.ok(&["status"]), "\"v$PARAM_VERSION\"\n    PARAM_VERSION=2\n  Branch main, at ");
    assert_eq!(project.shell("git tag"), "v1\n");

    assert_eq!(project.json(&["--exec", "go", ticket(&approval)])["state"], "completed");
    assert_eq!(
        project.shell("git tag; git status --short; ls"),
        "v1\nv2\n M a\n M b\na\nb\nworkflows\n"
    );
}
