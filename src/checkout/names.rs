//! File names as text, and from the project root.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::sys::stat::path_of;

/// A byte that is not UTF-8 becomes `\xE9`, and so does a backslash that could be taken for one.
pub fn to_text(bytes: &[u8]) -> String {
    if let Ok(text) = str::from_utf8(bytes)
        && !bytes.contains(&b'\\')
    {
        return text.into();
    }
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text.push_str(&chunk.valid().replace("\\x", "\\x5Cx"));
        for byte in chunk.invalid() {
            text.push_str(&format!("\\x{byte:02X}"));
        }
    }
    text
}

pub fn to_bytes(text: &str) -> Cow<'_, [u8]> {
    if !text.contains('\\') {
        return text.as_bytes().into();
    }
    let mut pieces = text.split("\\x");
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        match piece.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => bytes.extend([&[byte], &piece.as_bytes()[2..]].concat()),
            None => bytes.extend([b"\\x", piece.as_bytes()].concat()),
        }
    }
    bytes.into()
}

pub fn on_disk(top: &Path, name: &str) -> PathBuf {
    top.join(path_of(&to_bytes(name)))
}

/// The folders around a name, outermost first.
pub fn folders_of(name: &str) -> impl DoubleEndedIterator<Item = &str> {
    name.match_indices('/').map(|(end, _)| &name[..end])
}

/// Where the project root is in its repository. A *name* starts at the repository's top, as in
/// git; a *path* starts at the project root.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct RootPrefix {
    /// Empty, or with a slash at its end.
    prefix: String,
}

impl RootPrefix {
    pub fn at(from_top: &Path) -> Self {
        let parts = from_top.iter().map(|part| to_text(part.as_encoded_bytes()) + "/");
        Self { prefix: parts.collect() }
    }

    pub fn holds(&self, name: &str) -> bool {
        name.starts_with(&self.prefix)
    }

    pub fn path(&self, name: &str) -> String {
        let mut climb = String::new();
        for (end, _) in self.prefix.rmatch_indices('/') {
            if let Some(rest) = name.strip_prefix(&self.prefix[..=end]) {
                return climb + rest;
            }
            climb.push_str("../");
        }
        climb + name
    }

    /// None for a path that leaves the repository or enters `.git`.
    pub fn name(&self, path: &str) -> Option<String> {
        let mut parts: Vec<_> = self.prefix.split_terminator('/').collect();
        let mut rest = path;
        while let Some(below) = rest.strip_prefix("../") {
            parts.pop()?;
            rest = below;
        }
        parts.push(rest);
        let name = parts.join("/");
        let is_odd = |part: &[u8]| matches!(part, b"" | b"." | b".." | b".git");
        if to_bytes(&name).split(|byte| *byte == b'/').any(is_odd) {
            return None;
        }
        Some(name)
    }
}
