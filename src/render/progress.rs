//! The lines that tell the user what is happening.

use std::time::Duration;

use super::layout::cell;
use crate::engine::BLOCKED;
use crate::engine::{Address, Heading, ItemCount, Notice, Usage, View};
use crate::text::{brief, count, duration, listed, one_line, printable, quoted, shell_word};

const FILES_BYTES: usize = 500;

pub fn heading(Heading { at, number, total, description }: &Heading) -> String {
    match number {
        Some(number) => format!("[Step {number}/{total}] {at} — {description}"),
        None => format!("[Finally] {at} — {description}"),
    }
}

pub fn notice(notice: &Notice, run: &str) -> String {
    match notice {
        Notice::Step(step) => heading(step),
        Notice::Done { at, summary } => format!("[Done] {at} — {summary}"),
        Notice::Skipped { at, reason } => format!("[Skipped] {at} — {reason}"),
        Notice::Retry { at, error, attempt, attempts } => {
            format!("[Retry {attempt}/{attempts}] {at} — {error}")
        }
        Notice::Round { at, reason, round, rounds } => {
            format!("[Round {round}/{rounds}] {at} — {reason}")
        }
        Notice::Failed { at, error, detail, continues } => {
            let error =
                if is_start_of(error, detail.as_deref()) { brief(error) } else { error.clone() };
            match continues {
                true => format!("[Failed] {at} — {}. Continuing...", error.trim_end_matches('.')),
                false => format!("[Failed] {at} — {error}"),
            }
        }
        Notice::Revising { at } => format!("[Revising] {at}"),
        Notice::Reused { at, run } => format!("[Reused] {at} — from run {run}"),
        Notice::Rechecking { at } => {
            format!("[Recheck] {at} — the code has changed since it passed")
        }
        Notice::Restarting { at, words } => format!("[Restarting] {at} — {words}"),
        Notice::Waiting { at, words, delay_ms, bound_ms } => {
            format!(
                "[Waiting] {at} — again in {}, for up to {} in all: {words}",
                duration(*delay_ms),
                duration(*bound_ms)
            )
        }
        Notice::Changed { at, paths } => format!("[Changed] {at} — {}", listed(paths, FILES_BYTES)),
        Notice::Switched { branch } => format!("[Changed] Now on {}", cell(branch)),
        Notice::Outside { code, strays } => {
            let kinds = [
                ("[Changed] While the run waited", code),
                ("[Changed] Untracked, and not part of the code", strays),
            ];
            let lines = kinds.iter().filter(|(_, paths)| !paths.is_empty());
            Vec::from_iter(
                lines.map(|(label, paths)| format!("{label}: {}", listed(*paths, FILES_BYTES))),
            )
            .join("\n")
        }
        Notice::Lacking { paths } => {
            format!(
                "[Changed] This checkout is clean, and lacks the edits to: {}",
                listed(paths, FILES_BYTES)
            )
        }
        Notice::Undone { at, restored, left } => {
            let way = if restored.is_empty() { "undo" } else { "diff" };
            let (files, step) = (files_or_none(restored), shell_word(at.as_str()));
            let line = format!("[Undone] {at} — {files} (see `{way} {run} {step}`)");
            Vec::from_iter([line].into_iter().chain(left_alone(left))).join("\n")
        }
        Notice::ProtectsNothing { at } => {
            format!("[Warning] {at} — `protect` matches no file. Give one pattern on each line")
        }
        Notice::SnapshotsLost => {
            "[Note] The run's snapshots are gone, so files are watched afresh from here".into()
        }
        Notice::Unwatched(why) => format!("[Note] Files are not watched: {}", cell(why)),
    }
}

pub fn files_or_none(paths: &[String]) -> String {
    if paths.is_empty() { "no file".into() } else { listed(paths, 4 * FILES_BYTES) }
}

pub fn left_alone(files: &[(String, String)]) -> Vec<String> {
    let mut lines: Vec<_> = files
        .iter()
        .take(20)
        .map(|(path, why)| format!("  Left alone: {} — {}", cell(path), cell(why)))
        .collect();
    if files.len() > lines.len() {
        lines.push(format!("  … and {} more", files.len() - lines.len()));
    }
    lines
}

