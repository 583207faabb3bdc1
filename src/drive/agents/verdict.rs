//! Finds the verdict in an agent's last message: the last whole top-level JSON object that starts a line.

use std::ops::Range;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::engine::{Answer, Reported, Usage};
use crate::expr::to_text;
use crate::json::check_size;
use crate::text::one_line;

const QUOTES: [char; 6] = ['"', '\'', '“', '”', '‘', '’'];

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum VerdictStatus {
    Done,
    Failed,
    Skipped,
    Blocked,
}

#[derive(Deserialize)]
struct Verdict {
    status: VerdictStatus,
    summary: Option<String>,
    output: Option<Value>,
    items: Option<Vec<Value>>,
    #[serde(default)]
    usage: Value,
}

/// The verdict with the usage that it states, or why there is none.
pub fn find(message: &str) -> Result<(Answer, Usage), String> {
    let missing = || "the agent ended without a verdict".to_owned();
    let invalid = |why: &str| format!("the agent's verdict is not valid ({})", one_line(why, 200));

    let objects = Objects::in_text(message);
    if let Some(why) = objects.unreadable_after {
        return Err(invalid(&why.to_string()));
    }
    let place = objects.last_whole.ok_or_else(missing)?;
    let (before, object, after) =
        (&message[..place.start], &message[place.clone()], &message[place.end..]);
    if is_nested(before, after) || names_a_status(after) {
        return Err(missing());
    }
    check_size(object.as_bytes()).map_err(|why| invalid(&format!("it {why}")))?;
    let Verdict { status, summary, output, items, usage } =
        serde_json::from_str(object).map_err(|why| invalid(&why.to_string()))?;
    let usage = Usage {
        input_tokens: usage["input_tokens"].as_u64(),
        output_tokens: usage["output_tokens"].as_u64(),
        cost_usd: usage["cost_usd"].as_f64().filter(|cost| *cost >= 0.0),
    };
    let summary = summary.unwrap_or_default();
    let reason =
        || if summary.is_empty() { "the agent gave no reason".into() } else { summary.clone() };
    let answer = match status {
        VerdictStatus::Failed => Answer::Fail(reason()),
        VerdictStatus::Blocked => Answer::Blocked(reason()),
        VerdictStatus::Skipped => Answer::Skip { reason: summary, by_user: false },
        VerdictStatus::Done => {
            let output = output.map(|output| to_text(output).into_bytes());
            Answer::Done(Reported { summary, output, items })
        }
    };
    Ok((answer, usage))
}

/// True for a fence, and for a line that opens an object or holds one of its fields.
pub fn looks_like_json(line: &str) -> bool {
    let line = line.trim_start();
    line.starts_with("```") || undecorated(line).starts_with('{') || line.contains("\":")
}

/// The objects that start a line.
struct Objects {
    last_whole: Option<Range<usize>>,
    /// What is wrong with the last that comes after `last_whole`.
    unreadable_after: Option<serde_json::Error>,
}

impl Objects {
    /// Goes on from where the parser stopped, so it takes linear time and skips what an object holds.
    fn in_text(text: &str) -> Self {
        let mut objects = Self { last_whole: None, unreadable_after: None };
        let mut rest = text;
        while !rest.is_empty() {
            rest = undecorated(rest);
            let mut lines_read = 1;
            if opens_an_object(rest) {
                let mut parser = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
                if let Some(Err(why)) = parser.next() {
                    // The line with the error may start the next object.
                    lines_read = why.line().saturating_sub(1).max(1);
                    objects.unreadable_after = Some(why);
                } else {
                    let (start, length) = (text.len() - rest.len(), parser.byte_offset());
                    objects =
                        Self { last_whole: Some(start..start + length), unreadable_after: None };
                    rest = &rest[length..];
                }
            }
            rest = rest.splitn(lines_read + 1, '\n').nth(lines_read).unwrap_or_default();
        }
        objects
    }
}

/// Without the indent, emphasis and fence at its start.
fn undecorated(text: &str) -> &str {
    let blanks = [' ', '\t', '\r', '\u{feff}'];
    let text = text.trim_start_matches(blanks).trim_start_matches(['*', '_']);
    if !text.starts_with('`') {
        return text;
    }
    let text = text.trim_start_matches('`');
    text.trim_prefix("json").trim_start_matches(blanks)
}

/// A brace that is followed by anything but a key is code or prose.
fn opens_an_object(text: &str) -> bool {
    let inside = text.strip_prefix('{').map(str::trim_start);
    inside.is_some_and(|inside| {
        inside.is_empty() || inside.starts_with(QUOTES) || inside.starts_with('}')
    })
}

/// True if the text around an object makes it part of a list, or of an object that could not be read.
fn is_nested(before: &str, after: &str) -> bool {
    let before = before.trim_end();
    let follows_a_key = before
        .strip_suffix("\":")
        .and_then(|key| key.rsplit_once('"'))
        .is_some_and(|(earlier, _)| earlier.trim_end().ends_with(['{', ',']));
    let mut depth = 0_isize;
    let is_closed_later = after.bytes().any(|byte| {
        depth += isize::from(byte == b'{') - isize::from(byte == b'}');
        depth < 0
    });
    follows_a_key
        || is_closed_later
        || before.ends_with('[')
        || before.ends_with("},")
        || after.trim_start().starts_with([',', ']'])
}

/// True if the text has `status` as a key, in quotes or after a brace: a try at a verdict, however it is written.
fn names_a_status(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    let first_brace = text.find('{').unwrap_or(text.len());
    text.match_indices("status").any(|(at, word)| {
        let after = text[at + word.len()..].trim_start_matches('\\');
        let unquoted = after.strip_prefix(QUOTES);
        let is_key = unquoted.unwrap_or(after).trim_start().starts_with(':');
        is_key && (unquoted.is_some() || first_brace < at)
    })
}
