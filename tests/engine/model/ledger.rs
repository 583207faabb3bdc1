//! What the oracle knows of each step, and what the rules of the language make of that.

use std::collections::{BTreeMap, HashMap};

use super::sketch::{Body, Level, Sketch, Step, When, is_within, join};
use crate::checkout::Checkout;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum End {
    Completed,
    Failed { expected: bool },
    Skipped(Excuse),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Excuse {
    Guard,
    NoItems,
    Dependency,
    User,
}

/// One step or item. The facts of its current attempt come from what the test itself answered.
#[derive(Clone, Debug, Default)]
pub struct Entry {
    pub end: Option<End>,
    pub stops: bool,
    pub retries: u32,
    pub items: Option<usize>,
    pub is_judged: bool,
    pub is_past_guard: bool,
    pub is_approved: bool,
    pub is_worked: bool,
    pub is_verified: bool,
    /// Files have changed from outside since it was verified.
    pub is_outdated: bool,
    pub is_reviewed: bool,
    /// What its question showed, and what its check passed on.
    pub shown: Option<Checkout>,
    pub seen: Option<Checkout>,
    pub fails_recheck: bool,
    /// How often its agent was started to no purpose.
    pub misreports: u32,
    pub breakdowns: u32,
    pub rate_limits: u32,
    pub has_said_skip: bool,
    pub has_fault: bool,
    pub is_undone: bool,
    /// No group around it tries again either.
    pub is_blocked: bool,
    /// Another attempt would meet the same fault.
    pub is_hopeless: bool,
    /// Its command was cut off, and no resume has asked for it since.
    pub is_cut_off: bool,
    /// Its `verify` could not start.
    pub is_unchecked: bool,
    /// It ended before the last resume.
    pub is_old: bool,
    pub excuse: Option<Excuse>,
    /// A failure is why it is skipped.
    pub is_lost: bool,
    /// It was skipped within sight of a failure that nobody expected.
    pub is_provisional: bool,
}

#[derive(Default)]
pub struct Ledger(pub BTreeMap<String, Entry>);

impl Entry {
    pub fn begin_attempt(&mut self, retries: u32) {
        *self = Self {
            retries,
            items: self.items,
            is_judged: self.is_judged,
            is_unchecked: self.is_unchecked,
            is_past_guard: self.is_past_guard,
            ..Self::default()
        };
    }

    pub fn block(&mut self) {
        (self.is_past_guard, self.has_fault, self.is_blocked) = (true, true, true);
    }

    pub fn is_failure(&self) -> bool {
        self.end == Some(End::Failed { expected: false })
    }
}

/// What the step says, or its file if it is at the top.
fn stated_mode(level: &Level) -> Option<bool> {
    level.step.continues.or(level.file.continues.filter(|_| level.is_top_of_file))
}

/// Whether the last level's list goes on after it has failed. `finally` steps all run.
pub fn continues(levels: &[Level]) -> bool {
    let (level, around) = levels.split_last().unwrap();
    match stated_mode(level) {
        _ if level.in_finally => level.step.continues != Some(false),
        Some(continues) => continues,
        None => level.in_parallel && continues(around),
    }
}

fn path_to<'p>(steps: &'p [Step], name: &str) -> Option<Vec<&'p Step>> {
    steps.iter().find_map(|step| {
        let rest = if step.name == name { Vec::new() } else { path_to(&step.children, name)? };
        Some([vec![step], rest].concat())
    })
}

/// The addresses from the top of the file down to the named step, as seen from the last level.
fn way_to(levels: &[Level], name: &str) -> Vec<String> {
    let top = levels.iter().rfind(|level| level.is_top_of_file).unwrap();
    let path = path_to(&top.file.steps, name).or_else(|| path_to(&top.file.finally, name));
    let mut at = top.parent.clone();
    let way = path.unwrap().into_iter().map(|step| {
        let whole = join(&at, &step.name);
        at = levels.iter().find(|level| level.whole == whole).map_or(whole, |own| own.at.clone());
        at.clone()
    });
    way.collect()
}

impl Ledger {
    pub fn entry(&mut self, at: &str) -> &mut Entry {
        self.0.get_mut(at).unwrap_or_else(|| panic!("{at} has not begun"))
    }

