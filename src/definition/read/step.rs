//! Reads a step and its modifiers, each once for every kind of body.

use super::keys::{BODY_KEYS, MapKind};
use super::reader::Reader;
use crate::definition::{Body, Item, Items, Modifiers, Otherwise, Step};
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

const AGENT_WORK: &[&str] = &["prompt", "skill", "steps", "parallel", "pipeline"];
const ANY_WORK: &[&str] = &["prompt", "skill", "run", "steps", "parallel", "pipeline"];

/// A modifier, and the keys of which a step needs one for that modifier to mean something.
const NEEDS: [(&str, &[&str]); 19] = [
    ("args", &["skill"]),
    ("with", &["pipeline"]),
    ("choices", &["ask"]),
    ("otherwise", &["condition", "when"]),
    ("input", &["prompt", "skill", "ask", "run"]),
    ("concurrency", &["foreach", "parallel"]),
    ("until", &["attempts"]),
    ("subagent", AGENT_WORK),
    ("agent", AGENT_WORK),
    ("model", AGENT_WORK),
    ("timeout", &["prompt", "skill", "run", "verify"]),
    ("env", &["run", "verify"]),
    ("cwd", &["prompt", "skill", "run", "verify", "steps", "parallel", "pipeline"]),
    ("changes", ANY_WORK),
    ("protect", ANY_WORK),
    ("undo", ANY_WORK),
    ("review", ANY_WORK),
    ("recheck", &["run", "verify"]),
    ("cache", &["prompt", "skill"]),
];

impl Reader<'_, '_> {
    /// Counts steps and levels against the limits. Past one, it says so once and returns `None`.
    pub fn grow(&mut self, steps: usize, depth: usize, node: &Node) -> Option<()> {
        if self.size.steps > limits::STEPS {
            return None;
        }
        self.size.steps += steps;
        self.size.depth = self.size.depth.max(depth);
        let message = if self.size.steps > limits::STEPS {
            format!("more steps than the limit of {}", limits::STEPS)
        } else if self.base_depth + depth > limits::NESTING {
            format!("steps are nested past the limit of {} levels", limits::NESTING)
        } else {
            return Some(());
        };
        self.error("limit", node.at, &message, "use `foreach` for repeats, and flatten groups");
        None
    }

    pub fn step(&mut self, node: &Node, outer: &Context) -> Option<Step> {
        self.grow(1, outer.depth + 1, node)?;
        if node.entries().is_none() {
            let help = "give it a `name` and a `prompt`, `skill` or `run`";
            return self.reject(node, "a step must be a map", help);
        }
        self.check_needs(node);
        let name = self.declare(node, outer);
        let concurrency = self.count(node, "concurrency", limits::CONCURRENCY);
        let is_loop = node.get("foreach").is_some();
        let inner = outer.inside(node, &name, concurrency);
        if !self.loader.library.is_plan() {
            self.check_keys(node, MapKind::Step);
            self.check_lookalikes(node);
            self.check_overlap(node);
            self.check_reads_of_skipped(node, &inner.path, &inner.guards);
        }
        let has_any = |keys: &[&str]| keys.iter().any(|key| node.get(key).is_some());
        let is_checked =
            has_any(&["prompt", "skill"]) && has_any(&["verify", "changes", "protect"]);
        let attempts = self.count(node, "attempts", limits::ATTEMPTS);
        let mut modifiers = Modifiers {
            depends_on: self.step_names(node, "depends_on"),
            when: node.get("when").and_then(|when| self.expression(when, "when", outer)),
            condition: self.template_at(node, "condition", outer),
            otherwise: self.otherwise(node, outer),
            foreach: node.get("foreach").and_then(|items| self.items(items, outer)),
            confirm: self.flag(node, "confirm"),
            cache: self.patterns(node, "cache", &inner),
            inputs: self.step_names(node, "input"),
            concurrency,
            subagent: self.flag(node, "subagent").unwrap_or(false),
            agent: self.agent(node),
            model: self.model(node),
            timeout_ms: self.timeout_ms(node),
            env: self.env(node, &inner),
            cwd: self.template_at(node, "cwd", &inner),
            output: node.get("output").and_then(|schema| self.schema(schema)),
            changes: self.changes(node, &inner),
            protect: self.patterns(node, "protect", &inner),
            verify: self.command(node, "verify", &inner),
            until: None,
            recheck: self.recheck(node, &inner),
            review: self.flag(node, "review").unwrap_or(false),
            attempts: attempts.unwrap_or(if is_checked { 3 } else { 1 }),
            undo: self.undo(node, &inner),
            error: self.error_mode(node),
        };
        self.names.reads.extend(modifiers.inputs.iter().map(|name| (name.clone(), Field::Output)));
        let description = self.description(node, &inner);

        let before_children = self.names.mark();
        let body = self.body(node, &inner);
        self.names.show(name.clone());
        modifiers.until =
            node.get("until").and_then(|until| self.expression(until, "until", &inner));
        if is_loop {
            self.names.hide_since(before_children);
            self.names.show(name.clone());
        }
        body.map(|body: Body| Step { name, description, body, modifiers })
    }

