//! Which commands an answer may lead to before the agent is needed again.
//!
//! The list is what the user approves. A command that it misses costs a gate, never safety.

use std::collections::HashSet;
use std::rc::Rc;

use super::place::{Guard, Place};
use super::state::{Gate, Stage};
use super::{Address, KnownParams, View, Work};
use crate::definition::{Body, Command};

struct Ahead<'v, 'a> {
    view: &'v View<'a>,
    ids: Vec<String>,
    seen: HashSet<&'a str>,
}

/// Whether steps that have finished will be passed over, or done again.
#[derive(Clone, Copy, PartialEq)]
enum Round {
    This,
    Next,
}

impl<'a> View<'a> {
    fn ahead(&self) -> Ahead<'_, 'a> {
        Ahead { view: self, ids: Vec::new(), seen: HashSet::new() }
    }

    pub(super) fn commands_after(&self, place: &Rc<Place<'a>>, work: Work) -> Vec<String> {
        let mut ahead = self.ahead();
        let is_gated_next = work == Work::Items && ahead.is_gated(place, Round::This);
        if work == Work::Agent || (!is_gated_next && ahead.enters(place, Round::This)) {
            ahead.leave(place.clone());
        }
        ahead.ids
    }

    /// The commands that are due at these addresses, and those that follow them.
    pub(super) fn commands_from(&self, due: &[(Address, Work)]) -> Vec<String> {
        let mut ahead = self.ahead();
        for (place, work) in due.iter().filter_map(|(at, work)| Some((self.locate(at)?, work))) {
            ahead.add(place.step.command().filter(|_| *work == Work::Run));
            ahead.leave(place);
        }
        ahead.ids
    }

    /// The commands that `--retry` may start before it needs the agent.
    pub(super) fn commands_on_retry(&self) -> Vec<String> {
        let mut ahead = self.ahead();
        for place in self.sticking_points().iter().filter_map(|at| self.locate(at)) {
            let node = self.state.nodes.get(&place.address);
            let awaits_check =
                node.is_some_and(|node| node.outcome.is_none() && node.stage == Stage::Produced);
            if awaits_check || ahead.passes(&place, Round::Next) {
                ahead.leave(place);
            }
        }
        ahead.ids
    }
}

impl<'a> Ahead<'_, 'a> {
    fn add(&mut self, command: Option<&'a Command>) {
        if let Some(command) = command.filter(|command| self.seen.insert(&command.id)) {
            self.ids.push(command.id.clone());
        }
    }

    fn is_gated(&self, place: &Place, round: Round) -> bool {
        let node = self.view.state.nodes.get(&place.address).filter(|_| round == Round::This);
        place.guard(self.view.state, node.map_or(Gate::Closed, |node| node.gate))
            != Guard::default()
    }

    /// Whether the run may get past this step with no agent.
    fn passes(&mut self, place: &Rc<Place<'a>>, round: Round) -> bool {
        let View { state, pipeline, .. } = *self.view;
        let node = state.nodes.get(&place.address);
        if round == Round::This && node.is_some_and(|node| node.outcome.is_some()) {
            return true;
        }
        let is_in_main_file = place.file_list().parent.is_none();
        let when = place.step.modifiers.when.as_ref().filter(|_| place.item.is_none());
        let holds = when.map_or(Some(true), |when| {
            let params = KnownParams { pipeline, arguments: &state.start.params };
            when.holds(&params).ok().filter(|_| is_in_main_file)
        });
        if holds == Some(false) {
            return true;
        }
        let is_worked = !self.is_gated(place, round) && self.enters(place, round);
        if is_worked {
            self.add(place.step.modifiers.verify.as_ref());
        }
        is_worked || holds.is_none()
    }

    /// Whether this step's body may be done with no agent.
    fn enters(&mut self, place: &Rc<Place<'a>>, round: Round) -> bool {
        if place.is_loop() {
            let passes = self.enters(&place.item(0), Round::Next);
            self.add(place.step.modifiers.verify.as_ref().filter(|_| passes));
            return passes;
        }
        let mut children = place.children().places_to_end(0);
        match &place.step.body {
            Body::Prompt(_) | Body::Skill { .. } => false,
            Body::Run(command) => {
                self.add(Some(command));
                true
            }
            Body::Parallel(_) => children.filter(|child| !self.passes(child, round)).count() == 0,
            Body::Steps(_) | Body::Pipeline { .. } => {
                children.all(|child| self.passes(&child, round))
            }
        }
    }

    /// Follows the run from the end of this step's body, outwards.
    fn leave(&mut self, mut place: Rc<Place<'a>>) {
        loop {
            self.add(place.step.modifiers.verify.as_ref());
            if place.attempts() > 1 && !place.needs_approval() {
                self.enters(&place, Round::Next);
            }
            if let Some(index) = place.item {
                let items =
                    self.view.each(&place.address.parent()).map_or(0, |each| each.items.count);
                if index + 1 < items {
                    let needs_no_agent = self.enters(&place, Round::Next);
                    if !needs_no_agent && index + place.whole_step().width() < items {
                        return;
                    }
                }
            }
            if place.list.is_parallel() {
                let unbegun =
                    |sibling: &Rc<Place>| !self.view.state.nodes.contains_key(&sibling.address);
                for sibling in place.list.places(0).filter(unbegun).collect::<Vec<_>>() {
                    self.passes(&sibling, Round::This);
                }
            } else if !place
                .list
                .places_to_end(place.index + 1)
                .all(|next| self.passes(&next, Round::This))
            {
                return;
            }
            let Some(group) = place.list.parent.clone() else { return };
            place = group;
        }
    }
}
