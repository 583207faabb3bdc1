//! The reply to a call: lines for the user, then the agent's part, then the state as a word.

use std::path::PathBuf;

use serde::Serialize;

use super::action_json::{self, ActionJson, Extras};
use super::ending::ending;
use super::layout::{Section, fit};
use super::{Format, Screen, action, briefing, progress, question};
use crate::engine::Briefing;
use crate::engine::{Action, RunStatus};
use crate::store::{Run, RunSummary};
use crate::text::listed;

/// A reply's size, apart from prompts and commands.
const REPLY_BYTES: usize = 7600;
/// The part of it that all actions may take, and the part of that for outputs, items and feedback.
const ACTION_BYTES: usize = 5600;
const DATA_BYTES: usize = 3600;
/// What a briefing takes from that.
const BRIEFING_SHARE: usize = 1000;
/// Agents cut a tool's output at 30,000 characters, so further prompts wait for a call of their own.
const PROMPT_BYTES: usize = 20_000;
const MOST_ACTIONS: usize = 32;

/// Which open actions are written out. The others are only named.
pub enum Shown {
    All,
    Only(Vec<u32>),
}

type SkillFinder = Box<dyn Fn(&str) -> Option<PathBuf>>;

pub struct Reply<'a> {
    pub run: &'a Run,
    pub helper: String,
    /// The conversation's, by which a `model` is chosen.
    pub agent: Option<&'a str>,
    pub skill_file: SkillFinder,
    pub opening: Vec<Section>,
    pub progress: Section,
    pub shown: Shown,
    /// Its reader may not have seen the run.
    pub briefs: bool,
}

/// The fields that every reply about a run has. In a refusal they may be empty.
#[derive(Default, Serialize)]
pub struct ReplyJson<'a> {
    run: Option<&'a str>,
    pipeline: Option<&'a str>,
    state: Option<&'static str>,
    display: Vec<&'a str>,
    actions: Vec<ActionJson<'a>>,
}

/// For a run that was given up without being opened.
pub fn cancelled(run: &RunSummary) -> ReplyJson<'_> {
    ReplyJson {
        run: Some(&run.run),
        pipeline: Some(&run.pipeline),
        state: Some("cancelled"),
        ..ReplyJson::default()
    }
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
        let share = if self.briefs { DATA_BYTES - BRIEFING_SHARE } else { DATA_BYTES }
            / written.len().max(1);
        let actions = written.iter().filter_map(|number| Action::of(view, *number, share));
        let actions: Vec<_> = actions
            .map(|action| (action.skill.as_deref().and_then(&self.skill_file), action))
            .collect();

        let (mut parts, mut in_text, mut size, mut uncut) = (Vec::new(), Vec::new(), 0, 0);
        for (skill_file, action) in
            actions.iter().filter(|(_, action)| news.contains(&action.number))
        {
            let (text, own) = action::text(
                action,
                &self.extras(action, skill_file, parts.is_empty()),
                &self.helper,
            );
            let bounded = text.len().saturating_sub(own);
            if !parts.is_empty() && (size + bounded > ACTION_BYTES || uncut + own > PROMPT_BYTES) {
                break;
            }
            (size, uncut) = (size + bounded + 2, uncut + own);
            parts.push(text);
            in_text.push(action);
        }
        let others = open.iter().filter(|number| !news[..in_text.len()].contains(number));
        parts.extend(self.reminder(others.clone(), others.clone().any(is_news)));
        if status == RunStatus::Busy && in_text.is_empty() {
            parts.push(format!(
                "NEXT: wait for the running work.\nANSWER {} status {} --wait",
                self.helper,
                self.run.id()
            ));
        }
        parts.push(format!("STATE {}", status.word()));

        let display = self.display(&in_text, REPLY_BYTES.saturating_sub(size + 500).max(1200));
        format.pick(
            || {
                format!(
                    "{display}{}{}",
                    if display.is_empty() { "" } else { "\n\n" },
                    parts.join("\n")
                )
            },
            || ReplyJson {
                run: Some(self.run.id()),
                pipeline: Some(&view.pipeline.name),
                state: Some(status.word()),
                display: display.lines().collect(),
                actions: actions
                    .iter()
                    .map(|(file, action)| {
                        action_json::json(action, self.extras(action, file, true))
                    })
                    .collect(),
            },
        )
    }

    fn extras<'e>(
        &self,
        action: &'e Action,
        skill_file: &'e Option<PathBuf>,
        may_brief: bool,
    ) -> Extras<'e> {
        // A subagent has not heard what the user told an earlier step.
        let lacks_note = action.wants_subagent && self.run.view().state.last_note.is_some();
        let briefing =
            || briefing::text(&Briefing::of(self.run.view(), &action.heading.at), self.run.id());
        Extras {
            skill_file: skill_file.as_deref(),
            model: action.model.as_ref().and_then(|model| model.for_agent(self.agent)),
            briefing: ((self.briefs || lacks_note) && may_brief).then(briefing),
        }
    }

    /// The steps that are at hand come last, each with its question. What a Yes covers is outside the budget.
    fn display(&mut self, actions: &[&Action], budget: usize) -> String {
        let mut at_hand = Section::new(&format!("status {}", self.run.id()), []);
        for alive in self.run.running_elsewhere() {
            at_hand.push(progress::running(&alive.at, None));
        }
        let (has_news, mut questions) =
            (!self.progress.is_empty() && !matches!(self.shown, Shown::All), Vec::new());
        for action in actions {
            let heading = progress::heading(&action.heading);
            self.progress.withdraw(&heading);
            if action.asks {
                questions.push(heading);
                questions
                    .extend(question::subject(action).into_iter().chain(question::prompt(action)));
            } else {
                at_hand.push(heading);
            }
        }
        let sections = std::mem::take(&mut self.opening)
            .into_iter()
            .chain([std::mem::take(&mut self.progress), at_hand]);
        let told = fit(
            sections.chain(ending(self.run.view(), self.run.status(), has_news)).collect(),
            budget,
        );
        [told, questions.join("\n")].join("\n").trim_matches('\n').into()
    }

    fn reminder<'n>(
        &self,
        numbers: impl Iterator<Item = &'n u32>,
        has_unseen: bool,
    ) -> Option<String> {
        let view = self.run.view();
        let tickets = numbers.filter_map(|number| {
            Some(format!("{}.{number} {}", self.run.id(), view.state.tickets.get(number)?.at))
        });
        let tickets = listed(tickets, 350);
        let hint = if has_unseen { " (`status TICKET` shows one)" } else { "" };
        (!tickets.is_empty()).then(|| format!("OPEN {tickets}{hint}"))
    }
}
