//! What `resume` shows before anything is chosen, and what it says of an edited file.

use super::ending::leftovers;
use super::layout::{cell, tree};
use super::{action, progress};
use crate::definition::{Outline, Pipeline, StepChange};
use crate::engine::{Address, Consent, Ending, Notice, Rehearsal, Standing, StepState, View};
use crate::error::Error;
use crate::text::{count, listed};

const LIST_BYTES: usize = 1200;

/// How the pipeline's file compares with the run's plan.
pub enum FileNow<'a> {
    Same,
    Edited(&'a Pipeline),
    /// Why it cannot be used.
    Unusable(&'a str),
}

pub const FROM_STATE_FILE: &str = "[Warning] Only this run's state file is left. Its outputs are lost, and a loop or group that had not finished starts again";

/// What one way of going on would come to.
#[derive(Default)]
pub struct Preview {
    pub rehearsal: Option<Rehearsal>,
    /// What it needs of the user, and why it is refused with less.
    pub consent: Consent,
    pub refusal: Option<Error>,
}

/// All that the screen tells, beside the run itself.
pub struct Offer<'a> {
    pub file: FileNow<'a>,
    pub retry: Preview,
    pub skip: Preview,
    /// What any call that goes on would be refused with, such as a missing param.
    pub obstacle: Option<String>,
    pub is_orphan: bool,
}

impl Offer<'_> {
    /// Empty if the run stands at a step that is finished, or that an edit has removed.
    fn skipped(&self) -> &[Address] {
        self.skip.rehearsal.as_ref().map_or(&[], |rehearsal| &rehearsal.skipped)
    }
}

