//! What is wrong in a pipeline file, where, and what to type instead.

use std::fmt::Write;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use serde::Serialize;

use super::layout::{Section, cell, fit};
use crate::definition::{Checked, CheckedFile, Diagnostic, Severity};
use crate::text::{brief, one_line, printable};

/// How much of a long line is shown on each side of the finding.
const CONTEXT_CHARS: usize = 80;

fn snippet(path: &str, line: &str, diagnostic: &Diagnostic, colour: bool) -> String {
    let Diagnostic { severity, code, message, help, at } = diagnostic;
    let (column, width) =
        ((at.column as usize).saturating_sub(1), (at.width as usize).clamp(1, CONTEXT_CHARS));
    let part = |from: usize, length: usize| {
        printable(&line.chars().skip(from).take(length).collect::<String>()).into_owned()
    };
    let before = part(column.saturating_sub(CONTEXT_CHARS), column.min(CONTEXT_CHARS));
    let (marked, after) = (part(column, width), part(column + width, CONTEXT_CHARS));
    let (span, source) =
        (before.len()..before.len() + marked.len(), [before, marked, after].concat());

    let level = if *severity == Severity::Error { Level::ERROR } else { Level::WARNING };
    let mark = AnnotationKind::Primary.span(span).label(one_line(help, 600));
    let shown = Snippet::source(&source).line_start(at.line as usize).annotation(mark);
    let report = [level.primary_title(cell(message)).id(*code).element(shown)];
    let rendered =
        if colour { Renderer::styled() } else { Renderer::plain() }.term_width(400).render(&report);
    // The place is ours to state, since the line shown may be a part of the line.
    let (title, body) = rendered.split_once('\n').unwrap_or((&rendered, ""));
    let gutter = " ".repeat(at.line.to_string().len());
    format!("{title}\n{gutter}--> {}:{}:{}\n{body}\n", cell(path), at.line, at.column)
}

/// An entry for each finding of this severity, or of any.
pub fn snippets(file: &CheckedFile, only: Option<Severity>, colour: bool) -> Vec<String> {
    let lines: Vec<_> =
        if file.diagnostics.is_empty() { Vec::new() } else { file.text.lines().collect() };
    let wanted = file
        .diagnostics
        .iter()
        .filter(|diagnostic| only.is_none_or(|only| diagnostic.severity == only));
    let line_of = |diagnostic: &Diagnostic| {
        lines.get((diagnostic.at.line as usize).saturating_sub(1)).copied()
    };
    wanted
        .map(|diagnostic| {
            snippet(&file.path, line_of(diagnostic).unwrap_or_default(), diagnostic, colour)
        })
        .collect()
}

fn name_of(checked: &Checked) -> String {
    checked.files.first().map_or(String::new(), |file| brief(&file.name))
}

/// Why a pipeline cannot be used, within the size of a reply.
pub fn refusal(checked: &Checked) -> String {
    let errors = checked.files.iter().flat_map(|file| snippets(file, Some(Severity::Error), false));
    let mut text = fit(vec![Section::new(&format!("validate {}", name_of(checked)), errors)], 5000);
    let _ = write!(text, "\n\"{}\" is not a valid pipeline.", name_of(checked));
    text
}

pub fn warnings(checked: &Checked) -> Vec<String> {
    let lines = checked.files.iter().flat_map(|file| {
        let line = |found: &Diagnostic| {
            format!(
                "[Warning] {}:{}: {}; {}",
                cell(&file.path),
                found.at.line,
                cell(&found.message),
                one_line(&found.help, 100)
            )
        };
        file.diagnostics.iter().map(line)
    });
    lines.collect()
}

#[derive(Serialize)]
pub struct FilesJson<'a> {
    pub files: Vec<FileJson<'a>>,
}

#[derive(Serialize)]
pub struct FileJson<'a> {
    file: &'a str,
    valid: bool,
    diagnostics: Vec<DiagnosticJson<'a>>,
}

#[derive(Serialize)]
struct DiagnosticJson<'a> {
    severity: Severity,
    code: &'a str,
    message: &'a str,
    line: u32,
    column: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    help: Option<&'a str>,
}

pub fn json(file: &CheckedFile) -> FileJson<'_> {
    let diagnostics =
        file.diagnostics.iter().map(|Diagnostic { severity, code, message, help, at }| {
            DiagnosticJson {
                severity: *severity,
                code,
                message,
                line: at.line,
                column: at.column,
                help: Some(help),
            }
        });
    FileJson { file: &file.path, valid: file.is_valid(), diagnostics: diagnostics.collect() }
}

pub fn unreadable<'a>(file: &'a str, message: &'a str) -> FileJson<'a> {
    let finding = DiagnosticJson {
        severity: Severity::Error,
        code: "unreadable",
        message,
        line: 1,
        column: 1,
        help: None,
    };
    FileJson { file, valid: false, diagnostics: vec![finding] }
}
