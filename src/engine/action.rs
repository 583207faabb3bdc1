//! An open ticket as the agent is to see it, with all its text filled in.

use std::collections::HashSet;

use serde_json::Value;

use super::output::LOST;
use super::place::{Guard, Place};
use super::values::Values;
use super::{Address, Blob, Excerpt, Heading, View, Work};
use crate::definition::{Body, ErrorMode, Items, Outline};
use crate::expr::{Expression, Failure, Field, Root, Template, to_text};
use crate::text::{self, quoted};

/// A value of one line up to this size goes into a prompt as it is.
const PLAIN_VALUE_BYTES: usize = 2000;

#[derive(Debug)]
pub struct Action {
    pub number: u32,
    pub ticket: String,
    pub kind: ActionKind,
    pub heading: Heading,
    /// The prompt; for any other kind, the step's description.
    pub text: String,
    pub verbs: Vec<&'static str>,
    pub asks: bool,
    pub condition: Option<String>,
    pub skill: Option<String>,
    pub args: Option<String>,
    pub item: Option<Value>,
    /// The item, if the prompt does not already hold it.
    pub unmentioned_item: Option<Input>,
    pub inputs: Vec<Input>,
    pub feedback: Option<String>,
    pub schema: Option<Value>,
    pub wants_items: bool,
    pub wants_subagent: bool,
    /// Whether the usual answer is to be given with `--exec`.
    pub needs_exec: bool,
    /// Whether the run goes on after `fail`.
    pub survives_failure: bool,
    pub release: Release,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ActionKind {
    Prompt,
    Skill,
    Gate,
    Items,
}

#[derive(Debug)]
pub struct Input {
    pub step: String,
    /// The text and the path of the whole, or why there is none.
    pub content: Result<(Excerpt, String), String>,
}

/// The commands that an answer with `--exec` may start.
#[derive(Debug, Default)]
pub struct Release {
    pub commands: Vec<String>,
    /// The sum of their timeouts, if each has one and runs once.
    pub longest_ms: Option<u64>,
}

fn templates<'p>(place: &Place<'p>, work: Work) -> Vec<&'p Template> {
    match (&place.step.body, work) {
        (Body::Prompt(prompt), Work::Agent) => vec![prompt],
        (Body::Skill { args, .. }, Work::Agent) => {
            args.iter().chain([&place.step.description]).collect()
        }
        _ => Vec::new(),
    }
}

/// The step whose whole output this expression is. That output may be too large to load.
fn whole_output(expression: &Expression) -> Option<&str> {
    match expression.as_path().filter(|path| path.keys.is_empty()).map(|path| &path.root) {
        Some(Root::Step(name, Field::Output)) => Some(name),
        _ => None,
    }
}

