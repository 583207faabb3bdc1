//! Holds each event against the rules, knowing only the sketch and what the test itself has done.

use std::collections::{BTreeMap, BTreeSet};

use pipeline_helper::engine::{
    Answer, Ending, Event, Exit, HaltCause, Job, Origin, Outcome, Resumption, Ticket, Work,
};

use super::ledger::{End, Entry, Excuse, Ledger, addresses, continues, precedes};
use super::sketch::{Body, Items, Level, Sketch, When, is_within};

#[derive(Default)]
pub struct Oracle {
    ledger: Ledger,
    pub open: BTreeMap<u32, Ticket>,
    last_ticket: u32,
    /// From `--auto` or `--confirm` at the start.
    pub confirms: Option<bool>,
    pub is_waived: bool,
    pub is_halted: bool,
    pub is_cancelled: bool,
    pub ending: Option<Ending>,
    is_edited: bool,
    call: Call,
}

/// What holds for the length of one call.
#[derive(Default)]
struct Call {
    resumption: Option<Resumption>,
    /// Steps that gained or lost their `foreach`, and groups that became a piece of work.
    reshaped: BTreeSet<String>,
    /// The user cancelled the cleanup too.
    drops_cleanup: bool,
}

/// What the test did.
impl Oracle {
    pub fn answered(&mut self, sketch: &Sketch, number: u32, answer: &Answer) {
        let ticket = self.open.remove(&number).unwrap();
        let levels = sketch.levels(ticket.at.as_str());
        let is_asked_next = !ticket.asks && self.guard(&levels).1;
        let sees_a_failure = self.ledger.sees_a_failure(&levels);
        let entry = self.ledger.entry(ticket.at.as_str());
        match (answer, ticket.work) {
            (Answer::Pause, _) => self.is_halted = true,
            (Answer::Go, Work::Gate) if is_asked_next => entry.is_judged = true,
            (Answer::Go, Work::Gate) => {
                (entry.is_past_guard, entry.is_approved) = (true, ticket.asks)
            }
            (Answer::Done(_), Work::Agent) => (entry.is_past_guard, entry.is_worked) = (true, true),
            (Answer::Fail(_), _) => (entry.is_past_guard, entry.has_fault) = (true, true),
            (Answer::Skip { by_user, .. }, _) => {
                let is_judged = ticket.judges && !(ticket.asks && *by_user);
                entry.excuse = Some(if is_judged { Excuse::Guard } else { Excuse::User });
                entry.is_lost = is_judged && sees_a_failure;
            }
            _ => {}
        }
    }

    pub fn exited(&mut self, number: u32, exit: &Exit) {
        let ticket = self.open.remove(&number).unwrap();
        let entry = self.ledger.entry(ticket.at.as_str());
        match (exit, ticket.work) {
            (Exit::Status(0), Work::Run) => entry.is_worked = true,
            (Exit::Status(0), _) => entry.is_verified = true,
            (Exit::Interrupted, _) => (self.is_halted, entry.is_cut_off) = (true, true),
            (Exit::Status(127) | Exit::NotStarted(_), Work::Verify) => {
                (self.is_halted, entry.is_unchecked) = (true, true)
            }
            _ => entry.has_fault = true,
        }
    }

    pub fn edited(&mut self, old: &Sketch, new: &Sketch) {
        let is_loop = |sketch: &Sketch, at| sketch.levels(at).last().unwrap().is_loop();
        let moves = self.ledger.carry_over(old, new);
        let known = moves.iter().filter(|(_, to)| self.ledger.0.contains_key(*to));
        let is_leaf = |sketch: &Sketch, at| sketch.levels(at).last().unwrap().step.is_leaf();
        let reshaped = known.filter(|(from, to)| {
            is_loop(old, from) != is_loop(new, to) || (!is_leaf(old, from) && is_leaf(new, to))
        });
        self.call.reshaped = reshaped.map(|(_, to)| to.clone()).collect();
        self.ledger.0.values_mut().for_each(|entry| entry.is_approved = false);
        self.is_edited = true;
    }