pub fn changes(view: View, new: &Pipeline) -> Vec<String> {
    let (old, new) = (Outline::of(view.pipeline), Outline::of(new));
    let labels = [
        "New",
        "New, but not for finished items (--from LOOP does them again)",
        "Removed",
        "Edited",
        "Edited, but finished (--from STEP does one again)",
    ];
    let mut groups = labels.map(|label| (label, Vec::new()));
    for change in old.compare(&new) {
        let (group, entry) = match change {
            StepChange::Added(new) => (usize::from(view.is_in_finished_items(&new.path)), new),
            StepChange::Removed(old) => (2, old),
            StepChange::Kept { old, new } if old.step.runs_like(new.step) => continue,
            StepChange::Kept { old, new } => {
                let is_finished = matches!(
                    view.state.standing(&old.path.as_str().into()),
                    Standing::Completed(_)
                );
                (3 + usize::from(is_finished), new)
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

pub fn question(view: View, offer: &Offer) -> String {
    let Offer { file, retry: preview, .. } = offer;
    let (heading, error) = view.sticking_point().unzip();
    let step = heading.as_ref().map_or(Address::ROOT, |heading| heading.at.clone());
    let number = heading.and_then(|heading| heading.number);
    let (mut completed, mut remaining) = (Vec::new(), Vec::new());
    for row in view.rows().filter(|row| !row.is_finally) {
        match row.standing {
            Standing::Completed(_) => completed.push(format!("{} ✓", row.name)),
            // What a failure made it skip is judged afresh.
            Standing::Skipped(_) if !row.node.is_some_and(StepState::is_provisional) => {}
            _ => remaining.push(row.name.to_owned()),
        }
    }
    let or_none =
        |list: Vec<String>| if list.is_empty() { "none".into() } else { listed(list, LIST_BYTES) };
    let place = number
        .map_or("Finally".into(), |number| format!("Step {number}/{}", view.pipeline.steps.len()));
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
    if offer.is_orphan {
        lines.push(FROM_STATE_FILE.into());
    }
    lines.extend(leftovers(view).into_iter().take(10));
    if !matches!(file, FileNow::Unusable(_)) {
        let notices = preview.rehearsal.iter().flat_map(|rehearsal| &rehearsal.notices);
        let changes = notices
            .filter(|notice| matches!(notice, Notice::Outside { .. } | Notice::Changed { .. }));
        lines
            .extend(changes.take(10).map(|notice| progress::notice(notice, &view.state.start.run)));
        lines.extend(warnings(view, offer).map(|warning| format!("[Warning] {warning}")));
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
        lines.extend(ways_on(view, offer));
    }
    if can_abort(view) {
        let is_outdated = !matches!(file, FileNow::Same) && !view.pipeline.finally.is_empty();
        let remark = if is_outdated { "; `finally` runs as it was before the edit" } else { "" };
        lines.push(format!("  [Abort] Cancel the pipeline and clean up state{remark}"));
    }
    lines.join("\n")
}

fn warnings(view: View, offer: &Offer) -> impl Iterator<Item = String> {
    let cleaned_up = view.failure_before_cleanup().map(|at| {
        format!(
            "`finally` has run since {at} failed. Retry does not repeat the steps before it, such as a set-up; `--from STEP` does"
        )
    });
    let refusal = offer.retry.refusal.as_ref().map(Error::to_string);
    [offer.obstacle.clone(), refusal, cleaned_up].into_iter().flatten()
}

fn can_abort(view: View) -> bool {
    view.state.ending != Some(Ending::Completed)
}

fn ways_on(view: View, offer: &Offer) -> Vec<String> {
    let onward = |preview: &Preview| match preview.rehearsal.as_ref().map(|it| &it.next) {
        Some(Some(next)) => format!("continue from {next}"),
        Some(None) => "finish the run".into(),
        None => "continue".into(),
    };
    let has_failed = |at: &Address| matches!(view.state.standing(at), Standing::Failed(_));
    let steps = match offer.skipped() {
        [] if offer.skip.rehearsal.is_some() => {
            return vec![format!(
                "  [Retry] Nothing is left to do again; {}",
                onward(&offer.retry)
            )];
        }
        [] => view.sticking_points(),
        skipped => skipped.to_vec(),
    };
    let (verb, noun) = match steps.iter().all(has_failed) {
        true => ("Re-execute", "failed step"),
        false => ("Go on with", "step"),
    };
    let which = if steps.len() == 1 { noun.into() } else { count(steps.len(), noun) };
    let names = listed(steps.iter().map(Address::as_str), LIST_BYTES);
    let mut lines = vec![format!("  [Retry] {verb} the {which} ({names})")];
    if !offer.skipped().is_empty() {
        lines.push(format!("  [Skip]  Skip the {which}, {}", onward(&offer.skip)));
    }
    lines
}

/// The agent's part.
pub fn answers(view: View, offer: &Offer, helper: &str) -> String {
    let (Offer { file, retry, skip, .. }, run) = (offer, &view.state.start.run);
    let rehearsal = if matches!(file, FileNow::Same) { retry.rehearsal.as_ref() } else { None };
    let commands = rehearsal.and_then(|rehearsal| action::job_list(&rehearsal.job_list(view), &[]));

    let call = |flag: &str, needs_exec: bool| {
        format!("{}resume {run} {flag}", if needs_exec { "--exec " } else { "" })
    };
    let (mut others, mut accepting) = (Vec::new(), Vec::new());
    let first = if let FileNow::Unusable(_) = file {
        format!("resume {run}")
    } else {
        if retry.consent.accepts_changes {
            accepting.push(call("--retry --accept-changes", true));
        }
        match offer.skipped() {
            [] => {}
            _ if skip.consent.accepts_changes => {
                accepting.push(call("--skip --accept-changes", true));
            }
            _ => {
                let has_jobs = skip.rehearsal.iter().any(|it| !it.listed_ids().is_empty());
                others.push(call("--skip", skip.consent.exec || (has_jobs && commands.is_some())));
            }
        }
        call("--retry", commands.is_some() || retry.consent.exec)
    };
    if can_abort(view) {
        others.push(call("--abort", false));
    }
    let mut lines = vec![
        "NEXT: ask the user, unless they have already chosen. Pass on words for the step with --note '<their words>'.".into(),
    ];
    lines.extend(commands);
    lines.push(format!("ANSWER {helper} {first}"));
    for (label, calls) in
        [("or", others), ("or, only if the user accepts what the warning names", accepting)]
    {
        if !calls.is_empty() {
            lines.push(format!("  {label}: {}", calls.join(" | ")));
        }
    }
    lines.join("\n")
}
