//! Commands: what the host must start, and what their results mean.

use super::advance::Flow;
use super::output::{Form, LOST};
use super::place::{Place, locate};
use super::settle::{DETAIL_BYTES, NO_SUMMARY};
use super::{Address, Blob, Engine, Event, Grant, HaltCause, Origin, Output, Ticket, View, Work};
use crate::definition::Command;
use crate::expr::to_text;
use crate::limits;
use crate::text::{duration, one_line, uncoloured};

#[derive(Debug)]
pub struct Job {
    pub ticket: u32,
    pub at: Address,
    pub command: String,
    pub env: Vec<(String, String)>,
    /// To be given one after the other.
    pub stdin: Vec<Blob>,
    pub timeout_ms: Option<u64>,
}

#[derive(Debug)]
pub struct JobResult {
    pub exit: Exit,
    pub stdout: Blob,
    pub stderr: Blob,
    /// Something still held stdout open when we stopped reading.
    pub is_cut: bool,
}

#[derive(Debug, PartialEq)]
pub enum Exit {
    Status(i32),
    Signal(i32),
    TimedOut {
        ms: u64,
    },
    NotStarted(String),
    /// The helper was told to stop, and stopped the command.
    Interrupted,
    /// It was still waiting out its delay, and never started.
    Withdrawn,
}

const INTERRUPTED: &str = "interrupted before it finished; it may have had part of its effect";
const BROKEN_PIPE: &str = "exit status 141 (a command wrote to a pipe whose reader, such as `head` or \
    `grep -q`, had stopped; save its output to a file first)";

impl Exit {
    pub fn describe(&self) -> String {
        match self {
            Self::Status(141) => BROKEN_PIPE.into(),
            Self::Status(status) => format!("exit status {status}"),
            Self::Signal(signal) => format!("killed by signal {signal}"),
            Self::TimedOut { ms: ms @ ..1000 } => format!("timed out after {ms}ms"),
            Self::TimedOut { ms } => format!("timed out after {}", duration(*ms)),
            Self::NotStarted(why) => format!("could not start: {why}"),
            Self::Interrupted => INTERRUPTED.into(),
            Self::Withdrawn => "withdrawn before it started".into(),
        }
    }
}

impl<'a> View<'a> {
    fn environment(&self, place: &'a Place<'a>) -> Result<Vec<(String, String)>, String> {
        let values = self.values(place);
        let mut env = vec![("PIPELINE_RUN".to_owned(), self.state.start.run.clone())];
        for param in &place.list.file.params {
            env.push((param.variable(), values.argument(param).map_err(|why| why.to_string())?));
        }
        if let Some(item) = values.item() {
            env.push(("ITEM".into(), to_text(item?)));
        }
        for (name, template) in &place.step.modifiers.env {
            env.push((
                name.clone(),
                values.text(template).map_err(|why| format!("env.{name}: {why}"))?,
            ));
        }
        match env
            .iter()
            .find(|(_, value)| value.len() > limits::VARIABLE_BYTES || value.contains('\0'))
        {
            Some((name, _)) => Err(format!(
                "${name} has a NUL byte or is past the limit of {} bytes; pass it on stdin with `input`",
                limits::VARIABLE_BYTES
            )),
            None => Ok(env),
        }
    }

    /// The variables that the step's commands would get now; none if it is too early to say.
    pub fn variables(&self, at: &Address) -> Vec<(String, String)> {
        self.locate(at).and_then(|place| self.environment(&place).ok()).unwrap_or_default()
    }

    fn stdin(&self, place: &'a Place<'a>) -> Result<Vec<Blob>, String> {
        let values = self.values(place);
        let blobs = place.step.modifiers.inputs.iter().map(|name| match values.output(name) {
            Ok(output) if output.blob.is_lost(self.store) => {
                Err(format!("input: the output of `{name}` {LOST}"))
            }
            Ok(output) => Ok(output.blob.clone()),
            Err(why) => Err(format!("input: {why}")),
        });
        blobs.collect()
    }

