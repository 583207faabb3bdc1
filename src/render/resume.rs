//! What `resume` shows before anything is chosen, and what it says of an edited file.

use super::action;
use super::layout::{cell, tree};
use crate::definition::{Change, Outline, Pipeline};
use crate::engine::{HaltCause, Release, Standing, View};
use crate::text::listed;

const LIST_BYTES: usize = 1200;

/// How the pipeline's file compares with the run's plan.
pub enum FileNow<'a> {
    Same,
    Edited(&'a Pipeline),
    /// Why it cannot be used.
    Unusable(&'a str),
}

pub fn changes(view: View, new: &Pipeline) -> Vec<String> {
    let (old, new) = (Outline::of(view.pipeline), Outline::of(new));
    let labels = ["New", "Removed", "Edited", "Edited, but finished (--from STEP does one again)"];
    let mut groups = labels.map(|label| (label, Vec::new()));
    for change in old.compare(&new) {
        let (group, entry) = match change {
            Change::Added(new) => (0, new),
            Change::Removed(old) => (1, old),
            Change::Kept { old, new } if old.step.runs_like(new.step) => continue,
            Change::Kept { old, new } => {
                let is_finished = matches!(
                    view.state.standing(&old.path.as_str().into()),
                    Standing::Completed(_)
                );
                (2 + usize::from(is_finished), new)
            }
        };
        groups[group].1.push(&entry.path);
    }
    let groups = groups.iter().filter(|(_, steps)| !steps.is_empty());
    let lines: Vec<_> =
        groups.map(|(label, steps)| format!("[Changed] {label}: {}", listed(steps, 400))).collect();
    if lines.is_empty() {
        vec!["[Changed] The file or its params; each step is as it was".into()]
    } else {
        lines
    }
}

pub fn offer(view: View, file: &FileNow) -> String {
    let (heading, error) = view.sticking_point().unzip();
    let step = heading.as_ref().map_or(String::new(), |heading| heading.at.to_string());
    let number = heading.and_then(|heading| heading.number);
    let steps = |fits: fn(&Standing) -> bool| {
        view.rows().filter(move |row| !row.is_finally && fits(&row.standing)).map(|row| row.name)
    };
    let completed = listed(
        steps(|s| matches!(s, Standing::Completed(_))).map(|name| format!("{name} ✓")),
        LIST_BYTES,
    );
    let remaining =
        listed(steps(|s| !matches!(s, Standing::Completed(_) | Standing::Skipped(_))), LIST_BYTES);
    let or_none = |list: String| if list.is_empty() { "none".into() } else { list };
    let place = number
        .map_or("Finally".into(), |number| format!("Step {number}/{}", view.pipeline.steps.len()));
    let has_failed = error.as_ref().is_some_and(Option::is_some)
        && view.state.halts.first().is_none_or(|halt| halt.cause != HaltCause::Pause);
    let facts = [
        format!("File: {}", cell(&view.state.start.file)),
        format!("Halted at: {place} ({step})"),
        format!(
            "Error: {}",
            error.flatten().unwrap_or_else(|| "none; the step is still open".into())
        ),
        format!("Completed: {}", or_none(completed)),
        format!("Remaining: {}", or_none(remaining)),
    ];
    let mut lines = vec![tree(&format!("[Pipeline Resume] {}", cell(&view.pipeline.name)), facts)];
    match file {
        FileNow::Same => {}
        FileNow::Edited(new) => lines.extend(changes(view, new)),
        FileNow::Unusable(why) => {
            lines.push(format!("\n{why}\nMend the file and resume again, or abort."))
        }
    }
    lines.push("\nOptions:".into());
    if !matches!(file, FileNow::Unusable(_)) {
        let next = number
            .and_then(|number| view.pipeline.steps.get(number))
            .filter(|_| view.state.ending.is_none());
        let onward = match next {
            _ if step.contains(['/', '[']) => "continue with what follows".into(),
            Some(next) => format!("continue from {}", next.name),
            None => "finish the run".into(),
        };
        let (verb, which) =
            if has_failed { ("Re-execute", "the failed step") } else { ("Go on with", "the step") };
        lines.push(format!("  [Retry] {verb} {which} ({step})\n  [Skip]  Skip {which}, {onward}"));
    }
    lines.push("  [Abort] Cancel the pipeline and clean up state".into());
    lines.join("\n")
}

/// The agent's part.
pub fn answers(view: View, file: &FileNow, helper: &str) -> String {
    let run = &view.state.start.run;
    let release =
        if matches!(file, FileNow::Same) { view.release_on_retry() } else { Release::default() };
    let commands = action::release(&release);
    let exec = if commands.is_some() { "--exec " } else { "" };
    let answers = match file {
        FileNow::Unusable(_) => format!("ANSWER {helper} resume {run} --abort"),
        _ => format!(
            "ANSWER {helper} {exec}resume {run} --retry\n  or: resume {run} --skip | resume {run} --abort"
        ),
    };
    let lines = ["NEXT: ask the user, unless they have already chosen.".into()]
        .into_iter()
        .chain(commands)
        .chain([answers]);
    lines.collect::<Vec<_>>().join("\n")
}
