//! Random pipelines over the whole language, and random edits of them.

use fastrand::Rng;

use super::sketch::{Body, File, Items, MOST_ITEMS, Sketch, Step, When};

pub struct Generator {
    rng: Rng,
    names: u32,
    revisions: u32,
    /// How many of a hundred steps have any one modifier. Some pipelines are plain, some dense.
    density: u32,
    /// The same for the keys about files, people and agents.
    extras: u32,
    /// One of them that most steps have, since some rules matter only where several do.
    favourite: &'static str,
    files: usize,
}

const FAVOURITES: [&str; 10] =
    ["", "", "recheck", "recheck", "undo", "undo", "changes", "cache", "review", "agent"];
const CHANGES: [&[&str]; 4] = [&[], &["src/"], &["src/a", "docs/"], &["src/", "tests/"]];
const PROTECT: [&[&str]; 2] = [&["tests/"], &["src/", "docs/d"]];

impl Generator {
    pub fn new(mut rng: Rng) -> Self {
        let (density, extras) = (rng.u32(5..35), rng.u32(..30).saturating_sub(5));
        let favourite = rng.choice(FAVOURITES).unwrap();
        Self { density, extras, favourite, files: rng.usize(1..=3), names: 0, revisions: 0, rng }
    }

    fn maybe<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.has().then(|| make(self))
    }

    fn has(&mut self) -> bool {
        self.rng.u32(..100) < self.density
    }

    fn has_extra(&mut self, key: &str) -> bool {
        self.rng.u32(..100) < if key == self.favourite { 60 } else { self.extras }
    }

    fn recent_name(&mut self) -> String {
        format!("s{}", self.names.saturating_sub(self.rng.u32(1..6)))
    }

    pub fn sketch(&mut self) -> Sketch {
        let mut sketch = Sketch((0..self.files).map(|index| self.file(index)).collect());
        make_valid(&mut sketch);
        sketch
    }

    fn file(&mut self, index: usize) -> File {
        // The engine takes a shortcut through long sequences.
        let (count, depth) = match self.rng.u32(..10) {
            0 => (self.rng.usize(9..12), 1),
            _ => (self.rng.usize(1..5), if index == 0 { 2 } else { 1 }),
        };
        let cleanups = self.rng.usize(..4).saturating_sub(1);
        File {
            confirms: self.rng.u32(..4) == 0,
            continues: self.error_mode(),
            steps: (0..count).map(|_| self.step(index, depth)).collect(),
            finally: (0..cleanups).map(|_| self.step(index, depth - 1)).collect(),
        }
    }

    fn error_mode(&mut self) -> Option<bool> {
        [None, None, Some(true), Some(true), Some(false)][self.rng.usize(..5)]
    }

    fn step(&mut self, file: usize, depth: usize) -> Step {
        self.names += 1;
        let mut step = Step { name: format!("s{}", self.names), ..self.modifiers() };
        step.body = match self.rng.u32(..if depth == 0 { 6 } else { 12 }) {
            0 | 1 => Body::Prompt,
            2 if self.has_extra("ask") => Body::Ask,
            2 => Body::Skill,
            6 | 7 => Body::Steps,
            8 | 9 => Body::Parallel,
            5 | 10 | 11 if file + 1 < self.files => {
                Body::Call(self.rng.usize(file + 1..self.files))
            }
            _ => Body::Run,
        };
        if matches!(step.body, Body::Steps | Body::Parallel) {
            step.children = (0..self.rng.usize(1..4)).map(|_| self.step(file, depth - 1)).collect();
        }
        step
    }

    fn modifiers(&mut self) -> Step {
        self.revisions += 1;
        Step {
            revision: self.revisions,
            condition: self.has(),
            when: self.maybe(|g| match g.rng.usize(..10) {
                0 => When::Nonsense,
                1..4 => When::Fixed(g.rng.bool()),
                n => When::Status(g.recent_name(), ["completed", "failed", "skipped"][n % 4 % 3]),
            }),
            stops: self.has(),
            input: self.maybe(Self::recent_name),
            foreach: self.maybe(|g| match g.rng.u32(..5) {
                0 | 1 => Items::Step(g.recent_name()),
                2 => Items::Expression(g.recent_name()),
                _ => Items::List(g.rng.usize(1..=MOST_ITEMS)),
            }),
            concurrency: self.rng.bool().then(|| self.rng.usize(1..4)),
            contract: self.has() && self.rng.bool(),
            verify: self.has(),
            until_attempt: self.maybe(|g| g.rng.u32(1..4)),
            attempts: self.maybe(|g| g.rng.u32(1..4)),
            subagent: self.has(),
            timeout: self.has(),
            env: self.maybe(Self::recent_name),
            continues: self.maybe(|g| g.rng.u32(..3) > 0),
            confirm: self.maybe(|g| g.rng.bool()),
            depends_on: self.maybe(Self::recent_name),
            fails: self.has_extra("fails"),
            choices: self.rng.bool(),
            changes: self.has_extra("changes").then(|| self.rng.choice(CHANGES).unwrap()),
            protect: if self.has_extra("protect") {
                self.rng.choice(PROTECT).unwrap()
            } else {
                &[]
            },
            undo: self.has_extra("undo"),
            recheck: self.has_extra("recheck"),
            cache: self.has_extra("cache"),
            review: self.has_extra("review"),
            agent: self.has_extra("agent"),
            cwd: self.has_extra("cwd"),
            ..Step::default()
        }
    }

    pub fn edit(&mut self, sketch: &Sketch) -> Sketch {
        let mut sketch = sketch.clone();
        let index = self.rng.usize(..sketch.0.len()) * usize::from(self.rng.bool());
        let file = &mut sketch.0[index];
        let kind = self.rng.u32(..8);
        let new = self.step(index, 1);
        let (list, position) = self.spot(file);
        let arrival = match kind {
            _ if list.is_empty() => Some(new),
            0 | 1 => Some(new),
            2 | 3 if list.len() > 1 => {
                let removed = list.remove(position);
                (kind == 2).then_some(removed)
            }
            4 => {
                let old = std::mem::replace(&mut list[position], Step { body: Body::Steps, ..new });
                list[position].children = vec![old];
                None
            }
            5 => {
                list[position] = Step { name: list[position].name.clone(), ..new };
                None
            }
            6 => {
                let Step { name, body, children, .. } = list[position].clone();
                list[position] = Step { name, body, children, ..self.modifiers() };
                None
            }
            _ => {
                (file.confirms, file.continues) = (self.rng.bool(), self.error_mode());
                None
            }
        };
        if let Some(step) = arrival {
            let (list, _) = self.spot(file);
            list.insert(self.rng.usize(..=list.len()), step);
        }
        make_valid(&mut sketch);
        sketch
    }

    fn spot<'f>(&mut self, file: &'f mut File) -> (&'f mut Vec<Step>, usize) {
        let mut list = if self.rng.u32(..5) == 0 { &mut file.finally } else { &mut file.steps };
        loop {
            let position = self.rng.usize(..list.len().max(1));
            if list.is_empty() || list[position].children.is_empty() || self.rng.u32(..3) == 0 {
                return (list, position);
            }
            list = &mut list[position].children;
        }
    }
}

