//! What a step does. Only this file, the reader and `render/step.rs` tell one kind of leaf from another.

use std::rc::Rc;

use super::{Pipeline, Step};
use crate::expr::Template;

#[derive(Debug)]
pub enum Body {
    Prompt(Template),
    Skill { name: String, args: Option<Template> },
    Ask { question: Template, choices: Vec<String> },
    Run(String),
    Steps(Vec<Step>),
    Parallel(Vec<Step>),
    Pipeline { pipeline: Rc<Pipeline>, with: Vec<(String, Template)> },
}

/// Who does a body. That decides which modifiers it takes, and how the engine gives it out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Worker {
    Agent,
    User,
    Shell,
    Children,
}

pub const BODY_KEYS: &[(&str, Worker)] = &[
    ("prompt", Worker::Agent),
    ("skill", Worker::Agent),
    ("ask", Worker::User),
    ("run", Worker::Shell),
    ("steps", Worker::Children),
    ("parallel", Worker::Children),
    ("pipeline", Worker::Children),
];

/// What the agent or the user is given of a step.
pub struct Assignment<'s> {
    pub text: &'s Template,
    pub skill: Option<&'s str>,
    pub args: Option<&'s Template>,
    pub choices: &'s [String],
}

impl Body {
    pub fn key(&self) -> &'static str {
        match self {
            Self::Prompt(_) => "prompt",
            Self::Skill { .. } => "skill",
            Self::Ask { .. } => "ask",
            Self::Run(_) => "run",
            Self::Steps(_) => "steps",
            Self::Parallel(_) => "parallel",
            Self::Pipeline { .. } => "pipeline",
        }
    }

    pub fn worker(&self) -> Worker {
        match self {
            Self::Prompt(_) | Self::Skill { .. } => Worker::Agent,
            Self::Ask { .. } => Worker::User,
            Self::Run(_) => Worker::Shell,
            Self::Steps(_) | Self::Parallel(_) | Self::Pipeline { .. } => Worker::Children,
        }
    }

    pub fn is_agent_work(&self) -> bool {
        self.worker() == Worker::Agent
    }

    pub fn is_group(&self) -> bool {
        self.worker() == Worker::Children
    }

    /// The steps directly inside, and the `finally` steps of a sub-pipeline.
    pub fn children(&self) -> (&[Step], &[Step]) {
        match self {
            Self::Steps(steps) | Self::Parallel(steps) => (steps, &[]),
            Self::Pipeline { pipeline, .. } => (&pipeline.steps, &pipeline.finally),
            Self::Prompt(_) | Self::Skill { .. } | Self::Ask { .. } | Self::Run(_) => (&[], &[]),
        }
    }

    /// What `with` gives for a param of the pipeline that is called.
    pub fn value_for(&self, param: &str) -> Option<&Template> {
        let Self::Pipeline { with, .. } = self else { return None };
        with.iter().find(|(name, _)| name == param).map(|(_, value)| value)
    }
}

impl Step {
    pub fn command(&self) -> Option<&str> {
        match &self.body {
            Body::Run(command) => Some(command),
            Body::Prompt(_) | Body::Skill { .. } | Body::Ask { .. } => None,
            Body::Steps(_) | Body::Parallel(_) | Body::Pipeline { .. } => None,
        }
    }

    pub fn assignment(&self) -> Option<Assignment<'_>> {
        let plain = Assignment { text: &self.description, skill: None, args: None, choices: &[] };
        match &self.body {
            Body::Prompt(text) => Some(Assignment { text, ..plain }),
            Body::Skill { name, args } => {
                Some(Assignment { skill: Some(name), args: args.as_ref(), ..plain })
            }
            Body::Ask { question, choices } => {
                Some(Assignment { text: question, choices, ..plain })
            }
            Body::Run(_) | Body::Steps(_) | Body::Parallel(_) | Body::Pipeline { .. } => None,
        }
    }

    /// Whether the two do the same, leaving aside their descriptions and the steps inside them.
    pub fn runs_like(&self, other: &Self) -> bool {
        let same_body = match (&self.body, &other.body) {
            (Body::Prompt(a), Body::Prompt(b)) => a == b,
            (Body::Skill { name, args }, Body::Skill { name: n, args: a }) => {
                (name, args) == (n, a)
            }
            (Body::Ask { question, choices }, Body::Ask { question: q, choices: c }) => {
                (question, choices) == (q, c)
            }
            (Body::Run(a), Body::Run(b)) => a == b,
            (Body::Steps(_), Body::Steps(_)) | (Body::Parallel(_), Body::Parallel(_)) => true,
            (Body::Pipeline { pipeline, with }, Body::Pipeline { pipeline: p, with: w }) => {
                let defaults =
                    |p: &Pipeline| p.params.iter().map(|p| p.default.clone()).collect::<Vec<_>>();
                (&pipeline.name, with, defaults(pipeline)) == (&p.name, w, defaults(p))
            }
            _ => false,
        };
        same_body && self.modifiers == other.modifiers
    }
}

impl<'s> Assignment<'s> {
    pub fn templates(&self) -> impl Iterator<Item = &'s Template> + use<'s> {
        self.args.into_iter().chain([self.text])
    }
}
