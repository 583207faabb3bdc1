//! What an agent's process said at its end.

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::engine::{Answer, Exit, JobResult, Reported, View};
use crate::limits;

#[derive(Deserialize)]
struct Verdict {
    status: Status,
    summary: Option<String>,
    output: Option<Value>,
    items: Option<Vec<Value>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Done,
    Failed,
    Skipped,
}

fn last_object(text: &str) -> Option<Map<String, Value>> {
    let mut lines = text
        .lines()
        .rev()
        .map(|line| line.trim().trim_matches('`'))
        .filter(|line| !line.is_empty())
        .peekable();
    // Gemini joins its last message to the one before.
    let glued = lines
        .peek()
        .filter(|line| !line.starts_with('|'))
        .and_then(|line| Some(&line[line.find("{\"status\"")?..]));
    let last = lines.next();
    last.into_iter().chain(glued).chain(lines).find_map(|line| serde_json::from_str(line).ok())
}

/// No verdict is a failure, and so is any verdict from a process that failed.
pub fn answer(view: View, result: &JobResult) -> Answer {
    let stdout = result.stdout.tail(view.store, limits::OUTPUT_BYTES).unwrap_or_default();
    let verdict =
        last_object(&stdout).map(|object| serde_json::from_value::<Verdict>(object.into()));
    let problem = match verdict {
        Some(Ok(Verdict { status: Status::Failed, summary, .. })) => {
            return Answer::Fail(summary.unwrap_or_else(|| "the agent gave no reason".into()));
        }
        _ if result.exit != Exit::Status(0) => {
            format!("the agent failed ({})", result.exit.describe())
        }
        None => "the agent ended without a verdict".into(),
        Some(Err(why)) => format!("the agent's verdict is not valid ({why})"),
        Some(Ok(Verdict { status: Status::Skipped, summary, .. })) => {
            return Answer::Skip { reason: summary.unwrap_or_default(), by_user: false };
        }
        Some(Ok(Verdict { summary, output, items, .. })) => {
            let output = output.map(|output| crate::expr::to_text(output).into_bytes());
            return Answer::Done(Reported { summary: summary.unwrap_or_default(), output, items });
        }
    };
    Answer::Fail(
        view.failure_of(result)
            .1
            .map_or(problem.clone(), |printed| format!("{problem}:\n{printed}")),
    )
}
