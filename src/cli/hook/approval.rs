//! An open `confirm: true`, which Claude Code is to put to the person itself.

use super::input::HookInput;
use crate::cli::lookup::parse_ticket;
use crate::engine::Action;
use crate::render::{progress, question};
use crate::store::Run;
use crate::sys::log::OrLog;

pub struct Approval {
    run: Run,
    action: Action,
}

impl Approval {
    /// None if the word is not the ticket of one.
    pub fn of(word: &str, input: &HookInput) -> Option<Self> {
        let (id, number) = parse_ticket(word).ok()?;
        let run = input.run(id)?;
        // The budget is for inputs, of which a gate has none.
        let action = Action::of(run.view(), number, 0)?;
        action.is_approval.then_some(Self { run, action })
    }

    pub fn ticket(&self) -> &str {
        &self.action.ticket
    }

    /// The step, and all that a Yes covers.
    pub fn question(&self) -> String {
        let mut lines = vec![progress::heading(&self.action.heading)];
        lines.extend(question::subject(&self.action));
        lines.push("Yes approves this step. After a No, you can skip it or abort.".into());
        lines.join("\n")
    }

    /// Takes out the line with which a reply asks this in the chat.
    pub fn remove_chat_prompt(&self, lines: &mut Vec<&str>) {
        let heading = progress::heading(&self.action.heading);
        let prompt = question::prompt(&self.action).unwrap_or_default();
        let mut from_heading = lines.iter().enumerate().skip_while(|(_, line)| **line != heading);
        if let Some((index, _)) = from_heading.find(|(_, line)| **line == prompt) {
            lines.remove(index);
        }
    }

    pub fn issue_receipt(&self) -> Option<String> {
        self.run.folder().issue_receipt(self.action.number).or_log("issue a receipt")
    }
}
