//! What the user of `run` sees and is asked: live output, a line of progress on a terminal, plain lines elsewhere.

use std::collections::HashMap;
use std::io::{self, IsTerminal, Write};

use indicatif::{ProgressBar, ProgressStyle};
use owo_colors::{OwoColorize, Style};

use super::terminal::{Heartbeat, has_colour};
use super::{Crew, Driver, Watcher};
use crate::engine::{Action, ActionKind, Address, Answer, Reported};
use crate::exec::secrets;
use crate::render::{Format, progress, question};
use crate::sys::log::OrLog;
use crate::sys::terminal::discard_typed_keys;
use crate::text::{prefixed, uncoloured};

/// A longer line is shown in parts, so that memory stays constant.
const LINE_BYTES: usize = 1 << 16;
/// An agent's event is of use only whole.
const EVENT_BYTES: usize = 4 << 20;

pub struct Console {
    /// With `--json`, standard output is for the one object.
    uses_stderr: bool,
    has_colour: bool,
    bar: Option<ProgressBar>,
    heartbeat: Heartbeat,
    last_said: String,
    /// The last ticket of an item whose agent has been announced.
    announced: u32,
    unended_lines: HashMap<(u32, usize), Vec<u8>>,
}

fn paint(line: &str) -> String {
    let (Some(0), Some(end)) = (line.find('['), line.find(']')) else { return line.into() };
    let (tag, rest) = line.split_at(end + 1);
    let style = match tag {
        "[Done]" => Style::new().green(),
        "[Failed]" | "[Pipeline Halted]" => Style::new().red(),
        "[Skipped]" | "[Warning]" | "[Approval]" | "[Changed]" | "[Waiting]" | "[Restarting]" => {
            Style::new().yellow()
        }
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
        let (uses_stderr, (last_said, announced, unended_lines)) =
            (format == Format::Json, Default::default());
        Self {
            uses_stderr,
            has_colour: has_colour(),
            bar,
            heartbeat: Heartbeat::default(),
            last_said,
            announced,
            unended_lines,
        }
    }

    fn write(&self, text: &str) {
        let text = secrets().mask(text);
        let write = || match self.uses_stderr {
            true => io::stderr().write_all(text.as_bytes()),
            false => io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush()),
        };
        // The run goes on when its reader has gone.
        self.bar
            .as_ref()
            .map_or_else(write, |bar| bar.suspend(write))
            .or_log("write to the terminal");
    }

    pub fn say(&mut self, text: &str) {
        let lines =
            text.lines().map(|line| if self.has_colour { paint(line) } else { line.into() } + "\n");
        self.write(&lines.collect::<String>());
        self.last_said = text.into();
    }

    pub fn show_question(&mut self, action: &Action) {
        let heading = progress::heading(&action.heading);
        if self.last_said != heading {
            self.say(&heading);
        }
        question::subject(action).iter().for_each(|lines| self.say(lines));
    }

    pub fn can_ask(&self) -> bool {
        let is_seen =
            if self.uses_stderr { io::stderr().is_terminal() } else { io::stdout().is_terminal() };
        is_seen && io::stdin().is_terminal()
    }

    /// None if the user interrupts, or closes the terminal.
    fn read(&mut self, driver: &mut Driver, prompt: &str) -> Option<String> {
        discard_typed_keys().or_log("discard typed keys");
        self.write(&format!("{prompt} "));
        driver.read_line()
    }

    pub fn ask(&mut self, driver: &mut Driver, action: &Action) -> Answer {
        let prompt = question::prompt(action).unwrap_or_else(|| ">".into());
        while let Some(line) = self.read(driver, &prompt) {
            if action.kind == ActionKind::Ask {
                return Answer::Done(Reported { summary: line, ..Reported::default() });
            }
            match line.trim().to_lowercase().as_str() {
                "y" | "yes" => return Answer::Go,
                "s" | "skip" if action.verbs.contains(&"skip") => {
                    return Answer::Skip { reason: "The user chose Skip".into(), by_user: true };
                }
                "r" | "revise" if action.verbs.contains(&"revise") => {
                    return self
                        .read(driver, "What should change?")
                        .map_or(Answer::Pause, Answer::Revise);
                }
                "a" | "abort" => break,
                _ => {}
            }
        }
        Answer::Pause
    }

    /// An item has no heading of its own until an agent starts on it.
    fn announce_items(&mut self, driver: &Driver) {
        let view = driver.run.view();
        for (number, ticket) in view.state.tickets.range(self.announced + 1..) {
            self.announced = *number;
            let starts = view.state.nodes.get(&ticket.at).map(|node| &node.starts);
            let is_restart =
                starts.is_some_and(|starts| starts.rate_limits + starts.breakdowns > 0);
            if ticket.is_delegated && !is_restart && ticket.at.item_index().is_some() {
                view.heading(&ticket.at).inspect(|heading| self.say(&progress::heading(heading)));
            }
        }
    }
}

impl Watcher for Console {
    fn output(&mut self, crew: &Crew, ticket: u32, at: &Address, stream: usize, bytes: &[u8]) {
        let agent = crew.agent_of(ticket);
        // What an agent writes to standard error is in its transcript, and in the error if it fails.
        if agent.is_some() && stream == 1 {
            return;
        }
        let mut text = self.unended_lines.remove(&(ticket, stream)).unwrap_or_default();
        text.extend(bytes);
        let whole_lines = text.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
        let longest = if agent.is_some() { EVENT_BYTES } else { LINE_BYTES };
        if !bytes.is_empty() && text.len() - whole_lines < longest {
            self.unended_lines.insert((ticket, stream), text.split_off(whole_lines));
        }
        let text = String::from_utf8_lossy(&text);
        let text = match agent {
            Some(agent) => {
                Vec::from_iter(text.lines().filter_map(|line| agent.activity(line))).join("\n")
            }
            // A progress bar's redrawn lines become lines of their own.
            None => uncoloured(&text).replace("\r\n", "\n").replace('\r', "\n"),
        };
        if !text.is_empty() {
            self.write(&(prefixed(&format!("  {at} | "), &text) + "\n"));
            self.heartbeat = Heartbeat::default();
        }
    }

    fn tick(&mut self, driver: &mut Driver) {
        for notice in std::mem::take(&mut driver.notices) {
            self.say(&progress::notice(&notice, driver.run.id()));
            progress::unseen_detail(&notice).inspect(|detail| self.say(detail));
        }
        self.announce_items(driver);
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
