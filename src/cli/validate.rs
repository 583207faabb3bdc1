//! `validate`.

use std::collections::HashSet;
use std::path::Path;

use serde::Serialize;

use super::args::Validate;
use super::response::{CallResult, Response, Status, has_colour};
use super::{Call, read_stdin};
use crate::definition::{Checked, CheckedFile, Severity};
use crate::error::{Error, Result};
use crate::limits;
use crate::project::{Catalog, Project};
use crate::render::layout::cell;
use crate::render::{diagnostics, to_json};
use crate::text::count;

#[derive(Serialize)]
struct Validation {
    files: Vec<serde_json::Value>,
}

/// A file that could not be read, in the shape of one that was checked.
#[derive(Serialize)]
struct Unreadable<'a> {
    file: &'a str,
    valid: bool,
    diagnostics: [Cause<'a>; 1],
}

#[derive(Serialize)]
struct Cause<'a> {
    severity: Severity,
    code: &'static str,
    message: &'a str,
    line: u32,
    column: u32,
}

fn unreadable((file, message): &(String, String)) -> serde_json::Value {
    let cause =
        Cause { severity: Severity::Error, code: "unreadable", message, line: 1, column: 1 };
    to_json(Unreadable { file, valid: false, diagnostics: [cause] })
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

impl Call {
    pub fn validate(&self, args: &Validate) -> CallResult {
        let project = Project::around_here()?;
        let catalog = self.catalog(&project);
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
                        checked
                            .files
                            .into_iter()
                            .filter(|file| seen.insert(file.path.clone()))
                            .map(Ok),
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
            let files =
                files.iter().map(|file| file.as_ref().map_or_else(unreadable, diagnostics::json));
            to_json(Validation { files: files.collect() })
        };
        let is_valid = files.iter().all(|file| file.as_ref().is_ok_and(CheckedFile::is_valid));
        Ok(Response {
            screen: self.format.pick(text, json),
            status: if is_valid { Status::Accepted } else { Status::Refused },
        })
    }
}
