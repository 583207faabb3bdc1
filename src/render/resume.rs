//! What `resume` shows before anything is chosen, and what it says of an edited file.

use super::ending::leftovers;
use super::layout::{cell, tree};
use super::{action, progress};
use crate::definition::{Change, Outline, Pipeline};
use crate::engine::{Consent, HaltCause, Notice, Rehearsal, Standing, View};
use crate::error::Error;
use crate::text::listed;

const LIST_BYTES: usize = 1200;

/// How the pipeline's file compares with the run's plan.
pub enum FileNow<'a> {
    Same,
    Edited(&'a Pipeline),
    /// Why it cannot be used.
    Unusable(&'a str),
}

/// What a retry would come to.
#[derive(Default)]
pub struct Preview {
    pub rehearsal: Option<Rehearsal>,
    /// What it needs of the user, and why it is refused with less.
    pub consent: Consent,
    pub refusal: Option<Error>,
    pub skip_needs_exec: bool,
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

pub fn offer(view: View, file: &FileNow, preview: &Preview) -> String {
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
    let facts = facts
        .into_iter()
        .chain(progress::loops(view).into_iter().map(|line| format!("Items of {line}")));
    let mut lines = vec![tree(&format!("[Pipeline Resume] {}", cell(&view.pipeline.name)), facts)];
    lines.extend(leftovers(view).into_iter().take(10));
    if !matches!(file, FileNow::Unusable(_)) {
        let notices = preview.rehearsal.iter().flat_map(|rehearsal| &rehearsal.notices);
        let changes = notices
            .filter(|notice| matches!(notice, Notice::Outside { .. } | Notice::Changed { .. }));
        lines
            .extend(changes.take(10).map(|notice| progress::notice(notice, &view.state.start.run)));
        lines.extend(preview.refusal.as_ref().map(|refusal| format!("[Warning] {refusal}")));
    }
    match file {
        FileNow::Same => {}
        FileNow::Edited(new) => lines.extend(changes(view, new)),
        FileNow::Unusable(why) => {
            lines.push(format!("\n{why}\nMend that and resume again, or abort."))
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
pub fn answers(view: View, file: &FileNow, preview: &Preview, helper: &str) -> String {
    let run = &view.state.start.run;
    let rehearsal = preview.rehearsal.as_ref().filter(|_| matches!(file, FileNow::Same));
    let commands = rehearsal.and_then(|rehearsal| action::job_list(&rehearsal.job_list(view), &[]));
    let edits_limits = matches!(file, FileNow::Edited(_)) && view.pipeline.holds_limits();
    let prefix =
        |is_needed| if is_needed || edits_limits || preview.consent.exec { "--exec " } else { "" };
    let exec = prefix(commands.is_some());
    let others =
        format!("{}resume {run} --skip | resume {run} --abort", prefix(preview.skip_needs_exec));
    let answers = match file {
        FileNow::Unusable(_) => format!("ANSWER {helper} resume {run}\n  or: resume {run} --abort"),
        _ if preview.consent.accepts_changes => format!(
            "ANSWER {helper} {exec}resume {run} --retry\n  or, only if the user accepts what the warning names: --exec resume {run} --retry --accept-changes | {others}"
        ),
        _ => format!("ANSWER {helper} {exec}resume {run} --retry\n  or: {others}"),
    };
    let next = "NEXT: ask the user, unless they have already chosen. Pass on words for the step with --note '<their words>'.";
    Vec::from_iter([next.into()].into_iter().chain(commands).chain([answers])).join("\n")
}
