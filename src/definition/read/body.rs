//! Reads what a step does.

use std::collections::HashSet;

use super::keys::BODY_KEYS;
use super::reader::Reader;
use super::step::Context;
use crate::definition::params::help_for_unknown;
use crate::definition::{Body, Pipeline, Step};
use crate::expr::{Part, Template};
use crate::limits;
use crate::text::{brief, is_kebab_case, to_kebab_case};
use crate::yaml::Node;

fn is_skill_name(name: &str) -> bool {
    name.len() <= 2 * limits::NAME_BYTES && name.splitn(2, ':').all(is_kebab_case)
}

impl Reader<'_, '_> {
    pub fn body(&mut self, step: &Node, context: &Context) -> Option<Body> {
        let present: Vec<_> = BODY_KEYS.iter().filter_map(|key| step.entry(key)).collect();
        match present.as_slice() {
            [] => {
                let help = "add one; a group has `steps`, `parallel` or `pipeline`";
                self.error(
                    "no-body",
                    step.at,
                    "this step needs a `prompt`, `skill` or `run`",
                    help,
                );
            }
            [first, second, ..] => {
                let message =
                    format!("a step cannot have both `{}` and `{}`", first.key, second.key);
                let at = first.at.max(second.at);
                let help = match (&*first.key, &*second.key) {
                    ("prompt", "skill") => "keep one; text for the skill goes in `args`",
                    (_, "parallel") if second.value.list().is_none() => {
                        "remove this; steps that overlap are listed under one step's `parallel`"
                    }
                    _ => "keep one, or make two steps",
                };
                self.error("two-bodies", at, &message, help);
            }
            [_] => {}
        }
        let bodies =
            present.iter().map(|entry| self.body_of(&entry.key, &entry.value, step, context));
        bodies.fold(None, |first, body| first.or(body))
    }

    fn body_of(&mut self, key: &str, node: &Node, step: &Node, context: &Context) -> Option<Body> {
        Some(match key {
            "prompt" => Body::Prompt(self.prompt(node, context)?),
            "ask" => Body::Ask {
                question: self.template_at(step, key, context)?,
                choices: self.choices(step),
            },
            "skill" => {
                let args = self.template_at(step, "args", context);
                Body::Skill { name: self.skill_name(node)?, args }
            }
            "run" => Body::Run(self.command(step, key, context)?),
            "steps" => Body::Steps(self.sequence(node, key, context)),
            "parallel" => Body::Parallel(self.parallel(node, context)),
            "pipeline" => self.call(node, step, context)?,
            _ => return None,
        })
    }

    fn prompt(&mut self, node: &Node, context: &Context) -> Option<Template> {
        let is_file = node.entries().is_some_and(|entries| entries.len() == 1);
        let Some(file) = node.get("file").filter(|_| is_file) else {
            let text = self.text(node, "prompt")?;
            return Some(self.template(text, node, context));
        };
        let path = self.text(file, "file")?;
        let why = match self.loader.prompt(path) {
            Ok(text) if text.trim().is_empty() => "it is empty".into(),
            Ok(text) => return Some(self.template(&text, file, context)),
            Err(why) => why,
        };
        self.error("prompt-file", file.at, &format!("cannot use `{}`", brief(path)), &why);
        None
    }

    fn choices(&mut self, step: &Node) -> Vec<String> {
        let Some(node) = step.get("choices") else { return Vec::new() };
        let nodes = node.list().filter(|nodes| !nodes.is_empty());
        let help = "write `choices: [one, other]`";
        let nodes = nodes.or_else(|| self.reject(node, "`choices` must list values", help));
        let choices =
            nodes.unwrap_or_default().iter().filter_map(|node| self.text(node, "choices"));
        choices.map(|choice| choice.trim().into()).collect()
    }

