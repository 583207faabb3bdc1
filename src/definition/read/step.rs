//! Reads a step and its modifiers, each once for every kind of body.

use super::keys::{self, MapKind};
use super::reader::Reader;
use super::{agent, body, expressions, files, references, schema, shell};
use crate::definition::{Body, Item, Items, Modifiers, Otherwise, Step};
use crate::definition::{Worker, lint};
use crate::expr::{Field, Template};
use crate::limits;
use crate::text::brief;
use crate::yaml::Node;

/// What a step takes from the steps around it.
#[derive(Clone, Default)]
pub struct Context {
    /// The enclosing groups, each followed by `/`.
    pub path: String,
    pub depth: usize,
    pub has_item: bool,
    /// Why "the run ends here" would have no clear meaning.
    pub cannot_stop: Option<&'static str>,
    pub is_cleanup: bool,
    /// Other steps may be open at the same time.
    pub overlaps: bool,
    /// The enclosing groups that have `attempts`.
    pub rounds: Vec<String>,
    /// The text of the guards that have held on the way here.
    pub guards: String,
}

impl Context {
    pub fn finally() -> Self {
        Self { cannot_stop: Some("in `finally`"), is_cleanup: true, ..Self::default() }
    }

    /// For the body of this step.
    fn inside(&self, step: &Node, name: &str, concurrency: Option<u32>) -> Self {
        let mut inner = self.clone();
        inner.path = format!("{}{name}/", self.path);
        inner.depth += 1;
        inner.has_item |= step.get("foreach").is_some();
        if step.get("foreach").is_some() && concurrency.is_some_and(|open| open > 1) {
            (inner.overlaps, inner.cannot_stop) = (true, Some("in a concurrent `foreach`"));
        }
        if step.get("attempts").is_some() {
            inner.rounds.push(name.into());
        }
        for guard in ["when", "condition"].into_iter().filter_map(|key| step.get(key)?.text()) {
            inner.guards.extend(["\n", guard]);
        }
        inner
    }
}

/// Counts steps and levels against the limits. Past one, it says so once and returns `None`.
pub fn grow(reader: &mut Reader, steps: usize, depth: usize, node: &Node) -> Option<()> {
    if reader.size.steps > limits::STEPS {
        return None;
    }
    reader.size.steps += steps;
    reader.size.depth = reader.size.depth.max(depth);
    let message = if reader.size.steps > limits::STEPS {
        format!("more steps than the limit of {}", limits::STEPS)
    } else if reader.base_depth + depth > limits::NESTING {
        format!("steps are nested past the limit of {} levels", limits::NESTING)
    } else {
        return Some(());
    };
    reader.error("limit", node.at, &message, "use `foreach` for repeats, and flatten groups");
    None
}

pub fn read(reader: &mut Reader, node: &Node, outer: &Context) -> Option<Step> {
    grow(reader, 1, outer.depth + 1, node)?;
    if node.entries().is_none() {
        let help = "give it a `name` and a `prompt`, `skill` or `run`";
        return reader.reject(node, "a step must be a map", help);
    }

    let name = declare(reader, node, outer);
    let concurrency = reader.count(node, "concurrency", limits::CONCURRENCY);
    let is_loop = node.get("foreach").is_some();
    let inner = outer.inside(node, &name, concurrency);
    if !reader.loader.is_plan {
        keys::check(reader, node, MapKind::Step);
        keys::check_needs(reader, node);
        lint::step(reader, node, &inner);
    }
    let is_checked = keys::worker_of(node) == Some(Worker::Agent)
        && ["verify", "changes", "protect"].iter().any(|key| node.get(key).is_some());
    let attempts = reader.count(node, "attempts", limits::ATTEMPTS);
    let mut modifiers = Modifiers {
        depends_on: references::step_names(reader, node, "depends_on"),
        when: node
            .get("when")
            .and_then(|when| expressions::expression(reader, when, "when", outer)),
        condition: expressions::template_at(reader, node, "condition", outer),
        otherwise: otherwise(reader, node, outer),
        foreach: node.get("foreach").and_then(|source| items(reader, source, outer)),
        confirm: reader.flag(node, "confirm"),
        cache: files::patterns(reader, node, "cache", &inner),
        inputs: references::step_names(reader, node, "input"),
        concurrency,
        subagent: reader.flag(node, "subagent").unwrap_or(false),
        agent: agent::name(reader, node),
        model: agent::model(reader, node),
        timeout_ms: shell::timeout_ms(reader, node),
        env: shell::env(reader, node, &inner),
        cwd: expressions::template_at(reader, node, "cwd", &inner),
        output: node.get("output").and_then(|schema| schema::read(reader, schema)),
        changes: files::changes(reader, node, &inner),
        protect: files::patterns(reader, node, "protect", &inner),
        verify: shell::command(reader, node, "verify", &inner),
        until: None,
        recheck: files::recheck(reader, node, &inner),
        review: reader.flag(node, "review").unwrap_or(false),
        attempts: attempts.unwrap_or(if is_checked { 3 } else { 1 }),
        undo: files::undo(reader, node, &inner),
        error: reader.error_mode(node),
    };
    reader.names.reads.extend(modifiers.inputs.iter().map(|name| (name.clone(), Field::Output)));
    let description = description(reader, node, &inner);

    let before_children = reader.names.mark();
    let body = body::read(reader, node, &inner);
    reader.names.show(name.clone());
    modifiers.until =
        node.get("until").and_then(|until| expressions::expression(reader, until, "until", &inner));
    if is_loop {
        reader.names.hide_since(before_children);
        reader.names.show(name.clone());
    }
    body.map(|body: Body| Step { name, description, body, modifiers })
}

