//! Snapshots: when one is taken, and whose are the changes since the last.
//!
//! A change of the run takes at most one. What differs is put down to the work that was open as it began.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::command;
use super::limits::Limits;
use crate::engine::record::step_state::Stage;
use crate::engine::walk::place::Place;
use crate::engine::{
    Address, Author, Engine, Event, FileChange, Files, Head, Notice, Snapshot, Work,
};
use crate::error::{Error, Result};

#[derive(Default)]
pub struct Watch<'a> {
    files: Option<&'a dyn Files>,
    /// The work that was open as this change began.
    workers: Vec<(Rc<Place<'a>>, Work)>,
    /// The version of the code as this change began.
    code: u32,
    /// What came of the snapshot, once it has been tried.
    sight: Option<Result<(), String>>,
    /// Where the run had left HEAD, if that is on another branch now.
    left_behind: Option<Head>,
    /// What the open work has changed.
    changed_at_work: Vec<String>,
    has_edited_limits: bool,
    offered_undo: Option<Address>,
}

impl<'a> Watch<'a> {
    pub fn files(&self) -> Option<&'a dyn Files> {
        self.files
    }

    pub fn why_blind(&self) -> String {
        let why = self.sight.clone().and_then(Result::err);
        format!(
            "the files cannot be seen: {}",
            why.as_deref().unwrap_or("this run has no snapshots")
        )
    }

    pub fn was_alone_since(&self, code: u32) -> bool {
        self.workers.len() == 1 && self.code == code
    }

    pub fn had_work_open(&self) -> bool {
        !self.workers.is_empty()
    }

    pub fn left_behind(&self) -> Option<&Head> {
        self.left_behind.as_ref()
    }

    pub fn changed_at_work(&self) -> &[String] {
        &self.changed_at_work
    }

    pub fn note_edited_limits(&mut self) {
        self.has_edited_limits = true;
    }

    pub fn has_edited_limits(&self) -> bool {
        self.has_edited_limits
    }

    /// Nothing could be put back, so the step is to fail with its changes as they are.
    pub fn offer_undo(&mut self, at: &Address) {
        self.offered_undo = Some(at.clone());
    }

    pub fn has_offered_undo(&self, at: &Address) -> bool {
        self.offered_undo.as_ref() == Some(at)
    }
}

pub fn begin<'a>(engine: &mut Engine<'a>, files: &'a dyn Files, dead: &[u32]) {
    (engine.watch.files, engine.watch.code) = (Some(files), engine.state.watched.code);
    if engine.state.watched.latest.is_none() {
        return;
    }
    let (mut workers, mut is_plain_stretch) = (Vec::new(), !engine.state.tickets.is_empty());
    for (number, ticket) in &engine.state.tickets {
        let Some(place) = engine.locate(&ticket.at) else { continue };
        let is_plain = ticket.work.is_command() && !command::is_watched(&place, ticket.work);
        is_plain_stretch &= is_plain && !dead.contains(number);
        match ticket.work {
            _ if is_plain && dead.contains(number) => {}
            Work::Agent | Work::Run | Work::Verify | Work::Recheck | Work::Undo => {
                workers.push((place, ticket.work))
            }
            // The agent has its turn here too, and must not slip a change in between its work and the check.
            Work::ExecGate if is_under_way_with_limits(engine, &place) => {
                workers.push((place, Work::Agent))
            }
            Work::ExecGate | Work::Gate | Work::Items | Work::Ask | Work::Review => {}
        }
    }
    engine.watch.workers = workers;
    if !is_plain_stretch {
        look(engine);
    }
}

fn is_under_way_with_limits(engine: &Engine, place: &Place) -> bool {
    let has_result =
        |at| engine.state.nodes.get(at).is_some_and(|node| node.stage != Stage::Working);
    let is_unfinished =
        engine.state.nodes.get(&place.address).is_some_and(|node| node.outcome.is_none());
    let mut limited = place.lineage().filter(|level| level.has_limits());
    is_unfinished
        && limited.any(|level| {
            has_result(&level.address)
                || engine.state.inside(&level.address).any(|(at, _)| has_result(at))
        })
}

