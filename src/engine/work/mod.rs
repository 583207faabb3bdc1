//! The life of a step: guard, approve, prepare, work, check, review, release.
//!
//! Each phase looks at the step as the state has it, and either has nothing to do or does one thing.
//! So a step that is taken up again by a later call goes on in the phase that it was in.

pub mod answer;
mod approve;
mod authors;
pub mod check;
pub mod command;
pub mod delegate;
pub mod file_limits;
pub mod guard;
pub mod outcome;
pub mod outside;
mod perform;
mod prepare;
mod question;
pub mod recheck;
pub mod release;
pub mod review;
pub mod ticket;
pub mod undo;
pub mod watch;

use std::rc::Rc;

pub use answer::{Answer, BLOCKED, Reported};

pub use outcome::NO_SUMMARY;

use super::Engine;
use super::record::step_state::Stage;
use super::walk::Flow;
use super::walk::place::Place;
use crate::error::Result;

/// What came of one phase.
pub enum Turn {
    /// It has nothing to do, so the next phase gets its turn.
    Pass,
    /// It has emitted an event, so the step is looked at afresh.
    Again,
    Yield(Flow),
}

type Phase = for<'a> fn(&mut Engine<'a>, &Rc<Place<'a>>) -> Result<Turn>;

const BEFORE_A_RESULT: &[Phase] = &[guard::phase, approve::phase, prepare::phase, perform::phase];
const AFTER_A_RESULT: &[Phase] = &[check::phase, review::phase, release::phase];

pub fn visit<'a>(engine: &mut Engine<'a>, place: &Rc<Place<'a>>) -> Result<Flow> {
    loop {
        let phases: &[Phase] = match engine.state.nodes.get(&place.address) {
            None => &[guard::begin],
            Some(node) if node.outcome.is_some() => return Ok(release::spread(engine, place)),
            Some(_) if engine.state.has_ticket(&place.address) => return Ok(Flow::Waiting),
            Some(node) => match node.stage {
                Stage::Working => BEFORE_A_RESULT,
                Stage::Produced | Stage::Verified => AFTER_A_RESULT,
                Stage::Reviewed | Stage::Faulted(_) => &[release::phase],
            },
        };
        for phase in phases {
            match phase(engine, place)? {
                Turn::Pass => {}
                Turn::Again => break,
                Turn::Yield(flow) => return Ok(flow),
            }
        }
    }
}
