//! What to say when a run cannot start with the params that it was given.

use serde::Serialize;

use super::layout::{Section, cell, fit};
use crate::definition::{Param, ParamProblem, ParamType, Pipeline};
use crate::text::{brief, listed};

fn describe(param: &Param) -> String {
    let facts = [
        Some(
            param
                .default
                .as_ref()
                .map_or("required".into(), |default| format!("default: {}", brief(default))),
        ),
        (!param.choices.is_empty()).then(|| format!("one of {}", listed(&param.choices, 300))),
        (param.kind == ParamType::Number).then(|| "a number".into()),
        (param.kind == ParamType::Boolean).then(|| "true or false".into()),
    ];
    let description =
        param.description.as_ref().map_or(String::new(), |text| format!(" — {}", cell(text)));
    format!(
        "  {}{description} ({})",
        param.name,
        facts.into_iter().flatten().collect::<Vec<_>>().join("; ")
    )
}

pub fn refusal(pipeline: &Pipeline, problem: &ParamProblem) -> String {
    let cause = match problem {
        ParamProblem::Missing(missing) => {
            format!(
                "\"{}\" needs a value for {}.",
                brief(&pipeline.name),
                listed(missing.iter().map(|param| &param.name), 400)
            )
        }
        ParamProblem::Invalid(why) => format!("{why}."),
    };
    if pipeline.params.is_empty() {
        return format!("{cause} Repeat this call without it.");
    }
    let params = fit(vec![Section::new("show", pipeline.params.iter().map(describe))], 5000);
    format!(
        "{cause} Its params:\n{params}\nRepeat this call with key='value' for each that the user gave. Ask for a required one; do not guess."
    )
}

#[derive(Serialize)]
pub struct ParamJson<'a> {
    name: &'a str,
    description: Option<&'a str>,
    default: Option<&'a str>,
    choices: &'a [String],
}

pub fn json(pipeline: &Pipeline) -> Vec<ParamJson<'_>> {
    let params =
        pipeline.params.iter().map(|Param { name, description, default, choices, .. }| ParamJson {
            name,
            description: description.as_deref(),
            default: default.as_deref(),
            choices,
        });
    params.collect()
}