/// The run's first snapshot; or another try at it, after a resume with a pipeline that needs one.
pub fn take_first(engine: &mut Engine) -> Result<()> {
    let (watched, Some(files)) = (&engine.state.watched, engine.watch.files) else { return Ok(()) };
    let is_new = watched.latest.is_none() && !watched.is_given_up;
    let is_beginning = engine.state.last_ticket == 0 || engine.state.is_just_resumed;
    if watched.has_files() || !(is_new || is_beginning) {
        return Ok(());
    }
    let needed_by = engine
        .pipeline
        .step_that_needs_snapshots()
        .filter(|_| is_beginning && !engine.state.cancelled);
    if !is_new && needed_by.is_none() {
        return Ok(());
    }
    let (snapshot, why_not) = match files.first(needed_by.is_some()) {
        Ok((snapshot, why_not)) => (Some(snapshot), why_not),
        Err(why) => (None, Some(why)),
    };
    if let (Some(step), Some(why)) = (needed_by, &why_not) {
        return Err(Error::NeedsSnapshots { step: step.into(), why: why.clone() });
    }
    engine.watch.sight = snapshot.as_ref().map(|_| Ok(()));
    engine.emit(
        snapshot.map_or(Event::Unwatched, |snapshot| Event::Seen { snapshot, is_astray: false }),
    );
    engine.effects.notices.extend(why_not.map(Notice::Unwatched));
    Ok(())
}

/// Brings what the run knows of the checkout up to date. False if it cannot.
pub fn look(engine: &mut Engine) -> bool {
    if let Some(sight) = &engine.watch.sight {
        return sight.is_ok();
    }
    let (Some(files), Some(latest)) = (engine.watch.files, engine.state.watched.latest.clone())
    else {
        return false;
    };
    // An unfinished step is judged by the ignore rules that it began under.
    let keeps_rules = engine.state.memories.iter().any(|(at, memory)| {
        memory.since.is_some()
            && engine.state.nodes.get(at).is_none_or(|node| node.outcome.is_none())
    });
    match files.next(&latest, keeps_rules) {
        Ok((snapshot, changes)) => {
            engine.watch.sight = Some(Ok(()));
            record(engine, &latest, snapshot, changes);
            true
        }
        Err(why) => {
            engine.watch.sight = Some(Err(why.to_string()));
            engine.tell(Notice::Unwatched(why.to_string()));
            false
        }
    }
}

fn record(engine: &mut Engine, earlier: &Snapshot, snapshot: Snapshot, changes: Vec<FileChange>) {
    let (home, head) = (engine.state.watched.home.clone(), snapshot.head());
    let has_left = home.is_other_branch(&head);
    let is_astray = has_left && !engine.watch.had_work_open();
    if has_left && !is_astray {
        engine.tell(Notice::Switched { branch: head.branch_name() });
    }
    engine.watch.left_behind = has_left.then_some(home);
    if head != earlier.head() {
        record_move(engine, earlier.head());
    }
    if snapshot != *earlier {
        engine.emit(Event::Seen { snapshot, is_astray });
    }
    for (by, changes) in attribute(engine, changes) {
        if matches!(by, Author::Agents(_) | Author::Commands(_)) {
            engine.watch.changed_at_work.extend(changes.iter().map(|change| change.path.clone()));
        }
        engine.emit(Event::Changed { by, changes });
    }
}

fn is_check(work: Work) -> bool {
    matches!(work, Work::Verify | Work::Recheck)
}

fn record_move(engine: &mut Engine, from: Head) {
    let holds_head = |level: &&Place| level.has_limits() && level.step.modifiers.changes_nothing();
    let doers = engine.watch.workers.iter().filter(|(_, work)| !is_check(*work));
    let holders =
        doers.map(|(place, _)| place.lineage().find(holds_head).map(|level| level.address.clone()));
    // If one of them may move HEAD, it is taken to have done so.
    for at in holders.collect::<Option<Vec<_>>>().unwrap_or_default() {
        engine.emit(Event::Moved { at, from: from.clone() });
    }
}

/// Open work other than a check, with the limits of its step and of each group around that.
struct Doer<'a> {
    place: &'a Place<'a>,
    is_agent: bool,
    limits: Vec<(&'a Address, Limits)>,
}

fn attribute(engine: &Engine, changes: Vec<FileChange>) -> BTreeMap<Author, Vec<FileChange>> {
    let (view, workers) = (engine.view(), &engine.watch.workers);
    let mut by_author = BTreeMap::<_, Vec<_>>::new();
    if changes.is_empty() {
        return by_author;
    }
    let doers = workers.iter().filter(|(_, work)| !is_check(*work)).map(|(place, work)| {
        let limited = place.lineage().filter(|level| level.has_limits());
        let limits =
            limited.filter_map(|level| Some((&level.address, Limits::of(view, level).ok()?)));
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
    let (state, workers) = (&*engine.state, &engine.watch.workers);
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
