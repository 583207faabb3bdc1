//! The screen of a run that has ended or halted.

use super::layout::{Section, branches, cell};
use super::progress;
use crate::engine::BLOCKED;
use crate::engine::{Address, Ending, HaltCause, Outcome, Row, RunStatus, Standing, View};
use crate::text::{count, duration, listed, one_line, shell_word};

/// An error that has just been shown whole is cut to this.
const REMINDER_BYTES: usize = 120;

fn row_line(view: View, row: &Row, is_told: bool) -> String {
    let at = Address::from(row.name);
    let is_expected =
        row.node.is_some_and(|node| node.outcome == Some(Outcome::Failed { expected: true }));
    let is_news = |cause| matches!(cause, HaltCause::Interruption | HaltCause::Agent);
    let is_told = is_told
        && !view.state.halts.iter().any(|halt| at.is_at_or_above(&halt.at) && is_news(halt.cause));
    let told = |error: &str| if is_told { one_line(error, REMINDER_BYTES) } else { error.into() };
    let (mark, result) = match &row.standing {
        Standing::Completed(_) => {
            match listed(view.skipped_failures(&at).map(Address::as_str), 200) {
                none if none.is_empty() => ('✓', "Completed".into()),
                steps => ('✓', format!("Completed, except what failed and was skipped: {steps}")),
            }
        }
        Standing::Failed(error) if is_expected => {
            ('✗', format!("Failed (allowed): {}", told(error)))
        }
        Standing::Failed(error) => ('✗', format!("Failed: {}", told(error))),
        Standing::Skipped(reason) => ('⊘', format!("Skipped: {reason}")),
        Standing::Running => ('○', "Not finished".into()),
        Standing::Paused => ('○', "Paused".into()),
        Standing::Pending => ('○', "Not reached".into()),
    };
    // A loop that has failed counts its items in its error.
    let loops = view
        .loops_of_note(&at)
        .into_iter()
        .filter(|(step, _)| *step != at || row.node.is_none_or(|node| !node.has_failed()));
    let loops = listed(
        loops.map(|(step, items)| {
            if step == at {
                progress::items(items)
            } else {
                format!("{step}: {}", progress::items(items))
            }
        }),
        200,
    );
    let loops = if loops.is_empty() { loops } else { format!(" ({loops})") };
    format!(
        "{mark} {}{} — {result}{loops}",
        row.name,
        if row.is_finally { " (finally)" } else { "" }
    )
}

/// The edits that failed or unfinished steps have left in the files.
pub fn leftovers(view: View) -> Vec<String> {
    let run = &view.state.start.run;
    let lines = view.leftovers().into_iter().map(|(at, changes)| {
        let is_sure = changes.iter().all(|change| changes.is_surely_own(&change.path));
        let doubt = if is_sure { "" } else { "not undone, as some may be your own; " };
        let (paths, step) = (listed(changes.paths(), 300), shell_word(at.as_str()));
        format!(
            "Left behind by {at}: {paths} ({doubt}`undo {run} {step}` shows what can be put back)"
        )
    });
    let way_out = view.step_in_breach().map(|at| {
        format!(
            "{at} is past its limits. To keep the files as they are and try again: `--exec resume {run} --accept-changes`"
        )
    });
    way_out.into_iter().chain(lines).collect()
}

/// What the rows cannot say.
fn remarks(view: View, is_told: bool) -> Vec<String> {
    let (state, mut lines) = (view.state, Vec::new());
    for halt in &state.halts {
        let Some(node) = state.nodes.get(&halt.at) else { continue };
        if let Some((at, node)) = state.blocked_step(&halt.at) {
            let why = node.summary.trim_start_matches(BLOCKED);
            let why = if is_told { one_line(why, REMINDER_BYTES) } else { why.into() };
            lines.push(format!("Needed from you: {at} cannot go on as it is ({why})."));
            let has_agent = view.step(at).is_some_and(|step| step.body.is_agent_work());
            let way = if has_agent { "--retry --note '…'" } else { "--from STEP" };
            lines.push(format!(
                "Mend that and resume, or say what to do instead with `resume {way}`."
            ));
        } else if node.outcome.is_some()
            && matches!(halt.cause, HaltCause::Interruption | HaltCause::Agent)
        {
            lines.push(format!("Halted after {}: {}", halt.at, halt.error));
        }
    }
    lines.extend(leftovers(view));
    let stale = listed(view.stale_steps().into_iter().map(Address::as_str), 400);
    if !stale.is_empty() {
        let cure = match state.ending {
            Some(Ending::Cancelled) => String::new(),
            _ => format!(" (`resume {} --from STEP` does them again)", state.start.run),
        };
        lines.push(format!(
            "Stale, since the code or an earlier step has changed after them: {stale}{cure}"
        ));
    }
    lines
}

