//! A run in memory, driven as the host drives one.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::io::{self, Cursor, Read, Write};
use std::rc::Rc;

use pipeline_helper::definition::{Arguments, Library, Pipeline, Plan, check};
use pipeline_helper::engine::{
    Action, Address, AgentResult, Answer, Blob, Consent, Effects, Engine, Event, Exit, Grant, Job,
    JobResult, Notice, Owner, Reported, Resumption, Reusable, Said, Standing, Start, State, Store,
    TakeUp, Task, Usage, View, Work,
};
use pipeline_helper::error::Result;
use pipeline_helper::secrets::Secrets;
use serde_json::Value;

use crate::checkout::Checkout;

/// The same bytes get the same name, so two copies of a run can be compared.
#[derive(Default)]
pub struct Memory {
    files: RefCell<Vec<Rc<[u8]>>>,
    ids: RefCell<HashMap<Rc<[u8]>, usize>>,
    pub is_wiped: Cell<bool>,
    pub reusable: HashMap<String, Option<Reusable>>,
}

impl Store for Memory {
    fn scratch(&self) -> String {
        "scratch".into()
    }

    fn secrets(&self) -> &Secrets {
        pipeline_helper::exec::secrets()
    }

    fn recall(&self, key: &str) -> Option<Reusable> {
        self.reusable.get(key).cloned().flatten()
    }

    fn read(&self, file: u64, _size: u64, from: u64) -> io::Result<Box<dyn Read>> {
        if self.is_wiped.get() {
            return Err(io::ErrorKind::NotFound.into());
        }
        let mut reader = Cursor::new(self.files.borrow()[file as usize].clone());
        reader.set_position(from);
        Ok(Box::new(reader))
    }

    fn write(&self, fill: &mut dyn FnMut(&mut dyn Write) -> io::Result<()>) -> Result<Blob> {
        let mut bytes = Vec::new();
        fill(&mut bytes).unwrap();
        let (mut files, size) = (self.files.borrow_mut(), bytes.len() as u64);
        let bytes = Rc::<[u8]>::from(bytes);
        let id = *self.ids.borrow_mut().entry(bytes.clone()).or_insert_with(|| {
            files.push(bytes);
            files.len() - 1
        });
        Ok(Blob::File { id: id as u64, size })
    }

    fn path(&self, _: &Blob) -> String {
        "whole.txt".into()
    }
}

/// The pipeline `main` among these files, or the codes and messages of its errors.
pub fn checked(plan: &Plan) -> Result<Rc<Pipeline>, String> {
    let checked = check(plan.source("main").unwrap(), plan);
    checked.pipeline.ok_or_else(|| {
        let invalid = checked.files.iter().filter(|file| !file.is_valid());
        let diagnostics = invalid.flat_map(|file| &file.diagnostics);
        let problems = diagnostics.filter(|found| found.code != "missing-description");
        problems.map(|found| format!("{}: {}\n", found.code, found.message)).collect()
    })
}

/// Files parted by `--- NAME`; the first is `main`. Each is in `mode: auto` unless it says otherwise.
pub fn files(yaml: &str) -> Plan {
    let yaml = format!("main\n{yaml}");
    let files = yaml.split("--- ").map(|file| {
        let (name, text) = file.split_once('\n').unwrap();
        let first = text.lines().find(|line| !line.trim().is_empty()).unwrap();
        let indent = &first[..first.len() - first.trim_start().len()];
        let mode = if text.contains("mode:") { "" } else { "mode: auto" };
        let top = format!("{indent}name: {name}\n{indent}description: d\n{indent}{mode}\n");
        (name.to_owned(), top + text)
    });
    Plan(files.collect())
}

pub fn started(pipeline: &Pipeline) -> Start {
    let params = pipeline.bind(&Arguments::new()).unwrap();
    Start { run: "r1".into(), pipeline: "main".into(), params, ..Start::default() }
}

pub fn done(output: &str) -> Answer {
    Answer::Done(Reported { summary: "ok".into(), output: Some(output.into()), items: None })
}

pub fn consent(exec: bool) -> Consent {
    Consent { exec, ..Consent::default() }
}

pub fn take_up(how: Resumption) -> TakeUp<'static> {
    TakeUp { how, consent: consent(true), ..TakeUp::default() }
}

pub fn command(job: &Job) -> &str {
    let Task::Command { text, .. } = &job.task else { panic!("{job:?} is no command") };
    text
}

/// What an answer with `--exec` may start.
pub fn listed(action: Action) -> Vec<String> {
    action.job_list.jobs.into_iter().map(|job| job.text).collect()
}

pub fn result(store: &Memory, exit: Exit, stdout: &[u8]) -> JobResult {
    JobResult {
        exit,
        stdout: Blob::keep(store, stdout).unwrap(),
        stderr: Blob::Text("".into()),
        is_cut: false,
    }
}

