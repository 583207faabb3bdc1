//! `add`.

use clap::Args;
use serde::Serialize;

use super::response::CallResult;
use super::start::Loaded;
use super::{Call, read_stdin};
use crate::error::Error;
use crate::limits;
use crate::project::{Catalog, Project, Templates};
use crate::render::layout::cell;
use crate::render::{catalog, diagnostics, to_json};

#[derive(Args)]
pub struct Add {
    /// Read the pipeline from standard input
    #[arg(value_name = "-", value_parser = ["-"], hide_possible_values = true, required_unless_present = "template")]
    pub stdin: Option<String>,
    /// Copy a template that `list` names
    #[arg(long, value_name = "NAME", conflicts_with = "stdin")]
    pub template: Option<String>,
    /// The user's words, for the preview's title
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub description: Option<String>,
    /// Write the file
    #[arg(long)]
    pub save: bool,
    /// Save it for every project, in $XDG_CONFIG_HOME/pipeline/workflows/
    #[arg(long)]
    pub personal: bool,
    /// Replace a file of the same name
    #[arg(long)]
    pub force: bool,
}

#[derive(Serialize)]
struct Added<'a> {
    pipeline: &'a str,
    file: &'a str,
    saved: bool,
}

pub fn add(call: &Call, args: &Add) -> CallResult {
    let project = Project::around_here()?;
    let catalog = if args.personal {
        Catalog::personal(&project).ok_or(Error::NoHome)?
    } else {
        call.catalog(&project)
    };
    let source = match &args.template {
        Some(name) => Templates::of(&project).load(name)?,
        None => catalog.draft(read_stdin(limits::FILE_BYTES)?, "<stdin>"),
    };
    let Loaded { pipeline, checked, .. } = Loaded::of(catalog.check(source))?;
    let yaml = checked.files.first().map_or("", |file| &file.text);
    let (path, exists) = catalog.destination(&pipeline.name)?;
    let (name, file) = (cell(&pipeline.name), project.label(&path));
    let text = if args.save {
        catalog.save(
            &path,
            &format!("{yaml}{}", if yaml.ends_with('\n') { "" } else { "\n" }),
            args.force,
        )?;
        format!("[Pipeline Add] Saved {}. Run it with: /pipeline run {name}", cell(&file))
    } else {
        let description = args.description.as_ref().unwrap_or(&pipeline.description);
        catalog::preview(
            description,
            yaml,
            &diagnostics::warnings(&checked),
            &file,
            exists && !args.force,
        )
    };
    let added = Added { pipeline: &pipeline.name, file: &file, saved: args.save };
    Ok(call.format.message(&text, to_json(added)).into())
}