pub fn undo_call(helper: &str, run: &str, at: &Address, only: &[String]) -> String {
    let word = |text: &str| shell_word(&printable(&text.replace('\n', "\\n"))).into_owned();
    let step = if at.is_root() { String::new() } else { format!(" {}", word(at.as_str())) };
    let only: String = only.iter().map(|path| format!(" --only {}", word(path))).collect();
    format!("{helper} undo {run}{step}{only} --yes")
}

/// True if the error is only the first words of its detail, as when an agent's own words are long.
fn is_start_of(error: &str, detail: Option<&str>) -> bool {
    let words = error.trim_start_matches(BLOCKED).trim_end_matches('…');
    detail.is_some_and(|detail| {
        words.len() > 80 && one_line(detail, error.len() + 8).starts_with(words)
    })
}

/// The end of what a failed step printed, unless its error already has all of it.
pub fn detail(notice: &Notice) -> Option<String> {
    match notice {
        Notice::Failed { error, detail: Some(detail), .. }
            if is_start_of(error, Some(detail)) || !error.ends_with(detail.trim()) =>
        {
            Some(quoted(detail))
        }
        _ => None,
    }
}

/// Under `run`, a command's own output has been shown already.
pub fn unseen_detail(notice: &Notice) -> Option<String> {
    match notice {
        Notice::Failed { error, detail, .. } if is_start_of(error, detail.as_deref()) => {
            self::detail(notice)
        }
        _ => None,
    }
}

pub fn items(ItemCount { finished, failed, total }: ItemCount) -> String {
    let failed = if failed > 0 { format!(", {failed} failed") } else { String::new() };
    format!("{finished}/{total} items{failed}")
}

/// A line for each loop that is under way, or has failed items.
pub fn loops(view: View) -> Vec<String> {
    let loops = view.rows().flat_map(|row| view.loops_of_note(&row.name.into()));
    loops.take(8).map(|(at, count)| format!("{at}: {}", items(count))).collect()
}

/// None if no agent has reported any.
pub fn usage(usage: Usage) -> Option<String> {
    let tokens = usage.tokens().map(|tokens| match tokens {
        ..10_000 => format!("{tokens} tokens"),
        10_000..10_000_000 => format!("{}k tokens", tokens / 1000),
        _ => format!("{}M tokens", tokens / 1_000_000),
    });
    let cost = usage
        .cost_usd
        .map(|cost| if cost < 0.01 { format!("${cost:.4}") } else { format!("${cost:.2}") });
    Some(Vec::from_iter(tokens.into_iter().chain(cost)).join(", ")).filter(|text| !text.is_empty())
}

pub fn resuming(view: View) -> String {
    format!(
        "[Pipeline] Starting {} — {}",
        cell(&view.pipeline.name),
        count(view.pipeline.steps.len(), "step")
    )
}

/// Where the run works, if that is a worktree of its own.
pub fn worktree(view: View) -> Option<String> {
    let worktree = view.state.start.worktree.as_ref()?;
    let latest = view.state.watched.latest.as_ref();
    let branch = latest.map_or(worktree.branch.clone(), |now| now.head().branch_name());
    Some(format!("[Worktree] {}, on {}", printable(&worktree.root), cell(&branch)))
}

pub fn status(view: View) -> Vec<String> {
    let finished = view
        .rows()
        .filter(|row| !row.is_finally && row.node.is_some_and(|node| node.outcome.is_some()));
    let title = format!(
        "[Pipeline Status] {} — {}/{} steps finished",
        cell(&view.pipeline.name),
        finished.count(),
        view.pipeline.steps.len()
    );
    [title].into_iter().chain(loops(view).into_iter().map(|line| format!("  {line}"))).collect()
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
        at.ancestors().find_map(|step| view.item_count(&step)).map(items),
        (processes > 1).then(|| format!("{processes} at work")),
        usage(view.state.usage),
    ];
    facts
        .into_iter()
        .flatten()
        .fold(running(at, Some(elapsed)), |line, fact| format!("{line}, {fact}"))
}
