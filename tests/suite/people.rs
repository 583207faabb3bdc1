//! The user has a say: `ask`, `review`, `blocked`, notes, and the briefing of an agent that is new to a run.

use serde_json::json;

use crate::support::{Project, has, lacks, next, ticket};
use crate::terminal::Terminal;

const ASKS: &str = r#"steps:
  - { name: bump, description: B, ask: Which part?, choices: [major, minor] }
  - { name: title, description: T, ask: 'A title for this {{ steps.bump.output }} release?' }
  - { name: save, description: S, input: [bump, title], run: cat > saved }"#;

const REVIEWS: &str = "steps:
  - { name: plan, description: P, prompt: Plan it, review: true, attempts: 1 }
  - { name: save, description: S, input: plan, run: cat > saved }";

/// Its plan says how many notes it was given.
const PLANNER: &str = r#"echo "{\"status\":\"done\",\"summary\":\"plan $(grep -c '^NOTE')\"}""#;

#[test]
fn an_ask_takes_the_users_words_and_only_one_of_its_choices() {
    let project = Project::with(ASKS);
    let first = project.json(&["start", "p", "--auto"]);
    let action = &first["actions"][0];
    assert_eq!((&action["kind"], &action["choices"]), (&json!("ask"), &json!(["major", "minor"])));
    has(&project.refused(1, &["done", ticket(&first), "patch"]), "one of: major, minor");
    has(&project.refused(1, &["fail", ticket(&first), "no"]), "Use: done, pause");
    let second = project.ok(&["done", ticket(&first), " Minor"]);
    has(&second, "[Question] A title for this minor release?");
    has(&project.refused(1, &["done", next(&second), " "]), "the user's words");
    project.ok(&["--exec", "done", next(&second), "It's $(fast)\nand small"]);
    assert_eq!(project.read("saved"), "minorIt's $(fast)\nand small");
}

#[test]
fn under_run_an_ask_goes_to_a_flag_or_the_terminal_and_never_to_the_agent() {
    let project = Project::with(ASKS);
    let stopped =
        project.call(&["run", "p", "--auto", "--agent", "touch asked", "--answer", "bump=major"]);
    assert_eq!(stopped.status, Some(3));
    has(&stopped.stdout, "--resume --answer title=");
    project.ok(&["run", "p", "--resume", "--answer", "title=a=b"]);
    assert_eq!((&*project.read("saved"), project.root.join("asked").exists()), ("majora=b", false));

    let mut terminal = Terminal::run(&project, &["run", "p"]);
    terminal.answers("[major/minor] ", "patch");
    terminal.answers("[major/minor] ", "minor");
    terminal.answers("> ", "typed");
    assert_eq!((terminal.end().0, &*project.read("saved")), (Some(0), "minortyped"));
}

#[test]
fn a_revision_does_the_step_again_with_the_words_and_its_last_result() {
    let project = Project::with(REVIEWS);
    let review = project.ok(&["done", next(&project.ok(&["start", "p"])), "Use a queue"]);
    has(&review, "[Review] plan:\n| Use a queue\nProceed? [Yes/Revise/Abort]");
    let again = project.ok(&["revise", next(&review), "No queue"]);
    has(
        &again,
        "PREVIOUS output of plan:\n| Use a queue\nNOTE from the user, to be followed:\n> No queue",
    );
    let review = project.json(&["done", next(&again), "Use a lock"]);
    assert_eq!(review["actions"][0]["kind"], "review");
    project.ok(&["--exec", "go", ticket(&review)]);
    assert_eq!(project.read("saved"), "Use a lock");
    let step = &project.json(&["report"])["steps"][0];
    assert_eq!((&step["attempts"], &step["revisions"]), (&json!(1), &json!(["No queue"])));
    assert_eq!(step["approvals"][0]["by"], "agent");
}

