//! Values as they stand in a prompt.

use super::values::Values;
use crate::engine::walk::place::Place;
use crate::engine::{Blob, Excerpt, Ticket, View, Work};
use crate::expr::{Expression, Failure, Field, Root, Template, to_text};
use crate::text::quoted;

/// A value of one line up to this size goes into a prompt as it is.
const PLAIN_VALUE_BYTES: usize = 2000;

pub(super) fn templates<'p>(place: &Place<'p>, work: Work) -> Vec<&'p Template> {
    match (work, place.step.assignment()) {
        (Work::Agent | Work::Ask, Some(assignment)) => assignment.templates().collect(),
        _ => Vec::new(),
    }
}

/// The step whose whole output this expression is. That output may be too large to load.
fn whole_output(expression: &Expression) -> Option<&str> {
    match expression.as_path().filter(|path| path.keys.is_empty()).map(|path| &path.root) {
        Some(Root::Step(name, Field::Output)) => Some(name),
        _ => None,
    }
}

fn is_previous(expression: &Expression) -> bool {
    expression.as_path().is_some_and(|path| matches!(path.root, Root::Step(_, Field::Previous)))
}

pub(crate) fn text(view: View, template: &Template, values: &Values, budget: usize) -> String {
    let filled = template.render(|expression| filling(view, expression, values, budget));
    filled.unwrap_or_else(|why| format!("(no value: {why})"))
}

/// A value as it stands in a prompt. A missing one is said to be missing, and the agent goes on.
fn filling(
    view: View,
    expression: &Expression,
    values: &Values,
    budget: usize,
) -> Result<String, String> {
    let large = whole_output(expression).and_then(|name| values.output(name).ok());
    let blob = match large
        .filter(|output| output.blob.size() > PLAIN_VALUE_BYTES as u64 || output.blob == Blob::Lost)
    {
        Some(output) => output.blob.clone(),
        None => match expression.evaluate(values).map(to_text) {
            Ok(text) if text.len() <= PLAIN_VALUE_BYTES && !text.contains(['\n', '\r']) => {
                return Ok(text);
            }
            Ok(text) => Blob::Text(text),
            Err(Failure::Invalid(why)) => return Err(why),
            Err(_) if is_previous(expression) => return Ok("null".into()),
            Err(missing) => return Ok(format!("(no value: {missing})")),
        },
    };
    Ok(match blob.excerpt(view.store, budget) {
        Ok(Excerpt { text, is_cut: false }) => format!("\n{}\n", quoted(&text)),
        Ok(Excerpt { text, .. }) => {
            format!("\n{}\n(whole text: {})\n", quoted(&text), view.store.path(&blob))
        }
        Err(_) => "(no value: the output was lost)".into(),
    })
}

/// Finds expressions that make no sense before their step is given out.
pub(crate) fn check_templates<'a>(
    view: View<'a>,
    place: &'a Place<'a>,
    ticket: &Ticket,
) -> Result<(), String> {
    let values = view.values(place);
    for template in templates(place, ticket.work) {
        check(template, &values)?;
    }
    if ticket.judges
        && let Some(condition) = &place.step.modifiers.condition
    {
        check(condition, &view.guard_values(place))?;
    }
    if ticket.work == Work::Agent {
        values.folder()?;
    }
    values.item().transpose().map(drop)
}

fn check(template: &Template, values: &Values) -> Result<(), String> {
    for expression in template.expressions().filter(|value| whole_output(value).is_none()) {
        if let Err(Failure::Invalid(why)) = expression.evaluate(values) {
            return Err(why);
        }
    }
    Ok(())
}
