//! Which keys a map may have, and what to say of the others.

use std::sync::LazyLock;

use super::reader::Reader;
use crate::definition::Worker::{self, Agent, Children, Shell, User};
use crate::definition::body::BODY_KEYS;
use crate::definition::{Diagnostic, Severity};
use crate::text::{brief, nearest};
use crate::yaml::{Entry, Node};

pub const PIPELINE_KEYS: [&str; 8] =
    ["name", "description", "version", "mode", "error", "params", "steps", "finally"];

pub const PARAM_KEYS: [&str; 4] = ["description", "default", "choices", "type"];

/// Each other key of a step. Unless both lists are empty, the step needs a body that one of these
/// workers does, or one of these keys.
const MODIFIERS: &[(&str, &[Worker], &[&str])] = &[
    ("name", &[], &[]),
    ("description", &[], &[]),
    ("args", &[], &["skill"]),
    ("with", &[], &["pipeline"]),
    ("choices", &[], &["ask"]),
    ("depends_on", &[], &[]),
    ("when", &[], &[]),
    ("condition", &[], &[]),
    ("otherwise", &[], &["condition", "when"]),
    ("foreach", &[], &[]),
    ("confirm", &[], &[]),
    ("cache", &[Agent], &[]),
    ("input", &[Agent, User, Shell], &[]),
    ("concurrency", &[], &["foreach", "parallel"]),
    ("subagent", &[Agent, Children], &[]),
    ("agent", &[Agent, Children], &[]),
    ("model", &[Agent, Children], &[]),
    ("timeout", &[Agent, Shell], &["verify"]),
    ("env", &[Shell], &["verify"]),
    ("cwd", &[Agent, Shell, Children], &["verify"]),
    ("output", &[], &[]),
    ("changes", &[Agent, Shell, Children], &[]),
    ("protect", &[Agent, Shell, Children], &[]),
    ("verify", &[], &[]),
    ("until", &[], &["attempts"]),
    ("recheck", &[Shell], &["verify"]),
    ("review", &[Agent, Shell, Children], &[]),
    ("attempts", &[], &[]),
    ("undo", &[Agent, Shell, Children], &[]),
    ("error", &[], &[]),
];

pub static STEP_KEYS: LazyLock<Vec<&str>> =
    LazyLock::new(|| body_keys().chain(MODIFIERS.iter().map(|(key, ..)| *key)).collect());

pub fn body_keys() -> impl Iterator<Item = &'static str> {
    BODY_KEYS.iter().map(|(key, _)| *key)
}

/// Who does the step's body, if it has one.
pub fn worker_of(step: &Node) -> Option<Worker> {
    BODY_KEYS.iter().find(|(key, _)| step.get(key).is_some()).map(|(_, worker)| *worker)
}

/// What other tools call our guards. To ignore one would run a step that was meant to wait.
const FOREIGN_GUARDS: [(&str, &str); 7] = [
    ("if", "when"),
    ("unless", "when"),
    ("needs", "depends_on"),
    ("approval", "confirm"),
    ("requires_approval", "confirm"),
    ("require_approval", "confirm"),
    ("mode", "confirm"),
];

/// Our way to say a limit that is written in another tool's words. To ignore one would run without it.
fn cure_for_limit(key: &str) -> Option<&'static str> {
    let word = key.to_ascii_lowercase().replace(['-', '_'], "");
    Some(match word.as_str() {
        "edit" | "readonly" | "mutatescheckout" | "write" | "allowedit" | "allowedits" => {
            "to forbid edits, write `changes: none` on the step"
        }
        "allowedfiles" | "allowedpaths" | "writablepaths" | "writablefiles" | "safeoutputs" => {
            "name the files that the step may change: `changes: [src/]`"
        }
        "protectedfiles" | "protectedpaths" | "deniedfiles" | "deniedpaths" | "forbiddenpaths" => {
            "name the files that must stay as they are: `protect: [tests/]`"
        }
        "allowedtools"
        | "deniedtools"
        | "disallowedtools"
        | "tools"
        | "permissions"
        | "permission"
        | "permissionmode"
        | "requiredpermissionmode"
        | "sandbox"
        | "network"
        | "networkaccess" => {
            "limit files with `changes` and `protect`; limit tools with the agent's own flags, after `--`"
        }
        "worktree" | "isolation" | "isolated" => "start the run with `run --worktree`",
        "maxcost" | "maxbudget" | "maxbudgetusd" | "budget" | "maxtokens" | "maxturns" => {
            "start the run with `--max-cost` or `--max-tokens`; bound a step with `timeout`"
        }
        "timeoutminutes" | "timeoutseconds" | "timeoutms" | "idletimeout" => {
            "write `timeout` on the step, with a unit: `10m`"
        }
        "maxiterations" | "maxsteps" | "maxrounds" => "write `attempts` on the step or its group",
        "dir" | "workdir" | "workingdir" | "workingdirectory" => "write `cwd` on the step",
        _ => return None,
    })
}

