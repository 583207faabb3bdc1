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
