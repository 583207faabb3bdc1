//! Taking a run up again: after a halt, after an edit, or from a state file alone.

mod adopt;
mod edit;
mod from;
mod rehearsal;
mod resume;

pub use adopt::{Recovery, adopt};
pub use edit::take_edit;
pub use rehearsal::Rehearsal;
pub use resume::{Resumption, cancel};

use super::work::outside;
use super::{Consent, Engine, Owner, Settings, State};
use crate::error::Result;

/// A resume, with all that came with it.
#[derive(Default)]
pub struct TakeUp<'a> {
    pub how: Resumption,
    pub owner: Owner,
    pub consent: Consent,
    /// Ends the per-step questions.
    pub waives: bool,
    /// Words for the steps that are done again.
    pub note: Option<&'a str>,
    /// The state with its finished items, so that `--from` can name a step in one.
    pub whole: Option<&'a State>,
}

pub fn take_up(engine: &mut Engine, take_up: &TakeUp) -> Result<()> {
    let TakeUp { how, owner, consent, waives, note, whole } = take_up;
    outside::admit_at_resume(engine, *consent)?;
    outside::admit_resumption(engine, how, *consent)?;
    if let Resumption::From(step) = how {
        // The user asks for the work itself, not for its old result.
        engine.configure(Settings { is_fresh: true, ..engine.state.settings.clone() });
        if let Some(whole) = whole {
            from::unfold(engine, whole, step);
        }
    }
    if let Some(words) = note {
        resume::note(engine, how, words, *whole)?;
    }
    resume::resume(engine, how, owner.clone())?;
    if *waives {
        engine.waive();
    }
    Ok(())
}
