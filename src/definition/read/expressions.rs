//! Reads expressions and templates, and finds in them what is bound to go wrong in a run.

use serde_json::Value;

use super::reader::{Reader, suggest};
use super::references::Shape;
use super::step::Context;
use crate::definition::ParamType;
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

impl Reader<'_, '_> {
    pub fn expression(&mut self, node: &Node, key: &str, context: &Context) -> Option<Expression> {
        let text = self.text(node, key)?;
        match Expression::parse(text) {
            Ok(expression) => {
                self.check_expression(&expression, node, context);
                if key != "foreach" {
                    self.check_kinds(&expression, node, key);
                }
                Some(expression)
            }
            Err(why) => {
                let is_prose =
                    key == "when" && !text.contains(['=', '(', '{']) && !text.contains("steps.");
                let prose = if is_prose { " (for plain language, use `condition`)" } else { "" };
                let message = format!("`{key}` is not a valid expression{prose}");
                self.error("expression", node.at, &message, &why);
                None
            }
        }
    }

    pub fn template(&mut self, text: &str, node: &Node, context: &Context) -> Template {
        let template = Template::parse(text).unwrap_or_else(|why| {
            self.error("expression", node.at, "a `{{ … }}` here is not a valid expression", &why);
            Template::default()
        });
        for part in &template.parts {
            match part {
                Part::Value(expression) => self.check_expression(expression, node, context),
                Part::Text(text) => {
                    let help_for = |meant: &str| format!("write `{meant}`, with no `$` before it");
                    self.check_placeholders(text, node, context, help_for);
                }
            }
        }
        template
    }

    pub fn template_at(&mut self, map: &Node, key: &str, context: &Context) -> Option<Template> {
        let node = map.get(key)?;
        let text = self.text(node, key)?;
        Some(self.template(text, node, context))
    }

    /// The usual slip is a param with `default: false` and no `type`, which is text.
    fn check_kinds(&mut self, test: &Expression, node: &Node, key: &str) {
        let is_reported = self.errors.last().is_some_and(|error| error.at == node.at);
        if !is_reported && let Err(Failure::Invalid(why)) = test.holds(self) {
            self.warn("expression", node.at, &format!("this `{key}` would fail the step"), &why);
        }
    }

    fn check_expression(&mut self, expression: &Expression, node: &Node, context: &Context) {
        for path in expression.paths() {
            if !self.is_flooded() {
                self.check_path(path, node, context);
            }
        }
        for (path, text) in expression.tested_texts() {
            if path.keys.is_empty() && !self.is_flooded() {
                self.check_possible(path, text, node);
            }
        }
    }

    fn check_possible(&mut self, path: &Path, text: &str, node: &Node) {
        let possible: Vec<&str> = match &path.root {
            Root::Step(_, Field::Status) => STATUSES.into(),
            Root::Param(name) => {
                let choices = self.declared(name).into_iter().flat_map(|param| &param.choices);
                choices.map(String::as_str).collect()
            }
            _ => return,
        };
        if !possible.is_empty() && !possible.contains(&text) {
            let help =
                suggest(text, &possible, || format!("it is one of {}", listed(&possible, 400)));
            let message = format!("`{}` is never \"{}\"", brief(&path.source), brief(text));
            self.error("expression", node.at, &message, &help);
        }
    }

    fn check_path(&mut self, path: &Path, node: &Node, context: &Context) {
        match &path.root {
            Root::Param(name) if self.declared(name).is_none() => {
                let message = format!("there is no param `{}`", brief(name));
                let help = help_for_unknown(name, &self.params);
                self.error("unknown-param", node.at, &message, &help);
            }
            Root::Item if !context.has_item => {
                let help = "`item` exists inside a `foreach`, but not in that step's own guards";
                self.error("unknown-item", node.at, "there is no `item` here", help);
            }
            Root::Step(name, field) => {
                let is_known = match field {
                    Field::Previous => self.require_round(name, node, context),
                    _ => self.require_visible(name, node),
                };
                let field = if *field == Field::Previous { Field::Output } else { *field };
                self.names.reads.insert((name.clone(), field));
                let key = path.keys.first().filter(|key| *key != "length");
                if let (true, Field::Output, Some(key)) = (is_known, field, key) {
                    self.check_field(name, key, node);
                }
            }
            _ => {}
        }
    }

    fn require_round(&mut self, name: &str, node: &Node, context: &Context) -> bool {
        let is_in_round =
            context.rounds.iter().any(|group| group != name && self.names.is_inside(name, group));
        if !is_in_round {
            let message = format!("`{}` has no previous round here", brief(name));
            let help = "this step and that one must be inside one group with `attempts`";
            self.error("unknown-step", node.at, &message, help);
        }
        is_in_round
    }

    fn check_field(&mut self, name: &str, key: &str, node: &Node) {
        let message = || format!("the output of `{}` has no field `{}`", brief(name), brief(key));
        match self.names.shape_of(name) {
            Shape::Text => {
                let help = format!("it is text until `{}` has an `output:` schema", brief(name));
                self.error("unknown-field", node.at, &message(), &help);
            }
            Shape::Fields(fields) if !fields.contains(key) && self.has_room_to_warn() => {
                let fields: Vec<_> = fields.iter().take(100).map(|field| &**field).collect();
                let help = suggest(key, &fields, || "add it to that step's `properties`".into());
                self.warn("unknown-field", node.at, &message(), &help);
            }
            _ => {}
        }
    }
}
