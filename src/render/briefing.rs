//! The briefing of an agent that has not seen the run. All of it is data, and is quoted as such.

use super::layout::{Section, fit};
use crate::engine::{Briefing, NO_SUMMARY, Standing};
use crate::text::{head, listed, one_line, quoted, tail};

/// Once it is quoted.
const BRIEFING_BYTES: usize = 2000;
const PARAMS_BYTES: usize = 800;
const SETBACK_BYTES: usize = 500;

/// Empty if there is nothing to say.
pub fn text(briefing: &Briefing, run: &str) -> String {
    let share = (PARAMS_BYTES / briefing.params.len().max(1)).max(40);
    let short: usize =
        briefing.params.iter().map(|(_, value)| value.len()).filter(|size| *size <= share).sum();
    let long = briefing.params.iter().filter(|(_, value)| value.len() > share).count();
    let share = share.max(PARAMS_BYTES.saturating_sub(short) / long.max(1));
    let params = briefing
        .params
        .iter()
        .map(|(name, value)| format!("param {name}: {}", one_line(value, share)));
    let mut lines =
        vec![fit(vec![Section::new(&format!("report {run}"), params)], PARAMS_BYTES + 200)];
    lines.extend(
        briefing
            .note
            .as_ref()
            .map(|(at, words)| format!("the user told {at}: {}", one_line(words, 300))),
    );
    lines.extend(
        briefing.branch.as_ref().map(|branch| format!("branch: {}", one_line(branch, 100))),
    );
    let mut ending = Vec::new();
    if !briefing.changed.is_empty() {
        ending.push(format!("changed so far: {}", listed(&briefing.changed, 240)));
    }
    if let Some(setback) = &briefing.setback {
        let (error, detail) = setback.split_once('\n').unwrap_or((setback, ""));
        ending.push(format!("the last attempt failed: {}", one_line(error, SETBACK_BYTES / 2)));
        if !error.ends_with(detail.trim()) {
            ending.push(tail(detail, SETBACK_BYTES / 2).into());
        }
    }
    let steps = briefing.earlier.iter().map(|(at, standing)| match standing {
        Standing::Completed(summary) if summary == NO_SUMMARY => format!("{at} completed"),
        Standing::Completed(summary) => format!("{at} completed: {}", one_line(summary, 160)),
        Standing::Skipped(reason) => format!("{at} skipped: {}", one_line(reason, 100)),
        Standing::Failed(error) => format!("{at} failed: {}", one_line(error, 160)),
        Standing::Running | Standing::Paused | Standing::Pending => format!("{at} is not finished"),
    });
    let room = BRIEFING_BYTES
        .saturating_sub(quoted(&[lines.join("\n"), ending.join("\n")].join("\n")).len() + 10);
    lines.push(fit(vec![Section::new(&format!("report {run}"), steps)], room));
    lines.extend(ending);
    lines.retain(|line| !line.is_empty());
    head(&lines.join("\n"), BRIEFING_BYTES).into()
}

pub fn block(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| format!("CONTEXT of this run:\n{}", quoted(text)))
}