impl<'a> View<'a> {
    /// The tickets that wait for an agent or a user.
    pub fn open_tickets(&self) -> impl Iterator<Item = u32> + use<'a> {
        self.state
            .tickets
            .iter()
            .filter(|(_, ticket)| !ticket.work.is_command())
            .map(|(number, _)| *number)
    }

    /// `budget` is how many bytes of outputs, items and feedback the action may show.
    pub fn action(&self, number: u32, budget: usize) -> Option<Action> {
        let ticket = self.state.tickets.get(&number)?;
        let place = self.locate(&ticket.at)?;
        let (step, values) = (place.step, self.values(&place));
        let is_work = ticket.work == Work::Agent;
        let input_names = match (ticket.work, &step.modifiers.foreach) {
            (Work::Items, Some(Items::Step(name))) => std::slice::from_ref(name),
            (Work::Agent, _) => &step.modifiers.inputs,
            _ => &[],
        };
        let templates = templates(&place, ticket.work);
        let paths: Vec<_> =
            templates.iter().flat_map(|t| t.expressions()).flat_map(Expression::paths).collect();
        let item = values.item().and_then(Result::ok).filter(|_| ticket.work != Work::ExecGate);
        let feedback = self.feedback(&place).filter(|_| is_work);
        let outputs =
            paths.iter().filter(|path| matches!(path.root, Root::Step(_, Field::Output))).count();
        let shares = input_names.len()
            + outputs
            + usize::from(item.is_some())
            + usize::from(feedback.is_some());
        let share = budget / shares.max(1);
        let fill = |template| self.fill(template, &values, share);

        let heading = self.heading_of(&place);
        let (kind, text, skill, args) = match (ticket.work, &step.body) {
            (Work::Agent, Body::Prompt(prompt)) => (ActionKind::Prompt, fill(prompt), None, None),
            (Work::Agent, Body::Skill { name, args }) => (
                ActionKind::Skill,
                fill(&step.description),
                Some(name.clone()),
                args.as_ref().map(fill),
            ),
            (Work::Items, _) => (ActionKind::Items, heading.description.clone(), None, None),
            _ => (ActionKind::Gate, heading.description.clone(), None, None),
        };
        let is_mentioned = paths.iter().any(|path| path.root == Root::Item);
        let condition = step.modifiers.condition.as_ref().filter(|_| ticket.judges);
        Some(Action {
            number,
            ticket: format!("{}.{number}", self.state.start.run),
            kind,
            heading,
            text,
            verbs: ticket.verbs(),
            asks: ticket.asks,
            condition: condition
                .map(|condition| self.fill(condition, &self.guard_values(&place), share)),
            skill,
            args,
            unmentioned_item: item.clone().filter(|_| !is_mentioned).map(|item| Input {
                step: ticket.at.to_string(),
                content: self.shown(&Blob::Text(to_text(item)), share),
            }),
            item,
            inputs: input_names.iter().map(|name| self.input(&values, name, share)).collect(),
            feedback: feedback.map(|feedback| shorten(&feedback, share)),
            schema: step.modifiers.output.clone().filter(|_| is_work),
            wants_items: is_work && place.feeds_a_loop(),
            wants_subagent: is_work && place.wants_subagent(),
            needs_exec: !ticket.commands.is_empty()
                || (ticket.work == Work::Gate && place.needs_approval()),
            survives_failure: place.error_mode() == ErrorMode::Continue,
            release: self.release(&ticket.commands),
        })
    }

    /// A cheaper look at a ticket than [`Self::action`].
    pub fn ticket_address(&self, number: u32) -> Option<&'a Address> {
        self.state.tickets.get(&number).map(|ticket| &ticket.at)
    }

    pub fn release_on_retry(&self) -> Release {
        self.release(&self.commands_on_retry())
    }

    fn release(&self, ids: &[String]) -> Release {
        if ids.is_empty() {
            return Release::default();
        }
        let outline = Outline::of(self.pipeline);
        let mut wanted: HashSet<_> = ids.iter().collect();
        let mut release = Release { commands: Vec::new(), longest_ms: Some(0) };
        for step in outline.entries.iter().map(|entry| entry.step) {
            let modifiers = &step.modifiers;
            for command in step.commands().filter(|command| wanted.remove(&command.id)) {
                let tries =
                    if step.body.is_agent_work() { 1 } else { u64::from(modifiers.attempts) };
                let timeout = modifiers.timeout_ms.filter(|_| modifiers.foreach.is_none());
                let longest = release.longest_ms.zip(timeout);
                release.longest_ms =
                    longest.map(|(sum, ms)| sum.saturating_add(ms.saturating_mul(tries)));
                release.commands.push(command.text.clone());
            }
        }
        release
    }

    /// Why the last attempt of this step, or of a group around it, failed.
    fn feedback(&self, place: &Place) -> Option<String> {
        place.lineage().find_map(|place| self.state.nodes.get(&place.address)?.feedback.clone())
    }

    fn shown(&self, blob: &Blob, budget: usize) -> Result<(Excerpt, String), String> {
        let excerpt = blob.excerpt(self.store, budget).map_err(|_| LOST)?;
        Ok((excerpt, self.store.path(blob)))
    }

    fn input(&self, values: &Values, name: &str, budget: usize) -> Input {
        let content = values.output(name).and_then(|output| {
            self.shown(&output.blob, budget).map_err(|_| {
                let summary = values.node(name).map_or("", |node| &node.summary);
                format!("the output of `{name}` was lost; its summary was: {summary}")
            })
        });
        Input { step: name.into(), content }
    }

    fn fill(&self, template: &Template, values: &Values, budget: usize) -> String {
        let filled = template.render(|expression| self.filling(expression, values, budget));
        filled.unwrap_or_else(|why| format!("(no value: {why})"))
    }

    /// A value as it stands in a prompt. A missing one is said to be missing, and the agent goes on.
    fn filling(
        &self,
        expression: &Expression,
        values: &Values,
        budget: usize,
    ) -> Result<String, String> {
        let large = whole_output(expression).and_then(|name| values.output(name).ok());
        let blob = match large.filter(|output| {
            output.blob.size() > PLAIN_VALUE_BYTES as u64 || output.blob == Blob::Lost
        }) {
            Some(output) => output.blob.clone(),
            None => match expression.evaluate(values).map(to_text) {
                Ok(text) if text.len() <= PLAIN_VALUE_BYTES && !text.contains(['\n', '\r']) => {
                    return Ok(text);
                }
                Ok(text) => Blob::Text(text),
                Err(Failure::Invalid(why)) => return Err(why),
                Err(missing) => return Ok(format!("(no value: {missing})")),
            },
        };
        Ok(match blob.excerpt(self.store, budget) {
            Ok(Excerpt { text, is_cut: false }) => format!("\n{}\n", quoted(&text)),
            Ok(Excerpt { text, .. }) => {
                format!("\n{}\n(whole text: {})\n", quoted(&text), self.store.path(&blob))
            }
            Err(_) => "(no value: the output was lost)".into(),
        })
    }

    /// Finds expressions that make no sense before their step is given out.
    pub(super) fn check_templates(
        &self,
        place: &'a Place<'a>,
        work: Work,
        guard: Guard,
    ) -> Result<(), String> {
        let (values, guard_values) = (self.values(place), self.guard_values(place));
        let condition = place
            .step
            .modifiers
            .condition
            .iter()
            .filter(|_| guard.judges)
            .map(|t| (t, &guard_values));
        for (template, values) in
            templates(place, work).into_iter().map(|t| (t, &values)).chain(condition)
        {
            for expression in
                template.expressions().filter(|expression| whole_output(expression).is_none())
            {
                if let Err(Failure::Invalid(why)) = expression.evaluate(values) {
                    return Err(why);
                }
            }
        }
        values.item().transpose().map(drop)
    }
}

/// Keeps the first line, which is the error, and the end of what follows.
fn shorten(feedback: &str, budget: usize) -> String {
    match feedback.split_once('\n') {
        Some((error, detail)) => {
            format!("{error}\n{}", text::tail(detail, budget.saturating_sub(error.len())))
        }
        None => feedback.into(),
    }
}
