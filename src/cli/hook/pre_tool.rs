//! `hook pre-tool`: bookkeeping needs no prompt, and a `confirm: true` always gets one.

use super::approval::Approval;
use super::input::HookInput;
use super::output::HookOutput;
use super::plain_command::helper_arguments;

/// The verbs of `allowed-tools` in SKILL.md. Without `--exec`, none runs a command or changes the project's files.
const BOOKKEEPING: [&str; 14] = [
    "list", "start", "done", "fail", "blocked", "skip", "go", "revise", "pause", "status",
    "resume", "guide", "show", "diff",
];

pub fn decide(input: &HookInput) -> Option<HookOutput> {
    let call = input.call();
    let arguments = helper_arguments(&call.command);
    if arguments.as_deref().is_some_and(is_bookkeeping) {
        // Whether a call may leave the sandbox is the user's to say.
        return if call.leaves_the_sandbox() { None } else { Some(HookOutput::allow()) };
    }
    let approval = approval_in(input)?;
    let mut with_receipt = None;
    if arguments.is_some()
        && let Some(receipt) = approval.issue_receipt()
    {
        let mut call = call.clone();
        call.command = format!("{} --receipt {receipt}", call.command.trim_end());
        with_receipt = Some(call);
    }
    Some(HookOutput::ask(&approval.question(), with_receipt))
}

fn is_bookkeeping(arguments: &[String]) -> bool {
    arguments.first().is_none_or(|verb| BOOKKEEPING.contains(&verb.as_str()))
        && !arguments.iter().any(|word| word == "--exec")
}

/// Read loosely, so that a Yes behind a `cd` or before a pipe is asked about too.
fn approval_in(input: &HookInput) -> Option<Approval> {
    let is_gap = |c: char| !c.is_ascii_alphanumeric() && !".-".contains(c);
    let words = input.call().command.split(is_gap);
    let mut after_go = words.skip_while(|word| *word != "--exec").skip_while(|word| *word != "go");
    after_go.find_map(|word| Approval::of(word, input))
}
