//! Reads the keys that are about the project's files.

use super::reader::Reader;
use super::step::Context;
use crate::expr::Template;
use crate::yaml::Node;

const MOST_PATTERNS: usize = 1000;

impl Reader<'_, '_> {
    /// One pattern, or a list of them.
    pub fn patterns(&mut self, step: &Node, key: &str, context: &Context) -> Vec<Template> {
        let Some(node) = step.get(key) else { return Vec::new() };
        let nodes = node.list().unwrap_or(std::slice::from_ref(node));
        if nodes.is_empty() || nodes.len() > MOST_PATTERNS {
            let message = format!("`{key}` must list from 1 to {MOST_PATTERNS} patterns");
            let help = "write patterns as in .gitignore, such as `[src/, \"*.md\"]`";
            return self.reject(node, &message, help).unwrap_or_default();
        }
        let patterns = nodes.iter().filter_map(|node| {
            let text = self.text(node, key)?;
            if ["true", "false", "none", "all"].iter().any(|word| text.eq_ignore_ascii_case(word)) {
                let help = match key {
                    "changes" => "write `none`, or patterns such as `[src/]`",
                    _ => "write patterns, such as `[tests/]`; \"*\" is every file",
                };
                return self.reject(node, &format!("`{key}` takes patterns, not `{text}`"), help);
            }
            Some(self.template(text, node, context))
        });
        patterns.collect()
    }

    pub fn changes(&mut self, step: &Node, context: &Context) -> Option<Vec<Template>> {
        let node = step.get("changes")?;
        let is_none = node.text().is_some_and(|text| text.trim().eq_ignore_ascii_case("none"));
        Some(if is_none { Vec::new() } else { self.patterns(step, "changes", context) })
    }

    pub fn undo(&mut self, step: &Node, context: &Context) -> bool {
        let undoes = self.flag(step, "undo") == Some(true);
        if undoes && context.overlaps && step.get("changes").is_none() {
            let message = "`undo` needs `changes` where steps are open together";
            self.misplaced(
                step,
                "undo",
                message,
                "name the files that are this step's to put back",
            );
        }
        undoes
    }

    pub fn recheck(&mut self, step: &Node, context: &Context) -> bool {
        let rechecks = self.flag(step, "recheck") == Some(true);
        let asks = self.flag(step, "confirm") == Some(true);
        if rechecks && context.has_item {
            let message = "`recheck` cannot be used inside a `foreach`";
            self.misplaced(step, "recheck", message, "put the check in a step after the loop");
        } else if rechecks && context.is_cleanup {
            let message = "`recheck` means nothing in `finally`, which comes after the last one";
            self.misplaced(step, "recheck", message, "move the check to `steps`");
        } else if rechecks && asks && step.get("verify").is_none() {
            let message = "`recheck` would run again a command that needs an approval each time";
            self.misplaced(step, "recheck", message, "put it on the step that checks the code");
        }
        rechecks
    }
}
