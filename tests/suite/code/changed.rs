//! Snapshots, what each step changed, and `diff`.

use super::{Talk, agent, entry, repository, run, stores, words};
use crate::support::{HELPER, Project, has, lacks, pipeline, steps};

const TWO_STEPS: &str = "steps: [{ name: one, prompt: One }, { name: two, prompt: Two }]";
const PROTECTED: &str = "{ name: fix, prompt: Fix, protect: [tests/] }";
const WIPE: &str = "{ name: wipe, run: git clean -qffdx }";

#[test]
fn a_steps_changes_are_named_reported_and_given_to_later_steps() {
    let project = repository(
        "steps:
  - { name: edit, prompt: Edit, verify: echo checked >> b }
  - { name: each, foreach: '{{ steps.edit.changed }}', prompt: 'Read {{ item }}' }",
    );
    project.shell("echo mine >> tests/old");
    let mut talk = Talk::start(&project);
    has(&talk.work("echo new | tee a 'c d'; git add a; git commit -qm a"), "edit — a, c d\n");
    assert_eq!(talk.reply["actions"][0]["text"], "Read a");
    assert_eq!(words(&entry(&project, "edit")["changed"]), ["a", "c d"]);
    assert_eq!(words(&project.json(&["report"])["changed"]), ["a", "b", "c d"]);
}

#[test]
fn a_diff_is_a_patch_that_git_takes() {
    let project = repository(TWO_STEPS);
    let mut talk = Talk::start(&project);
    talk.work(r"printf '\0\1' > binary; chmod +x a; rm b; ln -s a link");
    project.shell("echo two >> a");
    let open = project.ok(&["diff", "two"]);
    has(&open, "+two");
    lacks(&open, "binary");
    talk.work(":");
    project.write("../patch", talk.call("diff RUN").accepted());
    project.shell("git clone -q . ../copy; git -C ../copy apply ../patch; test -x ../copy/a");
    project.shell("diff -r -x .git -x .pipeline . ../copy");
    has(&talk.refused("diff RUN three"), "no step");
}

#[test]
fn the_users_repository_is_not_touched() {
    let project = repository("steps: [{ name: a, prompt: A, undo: true, verify: 'false' }]");
    project.shell("echo x > a; git stash -q; echo staged > b; git add b");
    project.install("monitor", "touch ~/started");
    project.shell("git config core.fsmonitor monitor; git config diff.external monitor");
    let sums = || project.shell("find .git -type f ! -name exclude | sort | xargs cksum");
    let before = sums();
    has(&run(&project, 1, &["--agent", &agent("echo x >> a")]), "[Undone] a — a");
    has(&project.ok(&["diff", "a"]), "+x");
    assert_eq!(sums(), before);
    assert!(!project.home().join("started").exists());
}

#[test]
fn untracked_files_that_no_step_made_are_never_stored() {
    let project = repository(
        "steps:
  - { name: login, run: 'echo hunter$((1)) > token' }
  - { name: edit, prompt: Edit, confirm: true }",
    );
    project.shell("echo hunter2 > before");
    let mut talk = Talk::start(&project);
    project.shell("echo hunter3 > meanwhile");
    has(&talk.say("--exec go @"), "Untracked, and not part of the code: meanwhile");
    talk.work("echo handiwork > new; echo more >> before");
    has(&talk.call("diff").stderr, "only fingerprinted: before");
    assert!(stores(&project, "handiwork"));
    assert!(["hunter1", "hunter2", "hunter3"].iter().all(|key| !stores(&project, key)));
}

#[test]
fn in_a_sub_folder_paths_are_from_the_root_and_all_the_repository_is_watched() {
    let mut project = repository(TWO_STEPS);
    let steps = "steps: [{ name: edit, prompt: Edit, changes: [/c] }]";
    project.write("app/workflows/p.yaml", pipeline("p", steps));
    project.shell("echo c > app/c; git add -A; git commit -qm app");
    project.root.push("app");
    let mut talk = Talk::start(&project);
    has(&talk.work("echo new | tee c ../a"), "may not change: ../a");
    let undone = talk.call("undo RUN edit --yes").accepted();
    assert_eq!(project.read("../a") + &project.read("c"), "a\nc\n");
    project.shell(undone.split_once("again: ").unwrap().1);
    assert_eq!(project.read("../a") + &project.read("c"), "new\nnew\n");
    talk.call("undo RUN edit --only ../a --yes").accepted();
    has(&talk.work(":"), "[Changed] edit — c");
    talk.is("completed");
}

