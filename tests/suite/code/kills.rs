//! `kill -9` in the middle of an undo.

use super::{Talk, repository};
use crate::support::{Project, Reply, has, ticket};

const FILES: usize = 150;

/// A step with `undo: true` that has changed many files, each of which takes a sync to put back.
fn spoil(project: &Project) -> Talk<'_> {
    (0..FILES).for_each(|n| project.write(format!("many/{n:03}"), "old\n"));
    project.shell("git add -A; git commit -qm many");
    let talk = Talk::start(project);
    (0..FILES).for_each(|n| project.write(format!("many/{n:03}"), "new\n"));
    talk
}

fn count(project: &Project, text: &str) -> usize {
    (0..FILES).filter(|n| project.read(format!("many/{n:03}")) == text).count()
}

/// Kills a call once it has put back its first file. False if it had put back all by then.
fn kill_midway(project: &Project, args: &[&str]) -> bool {
    let mut child = project.spawn(args);
    while project.read("many/000") != "old\n" && child.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
    child.kill().unwrap();
    let reply = Reply::of(child);
    assert!(count(project, "old\n") > 0, "{reply:#?}");
    assert_eq!(count(project, "old\n") + count(project, "new\n"), FILES);
    count(project, "new\n") > 0
}

/// Tries again where the kill came too late.
fn with_a_project(test: impl Fn(&Project) -> bool) {
    let steps = "steps: [{ name: fix, prompt: Fix, undo: true }]";
    assert!((0..20).any(|_| test(&repository(steps))), "the kills miss");
}

#[test]
fn the_key_finishes_on_a_resume_and_leaves_the_users_edits() {
    with_a_project(|project| {
        let mut talk = spoil(project);
        if !kill_midway(project, &["--exec", "fail", ticket(&talk.reply), "no"]) {
            return false;
        }
        project.write("a", "mine\n");
        has(&project.ok(&["resume"]), "undo was interrupted");
        has(&talk.say("--exec resume --retry"), "[Undone] fix");
        assert_eq!(project.shell("git status --porcelain"), " M a\n");
        assert_eq!(project.ok(&["diff", "fix"]).matches("+new\n").count(), FILES);
        true
    });
}

#[test]
fn the_verb_finishes_when_it_is_called_again() {
    with_a_project(|project| {
        spoil(project).work(":");
        if !kill_midway(project, &["undo", "--yes"]) {
            return false;
        }
        let shown = project.ok(&["undo", "--yes"]);
        assert_eq!(project.shell("git status --porcelain"), "");
        project.shell(shown.split_once("again: ").unwrap().1);
        assert_eq!(count(project, "new\n"), FILES);
        true
    });
}
