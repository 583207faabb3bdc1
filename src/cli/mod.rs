//! Arguments in, a reply and an exit status out.

mod add;
mod answer;
mod args;
mod changes;
mod delete;
mod doctor;
mod guide;
mod hook;
mod inspect;
mod list;
mod lookup;
mod reply;
mod response;
mod resume;
mod run;
mod start;
mod status;
mod usage;
mod validate;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use self::args::{Arguments, Verb};
use self::response::CallResult;
use crate::engine::Answer;
use crate::error::{Error, IoContext};
use crate::project::{Catalog, Project};
use crate::render::Format;
use crate::sys::files::read_at_most;

/// What all verbs share.
struct Call {
    /// Whether `--exec` was the first argument.
    exec: bool,
    format: Format,
    dir: Option<PathBuf>,
}

impl Call {
    fn catalog(&self, project: &Project) -> Catalog {
        Catalog::of(project, self.dir.as_deref())
    }

    fn dispatch(&self, verb: Verb) -> CallResult {
        match verb {
            Verb::List => self.list(),
            Verb::Validate(args) => self.validate(&args),
            Verb::Show(args) => self.show(&args),
            Verb::Start(args) => self.start(&args),
            Verb::Done(args) => self.done(args),
            Verb::Fail { to, error } => self.answer(&to, &Answer::Fail(error)),
            Verb::Skip { to, reason, user } => {
                self.answer(&to, &Answer::Skip { reason, by_user: user })
            }
            Verb::Blocked { to, reason } => self.answer(&to, &Answer::Blocked(reason)),
            Verb::Revise { to, words } => self.answer(&to, &Answer::Revise(words)),
            Verb::Go(to) => self.answer(&to, &Answer::Go),
            Verb::Pause(to) => self.answer(&to, &Answer::Pause),
            Verb::Status { run, line: true, .. } => self.status_line(run.as_deref()),
            Verb::Status { run, wait, .. } => self.status(run.as_deref(), wait),
            Verb::Resume(args) => self.resume(&args),
            Verb::Add(args) => self.add(&args),
            Verb::Delete { name, yes } => self.delete(&name, yes),
            Verb::State { run } => inspect::state(run.as_deref()),
            Verb::History => self.history(),
            Verb::Output { run, step, stderr, transcript } => {
                self.output(&run, &step, stderr, transcript)
            }
            Verb::Diff(selection) => self.diff(&selection),
            Verb::Undo(args) => self.undo(&args),
            Verb::Report { run } => self.report(run.as_deref()),
            Verb::Run(args) => self.run(args),
            Verb::Doctor => self.doctor(),
            Verb::Hook { event } => hook::hook(event, self.format),
            Verb::Clean => self.clean(),
            Verb::Guide { topic } => self.guide(topic),
            Verb::Schema => guide::schema(),
            Verb::Completions { shell } => self.completions(shell),
        }
    }
}

fn read_stdin(limit: usize) -> Result<Vec<u8>, Error> {
    read_at_most(std::io::stdin().lock(), limit).doing("read", "standard input".as_ref())
}

pub fn main() -> ExitCode {
    crate::sys::signals::survive_file_size_limit();
    let mut words: Vec<OsString> = std::env::args_os().collect();
    let exec = words.get(1).is_some_and(|first| first == "--exec");
    if exec {
        words.remove(1);
    }
    let format = |json: bool| if json { Format::Json } else { Format::Text };
    let status = match Arguments::try_parse_from(&words) {
        Ok(Arguments { verb, json, dir, .. }) => {
            let call = Call { exec, format: format(json), dir };
            response::print(call.dispatch(verb.unwrap_or(Verb::List)), call.format)
        }
        Err(error) => response::print(
            usage::explain(error, &words),
            format(words.iter().any(|word| word == "--json")),
        ),
    };
    ExitCode::from(status as u8)
}