    pub fn resumed(&mut self, how: &Resumption) {
        self.call.resumption = Some(how.clone());
        self.take_over();
        for entry in self.ledger.0.values_mut() {
            entry.is_unchecked = false;
            entry.is_old = entry.end.is_some();
            entry.is_approved &= self.is_cancelled;
            entry.is_cut_off &= *how == Resumption::Skip;
        }
    }

    pub fn cancelled(&mut self, sketch: &Sketch) {
        let cleanup = addresses("", &sketch.0[0].finally);
        self.call.drops_cleanup =
            self.is_cancelled || cleanup.iter().any(|at| self.ledger.0.contains_key(at));
        self.is_cancelled = true;
        self.take_over();
    }

    pub fn knows(&self, at: &str) -> bool {
        self.ledger.0.contains_key(at)
    }

    fn take_over(&mut self) {
        (self.open, self.is_halted, self.is_waived, self.ending) = Default::default();
    }
}

/// What the engine did.
impl Oracle {
    /// `shown` are the commands that the user has let this call start.
    pub fn check(
        &mut self,
        sketch: &Sketch,
        events: &[Event],
        jobs: &[Job],
        shown: Option<&[String]>,
    ) {
        events.iter().for_each(|event| self.check_event(sketch, event));
        for job in jobs {
            let kind = if self.open[&job.ticket].work == Work::Run { "run" } else { "verify" };
            assert_eq!(
                crate::support::command(job),
                sketch.levels(job.at.as_str()).last().unwrap().step.command(kind)
            );
            assert!(
                shown.is_none_or(|shown| shown
                    .iter()
                    .any(|text| text == crate::support::command(job))),
                "not granted: {job:?}"
            );
        }
        let is_alive = self.ending.is_some() || self.is_halted || !self.open.is_empty();
        assert!(is_alive, "the run waits for nothing");
        self.call = Call::default();
    }

    fn check_event(&mut self, sketch: &Sketch, event: &Event) {
        match event {
            Event::Begun(at) => self.begun(sketch, &sketch.levels(at.as_str())),
            Event::Listed { at, items } => {
                let entry = self.ledger.entry(at.as_str());
                assert_eq!(entry.items.replace(items.count), None, "{at} is listed twice");
                if let Some(Items::List(count)) =
                    sketch.levels(at.as_str()).pop().unwrap().step.foreach
                {
                    assert_eq!(items.count, count);
                }
            }
            Event::Opened { number, ticket } => {
                assert!(*number > self.last_ticket, "ticket {number} is used again");
                self.opened(sketch, &sketch.levels(ticket.at.as_str()), ticket);
                self.last_ticket = *number;
                self.open.insert(*number, ticket.clone());
            }
            Event::Closed { number, .. } => {
                let withdrawn = self.open.remove(number);
                assert!(withdrawn.is_none_or(|ticket| ticket.work == Work::ExecGate));
            }
            Event::Produced { at, .. } => self.ledger.entry(at.as_str()).is_past_guard = true,
            Event::Faulted { at, origin, .. } => self.faulted(&sketch.levels(at.as_str()), *origin),
            Event::Retried(at) => self.retried(sketch.levels(at.as_str()).last().unwrap()),
            Event::Finished { at, outcome, .. } => {
                self.finished(sketch, &sketch.levels(at.as_str()), *outcome)
            }
            Event::Halted(halt) if halt.cause == HaltCause::Failure => {
                let at = halt.at.as_str();
                let halts = self.ledger.entry(at).is_failure() && !continues(&sketch.levels(at));
                assert!(halts && !self.is_cancelled, "{at} is no reason to halt");
                self.is_halted = true;
            }
            Event::Reset(at) => self.reset(sketch, &sketch.levels(at.as_str())),
            Event::Reopened(at) | Event::Reentered(at) => {
                assert!(self.call.resumption.is_some(), "{at} is reopened unasked");
                let is_fresh = matches!(event, Event::Reopened(_));
                assert!(!is_fresh || self.call.resumption != Some(Resumption::Skip));
                let entry = self.ledger.entry(at.as_str());
                entry.begin_attempt(if is_fresh { 0 } else { entry.retries });
            }
            Event::Refreshed(at) => {
                assert!(
                    self.is_edited && self.call.resumption.is_some(),
                    "{at} is refreshed unasked"
                );
                let entry = self.ledger.entry(at.as_str());
                entry.retries = 0;
                entry.is_verified &= entry.end.is_some();
            }
            Event::Ended(ending) => self.ended(sketch, *ending),
            _ => {}
        }
    }

