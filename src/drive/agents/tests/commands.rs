//! How any shell command's end is judged.

use std::io::{BufReader, Read, repeat};

use super::{DONE, assert_could_not_work, assert_no_verdict, report, said, status};
use crate::drive::agents::Agent;
use crate::engine::Said;
use crate::engine::{Exit, Usage};
use crate::limits;

#[test]
fn only_bad_news_is_believed_of_a_process_that_failed() {
    let ending = |word: &str| said("mine", &DONE.replace("done", word), "oops", 4);
    assert_no_verdict(&ending("done"), "exit status 4");
    assert_no_verdict(&ending("skipped"), "oops");
    assert_eq!(status(&ending("failed")), Some("fail"));
    assert_eq!(status(&ending("blocked")), Some("blocked"));
}

#[test]
fn a_process_that_was_stopped_has_no_verdict() {
    let stdout = format!("rate limit\n{DONE}");
    assert_no_verdict(&report("mine", &stdout, "", &Exit::TimedOut { ms: 5000 }).said, "timed out");
    assert_eq!(report("mine", &stdout, "", &Exit::Interrupted).said, Said::Interrupted);
}

#[test]
fn a_failure_with_no_verdict_is_in_the_agents_words() {
    let words = "the agent failed (exit status 127):\nStarting\nmine: not found";
    let ending = said("mine", "Starting\n", "\x1b[31mmine: not found\x1b[0m\n", 127);
    assert_eq!(ending, Said::CouldNotWork(words.into()));
    assert_could_not_work(&report("mine", "", "", &Exit::Signal(9)).said, "signal 9");
    assert_could_not_work(
        &report("mine", "", "", &Exit::NotStarted("no bash".into())).said,
        "no bash",
    );
}

#[test]
fn a_limit_is_known_by_its_words_on_either_stream() {
    let frames = "    at call (index.js:1:1)\n".repeat(20);
    for words in [
        "You have hit your usage limit. It resets at 3pm.",
        "HTTP 429 Too Many Requests",
        r#"{"error":{"type":"rate_limit_error"}}"#,
        r#"{"error":{"status":"RESOURCE_EXHAUSTED"}}"#,
    ] {
        assert_eq!(said("mine", words, "", 1), Said::Limited(words.into()));
        assert_eq!(said("mine", "", &format!("{words}\n{frames}"), 1), Said::Limited(words.into()));
    }
}

#[test]
fn work_on_a_rate_limit_is_not_one() {
    assert_no_verdict(&said("mine", "I added the rate limit.", "", 0), "without a verdict");
    assert_could_not_work(&said("mine", "test_rate_limit failed at line 429", "", 1), "429");
    let long_ago = format!("Adding a rate limit\n{}", "working\n".repeat(20));
    assert_could_not_work(&said("mine", &long_ago, "crashed", 1), "crashed");
}

#[test]
fn a_verdict_may_state_usage() {
    let usage = |stated: &str| {
        let verdict = format!(r#"{{"status":"done","usage":{stated}}}"#);
        report("mine", &verdict, "", &Exit::Status(1)).usage
    };
    assert_eq!(
        usage(r#"{"input_tokens":5,"cost_usd":0}"#),
        Usage { input_tokens: Some(5), output_tokens: None, cost_usd: Some(0.0) }
    );
    assert_eq!(usage(r#"{"input_tokens":-5,"output_tokens":"7","cost_usd":-1}"#), Usage::default());
    assert_eq!(usage("\"plenty\""), Usage::default());
}

#[test]
fn a_verdict_is_found_after_more_output_than_is_kept() {
    let last_line = format!("\n{DONE}");
    let noise = repeat(0xff).take(10).chain(repeat(b'x').take(limits::OUTPUT_BYTES as u64));
    let mut stdout = BufReader::new(noise.chain(last_line.as_bytes()));
    let report = Agent::new("mine", &[]).read(&mut stdout, "", &Exit::Status(0));
    assert_eq!(status(&report.said), Some("done"));
}

#[test]
fn activity_is_one_short_printable_line() {
    let activity = |line: &str| Agent::new("mine", &[]).activity(line);
    assert_eq!(activity("\x1b[1m Reading\x1b[0m a\x1b[2K").as_deref(), Some("Reading a\\u{1b}[2K"));
    assert_eq!(activity(&"x".repeat(999)), Some("x".repeat(200) + "…"));
    for line in ["", DONE, "```json", "  \"status\": \"done\",", "}"] {
        assert_eq!(activity(line), None, "{line}");
    }
}
