//! Whose are the changes that a snapshot has found.

use std::collections::BTreeMap;

use super::file_limits::FileLimits;
use super::watch::is_check;
use crate::engine::walk::place::Place;
use crate::engine::{Address, Author, Engine, FileChange, Work};

/// Open work other than a check, with the limits of its step and of each group around that.
struct Doer<'a> {
    place: &'a Place<'a>,
    is_agent: bool,
    limits: Vec<(&'a Address, FileLimits)>,
}

pub fn attribute(engine: &Engine, changes: Vec<FileChange>) -> BTreeMap<Author, Vec<FileChange>> {
    let (view, workers) = (engine.view(), engine.watch.workers());
    let mut by_author = BTreeMap::<_, Vec<_>>::new();
    if changes.is_empty() {
        return by_author;
    }
    let doers = workers.iter().filter(|(_, work)| !is_check(*work)).map(|(place, work)| {
        let limited = place.lineage().filter(|level| level.has_limits());
        let limits =
            limited.filter_map(|level| Some((&level.address, FileLimits::of(view, level).ok()?)));
        Doer { place, is_agent: *work == Work::Agent, limits: limits.collect() }
    });
    let doers: Vec<_> = doers.collect();
    for change in changes {
        let author = author_of(engine, &doers, &change);
        let is_of_interest = match &author {
            Author::Commands(steps) => !steps.is_empty(),
            Author::Check | Author::Recheck => is_put_back(engine, &change),
            Author::Agents(_) | Author::Outside => true,
        };
        if is_of_interest || view.state.watched.is_code(&change) {
            by_author.entry(author).or_default().push(change);
        }
    }
    by_author
}

fn is_put_back(engine: &Engine, change: &FileChange) -> bool {
    let mut steps = engine.state.memories.iter().filter(|(at, _)| !at.is_root());
    steps.any(|(_, memory)| memory.changes.is_put_back_by(change))
}

/// A file is the change of those whose `changes` names it; else of those who may change it; else of them all.
fn author_of(engine: &Engine, doers: &[Doer], change: &FileChange) -> Author {
    let (state, workers) = (&*engine.state, engine.watch.workers());
    let may_change = |doer: &&Doer| {
        doer.limits.iter().all(|(at, limits)| {
            limits.allows(&change.path) && !limits.protects(change, state.memory(at))
        })
    };
    let is_named = |doer: &&&Doer| doer.limits.iter().any(|(_, limits)| limits.names(&change.path));
    let mut authors: Vec<_> = doers.iter().filter(may_change).collect();
    if authors.iter().any(|doer| is_named(&doer)) {
        authors.retain(|doer| is_named(&doer));
    }
    if authors.is_empty() {
        let has_check = workers.len() > doers.len();
        if is_put_back(engine, change) || (has_check && !state.watched.is_code(change)) {
            return Author::Check;
        }
        authors.extend(doers);
    }
    let steps = authors
        .iter()
        .filter(|doer| doer.place.is_watched())
        .map(|doer| doer.place.address.clone());
    match workers.first() {
        None => Author::Outside,
        Some((_, Work::Recheck)) if doers.is_empty() => Author::Recheck,
        Some(_) if doers.is_empty() => Author::Check,
        Some(_) if authors.iter().any(|doer| doer.is_agent) => Author::Agents(steps.collect()),
        Some(_) => Author::Commands(steps.collect()),
    }
}
