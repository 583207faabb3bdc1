//! CommandLine in, a reply and an exit status out.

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
mod settings;
mod start;
mod status;
mod take_up;
mod usage;
mod validate;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use self::args::{CommandLine, Verb};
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
            Verb::List => list::list(self),
            Verb::Validate(args) => validate::validate(self, &args),
            Verb::Show(args) => start::show(self, &args),
            Verb::Start(args) => start::start(self, &args),
            Verb::Done(args) => answer::done(self, args),
            Verb::Fail { to, error } => answer::answer(self, &to, &Answer::Fail(error)),
            Verb::Skip { to, reason, user } => {
                answer::answer(self, &to, &Answer::Skip { reason, by_user: user })
            }
            Verb::Blocked { to, reason } => answer::answer(self, &to, &Answer::Blocked(reason)),
            Verb::Revise { to, words } => answer::answer(self, &to, &Answer::Revise(words)),
            Verb::Go(to) => answer::answer(self, &to, &Answer::Go),
            Verb::Pause(to) => answer::answer(self, &to, &Answer::Pause),
            Verb::Status { run, line: true, .. } => status::line(self, run.as_deref()),
            Verb::Status { run, wait, .. } => status::status(self, run.as_deref(), wait),
            Verb::Resume(args) => resume::resume(self, &args),
            Verb::Add(args) => add::add(self, &args),
            Verb::Delete { name, yes } => delete::delete(self, &name, yes),
            Verb::State { run } => inspect::state(run.as_deref()),
            Verb::History => inspect::history(self),
            Verb::Output { run, step, stderr, transcript } => {
                inspect::output(self, &run, &step, stderr, transcript)
            }
            Verb::Diff(selection) => changes::diff(self, &selection),
            Verb::Undo(args) => changes::undo(self, &args),
            Verb::Report { run } => inspect::report(self, run.as_deref()),
            Verb::Run(args) => run::run(self, args),
            Verb::Doctor => doctor::doctor(self),
            Verb::Hook { event } => hook::hook(event, self.format),
            Verb::Clean => delete::clean(self),
            Verb::Guide { topic } => guide::guide(self, topic),
            Verb::Schema => guide::schema(),
            Verb::Completions { shell } => guide::completions(self, shell),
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
    let status = match CommandLine::try_parse_from(&words) {
        Ok(CommandLine { verb, json, dir, .. }) => {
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
