//! One random run: first anything that users and commands may do, then good will until it ends.

mod jobs;
mod resume;
mod work;

use std::collections::BTreeMap;
use std::rc::Rc;

use fastrand::Rng;
use pipeline_helper::definition::{Mode, Pipeline};
use pipeline_helper::engine::{
    Effects, Ending, Engine, Event, Grant, Job, Resumption, Settings, View,
};
use pipeline_helper::error::Result;

use super::copies::Copies;
use super::generate::Generator;
use super::oracle::Oracle;
use super::sketch::Sketch;
use crate::support::{checked, started};

const MOST_MOVES_TO_END: usize = 20_000;

type Tally = BTreeMap<&'static str, u64>;

/// What one call of the helper may start, and the jobs that the user saw for it.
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
    running: BTreeMap<u32, (Job, Permit)>,
    /// None in a conversation.
    standing_grant: Option<Grant>,
    /// How many of a hundred moves go wrong.
    trouble: u32,
    /// How many of a hundred moves change files.
    churn: u32,
    /// What goes wrong with the agents, and for how many more starts.
    outage: (u32, u32),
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
        standing_grant: None,
        trouble: 0,
        churn: 0,
        outage: (0, 0),
        rng,
        tally,
    };
    case.standing_grant = case.any_standing_grant();
    case.run_to_the_end();
    if case.sketch.has_cache() {
        case.copies.renew();
        case.churn = 100;
        case.user_writes();
        case.oracle.renew();
        case.run_to_the_end();
    }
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
        for told in self.story.iter().take(1500) {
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

    fn any_standing_grant(&mut self) -> Option<Grant> {
        match self.rng.u32(..8) {
            0 => Some(Grant::Everything),
            1 | 2 => Some(Grant::Alone),
            _ => None,
        }
    }

    fn call(
        &mut self,
        permit: &mut Permit,
        dead: &[u32],
        act: &dyn Fn(&mut Engine) -> Result<()>,
    ) -> Result<Effects> {
        if let Some(grant) = &self.standing_grant {
            permit.grant = grant.clone();
        }
        let checkout = &self.oracle.project.checkout;
        self.copies.has_changes = !self.oracle.witness.is_untouched();
        let effects = self.copies.call(&self.pipeline, checkout, dead, &mut permit.grant, act)?;
        self.story.push(Told::Events(effects.events.clone()));
        Ok(effects)
    }

    fn check(&mut self, Effects { events, jobs, .. }: Effects, permit: &Permit) {
        let shown = self.standing_grant.is_none().then_some(&*permit.shown);
        self.oracle.is_alone = permit.grant.is_alone();
        self.oracle.check(&self.sketch, &events, &jobs, shown);
        self.count_events(&events);
        self.running.extend(jobs.into_iter().map(|job| (job.ticket, (job, permit.clone()))));
        let state = &self.copies.live;
        assert_eq!((&state.tickets, state.ending), (&self.oracle.open, self.oracle.ending));
        assert_eq!(!state.halts.is_empty(), self.oracle.is_halted, "whether the run is halted");
        let jobs = state.tickets.iter().filter(|(_, ticket)| ticket.is_job());
        assert!(jobs.map(|(number, _)| number).eq(self.running.keys()), "a ticket has no job");
    }

    fn start(&mut self) {
        let mut start = started(&self.pipeline);
        start.mode = [Some(Mode::Auto), Some(Mode::Confirm), None, None, None][self.rng.usize(..5)];
        let max_tokens = (self.rng.u32(..5) == 0).then(|| self.rng.u64(1..100));
        let settings =
            Settings { max_tokens, is_fresh: self.rng.u32(..8) == 0, ..Settings::default() };
        self.oracle.started(start.mode.map(|mode| mode == Mode::Confirm), &settings);
        self.tell("start", format!("{:?} {:?} {max_tokens:?}", start.mode, self.standing_grant));
        let mut permit = Permit::default();
        let effects = self.call(&mut permit, &[], &|engine| {
            engine.emit(Event::Started(start.clone()));
            engine.configure(settings.clone());
            Ok(())
        });
        self.check(effects.unwrap(), &permit);
    }

    fn run_to_the_end(&mut self) {
        (self.trouble, self.churn) = (self.rng.u32(3..40), self.rng.u32(..80).saturating_sub(20));
        self.start();
        for _ in 0..self.rng.usize(..80) {
            self.any_move();
        }
        (self.trouble, self.churn) = (0, 0);
        for moves in 0.. {
            assert!(moves < MOST_MOVES_TO_END, "the run does not end");
            match self.oracle.ending {
                Some(_) => break,
                None if self.oracle.open.is_empty() => self.resume(Resumption::Skip, false),
                None => self.work(),
            }
        }
        self.count(self.copies.live.status().word());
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
}
