//! How a call ends, and the one place that prints it.

use std::io::{self, IsTerminal, Write};

use serde_json::{Value, json};

use crate::definition::Checked;
use crate::error::Error;
use crate::render::{Format, Screen, diagnostics};

#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    Accepted = 0,
    Refused = 1,
    BadUsage = 2,
    AwaitsApproval = 3,
}

impl Status {
    /// What agents take from a hook as "do not stop yet".
    pub const BACK_TO_WORK: Self = Self::BadUsage;
}

pub struct Response {
    pub screen: Screen,
    pub status: Status,
}

pub struct Refusal {
    pub error: String,
    pub status: Status,
    /// What is printed beside the error, such as where the run stands.
    pub context: Option<Screen>,
}

pub type CallResult<T = Response> = Result<T, Refusal>;

impl From<Screen> for Response {
    fn from(screen: Screen) -> Self {
        Self { screen, status: Status::Accepted }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self { error: error.to_string(), status: Status::Refused, context: None }
    }
}

impl Refusal {
    /// `fields` join the JSON object.
    pub fn with_fields(error: String, fields: Value) -> Self {
        Self { error, status: Status::Refused, context: Some(Screen::Json(fields)) }
    }

    pub fn invalid(checked: &Checked) -> Self {
        let files: Value = checked.files.iter().map(diagnostics::json).collect();
        Self::with_fields(diagnostics::refusal(checked), json!({ "files": files }))
    }
}

pub fn has_colour() -> bool {
    io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// A reader that has gone is no fault of the call's.
pub fn tell(text: &str) {
    let _ = io::stderr().write_all(format!("{text}\n").as_bytes());
}

fn show(screen: Screen) -> io::Result<()> {
    let mut text = match screen {
        Screen::Text(text) => text,
        Screen::Json(value) => value.to_string(),
    };
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush())
}

pub fn print(outcome: CallResult, format: Format) -> Status {
    let (screen, status) = match (outcome, format) {
        (Ok(Response { screen, status }), _) => (screen, status),
        (Err(Refusal { error, status, context }), Format::Json) => {
            let mut object = json!({ "run": null, "pipeline": null, "state": null, "display": [], "actions": [], "error": error });
            if let Some(Screen::Json(Value::Object(fields))) = context {
                fields.into_iter().for_each(|(key, value)| object[key] = value);
            }
            (Screen::Json(object), status)
        }
        (Err(Refusal { error, status, context }), Format::Text) => {
            tell(&error);
            let Some(screen @ Screen::Text(_)) = context else { return status };
            (screen, status)
        }
    };
    match show(screen) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            tell(&format!("Cannot print the reply: {error}. `status` prints it again."));
            Status::Refused
        }
        _ => status,
    }
}
