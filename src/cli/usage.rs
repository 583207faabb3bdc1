//! What to say when the arguments are not a call: help, or what is wrong with them.

use std::ffi::OsString;

use clap::error::{ContextKind, ContextValue};
use clap::{CommandFactory, Parser};

use super::args::CommandLine;
use super::response::{CallResult, Refusal, Status};
use crate::render::Screen;
use crate::text::{brief, one_line};

fn unknown_flag(error: &clap::Error) -> Option<&str> {
    match error.get(ContextKind::InvalidArg) {
        Some(ContextValue::String(given)) if given.starts_with("--") => Some(given),
        _ => None,
    }
}

/// An answer's text may start with a hyphen, so a mistyped flag is first taken for that text.
fn mistyped_flag(words: &[String]) -> Option<clap::Error> {
    let mut lenient = CommandLine::command();
    lenient.build();
    let strict = lenient.mut_subcommands(|verb| {
        verb.mut_args(|arg| if arg.is_positional() { arg.allow_hyphen_values(false) } else { arg })
    });
    strict.try_get_matches_from(words).err().filter(|error| unknown_flag(error).is_some())
}

pub fn explain(error: clap::Error, words: &[OsString]) -> CallResult {
    if !error.use_stderr() {
        return Ok(Screen::Text(error.to_string()).into());
    }
    // An error repeats the word at fault, which must not bring lines of its own.
    let given = words.iter().skip(1).map(|word| brief(&word.to_string_lossy()));
    let words: Vec<_> = ["pipeline-helper".into()].into_iter().chain(given).collect();
    let text = match mistyped_flag(&words).or_else(|| CommandLine::try_parse_from(&words).err()) {
        Some(error) if unknown_flag(&error) == Some("--exec") => {
            "--exec must be the very first argument.".into()
        }
        Some(error) if error.use_stderr() => error.to_string(),
        _ => one_line(&error.to_string(), 400),
    };
    // From a hook, the status of bad usage would send the agent back to work for ever.
    let is_hook = words.get(1).is_some_and(|verb| verb == "hook");
    let status = if is_hook { Status::Refused } else { Status::BadUsage };
    Err(Refusal { error: text.trim_end().into(), status, context: None })
}
