//! The answers to a ticket.

use std::ffi::OsString;

use super::args::{Answering, Done};
use super::lookup::parse_ticket;
use super::response::{CallResult, Refusal};
use super::{Call, read_stdin};
use crate::drive::{Crew, Driver};
use crate::engine::{Answer, Consent, Event, Grant, Reported, Route};
use crate::error::{Error, Result};
use crate::limits;
use crate::render::Shown;
use crate::render::layout::Section;
use crate::store::{Run, Runs};

/// Why a ticket that is not open refuses this answer; None if it already has that very answer.
fn objection(run: &Run, number: u32, answer: &Answer, ticket: String) -> Result<Option<Error>> {
    let mut closed = None;
    run.each_event(|event, _| match event {
        Event::Closed { number: other, digest } if *other == number => closed = *digest,
        _ => {}
    })?;
    Ok(match closed {
        Some(digest) if digest == answer.digest() => None,
        Some(_) => Some(Error::UsedTicket { ticket }),
        None if (1..=run.state().last_ticket).contains(&number) => {
            Some(Error::VoidTicket { ticket })
        }
        None => Some(Error::UnknownTicket { ticket }),
    })
}

impl Call {
    pub fn done(&self, args: Done) -> CallResult {
        let output = match args.output {
            Some(dash) if dash == "-" => Some(read_stdin(limits::OUTPUT_BYTES)?),
            text => text.map(OsString::into_encoded_bytes),
        };
        let items =
            (!args.item.is_empty()).then(|| args.item.into_iter().map(Into::into).collect());
        self.answer(
            &args.to,
            &Answer::Done(Reported { summary: args.summary.unwrap_or_default(), output, items }),
        )
    }

    pub fn answer(&self, to: &Answering, answer: &Answer) -> CallResult {
        let (id, number) = parse_ticket(&to.ticket)?;
        let runs = Runs::with_run(id).ok_or_else(|| Error::RunNotFound { name: id.into() })?;
        let mut driver = Driver::new(runs.open(id)?, Grant::Nothing, Crew::default());
        let route = match &to.receipt {
            Some(receipt) if driver.run.folder().has_issued(receipt, number) => Route::Host,
            _ => Route::Agent,
        };
        let consent = Consent { exec: self.exec, accepts_changes: to.accept_changes, route };
        let Err(error) = driver.answer(number, answer, consent, to.auto) else {
            return self.drive(driver, Vec::new(), false);
        };
        let run = &mut driver.run;
        run.publish();
        let (error, shown) = match error {
            Error::UnknownTicket { ticket } => {
                (objection(run, number, answer, ticket)?, Shown::All)
            }
            // The agent has just read the action, so it is only named.
            error => (Some(error), Shown::Only(Vec::new())),
        };
        drop(run.look()?);
        let position = self.render(run, Vec::new(), Section::default(), shown, false);
        match error {
            Some(error) => Err(Refusal { context: Some(position), ..error.into() }),
            None => Ok(position.into()),
        }
    }
}