    pub fn end(&self, at: &str) -> Option<End> {
        self.0.get(at)?.end
    }

    pub fn stops(&self, at: &str) -> bool {
        self.0.get(at).is_some_and(|entry| entry.stops)
    }

    pub fn inside(&self, scope: &str) -> impl Iterator<Item = (&String, &Entry)> {
        self.0.iter().filter(move |(at, _)| *at != scope && is_within(at, scope))
    }

    pub fn forget_inside(&mut self, scope: &str) {
        self.0.retain(|at, _| at == scope || !is_within(at, scope));
    }

    /// Whether something inside has failed that nobody expected, or has waved through since.
    pub fn has_failure_inside(&self, scope: &str) -> bool {
        self.failures_inside(scope).next().is_some()
    }

    pub fn is_blocked(&self, at: &str) -> bool {
        let is_skipped = |inner: &str| {
            let mut around = self.0.iter().filter(|(group, _)| is_within(inner, group));
            around.any(|(_, group)| matches!(group.end, Some(End::Skipped(_))))
        };
        self.0.iter().any(|(inner, it)| it.is_blocked && is_within(inner, at) && !is_skipped(inner))
    }

    fn failures_inside(&self, scope: &str) -> impl Iterator<Item = (&String, &Entry)> {
        let excuses = |entry: &Entry| {
            matches!(entry.end, Some(End::Skipped(_) | End::Failed { expected: true }))
        };
        self.inside(scope).filter(move |(at, entry)| {
            let mut groups = self.inside(scope).filter(|(group, _)| is_within(at, group));
            entry.is_failure() && !groups.any(|(_, group)| excuses(group))
        })
    }

    /// The addresses directly inside the last level: items, or steps and then `finally` steps.
    pub fn parts(&self, sketch: &Sketch, level: &Level) -> (Vec<String>, Vec<String>) {
        if level.is_loop() {
            let numbers = 1..=self.0[&level.at].items.unwrap_or(0);
            return (numbers.map(|number| format!("{}[{number}]", level.at)).collect(), Vec::new());
        }
        let (steps, finally) = sketch.inside(level.step);
        (addresses(&level.at, steps), addresses(&level.at, finally))
    }

    /// Whether all of these have ended, up to one that stops its file.
    pub fn are_over(&self, parts: &[String]) -> bool {
        let unfinished = parts.iter().find(|at| self.end(at).is_none() || self.stops(at));
        unfinished.is_none_or(|at| self.stops(at))
    }

    /// The group that absorbs a halting failure, by another attempt or by letting the run go on.
    pub fn catcher(&self, levels: &[Level], is_cancelled: bool) -> Option<String> {
        let groups = &levels[..levels.len() - 1];
        let may_repeat = !self.is_blocked(&levels.last().unwrap().at);
        let catcher = (0..groups.len()).rfind(|&depth| {
            let group = &groups[depth];
            let must_halt = levels[depth + 1..].iter().any(|at| stated_mode(at) == Some(false));
            group.step.continues == Some(true)
                || group.step.undo
                || (may_repeat && self.0[&group.at].retries + 1 < group.attempts())
                || (!must_halt && continues(&levels[..=depth]))
        });
        let cleanup = groups.iter().rposition(|group| group.in_finally);
        let depth = if catcher.is_some() || is_cancelled { catcher.max(cleanup) } else { None };
        depth.map(|depth| groups[depth].at.clone())
    }

    /// Whether the named step failed, or a failure kept it from its work.
    /// One that never ran shares the fate of the group that kept it from running.
    pub fn is_unmet(&self, levels: &[Level], name: &str) -> bool {
        let way = way_to(levels, name);
        let Some(at) = way.iter().rfind(|at| self.end(at).is_some()) else { return false };
        match self.end(at) {
            Some(End::Skipped(_)) => self.0[at].is_lost,
            Some(End::Completed) => {
                way.last() == Some(at)
                    && self.inside(at).any(|(_, inner)| inner.is_lost && inner.is_provisional)
            }
            _ => true,
        }
    }

