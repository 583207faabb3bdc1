//! A run, to be read: its actions, its values, what lies ahead and where it stands.

mod action;
mod briefing;
pub(super) mod digest;
mod earlier;
pub(super) mod fill;
pub(super) mod forecast;
pub(super) mod listing;
mod overview;
pub mod values;
pub(super) mod variables;

use std::rc::Rc;

pub use action::{Action, ActionKind, Input, ShownLimits};
pub use briefing::Briefing;
pub use forecast::agents_ahead;
pub use listing::{JobList, Listed, ListedItems, named_values};
pub use overview::{Heading, ItemCount, Row, RunStatus, Standing};
use serde_json::Value;
pub use values::KnownParams;

use super::record::step_state::Each;
use super::walk::place::{Place, locate};
use super::{Address, State, Store};
use crate::definition::{Outline, Pipeline, Step};
use crate::error::{Error, Result};
use crate::text::nearest;

#[derive(Clone, Copy)]
pub struct View<'a> {
    pub pipeline: &'a Pipeline,
    pub state: &'a State,
    pub store: &'a dyn Store,
}

impl<'a> View<'a> {
    pub(crate) fn locate(&self, address: &Address) -> Option<Rc<Place<'a>>> {
        locate(self.pipeline, address)
    }

    pub fn step(&self, address: &Address) -> Option<&'a Step> {
        self.locate(address).map(|place| place.step)
    }

    /// The tickets that wait for the conversation or the user.
    pub fn open_tickets(&self) -> impl Iterator<Item = u32> + use<'a> {
        self.state.tickets.iter().filter(|(_, ticket)| !ticket.is_job()).map(|(number, _)| *number)
    }

    pub(crate) fn each(&self, step: &Address) -> Option<&'a Each> {
        self.state.nodes.get(step)?.each.as_deref()
    }

    pub fn item(&self, at: &Address) -> Result<Value, String> {
        let step = at.parent();
        let item = self.each(&step).and_then(|each| each.items.get(self.store, at.item_index()?));
        item.ok_or_else(|| {
            format!("the items of `{step}` were lost; list them again with `resume --from`")
        })
    }

    /// The address of a step or an item, from its name or its address. The nearest to the top wins.
    pub fn find_step(&self, name: &str) -> Result<Address> {
        let outline = Outline::of(self.pipeline);
        let (first, rest) = name.split_at(name.find('[').unwrap_or(name.len()));
        let named =
            outline.entries.iter().filter(|entry| entry.path == first || entry.step.name == first);
        let found =
            named.min_by_key(|entry| (entry.path != first, entry.path.matches('/').count()));
        let found = found.map(|entry| Address::from(&*format!("{}{rest}", entry.path)));
        found
            .filter(|at| {
                rest.is_empty() || self.locate(at).is_some_and(|place| place.address == *at)
            })
            .ok_or_else(|| {
                let names = outline.entries.iter().map(|entry| entry.step.name.as_str());
                Error::UnknownStep {
                    name: name.into(),
                    nearest: nearest(name, names).map(String::from),
                }
            })
    }
}
