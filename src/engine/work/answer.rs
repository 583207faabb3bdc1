//! What an agent or the user may say to a ticket, and what follows from it.

use std::borrow::Cow;
use std::rc::Rc;

use serde_json::Value;

use super::outcome::{self, NO_SUMMARY, overflow};
use super::{file_limits, guard, outside, question, review};
use crate::definition::Worker;
use crate::engine::record::item_list::Lines;
use crate::engine::record::output::Form;
use crate::engine::walk::items;
use crate::engine::walk::place::Place;
use crate::engine::{Blob, Consent, Engine, Event, Grant, HaltCause, Origin, Output, Ticket, Work};
use crate::error::{Error, Result};
use crate::limits;

/// Before the words of a `blocked` answer, in its step's error.
pub const BLOCKED: &str = "blocked: ";

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    Done(Reported),
    Fail(String),
    /// It cannot be done as asked.
    Blocked(String),
    /// `by_user` tells the user's Skip from a false condition, where an action has both.
    Skip {
        reason: String,
        by_user: bool,
    },
    Go,
    Revise(String),
    Pause,
}

#[derive(Clone, Debug, Default, PartialEq)]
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
            Self::Blocked(_) => "blocked",
            Self::Skip { .. } => "skip",
            Self::Go => "go",
            Self::Revise(_) => "revise",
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
            Self::Done(reported) => {
                add(reported.summary.as_bytes());
                add(reported.bytes());
                reported.items.iter().flatten().for_each(|item| add(item.to_string().as_bytes()));
            }
            Self::Fail(text)
            | Self::Blocked(text)
            | Self::Revise(text)
            | Self::Skip { reason: text, .. } => {
                add(text.as_bytes());
            }
            Self::Go | Self::Pause => {}
        }
        hasher.finalize()
    }
}

impl Reported {
    fn bytes(&self) -> &[u8] {
        self.output.as_deref().unwrap_or(self.summary.as_bytes())
    }

    fn listed(&self) -> Result<Option<Lines>> {
        self.items.as_deref().map(Lines::of).transpose().map_err(|why| Error::BadItems { why })
    }
}

/// An answer that came in a call. One that is refused leaves the ticket open.
pub fn accept(engine: &mut Engine, number: u32, answer: &Answer, consent: Consent) -> Result<()> {
    let unknown =
        || Error::UnknownTicket { ticket: format!("{}.{number}", engine.state.start.run) };
    let ticket = engine.state.tickets.get(&number).filter(|ticket| !ticket.is_job());
    let ticket = ticket.cloned().ok_or_else(unknown)?;
    let place = engine.locate(&ticket.at).ok_or_else(unknown)?;
    let offered = ticket.verbs(place.step);
    if !offered.contains(&answer.verb()) {
        return Err(Error::WrongAnswer { answer: answer.verb(), offered });
    }
    let is_approval = ticket.work == Work::Gate && ticket.asks && place.needs_approval();
    if matches!(answer, Answer::Go)
        && !consent.exec
        && (is_approval || ticket.work == Work::ExecGate)
    {
        return Err(Error::NeedsExec);
    }
    if !matches!(answer, Answer::Pause) {
        outside::admit_at_answer(engine, ticket.work, consent)?;
    }
    // A Yes to what is no longer as it was shown opens nothing, and the question comes again.
    let is_void = matches!(answer, Answer::Go)
        && ticket.question.is_some()
        && !question::pose(engine, &place, ticket.work).differences.is_empty();
    let closed = engine.effects.events.len();
    if !is_void {
        apply(engine, &ticket, &place, answer)?;
    }
    if !is_void && matches!(answer, Answer::Go) && (is_approval || ticket.work == Work::Review) {
        let is_review = ticket.work == Work::Review;
        engine.emit(Event::Approved { at: ticket.at.clone(), route: consent.route, is_review });
    }
    engine.emit(Event::Closed { number, digest: Some(answer.digest()) });
    engine.effects.events[closed..].rotate_right(1);
    if consent.exec && matches!(engine.grant, Grant::Nothing | Grant::Only(_)) {
        engine.grant = Grant::Only(ticket.commands.into_iter().collect());
    }
    Ok(())
}