const UNWRAP: &str = "remove this line, and move the keys under it up one level";

#[derive(Clone, Copy, PartialEq)]
pub enum MapKind {
    Pipeline,
    Param,
    Step,
}

impl MapKind {
    fn noun_and_keys(self) -> (&'static str, &'static [&'static str]) {
        match self {
            Self::Pipeline => ("a pipeline", &PIPELINE_KEYS),
            Self::Param => ("a param", &PARAM_KEYS),
            Self::Step => ("a step", &STEP_KEYS),
        }
    }

    /// What to write instead of a key that another tool has.
    fn cure_for_habit(self, key: &str) -> Option<&'static str> {
        Some(match (self, key.replace('_', "-").as_str()) {
            (Self::Pipeline, "jobs" | "stages" | "tasks") => "list the work under `steps`",
            (Self::Pipeline, "inputs" | "parameters" | "variables" | "vars") => "write `params`",
            (Self::Pipeline, "on" | "trigger" | "triggers" | "schedule") => {
                "remove it, since a pipeline starts only when it is called"
            }
            (Self::Param, "required" | "optional") => {
                "remove it, since a param is required unless it has a `default`"
            }
            (Self::Param, "enum" | "options" | "values") => "write `choices`",
            (Self::Step, "id") => "remove it, since a step is known by its `name`",
            (Self::Step, "command" | "cmd" | "script") => "write `run`",
            (Self::Step, "uses") => "write `skill`, `pipeline` or `run`",
            (Self::Step, "shell") => "commands run under bash, so name any other shell in `run`",
            (Self::Step, "retry" | "retries" | "max-retries" | "max-attempts") => {
                "write `attempts`, which counts the first try too"
            }
            (Self::Step, "continue-on-error" | "ignore-errors" | "allow-failure") => {
                "write `error: continue`"
            }
            (Self::Step, "provider") => "write `agent`",
            (Self::Step, "strategy" | "matrix" | "loop" | "items" | "with-items") => {
                "write `foreach: [one, other]`, and `{{ item }}` or \"$ITEM\" in the body"
            }
            _ => return None,
        })
    }

    fn verdict_on(self, entry: &Entry) -> (Severity, String) {
        let (key, (_, known)) = (&*entry.key, self.noun_and_keys());
        if self != Self::Param
            && let Some(cure) = cure_for_limit(key)
        {
            return (Severity::Error, cure.into());
        }
        let guard = FOREIGN_GUARDS.iter().find(|(theirs, _)| *theirs == key && self == Self::Step);
        let meant = guard.map(|(_, ours)| *ours).or_else(|| nearest(key, known.iter().copied()));
        let is_wrapper = entry.value.entries().is_some_and(|inside| {
            inside.iter().any(|inner| body_keys().any(|key| *key == *inner.key))
        });
        let ignored = |cure: &str| (Severity::Warning, format!("it is ignored; {cure}"));
        match (self, meant, self.cure_for_habit(key)) {
            (Self::Pipeline, ..) if STEP_KEYS.contains(&key) => {
                let help =
                    if is_wrapper { UNWRAP } else { "indent it under the step that it is for" };
                (Severity::Error, help.into())
            }
            (_, Some(meant), _) => (Severity::Error, format!("did you mean `{meant}`?")),
            (_, _, Some(cure)) => ignored(cure),
            _ if is_wrapper => ignored(UNWRAP),
            _ => ignored(&format!("start it with `x-`, or use one of: {}", known.join(", "))),
        }
    }
}

pub fn check(reader: &mut Reader, map: &Node, kind: MapKind) {
    let (noun, known) = kind.noun_and_keys();
    for entry in map.entries().unwrap_or_default() {
        let key = &*entry.key;
        if known.contains(&key) || key.starts_with("x-") || key == "$schema" {
            continue;
        }
        if reader.is_flooded() {
            return;
        }
        let message = format!("{noun} has no `{}`", brief(key));
        let (severity, help) = kind.verdict_on(entry);
        reader.record(Diagnostic { severity, code: "unknown-key", message, help, at: entry.at });
    }
}

pub fn check_needs(reader: &mut Reader, step: &Node) {
    if worker_of(step).is_none() {
        return;
    }
    for (key, workers, others) in MODIFIERS.iter().filter(|(key, ..)| step.get(key).is_some()) {
        let bodies = BODY_KEYS.iter().filter(|(_, worker)| workers.contains(worker));
        let needs: Vec<_> = bodies.map(|(body, _)| *body).chain(others.iter().copied()).collect();
        if !needs.is_empty() && needs.iter().all(|needed| step.get(needed).is_none()) {
            let message = format!("`{key}` needs `{}` on the same step", needs.join("` or `"));
            reader.misplaced(step, key, &message, "add that, or move or remove this");
        }
    }
}