#[test]
fn under_run_a_review_goes_to_a_flag_or_the_terminal_unless_it_is_waived() {
    let project = Project::with(REVIEWS);
    let run =
        |flags: &[&str]| project.call(&[&["run", "p", "--agent", PLANNER], flags].concat()).status;
    assert_eq!(run(&[]), Some(3));
    assert_eq!(run(&["--resume", "--revise", "plan=shorter"]), Some(3));
    project.ok(&["run", "p", "--resume", "--approve", "plan"]);
    assert_eq!(project.read("saved"), "plan 1");
    assert_eq!((run(&["--auto"]), &*project.read("saved")), (Some(0), "plan 0"));

    let mut terminal = Terminal::run(&project, &["run", "p", "--agent", PLANNER]);
    for words in ["shorter", "plainer"] {
        terminal.answers("Abort] ", "r");
        terminal.answers("change? ", words);
    }
    terminal.answers("Abort] ", "y");
    assert_eq!((terminal.end().0, &*project.read("saved")), (Some(0), "plan 2"));
    has(&project.ok(&["report"]), "Revised: shorter — Revised: plainer — Accepted at a terminal");
}

#[test]
fn blocked_ends_all_attempts_and_a_note_reaches_the_retry() {
    let project = Project::with(
        "params: { issue: {} }
steps:
  - { name: look, description: L, prompt: Look }
  - name: rounds
    description: R
    attempts: 5
    steps: [{ name: fix, description: F, prompt: Fix, verify: 'true' }]",
    );
    let first = project.ok(&["start", "p", "Login fails"]);
    lacks(&first, "blocked");
    let second = project.ok(&["done", next(&first), "It is the cookie"]);
    has(&second, "| blocked ");
    lacks(&second, "CONTEXT");
    let halted = project.ok(&["blocked", next(&second), "I need the staging password"]);
    has(&halted, "Needed from you: rounds/fix cannot go on as it is (I need the staging password)");
    has(&halted, "STATE halted");

    let action = &project.json(&["resume", "--retry", "--note", "Use the mock"])["actions"][0];
    assert_eq!(action["notes"], json!(["Use the mock"]));
    let context = "param issue: Login fails\nlook completed: It is the cookie\nthe last attempt failed: blocked: I need the staging password";
    assert_eq!(action["context"], context);
}

#[test]
fn a_note_that_nobody_would_read_is_refused() {
    let project = Project::with("steps: [{ name: a, description: A, run: 'false' }]");
    project.ok(&["--exec", "start", "p"]);
    has(&project.refused(1, &["resume", "--retry", "--note", "Hurry"]), "--from STEP");
}

#[test]
fn a_briefing_stays_within_two_kilobytes_and_a_fresh_context_gets_only_the_params() {
    let steps: String =
        (0..60).map(|n| format!("  - {{ name: s{n}, description: S, run: 'true' }}\n")).collect();
    let project = Project::with(&format!(
        "params: {{ issue: {{}} }}
steps:
{steps}  - {{ name: work, description: W, prompt: Work }}
  - {{ name: judge, description: J, prompt: Judge, subagent: true }}"
    ));
    let issue = "word ".repeat(2000);
    project.ok(&[
        "fail",
        next(&project.ok(&["--exec", "start", "p", &issue])),
        &"why\n".repeat(900),
    ]);
    let resumed = project.json(&["resume", "--retry"]);
    let context = resumed["actions"][0]["context"].as_str().unwrap();
    assert!(context.len() <= 2000, "{}", context.len());
    ["param issue: word word", "s0 completed", "s59 completed", "the last attempt failed: why"]
        .iter()
        .for_each(|part| has(context, part));

    project.ok(&["done", ticket(&resumed), "I did splendidly"]);
    let status = project.ok(&["status"]);
    has(&status, "| param issue: word");
    lacks(&status[status.find("NEXT").unwrap()..], "splendidly");
}

#[test]
fn a_note_reaches_a_later_subagent_and_is_not_taken_for_a_name() {
    let project = Project::with(
        "steps: [{ name: build, prompt: Build }, { name: judge, prompt: Judge, subagent: true }]",
    );
    project.ok(&["blocked", next(&project.ok(&["start", "p"])), "no wording"]);
    has(&project.refused(1, &["resume", "say hello"]), "(p) is unfinished");
    let again = project.ok(&["resume", "--note", "say hello"]);
    has(&project.ok(&["done", next(&again), "ok"]), "the user told build: say hello");
}
