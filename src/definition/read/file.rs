//! Reads the top level of a pipeline file.

use std::rc::Rc;

use super::keys::MapKind;
use super::reader::Reader;
use super::step::Context;
use super::{body, keys, params};
use crate::definition::library::Usable;
use crate::definition::{Diagnostic, Mode, Pipeline, Severity};
use crate::text::brief;
use crate::yaml::{Document, Node};

pub fn read(mut reader: Reader, document: Document) -> (Usable, Vec<Diagnostic>) {
    let errors = document.errors.into_iter().map(|p| (Severity::Error, p));
    let warnings = document.warnings.into_iter().map(|p| (Severity::Warning, p));
    for (severity, problem) in errors.chain(warnings) {
        reader.record(Diagnostic::from_yaml(severity, problem));
    }
    let pipeline = pipeline(&mut reader, &document.root);
    let usable = if reader.has_errors() {
        None
    } else {
        pipeline.map(|pipeline| (Rc::new(pipeline), reader.size))
    };
    (usable, reader.into_findings())
}

fn pipeline(reader: &mut Reader, root: &Node) -> Option<Pipeline> {
    if root.entries().is_none() {
        let help = "a pipeline is a map with `name`, `description` and `steps`";
        return reader.reject(root, "this file holds no pipeline", help);
    }
    keys::check(reader, root, MapKind::Pipeline);
    check_name(reader, root);
    if let Some(version) = root.get("version") {
        reader.scalar(version, "version");
    }
    let description = reader.require(root, "description", "add one line that says what it does");
    let description = description.and_then(|node| reader.text(node, "description"));
    let mode = reader.choice(root, "mode", &[Mode::Confirm, Mode::Auto].map(|m| (m.word(), m)));
    let error = reader.error_mode(root);
    params::read(reader, root);

    reader.names.survey(root, None);
    let steps = reader.require(root, "steps", "add a list of at least one step");
    let steps = steps.map(|node| body::sequence(reader, node, "steps", &Context::default()));
    let finally = root.get("finally").filter(|node| node.list().is_none_or(|l| !l.is_empty()));
    let finally = finally.map(|node| body::sequence(reader, node, "finally", &Context::finally()));
    let names = std::mem::take(&mut reader.names);
    Some(Pipeline {
        name: reader.file_name.into(),
        description: description?.into(),
        mode: mode.unwrap_or(Mode::Confirm),
        error,
        params: std::mem::take(&mut reader.params),
        steps: steps?,
        finally: finally.unwrap_or_default(),
        paths: names.paths,
        feeders: names.feeders,
        reads: names.reads,
        positions: Default::default(),
        rechecks: Default::default(),
    })
}

fn check_name(reader: &mut Reader, root: &Node) {
    let file_name = brief(reader.file_name);
    let Some(node) = reader.require(root, "name", &format!("add `name: {file_name}`")) else {
        return;
    };
    if let Some(name) = reader.name(node).filter(|name| *name != reader.file_name) {
        let message = format!("`name` is `{}`, but the file is `{file_name}`", brief(name));
        reader.warn(
            "name-mismatch",
            node.at,
            &message,
            "it runs by the file's name; make them agree",
        );
    }
}