fn declare(reader: &mut Reader, step: &Node, outer: &Context) -> String {
    let help = "give the step a kebab-case name; if this is part of the step above, drop the `-`";
    let node = reader.require(step, "name", help);
    let Some((node, name)) = node.and_then(|node| Some((node, reader.name(node)?))) else {
        return String::new();
    };
    let path = format!("{}{}", outer.path, brief_name(name));
    if reader.names.paths.insert(name.into(), path).is_some() {
        let first = reader.names.line_of(name);
        let message = format!("a step named `{}` is already on line {first}", brief(name));
        reader.error("duplicate-name", node.at, &message, "rename one of them");
    }
    brief_name(name).into()
}

fn description(reader: &mut Reader, step: &Node, context: &Context) -> Template {
    let is_blank = |node: &Node| node.text().is_some_and(|text| text.trim().is_empty());
    if !step.get("description").is_none_or(is_blank) {
        return expressions::template_at(reader, step, "description", context).unwrap_or_default();
    }
    let help = "add one line for the announcement";
    reader.warn("missing-description", step.at, "this step has no `description`", help);
    let body = keys::body_keys().chain(["name"]).find_map(|key| step.get(key)?.text());
    let line = body.and_then(|body| body.trim_start().lines().next()).unwrap_or_default();
    Template::parse(line).unwrap_or_else(|_| Template::literal(line))
}

fn otherwise(reader: &mut Reader, step: &Node, outer: &Context) -> Otherwise {
    let choices = [("stop", Otherwise::Stop), ("skip", Otherwise::Skip), ("fail", Otherwise::Fail)];
    let otherwise = reader.choice(step, "otherwise", &choices).unwrap_or(Otherwise::Skip);
    if let (Otherwise::Stop, Some(place)) = (otherwise, outer.cannot_stop) {
        let message = format!("`otherwise: stop` has no clear meaning {place}");
        reader.misplaced(step, "otherwise", &message, "move the guard to an earlier step");
    }
    otherwise
}

fn items(reader: &mut Reader, node: &Node, context: &Context) -> Option<Items> {
    if let Some(items) = node.list() {
        if items.len() > limits::ITEMS {
            let message = format!("more items than the limit of {}", limits::ITEMS);
            reader.error("limit", node.at, &message, "group them into batches");
            return None;
        }
        let items = items.iter().map(|item| match item.to_json() {
            serde_json::Value::String(text) => {
                Item::Text(expressions::template(reader, &text, item, context))
            }
            data => Item::Data(data),
        });
        return Some(Items::List(items.collect()));
    }
    if node.entries().is_some() {
        let help = "give a list, an earlier step or \"{{ expression }}\"; each one is `item`";
        return reader.reject(node, "`foreach` cannot be a map", help);
    }
    if reader.text(node, "foreach")?.trim_start().starts_with("{{") {
        return expressions::expression(reader, node, "foreach", context).map(Items::Expression);
    }
    let name = references::step_name(reader, node, "foreach")?;
    reader.names.feeders.insert(name.clone());
    reader.names.reads.insert((name.clone(), Field::Output));
    Some(Items::Step(name))
}

/// A name past the limit has been reported; cut, it cannot multiply through the paths below it.
fn brief_name(name: &str) -> &str {
    &name[..name.floor_char_boundary(limits::NAME_BYTES)]
}
