//! Holds each event against the rules, knowing only the sketch and what the test itself has done.

mod deeds;
mod files;

use std::collections::{BTreeMap, BTreeSet};

pub use deeds::fits;
use pipeline_helper::engine::{
    Ending, Event, Halt, HaltCause, Job, Origin, Outcome, Resumption, Task, Ticket, Work,
};

use self::files::{Project, Witness};
use super::ledger::{End, Entry, Excuse, Ledger, addresses, continues, precedes};
use super::sketch::{Body, Items, Level, Sketch, When, is_within};
use crate::checkout::Tree;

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
    /// The helper starts every agent.
    pub is_alone: bool,
    pub is_fresh: bool,
    pub most_tokens: Option<u64>,
    tokens: u64,
    pub project: Project,
    pub witness: Witness,
    /// The branch that the run belongs on.
    home: Option<&'static str>,
    /// Work that had died when the user changed files, and still answers for that.
    cut_off_doers: Vec<String>,
    successes: Vec<(String, Tree)>,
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

impl Oracle {
    /// `shown` are the jobs that the user has let this call start.
    pub fn check(
        &mut self,
        sketch: &Sketch,
        events: &[Event],
        jobs: &[Job],
        shown: Option<&[String]>,
    ) {
        events.iter().for_each(|event| self.check_event(sketch, event));
        for job in jobs {
            let text = self.check_job(&sketch.levels(job.at.as_str()), job);
            let is_granted =
                shown.is_none_or(|shown| shown.iter().any(|listed| listed.starts_with(&text)));
            assert!(is_granted, "not granted: {job:?}");
        }
        let is_alive = self.ending.is_some() || self.is_halted || !self.open.is_empty();
        assert!(is_alive, "the run waits for nothing");
        self.call = Call::default();
    }

    /// Returns how a list that grants this job begins its line.
    fn check_job(&self, levels: &[Level], job: &Job) -> String {
        let level @ Level { at, step, .. } = levels.last().unwrap();
        let work = self.open[&job.ticket].work;
        match &job.task {
            Task::Command { text, .. } => {
                let is_body = work == Work::Run || !step.verify;
                assert_eq!(*text, step.command(if is_body { "run" } else { "verify" }));
                assert_eq!(job.folder.is_some(), levels.iter().any(|level| level.step.cwd));
                if work == Work::Run && step.confirm == Some(true) && !level.is_item() {
                    let (shown, now) =
                        (self.ledger.0[at].shown.as_ref().unwrap(), &self.project.checkout);
                    let is_as_shown =
                        shown.commit == now.commit && self.witness.is_same_code(shown, now);
                    assert!(is_as_shown, "{at} starts on other code than its question showed");
                }
                text.clone()
            }
            Task::Agent { name, .. } => {
                assert_eq!(name.is_some(), levels.iter().any(|level| level.step.agent));
                assert!(!self.is_over_budget(), "{at} starts an agent with the budget spent");
                assert_eq!(job.delay_ms > 0, self.ledger.0[at].rate_limits > 0, "the wait of {at}");
                assert!(job.timeout_ms.is_some(), "{at} may hang for ever");
                format!("start the agent `codex` for `{}`", step.name)
            }
            Task::Undo { changes, .. } => {
                self.check_undo(level, changes);
                format!("undo the changes of `{}`", step.name)
            }
        }
    }

    fn is_over_budget(&self) -> bool {
        self.most_tokens.is_some_and(|most| self.tokens >= most)
    }

