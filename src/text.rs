//! Makes other people's text safe to show, and finds the word they meant.

use std::borrow::Cow;
use std::fmt::Write;

/// Characters that move the cursor, end a line, reorder text or cannot be seen.
fn is_deceptive(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(c, '\u{200b}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
        || matches!(c, '\u{e0000}'..='\u{e007f}')
}

pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_deceptive) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_deceptive(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown.into()
}

/// What a command printed, without its colour codes. Any other escape is left for `printable` to spell out.
pub fn uncoloured(text: &str) -> String {
    let mut parts = text.split("\x1b[");
    let mut plain = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        match part.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';').strip_prefix('m') {
            Some(rest) => plain.push_str(rest),
            None => plain.extend(["\x1b[", part]),
        }
    }
    plain
}

/// The text as one printable line of at most `max` bytes, plus an ellipsis if it was cut.
pub fn one_line(text: &str, max: usize) -> String {
    let mut line = String::new();
    for word in text.split_whitespace() {
        if !line.is_empty() {
            line.push(' ');
        }
        line.push_str(&printable(&word[..word.ceil_char_boundary(max + 1)]));
        if line.len() > max {
            line.truncate(line.floor_char_boundary(max));
            line.push('…');
            break;
        }
    }
    line
}

/// A name or value inside a message.
pub fn brief(text: &str) -> String {
    one_line(text, 80)
}

/// Starts every line with `prefix`, so that none can pass for a line of ours.
pub fn prefixed(prefix: &str, text: &str) -> String {
    let mut block = String::new();
    for line in text.lines() {
        let separator = if block.is_empty() { "" } else { "\n" };
        let _ = write!(block, "{separator}{prefix}{}", printable(line));
    }
    block
}

pub fn quoted(text: &str) -> String {
    if text.is_empty() {
        return "|".into();
    }
    prefixed("| ", text)
}

/// The bytes that a character takes up once it is escaped and quoted.
fn shown_size(c: char) -> usize {
    match c {
        '\n' => 3,
        c if is_deceptive(c) => c.escape_default().len(),
        c => c.len_utf8(),
    }
}

/// How many bytes of `chars` can be quoted within `budget`.
fn fitting(chars: impl Iterator<Item = char>, budget: usize) -> usize {
    let mut used = 0;
    let fits = chars.take_while(|c| {
        used += shown_size(*c);
        used <= budget
    });
    fits.map(char::len_utf8).sum()
}

pub fn head(text: &str, budget: usize) -> &str {
    &text[..fitting(text.chars(), budget)]
}

pub fn tail(text: &str, budget: usize) -> &str {
    &text[text.len() - fitting(text.chars().rev(), budget)..]
}

pub fn shell_word(word: &str) -> Cow<'_, str> {
    let plain = |c: char| c.is_alphanumeric() || "/._-+:@%,=".contains(c);
    if !word.is_empty() && word.chars().all(plain) {
        return word.into();
    }
    format!("'{}'", word.replace('\'', r"'\''")).into()
}

/// One line in which nothing is Markdown or a link. A table must still escape `|`.
pub fn markdown(line: &str) -> String {
    let escape = |c: char| match c {
        '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '&' | '~' | '$' => format!("\\{c}"),
        // GitHub finds mentions and `fixes #1` after it has read the escapes. A word joiner hides them.
        '@' | '#' => format!("{c}&#8288;"),
        c => c.into(),
    };
    // In a bare URL, which is made a link, the backslashes would show.
    let escaped: String = line.chars().map(escape).collect();
    escaped.replace("://", "\\://").replace("www.", "www\\.")
}

pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

pub fn duration(ms: u64) -> String {
    match ms / 1000 {
        s @ ..60 => format!("{s}s"),
        s @ ..3600 => format!("{}m {}s", s / 60, s % 60),
        s => format!("{}h {}m", s / 3600, s % 3600 / 60),
    }
}

/// Milliseconds since 1970, as `2026-04-02T10:30:00Z`.
pub fn timestamp(ms: u64) -> String {
    let second = i64::try_from(ms / 1000).ok().and_then(|s| jiff::Timestamp::from_second(s).ok());
    second.unwrap_or_default().to_string()
}

/// Joins names with commas, leaving out those that do not fit in `max` bytes.
pub fn listed<T: AsRef<str>>(names: impl IntoIterator<Item = T>, max: usize) -> String {
    let mut names = names.into_iter();
    let mut list = String::new();
    while let Some(name) = names.next() {
        if !list.is_empty() {
            list.push_str(", ");
            if list.len() + name.as_ref().len() > max {
                let _ = write!(list, "… {} more", names.count() + 1);
                break;
            }
        }
        list.push_str(&one_line(name.as_ref(), max));
    }
    list
}

/// `words` has a space between each two.
pub fn is_among(word: &str, words: &str) -> bool {
    words.split(' ').any(|known| known == word)
}

pub fn is_kebab_case(name: &str) -> bool {
    name.split('-').all(|word| {
        !word.is_empty() && word.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit())
    })
}

pub fn to_kebab_case(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    words.join("-").to_ascii_lowercase()
}

/// The candidate that `word` is most likely a slip for.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let plain = |text: &str| text.to_lowercase().replace(['-', '_', ' '], "");
    let word = plain(word);
    let slips_allowed = if word.len() <= 5 { 1 } else { 2 };
    candidates
        .into_iter()
        .map(|candidate| (plain(candidate), candidate))
        .filter(|(other, _)| other.len().abs_diff(word.len()) <= slips_allowed)
        .map(|(other, candidate)| (strsim::osa_distance(&word, &other), candidate))
        .filter(|(slips, _)| *slips <= slips_allowed)
        .min_by_key(|(slips, _)| *slips)
        .map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hidden_characters_are_spelled_out() {
        assert_eq!(printable("a\x1b[2K\rb\u{202e}\n한"), "a\\u{1b}[2K\\rb\\u{202e}\n한");
    }

    #[test]
    fn only_colour_codes_are_dropped() {
        assert_eq!(uncoloured("\x1b[1;31mred\x1b[m \x1b[2Kmore"), "red \x1b[2Kmore");
    }

    #[test]
    fn a_line_is_cut_between_characters() {
        assert_eq!(one_line(" a\n\tb ", 10), "a b");
        assert_eq!(one_line("한국어 문장", 7), "한국…");
    }

    #[test]
    fn a_long_list_says_how_much_is_missing() {
        assert_eq!(listed(["aa", "bb", "cc", "dd"], 7), "aa, bb, … 2 more");
    }

    #[test]
    fn only_close_words_are_suggested() {
        assert_eq!(nearest("Depends-On", ["description", "depends_on"]), Some("depends_on"));
        assert_eq!(nearest("tags", ["args"]), None);
    }
}
