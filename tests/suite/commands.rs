//! Steps that the helper runs itself.

use std::fs;
use std::io::{BufRead, BufReader};

use rustix::process::Signal;

use crate::support::{HELPER, Project, Reply, has, lacks, next, signal, ticket, wait_until};

fn command(step: &str) -> Project {
    Project::with(&format!(
        "steps:\n  - name: a\n    description: A\n    {}",
        step.replace('\n', "\n    ")
    ))
}

#[test]
fn nothing_runs_without_a_leading_exec() {
    let project = Project::with(
        "steps:
  - { name: a, description: A, run: touch a }
  - { name: b, description: B, prompt: Do b, verify: touch b }
finally: [{ name: c, description: C, run: touch c }]",
    );
    let ran = || ["a", "b", "c"].map(|file| project.root.join(file).exists());
    let gate = project.ok(&["start", "p", "--auto"]);
    has(&gate, "COMMANDS that --exec may run");
    project.refused(1, &["go", next(&gate)]);
    project.refused(2, &["--json", "--exec", "go", next(&gate)]);
    let gate = project.ok(&["resume", "--retry"]);
    assert_eq!(ran(), [false; 3]);

    let work = project.ok(&["--exec", "go", next(&gate)]);
    has(&project.ok(&["done", next(&work), "ok", "--output", "--exec"]), "$ touch b");
    has(&project.ok(&["resume", "--abort"]), "$ touch c");
    assert_eq!(ran(), [true, false, false]);
}

#[test]
fn two_hundred_commands_take_one_call() {
    let step = |n| format!("  - {{ name: s{n}, description: S, run: echo {n} >> log }}\n");
    let project = Project::with(&format!("steps:\n{}", (1..=200).map(step).collect::<String>()));
    let reply = project.ok(&["--exec", "go", next(&project.ok(&["start", "p"]))]);
    has(&reply, "STATE completed");
    assert!(reply.len() < 8000, "{} bytes", reply.len());
    assert_eq!(project.read("log"), project.shell("seq 200"));
}

#[test]
fn a_failure_shows_the_status_and_the_end_of_the_output() {
    let project = command("run: seq 5000; echo oh no >&2; (exit 7) | cat; touch after");
    let reply = project.ok(&["--exec", "start", "p"]);
    for part in ["[Failed] a — ", "exit status 7", "| 5000\n", "| oh no\n", "STATE halted"] {
        has(&reply, part);
    }
    lacks(&reply, "| 1\n");
    assert!(!project.root.join("after").exists());
    assert_eq!(project.ok(&["output", "p", "a", "--stderr"]), "oh no\n");
}

#[test]
fn no_value_becomes_shell_syntax() {
    let project = Project::with(
        r#"params: { text: { description: Text } }
steps:
  - { name: said, description: Said, prompt: Say it }
  - name: each
    description: Each
    foreach: said
    input: said
    env: { SAID: "{{ steps.said.output }}" }
    run: printf '%s\n' "$PARAM_TEXT" "$ITEM" "$SAID" "$(cat)" > got"#,
    );
    let text = r#"a'; touch x; ' "$(touch x)" `touch x` {{ params.text }} \ * -n"#;
    let first = project.ok(&["start", "p", &format!("text={text}")]);
    has(&project.ok(&["--exec", "done", next(&first), text, "--item", text]), "STATE completed");
    assert_eq!(project.read("got"), format!("{text}\n").repeat(4));
    assert!(!project.root.join("x").exists());
}

#[test]
fn input_arrives_byte_for_byte_and_a_variable_too_large_points_to_it() {
    let project = Project::with(
        r#"steps:
  - { name: a, description: A, run: 'head -c 300000 /dev/urandom | tee sent' }
  - { name: b, description: B, input: a, run: cmp sent - }
  - { name: c, description: C, run: seq 100000 }
  - { name: d, description: D, env: { BIG: "{{ steps.c.output }}" }, run: touch ran }"#,
    );
    let reply = project.ok(&["--exec", "start", "p"]);
    has(&reply, "✓ b");
    has(reply.lines().find(|line| line.starts_with("[Failed] d")).unwrap(), "`input`");
    assert!(!project.root.join("ran").exists());
}

#[test]
fn a_command_runs_in_the_root_with_the_environment_and_no_terminal() {
    let project = command(
        r#"run: echo "$PWD $TOKEN $PIPELINE_RUN [$(cat)]"; ! (true < /dev/tty) 2>/dev/null"#,
    );
    let mut call = project.command(&["--exec", "start", "p"]);
    Reply::of(call.current_dir(project.root.join("workflows")).env("TOKEN", "t").spawn().unwrap())
        .accepted();
    let status = project.json(&["status"]);
    assert_eq!(status["state"], "completed");
    assert_eq!(
        project.ok(&["output", "p", "a"]),
        format!("{} t {} []\n", project.root.display(), status["run"].as_str().unwrap())
    );
}

const STUBBORN_CHILD: &str = "run: (trap '' TERM; echo $BASHPID > child; sleep 600) & sleep 600";

#[test]
fn a_timeout_ends_the_whole_process_group() {
    let project = command(&format!("{STUBBORN_CHILD}\ntimeout: 2s"));
    has(&project.ok(&["--exec", "start", "p"]), "timed out after 2s");
    wait_until(|| !project.is_alive("child"));
}

#[test]
fn a_signal_ends_the_whole_process_group_and_leaves_the_run_resumable() {
    for sent in [Signal::INT, Signal::TERM] {
        let project = command("run: sleep 600 > /dev/null 2>&1 & echo $! > child; wait");
        let call = project.spawn(&["--exec", "start", "p"]);
        wait_until(|| project.is_alive("child"));
        signal(&call, sent);
        let reply = Reply::of(call);
        assert_eq!(reply.status, Some(1));
        has(&reply.stdout, "STATE halted");
        wait_until(|| !project.is_alive("child"));
        has(&project.ok(&["resume"]), "[Retry]");
    }
}

