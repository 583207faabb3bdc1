//! Turns a parser's complaint into advice, by looking at the line that people typed.

use std::cmp::Ordering;

pub const QUOTE_BRACES: &str = "a value that starts with `{{` needs quotes: \"{{ … }}\"";

pub fn for_syntax_error(source: &str, line: usize) -> &'static str {
    // A parser often notices a slip only on the next line.
    let line_at = |number: usize| source.lines().nth(number.checked_sub(1)?);
    [line, line.saturating_sub(1)]
        .into_iter()
        .find_map(|number| for_line(line_at(number)?))
        .or_else(|| for_indentation(line_at(line.saturating_sub(1))?, line_at(line)?))
        .unwrap_or("check the indentation here and above; text of several lines needs a `|` block")
}

/// The line, and the offset in it, of the first tab that indents a line below `line`.
pub fn tab_after(source: &str, line: usize) -> Option<(usize, usize)> {
    source.lines().zip(1..).skip(line).find_map(|(text, number)| {
        let rest = text.trim_start_matches(' ');
        (rest.starts_with('\t') && !rest.trim().is_empty())
            .then(|| (number, text.len() - rest.len()))
    })
}

/// For a key that is not in line with the key above it.
fn for_indentation(above: &str, line: &str) -> Option<&'static str> {
    let key_column = |line: &str| {
        let from_key = line.trim_start_matches([' ', '-']);
        let (key, _) = from_key.split_once(": ")?;
        (!key.contains(' ')).then_some(line.len() - from_key.len())
    };
    if line.trim_start().starts_with('-') {
        return None;
    }
    match key_column(line)?.cmp(&key_column(above)?) {
        Ordering::Greater => Some("move this key left, to start in the column of the key above"),
        Ordering::Less => Some("the keys of one step start in one column, to the right of its `-`"),
        Ordering::Equal => None,
    }
}

fn for_line(line: &str) -> Option<&'static str> {
    let content = line.trim_start();
    let indentation = &line[..line.len() - content.len()];
    if indentation.contains('\t') {
        return Some("YAML cannot be indented with tabs; use spaces");
    }
    if !indentation.is_ascii() {
        return Some("this line is indented with a no-break or wide space; use ordinary spaces");
    }
    let after_key =
        content.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "-_ ".contains(c));
    if [":\u{a0}", ":\u{3000}", "："].iter().any(|lookalike| after_key.starts_with(lookalike)) {
        return Some("the `: ` after this key has a no-break or wide character; type it again");
    }
    if content.starts_with("```") {
        return Some("remove the Markdown code fence");
    }
    if content.starts_with("<<<<<<<") || content.starts_with("=======") {
        return Some("resolve the merge conflict");
    }
    if content.trim_start_matches(['-', ' ']).starts_with(['{', '#']) {
        return None;
    }
    let Some((_, value)) = content.split_once(": ") else {
        let glued = content.contains(':') && !content.ends_with(':');
        return glued.then_some("put a space after the `:` that ends a key");
    };
    let value = value.trim();
    let first = value.chars().next()?;
    match first {
        '{' if value.starts_with("{{") => Some(QUOTE_BRACES),
        '"' if value.contains('\\') => {
            Some("in double quotes `\\` starts an escape; use single quotes, or a `|` block")
        }
        '"' | '\'' if !value.ends_with(first) || value.matches(first).count() != 2 => {
            Some("a value that starts with a quote must end with it; or use a `|` block")
        }
        '|' | '>' if value.contains(char::is_alphabetic) && !value.contains(" #") => Some(
            "a block's text starts on the next line; a leading `|` or `>` of your own needs quotes",
        ),
        '"' | '\'' | '{' | '|' | '>' => None,
        '-' if value.starts_with("- ") => Some("a list starts on the next line"),
        '[' if value.ends_with(']') && !value.starts_with("[ ") => None,
        '[' | '*' | '&' | '@' | '`' | '%' | '!' => {
            Some("a value that starts with punctuation needs quotes, or a `|` block")
        }
        _ if value.contains(": ") || value.ends_with(':') => {
            Some("a value that contains `: ` needs quotes, or a `|` block")
        }
        _ => None,
    }
}
