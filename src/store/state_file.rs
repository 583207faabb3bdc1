//! The file in `/tmp` that people's hooks read. It follows the journal, and a run never fails for want of it.

use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::is_run_id;
use crate::definition::Arguments;
use crate::engine::{Ending, Row, RunStatus, Standing, View};
use crate::project::Project;
use crate::sys::files::{names_in, read_if_mine, replace};
use crate::text::timestamp;

const PREFIX: &str = ".claude-pipeline-";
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
pub struct Found {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    pub content: StateFile,
}

impl StepLine {
    fn of(row: Row) -> Self {
        let (status, output_summary, error) = match row.standing {
            Standing::Completed(summary) => ("completed", Some(summary), None),
            Standing::Skipped(reason) => ("skipped", Some(reason), None),
            Standing::Failed(error) => ("failed", None, Some(error)),
            Standing::Running => ("running", None, None),
            Standing::Paused | Standing::Pending => ("pending", None, None),
        };
        let duration_ms =
            row.node.and_then(|node| Some(node.ended_at?.saturating_sub(node.began_at)));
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
        let steps: Vec<_> = view.rows().filter(|row| !row.is_finally).map(StepLine::of).collect();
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
        }
    }

    pub fn json(&self) -> String {
        serde_json::to_string_pretty(self).unwrap_or_default() + "\n"
    }
}

impl Found {
    fn at(path: PathBuf) -> Option<Self> {
        let bytes = read_if_mine(&path, MOST_BYTES)?;
        Some(Self {
            content: serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0).ok()?,
            path,
            bytes,
        })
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

fn path(pipeline: &str, ppid: u32) -> Option<PathBuf> {
    (!pipeline.contains('/')).then(|| folder().join(format!("{PREFIX}{pipeline}-{ppid}.json")))
}

fn ending_with(suffix: String) -> impl Iterator<Item = Found> {
    let names =
        names_in(&folder()).filter(move |name| name.starts_with(PREFIX) && name.ends_with(&suffix));
    names.filter_map(|name| Found::at(folder().join(name)))
}

pub(super) fn all() -> impl Iterator<Item = Found> {
    ending_with(".json".into())
}

pub(super) fn of_conversation(ppid: u32) -> impl Iterator<Item = Found> {
    ending_with(format!("-{ppid}.json"))
}

pub(super) fn write(view: View, project: &Project) {
    let start = &view.state.start;
    if matches!(view.state.ending, Some(Ending::Completed | Ending::Cancelled)) {
        return remove(&start.pipeline, start.owner.ppid, &start.run);
    }
    if let Some(path) = path(&start.pipeline, start.owner.ppid) {
        let _ = replace(&path, StateFile::of(view, project).json().as_bytes());
    }
}

/// Another run may have taken the name since.
pub(super) fn remove(pipeline: &str, ppid: u32, run: &str) {
    let found = path(pipeline, ppid).and_then(Found::at);
    if let Some(found) = found.filter(|found| found.content.run.as_deref() == Some(run)) {
        let _ = fs::remove_file(found.path);
    }
}
