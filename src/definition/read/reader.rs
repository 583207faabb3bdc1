//! Reads typed values from the tree. A bad value is recorded, counts as absent, and reading goes on.

use std::collections::HashMap;

use super::references::Names;
use crate::definition::library::{Loader, Size};
use crate::definition::params::variable_for;
use crate::definition::{Diagnostic, ErrorMode, Param, Severity};
use crate::limits;
use crate::text::{brief, is_kebab_case, nearest, to_kebab_case};
use crate::yaml::{Entry, Node, Position, Value};

/// Past this many findings of one severity, more would only slow the refusal down.
const MOST_FINDINGS: usize = 200;

/// What would leave a stored plan without some of its steps. Any other finding in one is from a
/// newer rule than it was checked by, and must not end its run.
const FATAL_IN_A_PLAN: [&str; 6] =
    ["syntax", "limit", "missing-key", "no-body", "sub-pipeline", "prompt-file"];

pub struct Reader<'a, 'l> {
    pub loader: &'a mut Loader<'l>,
    pub file_name: &'a str,
    pub params: Vec<Param>,
    /// From a param's variable to its place in `params`.
    pub variables: HashMap<String, usize>,
    pub names: Names,
    pub size: Size,
    /// The levels of nesting above this file, in its callers.
    pub base_depth: usize,
    errors: Vec<Diagnostic>,
    warnings: Vec<Diagnostic>,
}

impl<'a, 'l> Reader<'a, 'l> {
    pub fn new(loader: &'a mut Loader<'l>, file_name: &'a str, base_depth: usize) -> Self {
        let (params, variables, names, size, errors, warnings) = Default::default();
        Self { loader, file_name, params, variables, names, size, base_depth, errors, warnings }
    }

    pub fn declared(&self, name: &str) -> Option<&Param> {
        let param = self.params.get(*self.variables.get(&variable_for(name))?);
        param.filter(|param| param.name == name)
    }

    pub fn has_error_at(&self, at: Position) -> bool {
        self.errors.last().is_some_and(|error| error.at == at)
    }

    pub fn has_errors(&self) -> bool {
        !self.errors.is_empty()
    }

    pub fn into_findings(self) -> Vec<Diagnostic> {
        let mut findings = Vec::<Diagnostic>::new();
        for found in self.errors.into_iter().chain(self.warnings) {
            if !findings.iter().any(|earlier| earlier.covers(&found)) {
                findings.push(found);
            }
        }
        findings
    }

    pub fn is_flooded(&self) -> bool {
        self.errors.len() >= MOST_FINDINGS
    }

    pub fn has_room_to_warn(&self) -> bool {
        self.warnings.len() < MOST_FINDINGS
    }

    pub fn record(&mut self, diagnostic: Diagnostic) {
        if self.loader.is_plan && !FATAL_IN_A_PLAN.contains(&diagnostic.code) {
            return;
        }
        let findings = match diagnostic.severity {
            Severity::Error => &mut self.errors,
            Severity::Warning => &mut self.warnings,
        };
        if findings.len() < MOST_FINDINGS {
            findings.push(diagnostic);
        }
    }

    pub fn error(&mut self, code: &'static str, at: Position, message: &str, help: &str) {
        let (message, help) = (message.into(), help.into());
        self.record(Diagnostic { severity: Severity::Error, code, message, help, at });
    }

    pub fn warn(&mut self, code: &'static str, at: Position, message: &str, help: &str) {
        let (message, help) = (message.into(), help.into());
        self.record(Diagnostic { severity: Severity::Warning, code, message, help, at });
    }

    pub fn misplaced(&mut self, step: &Node, key: &str, message: &str, help: &str) {
        let at = step.entry(key).map_or(step.at, |entry| entry.at);
        self.error("misplaced-key", at, message, help);
    }

    pub fn reject<T>(&mut self, node: &Node, message: &str, help: &str) -> Option<T> {
        self.error("invalid-value", node.at, message, help);
        None
    }