    fn halted(&mut self, sketch: &Sketch, Halt { at, cause, .. }: &Halt) {
        let (at, levels) = (at.as_str(), sketch.levels(at.as_str()));
        let step = levels.last().unwrap().step;
        let entry = self.ledger.0.get(at).cloned().unwrap_or_default();
        let has_cause = match cause {
            HaltCause::Failure => entry.is_failure() && !continues(&levels) && !self.is_cancelled,
            // The waits of a conversation, doubled from one second, pass a minute at the seventh.
            HaltCause::Agent => self.is_halted || self.is_over_budget() || entry.rate_limits >= 7,
            HaltCause::Recheck => {
                self.is_halted
                    || self.witness.rewrites() > 2
                    || step.input.is_some()
                    || step.env.is_some()
            }
            HaltCause::Pause | HaltCause::Interruption => self.is_halted,
        };
        assert!(has_cause, "{at} is no reason to halt");
        if let Some(entry) = self.ledger.0.get_mut(at) {
            entry.fails_recheck |= *cause == HaltCause::Recheck;
        }
        self.is_halted = true;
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
                self.witness.note_opening(*number, &self.project.checkout);
                self.open.insert(*number, ticket.clone());
            }
            Event::Closed { number, .. } => {
                let withdrawn = self.open.remove(number);
                assert!(withdrawn.is_none_or(|ticket| ticket.work == Work::ExecGate));
            }
            Event::Produced { at, .. } => self.ledger.entry(at.as_str()).is_past_guard = true,
            Event::Faulted { at, origin, .. } => self.faulted(&sketch.levels(at.as_str()), *origin),
            Event::Reused { at, .. } => {
                self.check_reuse(sketch.levels(at.as_str()).last().unwrap());
                self.ledger.entry(at.as_str()).is_worked = true;
            }
            Event::Retried(at) => self.retried(sketch.levels(at.as_str()).last().unwrap()),
            Event::Finished { at, outcome, .. } => {
                self.finished(sketch, &sketch.levels(at.as_str()), *outcome)
            }
            Event::Halted(halt) => self.halted(sketch, halt),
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
                // The items of a step that has lost its loop are forgotten already.
                if let Some(entry) = self.ledger.0.get_mut(at.as_str()) {
                    entry.retries = 0;
                    entry.is_verified &= entry.end.is_some();
                }
            }
            Event::Ended(ending) => self.ended(sketch, *ending),
            _ => {}
        }
    }

    fn has_open_inside(&self, scope: &str) -> bool {
        self.open_work().any(|ticket| is_within(ticket.at.as_str(), scope))
    }

    fn open_work(&self) -> impl Iterator<Item = &Ticket> {
        self.open.values().filter(|ticket| !matches!(ticket.work, Work::ExecGate | Work::Recheck))
    }

    /// Whether the last level has a condition to be judged, and a question to be asked.
    fn guard(&self, levels: &[Level]) -> (bool, bool) {
        let level = levels.last().unwrap();
        let entry = &self.ledger.0[&level.whole];
        let by_file = levels.iter().any(|level| level.file.confirms);
        let is_silenced = levels.iter().any(|level| level.step.confirm == Some(false))
            || level.step.body == Body::Ask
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
            let inside = self.open_work();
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
        if level.in_finally
            && level.parent.is_empty()
            && level.earlier.is_empty()
            && !level.is_item()
        {
            let mut cleanup = addresses("", &level.file.finally).into_iter();
            if !cleanup.any(|at| self.knows(&at)) {
                self.check_rechecks(sketch, "the end");
            }
        }
        let mut entry = Entry::default();
        if !level.is_item() {
            match self.ledger.excuse(levels) {
                Ok(Some(Excuse::Guard)) if level.step.fails => entry.block(),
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
        let entry = self.ledger.entry(at).clone();
        let is_recheck = step.recheck && entry.end == Some(End::Completed) && !self.is_cancelled;
        let is_undo =
            step.undo && entry.end.is_none() && self.gives_up(level) && !self.is_cancelled;
        match ticket.work {
            Work::Recheck => return assert!(is_recheck && !self.is_halted, "{at} is rechecked"),
            Work::Undo => {
                assert!(!self.has_open_inside(at), "{at} is undone while it has work open");
                return assert!(is_undo && !entry.is_cut_off, "{at} is undone");
            }
            Work::ExecGate if is_recheck || is_undo => assert!(!self.is_halted),
            _ => self.may_start(sketch, levels),
        }
        if ticket.work == Work::ExecGate {
            return assert!(self.open.values().all(|other| other.work != Work::ExecGate));
        }
        if ticket.work == Work::Gate && ticket.asks && step.confirm == Some(true) {
            self.check_rechecks(sketch, at);
        }
        let is_agents = matches!(ticket.work, Work::Agent | Work::Items) || ticket.judges;
        let has_own_agent =
            ticket.work == Work::Agent && levels.iter().any(|level| level.step.agent);
        assert_eq!(
            ticket.is_delegated,
            is_agents && (self.is_alone || has_own_agent),
            "who does {at}"
        );
        assert!(!self.has_open_inside(at), "{at} is open twice");
        self.keeps_width(levels);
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
            Work::Review => {
                assert!(
                    self.needs_review(level) && !entry.is_reviewed,
                    "{at} is not to be reviewed"
                );
                self.check_result(sketch, level, false);
            }
            Work::Ask => assert_eq!(guard, (false, false), "the guard of {at}"),
            Work::Items => assert!(!guard.0 && entry.items.is_none()),
            Work::Gate if ticket.is_delegated || (level.is_loop() && entry.items.is_none()) => {
                assert!(guard.0 && ticket.judges && !ticket.asks, "{at} asks before it has items")
            }
            // A group that an edit put around work under way has not had its question.
            Work::Gate if self.is_edited && guard == (false, false) && !step.is_leaf() => {
                assert!(ticket.asks && !ticket.judges)
            }
            _ => assert_eq!((ticket.judges, ticket.asks), guard, "the guard of {at}"),
        }
        if matches!(ticket.work, Work::Agent | Work::Ask | Work::Run) {
            assert!(!entry.is_worked, "{at} is done again");
            assert!(
                step.confirm != Some(true) || !guard.1,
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
        let is_cut_off = self.cut_off_doers.iter().any(|doer| {
            levels.iter().any(|level| {
                level.step.has_limits() && (self.is_edited || is_within(doer, &level.at))
            })
        });
        let may_be_in_breach = is_cut_off || self.may_be_in_breach(levels);
        let entry = self.ledger.entry(at);
        let has_cause = match origin {
            Origin::Blocked => false,
            Origin::Check if may_be_in_breach => true,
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

    fn gives_up(&self, level: &Level) -> bool {
        let entry = &self.ledger.0[&level.at];
        let is_spent = entry.retries + 1 >= level.attempts();
        entry.has_fault && (entry.is_hopeless || is_spent || self.ledger.is_blocked(&level.at))
    }

    fn needs_review(&self, level: &Level) -> bool {
        level.step.review && !level.is_loop() && !self.is_waived && self.confirms != Some(false)
    }

    fn retried(&mut self, level: &Level) {
        let at = &level.at;
        assert!(!self.has_open_inside(at), "{at} starts over while it has work open");
        assert!(self.ledger.0[at].has_fault && !self.gives_up(level), "{at} has no next attempt");
        let entry = self.ledger.entry(at);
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
                self.check_result(sketch, level, stops);
                assert!(
                    entry.is_reviewed || stops || !self.needs_review(level),
                    "{at} was never reviewed"
                );
                if step.cache {
                    self.note_success(level);
                }
                End::Completed
            }
            Outcome::Failed { .. } => {
                assert!(self.gives_up(level), "{at} gives up early");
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
        self.release_limits(at, end);
        *self.ledger.entry(at) = Entry { end: Some(end), stops, ..entry };
        let halts = end == (End::Failed { expected: false }) && !continues(levels);
        self.is_halted |=
            halts && !self.is_cancelled && self.ledger.catcher(levels, false).is_none();
    }

    fn check_result(&mut self, sketch: &Sketch, level: &Level, stops: bool) {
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
        if file.finally.is_empty() {
            self.check_rechecks(sketch, "the end");
        }
        assert!(self.is_cancelled || self.ledger.are_over(&addresses("", &file.steps)));
        assert!(self.ledger.are_over(&addresses("", &file.finally)), "the cleanup was left out");
        for (at, entry) in self.ledger.0.iter().filter(|_| !self.is_edited) {
            let levels = sketch.levels(at);
            let is_turned_down = |at: &String| matches!(self.ledger.end(at), Some(End::Skipped(_)));
            let mut around = levels.iter().flat_map(|level| [&level.at, &level.whole]);
            // A retry may forget a cleanup that failed, and then stop before it gets there.
            let is_passed_over =
                entry.is_old && levels.iter().any(|level| self.ledger.is_after_a_stop(level));
            if entry.is_worked && !is_passed_over && !around.any(is_turned_down) {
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
