//! What is kept, for how long, and at what cost.

use std::process::Stdio;
use std::time::Duration;

use pipeline_helper::checkout::{Checkout, digest};
use pipeline_helper::error::Error;

use crate::support::{AFRESH, Project, checkout_of_child, child, image, summary};

#[test]
fn the_users_untracked_files_are_only_fingerprinted() {
    let project = Project::with("echo a > a");
    project.sh("echo hunter1 > key; echo hunter2 > moved");
    let mut run = project.start();
    let changes = run.step("echo hunter3 > key; mv moved elsewhere; echo made > new");
    assert_eq!(summary(&changes), "+elsewhere key -moved +new");
    assert_eq!(run.patch(&changes).1, ["elsewhere", "key", "moved"]);
    assert_eq!(
        run.undo(&changes),
        [
            "elsewhere: its present bytes are not kept",
            "key: its earlier bytes are not kept",
            "moved: its earlier bytes are not kept"
        ]
    );
    run.step("rm key");
    run.step("echo hunter4 > key");
    assert!(project.stores("made") && !project.stores("hunter"));
}

#[test]
fn bytes_are_kept_for_just_the_files_that_a_step_may_change() {
    let project = Project::with("echo a > a");
    project.sh("echo hunter2 > key; echo mine > notes");
    let mut run = project.start();
    run.checkout.keep_bytes(&run.now, &|path| path == "notes").unwrap();
    assert_eq!(summary(&run.next(false)), "");
    let changes = run.step("echo spoiled > notes");
    assert_eq!(run.undo(&changes), [""; 0]);
    assert_eq!(project.read("notes"), "mine\n");
    assert!(!project.stores("hunter2"));
}

#[test]
fn a_large_file_is_watched_but_not_kept() {
    let project = Project::with("echo a > a");
    // Reading this one would take an hour.
    let huge = std::fs::File::create(project.root.join("huge")).unwrap();
    huge.set_len(1 << 40).unwrap();
    let checkout = project.checkout();
    let (first, _) = checkout.first(true).unwrap();
    checkout.keep_bytes(&first, &|_| true).unwrap();
    assert_eq!(checkout.next(&first, AFRESH).unwrap().1, []);
    project.sh("echo more >> huge");
    let (_, changes) = checkout.next(&first, AFRESH).unwrap();
    let left = checkout.undo(&changes, true).unwrap().left;
    assert_eq!(left, [("huge".into(), "it is too large to keep, or cannot be read".into())]);
    assert!(project.stored_bytes() < 2000);
}

#[test]
fn the_store_grows_with_the_changes_and_works_when_compact() {
    let project = Project::with("for n in $(seq 300); do seq $n 999 > file$n; done");
    let mut run = project.start();
    let first = run.now.clone();
    for step in 1..=40 {
        std::fs::write(project.root.join(format!("new{}", step % 35)), format!("{step}")).unwrap();
        run.next(false);
    }
    Checkout::compact(&project.folder()).unwrap();
    assert!(project.stored_bytes() < 15_000, "{}", project.stored_bytes());
    assert_eq!(summary(&run.step("rm file7")), "-file7");
    let all = run.checkout.compare(&first, &run.now).unwrap();
    assert_eq!((all.len(), run.undo(&all).len()), (36, 0));
    assert_eq!(project.sh("git status --porcelain"), "");
}

#[test]
fn a_file_that_differs_from_gits_only_in_line_ends_is_not_copied() {
    let project =
        Project::with("git config core.autocrlf true; printf 'first\\r\\nsecond\\r\\n' > a");
    let mut run = project.start();
    assert!(!project.stores("second"));
    let changes = run.step("echo other > a; commit");
    assert_eq!(run.undo(&changes), [""; 0]);
    assert_eq!(project.read("a"), "first\r\nsecond\r\n");
}

