//! A run in one line, for a status bar.

use super::layout::cell;
use super::progress;
use crate::engine::{RunStatus, View};
use crate::text::duration;

/// `now` is in milliseconds since 1970.
pub fn status_line(view: View, status: RunStatus, now: u64) -> String {
    let state = view.state;
    let mut parts = vec![cell(&view.pipeline.name)];
    let halt = state.halts.first().map(|halt| &halt.at);
    let at = halt.or(state.tickets.values().next().map(|ticket| &ticket.at));
    if let Some(heading) = at.and_then(|at| view.heading(at)) {
        parts.push(match heading.number {
            Some(number) => format!("{number}/{} {}", heading.total, heading.at),
            None => format!("finally {}", heading.at),
        });
        parts.extend(
            heading.at.ancestors().find_map(|step| view.item_count(&step)).map(progress::items),
        );
    }
    let is_halted = status == RunStatus::Halted;
    let until = if is_halted { state.updated_at } else { now };
    parts.push(duration(until.saturating_sub(state.started_at)));
    if is_halted {
        parts.push("halted".into());
    }
    parts.join(" · ")
}
