//! An action as `--json` gives it.

use std::path::Path;

use serde::Serialize;
use serde_json::Value;

use crate::engine::{Action, ActionKind, Address, Input, Listed};
use crate::secrets::Secrets;
use crate::text::one_line;

fn is_false(flag: &bool) -> bool {
    !flag
}

/// What comes with an action from outside the engine.
#[derive(Default)]
pub struct Extras<'a> {
    pub skill_file: Option<&'a Path>,
    pub model: Option<&'a str>,
    pub briefing: Option<String>,
}

#[derive(Serialize)]
pub struct ActionJson<'a> {
    ticket: &'a str,
    kind: &'static str,
    step: &'a Address,
    text: &'a str,
    confirm: bool,
    answers: Vec<&'static str>,
    exec: bool,
    #[serde(flatten)]
    optional: serde_json::Map<String, Value>,
    /// An item may be null, or an empty list.
    #[serde(skip_serializing_if = "Option::is_none")]
    item: Option<&'a Value>,
}

/// Each is left out where it is null or empty.
#[derive(Serialize)]
struct Optional<'a> {
    skill: Option<&'a str>,
    skill_file: Option<String>,
    args: Option<&'a str>,
    condition: Option<&'a str>,
    choices: &'a [String],
    inputs: Vec<InputJson<'a>>,
    previous: Vec<InputJson<'a>>,
    output: Option<InputJson<'a>>,
    changed: &'a [String],
    feedback: Option<&'a str>,
    notes: &'a [String],
    context: Option<String>,
    changes: &'a [Vec<String>],
    protect: &'a [String],
    cwd: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    worktree: Option<&'a str>,
    model: Option<&'a str>,
    commands: Vec<&'a str>,
    values: Vec<ValueJson<'a>>,
    schema: Option<&'a Value>,
    #[serde(skip_serializing_if = "is_false")]
    subagent: bool,
    #[serde(skip_serializing_if = "is_false")]
    wants_items: bool,
}

#[derive(Serialize)]
#[serde(untagged)]
enum InputJson<'a> {
    Present { step: &'a str, text: &'a str, path: &'a str, cut: bool },
    Missing { step: &'a str, text: (), path: (), missing: String },
}

/// A value that one of `commands` names.
#[derive(Serialize)]
struct ValueJson<'a> {
    command: usize,
    name: &'a str,
    value: String,
}

fn input(Input { step, content }: &Input) -> InputJson<'_> {
    match content {
        Ok((excerpt, path)) => {
            InputJson::Present { step, text: &excerpt.text, path, cut: excerpt.is_cut }
        }
        Err(why) => InputJson::Missing { step, text: (), path: (), missing: one_line(why, 400) },
    }
}

fn values(jobs: &[Listed]) -> Vec<ValueJson<'_>> {
    let mut values = Vec::new();
    for (command, job) in jobs.iter().enumerate() {
        let named = job.values.iter().map(|(name, value)| (name.as_str(), value));
        let items = job.items.iter().flat_map(|items| &items.first).map(|item| ("ITEM", item));
        for (name, value) in named.chain(items) {
            let value = Secrets::from_variables([(name, value)]).mask(value).into();
            values.push(ValueJson { command, name, value });
        }
    }
    values
}

pub fn json<'a>(action: &'a Action, extras: Extras<'a>) -> ActionJson<'a> {
    let optional = Optional {
        skill: action.skill.as_deref(),
        skill_file: extras.skill_file.map(|file| file.to_string_lossy().into()),
        args: action.args.as_deref(),
        condition: action.condition.as_deref(),
        choices: &action.choices,
        inputs: action.inputs.iter().map(input).collect(),
        previous: action.previous.iter().map(input).collect(),
        output: action.result.as_ref().map(input),
        changed: &action.changed,
        feedback: action.feedback.as_deref(),
        notes: &action.notes,
        context: extras.briefing.filter(|text| !text.is_empty()),
        changes: &action.limits.changes,
        protect: &action.limits.protect,
        cwd: action.folder.as_deref(),
        worktree: action.worktree.as_deref(),
        model: extras.model,
        commands: action.job_list.jobs.iter().map(|job| job.text.as_str()).collect(),
        values: values(&action.job_list.jobs),
        schema: action.schema.as_ref(),
        subagent: action.wants_subagent || extras.model.is_some(),
        wants_items: action.wants_items,
    };
    let mut optional = if let Value::Object(fields) = super::to_json(optional) {
        fields
    } else {
        Default::default()
    };
    optional.retain(|_, value| {
        !value.is_null() && value.as_array().is_none_or(|list| !list.is_empty())
    });
    ActionJson {
        ticket: &action.ticket,
        kind: match action.kind {
            ActionKind::Prompt => "prompt",
            ActionKind::Skill => "skill",
            ActionKind::Gate => "gate",
            ActionKind::Items => "items",
            ActionKind::Ask => "ask",
            ActionKind::Review => "review",
        },
        step: &action.heading.at,
        text: &action.text,
        confirm: action.asks,
        answers: action
            .verbs
            .iter()
            .copied()
            .filter(|verb| *verb != "blocked" || action.offers_blocked)
            .collect(),
        exec: action.needs_exec,
        optional,
        item: action.item.as_ref(),
    }
}
