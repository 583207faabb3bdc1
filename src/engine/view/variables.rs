//! What a step's commands are given: variables, a folder and standard input.

use super::values::Values;
use crate::definition::Body;
use crate::engine::record::output::LOST;
use crate::engine::walk::place::List;
use crate::engine::{Blob, View};
use crate::expr::to_text;
use crate::limits;
use crate::secrets::is_secret_name;

/// What every process of the run gets.
pub(crate) fn run_variables(view: View) -> Vec<(String, String)> {
    vec![
        ("PIPELINE_RUN".into(), view.state.start.run.clone()),
        ("PIPELINE_SCRATCH".into(), view.store.scratch()),
    ]
}

impl<'a> View<'a> {
    /// The params, and each `env` or `with` that may be secret and can be filled in by now.
    /// A step's output may repeat one, and is shown long after that step.
    pub fn variables_with_secrets(self) -> Vec<(String, String)> {
        let mut variables = Vec::from_iter(self.state.start.params.clone());
        let mut lists = vec![List::top(self.pipeline)];
        while let Some(list) = lists.pop() {
            for place in list.places_to_end(0) {
                let passed = match &place.step.body {
                    Body::Pipeline { with, .. } => with.as_slice(),
                    _ => &[],
                };
                for (name, template) in place.step.modifiers.env.iter().chain(passed) {
                    if (is_secret_name(name) || template.expressions().next().is_none())
                        && let Ok(value) = self.values(&place).text(template)
                    {
                        variables.push((name.clone(), value));
                    }
                }
                if place.step.body.is_group() {
                    lists.push(place.children());
                }
            }
        }
        variables
    }
}

impl Values<'_> {
    pub fn environment(&self) -> Result<Vec<(String, String)>, String> {
        let mut env = run_variables(self.view);
        for param in &self.place.list.file.params {
            env.push((param.variable(), self.argument(param).map_err(|why| why.to_string())?));
        }
        if let Some(item) = self.item() {
            env.push(("ITEM".into(), to_text(item?)));
        }
        for (name, template) in &self.place.step.modifiers.env {
            env.push((
                name.clone(),
                self.variable(template).map_err(|why| format!("env.{name}: {why}"))?,
            ));
        }
        match env
            .iter()
            .find(|(_, value)| value.len() > limits::VARIABLE_BYTES || value.contains('\0'))
        {
            Some((name, _)) => Err(format!(
                "${name} has a NUL byte or is past the limit of {} bytes; pass it on stdin with `input`",
                limits::VARIABLE_BYTES
            )),
            None => Ok(env),
        }
    }

    /// The nearest `cwd`, with the values of the step that states it.
    pub fn folder(&self) -> Result<Option<String>, String> {
        let stated = self
            .place
            .lineage()
            .find_map(|level| Some((level, level.step.modifiers.cwd.as_ref()?)));
        let Some((level, cwd)) = stated.filter(|(level, _)| !level.is_loop()) else {
            return Ok(None);
        };
        match self.view.values(level).text(cwd) {
            Ok(folder) if folder.trim().is_empty() => Err("cwd: it is empty".into()),
            Ok(folder) => Ok(Some(folder)),
            Err(why) => Err(format!("cwd: {why}")),
        }
    }

    pub fn inputs(&self) -> Result<Vec<Blob>, String> {
        let blobs = self.place.step.modifiers.inputs.iter().map(|name| match self.output(name) {
            Ok(output) if output.blob.is_lost(self.view.store) => {
                Err(format!("input: the output of `{name}` {LOST}"))
            }
            Ok(output) => Ok(output.blob.clone()),
            Err(why) => Err(format!("input: {why}")),
        });
        blobs.collect()
    }
}
