//! `diff` and `undo`: what a run or one of its steps has changed, and putting that back.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use clap::Args;
use serde::Serialize;

use super::Call;
use super::lookup::latest;
use super::response::CallResult;
use crate::drive::terminal::{helper, tell};
use crate::engine::{Address, Changes, FileChange};
use crate::error::{Error, IoContext, Result};
use crate::expr::{Pattern, Patterns};
use crate::render::layout::cell;
use crate::render::{Format, Screen, progress, to_json};
use crate::store::{Run, Runs};
use crate::sys::log::OrLog;
use crate::text::{listed, shell_word};

#[derive(Args)]
pub struct Selection {
    /// A run or a pipeline's name [default: the unfinished run, else the latest]
    pub run: Option<String>,
    /// A step's name or address [default: all steps]
    pub step: Option<String>,
}

#[derive(Args)]
pub struct Undo {
    #[command(flatten)]
    pub of: Selection,
    /// Only this file or folder, from the project root; repeat it for each
    #[arg(long, value_name = "PATH", allow_hyphen_values = true)]
    pub only: Vec<String>,
    /// Put the files back
    #[arg(long)]
    pub yes: bool,
}

#[derive(Serialize)]
struct Patch<'a> {
    run: &'a str,
    changed: Vec<String>,
    patch: String,
    /// Files whose bytes are not kept.
    left_out: Vec<String>,
    /// Files whose patch holds somebody else's change too.
    shared: Vec<String>,
}

#[derive(Serialize)]
struct UndoJson<'a> {
    run: &'a str,
    undone: bool,
    restored: &'a [String],
    left: Vec<LeftAlone<'a>>,
    patch: Option<String>,
}

#[derive(Serialize)]
struct LeftAlone<'a> {
    path: &'a str,
    reason: &'a str,
}

/// The run with every item's changes, and the step; or the root, for the whole run.
fn select(Selection { run, step }: &Selection) -> Result<(Run, Address)> {
    let ((runs, id), step) = match (latest(run.as_deref()), step) {
        (Err(Error::RunNotFound { .. }), None) if run.is_some() => (latest(None)?, run),
        (found, _) => (found?, step),
    };
    let mut live = runs.open(&id)?;
    if !live.state().watched.has_files() {
        return Err(Error::NoSnapshots { run: id });
    }
    if !live.state().tickets.is_empty() {
        live.observe()?;
    }
    let whole = runs.open_whole(&id)?;
    let at = step.as_ref().map_or(Ok(Address::ROOT), |step| whole.view().find_step(step))?;
    Ok((whole, at))
}

fn changes_of(run: &Run, at: &Address) -> Changes {
    run.state().memory(at).map_or_default(|memory| memory.all_changes())
}

/// A path is from the project root, as the screens print it, unless it starts with `./` or `/`.
fn from_root(run: &Run, path: &str) -> String {
    let is_from_here = Path::new(path).starts_with(".") || Path::new(path).is_absolute();
    let Some(whole) = is_from_here.then(|| std::path::absolute(path).ok()).flatten() else {
        return path.into();
    };
    let inside = whole.strip_prefix(run.root()).map(|rest| Path::new(".").join(rest));
    inside.unwrap_or(whole.clone()).to_string_lossy().into()
}

