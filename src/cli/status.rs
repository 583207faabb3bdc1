//! `status`: the way back for an agent that has lost its place.

use std::time::Duration;

use super::Call;
use super::lookup::{current, parse_ticket};
use super::reply::Heartbeat;
use super::response::{CallResult, tell};
use crate::engine::RunStatus;
use crate::render::layout::Section;
use crate::render::{Shown, progress};

impl Call {
    pub fn status(&self, name: Option<&str>, waits: bool) -> CallResult {
        let ticket = name.and_then(|name| parse_ticket(name).ok());
        let (runs, id) = current(ticket.map(|(run, _)| run).or(name))?;
        let mut run = runs.open(&id)?;
        let mut heartbeat = Heartbeat::new();
        while let Some(alive) = run.running_elsewhere().first().filter(|_| waits) {
            if heartbeat.is_due() {
                tell(&progress::running(&alive.at, None));
            }
            std::thread::sleep(Duration::from_millis(50));
            drop(run.look()?);
        }
        let shown = match ticket {
            Some((_, number)) if run.state().tickets.contains_key(&number) => {
                Shown::Only(vec![number])
            }
            _ => Shown::All,
        };
        let title = matches!(run.status(), RunStatus::Waiting | RunStatus::Busy)
            .then(|| progress::status(run.view()));
        Ok(self.reply(&run, Vec::new(), Section::new("", title), shown).into())
    }
}
