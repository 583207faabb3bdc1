//! An expression that reads a field of a step which may have been skipped, and so would fail.

use crate::definition::read::reader::Reader;
use crate::expr::{Expression, Field, Root, Template};
use crate::text::brief;
use crate::yaml::{Entry, Node};

/// The values that cannot do without what they read. A prompt can.
fn strict_expressions(step: &Node) -> Vec<(&Node, Expression)> {
    let tests = ["when", "until"].into_iter().filter_map(|key| {
        let node = step.get(key)?;
        Some((node, Expression::parse(node.text()?).ok()?))
    });
    let maps = ["env", "with"].into_iter().filter_map(|key| step.get(key)?.entries());
    let values = maps.flatten().flat_map(|Entry { value, .. }| {
        let template = Template::parse(value.text().unwrap_or_default()).unwrap_or_default();
        Vec::from_iter(template.expressions().map(|expression| (value, expression.clone())))
    });
    tests.chain(values).collect()
}

/// `path` is the step's own, and `guards` the text of its guards and of those around it.
pub fn check(reader: &mut Reader, step: &Node, path: &str, guards: &str) {
    for (node, expression) in strict_expressions(step) {
        let tests = format!("{guards}\n{}", expression.source);
        for read in expression.paths().into_iter().filter(|read| !read.keys.is_empty()) {
            let Root::Step(name, Field::Output) = &read.root else { continue };
            let is_tested = |name: &str| tests.contains(&format!("steps.{name}.status"));
            if is_tested(name) || tests.contains("null") || !reader.has_room_to_warn() {
                continue;
            }
            let may_skip_it = |(guarded, guard): &(String, String)| {
                let is_around = path.split('/').any(|group| group == guarded);
                !is_around && !is_tested(guarded) && !tests.contains(guard.as_str())
            };
            if reader.names.guards_over(name).iter().any(may_skip_it) {
                let name = brief(name);
                let message = format!("`{name}` may be skipped, and then has no fields");
                let help = format!("test `steps.{name}.status == \"completed\"` first");
                reader.warn("maybe-skipped", node.at, &message, &help);
            }
        }
    }
}
