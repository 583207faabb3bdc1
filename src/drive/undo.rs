//! Serves `undo: true`.

use crate::engine::{FileChange, Snapshot, UndoResult, Work};
use crate::error::Result;
use crate::store::{Run, Runs};

pub fn serve(run: &Run, changes: &[FileChange], since: &Snapshot) -> Result<UndoResult> {
    if let Some(other) = other_run_at_work(run) {
        let why =
            format!("run {other} has work open in this checkout, and may have made the change");
        let left = changes.iter().map(|change| (change.path.clone(), why.clone())).collect();
        return Ok(UndoResult { left, ..UndoResult::default() });
    }
    let files = run.files();
    let undone = files.checkout()?.undo(changes, true)?;
    let still_in_git = files.checkout()?.still_in_git(since, changes)?;
    Ok(UndoResult { restored: undone.restored, left: undone.left, still_in_git })
}

fn other_run_at_work(run: &Run) -> Option<String> {
    let runs = Runs::of(run.project());
    let is_at_work = |other: &Run| {
        let mut tickets = other.state().tickets.values();
        other.root() == run.root()
            && tickets.any(|ticket| ticket.work == Work::Agent || ticket.is_job())
    };
    let mut others =
        runs.unfinished().into_iter().map(|other| other.run).filter(|id| id != run.id());
    others.find(|id| runs.open(id).is_ok_and(|other| is_at_work(&other)))
}
