//! Random pipelines over the whole language, and random edits of them.

use fastrand::Rng;

use super::sketch::{Body, File, Items, MOST_ITEMS, Sketch, Step, When};

pub struct Generator {
    rng: Rng,
    names: u32,
    revisions: u32,
    /// How many of a hundred steps have any one modifier. Some pipelines are plain, some dense.
    density: u32,
    files: usize,
}

impl Generator {
    pub fn new(mut rng: Rng) -> Self {
        Self { density: rng.u32(5..35), files: rng.usize(1..=3), names: 0, revisions: 0, rng }
    }

    fn maybe<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.has().then(|| make(self))
    }

    fn has(&mut self) -> bool {
        self.rng.u32(..100) < self.density
    }

    fn recent_name(&mut self) -> String {
        format!("s{}", self.names.saturating_sub(self.rng.u32(1..6)))
    }

    pub fn sketch(&mut self) -> Sketch {
        let mut sketch = Sketch((0..self.files).map(|index| self.file(index)).collect());
        sketch.0.iter_mut().for_each(make_valid);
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
            2 | 3 if list.len() > 1 => Some(list.remove(position)).filter(|_| kind == 2),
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
        make_valid(file);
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

/// Drops each modifier that lacks what it needs, or that names a step which is out of sight.
fn make_valid(file: &mut File) {
    let mut seen = Vec::new();
    file.steps.iter_mut().for_each(|step| make_step_valid(step, &mut seen, true));
    file.finally.iter_mut().for_each(|step| make_step_valid(step, &mut seen, false));
}

fn make_step_valid(step: &mut Step, seen: &mut Vec<String>, may_stop: bool) {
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
    step.stops &= may_stop && (step.condition || step.when.is_some());
    step.subagent &= step.body != Body::Run;
    step.timeout &= has_command;

    let is_parallel = step.body == Body::Parallel;
    let overlaps = is_parallel || step.concurrency.is_some_and(|width| width > 1);
    let (before, mut siblings) = (seen.len(), Vec::new());
    for child in &mut step.children {
        make_step_valid(child, seen, may_stop && !overlaps);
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
