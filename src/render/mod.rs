//! Everything that is shown, as text or as JSON.

mod action;
mod action_json;
mod announcement;
mod briefing;
pub mod catalog;
pub mod diagnostics;
mod ending;
pub mod graph;
pub mod layout;
pub mod params;
pub mod progress;
pub mod question;
pub mod reply;
pub mod report;
mod report_entry;
pub mod resume;
pub mod runs;
mod status_line;
mod step;
pub mod task;
mod timeline;

use serde::Serialize;
use serde_json::Value;

pub use announcement::{Depth, announcement};
pub use ending::ending;
pub use reply::Shown;
pub use status_line::status_line;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Text,
    Json,
}

pub enum Screen {
    Text(String),
    Json(Value),
}

/// Our types all have names for keys, so none fails to convert.
pub fn to_json(fields: impl Serialize) -> Value {
    serde_json::to_value(fields).unwrap_or_default()
}

impl Format {
    pub fn pick<T: Serialize>(
        self,
        text: impl FnOnce() -> String,
        json: impl FnOnce() -> T,
    ) -> Screen {
        match self {
            Self::Text => Screen::Text(text()),
            Self::Json => Screen::Json(to_json(json())),
        }
    }

    /// Text for the user. In JSON it is `display`, beside `fields`.
    pub fn message(self, text: &str, fields: impl Serialize) -> Screen {
        self.pick(|| text.into(), || Message { fields, display: text.lines().collect() })
    }
}

#[derive(Serialize)]
struct Message<'a, T> {
    #[serde(flatten)]
    fields: T,
    display: Vec<&'a str>,
}

impl Screen {
    /// Only text has one.
    #[must_use]
    pub fn with_agents_part(self, part: &str) -> Self {
        match self {
            Self::Text(text) => Self::Text(format!("{text}\n\n{part}")),
            json @ Self::Json(_) => json,
        }
    }

    /// Only JSON has them. They take the place of any of the same name.
    #[must_use]
    pub fn with_fields(mut self, fields: impl Serialize) -> Self {
        if let (Self::Json(Value::Object(own)), Value::Object(more)) = (&mut self, to_json(fields))
        {
            own.extend(more);
        }
        self
    }
}
