//! Reads expressions and templates, and finds in them what is bound to go wrong in a run.

use serde_json::Value;

use super::reader::{Reader, suggest};
use super::references;
use super::references::Shape;
use super::step::Context;
use crate::definition::ParamType;
use crate::definition::lint::lookalikes;
use crate::definition::params::help_for_unknown;
use crate::expr::{Expression, Failure, Field, Part, Path, Root, Scope, Template};
use crate::text::{brief, listed};
use crate::yaml::Node;

const STATUSES: [&str; 4] = ["completed", "failed", "skipped", "pending"];

/// Stands in for a run: each path whose kind is known has some value of that kind.
impl Scope for Reader<'_, '_> {
    fn lookup(&self, root: &Root) -> Result<Value, Failure> {
        let text = || Value::from("…");
        let sample = match root {
            Root::Param(name) => self.declared(name).map(|param| match param.kind {
                ParamType::Text => text(),
                ParamType::Number => 1.into(),
                ParamType::Boolean => true.into(),
            }),
            Root::Attempt => Some(1.into()),
            Root::Item | Root::Step(_, Field::Previous) => None,
            Root::Added | Root::Step(_, Field::Changed) => Some(Value::Array(vec![text()])),
            Root::Step(name, Field::Output) => {
                matches!(self.names.shape_of(name), Shape::Text).then(text)
            }
            Root::Run | Root::Scratch | Root::Step(..) => Some(text()),
        };
        sample.ok_or_else(|| Failure::NoValue(String::new()))
    }
}

pub fn expression(
    reader: &mut Reader,
    node: &Node,
    key: &str,
    context: &Context,
) -> Option<Expression> {
    let text = reader.text(node, key)?;
    match Expression::parse(text) {
        Ok(expression) => {
            check_expression(reader, &expression, node, context);
            if key != "foreach" {
                check_kinds(reader, &expression, node, key);
            }
            Some(expression)
        }
        Err(why) => {
            let is_prose =
                key == "when" && !text.contains(['=', '(', '{']) && !text.contains("steps.");
            let prose = if is_prose { " (for plain language, use `condition`)" } else { "" };
            let message = format!("`{key}` is not a valid expression{prose}");
            reader.error("expression", node.at, &message, &why);
            None
        }
    }
}

pub fn template(reader: &mut Reader, text: &str, node: &Node, context: &Context) -> Template {
    let template = Template::parse(text).unwrap_or_else(|why| {
        reader.error("expression", node.at, "a `{{ … }}` here is not a valid expression", &why);
        Template::default()
    });
    for part in &template.parts {
        match part {
            Part::Value(expression) => check_expression(reader, expression, node, context),
            Part::Text(text) => {
                let help_for = |meant: &str| format!("write `{meant}`, with no `$` before it");
                lookalikes::check_placeholders(reader, text, node, context, help_for);
            }
        }
    }
    template
}

pub fn template_at(
    reader: &mut Reader,
    map: &Node,
    key: &str,
    context: &Context,
) -> Option<Template> {
    let node = map.get(key)?;
    let text = reader.text(node, key)?;
    Some(template(reader, text, node, context))
}

/// The usual slip is a param with `default: false` and no `type`, which is text.
fn check_kinds(reader: &mut Reader, test: &Expression, node: &Node, key: &str) {
    if !reader.has_error_at(node.at)
        && let Err(Failure::Invalid(why)) = test.holds(reader)
    {
        reader.warn("expression", node.at, &format!("this `{key}` would fail the step"), &why);
    }
}

fn check_expression(reader: &mut Reader, expression: &Expression, node: &Node, context: &Context) {
    for path in expression.paths() {
        if !reader.is_flooded() {
            check_path(reader, path, node, context);
        }
    }
    for (path, text) in expression.tested_texts() {
        if path.keys.is_empty() && !reader.is_flooded() {
            check_possible(reader, path, text, node);
        }
    }
}

fn check_possible(reader: &mut Reader, path: &Path, text: &str, node: &Node) {
    let possible: Vec<&str> = match &path.root {
        Root::Step(_, Field::Status) => STATUSES.into(),
        Root::Param(name) => {
            let choices = reader.declared(name).into_iter().flat_map(|param| &param.choices);
            choices.map(String::as_str).collect()
        }
        _ => return,
    };
    if !possible.is_empty() && !possible.contains(&text) {
        let help = suggest(text, &possible, || format!("it is one of {}", listed(&possible, 400)));
        let message = format!("`{}` is never \"{}\"", brief(&path.source), brief(text));
        reader.error("expression", node.at, &message, &help);
    }
}

fn check_path(reader: &mut Reader, path: &Path, node: &Node, context: &Context) {
    match &path.root {
        Root::Param(name) if reader.declared(name).is_none() => {
            let message = format!("there is no param `{}`", brief(name));
            let help = help_for_unknown(name, &reader.params);
            reader.error("unknown-param", node.at, &message, &help);
        }
        Root::Item if !context.has_item => {
            let help = "`item` exists inside a `foreach`, but not in that step's own guards";
            reader.error("unknown-item", node.at, "there is no `item` here", help);
        }
        Root::Step(name, field) => {
            let is_known = match field {
                Field::Previous => require_round(reader, name, node, context),
                _ => references::require_visible(reader, name, node),
            };
            let field = if *field == Field::Previous { Field::Output } else { *field };
            reader.names.reads.insert((name.clone(), field));
            let key = path.keys.first().filter(|key| *key != "length");
            if let (true, Field::Output, Some(key)) = (is_known, field, key) {
                check_field(reader, name, key, node);
            }
        }
        _ => {}
    }
}

fn require_round(reader: &mut Reader, name: &str, node: &Node, context: &Context) -> bool {
    let is_in_round =
        context.rounds.iter().any(|group| group != name && reader.names.is_inside(name, group));
    if !is_in_round {
        let message = format!("`{}` has no previous round here", brief(name));
        let help = "this step and that one must be inside one group with `attempts`";
        reader.error("unknown-step", node.at, &message, help);
    }
    is_in_round
}

fn check_field(reader: &mut Reader, name: &str, key: &str, node: &Node) {
    let message = || format!("the output of `{}` has no field `{}`", brief(name), brief(key));
    match reader.names.shape_of(name) {
        Shape::Text => {
            let help = format!("it is text until `{}` has an `output:` schema", brief(name));
            reader.error("unknown-field", node.at, &message(), &help);
        }
        Shape::Fields(fields) if !fields.contains(key) && reader.has_room_to_warn() => {
            let fields: Vec<_> = fields.iter().take(100).map(|field| &**field).collect();
            let help = suggest(key, &fields, || "add it to that step's `properties`".into());
            reader.warn("unknown-field", node.at, &message(), &help);
        }
        _ => {}
    }
}
