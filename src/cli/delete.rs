//! `delete` and `clean`.

use std::path::Path;

use serde::Serialize;

use super::Call;
use super::response::CallResult;
use crate::drive::terminal::helper;
use crate::error::IoContext;
use crate::project::{Catalog, Project, Summary, caller};
use crate::render::layout::cell;
use crate::render::{Screen, catalog, to_json};
use crate::store::{Runs, state_file};
use crate::text::{count, shell_word};

#[derive(Serialize)]
struct Deletion<'a> {
    pipeline: &'a str,
    file: &'a str,
    deleted: bool,
}

#[derive(Serialize)]
struct Cleaned {
    runs: usize,
    state_files: usize,
}

pub fn delete(call: &Call, name: &str, is_confirmed: bool) -> CallResult {
    let project = Project::around_here()?;
    let (catalog, runs) = (call.catalog(&project), Runs::of(&project));
    let path = catalog.find(name)?;
    let (name, file) =
        (path.file_stem().unwrap_or_default().to_string_lossy(), project.label(&path));
    let fields = to_json(Deletion { pipeline: &name, file: &file, deleted: is_confirmed });
    if !is_confirmed {
        let source = catalog.read(&path).map_err(|error| error.to_string());
        let summary = source.and_then(|source| Summary::of(&source));
        let open_runs = runs.unfinished_of(&file).iter().filter(|run| !run.has_ended()).count();
        let question = catalog::delete_question(&name, &file, summary, open_runs);
        let screen = match call.format.message(&question, fields) {
            Screen::Text(text) => Screen::Text(format!(
                "{text}\n\nNEXT: ask the user. On Yes:\nANSWER {}",
                confirmation(call, &catalog, &name, &path)
            )),
            json => json,
        };
        return Ok(screen.into());
    }
    let _lock = runs.lock_if_any()?;
    runs.end_runs_of(&file)?;
    std::fs::remove_file(&path).doing("delete", &path)?;
    state_file::remove_those_of_pipeline(&project, &name, &file, caller::ppid());
    let text = format!("[Pipeline Delete] Deleted {}", cell(&file));
    Ok(call.format.message(&text, fields).into())
}

/// The call that deletes this very file, so that if it is sent twice it spares a personal namesake.
fn confirmation(call: &Call, catalog: &Catalog, name: &str, path: &Path) -> String {
    let has_personal = catalog.next().is_some_and(|personal| personal.find(name).is_ok());
    let folder = if has_personal { path.parent() } else { call.dir.as_deref() };
    let dir = folder.map_or(String::new(), |folder| {
        format!(" --dir {}", shell_word(&cell(&folder.to_string_lossy())))
    });
    format!("{} delete {}{dir} --yes", helper(), shell_word(name))
}

pub fn clean(call: &Call) -> CallResult {
    let (runs, state_files) = Runs::around_here()?.clean()?;
    let text = format!(
        "Removed {} and {}.",
        count(runs, "finished run"),
        count(state_files, "orphaned state file")
    );
    Ok(call.format.message(&text, to_json(Cleaned { runs, state_files })).into())
}
