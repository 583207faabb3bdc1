//! `hook post-tool`: puts a reply's lines for the user on the screen, so that the model need not retype them.
//!
//! The reply itself is the same with or without this hook. Only here is the model told not to relay it.

use super::approval::Approval;
use super::input::HookInput;
use super::output::HookOutput;
use super::plain_command::helper_arguments;

/// The other verbs print documents, or text that is for the model.
const SPEAK_TO_THE_USER: [&str; 16] = [
    "list", "start", "done", "fail", "blocked", "skip", "go", "revise", "pause", "status",
    "resume", "show", "history", "validate", "doctor", "undo",
];
/// Claude Code puts a longer message in a file. It counts in UTF-16.
const MOST_CHARACTERS: usize = 10_000;
const SHOWN: &str = "Shown to the user; do not relay.";

pub fn show(input: &HookInput) -> Option<HookOutput> {
    let arguments = helper_arguments(&input.call().command)?;
    if !input.is_on_screen() || !speaks_to_the_user(&arguments) {
        return None;
    }
    let printed = input.printed();
    let mut lines: Vec<_> =
        printed.lines().take_while(|line| !begins_the_agents_part(line)).collect();
    let mut notes = Vec::new();
    for approval in printed.lines().filter_map(|line| Approval::of(ticket_of(line)?, input)) {
        // What a Yes covers stays, since Claude Code's prompt shows only its first 20 lines.
        approval.remove_chat_prompt(&mut lines);
        notes.push(format!(
            "Do not ask in the chat about {}: Claude Code asks the user when you run its ANSWER. If they refuse, ask whether to Skip or Abort.",
            approval.ticket()
        ));
    }
    // Claude Code's own label takes the first line.
    let message = format!("\n{}", lines.join("\n").trim_matches('\n'));
    if !message.trim().is_empty() && message.encode_utf16().count() <= MOST_CHARACTERS {
        notes.insert(0, SHOWN.into());
        return Some(
            HookOutput::for_the_model("PostToolUse", &notes.join(" ")).and_for_the_user(&message),
        );
    }
    (!notes.is_empty()).then(|| HookOutput::for_the_model("PostToolUse", &notes.join(" ")))
}

fn speaks_to_the_user(arguments: &[String]) -> bool {
    let verb = arguments.iter().find(|word| *word != "--exec");
    verb.is_none_or(|verb| SPEAK_TO_THE_USER.contains(&verb.as_str()))
        && !arguments.iter().any(|word| ["--json", "--graph", "--help"].contains(&word.as_str()))
}

fn begins_the_agents_part(line: &str) -> bool {
    ["NEXT ", "NEXT:", "OPEN ", "STATE "].iter().any(|word| line.starts_with(word))
}

fn ticket_of(line: &str) -> Option<&str> {
    Some(line.strip_prefix("NEXT ")?.split_once(':')?.0)
}
