//! `run`, with shell scripts for agents.

use rustix::process::Signal;

use crate::support::{Project, Reply, has, lacks, next, signal, wait_until};
use crate::terminal::Terminal;

const PROMPT: &str = "steps: [{ name: a, description: A, prompt: Do a }]";
const DONE: &str = r#"echo '{"status":"done","summary":"ok"}'"#;

#[test]
fn commands_need_no_agent_and_show_their_output() {
    let project = Project::with(
        "steps: [{ name: a, description: A, run: 'echo one; printf \"\\033[31mtwo\" >&2' }]",
    );
    let text = project.ok(&["run", "p"]);
    for part in ["  a | one\n", "  a | two\n", "[Pipeline Complete] p"] {
        has(&text, part);
    }
    lacks(&text, "\x1b");
    assert_eq!(project.json(&["run", "p"])["state"], "completed");
}

#[test]
fn a_missing_agent_is_refused_before_anything_runs() {
    let project = Project::with(
        "params: { ask: { type: boolean, default: true } }\nsteps:
  - { name: a, description: A, run: touch ran }
  - { name: b, description: B, when: params.ask, steps: [{ name: c, description: C, condition: it rains, run: ls }] }",
    );
    let before = project.files();
    has(&project.refused(1, &["run", "p"]), "Step b/c needs an agent");
    let call = project.command(&["run", "p", "--agent", "codex"]).env("PATH", "/nowhere").spawn();
    has(&Reply::of(call.unwrap()).stderr, "`codex` is not on PATH");
    assert_eq!(project.files(), before);
    project.ok(&["run", "p", "ask=false"]);
}

#[test]
fn only_a_verdict_of_done_from_a_sound_process_succeeds() {
    let cases = [
        ("echo All done!", "without a verdict"),
        ("cat", "without a verdict"),
        (&format!("{DONE}; exit 4"), "exit status 4"),
        (r#"echo '{"status":"fine"}'"#, "not valid"),
        (r#"echo '{"status":"skipped","summary":"lazy"}'"#, "no condition"),
        (
            &format!(r#"{DONE}; echo '{{"status":"failed","summary":"second thoughts"}}'"#),
            "second thoughts",
        ),
    ];
    for (agent, error) in cases {
        let reply = Project::with(PROMPT).call(&["run", "p", "--agent", agent]);
        assert_eq!(reply.status, Some(1), "{agent}");
        has(&reply.stdout, error);
    }
    Project::with(PROMPT).ok(&["run", "p", "--agent", &format!("echo Hm; {DONE}; echo Bye")]);
}

#[test]
fn conditions_items_contracts_and_feedback_reach_the_agent() {
    let project = Project::with(
        "steps:
  - { name: never, description: N, condition: pigs fly, run: touch flew }
  - { name: find, description: F, prompt: FIND }
  - { name: each, description: E, foreach: find, prompt: 'EACH {{ item }}' }
  - { name: score, description: S, input: each, prompt: SCORE, output: { type: integer } }
  - { name: mend, description: M, prompt: MEND, verify: 'test -e mended || { echo CLUE; false; }' }",
    );
    project.write(
        "agent",
        r#"say() { echo "{\"status\":\"$1\",\"summary\":\"$2\"$3}"; }
task=$(cat)
case $task in
*"Only judge"*"pigs fly"*) say skipped "they do not" ;;
*FIND*) say done found ',"items":["x","y"]' ;;
*"EACH x"*) say done X ;;
*"EACH y"*) say done Y ;;
*SCORE*'"X"'*'"Y"'*refused*) say done scored ',"output":7' ;;
*SCORE*) say done scored ',"output":"seven"' ;;
*MEND*"| CLUE"*) touch mended; say done mended ;;
*MEND*) say done claimed ;;
esac"#,
    );
    let text = project.ok(&["run", "p", "--agent", "sh agent"]);
    has(&text, "[Skipped] never — Condition not met: \"pigs fly\"");
    has(&text, "[Retry 2/3] mend");
    assert_eq!(project.ok(&["output", "p", "score"]), "7");
    assert!(!project.root.join("flew").exists());
}