pub fn result(view: View) -> String {
    let tally = |fits: fn(&Standing) -> bool| {
        view.rows().filter(|row| !row.is_finally && fits(&row.standing)).count()
    };
    let (completed, total) =
        (tally(|s| matches!(s, Standing::Completed(_))), view.pipeline.steps.len());
    let failed_items = view.state.failed_items().len();
    let skipped_failures: usize = view
        .pipeline
        .top_steps()
        .map(|step| view.skipped_failures(&step.name.as_str().into()).count())
        .sum();
    let is_flawless = completed == total && failed_items == 0 && skipped_failures == 0;
    if is_flawless && view.state.ending == Some(Ending::Completed) {
        return format!("All {} completed successfully", count(total, "step"));
    }
    let failed_cleanup =
        view.rows().filter(|row| row.is_finally && matches!(row.standing, Standing::Failed(_)));
    let others = [
        (tally(|s| matches!(s, Standing::Failed(_))), "failed"),
        (tally(|s| matches!(s, Standing::Skipped(_))), "skipped"),
        (tally(|s| matches!(s, Standing::Running | Standing::Paused)), "not finished"),
        (tally(|s| matches!(s, Standing::Pending)), "not reached"),
        (failed_cleanup.count(), "failed in finally"),
        (failed_items, if failed_items == 1 { "item failed" } else { "items failed" }),
        (skipped_failures, "skipped after failing"),
    ];
    let others = others.iter().filter(|(number, _)| *number > 0);
    others.fold(format!("{completed}/{total} completed"), |text, (number, word)| {
        format!("{text}, {number} {word}")
    })
}

/// Nothing, while the run goes on. `is_told` means that the errors are in the lines above.
pub fn ending(view: View, status: RunStatus, is_told: bool) -> Vec<Section> {
    let (state, name, root) = (view.state, cell(&view.pipeline.name), Address::ROOT);
    let failures: Vec<_> = match status {
        RunStatus::Waiting | RunStatus::Busy => return Vec::new(),
        RunStatus::Ended(Ending::CompletedWithFailures) => state.failures_inside(&root).collect(),
        _ => Vec::new(),
    };
    let title = match status {
        RunStatus::Ended(Ending::Completed) => format!("[Pipeline Complete] {name}"),
        RunStatus::Ended(Ending::CompletedWithFailures) => {
            format!("[Pipeline Complete] {name} — with {}", count(failures.len(), "failure"))
        }
        RunStatus::Ended(Ending::Cancelled) => format!("[Pipeline Cancelled] {name}"),
        _ => format!("[Pipeline Halted] {name}"),
    };
    let rows = view
        .rows()
        .filter(|row| !row.is_finally || row.node.is_some())
        .map(|row| row_line(view, &row, is_told));
    let nested = failures.iter().filter(|(at, _)| !at.parent().is_root());
    let nested = nested.map(|(at, node)| format!("Failure: {at} — {}", node.summary));
    let elapsed = duration(state.updated_at.saturating_sub(state.started_at));
    let footer = [
        matches!(status, RunStatus::Ended(_)).then(|| format!("Duration: ~{elapsed}")),
        progress::usage(state.usage).map(|usage| format!("Used: {usage}")),
        Some(format!("Result: {}", result(view))),
        (status == RunStatus::Ended(Ending::Completed) && !state.failed_items().is_empty()).then(
            || {
                format!(
                    "Do the failed items again with: /pipeline resume {} --retry",
                    state.start.run
                )
            },
        ),
        (status == RunStatus::Halted || !failures.is_empty()).then(|| match state.start.worktree {
            Some(_) => format!("Resume with: /pipeline resume {}", state.start.run),
            None => "Resume with: /pipeline resume".into(),
        }),
    ];
    let pointer = format!("report {}", state.start.run);
    vec![
        Section::new("", [format!("\n{title}")]),
        Section::new(&pointer, branches(rows)),
        Section::new(
            &pointer,
            [String::new()].into_iter().chain(nested).chain(remarks(view, is_told)),
        ),
        Section::new("", footer.into_iter().flatten()),
    ]
}
