//! The file in `/tmp` that people's hooks read. It follows the journal, and a run never fails for want of it.
//!
//! Where `/tmp` cannot be written, as in a sandbox, it goes to the project's `.pipeline/runs`.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::folder::{Folder, is_run_id};
use crate::definition::Arguments;
use crate::engine::{Ending, Recovery, Row, RunStatus, Standing, StepState, View};
use crate::project::{Project, STATE_FILE_PREFIX};
use crate::sys::files::{self, names_in, read_if_mine, replace_lightly};
use crate::sys::log::OrLog;
use crate::text::timestamp;

const MOST_BYTES: usize = 16 << 20;

/// An agent may have written it by hand, so only what is needed is read.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct StateFile {
    pub pipeline: String,
    pub file: String,
    #[serde(skip_deserializing)]
    pub started_at: String,
    #[serde(skip_deserializing)]
    pub updated_at: String,
    pub status: String,
    #[serde(skip_deserializing)]
    pub current_step: usize,
    pub steps: Vec<StepLine>,
    #[serde(skip_deserializing)]
    pub started: String,
    pub run: Option<String>,
    pub root: Option<String>,
    #[serde(skip_serializing_if = "Arguments::is_empty")]
    pub params: Arguments,
    #[serde(skip_serializing_if = "Recovery::is_empty")]
    pub recovery: Recovery,
}

#[derive(Default, Serialize, Deserialize)]
pub struct StepLine {
    pub name: String,
    status: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    output_summary: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    duration_ms: Option<u64>,
}

/// A state file of this user's.
pub(super) struct FoundStateFile {
    path: PathBuf,
    pub bytes: Vec<u8>,
    pub content: StateFile,
}

impl StepLine {
    fn of(row: Row, is_halted: bool) -> Self {
        let (status, output_summary, error) = match row.standing {
            Standing::Completed(summary) => ("completed", Some(summary), None),
            Standing::Skipped(reason) => ("skipped", Some(reason), None),
            Standing::Failed(error) => ("failed", None, Some(error)),
            // A step that waits for an earlier one's recheck has begun, but done nothing.
            Standing::Running if !is_halted => ("running", None, None),
            Standing::Running | Standing::Paused | Standing::Pending => ("pending", None, None),
        };
        let duration_ms = row.node.and_then(StepState::duration_ms);
        Self { name: row.name.into(), status: status.into(), output_summary, error, duration_ms }
    }

    pub(super) fn standing(&self) -> Option<Standing> {
        let text = self
            .error
            .clone()
            .or(self.output_summary.clone())
            .unwrap_or_else(|| self.status.clone());
        Some(match self.status.as_str() {
            "completed" => Standing::Completed(text),
            "skipped" => Standing::Skipped(text),
            "failed" => Standing::Failed(text),
            "running" => Standing::Running,
            "pending" => Standing::Pending,
            _ => return None,
        })
    }
}

impl StateFile {
    pub fn of(view: View, project: &Project) -> Self {
        let (state, start) = (view.state, &view.state.start);
        let is_halted = state.status() == RunStatus::Halted;
        let rows = view.rows().filter(|row| !row.is_finally);
        let steps: Vec<_> = rows.map(|row| StepLine::of(row, is_halted)).collect();
        let current = view.sticking_point().and_then(|(heading, _)| heading.number);
        Self {
            pipeline: start.pipeline.clone(),
            file: start.file.clone(),
            started_at: timestamp(state.started_at),
            updated_at: timestamp(state.updated_at),
            status: match state.status() {
                RunStatus::Waiting | RunStatus::Busy => "running",
                RunStatus::Ended(Ending::Completed) => "completed",
                RunStatus::Halted | RunStatus::Ended(_) => "halted",
            }
            .into(),
            current_step: current.unwrap_or(steps.len()).saturating_sub(1),
            steps,
            started: timestamp(state.started_at),
            run: Some(start.run.clone()),
            root: Some(project.root.to_string_lossy().into()),
            params: start.params.clone(),
            recovery: Recovery::of(view),
        }
    }

    pub fn json(&self) -> String {
        crate::exec::secrets()
            .mask(&serde_json::to_string_pretty(self).unwrap_or_default())
            .into_owned()
            + "\n"
    }
}

