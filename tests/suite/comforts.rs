//! `cwd`, prompts in files, the scratch folder, params in their order, and what screens say of a run.

use crate::support::{Project, has, lacks, next, pipeline};

#[test]
fn cwd_is_inherited_filled_in_and_told_to_the_agent() {
    let project = Project::with(
        "steps:
  - name: each
    description: E
    foreach: [a b]
    cwd: packages/{{ item }}
    steps:
      - { name: here, description: H, run: touch inherited }
      - { name: top, description: T, cwd: ., run: touch own }
      - { name: work, description: W, prompt: Work, verify: test -e inherited }
  - { name: lost, description: L, cwd: nowhere, run: touch wrong }",
    );
    project.write("packages/a b/file", "");
    let work = project.ok(&["--exec", "start", "p"]);
    has(&work, "FOLDER to work in, from the project root: packages/a b");
    let end = project.ok(&["--exec", "done", next(&work), "ok"]);
    has(&end, "✓ each");
    has(&end[end.find("[Failed] lost").unwrap()..], "nowhere");
    assert_eq!(
        (project.root.join("own").exists(), project.root.join("wrong").exists()),
        (true, false)
    );
}

#[test]
fn a_prompts_file_is_checked_and_stored_with_the_run() {
    let project = Project::with(
        "params: { x: { default: one } }
steps: [{ name: a, description: A, prompt: Wait }, { name: b, description: B, prompt: { file: ../prompts/b.md } }]",
    );
    has(&project.call(&["validate"]).stdout, "error[prompt-file]: cannot use `../prompts/b.md`");
    project.write("prompts/b.md", "{{ params.y }}");
    has(&project.call(&["validate"]).stdout, "there is no param `y`");
    project.write("prompts/b.md", "\u{feff}Say {{ params.x }}.\r\nThen stop.\r\n");
    let first = project.ok(&["start", "p"]);
    project.write("prompts/b.md", "Say more.");
    has(&project.ok(&["done", next(&first), "ok"]), ":\nSay one.\nThen stop.\n");
    has(&project.ok(&["status"]), "[Changed] The pipeline's file has changed");
    has(&project.ok(&["resume", "--retry"]), "Say more.");

    project.shell("echo private > ../outside; ln -sf ../../outside prompts/b.md");
    has(&project.call(&["validate"]).stdout, "it must lie in the project");
}

#[test]
fn the_scratch_folder_is_outside_the_code_and_lasts_through_a_resume() {
    let project = Project::with(
        r#"steps:
  - { name: a, description: A, changes: none, run: 'echo kept > "$PIPELINE_SCRATCH/note"' }
  - { name: b, description: B, prompt: 'Read {{ scratch }}/note' }"#,
    );
    project.commit_all();
    project.ok(&["pause", next(&project.ok(&["--exec", "start", "p"]))]);
    let action = project.json(&["resume", "--retry"]);
    let path = action["actions"][0]["text"].as_str().unwrap().strip_prefix("Read ").unwrap();
    assert_eq!((&*project.read(path), &*project.shell("git status --short")), ("kept\n", ""));
}

#[test]
fn bare_words_fill_the_params_in_their_order() {
    let project = Project::with(
        "params: { base: { default: main }, issue: {}, test: {} }\nsteps: [{ name: a, description: A, prompt: Do }]",
    );
    let cases: [(&[&str], &str); 4] = [
        (&["x", "CI=1 make test"], "base=main, issue=x, test=CI=1 make test"),
        (&["x = y", "make test"], "base=main, issue=x = y, test=make test"),
        (&["dev", "x", "t"], "base=dev, issue=x, test=t"),
        (&["issue=x", "t"], "base=main, issue=x, test=t"),
    ];
    for (words, params) in cases {
        has(&project.ok(&[&["start", "p", "--new"], words].concat()), params);
    }
    has(&project.refused(1, &["start", "p", "a", "b", "c", "d"]), "no param is left for it");
}

#[test]
fn status_and_resume_say_how_far_a_loop_has_come() {
    let project = Project::with(
        "steps: [{ name: each, description: E, foreach: [a, b, c, d], error: continue, prompt: Do }]",
    );
    let second = project.ok(&["done", next(&project.ok(&["start", "p"])), "ok"]);
    project.ok(&["fail", next(&second), "no"]);
    for verb in ["status", "resume"] {
        has(&project.ok(&[verb]), "each: 2/4 items, 1 failed");
    }
}

#[test]
fn a_long_error_is_shown_once() {
    let project = Project::with("steps: [{ name: a, description: A, prompt: Do }]");
    let error = format!("{}the middle {}the end", "start ".repeat(30), "more ".repeat(40));
    let reply = project.ok(&["fail", next(&project.ok(&["start", "p"])), &error]);
    assert_eq!(
        (reply.matches("the middle").count(), reply.matches("the end").count()),
        (1, 1),
        "{reply}"
    );
}

#[test]
fn a_halt_whose_file_is_on_another_branch_says_so() {
    let project = Project::empty();
    project.write("README", "");
    project.commit_all();
    project.write(
        "workflows/p.yaml",
        pipeline("p", "steps: [{ name: a, description: A, run: 'false' }]"),
    );
    project.shell("git checkout -qb topic; git add -A; git commit -qm Pipeline");
    project.ok(&["--exec", "start", "p"]);
    project.shell("git checkout -q main");
    for screen in [project.ok(&["resume"]), project.refused(1, &["resume", "--retry"])] {
        has(&screen, "workflows/p.yaml, is on topic, but the checkout is on main");
        lacks(&screen, "not found");
    }
}

#[test]
fn a_loop_is_announced_with_no_item() {
    let project = Project::with("steps: [{ name: each, foreach: [a], prompt: 'Take {{ item }}' }]");
    has(&project.ok(&["start", "p"]), "each — Take {{ item }}");
}

#[test]
fn a_param_in_a_commented_out_line_need_not_exist() {
    let with = |line| {
        Project::with(&format!(
            "steps:\n  - name: a\n    description: A\n    run: |\n      {line}\n      ls"
        ))
    };
    with("# echo $PARAM_OLD").ok(&["validate", "--strict"]);
    has(&with("echo '#' $PARAM_OLD").call(&["validate"]).stdout, "unknown-param");
}

#[test]
fn the_debug_log_has_a_line_for_each_error_that_was_passed_over() {
    let project = Project::with("steps: [{ name: a, description: A, prompt: Work }]");
    let mut start = project.command(&["start", "p"]);
    start.env("PIPELINE_LOG", "../log").env("PIPELINE_STATE_DIR", "no\nfolder");
    assert!(start.output().unwrap().status.success());
    let log = project.read("../log");
    has(&log, "could not write the state file");
    assert!(log.lines().all(|line| line.contains("Z [")), "{log}");
}