/// What a step takes from the steps around it in its file.
#[derive(Clone, Copy, Default)]
struct Around {
    in_finally: bool,
    in_loop: bool,
    overlaps: bool,
}

/// Drops each modifier that lacks what it needs, or that names a step which is out of sight.
fn make_valid(sketch: &mut Sketch) {
    let mut called_in_a_loop = vec![false; sketch.0.len()];
    for (index, file) in sketch.0.iter_mut().enumerate() {
        let (mut seen, in_loop) = (Vec::new(), called_in_a_loop[index]);
        for (steps, in_finally) in [(&mut file.steps, false), (&mut file.finally, true)] {
            let around = Around { in_finally, in_loop, overlaps: false };
            steps
                .iter_mut()
                .for_each(|step| make_step_valid(step, &mut seen, around, &mut called_in_a_loop));
        }
    }
}

fn make_step_valid(
    step: &mut Step,
    seen: &mut Vec<String>,
    mut around: Around,
    called_in_a_loop: &mut [bool],
) {
    let is_hidden = |name: &String| !seen.contains(name);
    let (is_leaf, has_command) = (step.is_leaf(), step.body == Body::Run || step.verify);
    step.when.take_if(|when| matches!(when, When::Status(name, _) if is_hidden(name)));
    step.foreach.take_if(
        |items| matches!(items, Items::Step(name) | Items::Expression(name) if is_hidden(name)),
    );
    step.input.take_if(|name| is_hidden(name) || !is_leaf);
    step.env.take_if(|name| is_hidden(name) || !has_command);
    step.depends_on.take_if(|name| is_hidden(name));
    step.concurrency.take_if(|_| step.foreach.is_none() && step.body != Body::Parallel);
    step.until_attempt.take_if(|_| step.attempts.is_none_or(|attempts| attempts < 2));
    let has_guard = step.condition || step.when.is_some();
    step.stops &= has_guard && !around.in_finally && !around.overlaps;
    step.fails &= has_guard && !step.stops;
    step.subagent &= step.is_agent_work() || !is_leaf;
    step.agent &= step.is_agent_work() || !is_leaf;
    step.cache &= step.is_agent_work();
    step.timeout &= has_command || step.is_agent_work();
    step.choices &= step.body == Body::Ask;
    if step.body == Body::Ask {
        (step.changes, step.protect, step.undo, step.review, step.cwd) = Default::default();
    }
    around.in_loop |= step.foreach.is_some();
    around.overlaps |= step.foreach.is_some() && step.concurrency > Some(1);
    step.undo &= !around.overlaps || step.changes.is_some();
    step.recheck &= has_command && !around.in_loop && !around.in_finally;
    step.recheck &= step.verify || step.confirm != Some(true);
    if let Body::Call(file) = step.body {
        called_in_a_loop[file] |= around.in_loop;
    }

    let is_parallel = step.body == Body::Parallel;
    around.overlaps |= is_parallel;
    let (before, mut siblings) = (seen.len(), Vec::new());
    for child in &mut step.children {
        make_step_valid(child, seen, around, called_in_a_loop);
        if is_parallel {
            siblings.extend(seen.drain(before..));
        }
    }
    seen.append(&mut siblings);
    if step.foreach.is_some() {
        seen.truncate(before);
    }
    seen.push(step.name.clone());
}
