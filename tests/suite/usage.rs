//! What holds for every verb: refusals, `--json`, `--help`, closed pipes and completions.

use std::process::Stdio;

use serde_json::Value;

use crate::support::{HELPER, Project, Reply, has, ticket};

const STEPS: &str = "params: { size: { default: s, choices: [s, l] } }
steps:
  - { name: a, description: A, prompt: Do a }
  - { name: b, description: B, run: seq 100000 }";

fn verbs(project: &Project) -> Vec<String> {
    let help = project.ok(&["--help"]);
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let words = listed.map_while(|line| line.split_whitespace().next());
    words.filter(|verb| *verb != "help").map(String::from).collect()
}

#[test]
fn bad_input_names_its_cause_and_changes_nothing() {
    let project = Project::with(STEPS);
    project.write("workflows/bad.yaml", "name: bad\ndescription: Bad\nsteps: []\n");
    let started = project.json(&["start", "p"]);
    let (open, run) = (ticket(&started), started["run"].as_str().unwrap());
    let unissued = format!("{run}.99");
    let cases: &[(&[&str], i32, &str)] = &[
        (&["strat", "p"], 2, "'start'"),
        (&["start"], 2, "<NAME>"),
        (&["start", "p", "--auto", "--confirm"], 2, "cannot be used with"),
        (&["go", open, "--exec"], 2, "very first"),
        (&["done", open, "--ouput", "x"], 2, "a similar argument exists: '--output'"),
        (&["done", open, "--ouput"], 2, "--ouput"),
        (&["done", open, "--exec"], 2, "very first"),
        (&["fail", open], 2, "<ERROR>"),
        (&["resume", "--retry", "--skip"], 2, "cannot be used with"),
        (&["guide", "x\nSTATE completed"], 2, "'x STATE completed'"),
        (&["done", open, "a", "b\nSTATE completed"], 2, "'b STATE completed'"),
        (&["start", "bad"], 1, "at least one step"),
        (&["start", "p"], 1, "unfinished run"),
        (&["start", "p", "--new", "size=xl"], 1, "one of s, l"),
        (&["start", "p", "--new", "sise=l"], 1, "sise"),
        (&["start", "p", "--new", "size=s", "size=l"], 1, "twice"),
        (&["start", "p", "--dir", "nowhere"], 1, "not found"),
        (&["done", "3"], 1, "not a ticket"),
        (&["done", "z9zzz.1"], 1, "No run \"z9zzz\""),
        (&["done", &unissued], 1, "never issued"),
        (&["skip", open, "lazy"], 1, "cannot be answered with `skip`"),
        (&["go", open], 1, "cannot be answered with `go`"),
        (&["resume", "--from", "c"], 1, "no step \"c\""),
        (&["output", run, "b"], 1, "no output"),
        (&["report", "z9zzz"], 1, "No run"),
        (&["add", "--template", "nothing"], 1, "Available: "),
        (&["run", "p", "--new"], 1, "needs an agent"),
    ];
    let before = project.files();
    for (args, status, cause) in cases {
        has(&project.refused(*status, args), cause);
        let reply = project.call(&[*args, &["--json"]].concat());
        assert_eq!(reply.status, Some(*status), "{args:?}");
        has(
            serde_json::from_str::<Value>(&reply.stdout).unwrap()["error"].as_str().unwrap(),
            cause,
        );
        assert_eq!(project.files(), before, "{args:?}");
    }
}

#[test]
fn every_verb_has_help_and_is_in_the_manual() {
    let project = Project::empty();
    let verbs = verbs(&project);
    assert!(verbs.len() > 20, "{verbs:?}");
    for verb in verbs {
        has(&project.ok(&[&verb, "--help"]), &format!("Usage: pipeline-helper {verb}"));
        has(include_str!("../../docs/helper.md"), &format!("`{verb}"));
    }
}

fn looks(run: &str) -> [Vec<&str>; 15] {
    [
        vec!["list"],
        vec!["validate"],
        vec!["show", "p"],
        vec!["show", "p", "--graph"],
        vec!["status"],
        vec!["resume"],
        vec!["state"],
        vec!["history"],
        vec!["report"],
        vec!["output", run, "b"],
        vec!["delete", "p"],
        vec!["add", "--template", "deploy"],
        vec!["guide", "add"],
        vec!["schema"],
        vec!["completions", "bash"],
    ]
}

fn halted() -> (Project, String) {
    let project =
        Project::with(&format!("{STEPS}\n  - {{ name: c, description: C, run: exit 1 }}"));
    let started = project.json(&["start", "p"]);
    project.ok(&["--exec", "done", ticket(&started), "ok"]);
    (project, started["run"].as_str().unwrap().into())
}

#[test]
fn a_verb_that_only_looks_prints_one_object_and_changes_nothing() {
    let (project, run) = halted();
    let before = project.files();
    for args in looks(&run) {
        assert!(project.json(&args).is_object(), "{args:?}");
        assert_eq!(project.files(), before, "{args:?}");
    }
}

#[test]
fn a_closed_pipe_is_no_fault() {
    let (project, run) = halted();
    let others = [vec!["--help"], vec!["doctor"], vec!["resume", "--skip"]];
    for args in looks(&run).into_iter().chain(others) {
        let (_, unread) = std::io::pipe().unwrap();
        let reply = Reply::of(project.command(&args).stdout(unread).spawn().unwrap());
        assert_eq!((reply.status, &*reply.stderr), (Some(0), ""), "{args:?}");
    }
    assert_eq!(project.json(&["status"])["state"], "completed");
}

#[test]
fn standard_input_is_left_alone_unless_named() {
    let project = Project::with(STEPS);
    let started = project.json(&["start", "p"]);
    let mut child =
        project.command(&["done", ticket(&started), "ok"]).stdin(Stdio::piped()).spawn().unwrap();
    let _never_closed = child.stdin.take();
    has(&Reply::of(child).accepted(), "[Done] a — ok");
}

/// zsh and fish are tried where they are installed, as in CI.
#[test]
fn each_shell_completes_a_verb() {
    let project = Project::empty();
    let scripts = [
        (
            "bash",
            r#"eval "$("$HELPER" completions bash)"; COMP_WORDS=(pipeline-helper resu) COMP_CWORD=1
            $(complete -p pipeline-helper | sed 's/.*-F //; s/ .*//') pipeline-helper resu pipeline-helper; echo "$COMPREPLY""#,
        ),
        ("fish", r#"$HELPER completions fish | source; complete -C "pipeline-helper resu""#),
        (
            "zsh",
            r#"autoload -U compinit; compinit -uD; source <("$HELPER" completions zsh)
            _describe() { print -l ${(P)4} }; ${_comps[pipeline-helper]}_commands"#,
        ),
    ];
    for (shell, script) in scripts {
        match project.program(shell).env("HELPER", HELPER).args(["-c", script]).spawn() {
            Ok(child) => has(&Reply::of(child).accepted(), "resume"),
            Err(why) => assert_ne!(shell, "bash", "{why}"),
        }
    }
}
