//! A piece of work that has been given out. The journal holds these types.

use serde::{Deserialize, Serialize};

use super::is_default;
use crate::definition::Step;
use crate::engine::{Address, Snapshot};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ticket {
    pub at: Address,
    pub work: Work,
    /// The agent is to judge the step's condition.
    #[serde(default, skip_serializing_if = "is_default")]
    pub judges: bool,
    /// The user is to be asked.
    #[serde(default, skip_serializing_if = "is_default")]
    pub asks: bool,
    /// The ids of the jobs that an answer with `--exec` may start.
    #[serde(default, skip_serializing_if = "is_default")]
    pub commands: Vec<String>,
    /// It goes to an agent that the helper starts.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_delegated: bool,
    /// The version of the code on which a job began.
    #[serde(default, skip_serializing_if = "is_default")]
    pub code: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub question: Option<Box<Question>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Work {
    Agent,
    Items,
    Gate,
    /// The gate before commands that no `--exec` has covered yet. A run has at most one.
    ExecGate,
    Ask,
    Review,
    Run,
    Verify,
    Recheck,
    Undo,
}

/// What a Yes would cover.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Question {
    /// Of the commands, their values and the items.
    pub digest: u64,
    /// Only for `confirm: true` and `review`.
    #[serde(skip_serializing_if = "is_default")]
    pub code: Option<Code>,
    /// What has changed since it was last asked.
    #[serde(skip_serializing_if = "is_default")]
    pub differences: Vec<String>,
}

/// The code that a question is about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Code {
    pub snapshot: Snapshot,
    /// The first of the files that have changed since the run began, and how many there are.
    pub changed: Vec<String>,
    pub changed_count: usize,
    /// The first of the files that are new in this run, but no part of the code.
    #[serde(default, skip_serializing_if = "is_default")]
    pub strays: Vec<String>,
    /// The step whose check passed last, and whether that check saw this code.
    pub last_check: Option<(Address, bool)>,
}

/// How a Yes reached the helper.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Route {
    /// The agent says that the user gave it.
    #[default]
    Agent,
    Terminal,
    /// The program that hosts the agent asked the user itself.
    Host,
    Flag,
}

impl Work {
    pub fn is_command(self) -> bool {
        matches!(self, Self::Run | Self::Verify | Self::Recheck | Self::Undo)
    }
}

impl Ticket {
    pub fn new(at: Address, work: Work) -> Self {
        let (judges, asks, commands, is_delegated, code, question) = Default::default();
        Self { at, work, judges, asks, commands, is_delegated, code, question }
    }

    /// An agent is only to list items, or was started only to judge a condition. It may change files even so.
    pub fn is_judgement(&self) -> bool {
        self.work == Work::Items || (self.work == Work::Gate && self.is_delegated)
    }

    /// Whether the helper itself does this work, so that it ends if the helper dies.
    pub fn is_job(&self) -> bool {
        self.work.is_command() || self.is_delegated
    }

    /// The verbs that answer this ticket, the usual one first.
    pub fn verbs(&self, step: &Step) -> Vec<&'static str> {
        let mut verbs = match self.work {
            Work::Agent => vec!["done", "fail", "blocked"],
            Work::Items => vec!["done", "fail"],
            Work::Ask => return vec!["done", "pause"],
            // A command cannot take the user's words.
            Work::Review if step.command().is_some() => return vec!["go", "pause"],
            Work::Review => return vec!["go", "revise", "pause"],
            // A condition may be impossible to judge. A question cannot fail, or its group would start over.
            Work::Gate if self.judges => vec!["go", "fail"],
            Work::Gate | Work::ExecGate => vec!["go"],
            Work::Run | Work::Verify | Work::Recheck | Work::Undo => return Vec::new(),
        };
        if self.judges || self.asks {
            verbs.push("skip");
        }
        verbs.push("pause");
        verbs
    }
}
