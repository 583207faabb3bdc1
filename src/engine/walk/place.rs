//! A step or an item in its surroundings, and all that it inherits from them.

use std::rc::Rc;

use crate::definition::{Body, ErrorMode, Mode, Modifiers, Pipeline, Step, Worker};
use crate::engine::record::step_state::Gate;
use crate::engine::{Address, State, StepState};
use crate::expr::Field;

pub(crate) struct Place<'p> {
    pub address: Address,
    pub step: &'p Step,
    pub item: Option<usize>,
    /// The list that the step is in, and its index there.
    pub list: List<'p>,
    pub index: usize,
}

/// Steps that follow, or run beside, one another.
#[derive(Clone)]
pub(crate) struct List<'p> {
    pub parent: Option<Rc<Place<'p>>>,
    pub file: &'p Pipeline,
    pub steps: &'p [Step],
    pub is_finally: bool,
}

/// What must be answered before a step's work is given out.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Guard {
    pub judges: bool,
    pub asks: bool,
}

impl<'p> List<'p> {
    pub fn top(file: &'p Pipeline) -> Self {
        Self { parent: None, file, steps: &file.steps, is_finally: false }
    }

    pub fn address(&self) -> &Address {
        static ROOT: Address = Address::ROOT;
        self.parent.as_ref().map_or(&ROOT, |parent| &parent.address)
    }

    pub fn is_top_of_file(&self) -> bool {
        self.parent.as_ref().is_none_or(|parent| matches!(parent.step.body, Body::Pipeline { .. }))
    }

    pub fn is_parallel(&self) -> bool {
        self.parent.as_ref().is_some_and(|parent| matches!(parent.step.body, Body::Parallel(_)))
    }

    /// How many of its steps may be open at once.
    pub fn width(&self) -> usize {
        match &self.parent {
            Some(group) if self.is_parallel() => group.width(),
            _ => 1,
        }
    }

    /// The `finally` steps that follow this list; empty unless it is a file's own `steps`.
    pub fn finally(&self) -> Self {
        let follows = self.is_top_of_file() && !self.is_finally;
        Self {
            steps: if follows { &self.file.finally } else { &[] },
            is_finally: true,
            ..self.clone()
        }
    }

    pub fn place(&self, index: usize) -> Rc<Place<'p>> {
        let step = &self.steps[index];
        let address = self.address().child(&step.name);
        Rc::new(Place { address, step, item: None, list: self.clone(), index })
    }

    pub fn places(&self, from: usize) -> impl Iterator<Item = Rc<Place<'p>>> + use<'p> {
        let list = self.clone();
        (from..self.steps.len()).map(move |index| list.place(index))
    }

    /// These steps, then the `finally` that follows them.
    pub fn places_to_end(&self, from: usize) -> impl Iterator<Item = Rc<Place<'p>>> + use<'p> {
        self.places(from).chain(self.finally().places(0))
    }

    fn find(&self, name: &str) -> Option<Rc<Place<'p>>> {
        let index = self.file.position(name)?;
        let named = |list: &Self| (list.steps.get(index)?.name == name).then(|| list.place(index));
        named(self).or_else(|| named(&self.finally()))
    }
}

pub(crate) fn locate<'p>(pipeline: &'p Pipeline, address: &Address) -> Option<Rc<Place<'p>>> {
    let mut place = None::<Rc<Place>>;
    for (name, item) in address.segments() {
        let list = match &place {
            Some(place) if place.is_loop() => return None,
            Some(place) => place.children(),
            None => List::top(pipeline),
        };
        let step = list.find(name)?;
        place = match item {
            Some(index) => step.is_loop().then(|| step.item(index)),
            None => Some(step),
        };
        place.as_ref()?;
    }
    place
}

impl<'p> Place<'p> {
    pub fn item(&self, index: usize) -> Rc<Self> {
        let address = self.address.item(index);
        Rc::new(Self { address, item: Some(index), list: self.list.clone(), ..*self })
    }

    /// The `foreach` step that this is an item of.
    pub fn whole_step(&self) -> Rc<Self> {
        self.list.place(self.index)
    }

