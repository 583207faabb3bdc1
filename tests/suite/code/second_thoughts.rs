//! A user who changes their mind, edits files, and follows what the screens print.

use super::{Talk, agent, entry, repository, run};
use crate::disk::run_of;
use crate::support::{Project, has, lacks, pipeline};

/// Makes the call that the screen of `resume` prints with this flag.
fn follow(project: &Project, flag: &str) -> String {
    let screen = project.ok(&["resume"]);
    let answers = screen.split_once("\nANSWER pipeline-helper ").unwrap().1;
    let mut calls = answers.split(['\n', '|']).map(|call| call.trim().trim_start_matches("or: "));
    let call = calls.find(|call| call.ends_with(flag)).unwrap();
    project.ok(&Vec::from_iter(call.split(' ')))
}

#[test]
fn a_skipped_recheck_is_not_reported_as_passed() {
    let project = repository(
        "steps: [{ name: one, prompt: A, verify: grep -q a a, recheck: true }, { name: two, prompt: B }]",
    );
    let mut talk = Talk::start(&project);
    talk.work(":");
    talk.work("echo 0 > a");
    let shown = talk.say("--exec resume --skip");
    has(&shown, "one — Skipped: The user chose Skip after its recheck failed");
    lacks(&shown, "successfully");
    assert!(entry(&project, "one")["evidence"].is_null());
}

#[test]
fn an_edited_recheck_has_not_passed_yet() {
    let steps = |check| {
        format!(
            "steps: [{{ name: one, run: '{check}', recheck: true }}, {{ name: two, prompt: B }}]"
        )
    };
    let project = repository(&steps("true"));
    project.shell("git rm -q --cached workflows/p.yaml; git commit -qm Untrack");
    let mut talk = Talk::start(&project);
    talk.say("pause @");
    project.write("workflows/p.yaml", pipeline("p", &steps("false")));
    talk.say("--exec resume --retry");
    has(&talk.work(":"), "fails on the code as it is now");
}

#[test]
fn an_edit_at_a_review_is_verified_before_the_yes_counts() {
    let project =
        repository("steps: [{ name: one, prompt: A, verify: grep -q a a, review: true }]");
    let mut talk = Talk::start(&project);
    talk.work(":");
    project.write("a", "0");
    talk.say("--exec go @");
    has(&talk.say("--exec go @"), "verify failed");
}

#[test]
fn words_at_a_review_outlast_a_pause() {
    let project = repository("steps: [{ name: one, prompt: A, review: true }]");
    let mut talk = Talk::start(&project);
    talk.work(":");
    talk.say("revise @ shorter");
    talk.say("pause @");
    talk.say("resume --retry");
    assert_eq!(talk.reply["actions"][0]["notes"][0], "shorter");
    talk.work(":");
    talk.say("pause @");
    talk.say("resume --note tabs");
    has(&talk.reply["actions"][0]["notes"].to_string(), "tabs");
}

#[test]
fn a_result_that_was_turned_down_is_not_reused() {
    let project = repository("steps: [{ name: one, prompt: A, cache: a, review: true }]");
    let mut talk = Talk::start(&project);
    talk.work(":");
    talk.say("go @");
    let mut talk = Talk::start(&project);
    assert_eq!(talk.reply["actions"][0]["kind"], "review");
    talk.say("revise @ wrong");
    talk.say("resume --abort");
    assert_eq!(Talk::start(&project).reply["actions"][0]["kind"], "prompt");
}

#[test]
fn only_failed_items_leave_files_behind_and_their_retry_makes_later_steps_stale() {
    let project = repository(
        "steps:
  - { name: each, foreach: [a, b], prompt: 'Take {{ item }}', verify: '[ $ITEM = b -o -e ../mended ]', attempts: 1, error: continue }
  - { name: test, run: 'true', env: { FILES: '{{ steps.each.changed }}' } }",
    );
    let agent = agent("echo more >> $item");
    let shown = run(&project, 0, &["--agent", &agent]);
    has(&shown, "Left behind by each[1]: a (");
    assert_eq!(shown.matches("Left behind").count(), 1);
    project.shell("touch ../mended");
    let status = project.json(&["status"]);
    let again = ["run", run_of(&status), "--resume", "--agent", &agent];
    has(&project.ok(&again), "changed after them: test (");
    run(&project, 0, &["--resume", "--from", "test", "--agent", &agent]);
    assert_eq!(entry(&project, "test")["stale"], false);
}