pub struct Run {
    pub pipeline: Rc<Pipeline>,
    pub state: State,
    pub store: Memory,
    pub checkout: Checkout,
    pub jobs: Vec<Job>,
    /// Of the last call.
    pub notices: Vec<Notice>,
    pub events: Vec<Event>,
    /// In a conversation, it lasts only while the jobs of one call do.
    grant: Grant,
}

impl Run {
    /// A run that may start any command.
    pub fn start(yaml: &str) -> Self {
        Self::start_with(yaml, Grant::Everything, |_| {})
    }

    /// A run whose commands wait for `--exec`.
    pub fn in_conversation(yaml: &str) -> Self {
        Self::start_with(yaml, Grant::Nothing, |_| {})
    }

    /// A new run of the same pipeline in the same project.
    pub fn start_again(&mut self) -> &mut Self {
        let start = Start { run: "r2".into(), ..self.state.start.clone() };
        (self.state, self.jobs) = Default::default();
        self.act(|engine| engine.emit(Event::Started(start)))
    }

    /// Whoever has the turn changes a file.
    pub fn edits(&mut self, path: &str) -> &mut Self {
        self.checkout.edit(path);
        self
    }

    pub fn start_with(yaml: &str, grant: Grant, adjust: impl FnOnce(&mut Start)) -> Self {
        let pipeline = checked(&files(yaml)).unwrap_or_else(|errors| panic!("{errors}"));
        let mut start = started(&pipeline);
        adjust(&mut start);
        let (state, store, checkout, jobs, notices, events) = Default::default();
        let mut run = Self { pipeline, state, store, checkout, jobs, notices, events, grant };
        run.act(|engine| engine.emit(Event::Started(start)));
        run
    }

    /// One call of the helper. Its clock stands still, since no order may depend on it.
    pub fn change(&mut self, act: impl FnOnce(&mut Engine) -> Result<()>) -> Result<&mut Self> {
        let mut engine = Engine::new(&self.pipeline, &mut self.state, &self.store, 0);
        engine.grant = self.grant.clone();
        engine.watch(&self.checkout, &[]);
        act(&mut engine)?;
        engine.advance()?;
        self.grant = engine.grant.clone();
        let Effects { jobs, notices, events, reusable } = engine.into_effects();
        self.store.reusable.extend(reusable);
        (self.notices, self.events) = (notices, events);
        self.jobs.extend(jobs);
        if self.jobs.is_empty() && matches!(self.grant, Grant::Only(_)) {
            self.grant = Grant::Nothing;
        }
        Ok(self)
    }

    pub fn act(&mut self, act: impl FnOnce(&mut Engine)) -> &mut Self {
        let changed = self.change(|engine| {
            act(engine);
            Ok(())
        });
        changed.unwrap()
    }