impl FoundStateFile {
    fn at(path: PathBuf) -> Option<Self> {
        let bytes = read_if_mine(&path, MOST_BYTES)?;
        Some(Self {
            content: serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0).ok()?,
            path,
            bytes,
        })
    }

    pub fn remove(&self) -> bool {
        files::remove(&self.path).or_log("remove a state file").is_some()
    }

    pub fn may_be_about(&self, project: &Project) -> bool {
        self.content.root.as_ref().is_none_or(|root| *root == project.root.to_string_lossy())
    }

    /// The project and the run that it names, if this helper wrote it.
    pub(super) fn origin(&self) -> Option<(Project, &str)> {
        let run = self.content.run.as_deref().filter(|run| is_run_id(run))?;
        Some((Project { root: self.content.root.as_ref()?.into() }, run))
    }
}

pub fn folder() -> PathBuf {
    std::env::var_os("PIPELINE_STATE_DIR")
        .filter(|folder| !folder.is_empty())
        .unwrap_or("/tmp".into())
        .into()
}

/// In the order in which they are tried.
fn folders(project: &Project) -> [PathBuf; 2] {
    [folder(), project.runs_folder()]
}

fn paths(project: &Project, pipeline: &str, ppid: u32) -> Vec<PathBuf> {
    if pipeline.contains('/') {
        return Vec::new();
    }
    folders(project)
        .map(|folder| folder.join(format!("{STATE_FILE_PREFIX}{pipeline}-{ppid}.json")))
        .into()
}

/// Those of one conversation, or of all. They may be about any project.
pub(super) fn all(project: &Project, ppid: Option<u32>) -> Vec<FoundStateFile> {
    let suffix = ppid.map_or(".json".into(), |ppid| format!("-{ppid}.json"));
    let mut all = Vec::new();
    for folder in folders(project) {
        let names = names_in(&folder)
            .filter(|name| name.starts_with(STATE_FILE_PREFIX) && name.ends_with(&suffix));
        all.extend(names.filter_map(|name| FoundStateFile::at(folder.join(name))));
    }
    // One in the project that names no root may have come with a clone.
    all.retain(|found| found.origin().is_some() || !found.path.starts_with(project.runs_folder()));
    all
}

pub(super) fn write(run: &Folder, view: View) {
    let (state, start) = (view.state, &view.state.start);
    if state.is_retired || state.is_concluded() {
        return remove(run, &start.pipeline, start.owner.ppid);
    }
    let json = StateFile::of(view, &run.project).json();
    for path in paths(&run.project, &start.pipeline, start.owner.ppid) {
        if replace_lightly(&path, json.as_bytes()).or_log("write the state file").is_some() {
            break;
        }
    }
}

pub(super) fn remove(run: &Folder, pipeline: &str, ppid: u32) {
    for found in paths(&run.project, pipeline, ppid).into_iter().filter_map(FoundStateFile::at) {
        // Another run may have taken the name since.
        if found.content.run.as_ref() == Some(&run.id) {
            found.remove();
        }
    }
}

/// For a pipeline that was deleted. A file that names no project is this one's only for its conversation.
pub fn remove_those_of_pipeline(project: &Project, pipeline: &str, file: &str, ppid: u32) {
    let mut candidates = all(project, None);
    candidates.retain(|found| found.content.root.is_some());
    candidates.extend(all(project, Some(ppid)));
    for found in candidates.iter().filter(|found| found.may_be_about(project)) {
        let content = &found.content;
        if content.file == file || (content.file.is_empty() && content.pipeline == pipeline) {
            found.remove();
        }
    }
}

/// Those that this helper wrote for a run of this project, or for a project, that is gone. Says how many.
pub(super) fn remove_those_of_lost_runs(here: &Project) -> usize {
    let is_lost = |found: &&FoundStateFile| match found.origin() {
        Some((project, run)) if project.root == here.root => {
            !Folder::of(here, run).journal().exists()
        }
        Some((project, _)) => !project.root.exists(),
        None => false,
    };
    all(here, None).iter().filter(is_lost).filter(|found| found.remove()).count()
}
