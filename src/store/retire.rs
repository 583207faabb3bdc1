//! Taking a run off the list of unfinished ones without its pipeline, so that no step of it runs.

use std::fs::File;

use super::RunSummary;
use super::folder::Folder;
use super::journal_file::Lock;
use super::replay::Replay;
use super::summary::for_this_length;
use crate::engine::{Ending, Event, RunStatus, State};
use crate::error::{Error, IoContext, Result};
use crate::sys::files::sync_folder;
use crate::sys::log::OrLog;
use crate::sys::now;

/// Stands in for the event that a journal which cannot be read cannot take.
const GIVEN_UP: &str = "given-up";

pub(super) fn is_given_up(folder: &Folder) -> bool {
    folder.path.join(GIVEN_UP).exists()
}

/// Records the event that `choose` picks for the run as it is under the lock.
fn record(
    folder: &Folder,
    lock: &Lock,
    mut replay: Replay,
    at: u64,
    choose: impl FnOnce(&RunSummary) -> Option<Event>,
) -> Result<RunSummary> {
    let summary = RunSummary::with_liveness(folder, &replay.state);
    if !summary.is_finished()
        && let Some(event) = choose(&summary)
    {
        replay.state.apply(&event, at);
        lock.append(&mut replay.position, at, &[event])?;
    }
    let summary = RunSummary::with_liveness(folder, &replay.state);
    summary.keep_if_finished(folder);
    Ok(summary)
}

/// Retires the run if it `is_superseded` still, for it may have been resumed since it was listed.
pub(super) fn retire(folder: &Folder, is_superseded: impl Fn(&RunSummary) -> bool) -> Result<()> {
    let (lock, mut replay) = (Lock::of(folder, true)?, Replay::default());
    replay.catch_up(folder, &lock)?;
    record(folder, &lock, replay, now(), |summary| {
        is_superseded(summary).then_some(Event::Retired)
    })?;
    Ok(())
}

/// Cancels a run, or retires one that has ended. A journal that cannot be read is left as it is.
pub(super) fn give_up(folder: &Folder, lock: &Lock) -> Result<RunSummary> {
    give_up_at(folder, lock, |_| now())
}

fn give_up_at(folder: &Folder, lock: &Lock, time: fn(&State) -> u64) -> Result<RunSummary> {
    let mut replay = Replay::whole();
    match replay.catch_up(folder, lock) {
        Ok(()) => {
            let at = time(&replay.state);
            record(folder, lock, replay, at, |summary| {
                Some(if summary.has_ended() {
                    Event::Retired
                } else {
                    Event::Ended(Ending::Cancelled)
                })
            })
        }
        Err(why @ (Error::Damaged { .. } | Error::NewerFormat { .. })) => {
            File::create(folder.path.join(GIVEN_UP))
                .and_then(|_| sync_folder(&folder.path))
                .doing("write in", &folder.path)?;
            let summary = RunSummary::unreadable(folder, &replay.state, &why);
            summary.keep_if_finished(folder);
            Ok(summary)
        }
        Err(error) => Err(error),
    }
}

/// The migration from format 1, in which only a file `finished-N` said that a run was retired or given up.
pub(super) fn carry_over(folder: &Folder) -> Option<RunSummary> {
    let is_marked = || for_this_length(folder, "finished").is_some_and(|mark| mark.exists());
    if !is_marked() {
        return None;
    }
    if let Some(lock) = Lock::of(folder, true).or_log("migrate a run") {
        if !is_marked() {
            return None;
        }
        // At the time of its last change, so that it keeps its place in the history.
        let given_up = give_up_at(folder, &lock, |state| state.updated_at);
        if let Some(summary) = given_up.or_log("migrate a run") {
            return Some(summary);
        }
    }
    // Where nothing can be written, the mark goes on counting.
    let mut summary = RunSummary::replay(folder)?;
    if !summary.has_ended() {
        summary.status = Some(RunStatus::Ended(Ending::Cancelled));
    }
    summary.is_retired = !summary.is_finished();
    Some(summary)
}
