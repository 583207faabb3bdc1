//! The screens of `list`, `add` and `delete`.

use serde::Serialize;

use super::layout::{cell, table, tree};
use super::{Format, Screen, to_json};
use crate::error::Error;
use crate::project::{FolderListing, Skipped, Summary};
use crate::store::RunSummary;
use crate::text::{one_line, printable};

/// All that `list` shows.
pub struct Overview {
    pub own: FolderListing,
    pub personal: FolderListing,
    pub templates: Vec<Summary>,
    pub unfinished: Vec<RunSummary>,
}

#[derive(Serialize)]
struct OverviewJson<'a> {
    pipelines: Vec<PipelineJson<'a>>,
    personal: Vec<PipelineJson<'a>>,
    templates: &'a [Summary],
    skipped: Vec<&'a Skipped>,
}

#[derive(Serialize)]
struct PipelineJson<'a> {
    #[serde(flatten)]
    summary: &'a Summary,
    /// The ids of its unfinished runs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    unfinished: Vec<&'a str>,
}

impl Overview {
    pub fn screen(&self, format: Format) -> Screen {
        format.pick(|| self.text(), || to_json(self.json()))
    }

    fn runs_of(&self, pipeline: &Summary) -> Vec<&RunSummary> {
        self.unfinished.iter().filter(|run| run.file == pipeline.file).collect()
    }

    fn skipped(&self) -> Vec<&Skipped> {
        self.own.skipped.iter().chain(&self.personal.skipped).collect()
    }

    fn description(&self, pipeline: &Summary) -> String {
        let description = one_line(&pipeline.description, 160);
        match self.runs_of(pipeline)[..] {
            [] => description,
            [run] => format!("{description} [run {} is {}]", run.run, run.state_word()),
            ref runs => format!("{description} [{} runs are unfinished]", runs.len()),
        }
    }

    fn section(&self, title: &str, listing: &FolderListing) -> String {
        let row =
            |found: &Summary| [cell(&found.name), self.description(found), found.steps.to_string()];
        let table = table(["Pipeline", "Description", "Steps"], listing.pipelines.iter().map(row));
        format!("{title} ({})\n\n{table}", cell(&listing.folder))
    }

    fn text(&self) -> String {
        let mut lines = vec![if self.own.pipelines.is_empty() {
            Error::NoPipelines { folder: self.own.folder.clone() }.to_string()
        } else {
            self.section("Available Pipelines", &self.own)
        }];
        if !self.personal.pipelines.is_empty() {
            lines.push(self.section("\nPersonal Pipelines", &self.personal));
        }
        lines.push("\nTemplate pipelines (in templates/workflows/):".into());
        for template in &self.templates {
            lines.push(format!("  {} — {}", cell(&template.name), cell(&template.description)));
        }
        if !self.skipped().is_empty() {
            lines.push(String::new());
        }
        for Skipped { file, .. } in self.skipped() {
            let name = file.rsplit('/').next().unwrap_or_default();
            lines.push(format!("  {} — (parse error, skipped)", cell(name)));
        }
        lines.join("\n")
    }

    fn json(&self) -> OverviewJson<'_> {
        let pipeline = |summary| PipelineJson {
            summary,
            unfinished: self.runs_of(summary).iter().map(|run| run.run.as_str()).collect(),
        };
        OverviewJson {
            pipelines: self.own.pipelines.iter().map(pipeline).collect(),
            personal: self.personal.pipelines.iter().map(pipeline).collect(),
            templates: &self.templates,
            skipped: self.skipped(),
        }
    }
}

pub fn preview(
    description: &str,
    yaml: &str,
    warnings: &[String],
    file: &str,
    exists: bool,
) -> String {
    let yaml: Vec<_> = yaml.trim_end().lines().map(printable).collect();
    let title =
        format!("[Pipeline Add] Generated pipeline from: \"{}\"", one_line(description, 2000));
    let mut lines =
        vec![format!("{title}\n\n--- Preview ---\n{}\n--- End Preview ---\n", yaml.join("\n"))];
    lines.extend_from_slice(warnings);
    lines.extend(
        exists.then(|| format!("[Warning] {} exists. Only --force replaces it.", cell(file))),
    );
    lines.push(format!("Save to {}? [Yes/Edit/Cancel]", cell(file)));
    lines.join("\n")
}

/// `summary` is an error for a file that does not parse, which can be deleted all the same.
pub fn delete_question(
    name: &str,
    file: &str,
    summary: Result<Summary, String>,
    open_runs: usize,
) -> String {
    let (description, steps) = match summary {
        Ok(summary) => (cell(&summary.description), summary.steps.to_string()),
        Err(_) => ("(parse error)".into(), "?".into()),
    };
    let facts = [
        format!("File: {}", cell(file)),
        format!("Description: {description}"),
        format!("Steps: {steps}"),
    ];
    let cleanup = "Any `finally` steps run only if you call `resume --abort` first.";
    let warning = match open_runs {
        0 => String::new(),
        1 => format!("[Warning] Its unfinished run will be cancelled. {cleanup}\n"),
        _ => format!("[Warning] Its unfinished runs will be cancelled. {cleanup}\n"),
    };
    format!(
        "{}\n\n{warning}Delete this pipeline? [Yes/Cancel]",
        tree(&format!("[Pipeline Delete] {}", cell(name)), facts)
    )
}