    pub fn view(&self) -> View<'_> {
        View { pipeline: &self.pipeline, state: &self.state, store: &self.store }
    }

    /// What is open, as `a, run b, verify c, gate d, exec e, items f`; or else the run's state.
    pub fn position(&self) -> String {
        let open = self.state.tickets.values().map(|ticket| {
            let kind = match ticket.work {
                Work::Agent => "",
                Work::Items => "items ",
                Work::Gate => "gate ",
                Work::ExecGate => "exec ",
                Work::Run => "run ",
                Work::Verify => "verify ",
                Work::Ask => "ask ",
                Work::Review => "review ",
                Work::Recheck => "recheck ",
                Work::Undo => "undo ",
            };
            format!("{kind}{}", ticket.at)
        });
        let open = open.collect::<Vec<_>>().join(", ");
        if open.is_empty() { self.state.status().word().into() } else { open }
    }

    #[track_caller]
    pub fn is_at(&mut self, position: &str) -> &mut Self {
        assert_eq!(self.position(), position);
        self
    }

    #[track_caller]
    pub fn ticket(&self, at: &str) -> u32 {
        let found = self.state.tickets.iter().find(|(_, ticket)| ticket.at.as_str() == at);
        let Some((number, _)) = found else { panic!("`{at}` is not open: {}", self.position()) };
        *number
    }

    #[track_caller]
    pub fn action(&self, at: &str) -> Action {
        Action::of(self.view(), self.ticket(at), 3000).unwrap()
    }

    #[track_caller]
    pub fn job(&self, at: &str) -> &Job {
        let number = self.ticket(at);
        self.jobs.iter().find(|job| job.ticket == number).unwrap()
    }

    pub fn variable(&self, at: &str, name: &str) -> Option<&str> {
        self.job(at).env.iter().find(|(key, _)| key == name).map(|(_, value)| &**value)
    }

    pub fn stdin(&self, at: &str) -> Vec<u8> {
        let Task::Command { stdin, .. } = &self.job(at).task else { panic!("no command") };
        stdin.iter().flat_map(|blob| blob.bytes(&self.store).unwrap()).collect()
    }

    /// With `--exec` if the action spells its answer so.
    #[track_caller]
    pub fn answer(&mut self, at: &str, answer: &Answer) -> &mut Self {
        if self.state.tickets[&self.ticket(at)].is_delegated {
            return self.says(at, Said::Verdict(answer.clone()), Usage::default());
        }
        let Action { number, needs_exec, .. } = self.action(at);
        self.change(|engine| engine.answer(number, answer, consent(needs_exec))).unwrap()
    }

    /// The agent that the helper started ends.
    #[track_caller]
    pub fn says(&mut self, at: &str, said: Said, usage: Usage) -> &mut Self {
        let (number, transcript) = (self.ticket(at), Blob::Text(String::new()));
        self.jobs.retain(|job| job.ticket != number);
        let result = AgentResult { said, usage, transcript };
        self.change(|engine| engine.finish_agent(number, result)).unwrap()
    }

    #[track_caller]
    pub fn undoes(&mut self, at: &str) -> &mut Self {
        let Task::Undo { changes, .. } = &self.job(at).task else { panic!("no undo") };
        let (number, changes) = (self.ticket(at), changes.clone());
        let result = self.checkout.undo(&changes);
        self.jobs.retain(|job| job.ticket != number);
        self.act(|engine| engine.finish_undo(number, Ok(result)))
    }

    #[track_caller]
    pub fn refusal(&mut self, at: &str, answer: &Answer) -> String {
        let (number, before) = (self.ticket(at), self.state.clone());
        let refusal = self.change(|engine| engine.answer(number, answer, consent(false))).err();
        assert_eq!(self.state, before);
        refusal.expect("the answer was accepted").to_string()
    }

    /// Ends the agent's work or the command at this address, as a success.
    #[track_caller]
    pub fn gives(&mut self, at: &str, output: &str) -> &mut Self {
        match self.state.tickets[&self.ticket(at)].work.is_command() {
            true => self.exits(at, Exit::Status(0), output.as_bytes()),
            false => self.answer(at, &done(output)),
        }
    }

    #[track_caller]
    pub fn done(&mut self, at: &str) -> &mut Self {
        self.gives(at, at)
    }

    #[track_caller]
    pub fn fail(&mut self, at: &str) -> &mut Self {
        match self.state.tickets[&self.ticket(at)].work.is_command() {
            true => self.exits(at, Exit::Status(1), b"it broke"),
            false => self.answer(at, &Answer::Fail("it broke".into())),
        }
    }

    #[track_caller]
    pub fn exits(&mut self, at: &str, exit: Exit, stdout: &[u8]) -> &mut Self {
        let (number, result) = (self.ticket(at), result(&self.store, exit, stdout));
        self.jobs.retain(|job| job.ticket != number);
        self.act(|engine| engine.finish_job(number, result))
    }

    #[track_caller]
    pub fn go(&mut self, at: &str) -> &mut Self {
        self.answer(at, &Answer::Go)
    }

    #[track_caller]
    pub fn skip(&mut self, at: &str) -> &mut Self {
        self.answer(at, &Answer::Skip { reason: "no need".into(), by_user: false })
    }

    #[track_caller]
    pub fn pause(&mut self, at: &str) -> &mut Self {
        self.answer(at, &Answer::Pause)
    }

    pub fn resume(&mut self, how: Resumption) -> Result<&mut Self> {
        self.change(|engine| engine.resume(&take_up(how)))
    }

    #[track_caller]
    pub fn retry(&mut self) -> &mut Self {
        self.resume(Resumption::Retry).unwrap()
    }

    #[track_caller]
    pub fn resume_skipping(&mut self) -> &mut Self {
        self.resume(Resumption::Skip).unwrap()
    }

    #[track_caller]
    pub fn resume_from(&mut self, step: &str) -> &mut Self {
        self.resume(Resumption::From(step.into())).unwrap()
    }

    #[track_caller]
    pub fn abort(&mut self) -> &mut Self {
        self.change(|engine| engine.cancel(Owner::default())).unwrap()
    }

    /// `resume --retry`, after the file has become this.
    #[track_caller]
    pub fn retry_edited(&mut self, yaml: &str) -> &mut Self {
        self.resume_edited(&Resumption::Retry, yaml)
    }

    #[track_caller]
    pub fn resume_edited(&mut self, how: &Resumption, yaml: &str) -> &mut Self {
        let old = std::mem::replace(&mut self.pipeline, checked(&files(yaml)).unwrap());
        let params = self.state.start.params.clone();
        let resumed = self.change(|engine| {
            engine.take_edit(&old, Blob::Lost, params);
            engine.resume(&take_up(how.clone()))
        });
        resumed.unwrap()
    }

    pub fn standing(&self, at: &str) -> Standing {
        self.state.standing(&at.into())
    }

    #[track_caller]
    pub fn error(&self, at: &str) -> String {
        let Standing::Failed(error) = self.standing(at) else { panic!("{:?}", self.standing(at)) };
        error
    }

    #[track_caller]
    pub fn reason(&self, at: &str) -> String {
        let Standing::Skipped(why) = self.standing(at) else { panic!("{:?}", self.standing(at)) };
        why
    }

    #[track_caller]
    pub fn output(&self, at: &str) -> Value {
        self.state.nodes[&Address::from(at)].value().unwrap().value(&self.store).unwrap()
    }
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in `{text}`");
}
