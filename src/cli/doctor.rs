//! `doctor`: what the helper finds here, and what to do about each thing that is wrong.

use std::path::Path;

use serde::Serialize;

use super::Call;
use super::response::{CallResult, Response, Status};
use crate::drive::agents::preset_names;
use crate::engine::RunStatus;
use crate::project::{Catalog, Project, Skills};
use crate::render::layout::cell;
use crate::render::to_json;
use crate::store::{RunSummary, Runs, state_file};
use crate::sys::programs::{can_write_in, find_program};
use crate::text::{count, listed};

#[derive(Serialize)]
struct Checkup<'a> {
    healthy: bool,
    findings: &'a [Finding],
}

#[derive(Serialize)]
struct Finding {
    check: &'static str,
    level: Level,
    found: String,
    advice: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Level {
    Ok,
    Warning,
    Error,
}

fn fine(check: &'static str, found: &str) -> Finding {
    Finding { check, level: Level::Ok, found: found.into(), advice: None }
}

impl Finding {
    fn advising(self, level: Level, advice: &str) -> Self {
        Self { level, advice: Some(advice.into()), ..self }
    }

    fn unless(self, is_fine: bool, level: Level, advice: &str) -> Self {
        if is_fine { self } else { self.advising(level, advice) }
    }

    fn line(&self) -> String {
        let mark = match self.level {
            Level::Ok => '✓',
            Level::Warning => '!',
            Level::Error => '✗',
        };
        let advice = self.advice.as_ref().map_or(String::new(), |advice| format!("\n    {advice}"));
        format!("{mark} {}: {}{advice}", self.check, cell(&self.found))
    }
}

fn writable(check: &'static str, folder: &Path, level: Level, advice: &str) -> Finding {
    match can_write_in(folder) {
        Ok(()) => fine(check, &format!("{} is writable", folder.display())),
        Err(why) => fine(check, &format!("{} is not writable: {}", folder.display(), why.kind()))
            .advising(level, advice),
    }
}

fn pipelines(catalog: &Catalog) -> Finding {
    let names = catalog.names();
    let is_invalid = |name: &&String| {
        !catalog.load(name).is_ok_and(|source| catalog.check(source).pipeline.is_some())
    };
    let invalid = listed(names.iter().filter(is_invalid), 300);
    let has_personal = catalog.next().is_some_and(|personal| !personal.names().is_empty());
    fine("pipelines", &format!("{} in {}", names.len(), catalog.label()))
        .unless(
            !names.is_empty() || has_personal,
            Level::Warning,
            "Create one with: /pipeline add <description>",
        )
        .unless(
            invalid.is_empty(),
            Level::Error,
            &format!("Not valid: {invalid}. `validate` says why."),
        )
}

fn run(project: &Project, summary: &RunSummary) -> Finding {
    let RunSummary { run, pipeline, .. } = summary;
    let finding = fine("run", &format!("{run} of {pipeline} is {}", summary.state_word()));
    match Runs::of(project).open_whole(run) {
        Err(why) => {
            fine("run", &format!("{run} cannot be read")).advising(Level::Error, &why.to_string())
        }
        Ok(_) if summary.status == Some(RunStatus::Busy) => {
            finding.advising(Level::Warning, &format!("Wait for it with `status {run} --wait`."))
        }
        Ok(_) => finding.advising(
            Level::Warning,
            &format!("Go on with `resume {run}`, or cancel it with `resume {run} --abort`."),
        ),
    }
}

pub fn doctor(call: &Call) -> CallResult {
    let project = Project::around_here()?;
    let (skills, runs, bash) =
        (Skills::of(&project), Runs::of(&project).unfinished(), find_program("bash"));
    let agents = listed(preset_names().filter(|name| find_program(name).is_some()), 200);
    let runs_folder = Some(project.state_folder())
        .filter(|folder| folder.exists())
        .unwrap_or(project.root.clone());
    let mut findings = vec![
        fine("version", env!("CARGO_PKG_VERSION")),
        fine("project root", &project.root.to_string_lossy()),
        pipelines(&call.catalog(&project)),
        fine("shell", bash.as_ref().and_then(|bash| bash.to_str()).unwrap_or("sh")).unless(
            bash.is_some(),
            Level::Warning,
            "Install bash. Under sh, a failure inside a pipe goes unnoticed.",
        ),
        fine("agents on PATH", if agents.is_empty() { "none" } else { &agents }).unless(
            !agents.is_empty(),
            Level::Warning,
            "Only `run --agent` needs one, and it also takes a command of your own.",
        ),
        fine(
            "skills",
            &format!("{} {}", count(skills.all().len(), "skill"), listed(skills.all().keys(), 200)),
        )
        .unless(
            skills.find("pipeline").is_some(),
            Level::Warning,
            "No agent has /pipeline here. Install it with `npx skills add`.",
        ),
        writable(
            "stored runs",
            &runs_folder,
            Level::Error,
            "No run can start. Give this user, or the agent's sandbox, write access.",
        ),
        writable(
            "state files",
            &state_file::folder(),
            Level::Warning,
            "They go to .pipeline/runs/ instead. For another folder, set PIPELINE_STATE_DIR.",
        ),
        writable(
            "temporary files",
            &std::env::temp_dir(),
            Level::Warning,
            "A ticket works only inside its project. Set TMPDIR to a writable folder.",
        ),
    ];
    findings.extend(runs.iter().map(|summary| run(&project, summary)));
    findings.extend(runs.is_empty().then(|| fine("runs", "none is unfinished")));
    let is_healthy = findings.iter().all(|finding| finding.level != Level::Error);
    let text = || findings.iter().map(Finding::line).collect::<Vec<_>>().join("\n");
    let screen =
        call.format.pick(text, || to_json(Checkup { healthy: is_healthy, findings: &findings }));
    Ok(Response { screen, status: if is_healthy { Status::Accepted } else { Status::Refused } })
}
