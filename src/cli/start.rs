//! `start`, and `show`, its dry run.

use std::rc::Rc;

use serde::Serialize;

use super::Call;
use super::args::{Invocation, Show, StartRun};
use super::response::{CallResult, Refusal};
use crate::definition::{Arguments, Checked, Mode, ParamProblem, Pipeline};
use crate::drive::{Crew, Driver};
use crate::engine::Grant;
use crate::project::{Project, caller};
use crate::render::layout::Section;
use crate::render::{Depth, announcement, diagnostics, graph, params};
use crate::store::{BoundPipeline, NewRun, Runs};
use crate::text::{brief, shell_word};

/// A valid pipeline as its file is now.
pub struct Loaded {
    pub pipeline: Rc<Pipeline>,
    pub file: String,
    pub checked: Checked,
}

#[derive(Serialize)]
struct Described<'a> {
    pipeline: &'a str,
    file: &'a str,
    params: Vec<params::ParamJson<'a>>,
}

#[derive(Serialize)]
struct Graph<'a> {
    graph: &'a str,
}

impl Loaded {
    fn described(&self) -> Described<'_> {
        Described {
            pipeline: &self.pipeline.name,
            file: &self.file,
            params: params::json(&self.pipeline),
        }
    }

    pub fn of(checked: Checked) -> CallResult<Self> {
        match (checked.pipeline.clone(), checked.files.first()) {
            (Some(pipeline), Some(file)) => Ok(Self { pipeline, file: file.path.clone(), checked }),
            _ => Err(Refusal::invalid(&checked)),
        }
    }

    pub fn refuse(&self, problem: &ParamProblem) -> Refusal {
        Refusal::with_fields(params::refusal(&self.pipeline, problem), self.described())
    }

    pub fn given(&self, words: &[String]) -> CallResult<Arguments> {
        self.pipeline.name_values(words).map_err(|why| self.refuse(&ParamProblem::Invalid(why)))
    }

    pub fn bind(&self, given: &Arguments) -> CallResult<BoundPipeline> {
        let params = self.pipeline.bind(given).map_err(|problem| self.refuse(&problem))?;
        crate::exec::learn_secrets(&params);
        Ok(BoundPipeline { pipeline: self.pipeline.clone(), plan: self.checked.plan(), params })
    }

    pub fn opening(&self, params: &Arguments, mode: Option<Mode>) -> Vec<Section> {
        let (tree, steps) = announcement(&self.pipeline, params, mode, Depth::Overview);
        let name = shell_word(&brief(&self.pipeline.name)).into_owned();
        vec![
            Section::new(&format!("show {name}"), [tree]),
            Section::new(&format!("show {name}"), steps),
            Section::new("", ["\nStarting pipeline...".into()]),
            Section::new(&format!("validate {name}"), diagnostics::warnings(&self.checked)),
        ]
    }
}

impl Call {
    pub fn load(&self, project: &Project, name: &str) -> CallResult<Loaded> {
        let catalog = self.catalog(project);
        Loaded::of(catalog.check(catalog.load(name)?))
    }

    pub fn start(&self, args: &StartRun) -> CallResult {
        let (project, Invocation { name, params }) = (Project::around_here()?, &args.pipeline);
        let loaded = self.load(&project, name)?;
        let edit = loaded.bind(&loaded.given(params)?)?;
        let mode = args.auto.then_some(Mode::Auto).or(args.confirm.then_some(Mode::Confirm));
        let opening = loaded.opening(&edit.params, mode);
        let grant = if self.exec { Grant::Everything } else { Grant::Nothing };
        let (owner, settings) = (caller::identify(), args.settings.over(Default::default()));
        let new = NewRun {
            file: loaded.file,
            bound: edit,
            mode,
            owner,
            settings,
            is_beside_others: args.new,
            has_worktree: false,
        };
        self.drive(Driver::start(&Runs::of(&project), new, grant, Crew::default())?, opening, false)
    }

    pub fn show(&self, args: &Show) -> CallResult {
        let loaded = self.load(&Project::around_here()?, &args.pipeline.name)?;
        let arguments = loaded
            .pipeline
            .bind_some(&loaded.given(&args.pipeline.params)?)
            .map_err(|problem| loaded.refuse(&problem))?;
        crate::exec::learn_secrets(&arguments);
        if args.graph {
            let chart = graph::flowchart(&loaded.pipeline, &arguments);
            return Ok(self.format.pick(|| chart.clone(), || Graph { graph: &chart }).into());
        }
        let (tree, steps) = announcement(&loaded.pipeline, &arguments, None, Depth::DryRun);
        let warnings = diagnostics::warnings(&loaded.checked);
        let gap = (!warnings.is_empty()).then(String::new);
        let lines: Vec<_> = [tree].into_iter().chain(steps).chain(gap).chain(warnings).collect();
        Ok(self.format.message(&lines.join("\n"), loaded.described()).into())
    }
}
