//! Reads what a step does.

use std::collections::HashSet;

use super::keys::body_keys;
use super::reader::Reader;
use super::step::Context;
use super::{expressions, shell, step};
use crate::definition::params::help_for_unknown;
use crate::definition::{Body, Pipeline, Step};
use crate::expr::{Part, Template};
use crate::limits;
use crate::text::{brief, is_kebab_case, to_kebab_case};
use crate::yaml::Node;

fn is_skill_name(name: &str) -> bool {
    name.len() <= 2 * limits::NAME_BYTES && name.splitn(2, ':').all(is_kebab_case)
}

pub fn read(reader: &mut Reader, step: &Node, context: &Context) -> Option<Body> {
    let present: Vec<_> = body_keys().filter_map(|key| step.entry(key)).collect();
    match present.as_slice() {
        [] => {
            let help = "add one; a group has `steps`, `parallel` or `pipeline`";
            reader.error("no-body", step.at, "this step needs a `prompt`, `skill` or `run`", help);
        }
        [first, second, ..] => {
            let message = format!("a step cannot have both `{}` and `{}`", first.key, second.key);
            let at = first.at.max(second.at);
            let help = match (&*first.key, &*second.key) {
                ("prompt", "skill") => "keep one; text for the skill goes in `args`",
                (_, "parallel") if second.value.list().is_none() => {
                    "remove this; steps that overlap are listed under one step's `parallel`"
                }
                _ => "keep one, or make two steps",
            };
            reader.error("two-bodies", at, &message, help);
        }
        [_] => {}
    }
    let bodies =
        present.iter().map(|entry| read_one(reader, &entry.key, &entry.value, step, context));
    bodies.fold(None, |first, body| first.or(body))
}

fn read_one(
    reader: &mut Reader,
    key: &str,
    node: &Node,
    step: &Node,
    context: &Context,
) -> Option<Body> {
    Some(match key {
        "prompt" => Body::Prompt(prompt(reader, node, context)?),
        "ask" => Body::Ask {
            question: expressions::template_at(reader, step, key, context)?,
            choices: choices(reader, step),
        },
        "skill" => {
            let args = expressions::template_at(reader, step, "args", context);
            Body::Skill { name: skill_name(reader, node)?, args }
        }
        "run" => Body::Run(shell::command(reader, step, key, context)?),
        "steps" => Body::Steps(sequence(reader, node, key, context)),
        "parallel" => Body::Parallel(parallel(reader, node, context)),
        "pipeline" => call(reader, node, step, context)?,
        _ => return None,
    })
}

fn prompt(reader: &mut Reader, node: &Node, context: &Context) -> Option<Template> {
    let (Some([_]), Some(file)) = (node.entries(), node.get("file")) else {
        let text = reader.text(node, "prompt")?;
        return Some(expressions::template(reader, text, node, context));
    };
    let path = reader.text(file, "file")?;
    let why = match reader.loader.prompt(path) {
        Ok(text) if text.trim().is_empty() => "it is empty".into(),
        Ok(text) => return Some(expressions::template(reader, &text, file, context)),
        Err(why) => why,
    };
    reader.error("prompt-file", file.at, &format!("cannot use `{}`", brief(path)), &why);
    None
}

fn choices(reader: &mut Reader, step: &Node) -> Vec<String> {
    let choices = reader.choice_list(step).iter().filter_map(|node| reader.text(node, "choices"));
    choices.map(|choice| choice.trim().into()).collect()
}

fn step_nodes<'n>(reader: &mut Reader, node: &'n Node, key: &str) -> &'n [Node] {
    let steps = node.list().filter(|steps| !steps.is_empty());
    let message = format!("`{key}` must list at least one step");
    let help = "start each step with `- name:`";
    steps.or_else(|| reader.reject(node, &message, help)).unwrap_or_default()
}

pub fn sequence(reader: &mut Reader, node: &Node, key: &str, context: &Context) -> Vec<Step> {
    let nodes = step_nodes(reader, node, key);
    nodes.iter().filter_map(|node| step::read(reader, node, context)).collect()
}

fn parallel(reader: &mut Reader, node: &Node, context: &Context) -> Vec<Step> {
    let context =
        Context { cannot_stop: Some("inside `parallel`"), overlaps: true, ..context.clone() };
    let mark = reader.names.mark();
    let (mut steps, mut siblings) = (Vec::new(), Vec::new());
    for node in step_nodes(reader, node, "parallel") {
        steps.extend(step::read(reader, node, &context));
        siblings.append(&mut reader.names.hide_since(mark));
    }
    for name in siblings {
        reader.names.show(name);
    }
    steps
}

fn skill_name(reader: &mut Reader, node: &Node) -> Option<String> {
    let name = reader.text(node, "skill")?;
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
        reader.error("invalid-name", node.at, &message, &help);
    } else if !reader.loader.library.has_skill(name) {
        let message = format!("the skill `{name}` is not installed");
        reader.warn(
            "unknown-skill",
            node.at,
            &message,
            "install it, unless the agent has it built in",
        );
    }
    Some(name.into())
}

fn call(reader: &mut Reader, node: &Node, step: &Node, context: &Context) -> Option<Body> {
    let name = reader.text(node, "pipeline")?;
    let (pipeline, size) = match reader.loader.call(name, reader.base_depth + context.depth) {
        Ok(called) => called,
        Err(why) => {
            reader.error("sub-pipeline", node.at, &format!("cannot call `{}`", brief(name)), &why);
            return None;
        }
    };
    step::grow(reader, size.steps, context.depth + size.depth, node)?;
    if context.has_item && !pipeline.rechecks().is_empty() {
        let message = format!("`{}` has a `recheck`, so no `foreach` can call it", brief(name));
        reader.error("misplaced-key", node.at, &message, "put the check after the loop");
    }
    let with = with(reader, step, &pipeline, context);
    let given: HashSet<_> = with.iter().map(|(name, _)| name).collect();
    for param in pipeline.params.iter().filter(|param| param.default.is_none()) {
        if !given.contains(&param.name) && !reader.is_flooded() {
            let message = format!("`{}` needs the param `{}`", brief(name), param.name);
            reader.error("missing-key", node.at, &message, "pass it under `with:`");
        }
    }
    Some(Body::Pipeline { pipeline, with })
}

fn with(
    reader: &mut Reader,
    step: &Node,
    called: &Pipeline,
    context: &Context,
) -> Vec<(String, Template)> {
    let entries =
        reader.entries(step, "with", "name: value").iter().filter(|entry| !entry.value.is_null());
    let values = entries.filter_map(|entry| {
        if reader.is_flooded() {
            return None;
        }
        let text = reader.scalar(&entry.value, &entry.key)?;
        let template = expressions::template(reader, text, &entry.value, context);
        match (called.param(&entry.key), template.parts.as_slice()) {
            (None, _) => {
                let message =
                    format!("`{}` has no param `{}`", brief(&called.name), brief(&entry.key));
                let help = help_for_unknown(&entry.key, &called.params);
                reader.error("unknown-param", entry.at, &message, &help);
            }
            (Some(param), [Part::Text(text)]) => {
                if let Err(why) = param.accept(text) {
                    reader.error("invalid-value", entry.value.at, &why, "change this value");
                }
            }
            _ => {}
        }
        Some((entry.key.to_string(), template))
    });
    values.collect()
}
