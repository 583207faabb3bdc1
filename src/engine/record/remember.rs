//! What each event does to the steps' memories. It sees the nodes as they were before the event.

use std::collections::{BTreeMap, BTreeSet};

use super::state::inside;
use crate::engine::{Address, Author, Event, FileChange, HaltCause, Memory, Outcome, State};

pub(super) fn apply(state: &mut State, event: &Event) {
    match event {
        Event::Prepared(at) => {
            let latest = state.watched.latest.clone();
            edit(state, at, |memory| memory.since = latest);
        }
        Event::Changed { by, changes } => record_changes(state, by, changes),
        Event::Moved { at, from } => edit(state, at, |memory| {
            memory.moved_from.get_or_insert_with(|| from.clone());
        }),
        Event::Undoing { at, changes } => {
            edit(state, at, |memory| changes.iter().for_each(|change| memory.undone.add(change)));
        }
        // What could not be put back still counts against the limits.
        Event::Undone(at) if state.memory(at).is_some_and(Memory::has_left_a_trace) => {
            edit_inside(state, at, |inner| inner.earlier_changes = Default::default());
        }
        Event::Undone(at) => {
            edit_inside(state, at, |inner| {
                (inner.changes, inner.earlier_changes) = Default::default()
            });
        }
        Event::Doubted(at) => edit(state, at, |memory| memory.changes.doubt()),
        Event::Accepted | Event::Lost => edit_inside(state, &Address::ROOT, Memory::start_afresh),
        Event::Opened { ticket, .. } if ticket.question.is_some() => {
            edit(state, &ticket.at, |memory| memory.question.clone_from(&ticket.question));
        }
        Event::Cleared(at) | Event::Approved { at, .. } | Event::Excused { at, .. } => {
            edit(state, at, |memory| memory.question = None);
        }
        Event::Noted { at, words } => edit(state, at, |memory| memory.note = Some(words.clone())),
        Event::Faulted { at, error, detail, .. } => {
            let detail = detail.as_ref().map_or(String::new(), |detail| format!("\n{detail}"));
            edit(state, at, |memory| memory.setback = Some(format!("{error}{detail}")));
        }
        Event::Halted(halt) if halt.cause == HaltCause::Interruption => {
            edit(state, &halt.at, |memory| memory.setback = Some(halt.error.clone()));
        }
        Event::Refreshed(at) => edit(state, at, |memory| memory.setback = None),
        Event::Retried(at) | Event::Revised { at, .. } => end_round(state, at),
        Event::Reset(at) if state.nodes.get(at).is_some_and(|node| node.has_failed()) => {
            end_round(state, at);
        }
        Event::Finished { at, outcome: Outcome::Completed | Outcome::Skipped { .. }, .. } => {
            edit(state, at, |memory| {
                memory.start_afresh();
                memory.forget_round();
                memory.note = None;
            });
        }
        Event::Edited { moves, .. } => {
            let moves = moves.iter().cloned().collect();
            let (root, steps): (Vec<_>, Vec<_>) =
                std::mem::take(&mut state.memories).into_iter().partition(|(at, _)| at.is_root());
            let moved =
                steps.into_iter().filter_map(|(at, memory)| Some((at.after(&moves)?, memory)));
            state.memories = moved.chain(root).collect();
        }
        _ => {}
    }
}

/// An empty memory is not kept.
fn edit(state: &mut State, at: &Address, change: impl FnOnce(&mut Memory)) {
    let mut memory = state.memories.remove(at).unwrap_or_default();
    change(&mut memory);
    if memory != Memory::default() {
        state.memories.insert(at.clone(), memory);
    }
}

fn edit_inside(state: &mut State, at: &Address, change: impl Fn(&mut Memory)) {
    let inner = inside(&state.memories, at).map(|(inner, _)| inner.clone());
    for inner in Vec::from_iter(inner.filter(|inner| !inner.is_root())) {
        edit(state, &inner, &change);
    }
}

pub(super) fn forget_within(state: &mut State, at: &Address) {
    edit_inside(state, at, |memory| *memory = Memory::default());
    state.memories.remove(at);
}

fn end_round(state: &mut State, group: &Address) {
    let in_item = |at: &Address| at.as_str()[group.as_str().len()..].contains('[');
    let outputs = state.inside(group).filter(|(at, _)| !in_item(at));
    let previous: BTreeMap<_, _> =
        outputs.filter_map(|(at, node)| Some((at.clone(), node.value()?.clone()))).collect();
    edit_inside(state, group, Memory::forget_round);
    edit(state, group, |memory| (memory.previous, memory.question) = (previous, None));
}

/// A change is its authors', and that of each group around them that counts its changes.
/// For a report, all groups and the run itself do.
fn record_changes(state: &mut State, by: &Author, changes: &[FileChange]) {
    let steps = match by {
        Author::Agents(steps) | Author::Commands(steps) => steps.as_slice(),
        Author::Check | Author::Recheck | Author::Outside => &[],
    };
    let counts = |group: &Address| {
        state.keeps_items || state.memory(group).is_some_and(|memory| memory.since.is_some())
    };
    let groups = steps.iter().flat_map(Address::ancestors).filter(counts);
    let mut owners: BTreeSet<_> = groups.chain(steps.iter().cloned()).collect();
    if state.keeps_items && *by != Author::Outside {
        owners.insert(Address::ROOT);
    }
    let others = state.memories.iter_mut().filter(|(at, memory)| {
        !memory.changes.is_empty() && !owners.contains(*at) && !at.is_root()
    });
    for (_, memory) in others {
        changes.iter().for_each(|change| memory.changes.witness(change, *by == Author::Check));
    }
    for owner in &owners {
        edit(state, owner, |memory| changes.iter().for_each(|change| memory.changes.add(change)));
    }
}
