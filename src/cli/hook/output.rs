//! What a hook answers, in Claude Code's JSON.

use serde::Serialize;

use super::input::ShellCall;
use crate::exec::secrets;
use crate::render::{Screen, to_json};

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct HookOutput {
    #[serde(skip_serializing_if = "Option::is_none")]
    system_message: Option<String>,
    hook_specific_output: ForEvent,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct ForEvent {
    hook_event_name: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    additional_context: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    permission_decision: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    permission_decision_reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    updated_input: Option<ShellCall>,
}

/// Before it becomes JSON, whose escapes would hide a secret from the mask.
fn masked(text: &str) -> String {
    secrets().mask(text).into()
}

impl HookOutput {
    fn of(event: ForEvent) -> Self {
        Self { system_message: None, hook_specific_output: event }
    }

    /// The user's own deny and ask rules still hold.
    pub fn allow() -> Self {
        Self::of(ForEvent {
            hook_event_name: "PreToolUse",
            permission_decision: Some("allow"),
            ..ForEvent::default()
        })
    }

    /// On a Yes, `instead` runs in place of the model's call.
    pub fn ask(question: &str, instead: Option<ShellCall>) -> Self {
        Self::of(ForEvent {
            hook_event_name: "PreToolUse",
            permission_decision: Some("ask"),
            permission_decision_reason: Some(masked(question)),
            updated_input: instead,
            ..ForEvent::default()
        })
    }

    pub fn for_the_model(event: &'static str, text: &str) -> Self {
        Self::of(ForEvent {
            hook_event_name: event,
            additional_context: Some(masked(text)),
            ..ForEvent::default()
        })
    }

    #[must_use]
    pub fn and_for_the_user(self, text: &str) -> Self {
        Self { system_message: Some(masked(text)), ..self }
    }
}

pub fn screen(output: Option<HookOutput>) -> Screen {
    output.map_or(Screen::Text(String::new()), |output| Screen::Json(to_json(output)))
}
