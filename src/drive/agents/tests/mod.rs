mod commands;
mod invocations;
mod presets;
mod verdicts;

use super::{Agent, Report};
use crate::engine::{Exit, Said};

const DONE: &str = r#"{"status":"done","summary":"ok"}"#;

fn report(agent: &str, stdout: &str, stderr: &str, exit: &Exit) -> Report {
    Agent::new(agent, &[]).read(&mut stdout.as_bytes(), stderr, exit)
}

fn said(agent: &str, stdout: &str, stderr: &str, status: i32) -> Said {
    report(agent, stdout, stderr, &Exit::Status(status)).said
}

fn status(said: &Said) -> Option<&'static str> {
    match said {
        Said::Verdict(verdict) => Some(verdict.verb()),
        _ => None,
    }
}

#[track_caller]
fn assert_no_verdict(said: &Said, words: &str) {
    assert!(matches!(said, Said::NoVerdict(why) if why.contains(words)), "{said:?}");
}

#[track_caller]
fn assert_could_not_work(said: &Said, words: &str) {
    assert!(matches!(said, Said::CouldNotWork(why) if why.contains(words)), "{said:?}");
}