#[test]
fn a_server_in_the_background_neither_hangs_the_call_nor_dies() {
    let project = Project::with(
        "steps:
  - { name: a, description: A, run: '(until [ -e stop ]; do echo log; sleep 0.05; done; echo log; echo yes > lived) &' }
  - { name: b, description: B, prompt: Use the server }",
    );
    let reply = project.json(&["--exec", "start", "p"]);
    assert_eq!(project.json(&["done", ticket(&reply), "ok"])["state"], "completed");
    project.write("stop", "");
    wait_until(|| !project.read("lived").is_empty());
}

#[test]
fn a_large_output_outlives_the_removal_of_its_file() {
    let project = command("run: seq 100000; rm .pipeline/runs/*/outputs/*; echo end");
    has(&project.ok(&["run", "p"]), "[Pipeline Complete]");
    assert!(project.ok(&["output", "p", "a"]) == project.shell("seq 100000; echo end"));
}

#[test]
fn parallel_commands_really_overlap() {
    let meet = |own, other| {
        format!(
            "{{ name: {own}, description: D, timeout: 60s, run: 'touch {own}; until [ -e {other} ]; do sleep 0.01; done' }}"
        )
    };
    let project = command(&format!("parallel: [{}, {}]", meet("x", "y"), meet("y", "x")));
    assert_eq!(project.json(&["--exec", "start", "p"])["state"], "completed");
}

#[test]
fn other_calls_are_busy_meanwhile_and_can_wait() {
    let project = command("run: echo $$ > pid; until [ -e stop ]; do sleep 0.01; done");
    let call = project.spawn(&["--exec", "start", "p"]);
    wait_until(|| project.is_alive("pid"));
    has(&project.ok(&["status"]), "--wait\nSTATE busy");
    has(&project.refused(1, &["resume", "--retry"]), "still running");
    let waiter = project.spawn(&["status", "--wait"]);
    project.write("stop", "");
    for call in [call, waiter] {
        has(&Reply::of(call).accepted(), "STATE completed");
    }
}

#[test]
fn the_reply_before_a_long_command_says_how_long_to_allow() {
    has(&command("run: make\ntimeout: 10m").ok(&["start", "p"]), "up to 10m");
    lacks(&command("run: make\ntimeout: 5s").ok(&["start", "p"]), "time limit");
}

#[test]
fn a_check_that_cannot_start_halts_at_once() {
    let project = command("prompt: Do a\nverify: ./missing");
    let reply = project.ok(&["--exec", "done", next(&project.ok(&["start", "p"])), "ok"]);
    has(&reply, "STATE halted");
    lacks(&reply, "[Retry 2/3]");
}

#[cfg(target_os = "linux")]
#[test]
fn a_gigabyte_of_output_takes_little_memory_and_a_small_reply() {
    let project = Project::with(
        "steps:
  - { name: a, description: A, run: head -c 1000000000 < <(yes a line of output) }
  - { name: count, description: Count, input: a, run: wc -c }
  - { name: peak, description: Peak, run: cat /proc/$PPID/status }
  - { name: b, description: B, input: a, prompt: Read it }",
    );
    let reply = project.ok(&["--exec", "start", "p"]);
    assert!(reply.len() < 8000, "{} bytes", reply.len());
    assert_eq!(project.ok(&["output", "p", "count"]).trim(), "1000000000");
    let status = project.ok(&["output", "p", "peak"]);
    let kb = |field: &str| -> u32 {
        status.split_whitespace().skip_while(|word| *word != field).nth(1).unwrap().parse().unwrap()
    };
    // Less the pages of the binary itself, which a debug build has many more of.
    assert!(kb("VmHWM:") - kb("RssFile:") < 8000, "{status}");
}

#[test]
fn without_bash_a_command_runs_under_sh() {
    let project = command("run: echo $0; false; echo after");
    let bin = project.tmp().join("bin");
    fs::create_dir(&bin).unwrap();
    std::os::unix::fs::symlink("/bin/sh", bin.join("sh")).unwrap();
    let call = project.command(&["--exec", "start", "p"]).env("PATH", bin).spawn().unwrap();
    has(&Reply::of(call).accepted(), "STATE halted");
    assert_eq!(project.ok(&["output", "p", "a"]), "sh\n");
}

#[test]
fn under_nohup_a_hangup_stops_nothing() {
    let project = command("run: kill -HUP $PPID; sleep 0.2");
    let call = project.program("nohup").args([HELPER, "run", "p"]).spawn().unwrap();
    has(&Reply::of(call).accepted(), "[Pipeline Complete]");
}

#[test]
fn the_widest_loop_fits_a_low_limit_on_open_files_which_commands_keep() {
    let items: Vec<_> = (0..256).collect();
    let project =
        command(&format!("foreach: {items:?}\nconcurrency: 256\nrun: test $(ulimit -n) = 256"));
    has(&project.shell(&format!("ulimit -Sn 256; '{HELPER}' --exec start p")), "STATE completed");
}

#[test]
fn a_quiet_command_shows_a_sign_of_life() {
    let project = command("run: until [ -e stop ]; do sleep 0.2; done\ntimeout: 2m");
    let mut call = project.spawn(&["--exec", "start", "p"]);
    let sign = BufReader::new(call.stderr.as_mut().unwrap()).lines().next();
    project.write("stop", "");
    has(&sign.unwrap().unwrap(), "[Running] a — ");
    has(&Reply::of(call).accepted(), "STATE completed");
}
