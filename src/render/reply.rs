//! The reply to a call: lines for the user, then the agent's part, then the state as a word.

use std::path::PathBuf;

use serde_json::json;

use super::ending::ending;
use super::layout::{Section, fit};
use super::{Format, Screen, action, progress};
use crate::engine::{Action, RunStatus};
use crate::store::Run;
use crate::text::listed;

/// A reply's size, apart from prompts and commands.
const REPLY_BYTES: usize = 7600;
/// The part of it that all actions may take, and the part of that for outputs, items and feedback.
const ACTION_BYTES: usize = 5600;
const DATA_BYTES: usize = 3600;
/// Agents cut a tool's output at 30,000 characters, so further prompts wait for a call of their own.
const PROMPT_BYTES: usize = 20_000;
const MOST_ACTIONS: usize = 32;

/// Which open actions are written out. The others are only named.
pub enum Shown {
    All,
    Only(Vec<u32>),
}

pub struct Reply<'a> {
    pub run: &'a Run,
    pub helper: &'a str,
    pub skill_file: &'a dyn Fn(&str) -> Option<PathBuf>,
    pub opening: Vec<Section>,
    pub progress: Section,
    pub shown: Shown,
}

impl Reply<'_> {
    pub fn render(mut self, format: Format) -> Screen {
        let (view, status) = (self.run.view(), self.run.status());
        let is_free =
            |number: &u32| self.run.running_elsewhere().iter().all(|alive| alive.ticket != *number);
        let open: Vec<_> = view.open_tickets().filter(is_free).collect();
        let is_news = |number: &u32| match &self.shown {
            Shown::All => true,
            Shown::Only(numbers) => numbers.contains(number),
        };
        let news: Vec<_> = open.iter().copied().filter(is_news).take(MOST_ACTIONS).collect();
        let written = if format == Format::Json { &open } else { &news };
        let share = DATA_BYTES / written.len().max(1);
        let mut actions: Vec<_> =
            written.iter().filter_map(|number| view.action(*number, share)).collect();
        let skill_file = |action: &Action| (self.skill_file)(action.skill.as_ref()?);

        let (mut parts, mut size, mut uncut) = (Vec::new(), 0, 0);
        for action in actions.iter().filter(|action| news.contains(&action.number)) {
            let (text, own) = action::text(action, skill_file(action).as_deref(), self.helper);
            let bounded = text.len().saturating_sub(own);
            if !parts.is_empty() && (size + bounded > ACTION_BYTES || uncut + own > PROMPT_BYTES) {
                break;
            }
            (size, uncut) = (size + bounded + 2, uncut + own);
            parts.push(text);
        }
        let json_actions: Vec<_> = match format {
            Format::Json => actions
                .iter()
                .map(|action| action::json(action, skill_file(action).as_deref()))
                .collect(),
            Format::Text => Vec::new(),
        };
        actions.retain(|action| news[..parts.len()].contains(&action.number));
        let others = open.iter().filter(|number| !news[..actions.len()].contains(number));
        parts.extend(self.reminder(others.clone(), others.clone().any(is_news)));
        if status == RunStatus::Busy && actions.is_empty() {
            parts.push(format!(
                "NEXT: wait for the running work.\nANSWER {} status {} --wait",
                self.helper,
                self.run.id()
            ));
        }

        let headings = self.headings(&actions);
        let sections =
            self.opening.into_iter().chain([self.progress, headings]).chain(ending(view, status));
        let display = fit(sections.collect(), REPLY_BYTES.saturating_sub(size + 500).max(1200));
        let display = display.trim_matches('\n');
        format.pick(
            || {
                parts.push(format!("STATE {}", status.word()));
                format!(
                    "{display}{}{}",
                    if display.is_empty() { "" } else { "\n\n" },
                    parts.join("\n")
                )
            },
            || {
                json!({
                    "run": self.run.id(),
                    "pipeline": view.pipeline.name,
                    "state": status.word(),
                    "display": display.lines().collect::<Vec<_>>(),
                    "actions": json_actions,
                })
            },
        )
    }

    fn reminder<'n>(
        &self,
        numbers: impl Iterator<Item = &'n u32>,
        has_unseen: bool,
    ) -> Option<String> {
        let view = self.run.view();
        let tickets = numbers.filter_map(|number| {
            Some(format!("{}.{number} {}", self.run.id(), view.ticket_address(*number)?))
        });
        let tickets = listed(tickets, 350);
        let hint = if has_unseen { " (`status TICKET` shows one)" } else { "" };
        (!tickets.is_empty()).then(|| format!("OPEN {tickets}{hint}"))
    }

    /// The steps that are at hand come last, each with its question.
    fn headings(&mut self, actions: &[Action]) -> Section {
        let mut section = Section::new(&format!("status {}", self.run.id()), []);
        for alive in self.run.running_elsewhere() {
            section.push(progress::running(&alive.at, None));
        }
        for action in actions {
            let heading = progress::heading(&action.heading);
            self.progress.withdraw(&heading);
            section.push(heading);
            if action.asks {
                progress::command_in_question(self.run.view(), action)
                    .into_iter()
                    .for_each(|command| section.push(command));
                section.push(progress::QUESTION.into());
            }
        }
        section
    }
}