    pub fn children(self: &Rc<Self>) -> List<'p> {
        let file = match &self.step.body {
            Body::Pipeline { pipeline, .. } => pipeline,
            _ => self.list.file,
        };
        List {
            parent: Some(self.clone()),
            file,
            steps: self.step.body.children().0,
            is_finally: false,
        }
    }

    /// A `foreach` step as a whole. Its body, checks and attempts belong to its items.
    pub fn is_loop(&self) -> bool {
        self.item.is_none() && self.step.modifiers.foreach.is_some()
    }

    pub fn attempts(&self) -> u32 {
        if self.is_loop() { 1 } else { self.step.modifiers.attempts }
    }

    /// How many of its items, or of its `parallel` children, may be open at once.
    pub fn width(&self) -> usize {
        match self.step.modifiers.concurrency {
            Some(stated) if self.item.is_none() => stated as usize,
            _ if self.is_loop() => 1,
            _ => 4,
        }
    }

    /// This place, then each group around it.
    pub fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |place| place.list.parent.as_deref())
    }

    /// The part of the lineage that is in this step's own file.
    pub fn lineage_in_file(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |place| {
            if place.list.is_top_of_file() { None } else { place.list.parent.as_deref() }
        })
    }

    /// The top-level list of this step's file. Its parent is the step that called the file.
    pub fn file_list(&self) -> &List<'p> {
        &self.lineage_in_file().last().unwrap_or(self).list
    }

    /// The address of the step of this name, as seen from here.
    pub fn resolve(&self, name: &str) -> Address {
        let paths = &self.list.file.paths;
        let path = paths.get(name).map_or(name, String::as_str);
        let seen_from = |item: &Self| match path.strip_prefix(paths.get(&item.step.name)?)? {
            "" => Some(item.address.clone()),
            rest => Some(item.address.child(rest.strip_prefix('/')?)),
        };
        let within_item = self.lineage_in_file().filter(|p| p.item.is_some()).find_map(seen_from);
        within_item.unwrap_or_else(|| self.file_list().address().child(path))
    }

    /// What the list that it is in does when it fails. A step's `error` also holds for its items
    /// and its `parallel` steps, which do not build on one another; never for a sequence inside it.
    pub fn error_mode(&self) -> ErrorMode {
        let list = &self.list;
        let of_list = || match &list.parent {
            _ if list.is_finally => Some(ErrorMode::Continue),
            _ if list.is_top_of_file() => list.file.error,
            Some(group) if list.is_parallel() => Some(group.error_mode()),
            _ => None,
        };
        self.step.modifiers.error.or_else(of_list).unwrap_or(ErrorMode::Halt)
    }

    pub fn expects_failure(&self) -> bool {
        self.step.modifiers.error == Some(ErrorMode::Continue)
    }

    /// The nearest group that deals with a failure here before the run does: it tries again,
    /// undoes its work, or lets the run go on.
    pub fn catcher(&self, state: &State) -> Option<&Address> {
        let may_repeat = state.blocked_step(&self.address).is_none();
        let has_tries = |group: &Self| {
            state.nodes.get(&group.address).is_some_and(|node| node.attempt() < group.attempts())
        };
        let mut must_halt = false;
        let catcher = self.lineage().zip(self.lineage().skip(1)).find(|(inner, group)| {
            let of_file = if inner.list.is_top_of_file() { inner.list.file.error } else { None };
            must_halt |= inner.step.modifiers.error.or(of_file) == Some(ErrorMode::Halt);
            group.expects_failure()
                || group.step.modifiers.undo
                || (may_repeat && has_tries(group))
                || (!must_halt && group.error_mode() == ErrorMode::Continue)
        });
        let catcher = catcher.map(|(_, group)| &group.address);
        // Cleanup goes on whatever has happened around it, so a sequence in it must be cut on its own.
        let cleanup = self.lineage().skip(1).find(|group| group.list.is_finally);
        match (catcher, cleanup.map(|group| &group.address)) {
            (Some(outer), Some(cleanup)) if outer.is_above(cleanup) => Some(cleanup),
            (None, cleanup) if state.cancelled => cleanup,
            _ => catcher,
        }
    }

    pub fn is_cleanup(&self) -> bool {
        self.lineage().any(|place| place.list.is_finally)
    }

    pub fn needs_approval(&self) -> bool {
        self.item.is_none() && self.step.modifiers.confirm == Some(true)
    }

    /// `node` is what is known of this step, if its guard is not to be judged afresh.
    pub fn guard(&self, state: &State, node: Option<&StepState>) -> Guard {
        match node.map_or(Gate::Closed, |node| node.gate) {
            Gate::Closed if self.item.is_none() => Guard {
                judges: self.step.modifiers.condition.is_some()
                    && node.is_none_or(|node| !node.is_judged),
                asks: self.needs_approval() || self.has_question(state),
            },
            Gate::Expired => Guard { judges: false, asks: self.needs_approval() },
            _ => Guard::default(),
        }
    }

    fn has_question(&self, state: &State) -> bool {
        let by_file = || self.lineage().any(|place| place.list.file.mode == Mode::Confirm);
        !state.waived
            && self.step.body.worker() != Worker::User
            && state.start.mode.map_or_else(by_file, |mode| mode == Mode::Confirm)
            && self.lineage().all(|p| p.item.is_none() && p.step.modifiers.confirm != Some(false))
    }

    /// From `resume --note`. An item has its loop's too.
    pub fn notes<'s>(&self, state: &'s State) -> impl Iterator<Item = &'s String> + use<'s> {
        let of_loop = self.item.and_then(|_| state.memory(&self.address.parent()));
        let memories = of_loop.into_iter().chain(state.memory(&self.address));
        memories.filter_map(|memory| memory.note.as_ref())
    }

    pub fn needs_review(&self, state: &State) -> bool {
        let is_waived = state.waived || state.start.mode == Some(Mode::Auto);
        self.step.modifiers.review && !self.is_loop() && !is_waived
    }

    /// The setting of the nearest step, this one or one around it, that has it.
    pub fn inherited<T>(&self, setting: impl Fn(&'p Modifiers) -> Option<T>) -> Option<T> {
        self.lineage().find_map(|place| setting(&place.step.modifiers))
    }

    pub fn agent(&self) -> Option<&'static str> {
        self.inherited(|modifiers| modifiers.agent)
    }

    pub fn has_limits(&self) -> bool {
        self.step.modifiers.limits_files() && !self.is_loop()
    }

    /// Whether one of its keys, or an expression, needs to know what this step changes.
    pub fn counts_changes(&self) -> bool {
        let modifiers = &self.step.modifiers;
        let has_key = modifiers.limits_files() || modifiers.undo || modifiers.review;
        (has_key && !self.is_loop()) || self.list.file.reads(&self.step.name, Field::Changed)
    }

    /// Whether its work gets a snapshot before and after it.
    pub fn is_watched(&self) -> bool {
        self.step.body.is_agent_work()
            || self.step.modifiers.recheck
            || self.lineage().any(Self::counts_changes)
    }

    /// Whether a step, a schema or an expression reads this output, as it is or in its group's.
    pub fn is_read(&self) -> bool {
        self.lineage().any(|Place { step, list, .. }| {
            step.modifiers.output.is_some() || list.file.reads(&step.name, Field::Output)
        })
    }

    /// Whether other steps or items may be open at the same time.
    pub fn overlaps(&self) -> bool {
        self.lineage().any(|place| {
            (place.item.is_some() && place.whole_step().width() > 1)
                || (place.list.width() > 1 && place.list.steps.len() > 1)
        })
    }

    pub fn wants_fresh_context(&self) -> bool {
        self.lineage().any(|place| place.step.modifiers.subagent)
    }

    /// Whether a later `foreach` takes its items from this output.
    pub fn feeds_a_loop(&self) -> bool {
        if self.item.is_some() || self.step.modifiers.output.is_some() {
            return false;
        }
        let list = &self.list;
        let is_last = self.index + 1 == list.steps.len() && !list.is_parallel() && !list.is_finally;
        list.file.feeders.contains(&self.step.name)
            || (is_last && list.parent.as_ref().is_some_and(|group| group.feeds_a_loop()))
    }
}
