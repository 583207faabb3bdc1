//! What the user of `run` sees and is asked: live output, a line of progress on a terminal, plain lines elsewhere.

use std::collections::{HashMap, HashSet};
use std::io::{self, IsTerminal, Write};

use indicatif::{ProgressBar, ProgressStyle};
use owo_colors::{OwoColorize, Style};

use crate::cli::reply::Heartbeat;
use crate::cli::response::has_colour;
use crate::drive::{Driver, Watcher};
use crate::engine::{Action, Address, Answer};
use crate::render::{Format, progress};
use crate::text::{prefixed, uncoloured};

/// A longer line is shown in parts, so that memory stays constant.
const LINE_BYTES: usize = 1 << 16;

pub struct Console {
    /// With `--json`, standard output is for the one object.
    uses_stderr: bool,
    has_colour: bool,
    bar: Option<ProgressBar>,
    heartbeat: Heartbeat,
    last_said: String,
    /// Agents' tickets. What agents print is kept, and shown only if they fail.
    muted: HashSet<u32>,
    unended_lines: HashMap<(u32, usize), Vec<u8>>,
}

fn paint(line: &str) -> String {
    let (tag, rest) =
        line.split_at(line.find(']').filter(|_| line.starts_with('[')).map_or(0, |end| end + 1));
    let style = match tag {
        "" => return line.into(),
        "[Done]" => Style::new().green(),
        "[Failed]" | "[Pipeline Halted]" => Style::new().red(),
        "[Skipped]" | "[Warning]" | "[Approval]" => Style::new().yellow(),
        _ => Style::new(),
    };
    format!("{}{rest}", tag.style(style.bold()))
}

impl Console {
    pub fn new(format: Format) -> Self {
        let style = || ProgressStyle::with_template("{spinner} {wide_msg}").ok();
        let bar = io::stderr()
            .is_terminal()
            .then(style)
            .flatten()
            .map(|style| ProgressBar::new_spinner().with_style(style));
        let (uses_stderr, (last_said, muted, unended_lines)) =
            (format == Format::Json, Default::default());
        Self {
            uses_stderr,
            has_colour: has_colour(),
            bar,
            heartbeat: Heartbeat::new(),
            last_said,
            muted,
            unended_lines,
        }
    }

    fn write(&self, text: &str) {
        let write = || match self.uses_stderr {
            true => io::stderr().write_all(text.as_bytes()),
            false => io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush()),
        };
        // The run goes on when its reader has gone.
        let _ = self.bar.as_ref().map_or_else(write, |bar| bar.suspend(write));
    }

    pub fn say(&mut self, text: &str) {
        let lines =
            text.lines().map(|line| if self.has_colour { paint(line) } else { line.into() } + "\n");
        self.write(&lines.collect::<String>());
        self.last_said = text.into();
    }

    pub fn mute(&mut self, ticket: u32) {
        self.muted.insert(ticket);
    }

    /// `Go`, `Skip` or `Pause`; None if there is no terminal to ask on.
    pub fn ask(&mut self, driver: &mut Driver, action: &Action) -> Option<Answer> {
        let heading = progress::heading(&action.heading);
        if self.last_said != heading {
            self.say(&heading);
        }
        progress::command_in_question(driver.run.view(), action)
            .inspect(|command| self.say(command));
        let is_seen =
            if self.uses_stderr { io::stderr().is_terminal() } else { io::stdout().is_terminal() };
        if !is_seen || !io::stdin().is_terminal() {
            return None;
        }
        loop {
            self.write(&format!("{} ", progress::QUESTION));
            match driver.read_line().map(|line| line.trim().to_lowercase()).as_deref() {
                Some("y" | "yes") => return Some(Answer::Go),
                Some("s" | "skip") => {
                    return Some(Answer::Skip {
                        reason: "The user chose Skip".into(),
                        by_user: true,
                    });
                }
                Some("a" | "abort") | None => return Some(Answer::Pause),
                Some(_) => {}
            }
        }
    }
}

impl Watcher for Console {
    fn output(&mut self, ticket: u32, at: &Address, stream: usize, bytes: &[u8]) {
        if self.muted.contains(&ticket) {
            return;
        }
        let mut text = self.unended_lines.remove(&(ticket, stream)).unwrap_or_default();
        text.extend(bytes);
        let whole_lines = text.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
        if !bytes.is_empty() && text.len() - whole_lines < LINE_BYTES {
            self.unended_lines.insert((ticket, stream), text.split_off(whole_lines));
        }
        if !text.is_empty() {
            // A progress bar's redrawn lines become lines of their own.
            let text = uncoloured(&String::from_utf8_lossy(&text))
                .replace("\r\n", "\n")
                .replace('\r', "\n");
            self.write(&(prefixed(&format!("  {at} | "), &text) + "\n"));
            self.heartbeat = Heartbeat::new();
        }
    }

    fn tick(&mut self, driver: &mut Driver) {
        for notice in std::mem::take(&mut driver.notices) {
            self.say(&progress::notice(&notice));
        }
        let busy = driver.busy_with().next();
        let line = || {
            busy.map(|(at, elapsed)| {
                progress::activity(driver.run.view(), at, elapsed, driver.busy_with().count())
            })
        };
        match &self.bar {
            Some(bar) if busy.is_none() => bar.finish_and_clear(),
            Some(bar) => {
                if bar.is_finished() {
                    bar.reset();
                }
                bar.set_message(line().unwrap_or_default());
                bar.tick();
            }
            None if self.heartbeat.is_due() => drop(line().inspect(|line| self.say(line))),
            None => {}
        }
    }
}
