use crate::drive::agents::{Agent, AgentCommand, preset_names};

fn invocation(name: &str, flags: &[&str], model: Option<&str>) -> AgentCommand {
    let flags: Vec<String> = flags.iter().map(|flag| (*flag).into()).collect();
    Agent::new(name, &flags).invocation(model)
}

#[test]
fn a_preset_asks_only_for_headless_work_and_events() {
    let commands: Vec<_> = preset_names().map(|name| invocation(name, &[], None).command).collect();
    let expected = [
        "claude --print --output-format stream-json --verbose",
        "codex exec --json",
        "gemini --output-format stream-json",
        "opencode run --format json",
    ];
    assert_eq!(commands, expected);
}

#[test]
fn flags_and_models_stay_text() {
    assert_eq!(
        invocation("codex", &["--add-dir", "a b"], Some("$(x)")).command,
        "codex exec --json '--model=$(x)' --add-dir 'a b'"
    );
}

#[test]
fn a_steps_model_replaces_the_one_in_the_flags() {
    for flags in [&["-m", "a"][..], &["-ma"], &["-m=a"], &["--model", "a"], &["--model=a"]] {
        let flags = [flags, &["--model-x", "y"]].concat();
        assert_eq!(
            invocation("codex", &flags, Some("b")).command,
            "codex exec --json --model=b --model-x y"
        );
        assert_eq!(
            invocation("codex", &flags, None).command,
            format!("codex exec --json {}", flags.join(" "))
        );
    }
}

#[test]
fn another_output_format_is_dropped() {
    for (name, flags) in [
        ("claude", &["--output-format", "text"][..]),
        ("codex", &["--json"]),
        ("gemini", &["-o", "text", "--output-format=text"]),
        ("opencode", &["--format"]),
    ] {
        assert_eq!(invocation(name, flags, None), invocation(name, &[], None));
    }
}

#[test]
fn a_command_keeps_its_flags_and_gets_the_model_in_a_variable() {
    let agent = Agent::named("claude -p | cat", &["--model".into(), "a b".into()]).unwrap();
    assert_eq!(agent.preset(), None);
    let AgentCommand { command, env, unset } = agent.invocation(Some("big"));
    assert_eq!(command, "claude -p | cat --model 'a b'");
    assert_eq!(env, [("PIPELINE_MODEL".into(), "big".into())]);
    assert!(!unset.contains(&"PIPELINE_MODEL".into()));
    assert!(agent.invocation(None).unset.contains(&"PIPELINE_MODEL".into()));
}

#[test]
fn no_agent_inherits_a_conversation() {
    for name in preset_names().chain(["mine"]) {
        let unset = invocation(name, &[], None).unset;
        for variable in [
            "CLAUDE_CODE_SESSION_ID",
            "CODEX_THREAD_ID",
            "GEMINI_CLI_IN_SHELL",
            "OPENCODE_PID",
            "PIPELINE_PPID",
        ] {
            assert!(unset.contains(&variable.into()), "{name} keeps {variable}");
        }
    }
}
