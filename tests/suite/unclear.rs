//! What is unclear is never read as success, as a list or as a name.

use serde_json::json;

use crate::support::{Project, has, lacks, next, ticket};

const EACH: &str =
    r#"  - { name: each, description: E, foreach: list, run: 'printf "%s|" "$ITEM" >> seen' }"#;

fn listing(command: &str) -> Project {
    let list = json!({ "name": "list", "description": "L", "run": command });
    Project::with(&format!("steps:\n  - {list}\n{EACH}"))
}

#[test]
fn file_names_reach_a_loop_as_they_are() {
    for command in ["git ls-files '*.md'", "git ls-files -z '*.md'"] {
        let project = listing(command);
        let names = ["\"q\".md", "a b.md", "back\\slash.md", "café.md", "line\nbreak.md", "한.md"];
        names.iter().for_each(|name| project.write(name, ""));
        project.commit_all();
        project.ok(&["run", "p"]);
        assert_eq!(project.read("seen"), names.join("|") + "|", "{command}");
    }
}

#[test]
fn json_that_is_no_list_is_not_cut_into_lines() {
    let cases = [
        ("{\n \"files\": [\"a\"]\n}", "a JSON object"),
        ("{\"files\": [\"a\"]}", "a JSON object"),
        ("[\n \"a\",\n", "not one whole array"),
        ("null", "not one whole array"),
    ];
    for (printed, cause) in cases {
        let project = listing("cat found");
        project.write("found", printed);
        let reply = project.call(&["run", "p"]);
        assert_eq!((reply.status, &*project.read("seen")), (Some(1), ""), "{printed}");
        has(&reply.stdout, cause);
    }
}

#[test]
fn a_record_on_each_line_is_an_item_however_many_there_are() {
    for (printed, seen) in
        [("{\"n\":1}\n", "{\"n\":1}|"), ("{\"n\":1}\n{\"n\":2}", "{\"n\":1}|{\"n\":2}|")]
    {
        let project = listing("cat found");
        project.write("found", printed);
        project.ok(&["run", "p"]);
        assert_eq!(project.read("seen"), seen);
    }
}

#[test]
fn an_answer_with_no_list_is_refused_and_an_empty_list_is_not() {
    let project = Project::with(&format!(
        "steps:\n  - {{ name: list, description: L, prompt: List }}\n{EACH}"
    ));
    let asked = project.ok(&["done", next(&project.ok(&["start", "p"])), "a.rs and b.rs"]);
    has(&project.refused(1, &["done", next(&asked), "a.rs and b.rs"]), "has no list");
    has(&project.ok(&["done", next(&asked), "--output", "[]"]), "[Skipped] each — No items");

    let agent = r#"echo >> calls; echo '{"status":"done","summary":"two files"}'"#;
    has(
        &project.call(&["run", "p", "--agent", agent]).stdout,
        "[Failed] each — the answer has no list",
    );
    assert_eq!(project.read("calls").len(), 4);
}

#[test]
fn a_skip_that_a_failure_caused_holds_back_what_depends_on_it() {
    let guards = ["foreach: list", "when: steps.list.status == \"completed\"", "depends_on: list"];
    for guard in guards {
        let project = Project::with(&format!(
            "error: continue
steps:
  - {{ name: list, description: L, run: test -e mended && echo one }}
  - name: test
    description: T
    run: 'true'
    {guard}
  - {{ name: deploy, description: D, depends_on: test, run: mkdir deployed }}"
        ));
        has(&project.call(&["run", "p"]).stdout, "[Skipped] deploy — Depends on test");
        project.write("mended", "");
        has(&project.ok(&["run", "p", "--resume"]), "All 3 steps completed");
    }
}

fn with_a_failing_item() -> Project {
    Project::with(
        r#"steps:
  - name: each
    description: E
    foreach: [a, b, c]
    error: continue
    steps:
      - { name: first, description: F, run: 'echo "$ITEM"; echo "first $ITEM" >> log' }
      - { name: work, description: W, run: '[ "$ITEM" != b ] || [ -e mended ]' }
      - { name: commit, description: C, input: first, run: 'echo "commit $(cat)" >> log' }
  - { name: after, description: A, depends_on: each, run: echo after >> log }"#,
    )
}

#[test]
fn a_failed_item_goes_no_further_is_counted_everywhere_and_is_redone_by_a_retry() {
    let project = with_a_failing_item();
    let ended = project.ok(&["run", "p"]);
    assert_eq!(project.read("log"), "first a\ncommit a\nfirst b\nfirst c\ncommit c\n");
    has(&ended, "✗ each — Failed (allowed): 1 of 3 items failed; each[2]/work");
    for screen in
        [ended, project.ok(&["history"]), project.ok(&["report"]), project.ok(&["status"])]
    {
        has(&screen, "1 item failed");
    }
    has(&project.ok(&["resume", "p"]), "No halted pipelines found.");

    project.shell("rm log; touch mended");
    has(&project.ok(&["--exec", "resume", "p", "--retry"]), "All 2 steps completed successfully");
    assert_eq!(project.read("log"), "commit b\nafter\n");
    project.refused(1, &["run", "p", "--resume"]);
}

#[test]
fn every_address_in_the_report_can_be_started_from() {
    let project = with_a_failing_item();
    project.write("mended", "");
    project.ok(&["run", "p"]);
    let report = project.json(&["report"]);
    let redo = |step: &str| {
        project.shell("rm -f log");
        let gate = project.json(&["resume", "--from", step]);
        assert_eq!(project.json(&["--exec", "go", ticket(&gate)])["state"], "completed", "{step}");
        project.read("log")
    };
    for step in report["steps"].as_array().unwrap() {
        has(&redo(step["step"].as_str().unwrap()), "after");
    }
    assert_eq!(redo("each[2]"), "first b\ncommit b\nafter\n");
    assert_eq!(redo("each[3]/commit"), "commit c\nafter\n");
    has(&project.refused(1, &["resume", "--from", "each[4]"]), "has not reached it");
}

#[test]
fn an_edited_check_gives_fresh_attempts_and_none_of_the_old_feedback() {
    let file = |check: &str| {
        format!(
            "steps: [{{ name: a, description: A, prompt: Do, attempts: 2, verify: '{check}' }}]"
        )
    };
    let project = Project::with(&file("echo old words; false"));
    let second = project.ok(&["--exec", "done", next(&project.ok(&["start", "p"])), "ok"]);
    has(&second, "old words");
    project.write("workflows/p.yaml", crate::support::pipeline("p", &file("false")));
    let first = project.ok(&["resume", "--retry"]);
    lacks(&first, "old words");
    has(&project.ok(&["--exec", "done", next(&first), "ok"]), "[Retry 2/2]");
}

#[test]
fn dense_json_is_refused_or_read_within_a_gigabyte() {
    let records = |count: usize| format!("[{}{{}}]", "{\"a\":1},".repeat(count));
    for (found, said) in [
        (format!("[{}]", records(3_000_000)), "past the limit"),
        (records(3_000_000), "than the limit"),
    ] {
        let project = listing("cat found");
        project.write("found", found);
        let helper = crate::support::HELPER;
        has(&project.shell(&format!("ulimit -v 1000000 || true; '{helper}' --exec start p")), said);
    }
}
