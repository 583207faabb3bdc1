//! `run`: with no conversation, each question goes to a flag or to the terminal.

use super::{Console, Driver, Watcher};
use crate::engine::{
    Action, ActionKind, Address, Answer, Consent, Reported, Route, RunStatus, State,
};
use crate::error::{Error, Result};

/// How much of an output a question shows.
const DATA_BYTES: usize = 10_000;

/// The answers that came as flags, each with the step that it is for. Each serves once.
#[derive(Default)]
pub struct Prepared {
    pub approvals: Vec<String>,
    pub answers: Vec<(String, String)>,
    pub revisions: Vec<(String, String)>,
    pub accepts_changes: bool,
}

fn is_name_of(at: &Address, step: &str) -> bool {
    step == at.as_str() || at.as_str().rsplit('/').next() == Some(step)
}

impl Prepared {
    /// A Yes is to the question that the user was shown, and must not pass to the same step of another item.
    pub fn tie_to_open_questions(&mut self, state: &State) {
        for question in state.tickets.values().filter(|it| it.asks && it.at.is_in_a_loop()) {
            let approval = self.approvals.iter_mut().find(|step| is_name_of(&question.at, step));
            if let Some(approval) = approval {
                *approval = question.at.to_string();
            }
        }
    }

    fn take(&mut self, action: &Action) -> Option<Answer> {
        let names = |step: &str| is_name_of(&action.heading.at, step);
        let words = |given: &mut Vec<(String, String)>| {
            given.iter().position(|(step, _)| names(step)).map(|index| given.remove(index).1)
        };
        if action.kind == ActionKind::Ask {
            return words(&mut self.answers)
                .map(|summary| Answer::Done(Reported { summary, ..Reported::default() }));
        }
        if action.kind == ActionKind::Review
            && let Some(words) = words(&mut self.revisions)
        {
            return Some(Answer::Revise(words));
        }
        let has_changed =
            action.question.as_ref().is_some_and(|question| !question.differences.is_empty());
        if has_changed && !self.accepts_changes {
            return None;
        }
        self.approvals.remove(self.approvals.iter().position(|step| names(step))?);
        Some(Answer::Go)
    }
}

/// Returns the question that nobody is there to answer, if that is why it stopped.
pub fn work_alone(
    driver: &mut Driver,
    console: &mut Console,
    mut prepared: Prepared,
) -> Result<Option<Action>> {
    // The open questions that no flag answers. They wait until no output can get in their way.
    let mut unanswered = Vec::new();
    loop {
        console.tick(driver);
        let view = driver.run.view();
        unanswered.retain(|number| view.state.tickets.contains_key(number));
        let next = view
            .open_tickets()
            .find(|number| view.state.halts.is_empty() && !unanswered.contains(number));
        if let Some(action) = next.and_then(|number| Action::of(view, number, DATA_BYTES)) {
            let Some(answer) = prepared.take(&action) else {
                unanswered.push(action.number);
                continue;
            };
            console.show_question(&action);
            driver.answer(
                action.number,
                &answer,
                Consent { exec: true, accepts_changes: false, route: Route::Flag },
                false,
            )?;
        } else if !driver.is_idle() {
            driver.finish_some(console)?;
        } else {
            driver.publish();
            if driver.run.status() != RunStatus::Waiting {
                return Ok(None);
            }
            let question = unanswered
                .first()
                .and_then(|number| Action::of(driver.run.view(), *number, DATA_BYTES));
            let Some(action) = question else {
                return Ok(None);
            };
            console.show_question(&action);
            if !console.can_ask() {
                return Ok(Some(action));
            }
            ask(driver, console, &action)?;
        }
    }
}

/// Asks until the user gives an answer that can be taken.
fn ask(driver: &mut Driver, console: &mut Console, action: &Action) -> Result<()> {
    let consent = Consent { exec: true, accepts_changes: false, route: Route::Terminal };
    loop {
        let answer = console.ask(driver, action);
        match driver.answer(action.number, &answer, consent, false) {
            Err(
                why @ (Error::NoWords
                | Error::NeedsAgent { .. }
                | Error::NotAChoice { .. }
                | Error::BrokenContract { .. }
                | Error::OtherBranch { .. }),
            ) => {
                console.say(&why.to_string());
                drop(driver.run.look()?);
            }
            answered => return answered,
        }
    }
}
