//! Giving work out.

use std::rc::Rc;

use super::place::{Guard, Place};
use super::{Address, Engine, Event, Origin, Ticket, Work};

impl Ticket {
    pub(super) fn new(at: Address, work: Work) -> Self {
        Self { at, work, judges: false, asks: false, commands: Vec::new() }
    }

    /// The verbs that answer this ticket, the usual one first.
    pub fn verbs(&self) -> Vec<&'static str> {
        let mut verbs = match self.work {
            Work::Agent | Work::Items => vec!["done", "fail"],
            // A condition may be impossible to judge. A question cannot fail, or its group would start over.
            Work::Gate if self.judges => vec!["go", "fail"],
            Work::Gate | Work::ExecGate => vec!["go"],
            Work::Run | Work::Verify => return Vec::new(),
        };
        verbs.extend((self.judges || self.asks).then_some("skip"));
        verbs.push("pause");
        verbs
    }
}

impl<'a> Engine<'a> {
    pub(super) fn open(&mut self, place: &Rc<Place<'a>>, work: Work, guard: Guard) {
        if let Err(why) = self.view().check_templates(place, work, guard) {
            return self.fault(place, Origin::Definition, &why, None);
        }
        self.renew_cleanup(place);
        let commands = self.view().commands_after(place, work);
        let (at, Guard { judges, asks }) = (place.address.clone(), guard);
        self.issue(Ticket { at, work, judges, asks, commands });
    }

    /// `finally` comes last, so work that opens after it has begun needs it again.
    pub(super) fn renew_cleanup(&mut self, place: &Place) {
        for level in place.lineage() {
            level.list.finally().places(0).for_each(|cleanup| self.reset(&cleanup.address));
        }
    }

    pub(super) fn issue(&mut self, ticket: Ticket) -> u32 {
        let number = self.state.last_ticket.saturating_add(1);
        self.emit(Event::Opened { number, ticket });
        number
    }

    /// Opens or withdraws the one gate that stands for all commands that wait for `--exec`.
    pub(super) fn keep_exec_gate(&mut self) {
        let gate = self.state.tickets.iter().find(|(_, ticket)| ticket.work == Work::ExecGate);
        let is_due = |ticket: &Ticket| self.walk.ungranted.iter().any(|(at, _)| *at == ticket.at);
        match gate {
            Some((_, ticket)) if is_due(ticket) => return,
            Some((&number, _)) => self.emit(Event::Closed { number, digest: None }),
            None => {}
        }
        if let Some((at, _)) = self.walk.ungranted.first() {
            let commands = self.view().commands_from(&self.walk.ungranted);
            self.issue(Ticket { commands, ..Ticket::new(at.clone(), Work::ExecGate) });
        }
    }
}
