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

use self::input::Input;
use super::args::HookEvent;
use super::response::CallResult;
use crate::render::Format;

pub fn hook(event: HookEvent, format: Format) -> CallResult {
    let input = Input::read();
    let answer = match event {
        HookEvent::PreTool => pre_tool::decide(&input),
        HookEvent::PostTool => post_tool::show(&input),
        HookEvent::Stop => place::send_back(&input, format)?,
        HookEvent::SessionStart => place::restore(&input),
    };
    Ok(output::screen(answer).into())
}
