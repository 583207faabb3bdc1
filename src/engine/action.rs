//! An open ticket as the agent is to see it, with all its text filled in.

use serde_json::Value;

use super::fill::templates;
use super::output::LOST;
use super::place::Place;
use super::values::Values;
use super::{Address, Blob, Excerpt, Heading, Release, View, Work};
use crate::definition::{Body, ErrorMode, Items};
use crate::expr::{Expression, Field, Root, to_text};
use crate::text;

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