    pub fn require<'n>(&mut self, map: &'n Node, key: &str, help: &str) -> Option<&'n Node> {
        let node = map.get(key);
        if node.is_none() {
            self.error("missing-key", map.at, &format!("`{key}` is missing"), help);
        }
        node
    }

    pub fn scalar<'n>(&mut self, node: &'n Node, key: &str) -> Option<&'n str> {
        let help = match &node.value {
            Value::Scalar { .. } => return Some(node.text().unwrap_or_default()),
            Value::List(_) => {
                "YAML reads this as a list; put it in quotes, or use a `|` block with no `-`"
            }
            Value::Map(_) => "YAML reads this as a map; put it in quotes, or use a `|` block",
        };
        self.reject(node, &format!("`{}` must be text", brief(key)), help)
    }

    /// Text that says something.
    pub fn text<'n>(&mut self, node: &'n Node, key: &str) -> Option<&'n str> {
        let text = self.scalar(node, key)?;
        if text.trim().is_empty() {
            return self.reject(node, &format!("`{key}` is empty"), "fill it in, or remove it");
        }
        Some(text)
    }

    pub fn name<'n>(&mut self, node: &'n Node) -> Option<&'n str> {
        let name = self.text(node, "name")?;
        if name.len() > limits::NAME_BYTES {
            let message = format!("a name has at most {} characters", limits::NAME_BYTES);
            self.error("limit", node.at, &message, "shorten it");
        } else if !is_kebab_case(name) {
            let help = match to_kebab_case(name) {
                mended if mended.is_empty() => "use a-z, 0-9 and single hyphens".into(),
                mended => format!("write `{mended}`"),
            };
            let message = format!("the name `{}` is not kebab-case", brief(name));
            self.error("invalid-name", node.at, &message, &help);
        }
        Some(name)
    }

    pub fn choice<T: Copy>(&mut self, map: &Node, key: &str, choices: &[(&str, T)]) -> Option<T> {
        let node = map.get(key)?;
        let text = self.scalar(node, key)?.trim();
        if let Some((_, value)) = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(text)) {
            return Some(*value);
        }
        let words: Vec<_> = choices.iter().map(|(word, _)| *word).collect();
        let help = suggest(text, &words, || format!("write `{}`", words.join("` or `")));
        self.reject(node, &format!("`{key}` cannot be `{}`", brief(text)), &help)
    }

    pub fn flag(&mut self, map: &Node, key: &str) -> Option<bool> {
        self.choice(map, key, &[("true", true), ("false", false)])
    }

    pub fn error_mode(&mut self, map: &Node) -> Option<ErrorMode> {
        self.choice(map, "error", &[ErrorMode::Halt, ErrorMode::Continue].map(|m| (m.word(), m)))
    }

    pub fn count(&mut self, map: &Node, key: &str, most: u32) -> Option<u32> {
        let node = map.get(key)?;
        let text = self.scalar(node, key)?;
        match text.parse() {
            Ok(count) if (1..=most).contains(&count) => Some(count),
            _ => {
                let help = format!("write a whole number from 1 to the limit of {most}");
                self.reject(node, &format!("`{key}` cannot be `{}`", brief(text)), &help)
            }
        }
    }

    pub fn choice_list<'n>(&mut self, map: &'n Node) -> &'n [Node] {
        let Some(node) = map.get("choices") else { return &[] };
        let choices = node.list().filter(|choices| !choices.is_empty());
        let help = "write `choices: [one, other]`";
        choices.or_else(|| self.reject(node, "`choices` must list values", help)).unwrap_or(&[])
    }

    pub fn entries<'n>(&mut self, map: &'n Node, key: &str, example: &str) -> &'n [Entry] {
        let Some(node) = map.get(key) else { return &[] };
        let help = &format!("write one `{example}` a line, with no `-` before it");
        let entries = node.entries();
        entries
            .or_else(|| self.reject(node, &format!("`{key}` must be a map"), help))
            .unwrap_or(&[])
    }
}

pub fn suggest(word: &str, candidates: &[&str], otherwise: impl FnOnce() -> String) -> String {
    // Comparing two words takes the product of their lengths.
    let short = candidates.iter().copied().filter(|other| other.len() <= limits::NAME_BYTES);
    nearest(word, short).map_or_else(otherwise, |meant| format!("did you mean `{}`?", brief(meant)))
}
