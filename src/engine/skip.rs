//! Why a step is skipped.

use super::place::Place;
use super::settle::SUMMARY_BYTES;
use super::{Address, Engine, Event, Notice, Origin, Outcome};
use crate::text::one_line;

impl Engine<'_> {
    /// The guards that need no agent: `depends_on`, then `when`.
    pub(super) fn apply_guards(&mut self, place: &Place) {
        let modifiers = &place.step.modifiers;
        if let Some(reason) = modifiers.depends_on.iter().find_map(|name| self.unmet(place, name)) {
            let provisional = self.follows_a_failure(place);
            let outcome = Outcome::Skipped { blocked: true, provisional };
            return self.skip(place, &reason, None, outcome, false);
        }
        let Some(when) = &modifiers.when else { return };
        match when.holds(&self.view().guard_values(place)) {
            Ok(true) => {}
            Ok(false) => {
                let reason = format!("Condition not met: {}", when.source);
                self.skip_by_guard(place, &reason, None, modifiers.otherwise_stop);
            }
            Err(why) => self.fault(place, Origin::Definition, &format!("when: {why}"), None),
        }
    }

    /// A dependency that never finished shares the fate of the group that kept it from doing so.
    fn unmet(&self, place: &Place, dependency: &str) -> Option<String> {
        let at = place.resolve(dependency);
        let outcome = |at: &Address| self.state.nodes.get(at)?.outcome;
        let own = outcome(&at);
        let fate = match own.or_else(|| at.ancestors().find_map(|group| outcome(&group)))? {
            Outcome::Completed | Outcome::Skipped { blocked: false, .. } => return None,
            Outcome::Failed { .. } => "failed",
            Outcome::Skipped { .. } => "was skipped",
        };
        let subject = if own.is_some() { "which" } else { "whose group" };
        Some(format!("Depends on {dependency}, {subject} {fate}"))
    }

    pub(super) fn skip_by_guard(
        &mut self,
        place: &Place,
        reason: &str,
        detail: Option<String>,
        stops: bool,
    ) {
        let outcome =
            Outcome::Skipped { blocked: false, provisional: self.follows_a_failure(place) };
        self.skip(place, reason, detail, outcome, stops);
    }

    pub(super) fn skip_by_user(&mut self, place: &Place, reason: &str, detail: Option<String>) {
        self.skip(
            place,
            reason,
            detail,
            Outcome::Skipped { blocked: false, provisional: false },
            false,
        );
    }

    fn skip(
        &mut self,
        place: &Place,
        reason: &str,
        detail: Option<String>,
        outcome: Outcome,
        stops: bool,
    ) {
        let (at, reason) = (place.address.clone(), one_line(reason, SUMMARY_BYTES));
        self.emit(Event::Excused { at: at.clone(), reason: reason.clone(), detail });
        self.effects.notices.push(Notice::Skipped { at: at.clone(), reason });
        self.emit(Event::Finished { at, outcome, stops });
    }

    /// Whether a step that this one can see has failed. Other items of a loop are out of its sight.
    fn follows_a_failure(&self, place: &Place) -> bool {
        let mut groups = place.address.ancestors().chain([Address::ROOT]);
        groups.any(|group| self.state.has_failed_step_in(group))
    }
}