pub fn diff(call: &Call, selection: &Selection) -> CallResult {
    let (run, at) = select(selection)?;
    let mut changes = changes_of(&run, &at);
    if changes.is_empty()
        && let Some(memory) = run.state().memory(&at)
    {
        changes = memory.undone.clone();
    }
    let (files, list) = (run.past_files(), Vec::from_iter(changes.iter().cloned()));
    let mut shared = changes.paths();
    shared.retain(|path| changes.is_shared(path));
    if call.format == Format::Json {
        let mut patch = Vec::new();
        let left_out = files.checkout()?.patch(&list, &mut patch)?;
        let patch = String::from_utf8_lossy_owned(patch);
        return Ok(Screen::Json(to_json(Patch {
            run: run.id(),
            changed: changes.paths(),
            patch,
            left_out,
            shared,
        }))
        .into());
    }
    let mut stdout = BufWriter::new(io::stdout().lock());
    let printed = files.checkout()?.patch(&list, &mut stdout);
    match printed.and_then(|left_out| {
        stdout.flush().doing("write", "standard output".as_ref()).map(|()| left_out)
    }) {
        Err(Error::Io { source, .. }) if source.kind() == io::ErrorKind::BrokenPipe => {}
        Ok(left_out) if !left_out.is_empty() => {
            tell(&format!(
                "[Warning] Also changed, but only fingerprinted: {}",
                listed(left_out, 2000)
            ));
        }
        printed => drop(printed?),
    }
    if !shared.is_empty() {
        tell(&format!(
            "[Warning] The patch also holds somebody else's changes to: {}",
            listed(shared, 2000)
        ));
    }
    Ok(Screen::Text(String::new()).into())
}

pub fn undo(call: &Call, args: &Undo) -> CallResult {
    let (run, at) = select(&args.of)?;
    let paths = Vec::from_iter(args.only.iter().map(|path| from_root(&run, path)));
    let (changes, only) =
        (changes_of(&run, &at), Patterns::new(paths.iter().cloned().map(Pattern::Path)));
    let chosen = changes.iter().filter(|change| args.only.is_empty() || only.matches(&change.path));
    let (shared, own): (Vec<FileChange>, Vec<_>) =
        chosen.cloned().partition(|change| changes.is_shared(&change.path));
    if shared.is_empty() && own.is_empty() {
        return Err(Error::NothingToUndo.into());
    }
    let (files, store) = (run.files(), run.view().store);
    let checkout = files.checkout()?;
    let (mut undone, mut patch) = (checkout.undo(&own, false)?, None);
    if args.yes && !undone.restored.is_empty() {
        // With a file that is left alone in it, the patch would not apply.
        let mut restorable = own.clone();
        restorable.retain(|change| undone.restored.binary_search(&change.path).is_ok());
        let kept = store.write(&mut |file| match checkout.patch(&restorable, file) {
            Ok(_) => Ok(()),
            Err(why) => Err(io::Error::other(why.to_string())),
        })?;
        patch = Some(store.path(&kept));
        undone = checkout.undo(&own, true)?;
        if run.state().ending.is_none() {
            let observe = |mut live: Run| live.observe();
            Runs::of(run.project()).open(run.id()).and_then(observe).or_log("record an undo");
        }
    }
    undone.left.extend(
        shared.into_iter().map(|change| (change.path, "somebody else has changed it too".into())),
    );

    let verb = if args.yes { "Put back" } else { "Would put back" };
    let mut lines = vec![format!(
        "[Undo] {verb}: {} (run {} of {})",
        progress::files_or_none(&undone.restored),
        run.id(),
        cell(&run.view().pipeline.name)
    )];
    lines.extend(progress::left_alone(&undone.left));
    if let Some(path) = &patch {
        let [top, path] = [&*checkout.top().to_string_lossy(), path].map(cell);
        let (top, path) = (shell_word(&top), shell_word(&path));
        lines.push(format!("To have them again: git -C {top} apply {path}"));
    }
    let left = undone.left.iter().map(|(path, reason)| LeftAlone { path, reason }).collect();
    let fields =
        UndoJson { run: run.id(), undone: args.yes, restored: &undone.restored, left, patch };
    let screen = call.format.message(&lines.join("\n"), fields);
    if args.yes || undone.restored.is_empty() {
        return Ok(screen.into());
    }
    let call = progress::undo_call(&helper(), run.id(), &at, &paths);
    Ok(screen.with_agents_part(&format!("NEXT: ask the user. On Yes:\nANSWER {call}")).into())
}
