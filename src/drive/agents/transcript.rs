//! What is kept of an agent's standard output, however long that is.

use std::io::{self, BufRead, Read};

use super::event::{AgentError, AgentEvent};
use super::presets::Preset;
use crate::engine::Usage;
use crate::limits::OUTPUT_BYTES;
use crate::text::{tail, uncoloured};

const STRAY_BYTES: usize = 2000;

#[derive(Default)]
pub struct Transcript {
    message: String,
    /// Something came after the message, so a verdict in it no longer stands.
    went_on: bool,
    /// The end of what a preset printed beside its events.
    stray: String,
    failure: Option<AgentError>,
    usage: Usage,
}

impl Transcript {
    /// All that a plain command prints is its message. Its last lines are kept.
    pub fn of_text(stdout: &mut dyn BufRead) -> io::Result<Self> {
        let mut kept = Vec::new();
        while stdout.take(OUTPUT_BYTES as u64).read_to_end(&mut kept)? > 0 {
            if kept.len() > OUTPUT_BYTES {
                let cut = kept.len() - OUTPUT_BYTES;
                let line_end = kept[cut..].iter().position(|byte| *byte == b'\n');
                kept.drain(..cut + line_end.unwrap_or(0));
                if line_end.is_none() {
                    // The middle of a line must not pass for the start of one.
                    kept[0] = b'.';
                }
            }
        }
        Ok(Self { message: uncoloured(&String::from_utf8_lossy(&kept)), ..Self::default() })
    }

    pub fn of_events(preset: &Preset, stdout: &mut dyn BufRead) -> io::Result<Self> {
        let mut transcript = Self::default();
        let mut line = Vec::new();
        while stdout.take(OUTPUT_BYTES as u64).read_until(b'\n', &mut line)? > 0 {
            if !line.ends_with(b"\n") {
                stdout.skip_until(b'\n')?;
            }
            match preset.events(&line) {
                Some(events) => events.into_iter().for_each(|event| transcript.record(event)),
                // An event that cannot be read may have been a later message.
                None if line.starts_with(b"{") => transcript.went_on = true,
                None => {
                    let stray = transcript.stray + &String::from_utf8_lossy(&line);
                    transcript.stray = tail(&stray, STRAY_BYTES).into();
                }
            }
            line.clear();
        }
        transcript.message = uncoloured(&transcript.message);
        Ok(transcript)
    }

    fn record(&mut self, event: AgentEvent) {
        match event {
            AgentEvent::Piece(piece) if !self.went_on => {
                self.message.push_str(&piece);
                self.went_on = self.message.len() > OUTPUT_BYTES;
            }
            AgentEvent::Message(message)
            | AgentEvent::Result(message)
            | AgentEvent::Piece(message) => {
                self.message = message;
                self.went_on = false;
                self.failure = None;
            }
            AgentEvent::Tool(_) => self.went_on = true,
            AgentEvent::Note(_) => {}
            AgentEvent::Used(usage) => self.usage.add(usage),
            AgentEvent::UsedInAll(usage) => self.usage = usage,
            AgentEvent::Failed(failure) => self.failure = Some(failure),
        }
    }

    pub fn last_message(&self) -> &str {
        &self.message
    }

    /// The last message, if the agent ended with it.
    pub fn closing_message(&self) -> &str {
        if self.went_on { "" } else { &self.message }
    }

    pub fn stray(&self) -> &str {
        &self.stray
    }

    pub fn failure(&self) -> Option<&AgentError> {
        self.failure.as_ref()
    }

    pub fn usage(&self) -> Usage {
        self.usage
    }
}
