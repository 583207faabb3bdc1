//! A Yes covers what was shown, and no call runs what it did not list.

use crate::support::{Project, has, lacks, next, pipeline, wait_until};
use crate::terminal::Terminal;

#[test]
fn a_value_is_shown_whole_with_its_line_breaks_and_with_those_that_it_names() {
    let project = Project::with(
        r#"params: { command: {}, target: { default: prod }, unused: { default: nothing } }
steps: [{ name: a, description: A, confirm: true, run: 'eval "$PARAM_COMMAND"' }]"#,
    );
    let long = "a".repeat(9000);
    let reply = project.ok(&["start", "p", &format!("command=echo {long}\nship $PARAM_TARGET")]);
    let question = &reply[reply.find("[Step 1/1]").unwrap()..reply.find("Proceed?").unwrap()];
    has(
        question,
        &format!(
            "PARAM_COMMAND=\n    | echo {long}\n    | ship $PARAM_TARGET\n    PARAM_TARGET=prod"
        ),
    );
    lacks(question, "nothing");
}

#[test]
fn values_are_shown_through_with_for_each_call() {
    let project = Project::with(
        "steps:
  - { name: one, description: O, pipeline: inner, with: { command: echo first } }
  - { name: pick, description: P, run: echo late }
  - { name: two, description: T, pipeline: inner, with: { command: 'echo {{ steps.pick.output }}' } }",
    );
    let inner = "params: { command: {} }\nsteps: [{ name: go, description: G, run: 'eval \"$PARAM_COMMAND\"' }]";
    project.write("workflows/inner.yaml", pipeline("inner", inner));
    let reply = project.ok(&["start", "p"]);
    let listed = &reply[reply.find("COMMANDS").unwrap()..];
    has(listed, "PARAM_COMMAND=echo first");
    has(listed, "PARAM_COMMAND=echo {{ steps.pick.output }}");
}

#[test]
fn a_question_about_a_loop_shows_its_items_and_a_groups_shows_its_commands() {
    let project = Project::with(
        r#"steps:
  - { name: list, description: L, run: 'printf "%s\n" build dist' }
  - name: remove
    description: R
    confirm: true
    foreach: list
    steps: [{ name: rm, description: R, run: 'rm -r "$ITEM"' }]"#,
    );
    let reply = project.call(&["run", "p"]).stdout;
    has(&reply, "  $ rm -r \"$ITEM\"\n    for 2 items of remove:\n    - build\n    - dist\n");
}

#[test]
fn a_resume_runs_only_what_its_screen_lists() {
    let project = Project::with(
        "steps:
  - { name: a, description: A, run: test -e mended }
  - { name: b, description: B, prompt: Think }
finally: [{ name: tidy, description: T, run: mkdir tidied }]",
    );
    project.ok(&["--exec", "start", "p"]);
    let screen = project.ok(&["resume"]);
    has(&screen, "$ test -e mended");
    lacks(&screen, "mkdir");
    let gate = project.ok(&["--exec", "resume", "--abort"]);
    has(&gate, "$ mkdir tidied");
    assert!(!project.root.join("tidied").exists());
    has(&project.ok(&["--exec", "go", next(&gate)]), "STATE cancelled");
    assert!(project.root.join("tidied").exists());
}

#[test]
fn a_command_that_changed_after_its_question_is_asked_about_again() {
    let file = |command: &str| {
        format!("steps: [{{ name: ship, description: S, confirm: true, run: {command} }}]")
    };
    let project = Project::with(&file("mkdir old"));
    assert_eq!(project.call(&["run", "p"]).status, Some(3));
    project.write("workflows/p.yaml", pipeline("p", &file("mkdir new")));
    let approve = ["run", "p", "--resume", "--approve", "ship"];
    let again = project.call(&approve);
    assert_eq!(again.status, Some(3));
    has(
        &again.stdout,
        "[Changed] Since this was last asked — the step's commands, values or items\n  $ mkdir new",
    );
    assert!(!project.root.join("new").exists());
    project.ok(&approve);
    has(&project.ok(&["report"]), "Approved by a flag");
}

#[test]
fn keys_typed_before_a_question_do_not_answer_it() {
    let project = Project::with(
        "steps:
  - { name: build, description: B, run: 'touch building; until [ -e typed ]; do sleep 0.02; done' }
  - { name: ship, description: S, confirm: true, run: mkdir shipped }",
    );
    let mut terminal = Terminal::run(&project, &["run", "p"]);
    wait_until(|| project.root.join("building").exists());
    terminal.types("y");
    // Its echo shows that the terminal has taken it in.
    terminal.answers("y\r\n", "");
    project.write("typed", "");
    terminal.answers("Abort] ", "abort");
    assert_eq!(terminal.end().0, Some(1));
    assert!(!project.root.join("shipped").exists());
}
