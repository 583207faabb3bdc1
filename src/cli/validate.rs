//! `validate`.

use std::collections::HashSet;
use std::path::Path;

use clap::Args;

use super::response::{CallResult, Response, Status};
use super::{Call, read_stdin};
use crate::definition::{Checked, CheckedFile, Severity};
use crate::drive::terminal::has_colour;
use crate::error::{Error, Result};
use crate::limits;
use crate::project::{Catalog, Project};
use crate::render::diagnostics;
use crate::render::layout::cell;
use crate::text::count;

#[derive(Args)]
pub struct Validate {
    /// Names or files; - is standard input [default: every pipeline]
    #[arg(value_name = "NAME|FILE|-")]
    pub targets: Vec<String>,
    /// Treat warnings as errors
    #[arg(long)]
    pub strict: bool,
}

fn check(project: &Project, catalog: &Catalog, target: &str) -> Result<Checked> {
    let path = Path::new(target);
    if target == "-" {
        Ok(catalog.check(catalog.draft(read_stdin(limits::FILE_BYTES)?, "<stdin>")))
    } else if target.contains('/') || (path.extension().is_some() && path.is_file()) {
        let path = std::path::absolute(path).unwrap_or_default();
        let catalog = Catalog::around(project, &path);
        Ok(catalog.check(catalog.read(&path)?))
    } else {
        Ok(catalog.check(catalog.load(target)?))
    }
}

fn report(file: &CheckedFile) -> String {
    let tally =
        |severity| file.diagnostics.iter().filter(|found| found.severity == severity).count();
    let verdict = match (tally(Severity::Error), tally(Severity::Warning)) {
        (0, 0) => "valid".into(),
        (0, warnings) => format!("valid, with {}", count(warnings, "warning")),
        (errors, _) => count(errors, "error"),
    };
    let mut lines = diagnostics::snippets(file, None, has_colour());
    lines.push(format!(
        "{} {} — {verdict}",
        if file.is_valid() { '✓' } else { '✗' },
        cell(&file.path)
    ));
    lines.join("\n")
}

pub fn validate(call: &Call, args: &Validate) -> CallResult {
    let project = Project::around_here()?;
    let catalog = call.catalog(&project);
    let results: Vec<_> = match args.targets.as_slice() {
        [] => catalog
            .names()
            .into_iter()
            .map(|name| (catalog.load(&name).map(|source| catalog.check(source)), name))
            .collect(),
        targets => targets
            .iter()
            .map(|target| (check(&project, &catalog, target), target.clone()))
            .collect(),
    };
    if results.is_empty() {
        return Err(Error::NoPipelines { folder: catalog.label() }.into());
    }
    let (mut files, mut seen) = (Vec::new(), HashSet::new());
    for (result, target) in results {
        match result {
            Ok(mut checked) => {
                if args.strict {
                    checked.make_warnings_errors();
                }
                files.extend(
                    checked.files.into_iter().filter(|file| seen.insert(file.path.clone())).map(Ok),
                );
            }
            Err(error) => files.push(Err((target, error.to_string()))),
        }
    }
    let text = || {
        let reports = files.iter().map(|file| {
            file.as_ref()
                .map_or_else(|(target, error)| format!("✗ {} — {error}", cell(target)), report)
        });
        reports.collect::<Vec<_>>().join("\n")
    };
    let json = || {
        let files = files.iter().map(|file| match file {
            Ok(file) => diagnostics::json(file),
            Err((target, error)) => diagnostics::unreadable(target, error),
        });
        diagnostics::FilesJson { files: files.collect() }
    };
    let is_valid = files.iter().all(|file| file.as_ref().is_ok_and(CheckedFile::is_valid));
    Ok(Response {
        screen: call.format.pick(text, json),
        status: if is_valid { Status::Accepted } else { Status::Refused },
    })
}
