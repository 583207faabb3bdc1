//! `changes` and `protect`, for an agent that means well.

use super::{Talk, agent, entry, repository, run, words};
use crate::support::{has, lacks, next, steps};

#[test]
fn a_breach_fails_the_attempt_before_verify_and_the_reply_says_how_to_mend_it() {
    let project = repository(
        "steps: [{ name: fix, prompt: Fix, protect: [tests/], verify: echo ran >> ../log }]",
    );
    let first = project.ok(&["start", "p"]);
    has(&first, "LIMIT");
    project.shell("echo new | tee a tests/old tests/new");
    let second = project.ok(&["--exec", "done", next(&first), "ok"]);
    has(&second, "[Retry 2/3] fix — changed protected files: tests/old\n");
    assert_eq!(project.read("../log"), "");
    let call = second.lines().find_map(|line| line.split_once("with: pipeline-helper ")).unwrap().1;
    project.ok(&Vec::from_iter(call.split(' ')));
    has(&project.ok(&["--exec", "done", next(&second), "ok"]), "[Changed] fix — a, tests/new");
    assert_eq!(entry(&project, "fix")["evidence"], "verified");
}

#[test]
fn changes_none_holds_files_and_head_but_not_a_tools_cache() {
    let cache = "mkdir .pytest_cache; cd .pytest_cache; echo '*' > .gitignore; touch CACHEDIR.TAG";
    let cases = [
        ("touch new", "may not change: new"),
        ("chmod +x a", "may not change: a"),
        ("mkdir __pycache__; touch __pycache__/a.pyc", "may not change: __pycache__/a.pyc"),
        ("git commit -q --allow-empty -m x", "moved HEAD"),
        ("git checkout -qb other", "moved HEAD"),
        (cache, "[Done]"),
    ];
    for (script, expected) in cases {
        let project = repository("steps: [{ name: read, prompt: Read, changes: none }]");
        has(&Talk::start(&project).work(script), expected);
    }
}

#[test]
fn a_command_is_held_to_its_limits_too() {
    let project = repository("steps: [{ name: format, run: echo new | tee a b, changes: [a] }]");
    has(&run(&project, 1, &[]), "may not change: b");
}

#[test]
fn what_verify_writes_is_no_breach() {
    let project = repository(
        "steps: [{ name: fix, prompt: Fix, changes: [a], verify: 'echo x | tee -a b out; grep -q 2 a' }]",
    );
    let mut talk = Talk::start(&project);
    has(&talk.work("echo 1 > a"), "verify failed");
    talk.work("echo 2 > a");
    talk.is("completed");
}

#[test]
fn a_groups_limits_hold_for_each_step_in_it() {
    let project = repository(
        "steps:
  - name: group
    protect: [tests/]
    steps: [{ name: one, prompt: One }, { name: two, prompt: Two, verify: touch ../ran }]",
    );
    let mut talk = Talk::start(&project);
    talk.work("echo new > tests/new");
    has(&talk.work("echo more | tee tests/new tests/old"), "changed protected files: tests/old");
    assert!(!project.root.join("../ran").exists());
    project.shell("git checkout -q tests/old");
    while talk.reply["state"] == "waiting" {
        talk.work(":");
    }
    talk.is("completed");
}

#[test]
fn an_item_is_a_path_and_a_param_is_a_pattern() {
    let project = repository(
        "params: { also: { description: d, default: '*.md' } }
steps: [{ name: each, foreach: ['[id].tsx', a], prompt: Go, changes: ['{{ item }}', '{{ params.also }}'] }]",
    );
    let mut talk = Talk::start(&project);
    has(&talk.work("touch '[id].tsx' i.tsx tests/x.md"), "may not change: i.tsx\n");
    talk.work("rm i.tsx");
    has(&talk.work("echo new | tee a tests/a '[id].tsx'"), "may not change: [id].tsx, tests/a\n");
}

const SIDE_BY_SIDE: &str = "steps: [{ name: each, foreach: [a, b], concurrency: 2, prompt: 'Take {{ item }}', changes: ['{{ item }}'] }]";

#[test]
fn steps_that_are_open_together_are_judged_together() {
    let project = repository(SIDE_BY_SIDE);
    let mut talk = Talk::start(&project);
    let second = talk.reply["actions"][1]["ticket"].as_str().unwrap().to_owned();
    lacks(&talk.work("echo new | tee a b"), "Retry");
    project.shell("touch c");
    has(
        &talk.say(&format!("done {second} ok")),
        "each[2] — changed files that it may not change: c",
    );
    assert_eq!(steps(&talk.reply), ["each[2]"]);
    talk.work("rm c");
    talk.is("completed");
    assert_eq!(words(&entry(&project, "each[1]")["changed"]), ["a"]);
    assert_eq!(words(&entry(&project, "each[2]")["changed"]), ["b"]);
}

#[test]
fn agents_that_run_side_by_side_are_held_to_their_limits() {
    run(&repository(SIDE_BY_SIDE), 0, &["--agent", &agent("echo new > $item")]);
    let stray = agent("echo new | tee $item c");
    has(&run(&repository(SIDE_BY_SIDE), 1, &["--agent", &stray]), "may not change: c");
}

#[test]
fn a_protect_that_matches_no_file_is_named_once() {
    let warnings = |pattern: &str| {
        let project = repository(&format!(
            "params: {{ keep: {{ default: '{pattern}' }} }}
steps: [{{ name: fix, prompt: Fix, foreach: [x, y], concurrency: 2, protect: '{{{{ params.keep }}}}' }}]"
        ));
        Talk::start(&project).shown().matches("`protect` matches no file").count()
    };
    assert_eq!(["tests/", "", "test/ tests/", "tets/"].map(warnings), [0, 0, 1, 1]);
}
