//! Any bytes are either refused with an error, or a pipeline that its plan gives back.
#![no_main]

use pipeline_helper::definition::{Library, Severity, Plan, Source, check};

const CALLEE: &str = "{name: callee, description: d, params: {p: {}}, steps: [{name: a, run: ls}]}";

struct Folder(Plan);

impl Library for Folder {
    fn source(&self, name: &str) -> Result<Source, String> {
        self.0.source(name)
    }

    fn has_skill(&self, name: &str) -> bool {
        name.len() % 2 == 0
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let source = Source { name: "sample".into(), path: "sample.yaml".into(), bytes: bytes.into() };
    let checked = check(source, &Folder(Plan([("callee".into(), CALLEE.into())].into())));
    let mut diagnostics = checked.files.iter().flat_map(|file| &file.diagnostics);
    assert!(diagnostics.clone().all(|d| d.at.line > 0 && d.at.column > 0 && !d.help.is_empty()));
    assert_eq!(checked.pipeline.is_none(), diagnostics.any(|d| d.severity == Severity::Error));
    if let Some(pipeline) = &checked.pipeline {
        let again = checked.plan().pipeline("sample").unwrap();
        assert_eq!(format!("{:?}", pipeline.steps), format!("{:?}", again.steps));
    }
});
