//! Reads the top level of a pipeline file.

use std::rc::Rc;

use super::keys::MapKind;
use super::reader::Reader;
use super::step::Context;
use crate::definition::library::Loaded;
use crate::definition::{Diagnostic, Mode, Pipeline, Severity};
use crate::text::brief;
use crate::yaml::{Document, Node};

impl Reader<'_, '_> {
    pub fn read(mut self, document: Document) -> (Loaded, Vec<Diagnostic>) {
        let errors = document.errors.into_iter().map(|p| (Severity::Error, p));
        let warnings = document.warnings.into_iter().map(|p| (Severity::Warning, p));
        for (severity, problem) in errors.chain(warnings) {
            self.record(Diagnostic::from_yaml(severity, problem));
        }
        let pipeline = self.pipeline(&document.root).filter(|_| self.errors.is_empty());
        let mut diagnostics = Vec::<Diagnostic>::new();
        for diagnostic in self.errors.into_iter().chain(self.warnings) {
            if !diagnostics.iter().any(|earlier| earlier.covers(&diagnostic)) {
                diagnostics.push(diagnostic);
            }
        }
        (pipeline.map(|pipeline| (Rc::new(pipeline), self.size)), diagnostics)
    }

    fn pipeline(&mut self, root: &Node) -> Option<Pipeline> {
        if root.entries().is_none() {
            let help = "a pipeline is a map with `name`, `description` and `steps`";
            return self.reject(root, "this file holds no pipeline", help);
        }
        self.check_keys(root, MapKind::Pipeline);
        self.check_name(root);
        if let Some(version) = root.get("version") {
            self.scalar(version, "version");
        }
        let description = self.require(root, "description", "add one line that says what it does");
        let description = description.and_then(|node| self.text(node, "description"));
        let mode = self.choice(root, "mode", &[Mode::Confirm, Mode::Auto].map(|m| (m.word(), m)));
        let error = self.error_mode(root);
        self.read_params(root);

        self.names.survey(root, None);
        let steps = self.require(root, "steps", "add a list of at least one step");
        let steps = steps.map(|node| self.sequence(node, "steps", &Context::default()));
        let finally = root.get("finally").filter(|node| node.list().is_none_or(|l| !l.is_empty()));
        let finally = finally.map(|node| self.sequence(node, "finally", &Context::finally()));
        let names = std::mem::take(&mut self.names);
        Some(Pipeline {
            name: self.file_name.into(),
            description: description?.into(),
            mode: mode.unwrap_or(Mode::Confirm),
            error,
            params: std::mem::take(&mut self.params),
            steps: steps?,
            finally: finally.unwrap_or_default(),
            paths: names.paths,
            feeders: names.feeders,
            reads: names.reads,
            positions: Default::default(),
            rechecks: Default::default(),
        })
    }

    fn check_name(&mut self, root: &Node) {
        let file_name = brief(self.file_name);
        let Some(node) = self.require(root, "name", &format!("add `name: {file_name}`")) else {
            return;
        };
        if let Some(name) = self.name(node).filter(|name| *name != self.file_name) {
            let message = format!("`name` is `{}`, but the file is `{file_name}`", brief(name));
            self.warn(
                "name-mismatch",
                node.at,
                &message,
                "it runs by the file's name; make them agree",
            );
        }
    }
}
