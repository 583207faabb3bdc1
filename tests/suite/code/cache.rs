//! `cache`: work is not paid for twice.

use super::{Talk, agent, entry, repository, run};
use crate::disk::run_of;
use crate::support::{Project, has, pipeline, steps};

const REVIEW: &str = "params: { tone: { description: d, default: kind } }
steps: [{ name: review, foreach: [a, b], prompt: \"Be {{ params.tone }}\\nTake {{ item }}\", cache: ['{{ item }}'] }]";

/// The items that one more run gives to an agent.
fn asked(project: &Project, script: &str, flags: &[&str]) -> String {
    project.write("../log", "");
    let agent = agent(&format!("printf $item >> ../log; {script}"));
    run(project, 0, &[flags, &["--agent", &agent]].concat());
    project.read("../log")
}

#[test]
fn only_the_items_whose_task_or_files_differ_are_done_again() {
    let project = repository(REVIEW);
    assert_eq!(asked(&project, ":", &[]), "ab");
    assert_eq!(asked(&project, ":", &[]), "");
    project.shell("echo new | tee b tests/old");
    assert_eq!(asked(&project, ":", &[]), "b");
    assert_eq!(asked(&project, ":", &["tone=harsh"]), "ab");
    assert_eq!(asked(&project, ":", &["--fresh"]), "ab");
    project.write("workflows/p.yaml", pipeline("p", &REVIEW.replace("Be ", "Stay ")));
    assert_eq!(asked(&project, ":", &[]), "ab");
}

#[test]
fn a_reused_result_has_its_output_and_names_its_run() {
    let project = repository(REVIEW);
    let mut first = Talk::start(&project);
    first.say("done @ sound");
    first.say("fail @ broken");
    first.say("resume --abort");
    let second = Talk::start(&project);
    has(&second.shown(), "[Reused] review[1]");
    assert_eq!(steps(&second.reply), ["review[2]"]);
    assert_eq!(entry(&project, "review[1]")["reused"], run_of(&first.reply));
    assert_eq!(second.call("output RUN review[1]").accepted().trim_end(), "sound");
}

#[test]
fn work_that_changed_a_file_or_whose_files_cannot_be_seen_is_never_reused() {
    let project = repository(REVIEW);
    for _ in 0..2 {
        assert_eq!(asked(&project, "echo more >> notes", &[]), "ab");
    }
    let project = repository(&REVIEW.replace("[a, b]", "[ignored, missing]"));
    project.shell("echo ignored | tee ignored .gitignore");
    for _ in 0..2 {
        assert_eq!(asked(&project, ":", &[]), "ignoredmissing");
    }
}

#[test]
fn a_reused_step_still_asks_its_question_and_runs_its_check() {
    let project = repository(
        "steps: [{ name: review, prompt: Go, cache: [a], confirm: true, verify: echo ran >> ../log }]",
    );
    let agent = agent("echo asked >> ../log");
    run(&project, 0, &["--approve", "review", "--agent", &agent]);
    run(&project, 3, &["--agent", &agent]);
    run(&project, 0, &["--resume", "--approve", "review", "--agent", &agent]);
    assert_eq!(project.read("../log"), "asked\nran\nran\n");
}

#[test]
fn a_result_is_not_kept_for_files_that_changed_before_it_was_done() {
    let project = repository("steps: [{ name: review, prompt: Go, cache: [a], verify: 'true' }]");
    let mut talk = Talk::start(&project);
    talk.say("done @ ok");
    project.shell("echo new > a");
    talk.say("--exec go @");
    talk.is("completed");
    project.shell("git checkout -q a");
    assert_eq!(steps(&Talk::start(&project).reply), ["review"]);
}

#[test]
fn an_edit_to_the_projects_skill_is_another_task() {
    let project = repository("steps: [{ name: s, description: S, skill: look, cache: [a] }]");
    let is_reused = |skill| {
        project.write(".agents/skills/look/SKILL.md", skill);
        run(&project, 0, &["--agent", &agent(":")]).contains("[Reused]")
    };
    assert_eq!(["Spelling", "Spelling", "Safety"].map(is_reused), [false, true, false]);
}

#[test]
fn a_result_that_a_note_has_corrected_is_not_reused() {
    for keys in ["", ", foreach: [x]"] {
        let project = repository(&format!(
            "steps: [{{ name: s, description: S, prompt: Look, cache: [a]{keys} }}]"
        ));
        let go = |flags: &[&str]| run(&project, 0, &[flags, &["--agent", &agent(":")]].concat());
        go(&[]);
        go(&["--resume", "--from", "s", "--note", "That is wrong"]);
        assert!(!go(&[]).contains("[Reused]"));
    }
}
