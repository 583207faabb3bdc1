//! Changes that are made while a run is halted or waits for the user.

use super::{Talk, entry, repository, run, words};
use crate::support::{has, lacks, steps};

const HALTS: &str = "steps:
  - { name: test, run: 'true' }
  - { name: ship, run: test -e ../ready }";

#[test]
fn a_resume_on_another_branch_is_refused_until_it_is_accepted() {
    let project = repository(HALTS);
    let mut talk = Talk::start(&project);
    project.shell("touch ../ready; git checkout -qb other");
    for call in ["--exec resume --retry", "--exec resume --skip", "run p --resume"] {
        has(&talk.refused(call), "was on main, but the checkout is on other");
    }
    has(&talk.refused("resume --retry --accept-changes"), "needs --exec");
    talk.say("--exec resume --retry --accept-changes");
    talk.is("completed");
}

#[test]
fn an_answer_on_another_branch_is_refused() {
    let project = repository("steps: [{ name: ship, run: touch ../shipped, confirm: true }]");
    let mut talk = Talk::start(&project);
    project.shell("git checkout -qb other");
    has(&talk.refused("--exec go @"), "was on main, but the checkout is on other");
    assert!(!project.root.join("../shipped").exists());
    project.shell("git checkout -q --detach main");
    lacks(&talk.say("--exec go @"), "[Changed]");
    talk.is("completed");
}

#[test]
fn a_branch_that_a_step_checks_out_is_its_work() {
    let project = repository(
        "steps:
  - { name: command, run: git checkout -qb first }
  - { name: agent, prompt: Branch }
  - { name: ship, run: ':', confirm: true }",
    );
    let mut talk = Talk::start(&project);
    has(&talk.work("git checkout -qb second"), "Now on second");
    project.shell("git checkout -q main");
    has(&talk.refused("--exec go @"), "was on second");
}

#[test]
fn results_from_before_an_edit_are_stale_and_a_stray_file_is_only_named() {
    for (edit, is_stale) in [("echo new > a", true), ("echo new > stray", false)] {
        let project = repository(HALTS);
        run(&project, 1, &[]);
        project.shell(&format!("touch ../ready; {edit}"));
        let line = if is_stale { "While the run waited: a" } else { "not part of the code: stray" };
        has(&project.ok(&["resume"]), line);
        let shown = run(&project, 0, &["--resume"]);
        has(&shown, line);
        assert_eq!(shown.contains("Stale"), is_stale, "{shown}");
        assert_eq!(entry(&project, "test")["stale"], is_stale);
        assert_eq!(entry(&project, "ship")["stale"], false);
    }
}

#[test]
fn what_the_user_changes_at_a_steps_question_is_not_the_steps() {
    let project =
        repository("steps: [{ name: fix, prompt: Fix, changes: [a], protect: [tests/] }]");
    project.shell("sed -i.old s/auto/confirm/ workflows/p.yaml");
    let mut talk = Talk::start(&project);
    assert_eq!(talk.reply["actions"][0]["kind"], "gate");
    project.shell("echo mine | tee b tests/old");
    talk.say("go @");
    talk.work("echo new > a");
    talk.is("completed");
    assert_eq!(words(&entry(&project, "fix")["changed"]), ["a"]);
}

#[test]
fn the_users_edits_during_a_pause_need_their_say_and_are_neither_blamed_nor_undone() {
    let project = repository(
        "steps: [{ name: fix, prompt: Fix, changes: [a], protect: [tests/], undo: true }]",
    );
    let mut talk = Talk::start(&project);
    project.shell("echo new > a");
    talk.say("pause @");
    project.shell("echo mine > b");
    has(&talk.refused("resume --retry"), "--exec");
    talk.say("--exec resume --retry");
    assert_eq!(steps(&talk.reply), ["fix"]);
    has(&talk.say("--exec blocked @ no"), "[Undone] fix — a (");
    assert_eq!(project.read("a") + &project.read("b"), "a\nmine\n");

    talk.say("resume --retry");
    talk.say("pause @");
    project.shell("echo mine > tests/old");
    has(&talk.refused("--exec resume --retry"), "--accept-changes");
    talk.say("--exec resume --retry --accept-changes");
    talk.work("echo new > a");
    talk.is("completed");
    assert_eq!(words(&entry(&project, "fix")["changed"]), ["a"]);
}

#[test]
fn a_step_that_is_to_work_again_still_protects_its_files() {
    let fix = "name: fix, prompt: Fix, protect: tests/, attempts: 1";
    for (body, answers) in [
        (format!("{{ {fix}, undo: true }}"), &["--exec fail @ no"][..]),
        (
            format!("{{ name: g, attempts: 2, until: 1 == 2, steps: [{{ {fix} }}] }}"),
            &["done @ ok", "done @ ok"],
        ),
    ] {
        let project = repository(&format!("steps: [{body}]"));
        let mut talk = Talk::start(&project);
        project.shell("echo new > a");
        answers.iter().for_each(|answer| drop(talk.say(answer)));
        talk.is("halted");
        project.shell("echo weaker > tests/old");
        has(&talk.refused("--exec resume --retry"), "tests/old");
        talk.say("--exec resume --accept-changes");
    }
}

#[test]
fn a_patch_that_holds_one_says_so() {
    let project = repository(
        "steps: [{ name: x, prompt: X }, { name: wait, ask: Ready? }, { name: y, prompt: Y }]",
    );
    let mut talk = Talk::start(&project);
    for script in ["echo x >> a; echo x >> b", "echo mine >> a", "echo y >> a"] {
        talk.work(script);
    }
    assert_eq!(words(&project.json(&["diff"])["shared"]), ["a"]);
    has(&talk.call("diff").stderr, "somebody else's changes to: a\n");
}

#[test]
fn a_loop_with_items_from_before_an_edit_is_stale() {
    let project = repository(
        "steps: [{ name: each, description: E, foreach: [a, ../go], run: test -e $ITEM }]",
    );
    run(&project, 1, &[]);
    project.shell("echo edit > a; touch ../go");
    has(&run(&project, 0, &["--resume"]), "has changed after them: each");
}
