//! Commands and their settings. A command is never a template, so no value becomes shell syntax.

use std::collections::BTreeSet;

use super::expressions;
use super::reader::{Reader, suggest};
use super::step::Context;
use crate::definition::lint::{self, lookalikes};
use crate::definition::params::variable_for;
use crate::expr::{Root, Template};
use crate::limits;
use crate::text::brief;
use crate::yaml::Node;

fn is_variable_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Our variables that a command reads with `$` and never mentions bare, as setting one would.
fn variables_read(command: &str) -> BTreeSet<&str> {
    let (mut read, mut bare) = (BTreeSet::new(), BTreeSet::new());
    for (start, _) in command.match_indices("PARAM_").chain(command.match_indices("ITEM")) {
        let (before, rest) = command.split_at(start);
        if before.ends_with(is_variable_char) {
            continue;
        }
        let name = &rest[..rest.find(|c| !is_variable_char(c)).unwrap_or(rest.len())];
        if !["$", "${", "${#"].iter().any(|sigil| before.ends_with(sigil)) {
            bare.insert(name);
        } else if name == "ITEM" || name.starts_with("PARAM_") {
            read.insert(name);
        }
    }
    &read - &bare
}

fn help_for_template(command: &str) -> String {
    let template = Template::parse(command).unwrap_or_default();
    let path = template.expressions().next().and_then(|expression| expression.as_path());
    let variable = match path.filter(|path| path.keys.is_empty()).map(|path| &path.root) {
        Some(Root::Param(name)) => variable_for(name),
        Some(Root::Item) => "ITEM".into(),
        Some(Root::Scratch) => "PIPELINE_SCRATCH".into(),
        Some(Root::Run) => "PIPELINE_RUN".into(),
        _ => return "add `env: { NAME: \"{{ … }}\" }` to the step, and write \"$NAME\"".into(),
    };
    format!("write \"${}\"", brief(&variable))
}

pub fn command(reader: &mut Reader, step: &Node, key: &str, context: &Context) -> Option<String> {
    let node = step.get(key)?;
    let text = reader.text(node, key)?;
    if text.len() > limits::VARIABLE_BYTES {
        let message = format!("a command has at most {} bytes", limits::VARIABLE_BYTES);
        reader.error("limit", node.at, &message, "move it to a script file");
        return None;
    }
    if Template::find_expression(text).is_some() {
        let message = format!("`{key}` is not a template: a value must not become shell syntax");
        reader.error("template-in-command", node.at, &message, &help_for_template(text));
    } else if !lookalikes::check_placeholders(reader, text, node, context, help_for_template) {
        lookalikes::check_substitution(reader, text, node);
    }
    if !reader.loader.is_plan {
        lint::command(reader, text, key, node);
    }
    let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let uncommented = Vec::from_iter(lines).join("\n");
    let mut variables = variables_read(&uncommented);
    for entry in step.get("env").and_then(Node::entries).unwrap_or_default() {
        variables.remove(&*entry.key);
    }
    for variable in variables {
        if !reader.is_flooded() {
            check_variable(reader, variable, node, context);
        }
    }
    Some(text.into())
}

fn check_variable(reader: &mut Reader, variable: &str, node: &Node, context: &Context) {
    if variable == "ITEM" {
        if !context.has_item {
            reader.error("unknown-item", node.at, "`$ITEM` would be empty", "add a `foreach`");
        }
        return;
    }
    if !reader.variables.contains_key(variable) {
        let declared: Vec<_> =
            reader.params.iter().map(crate::definition::Param::variable).collect();
        let declared: Vec<_> = declared.iter().map(String::as_str).collect();
        let help = suggest(variable, &declared, || "declare it under `params:`".into());
        let message = format!("`${}` is not a param of this pipeline", brief(variable));
        reader.error("unknown-param", node.at, &message, &help);
    }
}

pub fn env(reader: &mut Reader, step: &Node, context: &Context) -> Vec<(String, Template)> {
    let entries = reader.entries(step, "env", "NAME: value").iter();
    let variables = entries.filter_map(|entry| {
        let name = &*entry.key;
        let starts_well = name.starts_with(|c: char| !c.is_ascii_digit());
        if !starts_well || !name.chars().all(is_variable_char) {
            let message = format!("`{}` cannot name a variable", brief(name));
            reader.error("invalid-name", entry.at, &message, "use letters, digits and `_`");
        }
        let text = reader.scalar(&entry.value, name)?;
        Some((name.into(), expressions::template(reader, text, &entry.value, context)))
    });
    variables.collect()
}

pub fn timeout_ms(reader: &mut Reader, step: &Node) -> Option<u64> {
    let node = step.get("timeout")?;
    let duration = reader.scalar(node, "timeout")?.parse::<jiff::SignedDuration>().ok();
    let ms = duration.and_then(|duration| u64::try_from(duration.as_millis()).ok());
    let help = "give a number and a unit: `30s`, `10m`, `1h30m`";
    ms.filter(|ms| *ms > 0).or_else(|| reader.reject(node, "`timeout` is not a duration", help))
}
