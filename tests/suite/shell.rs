//! The shell gives each check its right status. Set `OLD_BASH` to a bash 3.2 to try that one too.

use crate::support::{Project, Reply, has};

const LARGE: &str = "{ echo found; seq 200000; }";

/// Whether the command passes, under each bash. `$PARAM_TEXT` holds `text`.
fn passes(command: &str, text: &str) -> bool {
    let project = Project::with(&format!(
        "params: {{ text: {{ description: T }} }}
steps: [{{ name: a, description: A, timeout: 60s, run: {command:?} }}]"
    ));
    let run = || {
        let reply = project.call(&["run", "p", &format!("text={text}")]);
        has(&reply.stdout, if reply.status == Some(0) { "Complete" } else { "exit status" });
        std::fs::remove_dir_all(project.root.join(".pipeline")).unwrap();
        reply.status == Some(0)
    };
    let passed = run();
    if let Ok(old) = std::env::var("OLD_BASH") {
        project.shell(&format!("mkdir -p ~/bin; ln -s '{old}' ~/bin/bash"));
        assert_eq!(run(), passed, "bash 3.2 differs on {command} {text}");
    }
    passed
}

fn expect(is_pass: bool, commands: &[&str]) {
    for command in commands.iter().map(|command| command.replace("LARGE", LARGE)) {
        assert_eq!(passes(&command, "-"), is_pass, "{command}");
        assert_eq!(passes("eval \"$PARAM_TEXT\"", &command), is_pass, "eval of {command}");
    }
}

#[test]
fn a_reader_that_stops_early_does_not_fail_its_writer() {
    expect(
        true,
        &[
            "LARGE | grep -q found",
            "LARGE | head -n 1 | grep found",
            "first=$(LARGE | sed 1q); test $first = found",
            "LARGE | LC_ALL=C grep -qi FOUND || exit 1",
            "! LARGE | grep -q missing",
            "{ echo found; sleep 0.1; echo more; } | grep -q found",
        ],
    );
    expect(
        false,
        &[
            "! LARGE | grep -q found",
            "if LARGE | grep -q found; then exit 1; fi",
            "LARGE | grep -m 1 found && exit 1; true",
            "{ LARGE; false; } | head -n 1",
            "LARGE | grep -q missing",
        ],
    );
}

#[test]
fn a_daemon_that_holds_the_pipe_is_not_waited_for() {
    let daemon = "(while [ -e workflows ]; do sleep 0.1; done 2>/dev/null &)";
    expect(true, &[&format!("{{ {daemon}; echo up; }} | grep -q up")]);
}

#[test]
fn a_failed_check_stops_the_command_wherever_it_stands() {
    expect(
        false,
        &[
            "! true\ntrue",
            "! grep -q x <<END # a note\nx\nEND\ntrue",
            "for word in true false; do ! $word; done",
            "check() { ! true; true; }; check",
            "if true; then ! true; fi; true",
            "[[ a == b ]]\ntrue",
            "(( 1 > 2 )); true",
            "false || [[ a =~ ^(b|c)$ ]]; true",
            "(exit 3); true",
            "false || (exit 3); true",
            "test -e missing && test -e workflows; true",
            "cd missing && ls\ntrue",
            "[ -e workflows ] && ls missing && ls; true",
        ],
    );
}

#[test]
fn a_condition_is_not_taken_for_a_check() {
    expect(
        true,
        &[
            "! false; [[ a == a ]]; (( 2 > 1 )); cd workflows && ls; true",
            "[ -e missing ] && rm missing; true",
            "ls missing >/dev/null && rm missing; true",
            "ls missing && exit 1; true",
            "! true; test $? = 1",
            "set +e; ! true; true",
            "no() { ! true; return 1; }; ! no; no || true; if no; then exit 1; fi",
            "test $(head -c 2 < <(yes)) = y; yes | head -n 1 || true",
        ],
    );
}

#[test]
fn a_pipe_that_can_only_break_is_refused_as_a_check_and_named_when_it_runs() {
    let step = |key| format!("steps: [{{ name: a, description: A, {key}: yes | head -n 1 }}]");
    let reply = Project::with(&step("prompt: Do a, verify")).call(&["validate", "p"]);
    let said = |reply: Reply| reply.stdout + &reply.stderr;
    assert_ne!(reply.status, Some(0));
    has(&said(reply), "READER < <(WRITER)");
    let project = Project::with(&step("run"));
    has(&project.ok(&["validate", "p"]), "wrong-status");
    has(&said(project.call(&["run", "p"])), "exit status 141 (a command wrote to a pipe");
}
