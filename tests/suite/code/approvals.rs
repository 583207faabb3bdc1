//! A Yes covers what it was shown.

use super::{Talk, agent, entry, repository, run, stores};
use crate::support::{Project, has, lacks, pipeline};

const SHIP: &str = "steps:
  - { name: edit, prompt: Edit, verify: 'true' }
  - { name: ship, run: echo shipped >> ../log, confirm: true }";

#[test]
fn an_approval_shows_the_code_and_is_asked_again_if_that_changes() {
    let edits = [
        ("echo mine > b", "the code: b"),
        ("echo mine > made", "the code: made"),
        ("git commit -q --allow-empty -m more", "the commit was"),
    ];
    for (edit, difference) in edits {
        let project = repository(SHIP);
        let mut talk = Talk::start(&project);
        let shown = talk.work("echo new | tee a made");
        has(&shown, &format!("Branch main, at {}", &project.shell("git rev-parse HEAD")[..10]));
        has(&shown, "Changed in this run: a, made\n  This is the code that edit checked");
        project.shell(edit);
        let shown = talk.say("--exec go @");
        has(&shown, &format!("Since this was last asked — {difference}"));
        assert_eq!(shown.contains("changed since edit checked it"), edit.starts_with("echo"));
        assert_eq!(project.read("../log"), "");
        project.shell("touch stray");
        talk.say("--exec go @");
        assert_eq!(project.read("../log"), "shipped\n");
    }
}

#[test]
fn a_review_is_asked_again_if_the_code_changes() {
    let project = repository("steps: [{ name: edit, prompt: Edit, review: true }]");
    let mut talk = Talk::start(&project);
    has(&talk.work("echo new > a"), "Changed: a");
    project.shell("echo other > a");
    has(&talk.say("--exec go @"), "Since this was last asked — the code: a");
    talk.say("--exec go @");
    talk.is("completed");
}

/// Runs up to the approval, and returns the flags that give it.
fn prepare(project: &Project) -> [&'static str; 3] {
    run(project, 3, &["--agent", &agent("echo new | tee a made")]);
    ["--resume", "--approve", "ship"]
}

#[test]
fn under_run_an_approval_of_other_code_or_another_command_exits_3() {
    let project = repository(SHIP);
    let approve = prepare(&project);
    project.shell("echo mine > b");
    has(&run(&project, 3, &approve), "the code: b");
    project.write("workflows/p.yaml", pipeline("p", &SHIP.replace("shipped", "other")));
    has(&run(&project, 3, &approve), "commands, values or items");
    assert_eq!(project.read("../log"), "");
    project.shell("echo more > b");
    run(&project, 0, &[&approve[..], &["--accept-changes"]].concat());
    assert_eq!(project.read("../log"), "other\n");
}

/// As the second job of docs/ci/approval.yml finds things: a shallow clone at the same path.
fn hand_over(project: &Project, then: &str) {
    project.shell(&format!(
        r#"tar -cf ../run.tar .pipeline; here=$PWD; cd ..; mv "$here" origin; rm -rf tmp/*
        git clone -q --depth 1 "file://$PWD/origin" "$here"; cd "$here"
        git config user.name Test; git config user.email test@example.invalid
        {then}; tar -xf ../run.tar"#
    ));
}

#[test]
fn a_clean_clone_of_the_same_commit_lists_what_it_lacks_and_goes_on() {
    for checkout in [":", "git checkout -q --detach"] {
        let project = repository(SHIP);
        project.shell("git commit -q --allow-empty -m second; echo hunter2 > key");
        let approve = prepare(&project);
        hand_over(&project, checkout);
        assert!(!stores(&project, "hunter2"));
        let shown = run(&project, 0, &approve);
        has(&shown, "lacks the edits to: a, made");
        lacks(&shown, "Since this was last asked");
        assert_eq!(project.read("../log"), "shipped\n");
        assert_eq!(entry(&project, "edit")["stale"], true);
        has(&project.ok(&["diff", "edit"]), "-a\n+new");
    }
}

#[test]
fn a_clone_with_other_code_is_not_approved() {
    for change in ["echo other > b", "echo other > b; git commit -qam other"] {
        let project = repository(SHIP);
        let approve = prepare(&project);
        hand_over(&project, change);
        has(&run(&project, 3, &approve), "Since this was last asked");
        assert_eq!(project.read("../log"), "");
    }
}
