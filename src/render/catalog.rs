//! The screens of `list`, `add` and `delete`.

use serde_json::json;

use super::layout::{cell, table, tree};
use super::{Format, Screen};
use crate::error::Error;
use crate::project::{Listing, Summary};
use crate::text::{one_line, printable};

pub fn list(folder: &str, listing: &Listing, templates: &[Summary], format: Format) -> Screen {
    let text = || {
        let rows = listing.pipelines.iter().map(|found| {
            [cell(&found.name), one_line(&found.description, 160), found.steps.to_string()]
        });
        let mut lines = vec![match listing.pipelines.is_empty() {
            true => Error::NoPipelines { folder: folder.into() }.to_string(),
            false => format!(
                "Available Pipelines ({})\n\n{}",
                cell(folder),
                table(["Pipeline", "Description", "Steps"], rows)
            ),
        }];
        lines.push("\nTemplate pipelines (in templates/workflows/):".into());
        lines.extend(
            templates
                .iter()
                .map(|found| format!("  {} — {}", cell(&found.name), cell(&found.description))),
        );
        lines.extend((!listing.skipped.is_empty()).then(String::new));
        for (file, _) in &listing.skipped {
            lines.push(format!(
                "  {} — (parse error, skipped)",
                cell(file.rsplit('/').next().unwrap_or_default())
            ));
        }
        lines.join("\n")
    };
    let json = || {
        let skipped: Vec<_> = listing
            .skipped
            .iter()
            .map(|(file, error)| json!({ "file": file, "error": error }))
            .collect();
        json!({ "pipelines": listing.pipelines, "templates": templates, "skipped": skipped })
    };
    format.pick(text, json)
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
    let warning = match open_runs {
        0 => "",
        1 => "[Warning] Its unfinished run will be cancelled.\n",
        _ => "[Warning] Its unfinished runs will be cancelled.\n",
    };
    format!(
        "{}\n\n{warning}Delete this pipeline? [Yes/Cancel]",
        tree(&format!("[Pipeline Delete] {}", cell(name)), facts)
    )
}