#[test]
fn concurrent_agents_really_overlap() {
    let project = Project::with(
        "steps: [{ name: a, description: A, foreach: [1, 2, 3], concurrency: 3, prompt: Meet }]",
    );
    let agent = format!(
        "echo here >> met; for _ in $(seq 6000); do [ $(wc -l < met) = 3 ] && {DONE} && exit; sleep 0.01; done"
    );
    project.ok(&["run", "p", "--agent", &agent]);
}

#[test]
fn a_preset_gets_the_users_flags_and_none_that_waive_permissions() {
    let project = Project::with(PROMPT);
    let event = r#"{"type":"item.completed","item":{"type":"agent_message","text":"{\"status\":\"done\"}"}}"#;
    project.install("codex", &format!("printf '[%s]' \"$@\" > args; printf '%s\\n' '{event}'"));
    project.ok(&["run", "p", "--agent", "codex", "--", "-c", "a='b c'"]);
    assert_eq!(project.read("args"), "[exec][--json][-c][a='b c']");
}

#[test]
fn with_no_terminal_it_stops_where_an_approval_is_due() {
    let project = Project::with(
        "steps:
  - { name: a, description: A, run: echo a >> log }
  - { name: b, description: B, confirm: true, run: echo b >> log }",
    );
    for args in [&["run", "p", "--auto"][..], &["run", "p", "--resume", "--auto"]] {
        let reply = project.feed(args, "yes\n");
        assert_eq!(reply.status, Some(3));
        has(&reply.stdout, "pipeline-helper run p --resume --approve b");
    }
    assert_eq!(project.read("log"), "a\n");
    project.ok(&["run", "p", "--resume", "--approve", "b"]);
    assert_eq!(project.read("log"), "a\nb\n");
}

#[test]
fn an_interrupt_ends_the_agent_and_a_conversation_finishes_the_run() {
    let project = Project::with(PROMPT);
    let call = project.spawn(&["run", "p", "--agent", "echo $$ > pid; exec sleep 600"]);
    wait_until(|| project.is_alive("pid"));
    assert_eq!(project.json(&["status"])["state"], "busy");
    signal(&call, Signal::INT);
    assert_eq!(Reply::of(call).status, Some(1));
    assert!(!project.is_alive("pid"));

    let action = project.ok(&["resume", "--retry"]);
    has(&project.ok(&["done", next(&action), "ok"]), "STATE completed");
}

#[test]
fn a_run_that_halted_in_a_conversation_is_finished_here() {
    let project = Project::with(PROMPT);
    project.ok(&["fail", next(&project.ok(&["start", "p"])), "no network"]);
    has(&project.refused(1, &["run", "p", "--agent", DONE]), "--resume");
    project.ok(&["run", "--resume", "--agent", DONE]);
}

#[test]
fn a_run_with_a_failure_exits_1_even_under_continue() {
    let project =
        Project::with("error: continue\nsteps: [{ name: a, description: A, run: 'false' }]");
    assert_eq!(project.call(&["run", "p"]).status, Some(1));
}

#[test]
fn on_a_terminal_it_asks_until_it_has_an_answer() {
    let step = |name| format!("  - {{ name: {name}, description: D, run: echo {name} >> log }}\n");
    let project = Project::empty();
    project.write(
        "workflows/p.yaml",
        format!("name: p\ndescription: P\nsteps:\n{}", ["a", "b", "c"].map(step).concat()),
    );
    let mut terminal = Terminal::run(&project, &["run", "p"]);
    for answer in ["maybe", "Yes", "s", "abort"] {
        terminal.answers("Abort] ", answer);
    }
    let (status, screen) = terminal.end();
    assert_eq!(status, Some(1));
    assert_eq!(screen.matches("Proceed? [Yes/Skip/Abort]").count(), 4, "{screen}");
    has(&screen, "○ c — Paused");
    assert_eq!(project.read("log"), "a\n");
}
