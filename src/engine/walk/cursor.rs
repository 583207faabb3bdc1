//! The walk along the steps of a list or the items of a loop. It passes each finished one only once.

use std::collections::HashMap;
use std::rc::Rc;

use super::{Flow, items};
use crate::engine::walk::place::{List, Place};
use crate::engine::work;
use crate::engine::{Address, Engine};
use crate::error::Result;

pub(crate) enum Parts<'p> {
    Steps(List<'p>),
    Items(Rc<Place<'p>>),
}

/// The parts that still need a look: those in `again`, and all from `next` on.
#[derive(Clone, Debug, Default)]
struct Cursor {
    again: Vec<usize>,
    next: usize,
}

/// By the address of the group, and whether the list is its `finally`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Cursors(HashMap<(Address, bool), Cursor>);

/// They only save time, so two states are the same whatever their cursors.
impl PartialEq for Cursors {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Cursors {
    pub fn forget_within(&mut self, at: &Address) {
        self.0.retain(|(group, _), _| !at.is_at_or_above(group));
    }
}

impl Parts<'_> {
    fn key(&self) -> (Address, bool) {
        match self {
            Self::Steps(list) => (list.address().clone(), list.is_finally),
            Self::Items(step) => (step.address.clone(), false),
        }
    }

    fn width(&self) -> usize {
        match self {
            Self::Steps(list) => list.width(),
            Self::Items(step) => step.width(),
        }
    }
}

pub fn visit_parts<'a>(engine: &mut Engine<'a>, parts: &Parts<'a>) -> Result<Flow> {
    let (key, count) = (parts.key(), count(engine, parts));
    let cursor = engine.state.cursors.0.remove(&key);
    let Cursor { again, next } = cursor.unwrap_or_else(|| first_cursor(engine, parts));
    let (mut again, mut unseen) = (again.into_iter(), next..count);
    let (mut kept, mut room, mut flow) = (Vec::new(), parts.width(), Flow::Over);
    while room > 0
        && let Some(index) = again.next().or_else(|| unseen.next())
    {
        let Some(part) = part(engine, parts, index) else { continue };
        let of_part = work::visit(engine, &part)?;
        if part.item.is_some() {
            items::archive(engine, &key.0)?;
        }
        // Cuts are found afresh in each call, so their causes must be passed again.
        if of_part != Flow::Over || engine.walk.has_cut_by(&part.address) {
            kept.push(index);
        }
        flow = flow.max(of_part);
        match of_part {
            Flow::Waiting => room -= 1,
            Flow::Frozen if !may_be_overtaken(engine, &part) => break,
            _ => {}
        }
    }
    kept.extend(again);
    engine.state.cursors.0.insert(key, Cursor { again: kept, next: unseen.start });
    Ok(flow)
}

fn count(engine: &Engine, parts: &Parts) -> usize {
    match parts {
        Parts::Steps(list) => list.steps.len(),
        Parts::Items(step) => engine.view().each(&step.address).map_or(0, |each| each.items.count),
    }
}

fn first_cursor(engine: &Engine, parts: &Parts) -> Cursor {
    let Parts::Items(step) = parts else { return Cursor::default() };
    engine.view().each(&step.address).map_or_else(Cursor::default, |each| Cursor {
        again: each.live.iter().copied().collect(),
        next: each.begun,
    })
}

/// None for an item that another process has finished since the cursor was left.
fn part<'a>(engine: &Engine<'a>, parts: &Parts<'a>, index: usize) -> Option<Rc<Place<'a>>> {
    match parts {
        Parts::Steps(list) => Some(list.place(index)),
        Parts::Items(step) => {
            (!engine.view().each(&step.address)?.has_folded(index)).then(|| step.item(index))
        }
    }
}

/// Whether parts after this unfinished one may have begun.
fn may_be_overtaken(engine: &Engine, part: &Place) -> bool {
    match part.item {
        Some(_) => engine.state.nodes.contains_key(&part.address),
        // A retry or an edit can put a step before a call whose cleanup is still due.
        None => part.list.is_parallel() || engine.state.cancelled,
    }
}