    fn has_open_inside(&self, scope: &str) -> bool {
        let mut work = self.open.values().filter(|ticket| ticket.work != Work::ExecGate);
        work.any(|ticket| is_within(ticket.at.as_str(), scope))
    }

    /// Whether the last level has a condition to be judged, and a question to be asked.
    fn guard(&self, levels: &[Level]) -> (bool, bool) {
        let level = levels.last().unwrap();
        let entry = &self.ledger.0[&level.whole];
        let by_file = levels.iter().any(|level| level.file.confirms);
        let is_silenced = levels.iter().any(|level| level.step.confirm == Some(false))
            || levels[..levels.len() - 1].iter().any(Level::is_item);
        let has_question = self.confirms.unwrap_or(by_file) && !self.is_waived && !is_silenced;
        let needs_approval = level.step.confirm == Some(true) && !entry.is_approved;
        (
            level.step.condition && !entry.is_past_guard && !entry.is_judged,
            needs_approval || (has_question && !entry.is_past_guard),
        )
    }

    /// All that must hold for anything to start at the last level.
    fn may_start(&mut self, sketch: &Sketch, levels: &[Level]) {
        let at = &levels.last().unwrap().at;
        assert!(!self.is_halted && self.ending.is_none(), "{at} starts in a halted run");
        let cleans_up_after = |scope: &str| {
            levels.iter().any(|level| level.in_finally && is_within(&level.parent, scope))
        };
        assert!(!self.is_cancelled || cleans_up_after(""), "{at} starts in a cancelled run");
        let doomed = self.ledger.doomed(sketch, false, self.is_cancelled);
        for scope in doomed.iter().filter(|scope| *scope != at && is_within(at, scope)) {
            assert!(cleans_up_after(scope), "{at} starts after a halting failure in {scope}");
        }
        for (depth, level) in levels.iter().enumerate() {
            let is_cleanup = levels[depth + 1..].iter().any(|inner| inner.in_finally);
            assert!(is_cleanup || !self.ledger.is_after_a_stop(level), "{at} follows a stop");
            if !(is_cleanup && self.is_cancelled) {
                self.keeps_order(sketch, &levels[..=depth]);
            }
            if level.whole == *at {
                continue;
            }
            let entry = &self.ledger.0[&level.whole];
            assert_eq!((entry.end, entry.excuse), (None, None), "{at} starts in {}", level.whole);
            let is_exempt = is_cleanup && entry.is_past_guard && self.is_cancelled;
            let guard = self.guard(&levels[..=depth]);
            assert!(
                guard == (false, false) || is_exempt,
                "{at} is past the gate of {}",
                level.whole
            );
            self.ledger.entry(&level.whole).is_past_guard = true;
        }
    }

    fn keeps_order(&self, sketch: &Sketch, levels: &[Level]) {
        let level @ Level { at, .. } = levels.last().unwrap();
        for earlier in addresses(&level.parent, level.earlier).iter().filter(|_| !level.in_parallel)
        {
            assert!(self.ledger.end(earlier).is_some(), "{at} overtakes {earlier}");
        }
        if level.in_finally {
            let steps = addresses(&level.parent, &level.file.steps);
            let is_cut_short = self.is_cancelled
                || levels.iter().any(|outer| self.ledger.is_after_a_stop(outer))
                || self
                    .ledger
                    .doomed(sketch, true, false)
                    .iter()
                    .any(|scope| is_within(&level.parent, scope));
            assert!(self.ledger.are_over(&steps) || is_cut_short, "{at} cleans up too early");
            assert!(
                !steps.iter().any(|step| self.has_open_inside(step)),
                "{at} cleans up too early"
            );
        }
    }

