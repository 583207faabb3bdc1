//! Texts that are built in: `guide`, `schema` and `completions`.

use clap::CommandFactory;
use clap::ValueEnum;
use serde::Serialize;

use super::Call;
use super::args::CommandLine;
use super::response::CallResult;
use crate::project::{Project, Skills};
use crate::render::Screen;
use crate::text::{brief, listed, one_line};

#[derive(Clone, Copy, ValueEnum)]
pub enum Topic {
    List,
    Run,
    Resume,
    Add,
    Delete,
}

/// Past this many skills, their names alone must do.
const DESCRIBED_SKILLS: usize = 60;

#[derive(Serialize)]
struct Text<'a> {
    text: &'a str,
}

fn installed_skills(project: &Project) -> String {
    let skills = Skills::of(project);
    let others: Vec<_> = skills.all().iter().filter(|(name, _)| *name != "pipeline").collect();
    let described = others
        .iter()
        .map(|(name, skill)| format!("- {}: {}", brief(name), one_line(&skill.description, 120)));
    let list = match others.len() {
        0 => "None. Use `prompt` and `run` steps.".into(),
        1..=DESCRIBED_SKILLS => described.collect::<Vec<_>>().join("\n"),
        _ => listed(others.iter().map(|(name, _)| name), 16_000),
    };
    format!("\n## Installed skills\n{list}\n")
}

pub fn schema() -> CallResult {
    Ok(Screen::Text(include_str!("../../schema/pipeline.schema.json").into()).into())
}

pub fn guide(call: &Call, topic: Topic) -> CallResult {
    let text = match topic {
        Topic::List => include_str!("../../commands/list.md").into(),
        Topic::Run => include_str!("../../commands/run.md").into(),
        Topic::Resume => include_str!("../../commands/resume.md").into(),
        Topic::Add => {
            [include_str!("../../commands/add.md"), &installed_skills(&Project::around_here()?)]
                .concat()
        }
        Topic::Delete => include_str!("../../commands/delete.md").into(),
    };
    Ok(call.format.pick(|| String::clone(&text), || Text { text: &text }).into())
}

pub fn completions(call: &Call, shell: clap_complete::Shell) -> CallResult {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut CommandLine::command(), "pipeline-helper", &mut script);
    let script = String::from_utf8_lossy(&script);
    Ok(call.format.pick(|| script.to_string(), || Text { text: &script }).into())
}
