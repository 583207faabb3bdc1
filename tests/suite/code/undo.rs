//! `undo`, the key and the verb.

use super::{Talk, agent, entry, repository, run, words};
use crate::support::{Project, has, lacks, pipeline, steps};

const UNDONE: &str = "steps: [{ name: fix, prompt: Fix, undo: true }]";
const PLAIN: &str = "steps: [{ name: one, prompt: One }, { name: two, prompt: Two }]";

fn status(project: &Project) -> String {
    project.shell("git status --porcelain")
}

#[test]
fn a_step_that_fails_for_good_is_put_back_and_its_patch_is_kept() {
    let project = repository(&UNDONE.replace("undo", "verify: 'false', attempts: 2, undo"));
    project.shell("echo mine >> a; echo mine > notes");
    let before = status(&project);
    let mut talk = Talk::start(&project);
    talk.work("echo first | tee a notes; rm b");
    assert_eq!(project.read("a"), "first\n");
    has(&talk.work("mkdir d; echo second > d/new"), "[Undone] fix — a, b, d/new, notes");
    talk.is("halted");
    assert_eq!(status(&project), before);
    assert_eq!(project.read("a") + &project.read("notes"), "a\nmine\nmine\n");
    assert_eq!(words(&entry(&project, "fix")["undone"]), ["a", "b", "d/new", "notes"]);
    project.write("../patch", project.ok(&["diff", "fix"]));
    assert_eq!(project.shell("git apply ../patch; cat a d/new"), "first\nsecond\n");
}

#[test]
fn it_waits_for_exec_and_leaves_what_the_user_does_meanwhile() {
    let project = repository(&UNDONE.replace("undo", "protect: [tests/], undo"));
    let mut talk = Talk::start(&project);
    project.shell("echo new | tee a made");
    talk.say("blocked @ no");
    assert_eq!(project.read("a"), "new\n");
    talk.refused("go @");
    project.shell("echo mine | tee b made");
    has(&talk.say("--exec go @"), "Left alone: made");
    assert_eq!(project.shell("cat a b made"), "a\nmine\nmine\n");
}

#[test]
fn a_failed_item_is_put_back_and_the_others_stay() {
    for concurrency in [1, 2] {
        let project = repository(&format!(
            "steps:
  - {{ name: each, foreach: [a, b], concurrency: {concurrency}, prompt: 'Take {{{{ item }}}}', error: continue,
      changes: ['{{{{ item }}}}'], verify: test $ITEM = b, undo: true }}"
        ));
        run(&project, 0, &["--agent", &agent("echo new >> $item")]);
        assert_eq!(project.shell("cat a b"), "a\nb\nnew\n");
    }
}

#[test]
fn a_group_is_put_back_whole_and_a_retry_does_it_whole() {
    let project = repository(
        "steps:
  - { name: before, prompt: Before }
  - name: group
    undo: true
    steps: [{ name: one, prompt: One }, { name: two, run: 'echo two > b; false' }]",
    );
    let mut talk = Talk::start(&project);
    talk.work("echo before > a");
    has(&talk.work("echo one > a"), "[Undone] group — a, b");
    assert_eq!(project.shell("cat a b"), "before\nb\n");
    talk.say("--exec resume --retry");
    assert_eq!(steps(&talk.reply), ["group/one"]);
}

#[test]
fn failed_work_that_is_still_in_git_halts_the_run() {
    for keep in ["git add a", "git commit -qam new"] {
        let project = repository(
            "steps:
  - { name: fix, prompt: Fix, verify: 'false', attempts: 1, undo: true, error: continue }
  - { name: ship, run: touch ../shipped }",
        );
        let shown = run(&project, 1, &["--agent", &agent(&format!("echo new > a; {keep}"))]);
        has(&shown, "still staged or committed: a");
        assert_eq!(project.shell("cat a; git show :a"), "a\nnew\n");
        assert!(!project.root.join("../shipped").exists());
    }
}

