//! What the announcement, the dry run and the flowchart say of a step's keys.

use super::layout::cell;
use crate::definition::{Body, Item, Items, Model, Otherwise, Step};
use crate::engine::KnownParams;
use crate::expr::{Template, to_text};
use crate::text::listed;

/// For the announcement.
pub fn tags(step: &Step) -> String {
    let body = match &step.body {
        Body::Skill { name, .. } => format!("skill: {name}"),
        Body::Pipeline { pipeline, .. } => format!("pipeline: {}", cell(&pipeline.name)),
        body => body.key().into(),
    };
    let modifiers = &step.modifiers;
    let present = [
        ("condition", modifiers.condition.is_some()),
        ("when", modifiers.when.is_some()),
        ("input", !modifiers.inputs.is_empty()),
        ("foreach", modifiers.foreach.is_some()),
        ("verify", modifiers.verify.is_some()),
        ("until", modifiers.until.is_some()),
        ("changes", modifiers.changes.is_some()),
        ("protect", !modifiers.protect.is_empty()),
        ("undo", modifiers.undo),
        ("recheck", modifiers.recheck),
        ("cache", !modifiers.cache.is_empty()),
        ("review", modifiers.review),
        ("confirm", modifiers.confirm == Some(true)),
    ];
    let body = modifiers.agent.map_or(body.clone(), |agent| format!("{body}, agent: {agent}"));
    present
        .iter()
        .filter(|(_, is_present)| *is_present)
        .fold(body, |tags, (tag, _)| format!("{tags}, {tag}"))
}

/// For the dry run: each key with its value.
pub fn details(step: &Step, params: &KnownParams) -> Vec<(&'static str, String)> {
    let (modifiers, fill) = (&step.modifiers, |template: &Template| template.preview(params));
    let names = |names: &[String]| (!names.is_empty()).then(|| names.join(", "));
    let when = modifiers.when.as_ref().map(|when| match when.holds(params) {
        Ok(true) => format!("{} (true)", when.source),
        Ok(false) if modifiers.otherwise == Otherwise::Stop => {
            format!("{} (false: the pipeline will end here)", when.source)
        }
        Ok(false) if modifiers.otherwise == Otherwise::Fail => {
            format!("{} (false: this step will fail)", when.source)
        }
        Ok(false) => format!("{} (false: this step will be skipped)", when.source),
        Err(_) => when.source.clone(),
    });
    let items = modifiers.foreach.as_ref().map(|items| match items {
        Items::Step(name) => format!("the items of {name}"),
        Items::Expression(items) => {
            items.evaluate(params).map_or_else(|_| items.source.clone(), to_text)
        }
        Items::List(items) => {
            let items = items.iter().map(|item| match item {
                Item::Text(text) => fill(text),
                Item::Data(data) => data.to_string(),
            });
            listed(items, 2000)
        }
    });
    let work = match &step.body {
        Body::Prompt(prompt) => ("prompt", Some(fill(prompt))),
        Body::Ask { question, choices } if choices.is_empty() => ("ask", Some(fill(question))),
        Body::Ask { question, choices } => {
            ("ask", Some(format!("{} [{}]", fill(question).trim_end(), choices.join("/"))))
        }
        Body::Skill { args, .. } => ("args", args.as_ref().map(fill)),
        Body::Pipeline { with, .. } => (
            "with",
            names(
                &with
                    .iter()
                    .map(|(name, value)| format!("{name}={}", fill(value)))
                    .collect::<Vec<_>>(),
            ),
        ),
        Body::Run(_) | Body::Steps(_) | Body::Parallel(_) => ("", None),
    };
    let patterns = |patterns: &[Template]| names(&Vec::from_iter(patterns.iter().map(fill)));
    let model = modifiers.model.as_ref().map(|model| match model {
        Model::ForAny(name) => name.clone(),
        Model::ByAgent(names) => {
            listed(names.iter().map(|(agent, name)| format!("{agent}={name}")), 400)
        }
    });
    let details = [
        ("depends_on", names(&modifiers.depends_on)),
        ("when", when),
        ("condition", modifiers.condition.as_ref().map(fill)),
        ("foreach", items),
        ("input", names(&modifiers.inputs)),
        ("model", model),
        work,
        (
            "changes",
            modifiers
                .changes
                .as_ref()
                .map(|changes| patterns(changes).unwrap_or_else(|| "none".into())),
        ),
        ("protect", patterns(&modifiers.protect)),
        ("cache", patterns(&modifiers.cache)),
        ("until", modifiers.until.as_ref().map(|until| until.source.clone())),
        ("attempts", (modifiers.attempts > 1).then(|| modifiers.attempts.to_string())),
    ];
    details.into_iter().filter_map(|(key, text)| Some((key, text?))).collect()
}

/// For the flowchart: a list for each line of the caption.
pub fn notes(step: &Step, params: &KnownParams) -> [Vec<Option<String>>; 3] {
    [guards(step, params), manner(step), terms(step, params)]
}

/// What decides whether the step runs.
fn guards(step: &Step, params: &KnownParams) -> Vec<Option<String>> {
    let modifiers = &step.modifiers;
    vec![
        modifiers.when.as_ref().map(|when| format!("when {}", when.source)),
        modifiers.condition.as_ref().map(|condition| format!("if {}", condition.preview(params))),
        match modifiers.otherwise {
            Otherwise::Skip => None,
            Otherwise::Stop => Some("otherwise stop".into()),
            Otherwise::Fail => Some("otherwise fail".into()),
        },
        (modifiers.confirm == Some(true)).then(|| "asks first".into()),
    ]
}

/// How it runs.
fn manner(step: &Step) -> Vec<Option<String>> {
    let modifiers = &step.modifiers;
    vec![
        match &step.body {
            Body::Skill { name, .. } => Some(format!("skill {name}")),
            Body::Pipeline { pipeline, .. } => Some(format!("pipeline {}", pipeline.name)),
            Body::Ask { .. } => Some("asks the user".into()),
            Body::Parallel(_) => Some("in parallel".into()),
            Body::Prompt(_) | Body::Run(_) | Body::Steps(_) => None,
        },
        modifiers.foreach.as_ref().map(|items| match items {
            Items::Step(name) => format!("for each item of {name}"),
            _ => "for each item".into(),
        }),
        modifiers.verify.is_some().then(|| "verified".into()),
        modifiers.until.as_ref().map(|until| format!("until {}", until.source)),
        (modifiers.attempts > 1).then(|| format!("up to {} attempts", modifiers.attempts)),
    ]
}

/// What holds for the files, and who has a say.
fn terms(step: &Step, params: &KnownParams) -> Vec<Option<String>> {
    let modifiers = &step.modifiers;
    let patterns = |patterns: &[Template]| {
        Vec::from_iter(patterns.iter().map(|pattern| pattern.preview(params))).join(", ")
    };
    vec![
        modifiers.agent.map(|agent| format!("by {agent}")),
        modifiers.changes.as_ref().map(|changes| match changes.as_slice() {
            [] => "changes nothing".into(),
            changes => format!("changes only {}", patterns(changes)),
        }),
        (!modifiers.protect.is_empty())
            .then(|| format!("protects {}", patterns(&modifiers.protect))),
        modifiers.undo.then(|| "undone if it fails".into()),
        modifiers.recheck.then(|| "rechecked".into()),
        (!modifiers.cache.is_empty()).then(|| "cached".into()),
        modifiers.review.then(|| "reviewed by the user".into()),
    ]
}