#[test]
fn an_approval_names_the_last_check_and_compares_the_code_itself() {
    let project = repository(
        "steps:
  - { name: work, prompt: A, verify: 'true' }
  - { name: format, run: echo 2 > a, verify: 'true' }
  - { name: try, prompt: B }
  - { name: tidy, prompt: C }
  - { name: ship, run: 'true', confirm: true }",
    );
    let mut talk = Talk::start(&project);
    talk.work(":");
    talk.work("touch new");
    has(&talk.work("rm new"), "This is the code that format checked");
}

#[test]
fn a_breach_that_may_be_the_users_edit_is_never_given_to_the_agent_to_undo() {
    let project = repository("steps: [{ name: one, prompt: A, changes: none }]");
    let mut talk = Talk::start(&project);
    project.write("a", "the user's");
    has(&talk.refused("--exec resume --retry"), "have changed while it was open: a.");
    talk.say("--exec resume --accept-changes");
    talk.work(":");
    talk.is("completed");
}

#[test]
fn a_halt_on_a_limit_names_ways_out_that_work() {
    let steps = "steps: [{ name: one, prompt: A, protect: tests/ }, { name: two, prompt: B }]";
    let halted = || {
        let project = repository(steps);
        let mut talk = Talk::start(&project);
        project.write("tests/old", "pass");
        has(&talk.say("blocked @ wrong"), "--accept-changes`");
        project
    };
    has(&follow(&halted(), "--skip"), "[Step 2/2]");
    let project = halted();
    project.write("workflows/p.yaml", pipeline("p", &steps.replace("A,", "Other,")));
    has(&follow(&project, "--retry"), "Other");
}

#[test]
fn a_missing_file_is_not_answered_by_an_abort() {
    let project = repository("steps: [{ name: one, prompt: A }]");
    Talk::start(&project).say("pause @");
    project.shell("git checkout -qb old; git rm -q workflows/p.yaml; git commit -qm Old");
    let screen = project.ok(&["resume"]);
    lacks(screen.lines().find(|line| line.starts_with("ANSWER")).unwrap(), "--abort");
}

#[test]
fn a_false_guard_inside_a_group_with_undo_says_how_to_go_back() {
    let project = repository(
        "steps: [{ name: all, undo: true, steps: [{ name: one, when: 'false', otherwise: fail, run: 'true' }] }]",
    );
    has(&Talk::start(&project).shown(), "Needed from you: all/one");
}

#[test]
fn a_dot_in_undo_is_the_current_folder() {
    let project = repository("steps: [{ name: one, prompt: A }]");
    Talk::start(&project).work("echo 1 | tee a tests/old");
    let mut call = project.command(&["undo", "--only", ".", "--yes"]);
    assert!(call.current_dir(project.root.join("tests")).output().unwrap().status.success());
    assert_eq!([project.read("a"), project.read("tests/old")], ["1\n", "tests/old\n"]);
}

#[test]
fn diff_takes_the_latest_run_and_not_an_old_halted_one() {
    let project = repository("steps: [{ name: one, prompt: A }]");
    project.write("workflows/old.yaml", pipeline("old", "steps: [{ name: one, run: 'false' }]"));
    assert_eq!(project.call(&["run", "old"]).status, Some(1));
    Talk::start(&project).work("echo new > a");
    has(&project.ok(&["diff"]), "+new");
    has(&project.ok(&["undo"]), " of p)");
}

#[test]
fn what_was_undone_is_no_longer_left_behind() {
    let project =
        repository("steps: [{ name: s, description: S, prompt: Work, verify: 'exit 1' }]");
    has(&run(&project, 1, &["--agent", &agent("echo new > a")]), "Left behind by s: a");
    project.ok(&["undo", "--yes"]);
    lacks(&project.ok(&["resume"]), "Left behind");
}
