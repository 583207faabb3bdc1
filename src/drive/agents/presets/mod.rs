//! The agents that are known by name. No preset turns off a check of the agent's own.

mod claude;
mod codex;
mod gemini;
mod opencode;

use serde_json::Value;

use super::event::AgentEvent;
use crate::json::check_size;

pub static PRESETS: [Preset; 4] = [claude::PRESET, codex::PRESET, gemini::PRESET, opencode::PRESET];

#[derive(Debug)]
pub struct Preset {
    /// Also its program.
    pub name: &'static str,
    /// These make it read one task from standard input, and print a JSON event on each line.
    headless: &'static [&'static str],
    /// The flags by which a user could choose another kind of output.
    format_flags: &'static [Flag],
    model_flags: &'static [Flag],
    /// Makes one more folder part of its workspace.
    pub folder_flag: Option<&'static str>,
    /// What it sets for its commands to mark them as part of its conversation.
    pub session_variables: &'static [&'static str],
    read_event: fn(&Value) -> Vec<AgentEvent>,
    /// Its exit status is the low byte of the HTTP status that stopped it.
    pub exits_with_http_status: bool,
    pub login_cure: &'static str,
    /// Words of its own errors, each with the cure.
    pub cures: &'static [(&'static str, &'static str)],
}

#[derive(Debug)]
enum Flag {
    Alone(&'static str),
    WithValue(&'static str),
}

const MODEL_FLAGS: &[Flag] = &[Flag::WithValue("--model"), Flag::WithValue("-m")];

impl Preset {
    /// The user's flags come last, without those that ours replace: some agents refuse a flag that is given twice.
    pub fn arguments(&self, model: Option<&str>, flags: &[String]) -> Vec<String> {
        let mut arguments: Vec<String> = self.headless.iter().map(|word| (*word).into()).collect();
        let mut replaced: Vec<&Flag> = self.format_flags.iter().collect();
        if let Some(model) = model {
            // As one word, a name that starts with a dash cannot become a flag.
            arguments.push(format!("--model={model}"));
            replaced.extend(self.model_flags);
        }
        let mut rest = flags;
        while let Some(word) = rest.first() {
            let dropped = replaced.iter().find_map(|flag| flag.words_from(word));
            if dropped.is_none() {
                arguments.push(word.clone());
            }
            rest = rest.get(dropped.unwrap_or(1)..).unwrap_or_default();
        }
        arguments
    }

    /// `None` if the line cannot be read as JSON.
    pub fn events(&self, line: &[u8]) -> Option<Vec<AgentEvent>> {
        check_size(line).ok()?;
        Some((self.read_event)(&serde_json::from_slice(line).ok()?))
    }
}

impl Flag {
    /// How many words the flag takes up, if it starts at `word`.
    fn words_from(&self, word: &str) -> Option<usize> {
        match *self {
            Self::Alone(name) if word == name => Some(1),
            Self::Alone(_) => None,
            Self::WithValue(name) if word == name => Some(2),
            Self::WithValue(name) => {
                let value = word.strip_prefix(name)?;
                let is_short = !name.starts_with("--");
                (is_short || value.starts_with('=')).then_some(1)
            }
        }
    }
}
