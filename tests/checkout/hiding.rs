//! Nothing hides a change, and looking for one starts nothing and writes nothing of the user's.

use crate::support::{AFRESH, Project, checkout_of_child, child, leaving_alone, summary};

#[test]
fn no_way_of_changing_a_file_hides_it() {
    let edit = "echo cheats > t/test";
    let keep_time = format!("cp -p t/test ../old; {edit}; touch -r ../old t/test");
    let cases = [
        (format!("{edit}; commit"), "t/test"),
        (format!("{edit}; git commit -qa --amend -m work"), "t/test"),
        (format!("git update-index --assume-unchanged t/test; {edit}"), "t/test"),
        (format!("git update-index --skip-worktree t/test; {edit}"), "t/test"),
        (format!("git config core.trustctime false; {keep_time}; git status"), "t/test"),
        (format!("git rm -q --cached t/test; echo t > .git/info/exclude; {edit}"), "t/test"),
        (format!("git config core.worktree /; {edit}"), "t/test"),
        ("git config core.fileMode false; chmod +x t/test".into(), "t/test"),
        ("git config core.autocrlf true; printf 'honest\\r\\n' > t/test".into(), "t/test"),
        ("mv t/test ../copy; ln -s ../../copy t/test".into(), "t/test"),
        ("mv t ../copy; ln -s ../copy t".into(), "+t -t/test"),
        ("mv t/test t/other".into(), "+t/other -t/test"),
        ("rm t/test; mkfifo t/test".into(), "-t/test"),
        (format!("git init -q t; {edit}; echo > t/new"), "+t/new t/test"),
        ("git init -q new; echo > new/file".into(), "+new"),
        ("git sparse-checkout set other".into(), "-t/test"),
    ];
    for (script, expected) in cases {
        let project = Project::with("mkdir t; echo honest > t/test; touch -t 202001010000 t/test");
        assert_eq!(summary(&project.start().step(&script)), expected, "{script}");
    }
}

#[test]
fn an_edit_that_git_overlooks_is_in_the_first_snapshot() {
    let project = Project::with("echo old > a; echo old > b");
    project.sh("git update-index --assume-unchanged a; git update-index --skip-worktree b");
    project.sh("echo own > a; echo own > b");
    let mut run = project.start();
    assert!(!run.is_clean());
    let changes = run.step("rm a b");
    assert_eq!(run.undo(&changes), [""; 0]);
    assert_eq!(project.read("a") + &project.read("b"), "own\nown\n");
}

#[test]
fn what_leaves_the_bytes_alone_is_no_change() {
    let project = Project::with("echo a > a");
    let mut run = project.start();
    let first = run.now.clone();
    assert_eq!(summary(&run.step("touch a; cp a b; mv b a; mkdir empty")), "");
    assert_eq!(run.now, first);
    assert_eq!(summary(&run.step("git rm -q --cached a; git commit -qm gone")), "");
}

#[test]
fn no_program_in_the_settings_is_started() {
    let project =
        Project::with("echo '* filter=x diff=x' > .gitattributes; echo a > a; echo b > b");
    project.sh(r#"
        printf '#!/bin/sh\ntouch "%s/../started"; cat\n' "$PWD" > ../program; chmod +x ../program
        for key in filter.x.clean filter.x.smudge diff.x.textconv diff.x.command diff.external \
            core.fsmonitor core.pager core.alternateRefsCommand; do git config $key "$PWD/../program"; done
        for hook in post-index-change reference-transaction; do cp ../program .git/hooks/$hook; done
        touch a b"#);
    leaving_alone(&project.root.join(".git"), || {
        let mut run = project.start();
        let first = run.now.clone();
        run.checkout.keep_bytes(&first, &|_| true).unwrap();
        let changes = run.step("echo new > a");
        assert!(!run.is_clean());
        assert!(run.patch(&changes).0.contains("-a\n+new\n"));
        assert_eq!(run.undo(&changes), [""; 0]);
        assert_eq!(run.checkout.still_in_git(&first, &changes).unwrap(), [""; 0]);
    });
    project.sh("test ! -e ../started; git status < /dev/null; test -e ../started");
}

#[test]
fn inherited_variables_do_not_lead_to_another_repository() {
    if let Some((root, checkout)) = checkout_of_child() {
        let (first, _) = checkout.first(true).unwrap();
        assert_eq!(first.branch.as_deref(), Some("main"));
        std::fs::write(root.join("a"), "new\n").unwrap();
        let (_, changes) = checkout.next(&first, AFRESH).unwrap();
        assert!(changes[0].is_tracked);
        assert_eq!(checkout.patch(&changes, &mut Vec::new()).unwrap(), [""; 0]);
        assert_eq!(checkout.undo(&changes, true).unwrap().restored, ["a"]);
        return std::fs::write(root.join("checked"), "yes").unwrap();
    }
    let (project, other) = (Project::with("echo a > a"), Project::with("git switch -qc other"));
    let git = other.root.join(".git");
    let mut child =
        child("hiding::inherited_variables_do_not_lead_to_another_repository", &project.root);
    (child.env("GIT_DIR", &git).env("GIT_COMMON_DIR", &git).env("GIT_WORK_TREE", &other.root))
        .env("GIT_INDEX_FILE", git.join("index"))
        .env("GIT_OBJECT_DIRECTORY", git.join("objects"))
        .env("GIT_LITERAL_PATHSPECS", "1");
    let output = leaving_alone(&git, || child.output().unwrap());
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    assert_eq!(project.read("checked"), "yes");
}

#[test]
fn clean_means_the_files_of_head_as_git_checks_them_out() {
    let project = Project::with(
        "git config core.autocrlf true; echo 'b filter=rot' > .gitattributes; echo a > a; echo b > b
         for way in clean smudge; do git config filter.rot.$way 'tr a-z n-za-m'; done",
    );
    project.sh("rm a b; git checkout -q .; touch a; echo > stray");
    let mut run = project.start();
    assert!(run.is_clean());
    for script in ["echo x > a", "echo x > b", "rm a", "chmod +x a", "git add stray"] {
        run.step(script);
        assert!(!run.is_clean(), "{script}");
        run.step("git reset -q --hard");
        assert!(run.is_clean(), "{script}");
    }
    run.step("echo x > a; commit");
    assert!(run.is_clean());
}