    fn declare(&mut self, step: &Node, outer: &Context) -> String {
        let help =
            "give the step a kebab-case name; if this is part of the step above, drop the `-`";
        let node = self.require(step, "name", help);
        let Some((node, name)) = node.and_then(|node| Some((node, self.name(node)?))) else {
            return String::new();
        };
        let path = format!("{}{}", outer.path, brief_name(name));
        if self.names.paths.insert(name.into(), path).is_some() {
            let first = self.names.line_of(name);
            let message = format!("a step named `{}` is already on line {first}", brief(name));
            self.error("duplicate-name", node.at, &message, "rename one of them");
        }
        brief_name(name).into()
    }

    fn check_needs(&mut self, step: &Node) {
        if BODY_KEYS.iter().all(|key| step.get(key).is_none()) {
            return;
        }
        for (key, needs) in NEEDS {
            let Some(entry) = step.entry(key) else { continue };
            if needs.iter().all(|needed| step.get(needed).is_none()) {
                let message = format!("`{key}` needs `{}` on the same step", needs.join("` or `"));
                self.error("misplaced-key", entry.at, &message, "add that, or move or remove this");
            }
        }
    }

    fn description(&mut self, step: &Node, context: &Context) -> Template {
        let is_blank = |node: &Node| node.text().is_some_and(|text| text.trim().is_empty());
        if !step.get("description").is_none_or(is_blank) {
            return self.template_at(step, "description", context).unwrap_or_default();
        }
        let help = "add one line for the announcement";
        self.warn("missing-description", step.at, "this step has no `description`", help);
        let body = BODY_KEYS.iter().chain(&["name"]).find_map(|key| step.get(key)?.text());
        let line = body.and_then(|body| body.trim_start().lines().next()).unwrap_or_default();
        Template::parse(line).unwrap_or_else(|_| Template::literal(line))
    }

    fn otherwise(&mut self, step: &Node, outer: &Context) -> Otherwise {
        let choices =
            [("stop", Otherwise::Stop), ("skip", Otherwise::Skip), ("fail", Otherwise::Fail)];
        let otherwise = self.choice(step, "otherwise", &choices).unwrap_or(Otherwise::Skip);
        if let (Otherwise::Stop, Some(place)) = (otherwise, outer.cannot_stop) {
            let message = format!("`otherwise: stop` has no clear meaning {place}");
            self.misplaced(step, "otherwise", &message, "move the guard to an earlier step");
        }
        otherwise
    }

    fn items(&mut self, node: &Node, context: &Context) -> Option<Items> {
        if let Some(items) = node.list() {
            if items.len() > limits::ITEMS {
                let message = format!("more items than the limit of {}", limits::ITEMS);
                self.error("limit", node.at, &message, "group them into batches");
                return None;
            }
            let items = items.iter().map(|item| match item.to_json() {
                serde_json::Value::String(text) => Item::Text(self.template(&text, item, context)),
                data => Item::Data(data),
            });
            return Some(Items::List(items.collect()));
        }
        if node.entries().is_some() {
            let help = "give a list, an earlier step or \"{{ expression }}\"; each one is `item`";
            return self.reject(node, "`foreach` cannot be a map", help);
        }
        if self.text(node, "foreach")?.trim_start().starts_with("{{") {
            return self.expression(node, "foreach", context).map(Items::Expression);
        }
        let name = self.step_name(node, "foreach")?;
        self.names.feeders.insert(name.clone());
        self.names.reads.insert((name.clone(), Field::Output));
        Some(Items::Step(name))
    }
}

/// A name past the limit has been reported; cut, it cannot multiply through the paths below it.
fn brief_name(name: &str) -> &str {
    &name[..name.floor_char_boundary(limits::NAME_BYTES)]
}
