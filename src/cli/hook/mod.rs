//! `hook`: what Claude Code calls around its tools and turns. A run depends on none of it.
//!
//! A hook that cannot tell what to do says nothing, which leaves the agent as it is without hooks.

mod approval;
mod input;
mod output;
mod place;
mod plain_command;
mod post_tool;
mod pre_tool;

use clap::ValueEnum;

use self::input::HookInput;
use super::response::CallResult;
use crate::render::Format;

#[derive(Clone, Copy, ValueEnum)]
pub enum HookEvent {
    /// Allow a bookkeeping call, and have the user asked at a `confirm: true`
    PreTool,
    /// Show a reply's lines to the user
    PostTool,
    /// Send an agent back to a run that it dropped
    Stop,
    /// Restore an agent's place, as after compaction
    SessionStart,
}

pub fn hook(event: HookEvent, format: Format) -> CallResult {
    let input = HookInput::read();
    let answer = match event {
        HookEvent::PreTool => pre_tool::decide(&input),
        HookEvent::PostTool => post_tool::show(&input),
        HookEvent::Stop => place::send_back(&input, format)?,
        HookEvent::SessionStart => place::restore(&input),
    };
    Ok(output::screen(answer).into())
}
