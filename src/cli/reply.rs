//! The conversation's side: serves the jobs that a call released, then replies.

use super::Call;
use super::response::{CallResult, Response, Status};
use crate::drive::terminal::{Heartbeat, helper, tell};
use crate::drive::{Driver, Watcher};
use crate::engine::Notice;
use crate::project::{Skills, caller};
use crate::render::layout::Section;
use crate::render::reply::Reply;
use crate::render::{Screen, Shown, progress};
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

impl Call {
    /// One that shows all open actions is for an agent that has lost its place, and so has a briefing.
    pub fn reply(
        &self,
        run: &Run,
        opening: Vec<Section>,
        progress: Section,
        shown: Shown,
    ) -> Screen {
        let briefs = matches!(shown, Shown::All);
        self.render(run, opening, progress, shown, briefs)
    }

    pub fn render(
        &self,
        run: &Run,
        opening: Vec<Section>,
        progress: Section,
        shown: Shown,
        briefs: bool,
    ) -> Screen {
        let skills = Skills::of(run.project());
        let skill_file = &|name: &str| skills.find(name);
        Reply {
            run,
            helper: &helper(),
            agent: caller::agent(),
            skill_file,
            opening,
            progress,
            shown,
            briefs,
        }
        .render(self.format)
    }

    pub fn drive(&self, mut driver: Driver, opening: Vec<Section>, briefs: bool) -> CallResult {
        let progress = Section::new(&format!("report {}", driver.run.id()), []);
        let mut listener = Listener { progress, heartbeat: Heartbeat::default() };
        driver.finish_all(&mut listener)?;
        listener.tick(&mut driver);
        let status = if driver.is_told_to_stop() { Status::Refused } else { Status::Accepted };
        let shown = Shown::Only(std::mem::take(&mut driver.opened));
        Ok(Response {
            screen: self.render(&driver.run, opening, listener.progress, shown, briefs),
            status,
        })
    }
}
