//! An open ticket as the agent or the user is to see it, with all its text filled in.

use std::rc::Rc;

use serde_json::Value;

use super::earlier::EarlierAttempts;
use super::fill;
use super::fill::templates;
use super::listing;
use super::values::Values;
use crate::definition::{Assignment, ErrorMode, Items, Model, contract};
use crate::engine::record::output::LOST;
use crate::engine::walk::place::Place;
use crate::engine::work::file_limits;
use crate::engine::{
    Address, Blob, Excerpt, Heading, JobList, Listed, Question, Ticket, View, Work,
};
use crate::expr::{Expression, Field, Pattern, Root, Template, to_text};
use crate::text;

#[derive(Debug, Default)]
pub struct Action {
    pub number: u32,
    pub ticket: String,
    pub kind: ActionKind,
    pub heading: Heading,
    /// The prompt or the question; for any other kind, the step's description.
    pub text: String,
    pub verbs: Vec<&'static str>,
    /// The user is to be asked first, and a Yes leads to the rest.
    pub asks: bool,
    pub is_approval: bool,
    /// What a Yes covers: the code, and each job.
    pub question: Option<Question>,
    pub covers: Vec<Listed>,
    pub condition: Option<String>,
    pub choices: Vec<String>,
    pub skill: Option<String>,
    pub args: Option<String>,
    pub item: Option<Value>,
    /// The item, if the prompt does not already hold it.
    pub unmentioned_item: Option<Input>,
    pub inputs: Vec<Input>,
    /// What the round before gave, or what the user saw at a review.
    pub previous: Vec<Input>,
    /// The output and the changed files that are under review.
    pub result: Option<Input>,
    pub changed: Vec<String>,
    pub feedback: Option<String>,
    /// The feedback is only that a group's `until` was not met.
    pub is_new_round: bool,
    /// The user's words, from reviews and from `resume --note`.
    pub notes: Vec<String>,
    /// Why the last answer of an agent that the helper started was refused.
    pub refusal: Option<String>,
    pub limits: ShownLimits,
    pub folder: Option<String>,
    /// The project's root, if the run has a worktree of its own.
    pub worktree: Option<String>,
    pub model: Option<Model>,
    pub schema: Option<Value>,
    pub wants_items: bool,
    pub wants_subagent: bool,
    /// Something tests the work, so the agent is told of the honest way out.
    pub offers_blocked: bool,
    /// Whether the usual answer is to be given with `--exec`.
    pub needs_exec: bool,
    /// Whether a job may follow `fail`.
    pub survives_failure: bool,
    pub job_list: JobList,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum ActionKind {
    Prompt,
    Skill,
    #[default]
    Gate,
    Items,
    Ask,
    Review,
}

#[derive(Debug)]
pub struct Input {
    pub step: String,
    /// The text and the path of the whole, or why there is none.
    pub content: Result<(Excerpt, String), String>,
}

/// The limits on files that hold for some work.
#[derive(Debug, Default)]
pub struct ShownLimits {
    /// Of each step and group that has `changes`. An empty list is `none`.
    pub changes: Vec<Vec<String>>,
    pub protect: Vec<String>,
    /// The step whose changes break them now, and the files.
    pub breach: Option<(Address, Vec<String>)>,
}

impl Action {
    /// `budget` is how many bytes of outputs, items and feedback the action may show.
    pub fn of(view: View, number: u32, budget: usize) -> Option<Action> {
        let ticket = view.state.tickets.get(&number)?;
        let place = view.locate(&ticket.at)?;
        let (step, values) = (place.step, view.values(&place));
        let input_names = match (ticket.work, &step.modifiers.foreach) {
            (Work::Items, Some(Items::Step(name))) => std::slice::from_ref(name),
            (Work::Agent | Work::Ask, _) => &step.modifiers.inputs,
            _ => &[],
        };
        let templates = templates(&place, ticket.work);
        let paths: Vec<_> =
            templates.iter().flat_map(|t| t.expressions()).flat_map(Expression::paths).collect();
        let item =
            if ticket.work == Work::ExecGate { None } else { values.item().and_then(Result::ok) };
        let earlier = if matches!(ticket.work, Work::Agent | Work::Ask) {
            EarlierAttempts::of(view, &place)
        } else {
            EarlierAttempts::default()
        };
        let outputs = paths
            .iter()
            .filter(|path| matches!(path.root, Root::Step(_, Field::Output | Field::Previous)));
        let extras = usize::from(item.is_some()) + usize::from(earlier.feedback.is_some());
        let share =
            budget / (input_names.len() + outputs.count() + earlier.previous.len() + extras).max(1);

        let mut action = bare_action(view, number, ticket, &place);
        let fill = |template| fill::text(view, template, &values, share);
        match (ticket.work, step.assignment()) {
            (Work::Agent | Work::Ask, Some(Assignment { text, skill, args, choices })) => {
                action.kind = match (ticket.work, skill) {
                    (Work::Ask, _) => ActionKind::Ask,
                    (_, Some(_)) => ActionKind::Skill,
                    (_, None) => ActionKind::Prompt,
                };
                (action.text, action.choices) = (fill(text), choices.into());
                (action.skill, action.args) = (skill.map(String::from), args.map(fill));
                action.schema.clone_from(&step.modifiers.output);
            }
            (Work::Items, _) => action.kind = ActionKind::Items,
            (Work::Review, _) => add_review(view, &mut action, &place, budget),
            _ => {}
        }
        if ticket.judges
            && let Some(condition) = &step.modifiers.condition
        {
            action.condition = Some(fill::text(view, condition, &view.guard_values(&place), share));
        }
        if let Some(item) = item.clone()
            && !paths.iter().any(|path| path.root == Root::Item)
        {
            action.unmentioned_item =
                Some(data(view, ticket.at.as_str(), &Blob::Text(to_text(item)), share));
        }
        action.item = item;
        action.inputs = input_names.iter().map(|name| input(view, &values, name, share)).collect();
        let is_in_prompt = |name: &str| {
            paths.iter().any(|path| {
                path.root == Root::Step(name.into(), Field::Previous) && path.keys.is_empty()
            })
        };
        let previous = earlier.previous.iter().filter(|(name, _)| !is_in_prompt(name));
        action.previous = previous.map(|(name, blob)| data(view, name, blob, share)).collect();
        action.feedback = earlier.feedback.map(|feedback| shorten(&feedback, share));
        (action.is_new_round, action.notes) = (earlier.is_new_round, earlier.notes);
        if ticket.work == Work::Agent {
            add_terms_of_work(view, &mut action, &place);
        }
        Some(action)
    }

