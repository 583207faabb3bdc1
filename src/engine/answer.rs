//! What an agent may say to a ticket, and what follows from it.

use serde_json::Value;

use super::items::json_array;
use super::output::{Form, ItemList};
use super::place::{Place, locate};
use super::settle::{DETAIL_BYTES, NO_SUMMARY, SUMMARY_BYTES, form_under};
use super::{Blob, Engine, Event, Grant, HaltCause, Origin, Output, Work};
use crate::error::{Error, Result};
use crate::{limits, text};

#[derive(Clone, Debug)]
pub enum Answer {
    Done(Reported),
    Fail(String),
    /// `by_user` tells the user's Skip from a false condition, where an action has both.
    Skip {
        reason: String,
        by_user: bool,
    },
    Go,
    Pause,
}

#[derive(Clone, Debug, Default)]
pub struct Reported {
    pub summary: String,
    pub output: Option<Vec<u8>>,
    pub items: Option<Vec<Value>>,
}

impl Answer {
    pub fn verb(&self) -> &'static str {
        match self {
            Self::Done(_) => "done",
            Self::Fail(_) => "fail",
            Self::Skip { .. } => "skip",
            Self::Go => "go",
            Self::Pause => "pause",
        }
    }

    pub fn digest(&self) -> u32 {
        let mut hasher = crc32fast::Hasher::new();
        let mut add = |part: &[u8]| {
            hasher.update(&(part.len() as u64).to_le_bytes());
            hasher.update(part);
        };
        add(self.verb().as_bytes());
        match self {
            Self::Done(Reported { summary, output, items }) => {
                add(summary.as_bytes());
                add(output.as_deref().unwrap_or(summary.as_bytes()));
                items.iter().flatten().for_each(|item| add(item.to_string().as_bytes()));
            }
            Self::Fail(text) | Self::Skip { reason: text, .. } => add(text.as_bytes()),
            Self::Go | Self::Pause => {}
        }
        hasher.finalize()
    }
}

/// The whole of a text that is too long for a summary.
fn overflow(text: &str) -> Option<String> {
    let is_long = text.len() > SUMMARY_BYTES || text.trim().contains('\n');
    is_long.then(|| text::head(text, DETAIL_BYTES).into())
}

impl<'a> Engine<'a> {
    /// `exec` is whether the call began with `--exec`. A refused answer emits nothing.
    pub fn answer(&mut self, number: u32, answer: &Answer, exec: bool) -> Result<()> {
        let unknown =
            || Error::UnknownTicket { ticket: format!("{}.{number}", self.state.start.run) };
        let ticket = self.state.tickets.get(&number).filter(|ticket| !ticket.work.is_command());
        let ticket = ticket.cloned().ok_or_else(unknown)?;
        let place = locate(self.pipeline, &ticket.at).ok_or_else(unknown)?;
        if !ticket.verbs().contains(&answer.verb()) {
            return Err(Error::WrongAnswer { answer: answer.verb(), offered: ticket.verbs() });
        }
        let closed = Event::Closed { number, digest: Some(answer.digest()) };
        match answer {
            Answer::Done(reported) if ticket.work == Work::Items => {
                let listed = || json_array(&String::from_utf8_lossy(reported.bytes()));
                let items = reported.items.clone().or_else(listed).unwrap_or_default();
                let items = ItemList::keep(self.store, &items)?;
                self.emit(closed);
                self.accept_items(&place, items);
            }
            Answer::Done(reported) => {
                let output = self.keep_output(&place, reported)?;
                let summary = Some(&*reported.summary).filter(|text| !text.trim().is_empty());
                self.emit(closed);
                self.produce(&place, summary.unwrap_or(NO_SUMMARY), Some(output));
            }
            Answer::Fail(error) => {
                let origin =
                    if ticket.work == Work::Agent { Origin::Work } else { Origin::Definition };
                self.emit(closed);
                self.fault(&place, origin, error, overflow(error));
            }
            Answer::Skip { reason, by_user } => {
                self.emit(closed);
                self.skip_as_told(&place, reason, ticket.judges && !(*by_user && ticket.asks));
            }
            Answer::Go if !exec && (ticket.work == Work::ExecGate || place.needs_approval()) => {
                return Err(Error::NeedsExec);
            }
            Answer::Go => {
                self.emit(closed);
                if ticket.work == Work::Gate {
                    self.emit(Event::Cleared(ticket.at.clone()));
                }
            }
            Answer::Pause => {
                self.emit(closed);
                self.halt(&ticket.at, HaltCause::Pause, "paused by the user");
            }
        }
        if exec && !matches!(self.grant, Grant::Everything) {
            self.grant = Grant::Only(ticket.commands.into_iter().collect());
        }
        Ok(())
    }

    fn keep_output(&self, place: &Place, reported: &Reported) -> Result<Output> {
        let bytes = reported.bytes();
        if bytes.len() > limits::OUTPUT_BYTES {
            return Err(Error::OutputTooLarge);
        }
        let form = match &place.step.modifiers.output {
            Some(schema) => form_under(schema, bytes, Form::Prose)
                .map_err(|reasons| Error::BrokenContract { reasons })?,
            None => Form::Prose,
        };
        let items =
            reported.items.as_ref().map(|items| ItemList::keep(self.store, items)).transpose()?;
        Ok(Output { blob: Blob::keep(self.store, bytes)?, form, items })
    }

    fn skip_as_told(&mut self, place: &Place<'a>, reason: &str, is_by_condition: bool) {
        let modifiers = &place.step.modifiers;
        let Some(condition) = modifiers.condition.as_ref().filter(|_| is_by_condition) else {
            return self.skip_by_user(place, reason, overflow(reason));
        };
        let condition = condition.preview(&self.view().guard_values(place));
        let why = Some(text::head(reason, DETAIL_BYTES).into());
        self.skip_by_guard(
            place,
            &format!("Condition not met: \"{}\"", condition.trim()),
            why,
            modifiers.otherwise_stop,
        );
    }
}

impl Reported {
    fn bytes(&self) -> &[u8] {
        self.output.as_deref().unwrap_or(self.summary.as_bytes())
    }
}
