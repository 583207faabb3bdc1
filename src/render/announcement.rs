//! What a pipeline is about to do.

use super::layout::{cell, command, tree};
use super::question;
use super::step::{details, tags};
use crate::definition::{Arguments, Body, ErrorMode, Mode, Pipeline, Step};
use crate::engine::{KnownParams, named_values};
use crate::expr::to_text;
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
            entries.extend(details(step, &self.params).into_iter().map(|(key, text)| {
                match text.trim_end() {
                    text if text.contains('\n') => {
                        format!("{indent}{key}:\n{}", prefixed(&format!("{indent}| "), text))
                    }
                    text => prefixed(&format!("{indent}{key}: "), text),
                }
            }));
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
            Body::Pipeline { pipeline, .. } => {
                let arguments = self.arguments_for(pipeline, &step.body);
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
    fn arguments_for(&self, called: &Pipeline, call: &Body) -> Arguments {
        let known = called.params.iter().filter_map(|param| {
            let value = match call.value_for(&param.name) {
                Some(template) => {
                    template.render(|value| value.evaluate(&self.params).map(to_text)).ok()
                }
                None => param.default.clone(),
            };
            Some((param.name.clone(), value?))
        });
        known.collect()
    }
}
