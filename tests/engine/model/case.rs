//! One random run: first anything that users and commands may do, then good will until it ends.

use std::collections::BTreeMap;
use std::rc::Rc;

use fastrand::Rng;
use pipeline_helper::definition::{Mode, Pipeline};
use pipeline_helper::engine::{
    Answer, Blob, Effects, Ending, Engine, Event, Exit, Grant, JobResult, Owner, Rehearsal,
    Reported, Resumption, View, Work,
};
use pipeline_helper::error::{Error, Result};

use super::copies::Copies;
use super::generate::Generator;
use super::oracle::Oracle;
use super::sketch::Sketch;
use crate::support::{checked, done, started};

const MOST_MOVES_TO_END: usize = 20_000;
const OUTPUTS: [&str; 5] = ["[1, 2]", "[\"x\", \"y\", \"z\"]", "[]", "x\ny\n", ""];

type Tally = BTreeMap<&'static str, u64>;

/// What one call of the helper may start, and the commands that the user saw for it.
#[derive(Clone, Default)]
struct Permit {
    grant: Grant,
    shown: Vec<String>,
}

struct Case<'t> {
    seed: u64,
    rng: Rng,
    generator: Generator,
    sketch: Sketch,
    pipeline: Rc<Pipeline>,
    copies: Copies,
    oracle: Oracle,
    running: BTreeMap<u32, Permit>,
    is_headless: bool,
    /// How many of a hundred moves go wrong.
    trouble: u32,
    story: Vec<Told>,
    tally: &'t mut Tally,
}

enum Told {
    File(Sketch),
    Move(String),
    Events(Vec<Event>),
}

pub fn play(seed: u64, tally: &mut Tally) {
    let mut rng = Rng::with_seed(seed);
    let mut generator = Generator::new(rng.fork());
    let sketch = generator.sketch();
    let mut case = Case {
        seed,
        generator,
        pipeline: load(&sketch),
        story: vec![Told::File(sketch.clone())],
        sketch,
        copies: Copies::new(),
        oracle: Oracle::default(),
        running: BTreeMap::new(),
        is_headless: rng.u32(..4) == 0,
        trouble: rng.u32(3..40),
        rng,
        tally,
    };
    case.start();
    for _ in 0..case.rng.usize(..80) {
        case.any_move();
    }
    case.trouble = 0;
    for moves in 0.. {
        assert!(moves < MOST_MOVES_TO_END, "the run does not end");
        match case.oracle.ending {
            Some(_) => break,
            None if case.oracle.open.is_empty() => case.resume(Resumption::Skip, false),
            None => case.work(),
        }
    }
    case.count(case.copies.live.status().word());
}

fn load(sketch: &Sketch) -> Rc<Pipeline> {
    let plan = sketch.plan();
    checked(&plan).unwrap_or_else(|errors| panic!("{errors}{plan:?}"))
}

impl Drop for Case<'_> {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            return;
        }
        for told in self.story.iter().take(600) {
            match told {
                Told::File(sketch) => sketch.plan().0.values().for_each(|text| println!("{text}")),
                Told::Move(text) => println!("> {text}"),
                Told::Events(events) => events.iter().for_each(|event| println!("    {event:?}")),
            }
        }
        println!("To repeat: MODEL_SEED={} MODEL_CASES=1", self.seed);
    }
}