    fn keeps_width(&self, levels: &[Level]) {
        let busy = |scope: &str, separator: char| {
            let inside = self.open.values().filter(|ticket| ticket.work != Work::ExecGate);
            let inside =
                inside.map(|ticket| ticket.at.as_str()).chain([&*levels.last().unwrap().at]);
            let rests = inside.filter_map(|at| at.strip_prefix(scope)?.strip_prefix(separator));
            rests.filter_map(|rest| rest.split(['/', '[']).next()).collect::<BTreeSet<_>>().len()
        };
        for Level { step, whole, at, .. } in levels {
            assert!(busy(whole, '[') <= step.concurrency.unwrap_or(1), "{whole} is too wide");
            let stated = step.concurrency.filter(|_| step.foreach.is_none());
            let width = if step.body == Body::Parallel { stated.unwrap_or(4) } else { 1 };
            assert!(busy(at, '/') <= width, "{at} is too wide");
        }
    }

    fn begun(&mut self, sketch: &Sketch, levels: &[Level]) {
        let level = levels.last().unwrap();
        self.may_start(sketch, levels);
        let mut entry = Entry::default();
        if !level.is_item() {
            match self.ledger.excuse(levels) {
                Ok(excuse) => entry.excuse = excuse,
                Err(()) => entry.has_fault = true,
            }
            entry.is_lost = match (entry.excuse, &level.step.when) {
                (Some(Excuse::Guard), Some(When::Status(name, _))) => {
                    self.ledger.is_unmet(levels, name)
                }
                (excuse, _) => excuse == Some(Excuse::Dependency),
            };
        }
        assert!(
            self.ledger.0.insert(level.at.clone(), entry).is_none(),
            "{} begins twice",
            level.at
        );
    }

    fn opened(&mut self, sketch: &Sketch, levels: &[Level], ticket: &Ticket) {
        let level @ Level { at, step, .. } = levels.last().unwrap();
        self.may_start(sketch, levels);
        if ticket.work == Work::ExecGate {
            return assert!(self.open.values().all(|other| other.work != Work::ExecGate));
        }
        assert!(!self.has_open_inside(at), "{at} is open twice");
        self.keeps_width(levels);
        let entry = self.ledger.entry(at).clone();
        assert!(entry.end.is_none() && entry.excuse.is_none() && !entry.has_fault, "{at} is over");
        assert!(!entry.is_cut_off, "{at} was cut off, and runs again unasked");
        let guard = if level.is_item() { (false, false) } else { self.guard(levels) };
        match ticket.work {
            Work::Verify => {
                let is_ready =
                    entry.is_worked || self.ledger.are_over(&self.ledger.parts(sketch, level).0);
                assert!(
                    step.verify && !entry.is_verified && is_ready,
                    "{at} is not to be verified"
                );
            }
            Work::Items => assert!(!guard.0 && entry.items.is_none()),
            Work::Gate if level.is_loop() && entry.items.is_none() => {
                assert!(guard.0 && ticket.judges && !ticket.asks, "{at} asks before it has items")
            }
            // A group that an edit put around work under way has not had its question.
            Work::Gate if self.is_edited && guard == (false, false) && !step.is_leaf() => {
                assert!(ticket.asks && !ticket.judges)
            }
            _ => assert_eq!((ticket.judges, ticket.asks), guard, "the guard of {at}"),
        }
        if matches!(ticket.work, Work::Agent | Work::Run) {
            assert!(!entry.is_worked, "{at} is done again");
            assert!(
                step.confirm != Some(true) || !ticket.asks,
                "{at} is given out before its approval"
            );
            let files = levels.iter().filter(|level| level.is_top_of_file && !level.in_finally);
            let is_cleanup = levels.iter().any(|level| level.in_finally);
            for cleanup in files.flat_map(|level| addresses(&level.parent, &level.file.finally)) {
                let is_stale = self.ledger.0.contains_key(&cleanup);
                assert!(!is_stale || is_cleanup, "{cleanup} will not clean up after {at}");
            }
        }
    }

