//! Secrets are masked in all that is shown or stored, and no result changes by it.

use serde_json::json;

use crate::support::{Project, Reply, has, lacks, next, pipeline};

const SECRET: &str = "tok3n-0123456789abcdef";

fn call(project: &Project, args: &[&str]) -> String {
    let Reply { stdout, stderr, .. } =
        Reply::of(project.command(args).env("API_TOKEN", SECRET).spawn().unwrap());
    stdout + &stderr
}

/// Half of one is a leak too.
#[track_caller]
fn has_no_secret(text: &str) {
    lacks(text, &SECRET[..12]);
    lacks(text, &SECRET[10..]);
}

#[track_caller]
fn stores_no_secret(project: &Project) {
    project.files().values().for_each(|bytes| has_no_secret(&String::from_utf8_lossy(bytes)));
}

#[test]
fn what_commands_print_is_masked_on_every_screen_and_on_disk() {
    let project = Project::with(
        r#"steps:
  - { name: a, description: A, run: 'seq 5000; echo "$API_TOKEN"' }
  - { name: b, description: B, run: 'echo "https://x:$API_TOKEN@example.invalid" >&2; exit 1' }"#,
    );
    has(&call(&project, &["run", "p"]), "https://x:***@example.invalid");
    stores_no_secret(&project);
    for args in
        [&["report"][..], &["resume"], &["history", "--json"], &["state"], &["output", "p", "a"]]
    {
        has_no_secret(&project.ok(args));
    }
}

#[test]
fn what_an_agent_reports_is_masked_wherever_it_is_cut() {
    for padding in [0, 285, 1590] {
        let project = Project::with(
            "steps: [{ name: a, description: A, prompt: Do }, { name: b, description: B, prompt: Do }]",
        );
        let words = format!("{} {SECRET}", "x".repeat(padding));
        let second = call(&project, &["done", next(&call(&project, &["start", "p"])), &words]);
        has_no_secret(&(call(&project, &["fail", next(&second), &words]) + &second));
        stores_no_secret(&project);
    }
}

#[test]
fn an_output_that_a_step_reads_is_exact_for_it_and_masked_where_it_is_shown() {
    let project = Project::with(
        r#"steps:
  - { name: login, description: L, run: 'echo "$API_TOKEN"' }
  - { name: use, description: U, input: login, run: '[ "$(cat)" = "$API_TOKEN" ]' }
  - { name: same, description: S, env: { GOT: "{{ steps.login.output }}" }, run: '[ "$GOT" = "$API_TOKEN" ]' }
  - { name: tell, description: T, input: login, prompt: Tell }"#,
    );
    let reply = call(&project, &["--exec", "start", "p"]);
    has(&reply, "INPUT login:\n| ***\n");
    has_no_secret(
        &(reply
            + &call(&project, &["output", "p", "login"])
            + &call(&project, &["status", "--json"])),
    );
}

#[test]
fn a_param_that_is_named_like_a_secret_reaches_its_command_and_no_screen() {
    let project = Project::with(
        r#"params: { api-key: {} }
steps: [{ name: a, description: A, confirm: true, run: 'echo "$PARAM_API_KEY" | tee got' }]"#,
    );
    let asked = project.ok(&["start", "p", SECRET]);
    has(&asked, "PARAM_API_KEY=***");
    has_no_secret(&std::fs::read_to_string(project.state_file("p")).unwrap());
    has_no_secret(
        &(project.ok(&["--exec", "go", next(&asked)])
            + &asked
            + &project.ok(&["report", "--json"])),
    );
    assert_eq!(project.read("got").trim(), SECRET);
}

#[test]
fn one_that_is_escaped_twice_is_masked_too() {
    let project = Project::with(
        "params: { token: {} }\nsteps: [{ name: a, description: A, prompt: Connect }]",
    );
    let secret = r#"npm_0123456789"and\more"#;
    let verdict = json!({ "status": "done", "summary": secret }).to_string();
    project.write("../event", json!({ "type": "result", "result": verdict }).to_string());
    project.install("claude", "cat ../event");
    project.ok(&["run", "p", secret, "--agent", "claude"]);
    for args in [&["report", "--json"][..], &["output", "p", "a", "--transcript"]] {
        let shown = project.ok(args);
        has(&shown, "***");
        lacks(&shown, "0123456789");
    }
}

#[test]
fn one_in_a_steps_env_stays_masked_after_that_step() {
    for value in ["{{ steps.mint.output }}", SECRET] {
        let project = Project::with(&format!(
            r#"steps:
  - {{ name: mint, description: M, run: cat ../minted }}
  - {{ name: login, description: L, env: {{ GH_TOKEN: "{value}" }}, run: echo "in with $GH_TOKEN" }}
  - {{ name: check, description: C, input: login, run: tee seen; false, error: continue }}
  - {{ name: look, description: L, input: login, prompt: Read it }}"#
        ));
        project.write("../minted", SECRET);
        for args in [&["--exec", "start", "p"][..], &["status"], &["output", "p", "login"]] {
            let shown = project.ok(args);
            has(&shown, "in with ***");
            has_no_secret(&shown);
        }
        has(&project.read("seen"), SECRET);
    }
}

#[test]
fn one_in_the_flags_that_a_run_would_store_is_refused() {
    let project = Project::with("steps: [{ name: a, description: A, run: 'true' }]");
    let refusal = call(&project, &["run", "p", "--agent-args", &format!("codex=-c key={SECRET}")]);
    has(&refusal, "it holds a secret");
    has_no_secret(&refusal);
    stores_no_secret(&project);
}

#[test]
fn an_edit_does_not_feed_a_masked_output_to_a_step() {
    let project = Project::with(
        "steps:
  - { name: make, description: M, run: 'echo \"key=$API_TOKEN\"' }
  - { name: use, description: U, run: grep key > seen }",
    );
    call(&project, &["run", "p"]);
    project.write(
        "workflows/p.yaml",
        project.read("workflows/p.yaml").replace("U,", "U, input: make,"),
    );
    has(&call(&project, &["run", "p", "--resume"]), "--from make");
    call(&project, &["run", "p", "--resume", "--from", "make"]);
    has(&project.read("seen"), SECRET);
}

#[test]
fn a_summary_that_a_step_reads_is_exact() {
    let project = Project::with(
        "steps:
  - { name: pick, description: P, prompt: Pick }
  - { name: use, description: U, env: { X: '{{ steps.pick.summary }}' }, run: echo $X > seen }",
    );
    let agent = r#"printf '{"status":"done","summary":"%s"}' "$API_TOKEN""#;
    has_no_secret(&call(&project, &["run", "p", "--agent", agent]));
    has(&project.read("seen"), SECRET);
}

#[test]
fn a_param_that_is_passed_on_as_a_secret_is_one() {
    let project = Project::with(
        "params: { login: {} }
steps: [{ name: a, description: A, pipeline: sub, with: { token: '{{ params.login }}' } }]",
    );
    let sub = "params: { token: {} }\nsteps: [{ name: b, description: B, prompt: Work }]";
    project.write("workflows/sub.yaml", pipeline("sub", sub));
    has_no_secret(&project.ok(&["start", "p", SECRET]));
    has_no_secret(&project.read(project.state_file("p")));
    has_no_secret(&project.ok(&["report", "--json"]));
}
