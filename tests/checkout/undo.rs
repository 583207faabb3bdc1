//! What undo leaves alone.

use crate::support::{Project, image};

#[test]
fn a_file_that_has_changed_since_is_left_and_named() {
    let project = Project::with("echo old | tee edited deleted plain");
    let mut run = project.start();
    let changes = run.step("echo new | tee edited added plain; rm deleted");
    project.sh("echo mine | tee edited added deleted");
    let left = ["added", "deleted", "edited"].map(|path| format!("{path}: it has changed since"));
    assert_eq!(run.undo(&changes), left);
    assert_eq!(project.sh("cat added deleted edited plain"), "mine\nmine\nmine\nold\n");
}

#[test]
fn no_link_is_followed_out_of_the_tree() {
    let project = Project::with("mkdir d; echo old | tee d/edited d/deleted");
    let mut run = project.start();
    let changes = run.step("echo new | tee d/edited d/added; rm d/deleted");
    project.sh("mv d ../outside; ln -s ../outside d");
    let outside = image(&project.temp.path().join("outside"));
    let left = run.undo(&changes);
    assert_eq!(left, ["d/deleted: something else is in its way", "d/edited: it has changed since"]);
    assert_eq!(image(&project.temp.path().join("outside")), outside);
}

#[test]
fn a_path_outside_the_checkout_is_refused() {
    let project = Project::with("echo old > a");
    let mut run = project.start();
    let mut changes = run.step("rm a");
    for path in ["../a", "/a", "d/../../a", ".git/a", "\\x2E\\x2E/a", ""] {
        changes[0].path = path.into();
        assert!(run.checkout.undo(&changes, true).is_err(), "{path}");
    }
}

#[test]
fn a_folder_with_an_ignored_file_does_not_make_way() {
    let project = Project::with("echo '*.log' > .gitignore; echo old > a");
    let mut run = project.start();
    let changes = run.step("rm a; mkdir -p a new/deep; touch a/b a/c.log new/deep/file");
    assert_eq!(run.undo(&changes), ["a: something else is in its way"]);
    assert_eq!(project.sh("ls . a"), ".:\na\n\na:\nc.log\n");
}

#[test]
fn undone_work_that_is_still_staged_or_committed_is_named() {
    let project = Project::with("echo old | tee committed staged edited own");
    project.sh("echo staged > own; git add own; echo later > own");
    let mut run = project.start();
    let since = run.now.clone();
    let changes = run.step(
        "echo new | tee committed staged edited own added; git commit -qm work committed; git add staged added",
    );
    assert_eq!(run.undo(&changes), [""; 0]);
    let still = || run.checkout.still_in_git(&since, &changes).unwrap();
    assert_eq!(still(), ["added", "committed", "staged"]);
    project.sh("git add added committed staged");
    assert_eq!(still(), ["committed"]);
    project.sh("git commit -qm back committed");
    assert_eq!(still(), [""; 0]);
}
