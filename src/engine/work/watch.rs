//! Snapshots: when one is taken, and who was at work since the last.
//!
//! A change of the run takes at most one. What differs is put down to the work that was open as it began.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::authors::attribute;
use super::command;
use crate::engine::walk::place::Place;
use crate::engine::{
    Address, Author, Engine, Event, FileChange, Files, Head, Keeps, Notice, Snapshot, Work,
};
use crate::error::{Error, Result};

#[derive(Default)]
pub struct Watch<'a> {
    files: Option<&'a dyn Files>,
    /// The work that was open as this change began.
    workers: Vec<(Rc<Place<'a>>, Work)>,
    /// Whether any of that was more than a judgement.
    had_work_open: bool,
    /// The version of the code as this change began.
    code: u32,
    /// What came of the snapshot, once it has been tried.
    sight: Option<Result<(), String>>,
    /// Where the run had left HEAD, if that is on another branch now.
    left_behind: Option<Head>,
    /// What the open work has changed.
    changed_at_work: Vec<String>,
    has_edited_limits: bool,
    /// They are gone, and a step's limits need them.
    has_lost_snapshots: bool,
    offered_undo: Option<Address>,
}

impl<'a> Watch<'a> {
    pub fn files(&self) -> Option<&'a dyn Files> {
        self.files
    }

    pub fn workers(&self) -> &[(Rc<Place<'a>>, Work)] {
        &self.workers
    }

    pub fn has_lost_snapshots(&self) -> bool {
        self.has_lost_snapshots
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
        self.had_work_open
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
    let mut judges = Vec::new();
    for (number, ticket) in &engine.state.tickets {
        // An edit may have moved or removed its step.
        let Some(place) = engine.locate(&ticket.at) else {
            is_plain_stretch = false;
            continue;
        };
        let is_plain = ticket.work.is_command() && !command::is_watched(&place, ticket.work);
        is_plain_stretch &= is_plain && !dead.contains(number);
        match ticket.work {
            // Anybody may have been at the files since it died. Only a step's own work still answers for that.
            _ if dead.contains(number) && (is_plain || !is_own_work(ticket.work)) => {}
            Work::Agent | Work::Run | Work::Verify | Work::Recheck | Work::Undo => {
                workers.push((place, ticket.work))
            }
            _ if ticket.is_judgement() => judges.push((place, Work::Agent)),
            Work::ExecGate | Work::Gate | Work::Items | Work::Ask | Work::Review => {}
        }
    }
    engine.watch.had_work_open = !workers.is_empty();
    // They have no cause to change a file, so they must not be the excuse of work beside them.
    if workers.iter().all(|(_, work)| is_check(*work)) {
        workers.extend(judges);
    }
    engine.watch.workers = workers;
    if !is_plain_stretch {
        look(engine);
    }
    if !dead.is_empty() {
        doubt_open_work(engine);
    }
}

fn is_own_work(work: Work) -> bool {
    matches!(work, Work::Agent | Work::Run)
}

/// Work that was cut off may not have made all that has changed since, so `undo: true` leaves that alone.
pub fn doubt_open_work(engine: &mut Engine) {
    let levels = engine.watch.workers.iter().flat_map(|(place, _)| place.lineage());
    let undone =
        levels.filter(|level| level.step.modifiers.undo).map(|level| level.address.clone());
    for at in BTreeSet::from_iter(undone) {
        let changes = engine.state.memory(&at).map(|memory| &memory.changes);
        if changes.is_some_and(|all| all.iter().any(|change| all.is_surely_own(&change.path))) {
            engine.emit(Event::Doubted(at));
        }
    }
}

/// The run's first snapshot; or another try at it, after a resume with a pipeline that needs one.
pub fn take_first(engine: &mut Engine) -> Result<()> {
    let (watched, Some(files)) = (&engine.state.watched, engine.watch.files) else { return Ok(()) };
    let is_new = watched.latest.is_none() && !watched.is_given_up;
    let is_beginning = engine.state.last_ticket == 0 || engine.state.is_just_resumed;
    if watched.has_files() || !(is_new || is_beginning) {
        return Ok(());
    }
    let may_refuse = is_beginning && !engine.state.cancelled;
    let needed_by = if may_refuse { engine.pipeline.step_that_needs_snapshots() } else { None };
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
    let mut workers = engine.watch.workers.iter();
    let new_files = workers.any(|(place, work)| is_own_work(*work) && place.is_watched());
    match files.next(&latest, Keeps { rules: keeps_rules, new_files }) {
        Ok((snapshot, changes)) => {
            engine.watch.sight = Some(Ok(()));
            record(engine, &latest, snapshot, changes);
            true
        }
        Err(Error::SnapshotLost) if !has_limits_ahead(engine) => begin_again(engine),
        Err(why) => {
            engine.watch.has_lost_snapshots = matches!(why, Error::SnapshotLost);
            go_blind(engine, why.to_string());
            false
        }
    }
}

fn go_blind(engine: &mut Engine, why: String) {
    engine.watch.sight = Some(Err(why.clone()));
    engine.tell(Notice::Unwatched(why));
}

fn has_limits_ahead(engine: &Engine) -> bool {
    engine.pipeline.top_steps().filter(|step| step.holds_limits()).any(|step| {
        let node = engine.state.nodes.get(step.name.as_str());
        node.is_none_or(|node| node.outcome.is_none() || node.is_failure())
    })
}

/// Takes a new first snapshot in place of those that are lost. False if it cannot.
pub fn begin_again(engine: &mut Engine) -> bool {
    let (Some(files), Some(latest)) = (engine.watch.files, engine.state.watched.latest.clone())
    else {
        return false;
    };
    engine.effects.notices.retain(|notice| !matches!(notice, Notice::Unwatched(_)));
    match files.first(true) {
        Ok((snapshot, None)) => {
            (engine.watch.sight, engine.watch.has_lost_snapshots) = (Some(Ok(())), false);
            engine.emit(Event::Lost);
            engine.tell(Notice::SnapshotsLost);
            record(engine, &Snapshot { files: None, ..latest }, snapshot, Vec::new());
            true
        }
        Ok((_, Some(why))) | Err(why) => {
            go_blind(engine, why);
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

pub fn is_check(work: Work) -> bool {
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