#[test]
fn without_snapshots_a_run_says_so_once_and_one_that_needs_them_is_refused() {
    let under_dotfiles = "cd ..; git init -q; touch .profile; git add .profile";
    for setup in [":", under_dotfiles] {
        let project = Project::with(TWO_STEPS);
        project.shell(&format!("rmdir .git; {setup}"));
        let mut talk = Talk::start(&project);
        has(&talk.shown(), "[Note] Files are not watched");
        lacks(&talk.work("touch new"), "[Note]");
        has(&talk.refused("diff"), "no snapshots");
        talk.work(":");
        for key in ["changes: none", "protect: [a]", "undo: true", "verify: ':', recheck: true"] {
            let steps = format!("steps: [{{ name: a, prompt: A, {key} }}]");
            project.write("workflows/p.yaml", pipeline("p", &steps));
            has(&project.refused(1, &["start", "p"]), "needs snapshots");
        }
        assert_eq!(project.run_states(), ["completed"]);
    }
}

#[test]
fn a_run_without_limits_goes_on_watching_when_its_snapshots_are_wiped() {
    let project = repository(&TWO_STEPS.replace("}, {", &format!("}}, {WIPE}, {{")));
    let mut talk = Talk::start(&project);
    assert_eq!(talk.work("echo one > a").matches("[Note]").count(), 1);
    let shown = talk.work("echo two > b");
    has(&shown, "[Changed] two — b");
    lacks(&shown, "[Note]");
    has(&project.ok(&["diff", "two"]), "+two");
}

#[test]
fn a_run_with_limits_stops_for_the_user_when_its_snapshots_are_wiped() {
    let project = repository(&format!("steps: [{WIPE}, {PROTECTED}]"));
    project.shell("touch junk");
    let mut talk = Talk::start(&project);
    talk.is("halted");
    has(&talk.shown(), "--accept-changes");
    has(&project.ok(&["resume"]), "--retry --accept-changes");
    has(&talk.refused("--exec resume --retry"), "--accept-changes");
    talk.say("--exec resume --retry --accept-changes");
    assert_eq!(steps(&talk.reply), ["fix"]);
    has(&talk.work("rm tests/old"), "changed protected files: tests/old");

    let project = repository(&format!("steps: [{PROTECTED}]"));
    has(&run(&project, 1, &["--agent", &agent("git clean -qffdx")]), "--accept-changes");
    run(&project, 1, &["--resume", "--agent", &agent(":")]);
    run(&project, 0, &["--resume", "--accept-changes", "--agent", &agent(":")]);
}

#[test]
fn two_hundred_plain_commands_take_two_snapshots() {
    let commands: String = (0..200).map(|n| format!("\n  - {{ name: s{n}, run: ':' }}")).collect();
    let project = repository(&format!("steps:{commands}"));
    let git = project.shell("command -v git");
    project.install("git", &format!("echo \"$*\" >> ~/calls; exec {} \"$@\"", git.trim()));
    for verb in ["run", "--exec start"] {
        let calls = project.shell(&format!(": > ~/calls; '{HELPER}' {verb} p >&2; cat ~/calls"));
        // Each snapshot asks once where HEAD is.
        assert_eq!(calls.matches("--symbolic-full-name HEAD").count(), 2, "{calls}");
    }
    assert_eq!(project.run_states(), ["completed"; 2]);
}

#[test]
fn a_state_file_in_the_project_is_no_change() {
    let project = repository("steps: [{ name: read, prompt: Read, changes: none }]");
    let mut call = project.command(&["run", "p", "--agent", &super::agent(":")]);
    assert!(call.env("PIPELINE_STATE_DIR", &project.root).output().unwrap().status.success());
}