#[test]
fn a_filtered_file_is_only_fingerprinted_until_a_step_may_undo_it() {
    let project = Project::with(
        "echo 'a filter=rot' > .gitattributes; echo plain > a
         for way in clean smudge; do git config filter.rot.$way 'tr a-z n-za-m'; done",
    );
    // What an index says of a file counts only if the index is the younger.
    project.sh("touch -t 209901010000 .git/index");
    let mut run = project.start();
    run.step("echo 'pulled filter=rot' >> .gitattributes; echo plain too > pulled; commit");
    assert!(!project.stores("plain"));
    run.checkout.keep_bytes(&run.now, &|path| path == "a").unwrap();
    let changes = run.step("echo other > a");
    assert_eq!(run.undo(&changes), [""; 0]);
    assert_eq!(project.read("a"), "plain\n");
    assert!(!project.stores("plain too"));
}

#[test]
fn pruning_gits_objects_loses_nothing() {
    let project = Project::with("echo committed > a");
    project.sh("echo staged > b; git add b");
    let before = image(&project.root);
    let mut run = project.start();
    let changes =
        run.step("echo new | tee a b; git commit -qa --amend -m other; git gc -q --prune=now");
    project.sh("git reflog expire --expire=now --all; git gc -q --prune=now");
    assert_eq!(summary(&run.next(false)), "");
    assert_eq!(run.undo(&changes), [""; 0]);
    assert_eq!(image(&project.root), before);
}

#[test]
fn damage_is_mended_or_named() {
    let project = Project::with("echo old > a");
    let mut run = project.start();
    let changes = run.step("echo new > a");
    let damage = |part| {
        project
            .sh(&format!("for f in .pipeline/runs/one/checkout/{part}/*; do echo bad > $f; done"))
    };
    damage("cache");
    assert_eq!(summary(&run.next(false)), "");
    damage("blobs");
    assert_eq!(run.undo(&changes), ["a: its earlier bytes are not kept"]);
    damage("records");
    assert!(matches!(run.checkout.next(&run.now, AFRESH), Err(Error::SnapshotLost)));
}

#[test]
fn a_kill_at_any_moment_leaves_whole_files_and_a_readable_snapshot() {
    let notes = |root: &std::path::Path| root.join("../notes.json");
    if let Some((root, checkout)) = checkout_of_child() {
        let (first, changes): (_, Vec<_>) =
            serde_json::from_slice(&std::fs::read(notes(&root)).unwrap()).unwrap();
        checkout.next(&first, AFRESH).unwrap();
        checkout.undo(&changes, true).unwrap();
        return;
    }
    let project = Project::with("for n in $(seq 30); do seq $n 999 > file$n; done");
    let before = image(&project.root);
    let mut run = project.start();
    let first = run.now.clone();
    let changes = run.step("for n in $(seq 20); do echo $n | tee file$n new$n; done; rm file3?");
    let after = image(&project.root);
    std::fs::write(notes(&project.root), serde_json::to_vec(&(&first, &changes)).unwrap()).unwrap();

    let mut kills = 0;
    loop {
        let test = "storage::a_kill_at_any_moment_leaves_whole_files_and_a_readable_snapshot";
        let mut child = child(test, &project.root).stdout(Stdio::null()).spawn().unwrap();
        std::thread::sleep(Duration::from_millis(2 * kills));
        child.kill().unwrap();
        let status = child.wait().unwrap();
        let now = image(&project.root);
        for name in now.keys().chain(before.keys()) {
            assert!([before.get(name), after.get(name)].contains(&now.get(name)), "{name:?}");
        }
        if let Some(code) = status.code() {
            assert_eq!(code, 0);
            break;
        }
        kills += 1;
    }
    assert!(kills > 0);
    assert_eq!(image(&project.root), before);
    assert_eq!(run.checkout.next(&first, AFRESH).unwrap().1, []);
}

#[test]
fn a_digest_tells_where_its_parts_end() {
    assert_ne!(digest([&b"ab"[..], b"c"]), digest([&b"a"[..], b"bc"]));
    assert_eq!(digest([]), "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
}
