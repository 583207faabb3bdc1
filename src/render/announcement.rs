//! What a pipeline is about to do.

use super::layout::{cell, command, tree};
use super::question;
use crate::definition::{
    Arguments, Body, ErrorMode, Item, Items, Mode, Model, Otherwise, Pipeline, Step,
};
use crate::engine::{KnownParams, named_values};
use crate::expr::{Template, to_text};
use crate::text::{listed, one_line, prefixed};

#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// Steps and commands.
    Overview,
    /// Also prompts, guards and items.
    DryRun,
}

struct Steps<'a> {
    depth: Depth,
    params: KnownParams<'a>,
}

/// The tree at the top, then an entry for each step.
pub fn announcement(
    pipeline: &Pipeline,
    arguments: &Arguments,
    mode: Option<Mode>,
    depth: Depth,
) -> (String, Vec<String>) {
    let params = pipeline.params.iter().map(|param| {
        format!(
            "{}={}",
            param.name,
            arguments.get(&param.name).map_or("<required>".into(), |value| one_line(value, 200))
        )
    });
    let facts = [
        Some(format!("Mode: {}", mode.unwrap_or(pipeline.mode).word())),
        Some(format!("Error: {}", pipeline.error.unwrap_or(ErrorMode::Halt).word())),
        (!pipeline.params.is_empty()).then(|| format!("Params: {}", listed(params, 700))),
        Some(format!("Steps: {}", pipeline.steps.len())),
    ];
    let title = format!("[Pipeline] {} — {}", cell(&pipeline.name), cell(&pipeline.description));
    let (steps, mut entries) =
        (Steps { depth, params: KnownParams { pipeline, arguments } }, Vec::new());
    for (index, step) in pipeline.steps.iter().enumerate() {
        steps.add(step, &format!("  {}. ", index + 1), &mut entries);
    }
    steps.add_finally("  ", &mut entries);
    (tree(&title, facts.into_iter().flatten()) + "\n", entries)
}

fn tags(step: &Step) -> String {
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

impl Steps<'_> {
    fn add_finally(&self, indent: &str, entries: &mut Vec<String>) {
        for step in &self.params.pipeline.finally {
            self.add(step, &format!("{indent}finally: "), entries);
        }
    }

    fn add(&self, step: &Step, bullet: &str, entries: &mut Vec<String>) {
        let indent = " ".repeat(bullet.len() - bullet.trim_start().len() + 3);
        let description = cell(&step.description.preview(&self.params));
        entries.push(format!("{bullet}{} — {description} ({})", step.name, tags(step)));
        if self.depth == Depth::DryRun {
            entries.extend(self.details(step).into_iter().map(
                |(key, text)| match text.trim_end() {
                    text if text.contains('\n') => {
                        format!("{indent}{key}:\n{}", prefixed(&format!("{indent}| "), text))
                    }
                    text => prefixed(&format!("{indent}{key}: "), text),
                },
            ));
        }
        for (name, value) in &step.modifiers.env {
            entries.push(question::value(
                &indent,
                &format!("env {name}"),
                &value.preview(&self.params),
            ));
        }
        entries.extend(
            step.modifiers
                .cwd
                .as_ref()
                .map(|cwd| format!("{indent}cwd {}", cell(&cwd.preview(&self.params)))),
        );
        entries.extend(step.command().map(|run| self.command(step, &indent, "", run)));
        match &step.body {
            Body::Pipeline { pipeline, with } => {
                let arguments = self.arguments_for(pipeline, with);
                let called = Steps {
                    depth: self.depth,
                    params: KnownParams { pipeline, arguments: &arguments },
                };
                pipeline
                    .steps
                    .iter()
                    .for_each(|child| called.add(child, &format!("{indent}- "), entries));
                called.add_finally(&indent, entries);
            }
            body => body
                .children()
                .0
                .iter()
                .for_each(|child| self.add(child, &format!("{indent}- "), entries)),
        }
        entries.extend(
            step.modifiers
                .verify
                .iter()
                .map(|verify| self.command(step, &indent, "verify ", verify)),
        );
    }

    /// With the params that it names, whole.
    fn command(&self, step: &Step, indent: &str, label: &str, text: &str) -> String {
        let KnownParams { pipeline, arguments } = self.params;
        let known = pipeline
            .params
            .iter()
            .filter_map(|param| Some((param.variable(), arguments.get(&param.name)?.clone())));
        let own = step
            .modifiers
            .env
            .iter()
            .map(|(name, value)| (name.clone(), value.preview(&self.params)));
        let named = named_values(text, known.chain(own).collect(), |_| false).into_iter();
        let params =
            named.filter(|(name, _)| step.modifiers.env.iter().all(|(own, _)| own != name));
        params.fold(command(indent, label, text), |lines, (name, value)| {
            format!("{lines}\n{}", question::value(&format!("{indent}  "), &name, &value))
        })
    }

    /// Those that are known before the run.
    fn arguments_for(&self, called: &Pipeline, with: &[(String, Template)]) -> Arguments {
        let known = called.params.iter().filter_map(|param| {
            let value = match with.iter().find(|(name, _)| *name == param.name) {
                Some((_, template)) => {
                    template.render(|value| value.evaluate(&self.params).map(to_text)).ok()
                }
                None => param.default.clone(),
            };
            Some((param.name.clone(), value?))
        });
        known.collect()
    }

    fn details(&self, step: &Step) -> Vec<(&'static str, String)> {
        let (modifiers, fill) =
            (&step.modifiers, |template: &Template| template.preview(&self.params));
        let names = |names: &[String]| (!names.is_empty()).then(|| names.join(", "));
        let when = modifiers.when.as_ref().map(|when| match when.holds(&self.params) {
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
                items.evaluate(&self.params).map_or_else(|_| items.source.clone(), to_text)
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
}
