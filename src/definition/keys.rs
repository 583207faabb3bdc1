//! Which keys a map may have, and what to say of the others.

use super::reader::Reader;
use crate::text::{brief, nearest};
use crate::yaml::Node;

pub const PIPELINE_KEYS: [&str; 8] =
    ["name", "description", "version", "mode", "error", "params", "steps", "finally"];

pub const PARAM_KEYS: [&str; 4] = ["description", "default", "choices", "type"];

pub const BODY_KEYS: [&str; 6] = ["prompt", "skill", "run", "steps", "parallel", "pipeline"];

#[rustfmt::skip]
pub const STEP_KEYS: [&str; 26] = [
    "name", "description",
    "prompt", "skill", "args", "run", "steps", "parallel", "pipeline", "with",
    "condition", "when", "otherwise", "input", "foreach", "concurrency", "output", "verify",
    "until", "attempts", "subagent", "timeout", "env", "error", "confirm", "depends_on",
];

/// What other tools call our guards. To ignore one would run a step that was meant to wait.
const FOREIGN_GUARDS: [(&str, &str); 5] = [
    ("if", "when"),
    ("unless", "when"),
    ("needs", "depends_on"),
    ("approval", "confirm"),
    ("mode", "confirm"),
];

impl Reader<'_, '_> {
    pub fn check_keys(&mut self, map: &Node, owner: &str, known: &[&str]) {
        for entry in map.entries().unwrap_or_default() {
            let key = &*entry.key;
            if known.contains(&key) || key.starts_with("x-") || key == "$schema" {
                continue;
            }
            if self.is_flooded() {
                return;
            }
            let message = format!("{owner} has no `{}`", brief(key));
            let foreign =
                FOREIGN_GUARDS.iter().find(|(theirs, ours)| *theirs == key && known.contains(ours));
            let meant = foreign.map(|(_, ours)| *ours);
            if let Some(meant) = meant.or_else(|| nearest(key, known.iter().copied())) {
                self.error("unknown-key", entry.at, &message, &format!("did you mean `{meant}`?"));
            } else if known == PIPELINE_KEYS && STEP_KEYS.contains(&key) {
                self.error(
                    "unknown-key",
                    entry.at,
                    &message,
                    "indent it under the step that it is for",
                );
            } else {
                let help = format!(
                    "it is ignored; start it with `x-`, or use one of: {}",
                    known.join(", ")
                );
                self.warn("unknown-key", entry.at, &message, &help);
            }
        }
    }
}
