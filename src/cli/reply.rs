//! The conversation's side: serves the jobs that a call released, then replies.

use super::Call;
use super::response::{CallResult, Response, Status};
use crate::drive::terminal::{Heartbeat, helper, tell};
use crate::drive::{Driver, Watcher};
use crate::engine::Notice;
use crate::project::{Skills, caller};
use crate::render::layout::Section;
use crate::render::reply::Reply;
use crate::render::{Shown, progress};
use crate::store::Run;

struct Listener {
    progress: Section,
    heartbeat: Heartbeat,
}

impl Watcher for Listener {
    fn tick(&mut self, driver: &mut Driver) {
        for notice in driver.notices.drain(..) {
            let line = progress::notice(&notice, driver.run.id());
            if matches!(notice, Notice::Waiting { .. }) {
                tell(&line);
            }
            self.progress.push(line);
            progress::detail(&notice).into_iter().for_each(|detail| self.progress.push(detail));
        }
        if let Some((at, elapsed)) = driver.busy_with().next()
            && self.heartbeat.is_due()
        {
            tell(&progress::running(at, Some(elapsed)));
        }
    }
}

/// All that is open, with a briefing: the reply for an agent that has lost its place.
pub fn position(run: &Run) -> Reply<'_> {
    let skills = Skills::of(run.project());
    Reply {
        run,
        helper: helper(),
        agent: caller::agent(),
        skill_file: Box::new(move |name| skills.find(name)),
        opening: Vec::new(),
        progress: Section::default(),
        shown: Shown::All,
        briefs: true,
    }
}

pub fn drive(call: &Call, mut driver: Driver, opening: Vec<Section>, briefs: bool) -> CallResult {
    let progress = Section::new(&format!("report {}", driver.run.id()), []);
    let mut listener = Listener { progress, heartbeat: Heartbeat::default() };
    driver.finish_all(&mut listener)?;
    listener.tick(&mut driver);
    let status = if driver.is_told_to_stop() { Status::Refused } else { Status::Accepted };
    let shown = Shown::Only(std::mem::take(&mut driver.opened));
    let reply =
        Reply { opening, progress: listener.progress, shown, briefs, ..position(&driver.run) };
    Ok(Response { screen: reply.render(call.format), status })
}
