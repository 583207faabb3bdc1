//! What loops and rounds hand on: items, notes, failures and earlier outputs.

use crate::disk::run_of;
use crate::support::{Project, has, lacks, next, ticket};

#[test]
fn an_item_that_failed_is_no_item_of_the_next_loop() {
    for source in ["build", "'{{ steps.build.output }}'"] {
        let project = Project::with(&format!(
            "steps:
  - {{ name: build, description: B, foreach: [a, b, c], error: continue, run: test $ITEM != b; echo $ITEM.tgz }}
  - {{ name: publish, description: P, foreach: {source}, run: echo $ITEM >> log }}"
        ));
        project.ok(&["run", "p"]);
        assert_eq!(project.read("log"), "a.tgz\nc.tgz\n");
    }
}

#[test]
fn a_record_on_a_line_has_fields_and_stays_as_it_was_printed() {
    let project = Project::with(
        r#"steps:
  - { name: list, description: L, run: cat found }
  - { name: each, description: E, foreach: list, env: { N: "{{ item.n }}" }, run: echo "$N $ITEM" >> log }"#,
    );
    project.write("found", "{\"n\": 1, \"a\": 3.10}\n{\"n\": 2}\n");
    project.ok(&["run", "p"]);
    assert_eq!(project.read("log"), "1 {\"n\": 1, \"a\": 3.10}\n2 {\"n\": 2}\n");
}

#[test]
fn a_note_on_a_loop_reaches_each_item() {
    let project = Project::with(
        "steps: [{ name: each, description: E, foreach: [a, b], steps: [{ name: inner, description: I, prompt: Work }] }]",
    );
    let first = project.ok(&["start", "p"]);
    project.ok(&["done", next(&project.ok(&["done", next(&first), "ok"])), "ok"]);
    let again = |step| ["resume", "--from", step, "--note", "Be brief"];
    has(&project.refused(1, &again("inner")), "it is inside a `foreach`");

    let first = project.json(&again("each"));
    let second = project.json(&["done", ticket(&first), "ok"]);
    assert_eq!(
        [&first["actions"][0]["notes"][0], &second["actions"][0]["notes"][0]],
        ["Be brief"; 2]
    );
}

#[test]
fn a_resume_says_that_a_new_step_is_not_for_finished_items() {
    let project = Project::with(
        "steps:
  - name: each
    description: E
    foreach: [a, b]
    steps:
      - { name: work, description: W, run: test -e $ITEM }",
    );
    let file = project.read("workflows/p.yaml");
    let screen_after_edit = || {
        project.write(
            "workflows/p.yaml",
            format!("{file}      - {{ name: scan, description: S, run: ls }}"),
        );
        let screen = project.ok(&["resume"]);
        project.write("workflows/p.yaml", &file);
        screen
    };
    project.refused(1, &["run", "p"]);
    has(&screen_after_edit(), "[Changed] New: each/scan");
    project.write("a", "");
    project.refused(1, &["run", "p", "--resume"]);
    has(&screen_after_edit(), "not for finished items (--from LOOP does them again): each/scan");
}

#[test]
fn a_loop_that_failed_inside_an_item_is_reported_as_failed() {
    let project = Project::with(
        "steps:
  - name: each
    description: E
    foreach: [a]
    error: continue
    steps: [{ name: files, description: F, foreach: [x, y], run: test $ITEM = x }]",
    );
    project.ok(&["run", "p"]);
    let report = project.json(&["report"]);
    let inner = &report["steps"][2];
    assert_eq!([&inner["step"], &inner["status"]], ["each[1]/files", "failed"]);
    lacks(&report.to_string(), "not finished");
}

#[test]
fn a_round_is_told_why_the_step_that_until_names_has_failed() {
    let project = Project::with(
        r#"steps:
  - name: rounds
    description: R
    attempts: 2
    until: steps.test.status == "completed"
    steps:
      - { name: fix, description: F, prompt: Fix it }
      - { name: test, description: T, run: cat error; false, error: continue }"#,
    );
    project.write("error", "wrong sum in line 42");
    let reply = project.json(&["--exec", "done", next(&project.ok(&["start", "p"])), "ok"]);
    has(reply["actions"][0]["feedback"].as_str().unwrap(), "wrong sum in line 42");
}

#[test]
fn in_the_first_round_a_variable_from_previous_is_empty() {
    let project = Project::with(
        r#"steps:
  - name: rounds
    description: R
    attempts: 3
    until: steps.page.output == "xx"
    steps:
      - { name: page, description: P, env: { LAST: "{{ steps.page.previous }}" }, run: 'echo "x$LAST" | tee -a log' }"#,
    );
    project.ok(&["run", "p"]);
    assert_eq!(project.read("log"), "x\nxx\n");
}

#[test]
fn a_completed_run_with_a_failed_item_is_resumed_only_by_its_id() {
    let project = Project::with(
        "steps: [{ name: each, description: E, foreach: [a], error: continue, run: 'false' }]",
    );
    let ended = project.json(&["run", "p"]);
    has(&project.refused(1, &["run", "p", "--resume"]), "No halted pipelines");
    has(&project.ok(&["run", run_of(&ended), "--resume"]), "[Failed] each[1]");
}

#[test]
fn a_yes_to_one_items_question_does_not_pass_to_the_next_item() {
    let project = Project::with(
        "steps:
  - name: each
    description: E
    foreach: [x, y]
    steps: [{ name: ship, description: S, confirm: true, run: echo $ITEM >> log }]",
    );
    project.refused(3, &["run", "p"]);
    let edited = project.read("workflows/p.yaml").replace("S,", "S, when: item == 'y',");
    project.write("workflows/p.yaml", edited);
    let approve = ["run", "p", "--resume", "--approve", "ship"];
    project.refused(3, &approve);
    project.ok(&approve);
    assert_eq!(project.read("log"), "y\n");
}
