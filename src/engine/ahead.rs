//! Which commands an answer may lead to before the agent is needed again.
//!
//! The list is what the user approves. A command that it misses costs a gate, never safety.

use std::collections::HashSet;
use std::rc::Rc;

use super::node::{Gate, Stage};
use super::place::{Guard, Place};
use super::{Address, KnownParams, View, Work};
use crate::definition::{Body, Command, Outline};

/// How many steps that may need the agent are looked past, so that a ticket's cost has a bound.
const HORIZON: usize = 32;

/// The commands that an answer with `--exec` may start.
#[derive(Debug, Default)]
pub struct Release {
    pub commands: Vec<String>,
    /// The sum of their timeouts, if each has one and runs once.
    pub longest_ms: Option<u64>,
}

struct Ahead<'v, 'a> {
    view: &'v View<'a>,
    ids: Vec<String>,
    seen: HashSet<&'a str>,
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

impl<'a> View<'a> {
    fn ahead(&self) -> Ahead<'_, 'a> {
        Ahead {
            view: self,
            ids: Vec::new(),
            seen: HashSet::new(),
            looked_past: 0,
            is_opening: false,
        }
    }

    pub(super) fn commands_after(&self, place: &Rc<Place<'a>>, work: Work) -> Vec<String> {
        let mut ahead = Ahead { is_opening: true, ..self.ahead() };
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
    pub fn release_on_retry(&self) -> Release {
        let mut ahead = self.ahead();
        for place in self.sticking_points().iter().filter_map(|at| self.locate(at)) {
            let node = self.state.nodes.get(&place.address);
            let awaits_check =
                node.is_some_and(|node| node.outcome.is_none() && node.stage == Stage::Produced);
            if awaits_check || ahead.passes(&place, Round::Next) {
                ahead.leave(place);
            }
        }
        self.release(&ahead.ids)
    }

    pub(super) fn release(&self, ids: &[String]) -> Release {
        if ids.is_empty() {
            return Release::default();
        }
        let outline = Outline::of(self.pipeline);
        let mut wanted: HashSet<_> = ids.iter().collect();
        let mut release = Release { commands: Vec::new(), longest_ms: Some(0) };
        for step in outline.entries.iter().map(|entry| entry.step) {
            let modifiers = &step.modifiers;
            for command in step.commands().filter(|command| wanted.remove(&command.id)) {
                let tries =
                    if step.body.is_agent_work() { 1 } else { u64::from(modifiers.attempts) };
                let timeout = modifiers.timeout_ms.filter(|_| modifiers.foreach.is_none());
                let longest = release.longest_ms.zip(timeout);
                release.longest_ms =
                    longest.map(|(sum, ms)| sum.saturating_add(ms.saturating_mul(tries)));
                release.commands.push(command.text.clone());
            }
        }
        release
    }
}

impl<'a> Ahead<'_, 'a> {
    fn add(&mut self, command: Option<&'a Command>) {
        if let Some(command) = command.filter(|command| self.seen.insert(&command.id)) {
            self.ids.push(command.id.clone());
        }
    }

    fn may_look_past(&mut self) -> bool {
        self.looked_past += 1;
        self.looked_past <= HORIZON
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
        is_worked || (holds.is_none() && self.may_look_past())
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
                let nodes = &self.view.state.nodes;
                let is_opening = self.is_opening;
                let starts_now = |sibling: &Place| {
                    is_opening
                        && sibling.index < place.list.width()
                        && sibling.step.command().is_some()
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
            let Some(group) = place.list.parent.clone() else { return };
            place = group;
        }
    }
}
