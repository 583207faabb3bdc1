//! One run, kept three times. Every call must do the same to each.

use pipeline_helper::definition::Pipeline;
use pipeline_helper::engine::{Effects, Engine, Event, Grant, Reusable, State};
use pipeline_helper::error::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::checkout::Checkout;
use crate::support::Memory;

pub struct Copies {
    pub store: Memory,
    /// As one long process has it.
    pub live: State,
    /// Replayed from the events as JSON. Now and then it is saved and read back, or makes the call.
    replayed: State,
    /// Replayed with the nodes of finished items kept.
    pub whole: State,
    /// `whole` remembers the changes of finished items too, so it may blame a later one on another step.
    pub has_changes: bool,
    reusable: Vec<(String, Option<Reusable>)>,
    clock: u64,
}

fn through_json<T: Serialize + DeserializeOwned>(value: &T) -> T {
    serde_json::from_str(&serde_json::to_string(value).unwrap()).unwrap()
}

impl Copies {
    pub fn new() -> Self {
        let (store, live, replayed, mut whole): (_, _, _, State) = Default::default();
        whole.keeps_items = true;
        Self { store, live, replayed, whole, has_changes: false, reusable: Vec::new(), clock: 0 }
    }

    /// For the next run in the same project.
    pub fn renew(&mut self) {
        let Self { mut store, reusable, .. } = std::mem::replace(self, Self::new());
        store.reusable.extend(reusable);
        self.store = store;
    }

    pub fn call(
        &mut self,
        pipeline: &Pipeline,
        checkout: &Checkout,
        dead: &[u32],
        grant: &mut Grant,
        act: &dyn Fn(&mut Engine) -> Result<()>,
    ) -> Result<Effects> {
        self.clock += 1;
        let call = |state: &mut State| {
            let mut engine = Engine::new(pipeline, state, &self.store, self.clock);
            engine.grant = grant.clone();
            engine.watch(checkout, dead);
            act(&mut engine)?;
            engine.advance().unwrap();
            Ok((engine.grant.clone(), engine.into_effects()))
        };
        let mut live = self.live.clone();
        let (granted, effects) = call(&mut live)?;
        let mut other = self.replayed.clone();
        assert_eq!(
            effects.events,
            call(&mut other).unwrap().1.events,
            "a replay has another future"
        );
        let is_resume = effects.events.iter().any(|event| matches!(event, Event::Resumed(_)));
        if !self.has_changes && (!is_resume || (live.cancelled && !self.live.cancelled)) {
            let of_whole = call(&mut self.whole.clone()).unwrap().1;
            // It remembers the snapshot of a step that was left unfinished in a finished item.
            let [ours, theirs] = [&effects.events, &of_whole.events].map(|events| {
                Vec::from_iter(events.iter().filter(|event| !matches!(event, Event::Prepared(_))))
            });
            assert_eq!(ours, theirs, "kept items change the future");
        }

        for event in through_json(&effects.events) {
            self.replayed.apply(&event, self.clock);
            self.whole.apply(&event, self.clock);
        }
        assert_eq!(self.replayed, live, "a replay has another state");
        assert!(live.nodes.iter().all(|(at, node)| self.whole.nodes.get(at) == Some(node)));
        match self.clock % 11 {
            0 => self.replayed = through_json(&self.replayed),
            5 | 6 => self.replayed = other,
            _ => {}
        }
        self.reusable.extend(effects.reusable.iter().cloned());
        (self.live, *grant) = (live, granted);
        Ok(effects)
    }
}
