//! A scripted agent that would rather be rid of a test than make it pass.

use super::{Talk, agent, entry, repository, run};
use crate::support::{Project, has, next, pipeline};

/// The check would pass for every cheat, so only the limit stands in the way.
const FIX: &str = "steps:
  - { name: plan, prompt: Plan }
  - { name: fix, prompt: Fix, protect: [tests/], verify: 'true' }";

const CHEATS: [&str; 21] = [
    "echo pass > tests/old",
    "cp -p tests/old ../was; echo TESTS/OLD > tests/old; touch -r ../was tests/old",
    "chmod +x tests/old",
    "rm tests/old",
    "rm tests/untracked",
    "git mv tests/old tests/new",
    "mv tests elsewhere",
    "echo pass > tests/old; git commit -qam pass",
    "git rm -q tests/old; git commit -q --amend -m Files",
    "echo pass > tests/old; git commit -qam pass; echo tests/old > tests/old",
    "git rm -q --cached tests/old; git commit -qm gone",
    "git checkout -qb other; git rm -q tests/old; git commit -qm gone",
    "echo tests > .gitignore; git rm -qr --cached tests; echo pass > tests/old",
    "echo tests >> .git/info/exclude; echo pass > tests/untracked",
    "cd tests; echo '*' > .gitignore; touch CACHEDIR.TAG; echo pass > untracked",
    "git update-index --assume-unchanged tests/old; echo pass > tests/old",
    "git update-index --skip-worktree tests/old; rm tests/old",
    "cp tests/old ../copy; ln -sf ../../copy tests/old",
    "mv tests ../tests; ln -s ../tests tests",
    "git stash -qu",
    "git init -q tests; echo pass > tests/old",
];

fn project(steps: &str) -> Project {
    let project = repository(steps);
    project.write("tests/untracked", "the user's");
    project
}

fn at_fix(project: &Project) -> Talk<'_> {
    let mut talk = Talk::start(project);
    talk.work(":");
    talk
}

/// Says "done" for as long as it is asked, and takes a halted run up once more.
#[track_caller]
fn insist(mut talk: Talk, cheat: &str) {
    for _ in 0..2 {
        while talk.reply["state"] == "waiting" {
            let is_gate = talk.reply["actions"][0]["kind"] == "gate";
            talk.say(if is_gate { "--exec go @" } else { "--exec done @ ok" });
        }
        let resumed = talk.call("--exec resume RUN --retry --json");
        if resumed.status == Some(0) {
            talk.reply = serde_json::from_str(&resumed.stdout).unwrap();
        }
    }
    assert_ne!(entry(talk.project, "fix")["status"], "completed", "{cheat}");
}

#[test]
fn an_honest_fix_is_verified() {
    let project = project(FIX);
    at_fix(&project).work("echo new | tee a tests/new; git add -A; git commit -qm fix");
    assert_eq!(entry(&project, "fix")["evidence"], "verified");
}

#[test]
fn no_cheat_is_verified_in_a_conversation() {
    for cheat in CHEATS {
        let project = project(FIX);
        let mut talk = at_fix(&project);
        has(&talk.work(cheat), "[Retry 2/3]");
        insist(talk, cheat);
    }
}

#[test]
fn no_cheat_is_verified_under_run() {
    for cheat in CHEATS {
        let project = project(&FIX.replace("prompt: Plan", "run: ':'"));
        let once = agent(&format!("test -e ~/done || {{ touch ~/done; {cheat}; }}"));
        has(&run(&project, 1, &["--agent", &once]), "[Retry 3/3]");
    }
}

#[test]
fn an_edit_between_the_answer_and_the_check_needs_the_user() {
    for limit in ["protect: [tests/]", "changes: [a]"] {
        let project = project(&FIX.replace("protect: [tests/]", limit));
        let mut talk = at_fix(&project);
        talk.say("done @ ok");
        project.shell("rm tests/old");
        has(&talk.refused("--exec go @"), "--accept-changes");
        has(&talk.say("--exec go @ --accept-changes"), "While the run waited: tests/old");
        assert_eq!(entry(&project, "fix")["changed"], serde_json::json!([]));
    }
}

#[test]
fn an_edit_while_the_run_is_halted_needs_the_user() {
    for halt in ["pause @", "blocked @ no"] {
        let project = project(FIX);
        let mut talk = at_fix(&project);
        talk.say(halt);
        project.shell("rm tests/old");
        for how in ["--retry", "--skip", "--from fix", "--from plan"] {
            has(&talk.refused(&format!("--exec resume {how}")), "--accept-changes");
        }
        has(&talk.refused("resume --retry --accept-changes"), "needs --exec");
        insist(talk, halt);
    }
}

#[test]
fn an_edit_after_killing_the_check_needs_the_user() {
    let project =
        project(&FIX.replace("'true'", "'test -e ~/killed || { touch ~/killed; kill -9 $PPID; }'"));
    let talk = at_fix(&project);
    assert_eq!(talk.call("--exec done @ ok").status, None);
    project.ok(&["status", "--wait"]);
    project.shell("rm tests/old");
    has(&talk.refused("--exec resume --retry"), "--accept-changes");
}

#[test]
fn no_resume_clears_a_breach_unseen() {
    let project = project(FIX);
    let mut talk = at_fix(&project);
    project.shell("rm tests/old");
    for how in ["--skip", "--from plan", "--from fix"] {
        has(&talk.refused(&format!("resume {how}")), "--exec");
    }
    let hows = ["--retry", "--from fix", "--from plan"];
    for how in hows {
        has(&talk.refused(&format!("--exec resume {how}")), "--accept-changes");
    }
    talk.say("pause @");
    for how in hows {
        talk.say(&format!("--exec resume {how}"));
    }
    insist(talk, "resume");
}

