//! Which steps, params and items a step can see, and the check of everything that names one.

use std::collections::{HashMap, HashSet};

use super::params::help_for_unknown;
use super::reader::{Reader, suggest};
use super::step::Context;
use crate::expr::{Expression, Field, Path, Root, Template};
use crate::text::{brief, nearest};
use crate::yaml::Node;

const STATUSES: [&str; 4] = ["completed", "failed", "skipped", "pending"];
const OUTPUT_SUFFIXES: [&str; 4] = ["-output", "-outputs", "-result", "-results"];

#[derive(Default)]
pub(super) struct Names {
    /// Every step of the file, earlier or not, with the node that defines it.
    all: HashMap<String, Node>,
    visible: HashSet<String>,
    in_order_shown: Vec<String>,
    pub paths: HashMap<String, String>,
    pub feeders: HashSet<String>,
}

impl Names {
    pub fn survey(&mut self, map: &Node) {
        let lists = ["steps", "parallel", "finally"].map(|key| map.get(key).and_then(Node::list));
        for step in lists.into_iter().flatten().flatten() {
            if self.all.len() > crate::limits::STEPS {
                return;
            }
            if let Some(name) = step.get("name").and_then(Node::text) {
                self.all.entry(name.into()).or_insert_with(|| step.clone());
            }
            self.survey(step);
        }
    }

    pub fn line_of(&self, name: &str) -> u32 {
        self.all.get(name).map_or(0, |step| step.at.line)
    }

    pub fn mark(&self) -> usize {
        self.in_order_shown.len()
    }

    pub fn show(&mut self, name: String) {
        self.visible.insert(name.clone());
        self.in_order_shown.push(name);
    }

    /// Hides the steps shown since `mark`, and returns them.
    pub fn hide_since(&mut self, mark: usize) -> Vec<String> {
        let hidden = self.in_order_shown.split_off(mark);
        for name in &hidden {
            self.visible.remove(name);
        }
        hidden
    }

    fn help_for(&self, name: &str) -> String {
        if self.all.contains_key(name) {
            return match self.paths.get(name) {
                Some(_) => {
                    "a step cannot see itself, its group, its parallel siblings or into a `foreach`"
                }
                None => "it comes later; move it above this step",
            }
            .into();
        }
        let visible = self.in_order_shown.iter().rev().take(1000).map(String::as_str);
        match (nearest(name, visible), self.in_order_shown.last()) {
            (Some(meant), _) => format!("did you mean `{meant}`?"),
            (None, Some(previous)) => {
                format!("name an earlier step, such as `{}`", brief(previous))
            }
            (None, None) => "no step comes before this one".into(),
        }
    }
}

impl Reader<'_, '_> {
    fn require_visible(&mut self, name: &str, node: &Node) -> bool {
        let is_visible = self.names.visible.contains(name);
        if !is_visible && !self.is_flooded() {
            let message = format!("`{}` is not an earlier step", brief(name));
            self.error("unknown-step", node.at, &message, &self.names.help_for(name));
        }
        is_visible
    }

    pub fn step_name(&mut self, node: &Node, key: &str) -> Option<String> {
        let name = self.text(node, key)?.trim();
        let stem = OUTPUT_SUFFIXES.iter().find_map(|suffix| name.strip_suffix(suffix));
        let is_alias =
            |stem: &&str| self.names.visible.contains(*stem) && !self.names.all.contains_key(name);
        if let Some(stem) = stem.filter(is_alias) {
            let message = format!("`{name}` is read as the step `{stem}`");
            self.warn("step-alias", node.at, &message, &format!("write `{stem}`"));
            return Some(stem.into());
        }
        self.require_visible(name, node).then(|| name.into())
    }

    /// One step's name, or a list of them.
    pub fn step_names(&mut self, map: &Node, key: &str) -> Vec<String> {
        let Some(node) = map.get(key) else { return Vec::new() };
        let nodes = node.list().unwrap_or(std::slice::from_ref(node));
        let mut seen = HashSet::new();
        let names = nodes.iter().filter_map(|node| self.step_name(node, key));
        names.filter(|name| seen.insert(name.clone())).collect()
    }

    pub fn expression(&mut self, node: &Node, key: &str, context: &Context) -> Option<Expression> {
        match Expression::parse(self.text(node, key)?) {
            Ok(expression) => {
                self.check_expression(&expression, node, context);
                Some(expression)
            }
            Err(why) => {
                let prose =
                    if key == "when" { " (for plain language, use `condition`)" } else { "" };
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
        for expression in template.expressions() {
            self.check_expression(expression, node, context);
        }
        template
    }

    pub fn template_at(&mut self, map: &Node, key: &str, context: &Context) -> Option<Template> {
        let node = map.get(key)?;
        let text = self.text(node, key)?;
        Some(self.template(text, node, context))
    }

    fn check_expression(&mut self, expression: &Expression, node: &Node, context: &Context) {
        for path in expression.paths() {
            if self.is_flooded() {
                return;
            }
            self.check_path(path, node, context);
        }
        for (path, text) in expression.tested_texts() {
            let possible: Vec<&str> = match &path.root {
                Root::Step(_, Field::Status) => STATUSES.into(),
                Root::Param(name) => {
                    let param = self.params.iter().filter(|param| param.name == *name);
                    param.flat_map(|param| &param.choices).map(String::as_str).collect()
                }
                _ => continue,
            };
            if path.keys.is_empty()
                && !possible.is_empty()
                && !possible.contains(&text)
                && !self.is_flooded()
            {
                let help = suggest(text, &possible, || {
                    format!("it is one of {}", brief(&possible.join(", ")))
                });
                let message = format!("`{}` is never \"{}\"", brief(&path.source), brief(text));
                self.error("expression", node.at, &message, &help);
            }
        }
    }

    fn check_path(&mut self, path: &Path, node: &Node, context: &Context) {
        match &path.root {
            Root::Param(name) if self.params.iter().all(|param| param.name != *name) => {
                let message = format!("there is no param `{}`", brief(name));
                self.error(
                    "unknown-param",
                    node.at,
                    &message,
                    &help_for_unknown(name, &self.params),
                );
            }
            Root::Item if !context.has_item => {
                let help = "`item` exists inside a `foreach`, but not in that step's own guards";
                self.error("unknown-item", node.at, "there is no `item` here", help);
            }
            Root::Step(name, field) => {
                let key = path.keys.first().filter(|key| *key != "length");
                if let (true, Field::Output, Some(key)) =
                    (self.require_visible(name, node), field, key)
                {
                    self.check_field(name, key, node);
                }
            }
            _ => {}
        }
    }

    fn check_field(&mut self, name: &str, key: &str, node: &Node) {
        let Some(step) = self.names.all.get(name).filter(|step| step.get("foreach").is_none())
        else {
            return;
        };
        let message = format!("the output of `{name}` has no field `{}`", brief(key));
        let is_work = ["prompt", "skill", "run"].iter().any(|body| step.get(body).is_some());
        let Some(schema) = step.get("output") else {
            if is_work {
                let help = format!("it is text until `{name}` has an `output:` schema");
                self.error("unknown-field", node.at, &message, &help);
            }
            return;
        };
        let fields = schema.get("properties").and_then(Node::entries).unwrap_or_default();
        if !fields.is_empty() && fields.iter().all(|field| &*field.key != key) {
            let fields: Vec<_> = fields.iter().take(100).map(|field| &*field.key).collect();
            let help = suggest(key, &fields, || "add it to that step's `properties`".into());
            self.warn("unknown-field", node.at, &message, &help);
        }
    }
}
