//! A debug log: with `PIPELINE_LOG` set to a file, the helper appends what it would not otherwise say.

use std::fmt::Display;
use std::fs::File;
use std::io::Write;
use std::sync::LazyLock;

use super::files;

static LOG: LazyLock<Option<File>> =
    LazyLock::new(|| files::open_to_append(std::env::var_os("PIPELINE_LOG")?.as_ref()).ok());

/// Adds a line to the log, if there is one.
pub fn log(message: impl Display) {
    let Some(mut file) = LOG.as_ref() else { return };
    let (time, process) = (jiff::Timestamp::now(), std::process::id());
    let line = format!("{time:.3} [{process}] {:?}\n", message.to_string());
    // There is nowhere left to report that the log cannot be written.
    file.write_all(line.as_bytes()).ok();
}

/// For a result that the call can do without.
pub trait OrLog<T> {
    /// `what` completes "could not …", as in `or_log("remove the state file")`.
    fn or_log(self, what: &str) -> Option<T>;
}

impl<T, E: Display> OrLog<T> for Result<T, E> {
    fn or_log(self, what: &str) -> Option<T> {
        self.inspect_err(|error| log(format_args!("could not {what}: {error}"))).ok()
    }
}