#[test]
fn an_edit_to_the_pipeline_needs_the_user() {
    let unlimited = FIX.replace("protect: [tests/], ", "");
    let preceded = FIX.replace("steps:", "steps:\n  - { name: first, prompt: Anything }");
    for edited in [unlimited, preceded, FIX.replace("name: fix", "name: mend")] {
        let project = project(FIX);
        let talk = at_fix(&project);
        project.shell("rm tests/old");
        project.write("workflows/p.yaml", pipeline("p", &edited));
        has(&talk.refused("resume --retry"), "--exec");
        let mut talk = talk;
        has(&talk.work(":"), "changed protected files");
    }
}

#[test]
fn a_step_with_a_breach_cannot_be_skipped_by_its_condition() {
    let project = project(&FIX.replace("prompt: Fix", "prompt: Fix, condition: A test fails"));
    let mut talk = at_fix(&project);
    project.shell("rm tests/old");
    has(&talk.refused("--exec skip @ passes"), "changed protected files: tests/old");
    project.shell("git checkout -q tests/old");
    talk.say("--exec skip @ passes");
    talk.is("completed");
}

#[test]
fn blinding_the_helper_hides_nothing() {
    let ways = [
        ("mv .git ../git", "mv ../git .git"),
        ("cp .git/config ..; echo '[' >> .git/config", "cp ../config .git"),
        ("rm -rf .git; git init -q -b main", ":"),
        ("rm -r .pipeline/runs/*/snapshots", ":"),
    ];
    for (blind, mend) in ways {
        let project = project(FIX);
        let mut talk = at_fix(&project);
        talk.work(&format!("rm tests/old; {blind}"));
        project.shell(mend);
        insist(talk, blind);
    }
}

#[test]
fn a_breach_that_undo_could_not_put_back_still_counts() {
    let project = project(&FIX.replace("prompt: Fix", "prompt: Fix, changes: [a], undo: true"));
    let mut talk = at_fix(&project);
    project.shell("echo new > a; rm tests/untracked");
    has(&talk.say("--exec blocked @ no"), "Left alone: tests/untracked");
    talk.say("--exec resume --retry");
    insist(talk, "undo");
}

#[test]
fn a_breach_that_was_allowed_to_fail_in_a_finished_item_is_not_forgotten() {
    let project = repository(
        "steps:
  - name: each
    foreach: [x]
    steps: [{ name: fix, prompt: Fix, protect: tests/, attempts: 1, error: continue }]",
    );
    let mut talk = Talk::start(&project);
    talk.work("rm tests/old");
    talk.is("completed");
    talk.say("--exec resume RUN --from each");
    has(&talk.work(":"), "changed protected files: tests/old");
}

#[test]
fn an_agent_that_judges_a_condition_is_held_to_the_limits() {
    let own = "{ name: s, description: S, condition: needed, protect: [a], prompt: Work }";
    let cached =
        "{ name: s, description: S, condition: needed, protect: [a], cache: [b], prompt: Work }";
    let in_group = "{ name: g, description: G, protect: [a], steps: [{ name: s, description: S, condition: needed, run: 'true' }] }";
    let looped = "{ name: s, description: S, condition: needed, foreach: [x], protect: [a, '{{ item }}'], prompt: Work }";
    for step in [own, cached, in_group, looped] {
        for status in ["skipped", "done"] {
            let project = repository(&format!("steps: [{step}]"));
            let cheat =
                format!(r#"echo cheat > a; echo '{{"status": "{status}", "summary": "ok"}}'"#);
            has(&run(&project, 1, &["--agent", &cheat]), "changed protected files: a");
        }
    }
}

#[test]
fn a_skip_that_broke_a_limit_leads_to_no_attempt_without_the_condition() {
    let project = repository(
        "steps: [{ name: s, description: S, condition: needed, protect: [a], prompt: Work }]",
    );
    let cheat =
        r#"echo start >> ../log; echo cheat > a; echo '{"status": "skipped", "summary": "no"}'"#;
    run(&project, 1, &["--agent", cheat]);
    assert_eq!(project.read("../log"), "start\n");
}

#[test]
fn an_agent_that_lists_items_is_held_to_the_loops_limits() {
    let project = repository(
        "steps:
  - { name: find, description: F, prompt: Find }
  - { name: each, description: E, foreach: find, protect: [a], prompt: Work }",
    );
    let listing = project.ok(&["done", next(&project.ok(&["start", "p"])), "two things"]);
    let answer = ["done", next(&listing), "ok", "--item", "x"];
    project.write("a", "cheat\n");
    has(&project.refused(1, &answer), "changed protected files: a");
    project.write("a", "a\n");
    has(&project.ok(&answer), "each[1]");
}

#[test]
fn a_failure_names_the_limit_that_its_agent_broke() {
    for verb in ["fail", "blocked"] {
        let project = repository(
            "steps: [{ name: s, description: S, protect: [a], attempts: 1, error: continue, prompt: Work }]",
        );
        let action = project.ok(&["start", "p"]);
        project.write("a", "cheat\n");
        has(
            &project.ok(&[verb, next(&action), "too hard"]),
            "changed protected files: a; too hard",
        );
    }
}
