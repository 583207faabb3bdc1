//! Hides the values of secret variables in text and in streams.

mod recognise;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use memchr::memmem::Finder;

use crate::text;
pub use recognise::is_secret_name;

pub const MASK: &str = "***";
/// Anything shorter turns up in ordinary output too often to be masked.
const SHORTEST: usize = 8;

/// Every spelling of every secret. It is cheap to clone.
#[derive(Clone, Default)]
pub struct Secrets {
    spellings: Vec<Arc<Finder<'static>>>,
}

/// Masks one stream, whatever pieces it comes in.
pub struct Masker {
    secrets: Secrets,
    /// The end of the stream so far, which may be the start of a secret.
    held: Vec<u8>,
    /// How many of the held bytes belong to a secret whose mask has been given out.
    masked: usize,
}

/// The secret as it is, and as each of our ways of showing text would write it.
fn spellings(secret: &str) -> impl Iterator<Item = String> {
    let line = text::one_line(secret, usize::MAX / 2);
    let shown = [
        secret.to_owned(),
        secret.replace('\'', r"'\''"),
        text::printable(secret).into_owned(),
        text::markdown(&line).replace('|', r"\|"),
        line,
    ];
    // Any of them may be printed as JSON, and an agent's verdict is JSON inside JSON.
    shown.into_iter().flat_map(|text| {
        let once = in_json(&text);
        [in_json(&once), once, text]
    })
}

fn in_json(text: &str) -> String {
    let quoted = serde_json::to_string(text).unwrap_or_default();
    quoted.strip_circumfix('"', '"').unwrap_or(text).into()
}

/// Sorts the ranges, and joins those that overlap.
fn joined(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.sort_unstable_by_key(|range| range.start);
    let mut joined: Vec<Range<usize>> = Vec::new();
    for range in ranges {
        match joined.last_mut() {
            Some(last) if range.start < last.end => last.end = last.end.max(range.end),
            _ => joined.push(range),
        }
    }
    joined
}

impl Secrets {
    pub fn from_variables<N: AsRef<str>, V: AsRef<str>>(
        variables: impl IntoIterator<Item = (N, V)>,
    ) -> Self {
        Self::default().with_variables(variables)
    }

    /// These secrets, and those of some more variables.
    pub fn with_variables<N: AsRef<str>, V: AsRef<str>>(
        &self,
        variables: impl IntoIterator<Item = (N, V)>,
    ) -> Self {
        let mut all = self.clone();
        for (name, value) in variables {
            let secrets = recognise::secrets_in(name.as_ref(), value.as_ref());
            for spelling in secrets.iter().flat_map(|secret| spellings(secret)) {
                let is_known = all.needles().any(|needle| needle == spelling.as_bytes());
                if spelling.len() >= SHORTEST && !is_known {
                    all.spellings.push(Arc::new(Finder::new(&spelling).into_owned()));
                }
            }
        }
        all
    }

    pub fn count(&self) -> usize {
        self.spellings.len()
    }

    pub fn is_empty(&self) -> bool {
        self.spellings.is_empty()
    }

    /// Also hides the start of a secret that was cut short with an ellipsis.
    pub fn mask<'t>(&self, text: &'t str) -> Cow<'t, str> {
        if self.is_empty() {
            return text.into();
        }
        let mut found = self.find(text.as_bytes());
        for (cut, _) in text.match_indices('…') {
            let start = self.unfinished_from(&text.as_bytes()[..cut]);
            if cut - start >= SHORTEST {
                found.push(start..cut);
            }
        }
        if found.is_empty() {
            return text.into();
        }
        let (mut masked, mut done) = (String::with_capacity(text.len()), 0);
        for range in joined(found) {
            masked.extend([&text[done..range.start], MASK]);
            done = range.end;
        }
        masked.push_str(&text[done..]);
        masked.into()
    }

    pub fn copy_masked(
        &self,
        from: &mut dyn std::io::Read,
        to: &mut dyn std::io::Write,
    ) -> std::io::Result<()> {
        let (mut masker, mut buffer) = (self.masker(), vec![0; 1 << 16]);
        loop {
            match from.read(&mut buffer)? {
                0 => return to.write_all(&masker.finish()),
                read => to.write_all(&masker.push(&buffer[..read]))?,
            }
        }
    }

    pub fn masker(&self) -> Masker {
        Masker { secrets: self.clone(), held: Vec::new(), masked: 0 }
    }

    fn needles(&self) -> impl Iterator<Item = &[u8]> {
        self.spellings.iter().map(|spelling| spelling.needle())
    }

    fn find(&self, bytes: &[u8]) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        for spelling in &self.spellings {
            // One byte on, and not past the match, since a secret may overlap itself.
            let mut from = 0;
            while let Some(offset) = spelling.find(&bytes[from..]) {
                let start = from + offset;
                found.push(start..start + spelling.needle().len());
                from = start + 1;
            }
        }
        found
    }

    /// Where the longest end of `bytes` starts that more bytes could make a secret of.
    fn unfinished_from(&self, bytes: &[u8]) -> usize {
        let starts = self.needles().filter_map(|needle| {
            let earliest = (bytes.len() + 1).saturating_sub(needle.len());
            memchr::memchr_iter(needle[0], &bytes[earliest..])
                .map(|offset| earliest + offset)
                .find(|start| needle.starts_with(&bytes[*start..]))
        });
        starts.min().unwrap_or(bytes.len())
    }
}

impl Masker {
    /// What can be passed on now. Bytes that may be the start of a secret come with a later call.
    pub fn push<'b>(&mut self, more: &'b [u8]) -> Cow<'b, [u8]> {
        if self.secrets.is_empty() {
            return more.into();
        }
        let bytes = [&self.held, more].concat();
        let end = self.secrets.unfinished_from(&bytes);
        self.release(bytes, end).into()
    }

    /// What was still held back when the stream ended.
    pub fn finish(&mut self) -> Vec<u8> {
        let bytes = std::mem::take(&mut self.held);
        let end = bytes.len();
        self.release(bytes, end)
    }

    /// Masks the bytes before `end`, and holds the others.
    fn release(&mut self, mut bytes: Vec<u8>, end: usize) -> Vec<u8> {
        let mut found = self.secrets.find(&bytes);
        self.held = bytes.split_off(end);
        let continues_mask = self.masked > 0;
        if continues_mask {
            found.push(0..self.masked);
        } else if found.is_empty() {
            return bytes;
        }
        let (mut released, mut done) = (Vec::with_capacity(end), 0);
        for range in joined(found) {
            if continues_mask && range.start == 0 {
                done = range.end;
            } else if range.start < end {
                released.extend(&bytes[done..range.start]);
                released.extend(MASK.as_bytes());
                done = range.end;
            }
        }
        released.extend(&bytes[done.min(end)..]);
        self.masked = done.saturating_sub(end);
        released
    }
}
