//! The answers to a ticket.

use std::ffi::OsString;

use clap::Args;

use super::lookup::parse_ticket;
use super::reply::drive;
use super::reply::position;
use super::response::{CallResult, Refusal};
use super::{Call, read_stdin};
use crate::drive::{Crew, Driver};
use crate::engine::{Answer, Consent, Event, Grant, Reported, Route};
use crate::error::{Error, Result};
use crate::limits;
use crate::render::Shown;
use crate::render::reply::Reply;
use crate::store::{Run, Runs};

#[derive(Args)]
pub struct Answering {
    /// From the action's NEXT line, such as k7f2x.3
    pub ticket: String,
    /// Ask no more per-step questions until the run halts
    #[arg(long)]
    pub auto: bool,
    /// Go on with the branch and the files as they are now; needs --exec
    #[arg(long)]
    pub accept_changes: bool,
    /// Added by `hook pre-tool` to a call that the user is asked about
    #[arg(long, hide = true)]
    pub receipt: Option<String>,
}

#[derive(Args)]
pub struct Done {
    #[command(flatten)]
    pub to: Answering,
    /// The result in one line
    #[arg(allow_hyphen_values = true, value_parser = free_text)]
    pub summary: Option<String>,
    /// What later steps get; - is standard input [default: the summary]
    #[arg(long, value_name = "TEXT|-", allow_hyphen_values = true)]
    pub output: Option<OsString>,
    /// One item for a later `foreach`; repeat it for each
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub item: Vec<String>,
}

/// Text may start with a hyphen, but a mistyped flag must not be recorded as a result.
pub fn free_text(text: &str) -> Result<String, &'static str> {
    let is_flag = text.strip_prefix("--").is_some_and(|rest| {
        rest.starts_with(|c: char| c.is_ascii_alphabetic())
            && !rest.split('=').next().unwrap_or(rest).contains(' ')
    });
    if is_flag { Err("text must not look like an option") } else { Ok(text.into()) }
}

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

pub fn done(call: &Call, args: Done) -> CallResult {
    let output = match args.output {
        Some(dash) if dash == "-" => Some(read_stdin(limits::OUTPUT_BYTES)?),
        text => text.map(OsString::into_encoded_bytes),
    };
    let items = (!args.item.is_empty()).then(|| args.item.into_iter().map(Into::into).collect());
    answer(
        call,
        &args.to,
        &Answer::Done(Reported { summary: args.summary.unwrap_or_default(), output, items }),
    )
}

pub fn answer(call: &Call, to: &Answering, answer: &Answer) -> CallResult {
    let (id, number) = parse_ticket(&to.ticket)?;
    let runs = Runs::with_run(id).ok_or_else(|| Error::RunNotFound { name: id.into() })?;
    let mut driver = Driver::new(runs.open(id)?, Grant::Nothing, Crew::default());
    let route = match &to.receipt {
        Some(receipt) if driver.run.folder().has_issued(receipt, number) => Route::Host,
        _ => Route::Agent,
    };
    let consent = Consent { exec: call.exec, accepts_changes: to.accept_changes, route };
    let Err(error) = driver.answer(number, answer, consent, to.auto) else {
        return drive(call, driver, Vec::new(), false);
    };
    let run = &mut driver.run;
    run.publish();
    let (error, shown) = match error {
        Error::UnknownTicket { ticket } => (objection(run, number, answer, ticket)?, Shown::All),
        // The agent has just read the action, so it is only named.
        error => (Some(error), Shown::Only(Vec::new())),
    };
    drop(run.look()?);
    let position = Reply { shown, briefs: false, ..position(run) }.render(call.format);
    match error {
        Some(error) => Err(Refusal { context: Some(position), ..error.into() }),
        None => Ok(position.into()),
    }
}
