//! The journal's bytes: a header, then one line of JSON for each change, which is all or nothing.
//!
//! A line's sum covers its offset, so a line that was lost, doubled or moved shows as damage too.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead};

use serde::{Deserialize, Serialize};

use crate::engine::Event;
use crate::sys::files::{read_at, sync, write_at};
use crate::sys::log::OrLog;

/// Format 2 is format 1 with more events and fields, so both are read alike.
pub const FORMAT: u32 = 2;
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
    format: u32,
    last_line: u64,
    last_sum: String,
}

#[derive(Debug)]
pub enum Fault {
    Io(io::Error),
    Damaged { line: usize },
    Newer { format: u32 },
}

/// Bytes, and the offset at which they belong in a journal.
pub struct Addition {
    pub offset: u64,
    pub bytes: Vec<u8>,
    /// The journal's header names an earlier format, whose readers must not meet these bytes.
    raises_format: bool,
}

/// Those of all formats have one length, so that one can replace another.
fn header(format: u32) -> Vec<u8> {
    format!("{{\"format\":{format}}}").into()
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
        let has = |bytes: &[u8], offset| {
            let mut found = vec![0; bytes.len()];
            read_at(journal, &mut found, offset).is_ok() && found == bytes
        };
        has(&header(self.format), 0)
            && has(self.last_sum.as_bytes(), self.last_line)
            && read_at(journal, &mut [0], self.bytes.saturating_sub(2)).is_ok()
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
            match (1..=FORMAT).find(|format| header(*format).starts_with(&line)) {
                Some(format) if line == header(format) => position.format = format,
                Some(_) if !is_ended => return Ok(()),
                _ => {
                    return Err(match serde_json::from_slice(&line) {
                        Ok(Header { format }) if format > FORMAT => Fault::Newer { format },
                        _ => damaged,
                    });
                }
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
    let raises_format = position.lines > 0 && position.format < FORMAT;
    position.format = FORMAT;
    if position.lines == 0 {
        bytes = header(FORMAT);
        position.pass(&bytes);
    }
    let rest = &serde_json::to_vec(&Line { at, events: events.into() })?[1..];
    let line = [sum(position.bytes, rest).as_bytes(), rest].concat();
    position.pass(&line);
    bytes.extend([b"\n", &*line, b"\n"].concat());
    Ok(Addition { offset, bytes, raises_format })
}

impl Addition {
    /// Returns once the bytes would survive a crash. After an error, the journal has the lines that it had.
    pub(super) fn append_to(&self, journal: &File, length: u64) -> io::Result<()> {
        let end = self.offset + u64::from(self.offset > 0);
        if length > end {
            journal.set_len(end)?;
        }
        if self.raises_format {
            write_at(journal, &header(FORMAT), 0)?;
            sync(journal)?;
        }
        let appended = write_at(journal, &self.bytes, self.offset).and_then(|()| sync(journal));
        if appended.is_err() {
            write_at(journal, b"\n", self.offset)
                .and_then(|()| journal.set_len(end))
                .or_log("take back a part of a line");
        }
        appended
    }
}
