//! `recheck`: a check holds for the code that goes out.

use super::{Talk, agent, entry, repository, run};
use crate::support::{Project, has};

/// A check that fails once `a` says "bad", and the steps after it.
fn checked(later: &str) -> Project {
    repository(&format!(
        "steps:
  - {{ name: build, run: echo build >> ../log }}
  - {{ name: test, run: 'echo test >> ../log; ! grep -q bad a', recheck: true }}
  - {later}"
    ))
}

fn log(project: &Project) -> String {
    project.read("../log").replace('\n', " ")
}

#[test]
fn it_runs_again_before_the_end_only_if_the_code_has_changed() {
    for (edit, expected) in [(":", "build test "), ("echo new > a", "build test test ")] {
        let project = checked("{ name: edit, prompt: Edit }");
        run(&project, 0, &["--agent", &agent(edit)]);
        assert_eq!(log(&project), expected);
    }
    let project = checked("{ name: edit, run: echo bad > a }");
    has(&run(&project, 1, &[]), "fails on the code as it is now");
}

#[test]
fn it_runs_again_before_an_approval_and_a_retry_runs_only_that_command() {
    let project = checked(
        "{ name: edit, prompt: Edit }
  - { name: ship, run: echo ship >> ../log, confirm: true }",
    );
    let mut talk = Talk::start(&project);
    has(&talk.work("echo bad > a"), "fails on the code as it is now");
    talk.is("halted");
    talk.say("--exec resume --retry");
    talk.is("halted");
    project.shell("echo good > a");
    has(&talk.say("--exec resume --retry"), "This is the code that test checked");
    talk.say("--exec go @");
    talk.is("completed");
    assert_eq!(log(&project), "build test test test test ship ");
    assert_eq!(entry(&project, "test")["stale"], false);
}

#[test]
fn it_runs_again_before_the_first_command_after_a_change_from_outside() {
    let project = checked("{ name: ship, run: 'test -e ../ready && echo ship >> ../log' }");
    let mut talk = Talk::start(&project);
    project.shell("touch ../ready; echo bad > a");
    talk.say("--exec resume --retry");
    talk.is("halted");
    project.shell("echo good > a");
    run(&project, 0, &["--resume"]);
    assert_eq!(log(&project), "build test test test ship ");
}

#[test]
fn of_an_agents_step_only_verify_runs_again_and_only_under_exec() {
    let project = repository(
        "steps:
  - { name: fix, prompt: Fix, verify: echo verify >> ../log, recheck: true }
  - { name: edit, prompt: Edit }",
    );
    let mut talk = Talk::start(&project);
    talk.work("echo new > a");
    project.shell("touch made");
    talk.say("done @ ok");
    assert_eq!(log(&project), "verify ");
    talk.say("--exec go @");
    talk.is("completed");
    assert_eq!(log(&project), "verify verify ");
}

#[test]
fn one_that_has_failed_is_not_made_good_by_cancelling_the_run() {
    for calls in
        [&["resume --abort"][..], &["delete p --yes"], &["resume --retry", "resume --abort"]]
    {
        let project = checked("{ name: edit, run: echo bad > a }");
        let talk = Talk::start(&project);
        calls.iter().for_each(|call| drop(talk.call(call).accepted()));
        assert_eq!(entry(&project, "test")["status"], "failed");
    }
}

#[test]
fn it_holds_in_a_run_that_goes_on_from_its_state_file() {
    let ship = "{ name: ship, run: echo ship >> ../log";
    let project = checked(&format!("{{ name: wait, run: test -e ../ready }}\n  - {ship} }}"));
    run(&project, 1, &[]);
    project.shell("rm -r .pipeline; touch ../ready; echo bad > a");
    has(&run(&project, 1, &["--resume"]), "fails on the code as it is now");
    assert_eq!(log(&project), "build test test ");

    let project =
        checked(&format!("{{ name: edit, run: echo bad > a }}\n  - {ship}, confirm: true }}"));
    run(&project, 1, &[]);
    project.shell("rm -r .pipeline");
    has(&project.ok(&["resume"]), "Skip the failed step, continue from ship");
}

#[test]
fn one_that_is_edited_away_after_it_failed_counts_as_skipped() {
    let project = checked("{ name: edit, run: echo bad > a }");
    run(&project, 1, &[]);
    project
        .write("workflows/p.yaml", project.read("workflows/p.yaml").replace(", recheck: true", ""));
    has(&run(&project, 0, &["--resume"]), "⊘ test — Skipped");
}

#[test]
fn later_steps_get_what_it_printed_last() {
    let project = repository(
        "steps:
  - { name: build, run: cat a, recheck: true }
  - { name: edit, run: echo new > a }
  - { name: ship, confirm: true, input: build, run: cat > ../log }",
    );
    let mut talk = Talk::start(&project);
    talk.say("--exec go @");
    assert_eq!(log(&project), "new ");
}

#[test]
fn what_it_prints_is_held_to_its_schema_and_its_until() {
    for (keys, error) in [
        ("output: { enum: [1] }", "the output does not fit its schema"),
        (
            "output: { type: number }, attempts: 2, until: steps.count.output == 1",
            "until is not met",
        ),
    ] {
        let project = repository(&format!(
            "steps:
  - {{ name: count, run: grep -c . a, recheck: true, {keys} }}
  - {{ name: edit, run: echo more >> a }}"
        ));
        has(&run(&project, 1, &[]), &format!("the code as it is now: {error}"));
    }
}

#[test]
fn while_it_fails_its_step_still_protects_its_files() {
    let project = repository(
        "steps:
  - { name: fix, prompt: Fix, protect: tests/, verify: '! grep -q bad a', recheck: true }
  - { name: edit, run: echo bad > a }",
    );
    let mut talk = Talk::start(&project);
    talk.work(":");
    talk.is("halted");
    project.shell("echo weaker > tests/old");
    has(&talk.refused("--exec resume --retry"), "tests/old");
}

#[test]
fn an_approval_names_the_new_files_that_git_does_not_have() {
    let project =
        checked("{ name: wait, ask: Ready? }\n  - { name: ship, run: 'true', confirm: true }");
    has(&Talk::start(&project).work("touch mine"), "New, but not in git: mine\n");
}

#[test]
fn a_guard_that_read_its_old_output_is_judged_again() {
    for (guard, seen) in [("when: steps.look.output == 'a'", ""), ("foreach: look", "new\n")] {
        let project = repository(&format!(
            "steps:
  - {{ name: look, description: L, run: cat a, recheck: true }}
  - {{ name: work, description: W, prompt: Work }}
  - {{ name: ship, description: S, {guard}, confirm: true, run: printenv ITEM >> ../log }}"
        ));
        project.write("../log", "");
        run(&project, 0, &["--approve", "ship", "--agent", &agent("echo new > a")]);
        assert_eq!(project.read("../log"), seen);
    }
}

#[test]
fn work_that_was_undone_is_not_checked_again() {
    let project = repository(
        "steps:
  - name: try
    description: T
    undo: true
    error: continue
    steps:
      - { name: work, description: W, prompt: Work, verify: grep new a, recheck: true }
      - { name: stop, description: S, run: 'false' }",
    );
    run(&project, 0, &["--agent", &agent("echo new > a")]);
    assert_eq!(project.read("a"), "a\n");
}
