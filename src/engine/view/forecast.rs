//! What may run next: the jobs that an answer may lead to before the conversation is needed again,
//! and whether a run may reach an agent's work at all.
//!
//! The list is what the user approves. A job that it misses costs a gate, never safety.

use std::collections::HashSet;
use std::rc::Rc;

use crate::definition::{Body, Worker};
use crate::engine::walk::place::{Guard, List, Place};
use crate::engine::work::recheck;
use crate::engine::{Address, Grant, KnownParams, Outcome, Ticket, View, Work};

/// How many steps that may need the agent are looked past, so that a ticket's cost has a bound.
const HORIZON: usize = 32;

struct Forecast<'a> {
    view: View<'a>,
    ids: Vec<String>,
    seen: HashSet<String>,
    /// Steps whose `recheck` will have passed by then.
    checks: Vec<Address>,
    looked_past: usize,
    /// A ticket is being opened. Commands beside it start in this call, not in its answer's.
    is_opening: bool,
}

/// Whether steps that have finished will be passed over, or done again.
#[derive(Clone, Copy, PartialEq)]
enum Round {
    This,
    Next,
}

pub(crate) fn jobs_after<'a>(
    view: View<'a>,
    place: &Rc<Place<'a>>,
    ticket: &Ticket,
) -> Vec<String> {
    let mut forecast = Forecast::new(view, true);
    let is_asked_next =
        !ticket.asks && place.guard(view.state, view.state.nodes.get(&place.address)).asks;
    match ticket.work {
        Work::Agent | Work::Ask => forecast.leave(place.clone()),
        Work::Review => {
            if forecast.enters(place, Round::Next) {
                forecast.add_checks_of(place);
            }
            forecast.go_on_after(place.clone());
        }
        _ if is_asked_next => {}
        _ if forecast.enters(place, Round::This) => forecast.leave(place.clone()),
        _ => {}
    }
    forecast.ids
}

/// The jobs that are due at these addresses, and those that follow them.
pub(crate) fn jobs_from(view: View, due: &[(Address, Work)]) -> Vec<String> {
    let mut forecast = Forecast::new(view, false);
    for (place, work) in due.iter().filter_map(|(at, work)| Some((view.locate(at)?, *work))) {
        forecast.add(&place, work);
        match work {
            Work::Recheck => forecast.add_rechecks(),
            Work::Undo => forecast.go_on_after(place),
            _ => forecast.leave(place),
        }
    }
    if due.iter().all(|(_, work)| *work == Work::Recheck) {
        List::top(view.pipeline).places_to_end(0).all(|next| forecast.passes(&next, Round::This));
    }
    forecast.ids
}

/// The first step of each agent that the rest of the run may need. None stands for that of `--agent`.
pub fn agents_ahead(view: View) -> Vec<(Option<&'static str>, Address)> {
    let mut agents = Vec::new();
    for place in List::top(view.pipeline).places_to_end(0) {
        Forecast::new(view, false).find_agents(&place, Round::This, &mut agents);
    }
    agents
}

impl<'a> Forecast<'a> {
    fn new(view: View<'a>, is_opening: bool) -> Self {
        let (ids, seen, checks, looked_past) = Default::default();
        Self { view, ids, seen, checks, looked_past, is_opening }
    }

    fn add(&mut self, place: &Place, work: Work) {
        let id = Grant::id(&place.address, work);
        if !self.is_called_off(place) && self.seen.insert(id.clone()) {
            self.ids.push(id);
        }
    }

    fn is_called_off(&self, place: &Place) -> bool {
        self.view.state.cancelled && !place.is_cleanup()
    }

    fn add_checks_of(&mut self, place: &Place) {
        let modifiers = &place.step.modifiers;
        if modifiers.verify.is_some() && !place.is_loop() {
            self.add(place, Work::Verify);
        }
        if modifiers.recheck {
            self.checks.push(place.address.clone());
        }
        for level in place.lineage().filter(|level| level.step.modifiers.undo && !level.is_loop()) {
            self.add(level, Work::Undo);
        }
    }

    fn add_rechecks(&mut self) {
        let (view, ahead) = (self.view, std::mem::take(&mut self.checks));
        for place in recheck::finished(view).chain(ahead.iter().filter_map(|at| view.locate(at))) {
            self.add(&place, Work::Recheck);
        }
    }

    fn may_look_past(&mut self) -> bool {
        self.looked_past += 1;
        self.looked_past <= HORIZON
    }

    /// What the params alone tell of the step's `when`.
    fn when_holds(&self, place: &Place) -> Option<bool> {
        let View { state, pipeline, .. } = self.view;
        match &place.step.modifiers.when {
            Some(_) if place.item.is_none() && place.file_list().parent.is_some() => None,
            Some(when) if place.item.is_none() => {
                when.holds(&KnownParams { pipeline, arguments: &state.start.params }).ok()
            }
            _ => Some(true),
        }
    }

