//! Values as they stand in a prompt.

use super::values::Values;
use crate::definition::Body;
use crate::engine::walk::place::Place;
use crate::engine::{Blob, Excerpt, Ticket, View, Work};
use crate::expr::{Expression, Failure, Field, Root, Template, to_text};
use crate::text::quoted;

/// A value of one line up to this size goes into a prompt as it is.
const PLAIN_VALUE_BYTES: usize = 2000;

pub(super) fn task_templates<'p>(place: &Place<'p>) -> Vec<&'p Template> {
    match &place.step.body {
        Body::Prompt(text) | Body::Ask { question: text, .. } => vec![text],
        Body::Skill { args, .. } => args.iter().chain([&place.step.description]).collect(),
        Body::Run(_) | Body::Steps(_) | Body::Parallel(_) | Body::Pipeline { .. } => Vec::new(),
    }
}

pub(super) fn templates<'p>(place: &Place<'p>, work: Work) -> Vec<&'p Template> {
    if matches!(work, Work::Agent | Work::Ask) { task_templates(place) } else { Vec::new() }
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

impl<'a> View<'a> {
    pub(crate) fn fill(&self, template: &Template, values: &Values, budget: usize) -> String {
        let filled = template.render(|expression| self.filling(expression, values, budget));
        filled.unwrap_or_else(|why| format!("(no value: {why})"))
    }

    /// A value as it stands in a prompt. A missing one is said to be missing, and the agent goes on.
    fn filling(
        &self,
        expression: &Expression,
        values: &Values,
        budget: usize,
    ) -> Result<String, String> {
        let large = whole_output(expression).and_then(|name| values.output(name).ok());
        let blob = match large.filter(|output| {
            output.blob.size() > PLAIN_VALUE_BYTES as u64 || output.blob == Blob::Lost
        }) {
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
        Ok(match blob.excerpt(self.store, budget) {
            Ok(Excerpt { text, is_cut: false }) => format!("\n{}\n", quoted(&text)),
            Ok(Excerpt { text, .. }) => {
                format!("\n{}\n(whole text: {})\n", quoted(&text), self.store.path(&blob))
            }
            Err(_) => "(no value: the output was lost)".into(),
        })
    }

    /// Finds expressions that make no sense before their step is given out.
    pub(crate) fn check_templates(
        &self,
        place: &'a Place<'a>,
        ticket: &Ticket,
    ) -> Result<(), String> {
        let (values, guard_values) = (self.values(place), self.guard_values(place));
        let condition = place
            .step
            .modifiers
            .condition
            .iter()
            .filter(|_| ticket.judges)
            .map(|t| (t, &guard_values));
        for (template, values) in
            templates(place, ticket.work).into_iter().map(|t| (t, &values)).chain(condition)
        {
            for expression in
                template.expressions().filter(|expression| whole_output(expression).is_none())
            {
                if let Err(Failure::Invalid(why)) = expression.evaluate(values) {
                    return Err(why);
                }
            }
        }
        if ticket.work == Work::Agent {
            values.folder()?;
        }
        values.item().transpose().map(drop)
    }
}
