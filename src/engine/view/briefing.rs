//! What an agent that has not seen the run needs to know of it.

use std::collections::BTreeSet;

use crate::engine::{Address, Standing, View};

#[derive(Debug, Default)]
pub struct Briefing {
    pub params: Vec<(String, String)>,
    /// What the user told another step.
    pub note: Option<(Address, String)>,
    pub branch: Option<String>,
    /// The finished steps in sight, in the file's order.
    pub earlier: Vec<(Address, Standing)>,
    pub changed: Vec<String>,
    /// Why the last attempt failed, if the action does not say so itself.
    pub setback: Option<String>,
}

impl Briefing {
    pub fn of(view: View, at: &Address) -> Briefing {
        let (state, Some(place)) = (view.state, view.locate(at)) else {
            return Briefing::default();
        };
        let values = view.values(&place);
        let params = place
            .list
            .file
            .params
            .iter()
            .filter_map(|param| Some((param.name.clone(), values.argument(param).ok()?)));
        let params = params.filter(|(_, value)| !value.is_empty()).collect();
        let note = state.last_note.clone().filter(|(step, _)| !step.is_at_or_above(at));
        if place.wants_fresh_context() {
            return Briefing { params, note, ..Briefing::default() };
        }
        let is_in_sight =
            |other: &Address| other.item_index().is_none() && other.parent().is_above(at);
        let finished =
            state.nodes.iter().filter(|(other, node)| node.outcome.is_some() && is_in_sight(other));
        let mut earlier: Vec<_> =
            finished.map(|(other, _)| (other.clone(), state.standing(other))).collect();
        earlier.sort_by_cached_key(|(other, _)| view.order_of(other));
        let changed: BTreeSet<_> =
            state.memories.values().flat_map(|memory| memory.all_changes().paths()).collect();
        let has_feedback = place.lineage().any(|level| {
            state.nodes.get(&level.address).is_some_and(|node| node.feedback.is_some())
        });
        Briefing {
            params,
            note,
            branch: state.watched.latest.as_ref().map(|latest| latest.head().branch_name()),
            earlier,
            changed: changed.into_iter().collect(),
            setback: if has_feedback {
                None
            } else {
                place.lineage().find_map(|level| state.memory(&level.address)?.setback.clone())
            },
        }
    }
}
