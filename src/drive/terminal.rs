//! What both drivers need to speak to a person while work goes on.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use crate::exec::secrets;
use crate::project::caller;
use crate::sys::log::OrLog;
use crate::text::{printable, shell_word};

/// Some agents end a call that has been silent for too long.
pub struct Heartbeat(Instant);

impl Default for Heartbeat {
    fn default() -> Self {
        Self(Instant::now() + Duration::from_secs(10))
    }
}

impl Heartbeat {
    pub fn is_due(&mut self) -> bool {
        let is_due = self.0 <= Instant::now();
        if is_due {
            self.0 = Instant::now() + Duration::from_secs(30);
        }
        is_due
    }
}

pub fn has_colour() -> bool {
    io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// A line on standard error. A reader that has gone is no fault of the call's.
pub fn tell(text: &str) {
    let line = format!("{}\n", secrets().mask(text));
    io::stderr().write_all(line.as_bytes()).or_log("write to standard error");
}

/// This program, as a word that an agent can paste into a shell.
pub fn helper() -> String {
    shell_word(&printable(&caller::helper_command())).into()
}
