//! Agents that the helper starts, with shell scripts in their place: which, for how long, and at what cost.

use rustix::process::Signal;
use serde_json::json;

use crate::support::{Project, Reply, files_under, has, lacks, next, signal, wait_until};

const PROMPT: &str = "steps: [{ name: a, description: A, prompt: Do a }]";
const CHECKED: &str = "error: continue
steps: [{ name: a, description: A, prompt: Do a, verify: ls, attempts: 1 }]";
const FIVE: &str = "steps: [{ name: a, description: A, foreach: [1, 2, 3, 4, 5], prompt: Do it }]";
const DONE: &str = r#"echo '{"status":"done","summary":"ok"}'"#;
/// 1,200 tokens and a quarter of a dollar.
const PAID: &str = r#"echo start >> log; echo '{"status":"done","usage":{"input_tokens":1000,"output_tokens":200,"cost_usd":0.25}}'"#;
const SECRET: &str = "hunter2-hunter2";

/// It logs its arguments, runs `first`, and succeeds.
fn install_codex(project: &Project, first: &str) {
    let event = r#"{"type":"item.completed","item":{"type":"agent_message","text":"{\"status\":\"done\",\"summary\":\"from Codex\"}"}}"#;
    project
        .install("codex", &format!("echo \"codex $*\" >> log\n{first}\nprintf '%s\\n' '{event}'"));
}

fn starts(project: &Project) -> usize {
    project.read("log").lines().count()
}

/// What a run that must halt has shown.
#[track_caller]
fn halted(project: &Project, args: &[&str]) -> String {
    let reply = project.call(args);
    assert_eq!(reply.status, Some(1), "{reply:#?}");
    has(&reply.stdout, "[Pipeline Halted]");
    reply.stdout
}

#[test]
fn each_step_gets_its_own_agent_model_and_flags() {
    let project = Project::with(
        "steps:
  - { name: a, description: A, prompt: Do a, model: small }
  - name: group
    description: G
    agent: codex
    model: { claude: opus, codex: large }
    steps: [{ name: b, description: B, prompt: Do b }]
  - { name: c, description: C, prompt: Do c, model: { codex: large } }",
    );
    install_codex(&project, "");
    project.install("own", &format!("echo \"own $* [$PIPELINE_MODEL]\" >> log; {DONE}"));
    project.ok(&["run", "p", "--agent-args", "codex=-c x", "--agent", "own", "--", "--mine"]);
    let calls = "own --mine [small]\ncodex exec --json --model=large -c x\nown --mine []\n";
    assert_eq!(project.read("log"), calls);
}

#[test]
fn in_a_conversation_an_agent_is_listed_and_starts_only_under_exec() {
    let project = Project::with(
        "steps:
  - { name: a, description: A, prompt: Do a }
  - { name: b, description: B, agent: codex, prompt: Do b }",
    );
    install_codex(&project, "echo \"[$CLAUDECODE$CLAUDE_CODE_SESSION_ID$PIPELINE_PPID]\" >> log");
    let action = project.ok(&["start", "p", "--agent-args", "codex=--sandbox read-only"]);
    has(&action, "start the agent `codex --sandbox read-only` for `b`");
    has(&action, "(up to 1h");
    let gate = project.ok(&["done", next(&action), "ok"]);
    has(&gate, "raise your time limit");
    assert_eq!(project.read("log"), "");

    let mut call = project.command(&["--exec", "go", next(&gate)]);
    call.envs([("CLAUDECODE", "1"), ("CLAUDE_CODE_SESSION_ID", "outer")]);
    has(&Reply::of(call.spawn().unwrap()).accepted(), "[Done] b — from Codex");
    assert_eq!(project.read("log"), "codex exec --json --sandbox read-only\n[]\n");
}

#[test]
fn a_started_agent_is_not_taken_for_the_conversation() {
    let project = Project::with(
        "steps: [{ name: a, description: A, prompt: Do a }, { name: b, description: B, agent: codex, prompt: Do b }]",
    );
    let hook = format!("echo '{{}}' | '{}' hook session-start", crate::support::HELPER);
    install_codex(&project, &format!("{hook} > heard"));
    let action = project.ok(&["start", "p"]);
    has(&project.shell(&hook), "Do a");
    has(&project.ok(&["--exec", "done", next(&action), "ok"]), "STATE completed");
    assert_eq!(project.read("heard"), "");
}

#[test]
fn a_hung_agent_is_ended_with_all_that_it_started() {
    let project = Project::with("steps: [{ name: a, description: A, prompt: Do a, timeout: 1s }]");
    let text = halted(&project, &["run", "p", "--agent", "sleep 600 & echo $! > pid; wait"]);
    has(&text, "the agent was stopped (timed out");
    assert!(!project.is_alive("pid"));
}

#[test]
fn an_agent_that_succeeds_leaves_nothing_running() {
    let project = Project::with(PROMPT);
    project.ok(&["run", "p", "--agent", &format!("sleep 600 & echo $! > pid; {DONE}")]);
    assert!(!project.read("pid").is_empty() && !project.is_alive("pid"));
}