    /// Whether the run may get past this step with no word from the conversation.
    fn passes(&mut self, place: &Rc<Place<'a>>, round: Round) -> bool {
        let state = self.view.state;
        let node = if round == Round::This { state.nodes.get(&place.address) } else { None };
        let holds = self.when_holds(place);
        let is_over = node.map_or(self.is_called_off(place), |node| node.outcome.is_some());
        if is_over || holds == Some(false) {
            return true;
        }
        if place.needs_approval() || (place.list.is_finally && place.list.parent.is_none()) {
            self.add_rechecks();
        }
        let is_worked = place.guard(state, node) == Guard::default() && self.enters(place, round);
        if is_worked {
            self.add_checks_of(place);
        }
        (is_worked && !place.needs_review(state)) || (holds.is_none() && self.may_look_past())
    }

    /// Whether this step's body may be done with no word from the conversation.
    fn enters(&mut self, place: &Rc<Place<'a>>, round: Round) -> bool {
        if place.is_loop() {
            return self.passes(&place.item(Address::ANY_ITEM), Round::Next);
        }
        let mut children = place.children().places_to_end(0);
        match place.step.body.worker() {
            Worker::User => false,
            Worker::Agent if place.agent().is_some() => {
                self.add(place, Work::Agent);
                true
            }
            // A reused result needs no agent. Only the gate of commands counts on that, or every
            // answer in a cached loop would need `--exec` for what follows the loop.
            Worker::Agent => {
                !place.step.modifiers.cache.is_empty() && !self.is_opening && self.may_look_past()
            }
            Worker::Shell => {
                self.add(place, Work::Run);
                true
            }
            Worker::Children if matches!(place.step.body, Body::Parallel(_)) => {
                children.filter(|child| !self.passes(child, round)).count() == 0
            }
            Worker::Children => children.all(|child| self.passes(&child, round)),
        }
    }

    /// Follows the run from the end of this step's body.
    fn leave(&mut self, place: Rc<Place<'a>>) {
        self.add_checks_of(&place);
        if place.attempts() > 1 && !place.needs_approval() {
            self.enters(&place, Round::Next);
        }
        if !place.needs_review(self.view.state) {
            self.go_on_after(place);
        }
    }

    /// Follows the run from the end of this step, outwards.
    fn go_on_after(&mut self, place: Rc<Place<'a>>) {
        if let Some(index) = place.item {
            let (step, items) = (
                place.whole_step(),
                self.view.each(&place.address.parent()).map_or(0, |each| each.items.count),
            );
            if index + 1 < items && !self.enters(&step, Round::Next) && index + step.width() < items
            {
                return;
            }
        }
        if place.list.is_parallel() {
            let (nodes, is_opening) = (&self.view.state.nodes, self.is_opening);
            let starts_now = |sibling: &Place| {
                is_opening && sibling.index < place.list.width() && sibling.step.command().is_some()
            };
            let later = place.list.places(place.index + 1).filter(|next| !starts_now(next));
            for sibling in later.filter(|sibling| !nodes.contains_key(&sibling.address)) {
                if !self.passes(&sibling, Round::This) && !self.may_look_past() {
                    return;
                }
            }
        } else if !place
            .list
            .places_to_end(place.index + 1)
            .all(|next| self.passes(&next, Round::This))
        {
            return;
        }
        match place.list.parent.clone() {
            Some(group) => self.leave(group),
            None => self.add_rechecks(),
        }
    }

    fn find_agents(
        &self,
        place: &Rc<Place<'a>>,
        round: Round,
        agents: &mut Vec<(Option<&'static str>, Address)>,
    ) {
        let node =
            if round == Round::This { self.view.state.nodes.get(&place.address) } else { None };
        let is_over = matches!(
            node.and_then(|node| node.outcome),
            Some(
                Outcome::Completed
                    | Outcome::Failed { expected: true }
                    | Outcome::Skipped { provisional: false, .. }
            )
        );
        if is_over || self.when_holds(place) == Some(false) {
            return;
        }
        let has_work = place.step.body.is_agent_work()
            && node.is_none_or(|node| node.has_failed() || node.output.is_none());
        let needs_agent = has_work || place.guard(self.view.state, node).judges;
        if needs_agent && agents.iter().all(|(agent, _)| *agent != place.agent()) {
            agents.push((place.agent(), place.address.clone()));
        }
        // A group that tries again redoes its finished children too.
        let round = if place.step.modifiers.attempts == 1 { round } else { Round::Next };
        if place.step.body.is_group() {
            place
                .children()
                .places_to_end(0)
                .for_each(|child| self.find_agents(&child, round, agents));
        }
    }
}
