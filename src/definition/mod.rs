//! A checked pipeline, and how YAML becomes one.

pub mod contract;
mod diagnostic;
mod library;
mod lint;
mod outline;
mod params;
mod read;

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use diagnostic::{Diagnostic, Severity};
pub use library::{Checked, CheckedFile, Library, Plan, Source, check};
pub use outline::{Change, Outline};
pub use params::{Arguments, Param, ParamProblem, ParamType};
pub use read::keys::{PARAM_KEYS, PIPELINE_KEYS, STEP_KEYS};

use crate::expr::{Expression, Template};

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
    positions: OnceCell<HashMap<String, usize>>,
}

#[derive(Debug)]
pub struct Step {
    pub name: String,
    pub description: Template,
    pub body: Body,
    pub modifiers: Modifiers,
}

#[derive(Debug)]
pub enum Body {
    Prompt(Template),
    Skill { name: String, args: Option<Template> },
    Run(Command),
    Steps(Vec<Step>),
    Parallel(Vec<Step>),
    Pipeline { pipeline: Rc<Pipeline>, with: Vec<(String, Template)> },
}

#[derive(Debug, PartialEq)]
pub struct Modifiers {
    pub condition: Option<Template>,
    pub when: Option<Expression>,
    pub otherwise_stop: bool,
    pub inputs: Vec<String>,
    pub foreach: Option<Items>,
    pub concurrency: Option<u32>,
    pub output: Option<Value>,
    pub verify: Option<Command>,
    pub until: Option<Expression>,
    pub attempts: u32,
    pub subagent: bool,
    pub timeout_ms: Option<u64>,
    pub env: Vec<(String, Template)>,
    pub error: Option<ErrorMode>,
    pub confirm: Option<bool>,
    pub depends_on: Vec<String>,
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

#[derive(Debug, PartialEq)]
pub struct Command {
    /// `pipeline/step/run` or `pipeline/step/verify`: what an approval names.
    pub id: String,
    pub text: String,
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

impl Pipeline {
    /// The top-level steps, then those of `finally`.
    pub fn top_steps(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().chain(&self.finally)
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
}

impl Body {
    pub fn key(&self) -> &'static str {
        match self {
            Self::Prompt(_) => "prompt",
            Self::Skill { .. } => "skill",
            Self::Run(_) => "run",
            Self::Steps(_) => "steps",
            Self::Parallel(_) => "parallel",
            Self::Pipeline { .. } => "pipeline",
        }
    }

    pub fn is_agent_work(&self) -> bool {
        matches!(self, Self::Prompt(_) | Self::Skill { .. })
    }

    pub fn is_group(&self) -> bool {
        matches!(self, Self::Steps(_) | Self::Parallel(_) | Self::Pipeline { .. })
    }

    /// The steps directly inside, and the `finally` steps of a sub-pipeline.
    pub fn children(&self) -> (&[Step], &[Step]) {
        match self {
            Self::Steps(steps) | Self::Parallel(steps) => (steps, &[]),
            Self::Pipeline { pipeline, .. } => (&pipeline.steps, &pipeline.finally),
            _ => (&[], &[]),
        }
    }
}

impl Step {
    pub fn command(&self) -> Option<&Command> {
        match &self.body {
            Body::Run(command) => Some(command),
            _ => None,
        }
    }

    pub fn commands(&self) -> impl Iterator<Item = &Command> {
        self.command().into_iter().chain(&self.modifiers.verify)
    }
}

#[cfg(test)]
mod tests;
