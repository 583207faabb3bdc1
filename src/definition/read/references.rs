//! Which steps a step can see, and the check of the keys that name one.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use super::keys::worker_of;
use super::reader::{Reader, suggest};
use crate::definition::Worker;
use crate::expr::Field;
use crate::text::brief;
use crate::yaml::Node;

const OUTPUT_SUFFIXES: [&str; 4] = ["-output", "-outputs", "-result", "-results"];

/// What the file alone tells of a step's output.
pub enum Shape {
    Text,
    Fields(BTreeSet<Rc<str>>),
    Unknown,
}

impl Shape {
    fn of(step: &Node) -> Self {
        let is_work = worker_of(step).is_some_and(|worker| worker != Worker::Children);
        match step.get("output").map(|schema| schema.get("properties").and_then(Node::entries)) {
            _ if step.get("foreach").is_some() => Self::Unknown,
            None if is_work => Self::Text,
            Some(Some(fields @ [_, ..])) => {
                Self::Fields(fields.iter().map(|field| field.key.clone()).collect())
            }
            _ => Self::Unknown,
        }
    }
}

#[derive(Default)]
pub struct Names {
    /// Every step of the file, earlier or not, with its line.
    all: HashMap<String, (u32, Shape)>,
    visible: HashSet<String>,
    in_order_shown: Vec<String>,
    pub paths: HashMap<String, String>,
    pub feeders: HashSet<String>,
    pub reads: HashSet<(String, Field)>,
    /// Each step's group.
    groups: HashMap<String, String>,
    /// The text of the guard by which a step may be skipped.
    guards: HashMap<String, String>,
}

impl Names {
    pub fn survey(&mut self, map: &Node, group: Option<&str>) {
        let lists = ["steps", "parallel", "finally"].map(|key| map.get(key).and_then(Node::list));
        for step in lists.into_iter().flatten().flatten() {
            if self.all.len() > crate::limits::STEPS {
                return;
            }
            let name = step.get("name").and_then(Node::text);
            if let Some(name) = name {
                self.all.entry(name.into()).or_insert_with(|| (step.at.line, Shape::of(step)));
                self.note_surroundings(name, step, group);
            }
            self.survey(step, name);
        }
    }

    fn note_surroundings(&mut self, name: &str, step: &Node, group: Option<&str>) {
        let text = |map: &Node, key| map.get(key).and_then(Node::text).map(String::from);
        self.groups.extend(group.map(|group| (name.into(), group.into())));
        let skips = text(step, "otherwise").is_none_or(|word| word.eq_ignore_ascii_case("skip"));
        if skips && let Some(guard) = text(step, "when").or_else(|| text(step, "condition")) {
            self.guards.insert(name.into(), guard.trim().into());
        }
    }

    /// This step, then each group around it.
    fn lineage<'n>(&'n self, name: &'n str) -> impl Iterator<Item = &'n str> {
        let groups = std::iter::successors(Some(name), |name| Some(self.groups.get(*name)?));
        groups.take(crate::limits::NESTING + 1)
    }

    pub fn is_inside(&self, name: &str, group: &str) -> bool {
        self.lineage(name).any(|other| other == group)
    }

    /// Each guard that may skip this step, after the name of the step that has it.
    pub fn guards_over(&self, name: &str) -> Vec<(String, String)> {
        let guard_of = |name: &str| Some((name.to_owned(), self.guards.get(name)?.clone()));
        self.lineage(name).filter_map(guard_of).collect()
    }

    pub fn line_of(&self, name: &str) -> u32 {
        self.all.get(name).map_or(0, |(line, _)| *line)
    }

    pub fn shape_of(&self, name: &str) -> &Shape {
        self.all.get(name).map_or(&Shape::Unknown, |(_, shape)| shape)
    }

    pub fn is_visible(&self, name: &str) -> bool {
        self.visible.contains(name)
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
        if name.starts_with("${{") {
            return "remove the `$`, and put the braces in quotes".into();
        }
        if name.contains(',') {
            return "several go in a list: `[one, other]`".into();
        }
        if name.contains(['*', '/']) {
            return "it cannot be a path; print the files in an earlier `run` step, and name that"
                .into();
        }
        if let Some(step) =
            name.split(['.', ' ', '{', '}']).find(|word| !word.is_empty() && self.is_visible(word))
        {
            return format!("write only the step's name, `{step}`");
        }
        let earlier = self.in_order_shown.iter().rev().filter(|name| !name.is_empty());
        let earlier: Vec<_> = earlier.take(1000).map(String::as_str).collect();
        suggest(name, &earlier, || match earlier.first() {
            Some(previous) => format!("name an earlier step, such as `{}`", brief(previous)),
            None => "no step comes before this one".into(),
        })
    }
}

pub fn require_visible(reader: &mut Reader, name: &str, node: &Node) -> bool {
    let is_visible = reader.names.is_visible(name);
    if !is_visible && !reader.is_flooded() {
        let message = format!("`{}` is not an earlier step", brief(name));
        reader.error("unknown-step", node.at, &message, &reader.names.help_for(name));
    }
    is_visible
}

pub fn step_name(reader: &mut Reader, node: &Node, key: &str) -> Option<String> {
    if node.entries().is_some() {
        let help = "write an earlier step's name, or a list: `[one, other]`";
        return reader.reject(node, &format!("`{key}` cannot be a map"), help);
    }
    let name = reader.text(node, key)?.trim();
    let stem = OUTPUT_SUFFIXES.iter().find_map(|suffix| name.strip_suffix(suffix));
    let is_alias =
        |stem: &&str| reader.names.is_visible(stem) && !reader.names.all.contains_key(name);
    if let Some(stem) = stem.filter(is_alias) {
        let message = format!("`{name}` is read as the step `{stem}`");
        reader.warn("step-alias", node.at, &message, &format!("write `{stem}`"));
        return Some(stem.into());
    }
    require_visible(reader, name, node).then(|| name.into())
}

/// One step's name, or a list of them.
pub fn step_names(reader: &mut Reader, map: &Node, key: &str) -> Vec<String> {
    let Some(node) = map.get(key) else { return Vec::new() };
    let nodes = node.list().unwrap_or(std::slice::from_ref(node));
    let mut seen = HashSet::new();
    let names = nodes.iter().filter_map(|node| step_name(reader, node, key));
    names.filter(|name| seen.insert(name.clone())).collect()
}
