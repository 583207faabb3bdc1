//! Serves `undo: true`.

use crate::engine::{Address, FileChange, Snapshot, UndoResult, Work};
use crate::error::Result;
use crate::store::{Run, Runs};

pub fn serve(
    run: &Run,
    at: &Address,
    changes: &[FileChange],
    since: &Snapshot,
) -> Result<UndoResult> {
    if let Some(other) = other_run_at_work(run, at) {
        let why =
            format!("run {other} has been at work in this checkout, and may have made the change");
        let left = changes.iter().map(|change| (change.path.clone(), why.clone())).collect();
        return Ok(UndoResult { left, ..UndoResult::default() });
    }
    let files = run.files();
    let undone = files.checkout()?.undo(changes, true)?;
    let still_in_git = files.checkout()?.still_in_git(since, changes)?;
    Ok(UndoResult { restored: undone.restored, left: undone.left, still_in_git })
}

/// One that has work open, or has moved on since this step began.
fn other_run_at_work(run: &Run, at: &Address) -> Option<String> {
    let (runs, began_at) = (Runs::of(run.project()), run.state().nodes.get(at)?.began_at);
    let has_work_open = |other: &Run| {
        other.state().tickets.values().any(|ticket| ticket.work == Work::Agent || ticket.is_job())
    };
    let worktree = run.summary().worktree;
    let mut others = runs.history();
    others.retain(|other| other.run != run.id() && other.worktree == worktree);
    let found = others.into_iter().find(|other| {
        other.updated_at > began_at
            || (!other.is_finished() && runs.open(&other.run).is_ok_and(|it| has_work_open(&it)))
    });
    found.map(|other| other.run)
}