    fn faulted(&mut self, levels: &[Level], origin: Origin) {
        let level @ Level { at, step, .. } = levels.last().unwrap();
        let has_failure_inside = self.ledger.has_failure_inside(at);
        let entry = self.ledger.entry(at);
        let has_cause = match origin {
            Origin::Blocked => false,
            _ if entry.is_cut_off || entry.is_unchecked => self.is_cancelled,
            Origin::Work => false,
            Origin::Child => has_failure_inside,
            Origin::Check => step.contract || step.until_attempt > Some(entry.retries + 1),
            Origin::Definition => step.input.is_some() || step.env.is_some() || level.is_loop(),
        };
        assert!(has_cause || entry.has_fault, "{at} fails for no reason");
        (entry.has_fault, entry.is_past_guard) = (true, true);
        entry.is_hopeless = origin == Origin::Definition;
    }

    fn retried(&mut self, level: &Level) {
        let at = &level.at;
        assert!(!self.has_open_inside(at), "{at} starts over while it has work open");
        let entry = self.ledger.entry(at);
        assert!(
            entry.has_fault && !entry.is_hopeless && entry.retries + 1 < level.attempts(),
            "{at} has no next attempt"
        );
        entry.begin_attempt(entry.retries + 1);
        self.ledger.forget_inside(at);
    }

    fn finished(&mut self, sketch: &Sketch, levels: &[Level], outcome: Outcome) {
        let level @ Level { at, step, .. } = levels.last().unwrap();
        let mut entry = self.ledger.entry(at).clone();
        assert!(!self.has_open_inside(at), "{at} ends while it has work open");
        let mut stops = self.ledger.holds_a_stop(sketch, level);
        let is_waved = self.call.resumption == Some(Resumption::Skip);
        assert!(entry.end.is_none() || (entry.is_failure() && is_waved), "{at} ends twice");
        let end = match outcome {
            Outcome::Completed => {
                self.completed(sketch, level, stops);
                End::Completed
            }
            Outcome::Failed { .. } => {
                assert!(
                    entry.has_fault && (entry.is_hopeless || entry.retries + 1 >= level.attempts()),
                    "{at} gives up early"
                );
                End::Failed { expected: step.continues == Some(true) && !level.is_item() }
            }
            Outcome::Skipped { blocked, provisional } => {
                let may_be_empty = level.is_loop() && !matches!(step.foreach, Some(Items::List(_)));
                let unasked =
                    may_be_empty.then_some(Excuse::NoItems).filter(|_| entry.items.is_none());
                let is_waved = is_waved || entry.is_cut_off;
                let excuse = entry.excuse.or(unasked).or(is_waved.then_some(Excuse::User));
                stops = step.stops && excuse == Some(Excuse::Guard);
                if let (Some(Excuse::NoItems), Some(Items::Step(name) | Items::Expression(name))) =
                    (excuse, &step.foreach)
                {
                    entry.is_lost = self.ledger.is_unmet(levels, name);
                }
                // The user's Skip may fall on a loop that has no items yet.
                entry.is_lost &= blocked || !is_waved;
                assert_eq!(blocked, entry.is_lost, "whether a failure made {at} skip");
                entry.is_provisional = provisional;
                End::Skipped(excuse.unwrap_or_else(|| panic!("{at} is skipped for no reason")))
            }
        };
        *self.ledger.entry(at) = Entry { end: Some(end), stops, ..entry };
        let halts = end == (End::Failed { expected: false }) && !continues(levels);
        self.is_halted |=
            halts && !self.is_cancelled && self.ledger.catcher(levels, false).is_none();
    }

