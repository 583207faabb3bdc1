//! The lines that tell the user what is happening.

use std::time::Duration;

use super::layout::{cell, command};
use crate::engine::{Action, Address, Heading, Notice, View};
use crate::text::{count, duration, quoted};

pub const QUESTION: &str = "Proceed? [Yes/Skip/Abort]";

pub fn heading(Heading { at, number, total, description }: &Heading) -> String {
    match number {
        Some(number) => format!("[Step {number}/{total}] {at} — {description}"),
        None => format!("[Finally] {at} — {description}"),
    }
}

pub fn notice(notice: &Notice) -> String {
    match notice {
        Notice::Step(step) => heading(step),
        Notice::Done { at, summary } => format!("[Done] {at} — {summary}"),
        Notice::Skipped { at, reason } => format!("[Skipped] {at} — {reason}"),
        Notice::Retry { at, error, attempt, attempts } => {
            format!("[Retry {attempt}/{attempts}] {at} — {error}")
        }
        Notice::Failed { at, error, continues: true, .. } => {
            format!("[Failed] {at} — {}. Continuing...", error.trim_end_matches('.'))
        }
        Notice::Failed { at, error, .. } => format!("[Failed] {at} — {error}"),
    }
}

/// The end of what a failed step printed, unless its error already has all of it.
pub fn detail(notice: &Notice) -> Option<String> {
    match notice {
        Notice::Failed { error, detail: Some(detail), .. } if !error.ends_with(detail.trim()) => {
            Some(quoted(detail))
        }
        _ => None,
    }
}

/// What the user is being asked to approve, if it is a command, with the values that it names.
pub fn command_in_question(view: View, action: &Action) -> Option<String> {
    let text = &view.step(&action.heading.at)?.command()?.text;
    let is_named = |name: &str| {
        text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == name)
    };
    let named = view.variables(&action.heading.at).into_iter().filter(|(name, _)| is_named(name));
    let values = named.map(|(name, value)| format!("\n    {name}={}", cell(&value)));
    Some(command("  ", "", text) + &values.collect::<String>())
}

pub fn resuming(view: View) -> String {
    format!(
        "[Pipeline] Starting {} — {}",
        cell(&view.pipeline.name),
        count(view.pipeline.steps.len(), "step")
    )
}

pub fn status(view: View) -> String {
    let finished = view
        .rows()
        .filter(|row| !row.is_finally && row.node.is_some_and(|node| node.outcome.is_some()));
    format!(
        "[Pipeline Status] {} — {}/{} steps finished",
        cell(&view.pipeline.name),
        finished.count(),
        view.pipeline.steps.len()
    )
}

pub fn running(at: &Address, elapsed: Option<Duration>) -> String {
    let time = elapsed.map(|elapsed| format!(" — {}", duration(elapsed.as_secs() * 1000)));
    format!("[Running] {at}{}", time.unwrap_or_default())
}

/// The step at work, how many of its items are finished, and the time.
pub fn activity(view: View, at: &Address, elapsed: Duration, processes: usize) -> String {
    let top = at.segments().next().map_or("", |(name, _)| name);
    let number = view.pipeline.steps.iter().position(|step| step.name == top);
    let facts = [
        number.map(|index| format!("step {}/{}", index + 1, view.pipeline.steps.len())),
        at.ancestors()
            .find_map(|step| view.item_progress(&step))
            .map(|(done, all)| format!("{done}/{all} items")),
        (processes > 1).then(|| format!("{processes} at work")),
    ];
    facts
        .into_iter()
        .flatten()
        .fold(running(at, Some(elapsed)), |line, fact| format!("{line}, {fact}"))
}
