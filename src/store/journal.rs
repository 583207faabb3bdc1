//! The journal's bytes: a header, then one line of JSON for each change, which is all or nothing.
//!
//! A line's sum covers its offset, so a line that was lost, doubled or moved shows as damage too.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead};
use std::os::unix::fs::FileExt;

use serde::{Deserialize, Serialize};

use crate::engine::Event;

pub const FORMAT: u32 = 1;
/// The length of `{"sum":"01234567",`.
const SUM_BYTES: usize = 18;

#[derive(Deserialize)]
struct Header {
    format: u32,
}

#[derive(Serialize, Deserialize)]
struct Line<'a> {
    at: u64,
    events: Cow<'a, [Event]>,
}

/// How far a journal has been read.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Bookmark {
    pub bytes: u64,
    pub lines: usize,
    last_line: u64,
    last_sum: String,
}

#[derive(Debug)]
pub enum Fault {
    Io(io::Error),
    Damaged { line: usize },
    Newer { format: u32 },
}

/// Bytes, and the offset at which they belong in a journal or its copy.
pub struct Addition {
    pub offset: u64,
    pub bytes: Vec<u8>,
}

fn header() -> Vec<u8> {
    format!("{{\"format\":{FORMAT}}}").into()
}

fn sum(offset: u64, rest: &[u8]) -> String {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&offset.to_le_bytes());
    hasher.update(rest);
    format!("{{\"sum\":\"{:08x}\",", hasher.finalize())
}

fn is_whole(line: &[u8], offset: u64) -> bool {
    line.split_at_checked(SUM_BYTES)
        .is_some_and(|(stated, rest)| stated == sum(offset, rest).as_bytes())
}

impl Bookmark {
    fn pass(&mut self, line: &[u8]) {
        self.last_sum = String::from_utf8_lossy(&line[..line.len().min(SUM_BYTES)]).into();
        self.last_line = self.bytes;
        self.bytes += line.len() as u64 + 1;
        self.lines += 1;
    }

    /// Whether this is still the journal that was read, and no shorter.
    pub(super) fn is_in(&self, journal: &File) -> bool {
        let mut found = vec![0; self.last_sum.len()];
        journal.read_exact_at(&mut found, self.last_line).is_ok()
            && found == self.last_sum.as_bytes()
            && journal.read_exact_at(&mut [0], self.bytes.saturating_sub(2)).is_ok()
    }
}

/// Reads on from `position`, where `journal` must stand. A last line that was cut short is left out.
pub fn read(
    mut journal: impl BufRead,
    position: &mut Bookmark,
    mut visit: impl FnMut(&Event, u64),
) -> Result<(), Fault> {
    let mut line = Vec::new();
    loop {
        line.clear();
        journal.read_until(b'\n', &mut line).map_err(Fault::Io)?;
        let is_ended = line.pop_if(|last| *last == b'\n').is_some();
        let damaged = Fault::Damaged { line: position.lines + 1 };
        if position.lines == 0 {
            match serde_json::from_slice(&line) {
                _ if line == header() => {}
                _ if !is_ended && header().starts_with(&line) => return Ok(()),
                Ok(Header { format }) if format > FORMAT => return Err(Fault::Newer { format }),
                _ => return Err(damaged),
            }
        } else if is_whole(&line, position.bytes) {
            let Line { at, events } = serde_json::from_slice(&line).map_err(|_| damaged)?;
            events.iter().for_each(|event| visit(event, at));
        } else {
            let lost_its_end =
                line.split_last().is_some_and(|(_, line)| is_whole(line, position.bytes));
            return if is_ended || lost_its_end { Err(damaged) } else { Ok(()) };
        }
        position.pass(&line);
    }
}

/// The line for these events. `position` moves past it.
pub fn encode(position: &mut Bookmark, at: u64, events: &[Event]) -> io::Result<Addition> {
    // The line before may be whole but for its end, so that is written again.
    let (offset, mut bytes) = (position.bytes.saturating_sub(1), Vec::new());
    if position.lines == 0 {
        bytes = header();
        position.pass(&bytes);
    }
    let rest = &serde_json::to_vec(&Line { at, events: events.into() })?[1..];
    let line = [sum(position.bytes, rest).as_bytes(), rest].concat();
    position.pass(&line);
    bytes.extend([b"\n", &*line, b"\n"].concat());
    Ok(Addition { offset, bytes })
}

impl Addition {
    /// Returns once the bytes would survive a crash. After an error, the journal is as it was.
    pub(super) fn append_to(&self, journal: &File) -> io::Result<()> {
        let end = self.offset + u64::from(self.offset > 0);
        if journal.metadata()?.len() > end {
            journal.set_len(end)?;
        }
        let appended =
            journal.write_all_at(&self.bytes, self.offset).and_then(|()| journal.sync_data());
        appended.inspect_err(|_| {
            let _ = journal.write_all_at(b"\n", self.offset).and_then(|()| journal.set_len(end));
        })
    }
}

/// Whether the header is that of this format, for a reader that starts further on.
pub(super) fn is_current(journal: &File) -> bool {
    let header = [&header()[..], b"\n"].concat();
    let mut found = vec![0; header.len()];
    journal.read_exact_at(&mut found, 0).is_ok() && found == header
}