    /// Whether a step beside the last level, or beside a group around it, is a failure.
    pub fn sees_a_failure(&self, levels: &[Level]) -> bool {
        let mut failures = self.0.iter().filter(|(at, e)| e.is_failure() && !at.ends_with(']'));
        failures.any(|(at, _)| {
            let group = at.rsplit_once('/').map_or("", |(group, _)| group);
            levels.iter().any(|level| level.parent == group)
        })
    }

    /// Groups in which a halting failure lets nothing new open. An old one may be out of the run's
    /// sight, behind a gate or a new step.
    pub fn doomed(&self, sketch: &Sketch, counts_old: bool, is_cancelled: bool) -> Vec<String> {
        let failures = self.0.iter().filter(|(_, e)| e.is_failure() && (counts_old || !e.is_old));
        let failures = failures.map(|(at, _)| sketch.levels(at)).filter(|failure| {
            let is_running = |group: &Level| self.0.get(&group.at).is_some_and(|e| e.end.is_none());
            let groups = failure[..failure.len() - 1].iter();
            let counts = !is_cancelled || failure.iter().any(|level| level.in_finally);
            counts && !continues(failure) && groups.clone().all(is_running)
        });
        failures.filter_map(|failure| self.catcher(&failure, is_cancelled)).collect()
    }

    /// Whether a step that comes before this one in its list has stopped their file.
    pub fn is_after_a_stop(&self, level: &Level) -> bool {
        let earlier = addresses(&level.parent, level.earlier);
        !level.in_finally && !level.in_parallel && earlier.iter().any(|at| self.stops(at))
    }

    /// Why the last level's step is to be skipped as it begins, or `Err` if its guard makes no sense.
    pub fn excuse(&self, levels: &[Level]) -> Result<Option<Excuse>, ()> {
        let step = levels.last().unwrap().step;
        if step.depends_on.as_ref().is_some_and(|name| self.is_unmet(levels, name)) {
            return Ok(Some(Excuse::Dependency));
        }
        let holds = match &step.when {
            None => true,
            Some(When::Fixed(holds)) => *holds,
            Some(When::Nonsense) => return Err(()),
            Some(When::Status(name, word)) => {
                match self.end(way_to(levels, name).last().unwrap()) {
                    Some(End::Completed) => *word == "completed",
                    Some(End::Failed { .. }) => *word == "failed",
                    Some(End::Skipped(_)) => *word == "skipped",
                    None => false,
                }
            }
        };
        Ok((!holds).then_some(Excuse::Guard))
    }

    /// Whether a step inside the last level has ended the file that both are in.
    pub fn holds_a_stop(&self, sketch: &Sketch, level: &Level) -> bool {
        let is_other_file = matches!(level.step.body, Body::Call(_));
        let parts = self.parts(sketch, level).0;
        // An edit may have moved the step that stopped into a `parallel`.
        let is_sequence = level.is_loop() || level.step.body != Body::Parallel;
        let first =
            parts.iter().find(|at| (is_sequence && self.end(at).is_none()) || self.stops(at));
        !is_other_file && first.is_some_and(|at| self.stops(at))
    }

    /// Steps are matched by name. Returns where each address has gone.
    pub fn carry_over(&mut self, old: &Sketch, new: &Sketch) -> HashMap<String, String> {
        let homes: HashMap<_, _> = new.addresses().into_iter().map(|(at, id)| (id, at)).collect();
        let moves = old.addresses().into_iter();
        let moves: HashMap<_, _> =
            moves.filter_map(|(at, id)| Some((at, homes.get(&id)?.clone()))).collect();
        let entries = std::mem::take(&mut self.0).into_iter();
        self.0 = entries.filter_map(|(at, entry)| Some((moves.get(&at)?.clone(), entry))).collect();
        moves
    }
}

pub fn addresses(parent: &str, steps: &[Step]) -> Vec<String> {
    steps.iter().map(|step| join(parent, &step.name)).collect()
}

/// Whether some sequence has the first step before the second.
pub fn precedes(first: &[Level], second: &[Level]) -> bool {
    let order = |level: &Level| (level.in_finally, level.earlier.len());
    let fork = first.iter().zip(second).find(|(first, second)| first.at != second.at);
    fork.is_some_and(|(first, second)| !first.in_parallel && order(first) < order(second))
}
