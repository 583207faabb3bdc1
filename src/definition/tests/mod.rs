//! The checker, without files. In a bad input, `‸` stands just before what each finding points at.

mod diagnostics;
mod habits;
mod keys;
mod limits;
mod rules;
mod saved;
mod schema;
mod shapes;

use std::rc::Rc;

use serde_json::Value;

use super::*;
use crate::expr::Template;

/// Pipelines that may be called, and prompts' files. Every skill is installed but `absent`.
struct Folder<'a>(&'a [(&'a str, &'a str)]);

impl Library for Folder<'_> {
    fn source(&self, name: &str) -> Result<Source, String> {
        let (_, text) = self.0.iter().find(|(other, _)| *other == name).ok_or("no such file")?;
        Ok(source(name, text.as_bytes()))
    }

    fn has_skill(&self, name: &str) -> bool {
        name != "absent"
    }

    fn prompt_file(&self, path: &str) -> Result<Vec<u8>, String> {
        self.source(path).map(|source| source.bytes)
    }
}

const CALLEE: &str = "\
name: callee
description: d
params: { size: { type: number }, label: { default: x } }
steps: [{ name: only, description: d, run: ls }]
";

const FILES: [(&str, &str); 5] = [
    ("callee", CALLEE),
    (
        "checks",
        "name: checks\ndescription: d\nsteps: [{ name: a, description: d, run: ls, recheck: true }]",
    ),
    ("tag.md", "Tag {{ params.version }}\r\n"),
    ("slip.md", "Tag {{ params.verison }}"),
    ("blank.md", "\n"),
];

fn source(name: &str, bytes: &[u8]) -> Source {
    Source { name: name.into(), path: format!("{name}.yaml"), bytes: bytes.into() }
}

fn checked(bytes: impl AsRef<[u8]>) -> Checked {
    check(source("sample", bytes.as_ref()), &Folder(&FILES))
}

fn worded(diagnostic: &Diagnostic) -> String {
    let Diagnostic { severity, code, message, help, .. } = diagnostic;
    format!("{}[{code}] {message}: {help}", format!("{severity:?}").to_lowercase())
}

fn findings(checked: &Checked) -> Vec<String> {
    checked.files.iter().flat_map(|file| &file.diagnostics).map(worded).collect()
}

/// The pipeline of a file that has not even a warning.
#[track_caller]
fn clean(bytes: impl AsRef<[u8]>) -> Rc<Pipeline> {
    let checked = checked(&bytes);
    assert_eq!(findings(&checked), [""; 0], "in\n{}", String::from_utf8_lossy(bytes.as_ref()));
    checked.pipeline.unwrap()
}

/// A whole file around `steps`, which may refer to the step `first` and to three params.
fn file(steps: &str) -> String {
    format!(
        "name: sample
description: d
params:
  version:
  channel: {{ default: beta, choices: [beta, stable] }}
  dry: {{ default: false, type: boolean }}
steps:
- {{ name: first, description: d, run: ls }}
{steps}
"
    )
}

/// A whole file whose second step, `second`, has these lines.
fn step(lines: &str) -> String {
    file(&format!("- name: second\n  description: d\n  {}", lines.replace('\n', "\n  ")))
}

/// Asserts that there is one finding at each `‸` and no other. In a wording, `*` is any text.
#[track_caller]
fn finds(marked: &str, wordings: &[&str]) {
    let marks = marked.lines().zip(1..).flat_map(|(text, line)| {
        let columns = text.chars().zip(1..).filter(|(c, _)| *c == '‸').zip(0..);
        columns.map(move |((_, column), marks_before)| (line, column - marks_before))
    });
    let checked = checked(marked.replace('‸', ""));
    let found = findings(&checked);
    let places = checked.files[0].diagnostics.iter().map(|found| (found.at.line, found.at.column));
    assert_eq!(places.collect::<Vec<_>>(), marks.collect::<Vec<_>>(), "{found:#?} in\n{marked}");
    assert_eq!(found.len(), wordings.len(), "{found:#?}");
    for (finding, wording) in found.iter().zip(wordings) {
        let mut parts = wording.split('*');
        let rest = finding.strip_prefix(parts.next().unwrap());
        let rest = parts.fold(rest, |rest, part| Some(rest?.split_once(part)?.1));
        assert!(rest.is_some(), "expected {wording}\n   found {finding}");
    }
    let has_error = wordings.iter().any(|wording| wording.starts_with("error"));
    assert_eq!(checked.pipeline.is_none(), has_error);
}

/// A test for each row: a bad input, then the wording of its findings.
macro_rules! cases {
    ($($name:ident: $marked:expr => $($wording:literal),+;)*) => {
        $(#[test]
        fn $name() {
            finds(&$marked, &[$($wording),+]);
        })*
    };
}
use cases;
