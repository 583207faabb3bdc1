//! YAML as a tree that remembers where everything was written, and how.

mod hints;
mod load;

use std::rc::Rc;

pub use load::{decode, load};

/// Line and column count from 1; column and width are in characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: u32,
    pub column: u32,
    pub width: u32,
}

impl Position {
    pub const START: Self = Self { line: 1, column: 1, width: 1 };
}

#[derive(Clone, Debug)]
pub struct Node {
    pub value: Value,
    pub at: Position,
}

#[derive(Clone, Debug)]
pub enum Value {
    /// The text as written, so `1.10` and `no` stay what they are. `plain` means unquoted.
    Scalar {
        text: Rc<str>,
        plain: bool,
    },
    List(Rc<[Node]>),
    Map(Rc<[Entry]>),
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: Rc<str>,
    pub at: Position,
    pub value: Node,
}

#[derive(Debug)]
pub struct Problem {
    pub code: &'static str,
    pub message: String,
    pub help: String,
    pub at: Position,
}

/// What a document holds once its aliases are expanded.
#[derive(Clone, Copy, Debug, Default)]
pub struct Weight {
    pub bytes: usize,
    pub values: usize,
}

/// A tree, and the slips in it that did not stop the parser.
#[derive(Debug)]
pub struct Document {
    pub root: Node,
    pub weight: Weight,
    pub errors: Vec<Problem>,
    pub warnings: Vec<Problem>,
}

impl Node {
    pub fn is_null(&self) -> bool {
        matches!(&self.value, Value::Scalar { text, plain: true }
            if matches!(&**text, "" | "~" | "null" | "Null" | "NULL"))
    }

    pub fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Scalar { text, .. } if !self.is_null() => Some(text),
            _ => None,
        }
    }

    pub fn list(&self) -> Option<&[Node]> {
        match &self.value {
            Value::List(nodes) => Some(nodes),
            _ => None,
        }
    }

    pub fn entries(&self) -> Option<&[Entry]> {
        match &self.value {
            Value::Map(entries) => Some(entries),
            _ => None,
        }
    }

    /// A key with no value counts as absent.
    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries()?.iter().find(|entry| &*entry.key == key && !entry.value.is_null())
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entry(key).map(|entry| &entry.value)
    }

    /// A plain scalar becomes a number only if that loses nothing: `1.10` and `007` stay text.
    pub fn to_json(&self) -> serde_json::Value {
        self.json_with(&|number, text| number.to_string() == text)
    }

    /// Like [`Self::to_json`], for data in which `0.50` can only mean a number.
    pub fn to_numeric_json(&self) -> serde_json::Value {
        self.json_with(&|_, _| true)
    }

    fn json_with(&self, keep: &dyn Fn(&serde_json::Number, &str) -> bool) -> serde_json::Value {
        match &self.value {
            _ if self.is_null() => serde_json::Value::Null,
            Value::Scalar { text, plain: false } => (**text).into(),
            Value::Scalar { text, plain: true } => match (&**text, text.parse()) {
                ("true" | "True" | "TRUE", _) => true.into(),
                ("false" | "False" | "FALSE", _) => false.into(),
                (text, Ok(number)) if keep(&number, text) => serde_json::Value::Number(number),
                (text, _) => text.into(),
            },
            Value::List(nodes) => nodes.iter().map(|node| node.json_with(keep)).collect(),
            Value::Map(entries) => {
                entries.iter().map(|entry| (&*entry.key, entry.value.json_with(keep))).collect()
            }
        }
    }
}

#[cfg(test)]
mod tests;
