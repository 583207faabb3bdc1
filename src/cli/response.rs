//! How a call ends, and the one place that prints it.

use std::io::{self, Write};

use serde::Serialize;

use crate::definition::Checked;
use crate::drive::terminal::tell;
use crate::error::Error;
use crate::exec::secrets;
use crate::render::reply::ReplyJson;
use crate::render::{Format, Screen, diagnostics, to_json};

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

#[derive(Serialize)]
struct RefusalJson {
    #[serde(flatten)]
    reply: ReplyJson<'static>,
    error: String,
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
    pub fn with_fields(error: String, fields: impl Serialize) -> Self {
        Self { error, status: Status::Refused, context: Some(Screen::Json(to_json(fields))) }
    }

    pub fn invalid(checked: &Checked) -> Self {
        let files = checked.files.iter().map(diagnostics::json).collect();
        Self::with_fields(diagnostics::refusal(checked), diagnostics::FilesJson { files })
    }
}

fn show(screen: Screen) -> io::Result<()> {
    let mut text = match screen {
        Screen::Text(text) => text,
        Screen::Json(value) => value.to_string(),
    };
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    io::stdout().write_all(secrets().mask(&text).as_bytes()).and_then(|()| io::stdout().flush())
}

pub fn print(outcome: CallResult, format: Format) -> Status {
    let (screen, status) = match (outcome, format) {
        (Ok(Response { screen, status }), _) => (screen, status),
        (Err(Refusal { error, status, context }), Format::Json) => {
            let bare = Screen::Json(to_json(RefusalJson { reply: ReplyJson::default(), error }));
            match context {
                Some(Screen::Json(fields)) => (bare.with_fields(fields), status),
                _ => (bare, status),
            }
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