    fn step_nodes<'n>(&mut self, node: &'n Node, key: &str) -> &'n [Node] {
        let steps = node.list().filter(|steps| !steps.is_empty());
        let message = format!("`{key}` must list at least one step");
        let help = "start each step with `- name:`";
        steps.or_else(|| self.reject(node, &message, help)).unwrap_or_default()
    }

    pub fn sequence(&mut self, node: &Node, key: &str, context: &Context) -> Vec<Step> {
        let nodes = self.step_nodes(node, key);
        nodes.iter().filter_map(|node| self.step(node, context)).collect()
    }

    fn parallel(&mut self, node: &Node, context: &Context) -> Vec<Step> {
        let context =
            Context { cannot_stop: Some("inside `parallel`"), overlaps: true, ..context.clone() };
        let mark = self.names.mark();
        let (mut steps, mut siblings) = (Vec::new(), Vec::new());
        for node in self.step_nodes(node, "parallel") {
            steps.extend(self.step(node, &context));
            siblings.append(&mut self.names.hide_since(mark));
        }
        for name in siblings {
            self.names.show(name);
        }
        steps
    }

    fn skill_name(&mut self, node: &Node) -> Option<String> {
        let name = self.text(node, "skill")?;
        if !is_skill_name(name) {
            let message = format!("`{}` is not a skill's name", brief(name));
            let word = name.trim_start_matches(['/', '$']).split(' ').next().unwrap_or_default();
            let help = if is_skill_name(word) {
                format!("write `{word}`; arguments go in `args`")
            } else if name.contains(['/', '\\', '.']) {
                "name the skill, as `skill` or `plugin:skill`; a path is not allowed".into()
            } else {
                format!("write `{}`; arguments go in `args`", brief(&to_kebab_case(name)))
            };
            self.error("invalid-name", node.at, &message, &help);
        } else if !self.loader.library.has_skill(name) {
            let message = format!("the skill `{name}` is not installed");
            self.warn(
                "unknown-skill",
                node.at,
                &message,
                "install it, unless the agent has it built in",
            );
        }
        Some(name.into())
    }

    fn call(&mut self, node: &Node, step: &Node, context: &Context) -> Option<Body> {
        let name = self.text(node, "pipeline")?;
        let (pipeline, size) = match self.loader.call(name, self.base_depth + context.depth) {
            Ok(called) => called,
            Err(why) => {
                self.error(
                    "sub-pipeline",
                    node.at,
                    &format!("cannot call `{}`", brief(name)),
                    &why,
                );
                return None;
            }
        };
        self.grow(size.steps, context.depth + size.depth, node)?;
        if context.has_item && !pipeline.rechecks().is_empty() {
            let message = format!("`{}` has a `recheck`, so no `foreach` can call it", brief(name));
            self.error("misplaced-key", node.at, &message, "put the check after the loop");
        }
        let with = self.with(step, &pipeline, context);
        let given: HashSet<_> = with.iter().map(|(name, _)| name).collect();
        for param in pipeline.params.iter().filter(|param| param.default.is_none()) {
            if !given.contains(&param.name) && !self.is_flooded() {
                let message = format!("`{}` needs the param `{}`", brief(name), param.name);
                self.error("missing-key", node.at, &message, "pass it under `with:`");
            }
        }
        Some(Body::Pipeline { pipeline, with })
    }

    fn with(
        &mut self,
        step: &Node,
        called: &Pipeline,
        context: &Context,
    ) -> Vec<(String, Template)> {
        let entries =
            self.entries(step, "with", "name: value").iter().filter(|entry| !entry.value.is_null());
        let values = entries.filter_map(|entry| {
            let text = self.scalar(&entry.value, &entry.key).filter(|_| !self.is_flooded())?;
            let template = self.template(text, &entry.value, context);
            match (called.param(&entry.key), template.parts.as_slice()) {
                (None, _) => {
                    let message =
                        format!("`{}` has no param `{}`", brief(&called.name), brief(&entry.key));
                    let help = help_for_unknown(&entry.key, &called.params);
                    self.error("unknown-param", entry.at, &message, &help);
                }
                (Some(param), [Part::Text(text)]) => {
                    if let Err(why) = param.accept(text) {
                        self.error("invalid-value", entry.value.at, &why, "change this value");
                    }
                }
                _ => {}
            }
            Some((entry.key.to_string(), template))
        });
        values.collect()
    }
}
