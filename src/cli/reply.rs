//! The conversation's driver: runs the commands that a call released, then replies.

use std::time::{Duration, Instant};

use super::Call;
use super::response::{CallResult, Response, Status, tell};
use crate::drive::{Driver, Watcher};
use crate::project::{Skills, caller};
use crate::render::layout::Section;
use crate::render::{Reply, Screen, Shown, progress};
use crate::store::Run;
use crate::text::{printable, shell_word};

/// Some agents end a call that has been silent for too long.
pub struct Heartbeat(Instant);

struct Listener {
    progress: Section,
    heartbeat: Heartbeat,
}

impl Heartbeat {
    pub fn new() -> Self {
        Self(Instant::now() + Duration::from_secs(10))
    }

    pub fn is_due(&mut self) -> bool {
        let is_due = self.0 <= Instant::now();
        if is_due {
            self.0 = Instant::now() + Duration::from_secs(30);
        }
        is_due
    }
}

impl Watcher for Listener {
    fn tick(&mut self, driver: &mut Driver) {
        for notice in driver.notices.drain(..) {
            self.progress.push(progress::notice(&notice));
            progress::detail(&notice).into_iter().for_each(|detail| self.progress.push(detail));
        }
        if let Some((at, elapsed)) = driver.busy_with().next().filter(|_| self.heartbeat.is_due()) {
            tell(&progress::running(at, Some(elapsed)));
        }
    }
}

/// This program, as a word that an agent can paste into a shell.
pub fn helper() -> String {
    shell_word(&printable(&caller::helper_command())).into()
}

impl Call {
    pub fn reply(
        &self,
        run: &Run,
        opening: Vec<Section>,
        progress: Section,
        shown: Shown,
    ) -> Screen {
        let skills = Skills::of(run.project());
        Reply {
            run,
            helper: &helper(),
            skill_file: &|name| skills.find(name),
            opening,
            progress,
            shown,
        }
        .render(self.format)
    }

    pub fn drive(&self, mut driver: Driver, opening: Vec<Section>) -> CallResult {
        let progress = Section::new(&format!("report {}", driver.run.id()), []);
        let mut listener = Listener { progress, heartbeat: Heartbeat::new() };
        driver.run_commands(&mut listener)?;
        listener.tick(&mut driver);
        let status = if driver.is_told_to_stop() { Status::Refused } else { Status::Accepted };
        let shown = Shown::Only(std::mem::take(&mut driver.opened));
        Ok(Response { screen: self.reply(&driver.run, opening, listener.progress, shown), status })
    }
}