    fn completed(&mut self, sketch: &Sketch, level: &Level, stops: bool) {
        let Level { at, step, .. } = level;
        let entry = &self.ledger.0[at];
        assert!(!entry.has_fault && entry.excuse.is_none(), "{at} is reported better than it went");
        assert!(!self.ledger.has_failure_inside(at), "{at} hides a failure");
        if step.is_leaf() && !level.is_loop() {
            assert!(entry.is_worked || entry.is_verified, "{at} was never done");
        } else if !entry.is_worked {
            let (parts, cleanup) = self.ledger.parts(sketch, level);
            assert!(!parts.is_empty() && self.ledger.are_over(&parts), "{at} ends early");
            assert!(self.ledger.are_over(&cleanup), "{at} ends without its cleanup");
        }
        if !level.is_loop() && !stops {
            assert!(!step.verify || entry.is_verified, "{at} was never verified");
            assert!(step.until_attempt <= Some(entry.retries + 1), "{at} ends before its `until`");
        }
    }

    /// The engine forgets a step, which may then be done again.
    fn reset(&mut self, sketch: &Sketch, levels: &[Level]) {
        let level @ Level { at, .. } = levels.last().unwrap();
        let entry = self.ledger.0.get(at).cloned().unwrap_or_default();
        let steps = addresses(&level.parent, &level.file.steps);
        let is_under_way = |at: &String| self.ledger.0.get(at).is_some_and(|e| e.end.is_none());
        let is_needed_again =
            level.in_finally && (!self.ledger.are_over(&steps) || steps.iter().any(is_under_way));
        let is_lossless = match entry.end {
            Some(End::Skipped(excuse)) => excuse != Excuse::User,
            Some(end) => end == End::Failed { expected: false },
            None => !entry.is_worked && self.ledger.inside(at).next().is_none(),
        };
        let is_reshaped = self.call.reshaped.contains(at) && entry.end != Some(End::Completed);
        let is_asked = match &self.call.resumption {
            Some(Resumption::From(from)) if follows(sketch, at, from) => true,
            resumption => resumption.is_some() && (is_lossless || is_reshaped),
        };
        assert!(is_asked || is_needed_again, "{at} is forgotten unasked");
        self.ledger.forget_inside(at);
        self.ledger.0.remove(at);
        if level.is_item() {
            self.ledger.0.insert(at.clone(), Entry::default());
        }
    }

    /// After `--from`, before the run moves on: nothing of that step or of those after it is left.
    pub fn check_from(&self, sketch: &Sketch, from: &str, events: &[Event]) {
        for at in self.ledger.0.keys().filter(|at| follows(sketch, at, from)) {
            let forgets = |event: &Event| matches!(event, Event::Reset(scope) if is_within(at, scope.as_str()));
            assert!(events.iter().any(forgets), "{at} keeps its result from before {from}");
        }
    }

    fn ended(&mut self, sketch: &Sketch, ending: Ending) {
        assert!(self.open.is_empty() && !self.is_halted, "the run ends while it is open or halted");
        let honest = match (self.is_cancelled, self.ledger.has_failure_inside("")) {
            (true, _) => Ending::Cancelled,
            (false, true) => Ending::CompletedWithFailures,
            (false, false) => Ending::Completed,
        };
        assert_eq!(ending, honest);
        self.ending = Some(ending);
        if self.call.drops_cleanup {
            return;
        }
        let file = &sketch.0[0];
        assert!(self.is_cancelled || self.ledger.are_over(&addresses("", &file.steps)));
        assert!(self.ledger.are_over(&addresses("", &file.finally)), "the cleanup was left out");
        for (at, entry) in self.ledger.0.iter().filter(|_| !self.is_edited) {
            let levels = sketch.levels(at);
            let is_turned_down = |at: &String| matches!(self.ledger.end(at), Some(End::Skipped(_)));
            let mut around = levels.iter().flat_map(|level| [&level.at, &level.whole]);
            if entry.is_worked && !around.any(is_turned_down) {
                for level in levels.iter().filter(|level| level.is_top_of_file) {
                    let cleanup = addresses(&level.parent, &level.file.finally);
                    assert!(self.ledger.are_over(&cleanup), "nothing has cleaned up after {at}");
                }
            }
        }
    }
}

/// Whether `at` is the step `from`, is inside it, or comes after it in some sequence.
fn follows(sketch: &Sketch, at: &str, from: &str) -> bool {
    is_within(at, from) || precedes(&sketch.levels(from), &sketch.levels(at))
}
