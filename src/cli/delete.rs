//! `delete` and `clean`.

use serde_json::json;

use super::Call;
use super::reply::helper;
use super::response::CallResult;
use crate::error::IoContext;
use crate::project::{Project, Summary, caller};
use crate::render::layout::cell;
use crate::render::{Screen, catalog};
use crate::store::{Runs, state_file};
use crate::text::{count, shell_word};

impl Call {
    pub fn delete(&self, name: &str, is_confirmed: bool) -> CallResult {
        let project = Project::around_here()?;
        let catalog = self.catalog(&project);
        let path = catalog.find(name)?;
        let (name, file) =
            (path.file_stem().unwrap_or_default().to_string_lossy(), project.label(&path));
        let fields = json!({ "pipeline": name, "file": file, "deleted": is_confirmed });
        if !is_confirmed {
            let summary = catalog
                .read(&path)
                .map_err(|error| error.to_string())
                .and_then(|source| Summary::of(&source));
            let open_runs = Runs::of(&project)
                .unfinished_of(&file)
                .iter()
                .filter(|run| !run.has_ended())
                .count();
            let dir = self.dir.as_ref().map_or(String::new(), |dir| {
                format!(" --dir {}", shell_word(&cell(&dir.to_string_lossy())))
            });
            let answer = format!(
                "\n\nNEXT: ask the user. On Yes:\nANSWER {} delete {}{dir} --yes",
                helper(),
                shell_word(&name)
            );
            return Ok(match self
                .format
                .message(&catalog::delete_question(&name, &file, summary, open_runs), fields)
            {
                Screen::Text(question) => Screen::Text(question + &answer),
                json => json,
            }
            .into());
        }
        let runs = Runs::of(&project);
        let _lock = runs.lock_if_any()?;
        runs.end_runs_of(&file)?;
        std::fs::remove_file(&path).doing("delete", &path)?;
        state_file::remove_those_of_pipeline(&project, &name, &file, caller::ppid());
        Ok(self
            .format
            .message(&format!("[Pipeline Delete] Deleted {}", cell(&file)), fields)
            .into())
    }

    pub fn clean(&self) -> CallResult {
        let (runs, state_files) = Runs::around_here()?.clean()?;
        let text = format!(
            "Removed {} and {}.",
            count(runs, "finished run"),
            count(state_files, "orphaned state file")
        );
        Ok(self.format.message(&text, json!({ "runs": runs, "state_files": state_files })).into())
    }
}
