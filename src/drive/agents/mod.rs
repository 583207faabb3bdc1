//! The agents that the helper starts: how each is called, and what its output means.

mod event;
mod presets;
mod report;
#[cfg(test)]
mod tests;
mod transcript;
mod verdict;

use std::io::BufRead;
use std::path::Path;

pub use report::Report;

use crate::engine::Exit;
use crate::error::{Error, Result};
use crate::sys::programs::find_program;
use crate::text::{one_line, shell_word, uncoloured};
use event::AgentEvent;
use presets::{PRESETS, Preset};
use transcript::Transcript;

const MODEL_VARIABLE: &str = "PIPELINE_MODEL";
const ACTIVITY_BYTES: usize = 200;

/// A preset or any shell command, with the user's flags for it.
#[derive(Clone, Debug)]
pub struct Agent {
    program: AgentKind,
    flags: Vec<String>,
}

#[derive(Clone, Debug)]
enum AgentKind {
    Preset(&'static Preset),
    Command(String),
}

/// A shell command that takes its task on standard input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AgentCommand {
    pub command: String,
    pub env: Vec<(String, String)>,
    /// Variables that it must not inherit. None of them is in `env`.
    pub unset: Vec<String>,
}

pub fn preset_names() -> impl Iterator<Item = &'static str> {
    PRESETS.iter().map(|preset| preset.name)
}

impl Agent {
    /// A preset must be on PATH. Any other name is a shell command.
    pub fn named(name: &str, flags: &[String]) -> Result<Self> {
        let agent = Self::new(name, flags);
        if agent.preset().is_some() && find_program(name).is_none() {
            return Err(Error::AgentNotFound { name: name.into() });
        }
        Ok(agent)
    }

    fn new(name: &str, flags: &[String]) -> Self {
        let program = match PRESETS.iter().find(|preset| preset.name == name) {
            Some(preset) => AgentKind::Preset(preset),
            None => AgentKind::Command(name.into()),
        };
        Self { program, flags: flags.to_vec() }
    }

    pub fn preset(&self) -> Option<&'static str> {
        self.description().map(|preset| preset.name)
    }

    fn description(&self) -> Option<&'static Preset> {
        match self.program {
            AgentKind::Preset(preset) => Some(preset),
            AgentKind::Command(_) => None,
        }
    }

    /// Lets a preset treat this folder as it does the one that it works in.
    pub fn add_folder(&mut self, folder: &Path) {
        if let Some(flag) = self.description().and_then(|preset| preset.folder_flag) {
            self.flags.insert(0, format!("{flag}={}", folder.display()));
        }
    }

    pub fn invocation(&self, model: Option<&str>) -> AgentCommand {
        let (program, arguments) = match &self.program {
            AgentKind::Preset(preset) => (preset.name, preset.arguments(model, &self.flags)),
            AgentKind::Command(command) => (command.as_str(), self.flags.clone()),
        };
        let mut command = program.to_owned();
        for argument in &arguments {
            command.extend([" ", &shell_word(argument)]);
        }

        // Any agent may have started the helper, and any command may start an agent.
        let inherited = PRESETS.iter().flat_map(|preset| preset.session_variables);
        let mut unset: Vec<String> = inherited.map(|name| (*name).into()).collect();
        unset.push("PIPELINE_PPID".into());
        let mut env = Vec::new();
        match (&self.program, model) {
            (AgentKind::Command(_), Some(model)) => env.push((MODEL_VARIABLE.into(), model.into())),
            _ => unset.push(MODEL_VARIABLE.into()),
        }
        AgentCommand { command, env, unset }
    }

    /// What a process that has ended said and used. The texts in it are not yet safe to show.
    pub fn read(&self, stdout: &mut dyn BufRead, stderr_tail: &str, exit: &Exit) -> Report {
        let transcript = match self.program {
            AgentKind::Preset(preset) => Transcript::of_events(preset, stdout),
            AgentKind::Command(_) => Transcript::of_text(stdout),
        };
        match transcript {
            Ok(transcript) => Report::new(self.description(), &transcript, stderr_tail, exit),
            Err(error) => Report::unread(&error),
        }
    }

    /// What a line of its standard output shows the agent to be doing, as one printable line.
    pub fn activity(&self, line: &str) -> Option<String> {
        let text = match self.program {
            AgentKind::Preset(preset) => preset
                .events(line.as_bytes())?
                .into_iter()
                .rev()
                .find_map(AgentEvent::into_activity)?,
            AgentKind::Command(_) => line.into(),
        };
        let text = uncoloured(&text);
        // A verdict is reported as a result, and its brackets and fences say nothing.
        let mut prose = text.lines().take_while(|line| !verdict::looks_like_json(line));
        let first = prose.find(|line| line.contains(char::is_alphanumeric))?;
        Some(one_line(first, ACTIVITY_BYTES))
    }
}