impl Case<'_> {
    fn count(&mut self, what: &'static str) {
        *self.tally.entry(what).or_default() += 1;
    }

    fn tell(&mut self, kind: &'static str, detail: String) {
        self.count(kind);
        self.story.push(Told::Move(format!("{kind} {detail}")));
    }

    fn goes_wrong(&mut self) -> bool {
        self.rng.u32(..100) < self.trouble
    }

    fn view(&self) -> View<'_> {
        View { pipeline: &self.pipeline, state: &self.copies.live, store: &self.copies.store }
    }

    fn call(
        &mut self,
        permit: &mut Permit,
        act: &dyn Fn(&mut Engine) -> Result<()>,
    ) -> Result<Effects> {
        if self.is_headless {
            permit.grant = Grant::Everything;
        }
        let effects = self.copies.call(&self.pipeline, &mut permit.grant, act)?;
        self.story.push(Told::Events(effects.events.clone()));
        Ok(effects)
    }

    fn check(&mut self, effects: &Effects, permit: &Permit) {
        let shown = Some(&*permit.shown).filter(|_| !self.is_headless);
        self.oracle.check(&self.sketch, &effects.events, &effects.jobs, shown);
        self.running.extend(effects.jobs.iter().map(|job| (job.ticket, permit.clone())));
        let state = &self.copies.live;
        assert_eq!((&state.tickets, state.ending), (&self.oracle.open, self.oracle.ending));
        assert_eq!(!state.halts.is_empty(), self.oracle.is_halted, "whether the run is halted");
        let commands = state.tickets.iter().filter(|(_, ticket)| ticket.work.is_command());
        assert!(commands.map(|(number, _)| number).eq(self.running.keys()), "a ticket has no job");
    }

    fn start(&mut self) {
        let mut start = started(&self.pipeline);
        start.mode = [Some(Mode::Auto), Some(Mode::Confirm), None, None, None][self.rng.usize(..5)];
        self.oracle.confirms = start.mode.map(|mode| mode == Mode::Confirm);
        let mut permit = Permit::default();
        let effects = self.call(&mut permit, &|engine| {
            engine.emit(Event::Started(start.clone()));
            Ok(())
        });
        self.check(&effects.unwrap(), &permit);
    }

    fn any_move(&mut self) {
        if self.oracle.ending == Some(Ending::Cancelled) {
            return;
        }
        if !self.oracle.open.is_empty() && self.rng.u32(..25) > 0 {
            return if self.rng.u32(..20) == 0 { self.stale_answer() } else { self.work() };
        }
        let how = match self.rng.u32(..20) {
            0 => return self.abort(),
            1..11 => Resumption::Retry,
            11..16 => Resumption::Skip,
            _ => Resumption::From(String::new()),
        };
        let edits = self.rng.u32(..3) == 0;
        self.resume(how, edits);
    }

    fn work(&mut self) {
        let (number, ticket) = self.rng.choice(&self.oracle.open).unwrap();
        if ticket.work.is_command() { self.finish_jobs(*number) } else { self.answer(*number) }
    }

    /// A ticket that is used, void, a command's, or not given out yet.
    fn stale_answer(&mut self) {
        let number = self.rng.u32(..self.copies.live.last_ticket + 2);
        if self.oracle.open.get(&number).is_none_or(|ticket| ticket.work.is_command()) {
            let answer = self.any_answer();
            self.tell("stale answer", format!("{number}"));
            let refusal = self.call(&mut Permit::default(), &|engine| {
                engine.answer(number, &answer, crate::support::consent(true))
            });
            assert!(matches!(refusal, Err(Error::UnknownTicket { .. })));
        }
    }

    fn any_answer(&mut self) -> Answer {
        match self.rng.u32(..10) {
            0..4 => Answer::Fail("it broke".into()),
            4..7 => Answer::Skip { reason: "no need".into(), by_user: self.rng.bool() },
            7 => Answer::Pause,
            8 => Answer::Go,
            _ => Answer::Done(Reported { items: Some(vec!["x".into()]), ..Reported::default() }),
        }
    }

    fn answer(&mut self, number: u32) {
        let ticket = self.oracle.open[&number].clone();
        let action = self.view().action(number, 1000).unwrap();
        let is_gate = matches!(ticket.work, Work::Gate | Work::ExecGate);
        let answer = match is_gate {
            _ if self.goes_wrong() => self.any_answer(),
            true => Answer::Go,
            false => done(self.rng.choice(OUTPUTS).unwrap()),
        };
        let (exec, waives) = (action.needs_exec != self.goes_wrong(), self.rng.u32(..20) == 0);
        self.tell("answer", format!("{number} {} exec={exec} auto={waives}", answer.verb()));
        let shown = if exec { crate::support::listed(action) } else { Vec::new() };
        let mut permit = Permit { shown, ..Permit::default() };
        let effects = self.call(&mut permit, &|engine| {
            engine.answer(number, &answer, crate::support::consent(exec))?;
            if waives {
                engine.waive();
            }
            Ok(())
        });
        let step = self.sketch.levels(ticket.at.as_str()).pop().unwrap().step;
        let is_acceptable = match &answer {
            Answer::Go => {
                let is_approval = ticket.asks && step.confirm == Some(true);
                is_gate && (exec || (ticket.work == Work::Gate && !is_approval))
            }
            Answer::Done(Reported { output, items, .. }) => {
                let is_array = output.as_ref().is_some_and(|output| output.starts_with(b"["));
                match ticket.work {
                    Work::Items => is_array || items.is_some(),
                    _ => !is_gate && (is_array || !step.contract),
                }
            }
            Answer::Fail(_) => !is_gate || ticket.judges,
            Answer::Skip { .. } => ticket.judges || ticket.asks,
            Answer::Pause => true,
            Answer::Blocked(_) => ticket.work == Work::Agent,
            Answer::Revise(_) => ticket.work == Work::Review,
        };
        assert_eq!(effects.is_ok(), is_acceptable, "whether the answer is accepted");
        let Ok(effects) = effects else { return self.count("refused answer") };
        self.oracle.answered(&self.sketch, number, &answer);
        self.oracle.is_waived |= waives;
        self.check(&effects, &permit);
    }

    /// This command ends, and maybe others in the same instant.
    fn finish_jobs(&mut self, first: u32) {
        let mut permit = self.running[&first].clone();
        let mut ends = Vec::new();
        for number in self.running.keys().copied().collect::<Vec<_>>() {
            if number == first || self.rng.u32(..3) == 0 {
                let kind = if self.goes_wrong() { self.rng.u32(1..10) } else { 0 };
                ends.push((number, kind, self.rng.choice(OUTPUTS).unwrap()));
            }
        }
        self.rng.shuffle(&mut ends);
        for (number, kind, _) in &ends {
            self.tell("command result", format!("{number} {:?}", exit(*kind)));
            self.running.remove(number);
            self.oracle.exited(*number, &exit(*kind));
        }
        let effects = self.call(&mut permit, &|engine| {
            for (number, kind, stdout) in &ends {
                let (stdout, stderr) = (Blob::Text((*stdout).into()), Blob::Text("noise".into()));
                engine.finish_job(
                    *number,
                    JobResult { exit: exit(*kind), stdout, stderr, is_cut: false },
                );
            }
            Ok(())
        });
        self.check(&effects.unwrap(), &permit);
    }

    /// The helper is killed, and its commands with it. A later call finds them dead.
    fn kill(&mut self) {
        let dead: Vec<_> = std::mem::take(&mut self.running).into_keys().collect();
        if dead.is_empty() {
            return;
        }
        self.tell("kill", format!("{dead:?}"));
        dead.iter().for_each(|number| self.oracle.exited(*number, &Exit::Interrupted));
        let mut permit = Permit::default();
        let effects = self.call(&mut permit, &|engine| {
            dead.iter().for_each(|number| engine.interrupt(*number));
            Ok(())
        });
        self.check(&effects.unwrap(), &permit);
    }

    /// With `--exec`, a resume may start what its screen lists, and after an edit that is nothing.
    fn permit_after(&mut self, old: &Rc<Pipeline>) -> Permit {
        if self.rng.bool() || !Rc::ptr_eq(old, &self.pipeline) {
            return Permit::default();
        }
        let retry = |engine: &mut Engine| engine.resume(&Resumption::Retry, Owner::default());
        let Ok(rehearsal) = Rehearsal::of(self.view(), None, retry) else {
            return Permit::default();
        };
        Permit {
            grant: Grant::Only(rehearsal.listed_ids().into_iter().collect()),
            shown: rehearsal.release(self.view()).jobs.into_iter().map(|job| job.text).collect(),
        }
    }

    fn resume(&mut self, mut how: Resumption, edits: bool) {
        self.kill();
        let (old, old_sketch) = (self.pipeline.clone(), self.sketch.clone());
        if edits {
            self.sketch = self.generator.edit(&old_sketch);
            self.pipeline = load(&self.sketch);
        }
        if let Resumption::From(step) = &mut how {
            let (at, _) = self.rng.choice(self.sketch.addresses()).unwrap();
            *step = at;
            // The oracle forgets the inside of a finished group that gains a loop, and may lose it again.
            if self.copies.whole.nodes.contains_key(step.as_str()) && !self.oracle.knows(step) {
                how = Resumption::Retry;
            }
        }
        let (how, mut permit) = (&how, self.permit_after(&old));
        let owner = Owner { ppid: self.rng.u32(..2), ..Owner::default() };
        let params = self.copies.live.start.params.clone();
        let (told, whole) = (self.story.len(), self.copies.whole.clone());
        self.tell("resume", format!("{how:?}"));
        self.story.extend(edits.then(|| Told::File(self.sketch.clone())));
        let effects = self.call(&mut permit, &|engine| {
            if edits {
                engine.take_edit(&old, Blob::Lost, params.clone());
            }
            if let Resumption::From(step) = how {
                engine.unfold(&whole, step);
            }
            engine.resume(how, owner.clone())
        });
        let Ok(effects) = effects else {
            let is_due =
                self.oracle.is_halted || self.oracle.ending == Some(Ending::CompletedWithFailures);
            assert!(!is_due || matches!(how, Resumption::From(_)), "the resume is refused");
            (self.pipeline, self.sketch) = (old, old_sketch);
            self.story.truncate(told);
            return self.count("refused resume");
        };
        if edits {
            self.count("edit");
            self.oracle.edited(&old_sketch, &self.sketch);
        }
        self.oracle.resumed(how);
        if let Resumption::From(from) = how {
            self.oracle.check_from(&self.sketch, from, &effects.events);
        }
        self.check(&effects, &permit);
    }

    fn abort(&mut self) {
        self.kill();
        self.tell("abort", String::new());
        let mut permit = self.permit_after(&self.pipeline.clone());
        let effects = self.call(&mut permit, &|engine| engine.cancel(Owner::default()));
        assert_eq!(effects.is_err(), self.oracle.ending == Some(Ending::Completed));
        if let Ok(effects) = effects {
            self.oracle.cancelled(&self.sketch);
            self.check(&effects, &permit);
        }
    }
}

fn exit(kind: u32) -> Exit {
    match kind {
        0 => Exit::Status(0),
        1 => Exit::Interrupted,
        2 => Exit::Status(127),
        3 => Exit::NotStarted("no shell".into()),
        4 => Exit::TimedOut { ms: 5000 },
        5 => Exit::Signal(9),
        _ => Exit::Status(1),
    }
}