/// If it fails, it has emitted nothing.
pub fn apply<'a>(
    engine: &mut Engine<'a>,
    ticket: &Ticket,
    place: &Rc<Place<'a>>,
    answer: &Answer,
) -> Result<()> {
    let at = ticket.at.clone();
    let unchecked = match answer {
        Answer::Skip { .. } if ticket.work == Work::Agent || ticket.is_judgement() => {
            file_limits::any_breach(engine, place)
        }
        Answer::Done(_) | Answer::Go if ticket.is_judgement() => {
            file_limits::breach_before_items(engine.view(), place)
        }
        _ => None,
    };
    if let Some(breach) = unchecked {
        return Err(Error::LeavesBreach { breach: breach.describe() });
    }
    match answer {
        Answer::Done(reported) if ticket.work == Work::Items => {
            let in_text = || Lines::of_array(&String::from_utf8_lossy(reported.bytes()));
            let lines = match reported.listed()? {
                Some(lines) => lines,
                None => in_text().map_err(|why| Error::BadItems { why })?.ok_or(Error::NoList)?,
            };
            items::accept(engine, place, lines.keep(engine.store)?);
        }
        Answer::Done(reported) => {
            let reported = &*chosen(place, reported)?;
            let output = keep_output(engine, place, reported)?;
            let summary = Some(&*reported.summary).filter(|text| !text.trim().is_empty());
            outcome::produce(engine, place, summary.unwrap_or(NO_SUMMARY), Some(output));
        }
        Answer::Fail(error) => {
            let origin = if ticket.work == Work::Agent { Origin::Work } else { Origin::Definition };
            let error = with_any_breach(engine, place, error);
            outcome::fault(engine, place, origin, &error, overflow(engine, &error));
        }
        Answer::Blocked(why) => {
            let why = with_any_breach(engine, place, why);
            let error = format!("{BLOCKED}{why}");
            outcome::fault(engine, place, Origin::Blocked, &error, overflow(engine, &why));
        }
        Answer::Skip { reason, by_user } if ticket.judges && !(*by_user && ticket.asks) => {
            guard::refuse_by_condition(engine, place, reason);
        }
        Answer::Skip { reason, .. } => {
            outcome::skip_by_user(engine, place, reason, overflow(engine, reason))
        }
        Answer::Go if ticket.work == Work::Gate => {
            let is_unasked =
                !ticket.asks && place.guard(engine.state, engine.state.nodes.get(&at)).asks;
            engine.emit(if is_unasked { Event::Judged(at) } else { Event::Cleared(at) });
        }
        Answer::Go => {}
        Answer::Revise(words) if words.trim().is_empty() => return Err(Error::NoWords),
        Answer::Revise(words) => {
            let words = engine.store.secrets().mask(words).into();
            review::revise(engine, at, words);
        }
        Answer::Pause => outcome::halt(engine, &at, HaltCause::Pause, "paused by the user"),
    }
    Ok(())
}

/// Work that has failed is not checked, so its error is the only place to tell of a broken limit.
fn with_any_breach(engine: &Engine, place: &Place, error: &str) -> String {
    match file_limits::any_breach(engine, place) {
        Some(breach) => format!("{}; {error}", breach.describe()),
        None => error.into(),
    }
}

/// The user's words to an `ask`, which must be one of its choices if it has any.
fn chosen<'r>(place: &Place, reported: &'r Reported) -> Result<Cow<'r, Reported>> {
    if place.step.body.worker() != Worker::User {
        return Ok(Cow::Borrowed(reported));
    }
    let choices = place.step.assignment().map_or_default(|question| question.choices);
    let words = String::from_utf8_lossy(reported.bytes());
    if words.trim().is_empty() {
        return Err(Error::NoWords);
    }
    if choices.is_empty() {
        return Ok(Cow::Borrowed(reported));
    }
    let exact = choices.iter().find(|choice| *choice == words.trim());
    let choice = exact.or_else(|| {
        choices.iter().find(|choice| choice.to_lowercase() == words.trim().to_lowercase())
    });
    let choice = choice.ok_or_else(|| Error::NotAChoice { choices: choices.into() })?;
    Ok(Cow::Owned(Reported { summary: choice.clone(), ..Reported::default() }))
}

fn keep_output(engine: &Engine, place: &Place, reported: &Reported) -> Result<Output> {
    let bytes = reported.bytes();
    if bytes.len() > limits::OUTPUT_BYTES {
        return Err(Error::OutputTooLarge);
    }
    let form = match &place.step.modifiers.output {
        Some(schema) => outcome::form_under(schema, bytes, Form::Prose)
            .map_err(|reasons| Error::BrokenContract { reasons })?,
        // The user's lines are items as a command's are, with no agent to be asked.
        None if place.step.body.worker() == Worker::User => Form::Stdout,
        None => Form::Prose,
    };
    let items = reported.listed()?.map(|lines| lines.keep(engine.store)).transpose()?;
    let blob = if place.is_read() {
        Blob::keep(engine.store, bytes)?
    } else {
        let mut masker = engine.store.secrets().masker();
        let mut masked = masker.push(bytes).into_owned();
        masked.extend(masker.finish());
        Blob::keep(engine.store, &masked)?
    };
    Ok(Output { blob, form, items })
}
