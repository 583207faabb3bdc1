//! Everything that is shown, as text or as JSON.

mod action;
mod announcement;
pub mod catalog;
pub mod diagnostics;
mod ending;
pub mod graph;
pub mod layout;
pub mod params;
pub mod progress;
mod reply;
pub mod report;
pub mod resume;
pub mod runs;
pub mod task;
mod timeline;

use serde_json::Value;

pub use announcement::{Depth, announcement};
pub use ending::ending;
pub use reply::{Reply, Shown};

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
pub fn to_json(fields: impl serde::Serialize) -> Value {
    serde_json::to_value(fields).unwrap_or_default()
}

impl Format {
    pub fn pick(self, text: impl FnOnce() -> String, json: impl FnOnce() -> Value) -> Screen {
        match self {
            Self::Text => Screen::Text(text()),
            Self::Json => Screen::Json(json()),
        }
    }

    /// Text for the user. In JSON it is `display`, beside `fields`.
    pub fn message(self, text: &str, mut fields: Value) -> Screen {
        self.pick(
            || text.into(),
            || {
                fields["display"] = text.lines().collect();
                fields
            },
        )
    }
}