#[test]
fn a_limit_is_waited_out_and_uses_no_attempt() {
    let project = Project::with(CHECKED);
    let agent = format!(
        "echo start >> log; [ $(wc -l < log) -gt 2 ] || {{ echo Rate limit reached; exit 1; }}; {DONE}"
    );
    let text = project.ok(&["run", "p", "--agent", &agent]);
    has(&text, "[Waiting] a — again in 1s, for up to 6h");
    has(&text, "[Waiting] a — again in 2s");
    assert_eq!(project.json(&["report"])["steps"][0]["attempts"], 1);
}

#[test]
fn a_wait_can_be_interrupted_and_resumed() {
    let project = Project::with(PROMPT);
    let call =
        project.spawn(&["run", "p", "--agent", "echo start >> log; echo Overloaded; exit 1"]);
    wait_until(|| starts(&project) == 2);
    signal(&call, Signal::INT);
    has(&Reply::of(call).stdout, "[Pipeline Halted]");
    project.ok(&["run", "p", "--resume", "--agent", DONE]);
}

#[test]
fn an_agent_that_cannot_work_halts_the_run_whatever_error_says() {
    let project = Project::with(CHECKED);
    let agent = "echo start >> log; echo 'no such account' >&2; exit 1";
    let text = halted(&project, &["run", "p", "--agent", agent]);
    assert_eq!(text.matches("[Restarting] a — the agent failed").count(), 2, "{text}");
    has(text.split_once("[Pipeline Halted]").unwrap().1, "no such account");
    has(&text, &format!("run p --resume --agent '{}'", agent.replace('\'', r"'\''")));
    assert_eq!(starts(&project), 3);
    project.ok(&["run", "p", "--resume", "--agent", DONE]);
}

#[test]
fn a_halt_has_room_for_the_cure_after_a_long_error() {
    let project = Project::with(PROMPT);
    install_codex(&project, "printf '%02000d\\nNot logged in' 0 >&2; exit 1");
    let text = halted(&project, &["run", "p", "--agent", "codex"]);
    let last_screen = text.split_once("[Pipeline Halted]").unwrap().1;
    has(last_screen, "Not logged in — Log in with `codex login`, or give Codex a valid key.");
}

#[test]
fn usage_is_summed_for_the_step_and_the_run() {
    let project = Project::with(FIVE);
    has(&project.ok(&["run", "p", "--agent", PAID]), "Used: 6000 tokens, $1.25");
    has(&project.ok(&["history"]), "6000 tokens, $1.25");
    has(&project.ok(&["report"]), "Its agents reported 6000 tokens");
    let report = project.json(&["report"]);
    let sum = json!({ "input_tokens": 5000, "output_tokens": 1000, "cost_usd": 1.25 });
    assert_eq!([&report["usage"], &report["steps"][0]["usage"]], [&sum, &sum]);

    lacks(&project.ok(&["run", "p", "--agent", DONE]), "Used");
    assert_eq!(project.json(&["report"])["usage"], json!(null));
}

#[test]
fn a_spent_budget_starts_no_agent_until_it_is_raised() {
    for (flag, low, high) in [("--max-cost", "0.5", "1.25"), ("--max-tokens", "2000", "none")] {
        let project = Project::with(FIVE);
        has(
            &halted(&project, &["run", "p", flag, low, "--agent", PAID]),
            &format!("higher {flag}"),
        );
        halted(&project, &["run", "p", "--resume", "--agent", PAID]);
        assert_eq!(starts(&project), 2);
        project.ok(&["run", "p", "--resume", flag, high, "--agent", PAID]);
        assert_eq!(starts(&project), 5);
    }
}

#[test]
fn an_agent_that_waits_out_a_limit_does_not_start_once_the_budget_is_spent() {
    let project = Project::with(
        "steps: [{ name: a, description: A, foreach: [LIMITED, PAID], concurrency: 2, prompt: 'Do {{ item }}' }]",
    );
    let agent = format!(
        r#"count() {{ grep -o "$1" .pipeline/runs/*/journal.jsonl | wc -l; }}
if grep -q 'Do LIMITED'; then [ $(count '"cost_usd":0.25') -eq 0 ] || touch late; echo Rate limit; exit 1; fi
until [ $(count '"stalled"') -ge 2 ]; do sleep 0.02; done; {PAID}"#
    );
    has(&halted(&project, &["run", "p", "--max-cost", "0.1", "--agent", &agent]), "--max-cost");
    assert!(!project.root.join("late").exists());
}

#[test]
fn a_budget_that_cannot_be_measured_halts_and_keeps_the_result() {
    let project = Project::with(FIVE);
    let agent = format!("echo start >> log; {DONE}");
    let text = halted(&project, &["run", "p", "--max-cost", "9", "--agent", &agent]);
    has(&text, "did not report its cost");
    assert_eq!(starts(&project), 1);
    project.ok(&["run", "p", "--resume", "--max-cost", "none", "--agent", &agent]);
    assert_eq!(starts(&project), 5);
}

