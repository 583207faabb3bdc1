//! Valid text that was almost surely meant as something else, and would be taken as typed.

use crate::definition::read::reader::Reader;
use crate::definition::read::step::Context;
use crate::expr::{Expression, Root};
use crate::text::brief;
use crate::yaml::{Node, Value};

/// A path between braces that no template of ours fills in.
struct Placeholder<'t> {
    path: &'t str,
    after_dollar: bool,
}

fn placeholders(text: &str) -> impl Iterator<Item = Placeholder<'_>> {
    text.match_indices('{').filter_map(|(open, _)| {
        let (before, inside) = (&text[..open], text[open + 1..].trim_start());
        let end = inside.find(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c))?;
        let (path, rest) = inside.split_at(end);
        // A lone `{name}` is how prompts mark a blank for the agent to fill.
        let is_path = before.ends_with('{') || path.contains('.');
        (is_path && rest.trim_start().starts_with('}'))
            .then(|| Placeholder { path, after_dollar: before.ends_with("${") })
    })
}

/// Whether a shell would try to expand a `${{`, which it cannot.
fn has_bad_substitution(command: &str) -> bool {
    command.split_once("${{").is_some_and(|(before, _)| {
        before.matches('\'').count() % 2 == 0 && !before.contains("<<") && !before.ends_with('\\')
    })
}

/// The path, as we spell it, if the placeholder names a value of this very pipeline.
fn value_meant(reader: &Reader, placeholder: &Placeholder, context: &Context) -> Option<String> {
    match placeholder.path.splitn(4, '.').collect::<Vec<_>>()[..] {
        ["item", ..] if context.has_item && placeholder.after_dollar => {
            Some(placeholder.path.into())
        }
        [name] | ["params" | "param" | "inputs" | "input" | "args" | "vars", name] => {
            reader.declared(name).map(|_| format!("params.{name}"))
        }
        ["steps" | "step", name, field, ..] | [name, field, ..] => {
            let is_ours =
                reader.names.is_visible(name) && ["output", "status", "summary"].contains(&field);
            is_ours.then(|| format!("steps.{name}.{field}"))
        }
        _ => None,
    }
}

/// Warns of the first placeholder that was meant to be filled in, and says whether there is one.
pub fn check_placeholders(
    reader: &mut Reader,
    text: &str,
    node: &Node,
    context: &Context,
    help_for: fn(&str) -> String,
) -> bool {
    let found = placeholders(text).find_map(|placeholder| {
        Some((placeholder.path, value_meant(reader, &placeholder, context)?))
    });
    let Some((typed, meant)) = found else { return false };
    let message = format!("`{}` is not filled in here; it stays as typed", brief(typed));
    reader.warn("lookalike", node.at, &message, &help_for(&format!("{{{{ {meant} }}}}")));
    true
}

pub fn check_substitution(reader: &mut Reader, command: &str, node: &Node) {
    if has_bad_substitution(command) {
        let help = "write \"$NAME\" for a variable or secret, and \"$PARAM_NAME\" for a param";
        reader.warn("lookalike", node.at, "`${{ … }}` means nothing to a shell", help);
    }
}

pub fn check(reader: &mut Reader, step: &Node) {
    if let Some(node) = step.get("verify")
        && matches!(&node.value, Value::Scalar { text, plain: true } if &**text == "true")
    {
        let help = "give it a command that checks the work, or remove it";
        reader.warn(
            "lookalike",
            node.at,
            "this runs the command `true`, which always passes",
            help,
        );
    }
    if let Some(node) = step.get("condition")
        && let Some(Ok(test)) = node.text().map(Expression::parse)
        && test.paths().iter().any(|path| matches!(path.root, Root::Param(_) | Root::Step(..)))
        && !node.text().is_some_and(|text| text.contains("{{"))
    {
        let help = "write `when`, which the helper evaluates";
        reader.warn("lookalike", node.at, "a `condition` is judged by the agent, as prose", help);
    }
    for entry in step.get("env").and_then(Node::entries).unwrap_or_default() {
        let inside = entry.value.text().and_then(|text| text.strip_prefix("${{"));
        let source = inside.and_then(|inside| inside.trim_start().split_once('.'));
        if matches!(source, Some(("secrets" | "env", _))) {
            let help = "remove it: commands inherit the environment, secrets included";
            reader.warn(
                "lookalike",
                entry.value.at,
                "this variable is set to the braces as typed",
                help,
            );
        }
    }
}
