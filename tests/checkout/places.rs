//! Repositories of unusual shapes, and runs that move.

use std::time::Duration;

use pipeline_helper::checkout::Checkout;
use pipeline_helper::error::Error;

use crate::support::{AFRESH, Project, leaving_alone, summary};

const LIBRARY: &str = "(mkdir ../lib; cd ../lib; init; echo lib > a; commit)";

#[test]
fn outside_git_there_are_no_snapshots() {
    let project = Project::empty();
    let why = Checkout::find(&project.root, project.folder()).err();
    assert_eq!(why.as_deref(), Some("this project is not in a git repository"));
}

#[test]
fn without_files_the_branch_and_commit_are_still_watched() {
    let mut home = Project::with("echo > .profile");
    home.sh("mkdir project");
    home.root.push("project");
    let slow = Project::with("echo > a");
    for (project, patience, why) in [
        (&home, None, "git tracks no file in this project"),
        (&slow, Some(Duration::ZERO), "a snapshot of this checkout takes too long"),
    ] {
        let checkout = project.checkout();
        let (first, reason) = checkout.first_within(patience).unwrap();
        assert_eq!((&first.files, reason.as_deref()), (&None, Some(why)));
        assert!(!project.folder().exists());
        project.sh("echo > new; git switch -qc other; commit");
        let (next, changes) = checkout.next(&first, AFRESH).unwrap();
        assert_eq!((next.branch.as_deref(), changes.len()), (Some("other"), 0));
        assert_eq!(next.commit.unwrap(), project.sh("git rev-parse HEAD").trim());
    }
}

#[test]
fn head_may_be_unborn_or_detached() {
    let project = Project::empty();
    project.sh("init; echo > HEAD");
    let mut run = project.start();
    assert_eq!((run.now.branch.as_deref(), run.now.commit.is_some()), (Some("main"), false));
    run.step("commit; git switch -q --detach");
    assert_eq!((run.now.branch.as_deref(), run.now.commit.is_some()), (None, true));
    run.step("git switch -q main; git tag main; git update-ref refs/tags/HEAD main");
    assert_eq!((run.now.branch.as_deref(), run.now.commit.is_some()), (Some("main"), true));
}

#[test]
fn paths_start_at_the_project_root_and_patches_at_the_top() {
    let mut project =
        Project::with("mkdir -p apps/web apps/webby; echo a | tee top apps/web/a apps/webby/a");
    project.root.push("apps/web");
    let mut run = project.start();
    let changes = run.step("echo b | tee a ../webby/a ../../top");
    assert_eq!(summary(&changes), "a ../webby/a ../../top");
    assert_eq!(run.patch(&changes).0, project.sh("git diff"));
    assert_eq!(run.undo(&changes), [""; 0]);
    assert_eq!(project.sh("git status --porcelain"), "");
}

#[test]
fn a_snapshot_is_not_compared_with_another_repository_around_the_project() {
    let mut project = Project::with("mkdir app; echo a > app/a");
    project.root.push("app");
    let first = project.start().now;
    project.sh("init");
    assert!(matches!(project.checkout().next(&first, AFRESH), Err(Error::OtherRepository)));
}

#[test]
fn a_submodule_shows_its_files_and_its_commit() {
    let project =
        Project::with(&format!("{LIBRARY}; git submodule -q add ../lib lib; echo a > .gitignore"));
    let mut run = project.start();
    assert!(run.is_clean());
    let changes = run.step("echo new > lib/a");
    assert_eq!((summary(&changes).as_str(), changes[0].is_tracked), ("lib/a", true));
    let changes = run.step("cd lib; commit");
    assert_eq!(run.undo(&changes), ["lib: it is a repository of its own"]);
    assert!(!run.is_clean());
}

#[test]
fn files_that_come_into_sight_with_their_repository_are_not_added() {
    let project = Project::with(&format!("{LIBRARY}; git submodule -q add ../lib lib"));
    project.sh("git submodule -q deinit -f lib; git clone -q ../lib one; git clone -q ../lib two");
    let mut run = project.start();
    assert_eq!(summary(&run.step("echo unseen > one/a")), "");
    assert_eq!(summary(&run.step("git submodule -q update --init")), "+lib");
    assert_eq!(summary(&run.step("git add one; rm -rf two/.git")), "one -two");
    assert_eq!(summary(&run.step("echo seen | tee lib/a one/a two/a")), "lib/a one/a two/a");
}

#[test]
fn a_sparse_partial_clone_fetches_and_writes_nothing() {
    let project = Project::empty();
    project.sh("(mkdir ../origin; cd ../origin; init; git config uploadpack.allowFilter true
          mkdir in out; echo in > in/a; echo out > out/a; commit)
         git clone -q --filter=blob:none --sparse \"file://$PWD/../origin\" .
         git sparse-checkout set --sparse-index in; echo staged > in/b; git add in/b");
    leaving_alone(&project.root.join(".git"), || {
        let mut run = project.start();
        let changes = run.step("echo new > in/a; mkdir out; echo new > out/a");
        assert_eq!(summary(&changes), "in/a +out/a");
        assert_eq!(run.undo(&changes), [""; 0]);
    });
    project.sh("git rm -qf in/b");
    assert!(project.start().is_clean());
}

#[test]
fn a_read_only_git_folder_will_do() {
    let project = Project::with("echo a > a");
    project.sh("chmod -R a-w .git");
    let mut run = project.start();
    let changes = run.step("echo b > a");
    assert_eq!(run.undo(&changes), [""; 0]);
    assert_eq!(project.read("a"), "a\n");
    project.sh("chmod -R u+w .git");
}

#[test]
fn a_run_goes_on_in_a_shallow_clone_at_the_same_path() {
    let project = Project::with("echo old | tee same edited later");
    project.sh("echo hunter2 > key");
    let mut run = project.start();
    let work = run.step("echo new > edited");
    let place = run.now.place.clone();
    assert!(!project.stores("hunter2"));

    // The clone lacks even the commit that the run began at.
    project.sh(
        "git stash -q; echo new > later; git commit -qam later; tar -cf ../run.tar .pipeline; cd ..
         mv repo old; umask 002; git clone -q --depth 1 \"file://$PWD/old\" repo; cd repo; tar -xf ../run.tar",
    );
    assert_eq!(summary(&run.next(false)), "edited -key later");
    assert_ne!(run.now.place, place);
    assert!(run.is_clean());
    assert!(run.patch(&work).0.contains("-old\n+new\n"));
    let changes = run.step("rm same");
    assert_eq!(run.undo(&changes), [""; 0]);
}
