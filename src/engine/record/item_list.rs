//! The items of a loop: how a text is read as items, and how they are kept.

use std::io::{BufRead, BufReader};

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::output::{Blob, Store};
use crate::error::{Error, Result};
use crate::{json, limits};

const PAGE_ITEMS: usize = 128;
const NOT_A_LIST: &str = "this is a JSON object, not a list. Print an array; or give the step \
    `output: { type: object }` and loop over \"{{ steps.NAME.output.FIELD }}\"";

/// Items as lines of JSON, with the offset of each page, so that any one is quick to reach.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ItemList {
    pub lines: Blob,
    pub count: usize,
    pub pages: Vec<u64>,
}

/// An [`ItemList`] that is not stored yet.
#[derive(Default)]
pub struct Lines {
    text: String,
    count: usize,
    pages: Vec<u64>,
}

impl ItemList {
    pub fn get(&self, store: &dyn Store, index: usize) -> Option<Value> {
        let page = self.lines.reader(store, *self.pages.get(index / PAGE_ITEMS)?).ok()?;
        let mut page = BufReader::new(page);
        for _ in 0..index % PAGE_ITEMS {
            page.skip_until(b'\n').ok()?;
        }
        serde_json::from_str(&page.lines().next()?.ok()?).ok()
    }
}

impl Lines {
    fn push(&mut self, item: &Value) -> Result<(), String> {
        if self.count == limits::ITEMS {
            return Err(Error::TooManyItems.to_string());
        }
        self.push_json(&item.to_string());
        Ok(())
    }

    fn push_json(&mut self, item: &str) {
        if self.count.is_multiple_of(PAGE_ITEMS) {
            self.pages.push(self.text.len() as u64);
        }
        self.text.extend([item, "\n"]);
        self.count += 1;
    }

    pub fn of(items: &[Value]) -> Result<Self, String> {
        let mut lines = Self::default();
        items.iter().try_for_each(|item| lines.push(item))?;
        Ok(lines)
    }

    /// None if the text is not a JSON array. Only one item at a time is held as a tree.
    pub fn of_array(text: &str) -> Result<Option<Self>, String> {
        let text = text.trim_start_matches('\u{feff}');
        let Ok(counted) = serde_json::from_str::<Vec<IgnoredAny>>(text) else { return Ok(None) };
        if counted.len() > limits::ITEMS {
            return Err(Error::TooManyItems.to_string());
        }
        let mut lines = Self::default();
        for item in serde_json::from_str::<Vec<&RawValue>>(text).unwrap_or_default() {
            let item = json::parse(item.get().as_bytes());
            lines.push(&item.map_err(|why| format!("item {} {why}", lines.count + 1))?)?;
        }
        Ok(Some(lines))
    }

    /// What a command printed: a JSON array, names that end in NUL, or a line for each item.
    pub fn printed(text: &str) -> Result<Self, String> {
        if let Some(array) = Self::of_array(text)? {
            return Ok(array);
        }
        let (text, mut lines) = (text.trim_start_matches('\u{feff}'), Self::default());
        if text.contains('\0') {
            let mut names = text.split('\0').filter(|name| !name.trim_matches('\n').is_empty());
            names.try_for_each(|name| lines.push(&name.into()))?;
            return Ok(lines);
        }
        refuse_other_json(text.trim())?;
        for line in text.lines().filter(|line| !line.trim().is_empty()) {
            let name = unquoted_name(line).map(String::from_utf8).transpose();
            let name = name.map_err(|_| format!("the name {line} is not UTF-8 text"))?;
            lines.push(&name.unwrap_or_else(|| line.into()).into())?;
        }
        Ok(lines)
    }

    pub fn without_nulls(&self) -> Self {
        let mut kept = Self::default();
        self.text.lines().filter(|line| *line != "null").for_each(|line| kept.push_json(line));
        kept
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn keep(self, store: &dyn Store) -> Result<ItemList> {
        let Self { text, count, pages } = self;
        Ok(ItemList { lines: Blob::keep(store, text.as_bytes())?, count, pages })
    }
}

/// JSON whose lines would be nonsense as items. A record on each line, as from `jq -c`, is fine.
fn refuse_other_json(text: &str) -> Result<(), String> {
    let is_whole = |json| serde_json::from_str::<IgnoredAny>(json).is_ok();
    let (first, is_alone) = text.split_once('\n').map_or((text, true), |(first, _)| (first, false));
    if text.starts_with('{') && is_whole(text) {
        let fields = json::parse(text.as_bytes()).map_err(|why| format!("it {why}"))?;
        let wraps_a_list =
            fields.as_object().into_iter().flatten().any(|(_, value)| value.is_array());
        return if is_alone && !wraps_a_list { Ok(()) } else { Err(NOT_A_LIST.into()) };
    }
    let opens_json =
        ["[", "{"].contains(&first.trim()) || first.starts_with("[{") || first.starts_with("[\"");
    if opens_json || text == "null" {
        return Err("this looks like JSON, but is not one whole array. Print one array, or an item on each line".into());
    }
    Ok(())
}

/// The name that git means by a line such as `"caf\303\251.md"`. It quotes only what needs an escape.
fn unquoted_name(line: &str) -> Option<Vec<u8>> {
    let quoted = line.strip_circumfix('"', '"').filter(|inside| inside.contains('\\'))?;
    let (mut name, mut bytes) = (Vec::new(), quoted.bytes());
    while let Some(byte) = bytes.next() {
        name.push(match byte {
            b'"' => return None,
            b'\\' => match bytes.next()? {
                first @ b'0'..=b'3' => {
                    let digits = [first, bytes.next()?, bytes.next()?];
                    u8::from_str_radix(str::from_utf8(&digits).ok()?, 8).ok()?
                }
                letter => {
                    b"\x07\x08\t\n\x0b\x0c\r\"\\"
                        [b"abtnvfr\"\\".iter().position(|known| *known == letter)?]
                }
            },
            plain => plain,
        });
    }
    Some(name)
}
