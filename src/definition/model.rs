//! A pipeline that has been read. An invalid file has no such value.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap, HashSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Body, Outline, Param};
use crate::expr::{Expression, Field, Template};

/// The agents that a step's `agent` can name.
pub const AGENT_NAMES: [&str; 4] = ["claude", "codex", "gemini", "opencode"];

#[derive(Debug)]
pub struct Pipeline {
    /// The file's name without its extension, which is what users type.
    pub name: String,
    pub description: String,
    pub mode: Mode,
    pub error: Option<ErrorMode>,
    pub params: Vec<Param>,
    pub steps: Vec<Step>,
    pub finally: Vec<Step>,
    /// From a step's name to its place in this file, such as `group/step`.
    pub paths: HashMap<String, String>,
    /// Steps that a `foreach` takes its items from.
    pub feeders: HashSet<String>,
    /// What this file's steps and expressions read of each step.
    pub(super) reads: HashSet<(String, Field)>,
    pub(super) positions: OnceCell<HashMap<String, usize>>,
    pub(super) rechecks: OnceCell<Vec<String>>,
}

#[derive(Debug)]
pub struct Step {
    pub name: String,
    pub description: Template,
    pub body: Body,
    pub modifiers: Modifiers,
}

/// In the order of the phases that they belong to.
#[derive(Debug, PartialEq)]
pub struct Modifiers {
    // Guard
    pub depends_on: Vec<String>,
    pub when: Option<Expression>,
    pub condition: Option<Template>,
    pub otherwise: Otherwise,
    pub foreach: Option<Items>,
    // Approve
    pub confirm: Option<bool>,
    // Prepare
    pub cache: Vec<Template>,
    // Work
    pub inputs: Vec<String>,
    pub concurrency: Option<u32>,
    pub subagent: bool,
    pub agent: Option<&'static str>,
    pub model: Option<Model>,
    pub timeout_ms: Option<u64>,
    pub env: Vec<(String, Template)>,
    pub cwd: Option<Template>,
    // Check
    pub output: Option<Value>,
    /// `none` is an empty list.
    pub changes: Option<Vec<Template>>,
    pub protect: Vec<Template>,
    pub verify: Option<String>,
    pub until: Option<Expression>,
    pub recheck: bool,
    // Review
    pub review: bool,
    // Release
    pub attempts: u32,
    pub undo: bool,
    pub error: Option<ErrorMode>,
}

/// What a false guard does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Otherwise {
    Skip,
    Stop,
    Fail,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Model {
    ForAny(String),
    ByAgent(BTreeMap<String, String>),
}

#[derive(Debug, PartialEq)]
pub enum Items {
    Step(String),
    List(Vec<Item>),
    Expression(Expression),
}

#[derive(Debug, PartialEq)]
pub enum Item {
    Text(Template),
    Data(Value),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    Confirm,
    Auto,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ErrorMode {
    Halt,
    Continue,
}

impl Mode {
    pub fn word(self) -> &'static str {
        match self {
            Self::Confirm => "confirm",
            Self::Auto => "auto",
        }
    }
}

impl ErrorMode {
    pub fn word(self) -> &'static str {
        match self {
            Self::Halt => "halt-and-report",
            Self::Continue => "continue",
        }
    }
}

impl Model {
    pub fn for_agent(&self, agent: Option<&str>) -> Option<&str> {
        match self {
            Self::ForAny(name) => Some(name),
            Self::ByAgent(names) => names.get(agent?).map(String::as_str),
        }
    }
}

impl Pipeline {
    pub fn holds_limits(&self) -> bool {
        self.top_steps().any(Step::holds_limits)
    }

    /// The top-level steps, then those of `finally`.
    pub fn top_steps(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().chain(&self.finally)
    }

    pub fn reads(&self, step: &str, field: Field) -> bool {
        self.reads.contains(&(step.into(), field))
    }

    /// The index of a step of this file in the list that holds it.
    pub fn position(&self, name: &str) -> Option<usize> {
        let positions = self.positions.get_or_init(|| {
            let (mut positions, mut lists) = (HashMap::new(), vec![&self.steps, &self.finally]);
            while let Some(list) = lists.pop() {
                for (index, step) in list.iter().enumerate() {
                    positions.insert(step.name.clone(), index);
                    if let Body::Steps(inner) | Body::Parallel(inner) = &step.body {
                        lists.push(inner);
                    }
                }
            }
            positions
        });
        positions.get(name).copied()
    }

    /// The paths of the steps with `recheck: true`, in order, those of called pipelines included.
    pub fn rechecks(&self) -> &[String] {
        self.rechecks.get_or_init(|| {
            let entries = Outline::of(self).entries.into_iter();
            entries.filter(|entry| entry.step.modifiers.recheck).map(|entry| entry.path).collect()
        })
    }

    /// The first step that cannot do as it says without snapshots of the checkout.
    pub fn step_that_needs_snapshots(&self) -> Option<&str> {
        self.top_steps().find_map(|step| step.first_to_need_snapshots(self))
    }
}

impl Modifiers {
    pub fn limits_files(&self) -> bool {
        self.changes.is_some() || !self.protect.is_empty()
    }

    /// `changes: none`, under which HEAD stays too.
    pub fn changes_nothing(&self) -> bool {
        self.changes.as_ref().is_some_and(Vec::is_empty)
    }
}

impl Step {
    /// The command that `recheck` runs again.
    pub fn check(&self) -> Option<&str> {
        self.modifiers.verify.as_deref().or(self.command())
    }

    /// Whether it or a step inside it has `changes` or `protect`.
    pub fn holds_limits(&self) -> bool {
        let (steps, finally) = self.body.children();
        self.modifiers.limits_files() || steps.iter().chain(finally).any(Self::holds_limits)
    }

    fn first_to_need_snapshots<'s>(&'s self, file: &'s Pipeline) -> Option<&'s str> {
        let modifiers = &self.modifiers;
        let has_key = modifiers.limits_files() || modifiers.undo || modifiers.recheck;
        if has_key || file.reads(&self.name, Field::Changed) {
            return Some(&self.name);
        }
        if let Body::Pipeline { pipeline, .. } = &self.body {
            return pipeline.step_that_needs_snapshots();
        }
        self.body.children().0.iter().find_map(|child| child.first_to_need_snapshots(file))
    }
}
