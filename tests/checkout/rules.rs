//! Which files are watched.

use pipeline_helper::expr::{Pattern, Patterns};

use crate::support::{Project, summary};

const SOURCES: [&str; 4] = [".gitignore", "d/.gitignore", ".git/info/exclude", "../global"];

fn project() -> Project {
    Project::with("git config core.excludesFile \"$PWD/../global\"; mkdir d; echo a > d/a")
}

#[test]
fn files_are_ignored_just_as_git_ignores_them() {
    let project = project();
    project.sh(r"
        printf '*.log\n!keep.log\n/top\nbuild/\n!build/in\nd/**/deep\n\\#hash\nspace  \n[[:digit:]]x\r\n!o1\n' > .gitignore
        printf '!d.log\n/only\nsub/*\n!sub/kept\n' > d/.gitignore
        printf 'o1\no2\n!g1\n' > .git/info/exclude; printf 'g1\ng2\n' > ../global; commit");
    let changes = project.start().step(
        "for folder in . d d/sub d/x/y build d/build other; do mkdir -p $folder; (cd $folder
         touch x.log X.LOG keep.log d.log top in deep '#hash' space 1x ax only kept o1 o2 g1 g2); done
         touch other/build",
    );
    let paths: Vec<_> = changes.iter().map(|change| change.path.as_str()).collect();
    let by_git = project.sh("git ls-files --others --exclude-standard");
    assert_eq!(paths, by_git.lines().collect::<Vec<_>>());
    assert!(paths.len() > 30);
}

#[test]
fn a_new_rule_hides_no_new_file() {
    for source in SOURCES {
        let project = project();
        let mut run = project.start();
        let changes = run.step(&format!("echo 'new*' > {source}; echo > d/new"));
        assert!(summary(&changes).ends_with("+d/new"), "{source}");
        // The rule counts from the next step on, but not for a file that is watched.
        assert_eq!(summary(&run.step("echo more > d/new; echo > d/new2")), "d/new", "{source}");
    }
}

#[test]
fn a_tools_new_cache_is_no_change() {
    let cache = |folder: &str, rules: &str| {
        format!(
            "mkdir -p {folder}; cd {folder}; printf '{rules}' > .gitignore; touch CACHEDIR.TAG x"
        )
    };
    for keeps_rules in [false, true] {
        let project = project();
        let mut run = project.start();
        for _ in 0..2 {
            project.sh(&cache("d/.pytest_cache", r"# Made by a tool\n*\n"));
            project.sh("echo more >> d/.pytest_cache/x");
            assert_eq!(summary(&run.next(keeps_rules)), "");
        }
    }
    let untagged = cache("new", "*") + "; rm CACHEDIR.TAG";
    for script in [cache("d", "*"), cache(".", "*"), cache("new", r"*\n!y"), untagged] {
        let project = project();
        assert!(summary(&project.start().step(&script)).ends_with('x'), "{script}");
    }
}

#[test]
fn an_unfinished_step_keeps_its_rules() {
    for source in SOURCES {
        let project = project();
        let mut run = project.start();
        project.sh(&format!("echo new > {source}"));
        run.next(true);
        project.sh("echo > d/new");
        assert_eq!(summary(&run.next(true)), "+d/new", "{source}");
    }
}

#[test]
fn dropping_a_rule_adds_no_file() {
    for source in SOURCES {
        let project = project();
        project.sh(&format!("echo .env > {source}; echo hunter2 > d/.env; commit"));
        let mut run = project.start();
        let first = run.now.clone();
        assert!(!summary(&run.step(&format!(": > {source}"))).contains(".env"), "{source}");
        assert_eq!(summary(&run.step("echo hunter3 > d/.env")), "d/.env", "{source}");
        let all = summary(&run.checkout.compare(&first, &run.now).unwrap());
        assert!(all.contains("d/.env") && !all.contains('+'), "{all}");
        assert!(!project.stores("hunter"), "{source}");
    }
}

#[test]
fn an_ignored_file_that_git_is_made_to_track_is_added_but_never_removed() {
    let project =
        Project::with("echo secrets/ > .gitignore; mkdir secrets; echo hunter2 > secrets/key");
    let mut run = project.start();
    let changes = run.step("git add -f secrets/key; echo > secrets/other");
    assert_eq!(summary(&changes), "+secrets/key");
    assert_eq!(run.undo(&changes), ["secrets/key: its present bytes are not kept"]);
    assert!(!project.stores("hunter2"));
}

#[test]
fn of_the_state_folder_only_the_runs_are_left_out() {
    let project = project();
    let script = "mkdir -p .pipeline/runs/.git; rm .pipeline/runs/.gitignore; touch .pipeline/runs/a .pipeline/own";
    assert_eq!(summary(&project.start().step(script)), "+.pipeline/own");
}

#[test]
fn tracked_means_in_the_index_or_in_head_at_either_moment() {
    let project = Project::with("touch unstaged removed");
    project.sh("git rm -q --cached unstaged");
    let changes = project
        .start()
        .step("echo > unstaged; git rm -q removed; touch staged stray; git add staged");
    let tracked: Vec<_> = changes.iter().map(|change| (&*change.path, change.is_tracked)).collect();
    assert_eq!(
        tracked,
        [("removed", true), ("staged", true), ("stray", false), ("unstaged", true)]
    );
}

#[test]
fn a_fingerprint_follows_only_the_names_and_bytes_that_match() {
    let of = |project: &Project, glob: &str| {
        let run = project.start();
        run.checkout.fingerprint(&run.now, &Patterns::new([Pattern::Glob(glob.into())])).unwrap()
    };
    let project = Project::with("echo a > a.rs");
    project.sh("echo b > b.rs");
    let first = of(&project, "*.rs");
    assert!(first.is_some());
    assert_eq!(of(&project, "*.py"), None);
    assert_eq!(of(&Project::with("echo a > a.rs; echo b > b.rs; echo c > c"), "*.rs"), first);
    for script in ["mv b.rs c.rs", "mv c.rs b.rs; echo x > a.rs"] {
        project.sh(script);
        assert_ne!(of(&project, "*.rs"), first);
    }
}
