//! The published JSON Schema and the checker agree.

use std::collections::BTreeSet;

use serde_json::json;

use super::*;
use crate::definition::read::keys::{PARAM_KEYS, PIPELINE_KEYS, STEP_KEYS};

/// What takes more than one value, or a parser, to find.
const BEYOND_A_SCHEMA: [&str; 12] = [
    "lookalike",
    "template-in-command",
    "duplicate-name",
    "unknown-step",
    "unknown-param",
    "expression",
    "sub-pipeline",
    "prompt-file",
    "no-overlap",
    "output-schema",
    "name-mismatch",
    "missing-description",
];

fn schema() -> Value {
    serde_json::from_str(include_str!("../../../schema/pipeline.schema.json")).unwrap()
}

fn sample() -> Value {
    let first = json!({"name": "first", "description": "d", "run": "ls"});
    json!({"name": "sample", "description": "d", "params": {"p": {}}, "steps": [first]})
}

fn values() -> Vec<Value> {
    let values = json!([
        null, "", " ", "first", "Two Words", "a:b", "a/b", "Auto", "confirm", "CONTINUE", "halt-and-report",
        "stop", "skip", "number", "string", "1h 30m", "{{ run }}", true, 0, 1, 100, 101, 256, 257, 1.5,
        [], ["first"], [["first"]], [{"name": "child", "description": "d", "run": "ls"}], [{"name": "child"}],
        {}, {"type": "string"}, {"a": null}, {"1": "a"}, {"a": ["b"]}, {"a": {"default": 1}},
        "fail", "None", "all", "codex", "-m", ["none"], [null], {"codex": "m"}, {"codex": null}, {"file": "a.md"}, {"file": []}
    ]);
    values.as_array().unwrap().clone()
}

/// Sets each key of the map at `pointer` to each value, and has both judge the file.
fn agree(file: &Value, pointer: &str, keys: &[&str]) {
    let validator = jsonschema::validator_for(&schema()).unwrap();
    let leaf = CALLEE.replace("size: { type: number }", "a: { default: x }");
    let mut verdicts = BTreeSet::new();
    for key in keys.iter().chain(&["x-note", "unheard-of"]) {
        for value in values() {
            let mut file = file.clone();
            file.pointer_mut(pointer).unwrap()[key] = value;
            let text = file.to_string();
            let checked = check(source("sample", text.as_bytes()), &Folder(&[("callee", &leaf)]));
            let found = &checked.files[0].diagnostics;
            let fits = validator.is_valid(&file);
            let agrees = match fits {
                true => found.iter().all(|finding| BEYOND_A_SCHEMA.contains(&finding.code)),
                false => !found.is_empty(),
            };
            assert!(
                agrees,
                "the schema says {fits}, the checker {:?}, of {text}",
                findings(&checked)
            );
            verdicts.insert(fits);
        }
    }
    assert_eq!(verdicts.len(), 2);
}

#[test]
fn on_the_keys_and_each_has_a_description() {
    let schema = schema();
    for (pointer, keys) in [
        ("/properties", &PIPELINE_KEYS[..]),
        ("/definitions/step/properties", &STEP_KEYS),
        ("/definitions/param/properties", &PARAM_KEYS),
    ] {
        let properties = schema.pointer(pointer).unwrap().as_object().unwrap();
        let theirs: BTreeSet<_> = properties.keys().map(String::as_str).collect();
        assert_eq!(theirs, keys.iter().copied().collect());
        assert!(properties.values().all(|property| property["description"].is_string()));
    }
}

#[test]
fn on_the_top_level_and_on_params() {
    agree(&sample(), "", &PIPELINE_KEYS);
    agree(&sample(), "/params/p", &PARAM_KEYS);
}

#[test]
fn on_every_key_of_every_body() {
    let inner = json!([{"name": "inner", "description": "d", "run": "ls"}]);
    for mut step in [
        json!({"prompt": "p"}),
        json!({"skill": "s"}),
        json!({"ask": "q"}),
        json!({"run": "ls"}),
        json!({"steps": inner}),
        json!({"parallel": inner}),
        json!({"pipeline": "callee"}),
        json!({"prompt": "p", "verify": "ls", "when": true, "foreach": "first", "attempts": 2}),
    ] {
        (step["name"], step["description"]) = ("second".into(), "d".into());
        let mut file = sample();
        file["steps"].as_array_mut().unwrap().push(step);
        agree(&file, "/steps/1", &STEP_KEYS);
    }
}

#[test]
fn on_the_templates() {
    let validator = jsonschema::validator_for(&schema()).unwrap();
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/templates/workflows");
    let paths: Vec<_> =
        std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert_eq!(paths.len(), 6);
    for path in paths {
        let bytes = std::fs::read(&path).unwrap();
        let checked =
            check(source(path.file_stem().unwrap().to_str().unwrap(), &bytes), &Folder(&[]));
        assert_eq!(findings(&checked), [""; 0], "{path:?}");
        validator.validate(&yaml_serde::from_slice(&bytes).unwrap()).unwrap();
    }
}