#[test]
fn beside_another_run_at_work_it_is_only_offered() {
    let project = repository(UNDONE);
    project.write("workflows/q.yaml", pipeline("q", PLAIN));
    project.commit_all();
    let mut talk = Talk::start(&project);
    project.ok(&["start", "q"]);
    project.shell("echo new > a");
    let shown = talk.say("--exec fail @ no");
    has(&shown, "has been at work in this checkout");
    has(&shown, "Left behind by fix: a");
    assert_eq!(project.read("a"), "new\n");
    talk.call("undo RUN fix --yes").accepted();
    assert_eq!(status(&project), "");
}

#[test]
fn the_work_of_a_run_that_came_and_went_meanwhile_is_not_put_back() {
    let project = repository(UNDONE);
    project.write("workflows/q.yaml", pipeline("q", "steps: [{ name: x, run: echo new > a }]"));
    project.commit_all();
    let mut talk = Talk::start(&project);
    project.ok(&["run", "q"]);
    has(&talk.say("--exec fail @ no"), "has been at work in this checkout");
    assert_eq!(project.read("a"), "new\n");
}

#[test]
fn what_changed_while_a_step_was_abandoned_is_only_offered() {
    let project = repository(UNDONE);
    let mut talk = Talk::start(&project);
    project.shell("echo anybodys > a");
    talk.say("resume --retry");
    project.shell("echo new > b");
    has(&talk.say("--exec fail @ no"), "Left alone: a");
    assert_eq!(project.shell("cat a b"), "anybodys\nb\n");
}

#[test]
fn the_verb_shows_first_and_leaves_alone_what_is_not_the_runs() {
    let project = repository(PLAIN);
    project.shell("echo key > private");
    let mut talk = Talk::start(&project);
    talk.work("echo one | tee a b private; chmod +x a; git commit -qam one");
    talk.work("echo two | tee made tests/old");
    project.shell("echo mine > b");
    let (before, head) = (status(&project), project.shell("git rev-parse HEAD"));
    let shown = project.ok(&["undo"]);
    has(&shown, "Would put back: a, made, tests/old");
    has(&shown, "b — it has changed since");
    has(&shown, "private — its earlier bytes are not kept");
    assert_eq!(status(&project), before);

    has(&project.ok(&["undo", "two", "--only", "tests", "--yes"]), "Put back: tests/old (run");
    assert_eq!(project.shell("cat made tests/old"), "two\ntests/old\n");
    let shown = talk.call("undo RUN one --yes").accepted();
    assert_eq!(project.shell("test ! -x a; cat a b private"), "a\nmine\none\n");
    assert_eq!(project.shell("git rev-parse HEAD"), head);
    project.shell(shown.split_once("again: ").unwrap().1);
    assert_eq!(project.shell("test -x a; cat a"), "one\n");
    has(&talk.refused("undo --only nothing"), "no changes to put back");
}

#[test]
fn the_verb_leaves_a_file_that_the_user_edited_between_two_steps() {
    let project = repository(&PLAIN.replace("Two", "Two, confirm: true"));
    let mut talk = Talk::start(&project);
    talk.work("echo one >> a");
    project.shell("echo mine | tee -a a b");
    talk.say("--exec go @");
    talk.say("--exec go @");
    talk.work("echo two | tee -a a b");
    has(&project.ok(&["undo", "--yes"]), "Left alone: a");
    assert_eq!(project.shell("cat a b"), "a\none\nmine\ntwo\nb\nmine\n");
}

#[test]
fn a_halt_a_resume_and_an_abort_name_what_is_left_behind() {
    let project = repository(PLAIN);
    let mut talk = Talk::start(&project);
    project.shell("echo new > a");
    has(&talk.say("fail @ no"), "Left behind by one: a");
    has(&project.ok(&["resume"]), "Left behind by one: a");
    has(&talk.say("resume --abort"), "Left behind by one: a");
    lacks(&talk.call("undo RUN one --yes").accepted(), "Left alone");
    assert_eq!(status(&project), "");
}