    pub fn run(&self) -> &str {
        self.ticket.split('.').next().unwrap_or_default()
    }

    /// Whether its output may be given with no JSON quotes.
    pub fn takes_text(&self) -> bool {
        self.schema.as_ref().is_none_or(contract::takes_text)
    }
}

/// A gate, with no text filled in.
fn bare_action<'a>(view: View<'a>, number: u32, ticket: &Ticket, place: &Rc<Place<'a>>) -> Action {
    let heading = view.heading_of(place);
    let is_gate = ticket.work == Work::Gate && ticket.asks;
    let is_approval = is_gate && place.needs_approval();
    Action {
        number,
        ticket: format!("{}.{number}", view.state.start.run),
        kind: ActionKind::Gate,
        text: heading.description.clone(),
        heading,
        verbs: ticket.verbs(place.step),
        asks: ticket.asks,
        is_approval,
        question: ticket.question.as_deref().cloned(),
        covers: if is_gate { listing::covered_jobs(view, place) } else { Vec::new() },
        refusal: view.state.nodes.get(&ticket.at).and_then(|node| node.starts.refusal.clone()),

        worktree: view.state.start.worktree.as_ref().map(|worktree| worktree.root.clone()),
        needs_exec: !ticket.commands.is_empty() || is_approval,
        survives_failure: place
            .lineage()
            .any(|level| level.error_mode() == ErrorMode::Continue || level.step.modifiers.undo),
        job_list: listing::of_ids(view, &ticket.commands),
        ..Action::default()
    }
}

fn add_terms_of_work<'a>(view: View<'a>, action: &mut Action, place: &Place<'a>) {
    action.folder = view.values(place).folder().ok().flatten();
    action.model = place.inherited(|modifiers| modifiers.model.clone());
    action.wants_items = place.feeds_a_loop();
    action.wants_subagent = place.wants_fresh_context() || place.overlaps();
    action.offers_blocked = place.lineage().any(|level| {
        let modifiers = &level.step.modifiers;
        modifiers.verify.is_some() || modifiers.until.is_some() || modifiers.limits_files()
    });
    for level in place.lineage().filter(|level| level.has_limits()) {
        let texts = |templates: &[Template]| {
            let patterns =
                file_limits::expand(templates, &view.values(level)).unwrap_or_default().into_iter();
            Vec::from_iter(patterns.map(|(Pattern::Glob(text) | Pattern::Path(text))| text))
        };
        action.limits.changes.extend(level.step.modifiers.changes.as_deref().map(texts));
        action.limits.protect.extend(texts(&level.step.modifiers.protect));
    }
    let breach = file_limits::breach(view, place).ok().flatten();
    action.limits.breach =
        breach.map(|breach| (breach.of.clone(), breach.paths().cloned().collect()));
}

fn add_review(view: View, action: &mut Action, place: &Place, budget: usize) {
    let (at, name) = (&place.address, &place.step.name);
    action.kind = ActionKind::Review;
    action.changed = view.state.changed_by(at);
    let output = view.state.nodes.get(at).and_then(|node| node.output.as_ref());
    // The user is to read all of it, so it gets more room than an input.
    action.result = output.map(|output| data(view, name, &output.readable(view.store), 4 * budget));
}

fn data(view: View, step: &str, blob: &Blob, budget: usize) -> Input {
    let excerpt = blob.excerpt(view.store, budget).map_err(|_| LOST.to_owned());
    Input { step: step.into(), content: excerpt.map(|excerpt| (excerpt, view.store.path(blob))) }
}

fn input(view: View, values: &Values, name: &str, budget: usize) -> Input {
    let content = values.output(name).and_then(|output| {
        data(view, name, &output.blob, budget).content.map_err(|_| {
            let summary = values.node(name).map_or("", |node| &node.summary);
            format!("the output of `{name}` was lost; its summary was: {summary}")
        })
    });
    Input { step: name.into(), content }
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
