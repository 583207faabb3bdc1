//! Trees, tables, commands, and lists that are cut to fit.

use std::collections::VecDeque;

use unicode_width::UnicodeWidthStr;

use crate::text::{one_line, prefixed};

/// The longest description, summary or path on one line.
const CELL_BYTES: usize = 400;
/// One long cell is not worth padding all others to.
const PADDED_WIDTH: usize = 80;
/// More than any reply has room for.
const KEPT_AT_EACH_END: usize = 200;

pub fn cell(text: &str) -> String {
    one_line(text, CELL_BYTES)
}

pub fn branches(rows: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut rows = rows.into_iter().peekable();
    std::iter::from_fn(|| {
        rows.next().map(|row| format!("{}── {row}", if rows.peek().is_some() { '├' } else { '└' }))
    })
    .collect()
}

pub fn tree(title: &str, rows: impl IntoIterator<Item = String>) -> String {
    format!("{title}\n{}", branches(rows).join("\n"))
}

/// Cells must be one line each.
pub fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let rows = [header.map(String::from)].into_iter().chain(rows);
    let rows: Vec<_> = rows
        .map(|row| row.map(|cell| cell.replace('|', "\\|")))
        .map(|row| row.map(|cell| (cell.width(), cell)))
        .collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter()
            .map(|row| row[column].0)
            .filter(|width| *width <= PADDED_WIDTH)
            .max()
            .unwrap_or(0)
    });
    let lines = rows.iter().map(|row| {
        let cells = row.iter().zip(widths).map(|((used, cell), width)| {
            format!("| {cell}{} ", " ".repeat(width.saturating_sub(*used)))
        });
        cells.collect::<String>() + "|"
    });
    let mut lines: Vec<_> = lines.collect();
    lines.insert(1, widths.map(|width| format!("|{}", "-".repeat(width + 2))).concat() + "|");
    lines.join("\n")
}

/// A command, whole and with nothing hidden: `$` before its first line, `>` before the others.
pub fn command(indent: &str, label: &str, text: &str) -> String {
    let continued = format!("{indent}{}> ", " ".repeat(label.len()));
    let lines = prefixed(&continued, &text.replace('\r', "\\r"));
    format!("{indent}{label}$ {}", lines.strip_prefix(&continued).unwrap_or_default())
}

/// Entries of one or more lines. Where there is no room for all, those in the middle go.
#[derive(Default)]
pub struct Section {
    head: Vec<String>,
    tail: VecDeque<String>,
    dropped: usize,
    /// Where the whole can be seen.
    pointer: String,
}

impl Section {
    pub fn new(pointer: &str, entries: impl IntoIterator<Item = String>) -> Self {
        let mut section = Self { pointer: pointer.into(), ..Self::default() };
        entries.into_iter().for_each(|entry| section.push(entry));
        section
    }

    pub fn push(&mut self, entry: String) {
        if self.head.len() < KEPT_AT_EACH_END {
            return self.head.push(entry);
        }
        self.tail.push_back(entry);
        if self.tail.len() > KEPT_AT_EACH_END {
            self.tail.pop_front();
            self.dropped += 1;
        }
    }

    pub fn is_empty(&self) -> bool {
        self.head.is_empty()
    }

    /// Takes back the latest entry that is this.
    pub fn withdraw(&mut self, entry: &str) {
        if let Some(index) = self.tail.iter().rposition(|other| other == entry) {
            self.tail.remove(index);
        } else if let Some(index) = self.head.iter().rposition(|other| other == entry) {
            self.head.remove(index);
        }
    }

    fn size(&self) -> usize {
        self.head.iter().chain(&self.tail).map(|entry| entry_size(entry)).sum()
    }

    fn within(self, budget: usize) -> Vec<String> {
        let is_whole = self.dropped == 0 && self.size() <= budget;
        let mut middle: VecDeque<_> = self.head.into_iter().chain(self.tail).collect();
        if is_whole {
            return middle.into();
        }
        let mut room = budget.saturating_sub(self.pointer.len() + 40);
        let mut fits = |entry: &mut String| {
            room.checked_sub(entry_size(entry)).map(|left| room = left).is_some()
        };
        let (mut head, mut tail) = (Vec::new(), Vec::new());
        // The end goes first: it says how things stand.
        while head.len() < KEPT_AT_EACH_END / 2 {
            let last =
                if middle.back_mut().is_some_and(&mut fits) { middle.pop_back() } else { None };
            let first =
                if middle.front_mut().is_some_and(&mut fits) { middle.pop_front() } else { None };
            if first.is_none() && last.is_none() {
                break;
            }
            head.extend(first);
            tail.extend(last);
        }
        head.push(format!("… {} more; see `{}`", middle.len() + self.dropped, self.pointer));
        head.extend(tail.into_iter().rev());
        head
    }
}

/// With what its lines take up as JSON.
fn entry_size(entry: &str) -> usize {
    entry.len() + 3 + 2 * entry.matches(['\n', '"', '\\']).count()
}

/// Joins sections within `budget` bytes. What the small ones leave is shared among the large.
pub fn fit(sections: Vec<Section>, budget: usize) -> String {
    let mut sizes: Vec<_> = sections.iter().map(Section::size).collect();
    sizes.sort_unstable();
    let (mut left, mut share) = (budget, budget);
    for (index, size) in sizes.iter().enumerate() {
        share = left / (sizes.len() - index);
        if *size > share {
            break;
        }
        left -= size;
    }
    sections.into_iter().flat_map(|section| section.within(share)).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_lines_up_with_wide_characters() {
        let rows = [["한글".into(), "a|b".into()], ["x".into(), String::new()]];
        assert_eq!(
            table(["N", "D"], rows),
            "| N    | D    |\n|------|------|\n| 한글 | a\\|b |\n| x    |      |"
        );
    }

    #[test]
    fn a_long_section_keeps_its_ends_and_leaves_a_short_one_whole() {
        let long = Section::new("show x", (1..=1000).map(|n| format!("line {n}")));
        let text = fit(vec![Section::new("", ["title".into()]), long], 100);
        assert_eq!(text, "title\nline 1\nline 2\n… 996 more; see `show x`\nline 999\nline 1000");
    }

    #[test]
    fn no_line_of_a_command_is_hidden() {
        assert_eq!(command("", "", "a\r\nb\x1b[1A\n"), "$ a\\r\n> b\\u{1b}[1A");
    }
}