#[test]
fn what_an_agent_does_is_shown_and_every_start_has_its_transcript() {
    let project = Project::with(
        "steps: [{ name: a, description: A, prompt: Do a, verify: test -e seen || ! touch seen }]",
    );
    let agent = format!("echo start >> log; echo Start $(wc -l < log); echo aside >&2; {DONE}");
    let text = project.ok(&["run", "p", "--agent", &agent]);
    has(&text, "  a | Start 2\n");
    lacks(&text, "\"status\"");
    let start = |n| format!("Start {n}\n{{\"status\":\"done\",\"summary\":\"ok\"}}\naside\n");
    assert_eq!(project.ok(&["output", "p", "a", "--transcript"]), start(1) + &start(2));
}

fn has_stored_the_secret(project: &Project) -> bool {
    let files = files_under(&project.root.join(".pipeline"));
    files.values().any(|bytes| String::from_utf8_lossy(bytes).contains(SECRET))
}

#[test]
fn a_secret_that_an_agent_prints_is_stored_only_if_a_step_reads_it() {
    let says = |fields: &str| format!(r#"echo "{{\"summary\":\"$API_TOKEN\",{fields}}}""#);
    let done = says(r#"\"status\":\"done\",\"output\":\"$API_TOKEN\""#);
    let endings = [
        &done,
        &says(r#"\"status\":\"done\""#),
        &says(r#"\"status\":\"blocked\""#),
        "true",
        "false",
    ];
    let run = |project: &Project, agent: &str| {
        let mut call = project.command(&["run", "p", "--agent", agent]);
        Reply::of(call.env("API_TOKEN", SECRET).spawn().unwrap())
    };
    for ending in endings {
        for lines in [1, 10_000] {
            let project = Project::with(PROMPT);
            let agent = format!("seq {lines}; echo $API_TOKEN; echo $API_TOKEN >&2; {ending}");
            lacks(&run(&project, &agent).stdout, SECRET);
            assert!(!has_stored_the_secret(&project), "{agent}");
            has(&project.ok(&["output", "p", "a", "--transcript"]), "\n***\n");
        }
    }
    let project = Project::with(
        "steps: [{ name: a, description: A, prompt: Do a }, { name: b, description: B, input: a, run: cat > got }]",
    );
    run(&project, &done).accepted();
    assert_eq!(project.read("got").trim(), SECRET);
}

#[test]
fn an_agent_that_is_cut_off_leaves_no_secret() {
    for (how, lines) in [(Signal::INT, 1), (Signal::INT, 50_000), (Signal::KILL, 50_000)] {
        let project = Project::with(PROMPT);
        let agent =
            format!("echo $API_TOKEN; seq {lines}; touch printed; while echo; do sleep 0.02; done");
        let mut call = project.command(&["run", "p", "--agent", &agent]);
        let call =
            call.env("API_TOKEN", SECRET).stdout(std::process::Stdio::null()).spawn().unwrap();
        wait_until(|| project.root.join("printed").exists());
        signal(&call, how);
        Reply::of(call);
        assert!(!has_stored_the_secret(&project), "{how:?} {lines}");
        if how == Signal::INT {
            has(&project.ok(&["output", "p", "a", "--transcript"]), "***\n1\n");
        }
    }
}

#[test]
fn a_crash_is_no_rate_limit_whatever_the_agent_said() {
    let project = Project::with(PROMPT);
    let agent = "echo start >> log; echo Added a rate limit; kill -KILL $$";
    has(&halted(&project, &["run", "p", "--agent", agent]), "could not work");
    assert_eq!(starts(&project), 3);
}

#[test]
fn a_budget_is_not_spent_unseen_by_agents_with_no_verdict() {
    let project = Project::with(&format!("error: continue\n{FIVE}"));
    let shown = halted(&project, &["run", "p", "--max-cost", "1", "--agent", "echo start >> log"]);
    has(&shown, "--max-cost cannot hold");
    assert_eq!(starts(&project), 1);
}

#[test]
fn work_whose_answer_was_refused_is_not_done_again_after_a_halt_unless_there_is_a_note() {
    for (flags, is_done_again) in [(&[][..], false), (&["--note", "Try another way"], true)] {
        let project = Project::with(
            "steps: [{ name: a, description: A, prompt: Do a, output: { type: array } }]",
        );
        halted(&project, &["run", "p", "--max-cost", "0.1", "--agent", PAID]);
        let agent = r#"cat > task; echo '{"status":"done","output":[]}'"#;
        project
            .ok(&[&["run", "p", "--resume", "--max-cost", "none", "--agent", agent], flags]
                .concat());
        assert_eq!(project.read("task").contains("already worked"), !is_done_again);
    }
}

#[test]
fn a_revision_with_no_agent_is_refused_and_leaves_the_review_open() {
    let project = Project::with("steps: [{ name: a, description: A, prompt: Do a, review: true }]");
    project.refused(3, &["run", "p", "--agent", DONE]);
    has(&project.refused(1, &["run", "p", "--resume", "--revise", "a=shorter"]), "needs an agent");
    project.ok(&["run", "p", "--resume", "--approve", "a"]);
}
