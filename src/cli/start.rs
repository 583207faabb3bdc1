//! `start`, and `show`, its dry run.

use std::rc::Rc;

use clap::Args;
use serde::Serialize;

use super::Call;
use super::reply::drive;
use super::response::{CallResult, Refusal};
use super::settings::SettingFlags;
use crate::definition::{Arguments, Checked, Mode, ParamProblem, Pipeline};
use crate::drive::{Crew, Driver};
use crate::engine::Grant;
use crate::project::{Project, caller};
use crate::render::layout::Section;
use crate::render::{Depth, announcement, diagnostics, graph, params};
use crate::store::{BoundPipeline, NewRun, Runs};
use crate::text::{brief, shell_word};

#[derive(Args)]
pub struct Invocation {
    /// The pipeline's file name, without .yaml
    pub name: String,
    /// Its params, by name or in their order
    #[arg(value_name = "KEY=VALUE|VALUE")]
    pub params: Vec<String>,
}

#[derive(Args)]
pub struct Show {
    #[command(flatten)]
    pub pipeline: Invocation,
    /// Print a Mermaid flowchart instead
    #[arg(long)]
    pub graph: bool,
}

#[derive(Args)]
pub struct StartRun {
    #[command(flatten)]
    pub pipeline: Invocation,
    /// Ask no per-step questions; `confirm: true` still asks
    #[arg(long, conflicts_with = "confirm")]
    pub auto: bool,
    /// Ask before each step
    #[arg(long)]
    pub confirm: bool,
    /// Start even if the pipeline has an unfinished run
    #[arg(long)]
    pub new: bool,
    #[command(flatten)]
    pub settings: SettingFlags,
}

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

pub fn load(call: &Call, project: &Project, name: &str) -> CallResult<Loaded> {
    let catalog = call.catalog(project);
    Loaded::of(catalog.check(catalog.load(name)?))
}

pub fn start(call: &Call, args: &StartRun) -> CallResult {
    let (project, Invocation { name, params }) = (Project::around_here()?, &args.pipeline);
    let loaded = load(call, &project, name)?;
    let edit = loaded.bind(&loaded.given(params)?)?;
    let mode = args.auto.then_some(Mode::Auto).or(args.confirm.then_some(Mode::Confirm));
    let opening = loaded.opening(&edit.params, mode);
    let grant = if call.exec { Grant::Everything } else { Grant::Nothing };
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
    drive(call, Driver::start(&Runs::of(&project), new, grant, Crew::default())?, opening, false)
}

pub fn show(call: &Call, args: &Show) -> CallResult {
    let loaded = load(call, &Project::around_here()?, &args.pipeline.name)?;
    let arguments = loaded
        .pipeline
        .bind_some(&loaded.given(&args.pipeline.params)?)
        .map_err(|problem| loaded.refuse(&problem))?;
    crate::exec::learn_secrets(&arguments);
    if args.graph {
        let chart = graph::flowchart(&loaded.pipeline, &arguments);
        return Ok(call.format.pick(|| chart.clone(), || Graph { graph: &chart }).into());
    }
    let (tree, steps) = announcement(&loaded.pipeline, &arguments, None, Depth::DryRun);
    let warnings = diagnostics::warnings(&loaded.checked);
    let gap = (!warnings.is_empty()).then(String::new);
    let lines: Vec<_> = [tree].into_iter().chain(steps).chain(gap).chain(warnings).collect();
    Ok(call.format.message(&lines.join("\n"), loaded.described()).into())
}
