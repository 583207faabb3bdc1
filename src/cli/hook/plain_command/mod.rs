//! Reads a shell command that is one program with literal arguments, and refuses every other.
//!
//! A call is let through unasked on this reading, so it takes only what bash and zsh read alike.

#[cfg(test)]
mod tests;

use std::str::Chars;

use crate::project::caller;

/// None unless the command calls this very helper, by the path that the hook was called by.
pub fn helper_arguments(command: &str) -> Option<Vec<String>> {
    let mut words = words(command)?.into_iter();
    (words.next()? == caller::helper_command()).then(|| words.collect())
}

fn words(command: &str) -> Option<Vec<String>> {
    let mut rest = command.trim_matches([' ', '\t', '\n']).chars();
    let (mut words, mut word) = (Vec::new(), None::<String>);
    while let Some(c) = rest.next() {
        match c {
            ' ' | '\t' => words.extend(word.take()),
            '\'' => word.get_or_insert_default().push_str(quoted(&mut rest, '\'', &[])?),
            '"' => {
                word.get_or_insert_default().push_str(quoted(&mut rest, '"', &['$', '`', '\\'])?)
            }
            '\\' => match rest.next()? {
                '\'' => word.get_or_insert_default().push('\''),
                '\n' => {}
                _ => return None,
            },
            // In zsh, `=ls` is the path of `ls`.
            '=' if word.as_ref().is_none_or(String::is_empty) => return None,
            c if c.is_alphanumeric() || "/._-+:@%,=".contains(c) => {
                word.get_or_insert_default().push(c)
            }
            _ => return None,
        }
    }
    words.extend(word);
    Some(words)
}

/// The text up to the closing quote, unless the shell would act on any of it.
fn quoted<'c>(rest: &mut Chars<'c>, quote: char, active: &[char]) -> Option<&'c str> {
    let (text, after) = rest.as_str().split_once(quote)?;
    *rest = after.chars();
    let is_literal = |c: char| !active.contains(&c) && (!c.is_control() || c == '\n' || c == '\t');
    text.chars().all(is_literal).then_some(text)
}