    /// The error of a command that failed, and the end of what it printed.
    pub fn failure_of(&self, result: &JobResult) -> (String, Option<String>) {
        let streams = [&result.stdout, &result.stderr].into_iter().filter(|blob| blob.size() > 0);
        let budget = DETAIL_BYTES / streams.clone().count().max(1);
        let ends: Vec<_> = streams.filter_map(|blob| blob.tail(self.store, budget).ok()).collect();
        let detail = ends.iter().map(|end| end.trim_end()).collect::<Vec<_>>().join("\n");
        let detail = uncoloured(&detail);
        let last = detail.lines().rfind(|line| line.contains(char::is_alphanumeric));
        let error = match last.map(|line| line.trim_matches(['=', ' '])) {
            Some(last) => format!("{}: {}", result.exit.describe(), one_line(last, 160)),
            None => result.exit.describe(),
        };
        (error, Some(detail).filter(|detail| !detail.trim().is_empty()))
    }
}

impl<'a> Engine<'a> {
    pub(super) fn start_job(
        &mut self,
        place: &Place<'a>,
        work: Work,
        command: &Command,
    ) -> Option<Flow> {
        let view = self.view();
        let stdin = if work == Work::Run { view.stdin(place) } else { Ok(Vec::new()) };
        let (stdin, env) = match stdin.and_then(|stdin| Ok((stdin, view.environment(place)?))) {
            Ok(values) => values,
            Err(why) => {
                self.fault(place, Origin::Definition, &why, None);
                return None;
            }
        };
        self.renew_cleanup(place);
        let at = place.address.clone();
        let is_granted = match &self.grant {
            Grant::Nothing => false,
            Grant::Only(ids) => ids.contains(&command.id),
            Grant::Everything => true,
        };
        if is_granted {
            let ticket = self.issue(Ticket::new(at.clone(), work));
            let (command, timeout_ms) = (command.text.clone(), place.step.modifiers.timeout_ms);
            self.effects.jobs.push(Job { ticket, at, command, env, stdin, timeout_ms });
        } else {
            self.walk.ungranted.push((at, work));
        }
        Some(Flow::Waiting)
    }

    /// For work whose process is gone and left no result. Only `--retry` runs it again.
    pub fn interrupt(&mut self, number: u32) {
        if let Some(ticket) = self.state.tickets.get(&number).cloned() {
            self.emit(Event::Closed { number, digest: None });
            let what = if ticket.work == Work::Verify { "verify was " } else { "" };
            self.halt(&ticket.at, HaltCause::Interruption, &format!("{what}{INTERRUPTED}"));
        }
    }

    pub fn finish_job(&mut self, number: u32, result: JobResult) {
        if result.exit == Exit::Interrupted {
            return self.interrupt(number);
        }
        let Some(ticket) = self.state.tickets.get(&number).cloned() else { return };
        let Some(place) = locate(self.pipeline, &ticket.at) else { return };
        self.emit(Event::Closed { number, digest: None });
        let failure = (result.exit != Exit::Status(0)).then(|| self.view().failure_of(&result));
        if ticket.work == Work::Verify {
            return match (failure, result.exit) {
                (None, _) => self.emit(Event::Verified(ticket.at)),
                (Some((error, _)), Exit::Status(126 | 127) | Exit::NotStarted(_)) => {
                    self.halt(
                        &ticket.at,
                        HaltCause::Interruption,
                        &format!("verify cannot run: {error}"),
                    );
                }
                (Some((error, detail)), _) => {
                    self.fault(&place, Origin::Check, &format!("verify failed: {error}"), detail);
                }
            };
        }
        let output = Some(Output { blob: result.stdout, form: Form::Stdout, items: None });
        if let Some((error, detail)) = failure {
            self.produce(&place, "", output);
            self.emit(Event::Logged { at: ticket.at, stderr: result.stderr });
            return self.fault(&place, Origin::Work, &error, detail);
        }
        // What a command prints may be secret, so it stays out of the summary.
        self.produce_under_contract(&place, NO_SUMMARY, output);
        if result.stderr.size() > 0 {
            self.emit(Event::Logged { at: ticket.at, stderr: result.stderr });
        }
    }
}
