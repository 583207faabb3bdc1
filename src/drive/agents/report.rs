//! Judges how an agent's process ended.

use super::presets::Preset;
use super::transcript::Transcript;
use super::verdict;
use crate::engine::{Answer, Exit, Said, Usage};
use crate::text::{tail, uncoloured};

const LAST_LINES: usize = 10;
const LAST_BYTES: usize = 1500;
/// A halt is one short line, in which the end of the error and its cure must both fit.
const HALT_BYTES: usize = 330;

// Words of errors, in lower case.
const LIMIT_WORDS: [&str; 12] = [
    "rate limit",
    "rate-limited",
    "rate_limit_e",
    "ratelimiterror",
    "usage limit",
    "hit your limit",
    "too many requests",
    "resource_exhausted",
    "exhausted your",
    "overloaded",
    "at capacity",
    "high demand",
];
const LOGIN_WORDS: [&str; 4] = ["not logged in", "401 unauthorized", "api key", "auth method"];
const MODEL_WORDS: [&str; 4] = ["not found", "does not exist", "may not exist", "is not supported"];
const MODEL_CURE: &str =
    "Check the model's name, in the step's `model` or in the agent's own flags and settings.";

pub struct Report {
    pub said: Said,
    pub usage: Usage,
}

impl Report {
    pub(super) fn new(
        preset: Option<&Preset>,
        transcript: &Transcript,
        stderr: &str,
        exit: &Exit,
    ) -> Self {
        let found = verdict::find(transcript.closing_message());
        let usage = match (preset, &found) {
            (None, Ok((_, stated))) => *stated,
            // A model's own word on what it used would be a guess.
            _ => transcript.usage(),
        };
        let ending = AgentEnd { preset, transcript, stderr, exit };
        Self { said: ending.said(found.map(|(verdict, _)| verdict)), usage }
    }

    pub(super) fn unread(error: &std::io::Error) -> Self {
        let why = format!("the agent's output could not be read ({error})");
        Self { said: Said::NoVerdict(why), usage: Usage::default() }
    }
}

struct AgentEnd<'a> {
    preset: Option<&'a Preset>,
    transcript: &'a Transcript,
    stderr: &'a str,
    exit: &'a Exit,
}

impl AgentEnd<'_> {
    fn said(&self, verdict: Result<Answer, String>) -> Said {
        let last_words = || last_lines(self.transcript.last_message());
        if *self.exit == Exit::Interrupted {
            return Said::Interrupted;
        }
        if matches!(self.exit, Exit::TimedOut { .. }) {
            let problem = format!("the agent was stopped ({})", self.exit.describe());
            return Said::NoVerdict(explained(problem, &last_words()));
        }
        let failure = self.transcript.failure();
        let is_sound = *self.exit == Exit::Status(0) && failure.is_none();
        let reached_own_bound = failure.is_some_and(|failure| failure.reached_own_bound);
        match verdict {
            Ok(verdict) if is_sound => Said::Verdict(verdict),
            Ok(verdict @ (Answer::Fail(_) | Answer::Blocked(_))) => Said::Verdict(verdict),
            Err(why) if is_sound => Said::NoVerdict(explained(why, &last_words())),
            Err(_) if !reached_own_bound => self.trouble(),
            _ => Said::NoVerdict(self.failed(&self.error_words())),
        }
    }

    fn trouble(&self) -> Said {
        let words = self.error_words();
        let is_limit = match self.http_status() {
            Some(429 | 503 | 529) => true,
            Some(401 | 404) => false,
            // It crashed, whatever it was talking about.
            _ if matches!(self.exit, Exit::Signal(_) | Exit::Status(129..)) => false,
            _ => has_any(&words, &LIMIT_WORDS),
        };
        if is_limit {
            return Said::Limited(if words.is_empty() { self.failed("") } else { words });
        }
        let problem = self.failed(tail(&words, HALT_BYTES));
        Said::CouldNotWork(match self.cure(&words) {
            Some(cure) => format!("{problem}\n— {cure}"),
            None => problem,
        })
    }

    fn failed(&self, words: &str) -> String {
        explained(format!("the agent failed ({})", self.exit.describe()), words)
    }

    /// A preset's messages are left out: its model may write of rate limits or logins as part of its work.
    fn error_words(&self) -> String {
        if let Some(failure) = self.transcript.failure()
            && !failure.words.is_empty()
        {
            return last_lines(&failure.words);
        }
        let stdout = match self.preset {
            Some(_) => self.transcript.stray(),
            None => self.transcript.last_message(),
        };
        format!("{}\n{}", last_lines(stdout), last_lines(self.stderr)).trim().into()
    }

    fn http_status(&self) -> Option<u64> {
        match self.exit {
            Exit::Status(status) if self.preset?.exits_with_http_status => {
                Some(256 + u64::try_from(*status).ok()?)
            }
            _ => self.transcript.failure()?.http_status,
        }
    }

    fn cure(&self, words: &str) -> Option<&'static str> {
        let preset = self.preset?;
        if let Some((_, cure)) = preset.cures.iter().find(|(sign, _)| words.contains(sign)) {
            return Some(cure);
        }
        if self.http_status() == Some(401) || has_any(words, &LOGIN_WORDS) {
            return Some(preset.login_cure);
        }
        let lacks_model = has_any(words, &["model"]) && has_any(words, &MODEL_WORDS);
        (self.http_status() == Some(404) || lacks_model).then_some(MODEL_CURE)
    }
}

fn has_any(words: &str, signs: &[&str]) -> bool {
    let words = words.to_lowercase();
    signs.iter().any(|sign| words.contains(sign))
}

fn explained(problem: String, words: &str) -> String {
    if words.is_empty() { problem } else { format!("{problem}:\n{words}") }
}

/// Without blank lines and stack frames, which would push an error's message out.
fn last_lines(text: &str) -> String {
    let says_something = |line: &&str| !line.trim().is_empty() && !line.starts_with("    at ");
    let last_first = text.lines().rev().filter(says_something).take(LAST_LINES);
    let mut lines: Vec<_> = last_first.map(|line| uncoloured(tail(line, LAST_BYTES))).collect();
    lines.reverse();
    tail(&lines.join("\n"), LAST_BYTES).into()
}
