//! Text with `{{ expression }}` in it. Braces meant for other tools stay as typed.

use super::{Expression, ROOT_NAMES, parse};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Template {
    pub parts: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    Text(String),
    Value(Expression),
}

impl Template {
    pub fn literal(text: &str) -> Self {
        Self { parts: vec![Part::Text(text.into())] }
    }

    pub fn parse(source: &str) -> Result<Self, String> {
        let mut parts = Vec::new();
        let (mut rest, mut paths) = (source, 0);
        while let Some(open) = Self::find_expression(rest) {
            let (expression, after) = parse::prefix(&rest[open + 2..], &mut paths)?;
            if open > 0 {
                parts.push(Part::Text(rest[..open].into()));
            }
            parts.push(Part::Value(expression));
            rest = after
                .strip_prefix("}}")
                .ok_or_else(|| format!("expected `}}}}`, but {}", parse::unexpected(after)))?;
        }
        if !rest.is_empty() {
            parts.push(Part::Text(rest.into()));
        }
        Ok(Self { parts })
    }

    /// The offset of the first `{{` that opens an expression of ours.
    pub fn find_expression(text: &str) -> Option<usize> {
        text.match_indices('{').map(|(open, _)| open).find(|&open| {
            text[open..].strip_prefix("{{").is_some_and(|inside| {
                !text[..open].ends_with('$')
                    && ROOT_NAMES.contains(&parse::leading_word(inside.trim_start()))
            })
        })
    }

    pub fn expressions(&self) -> impl Iterator<Item = &Expression> {
        self.parts.iter().filter_map(|part| match part {
            Part::Value(expression) => Some(expression),
            Part::Text(_) => None,
        })
    }

    pub fn render<E>(
        &self,
        mut value: impl FnMut(&Expression) -> Result<String, E>,
    ) -> Result<String, E> {
        let mut text = String::new();
        for part in &self.parts {
            match part {
                Part::Text(literal) => text.push_str(literal),
                Part::Value(expression) => text.push_str(&value(expression)?),
            }
        }
        Ok(text)
    }

    /// Fills in the values that `scope` already knows, and leaves the others in their braces.
    pub fn preview(&self, scope: &dyn super::Scope) -> String {
        let Ok(text) = self.render(|expression| {
            let unknown = |_| format!("{{{{ {} }}}}", expression.source);
            Ok::<_, !>(expression.evaluate(scope).map_or_else(unknown, super::to_text))
        });
        text
    }
}
