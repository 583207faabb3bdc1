//! Reads the keys that are about the project's files.

use super::expressions;
use super::reader::Reader;
use super::step::Context;
use crate::expr::Template;
use crate::yaml::Node;

const MOST_PATTERNS: usize = 1000;

/// One pattern, or a list of them.
pub fn patterns(reader: &mut Reader, step: &Node, key: &str, context: &Context) -> Vec<Template> {
    let Some(node) = step.get(key) else { return Vec::new() };
    let nodes = node.list().unwrap_or(std::slice::from_ref(node));
    if nodes.is_empty() || nodes.len() > MOST_PATTERNS {
        let message = format!("`{key}` must list from 1 to {MOST_PATTERNS} patterns");
        let help = "write patterns as in .gitignore, such as `[src/, \"*.md\"]`";
        return reader.reject(node, &message, help).unwrap_or_default();
    }
    let patterns = nodes.iter().filter_map(|node| {
        let text = reader.text(node, key)?;
        if ["true", "false", "none", "all"].iter().any(|word| text.eq_ignore_ascii_case(word)) {
            let help = match key {
                "changes" => "write `none`, or patterns such as `[src/]`",
                _ => "write patterns, such as `[tests/]`; \"*\" is every file",
            };
            return reader.reject(node, &format!("`{key}` takes patterns, not `{text}`"), help);
        }
        Some(expressions::template(reader, text, node, context))
    });
    patterns.collect()
}

pub fn changes(reader: &mut Reader, step: &Node, context: &Context) -> Option<Vec<Template>> {
    let node = step.get("changes")?;
    let is_none = node.text().is_some_and(|text| text.trim().eq_ignore_ascii_case("none"));
    Some(if is_none { Vec::new() } else { patterns(reader, step, "changes", context) })
}

pub fn undo(reader: &mut Reader, step: &Node, context: &Context) -> bool {
    let undoes = reader.flag(step, "undo") == Some(true);
    if undoes && context.overlaps && step.get("changes").is_none() {
        let message = "`undo` needs `changes` where steps are open together";
        reader.misplaced(step, "undo", message, "name the files that are this step's to put back");
    }
    undoes
}

pub fn recheck(reader: &mut Reader, step: &Node, context: &Context) -> bool {
    let rechecks = reader.flag(step, "recheck") == Some(true);
    let asks = reader.flag(step, "confirm") == Some(true);
    if rechecks && context.has_item {
        let message = "`recheck` cannot be used inside a `foreach`";
        reader.misplaced(step, "recheck", message, "put the check in a step after the loop");
    } else if rechecks && context.is_cleanup {
        let message = "`recheck` means nothing in `finally`, which comes after the last one";
        reader.misplaced(step, "recheck", message, "move the check to `steps`");
    } else if rechecks && asks && step.get("verify").is_none() {
        let message = "`recheck` would run again a command that needs an approval each time";
        reader.misplaced(step, "recheck", message, "put it on the step that checks the code");
    }
    rechecks
}
