//! `add`.

use serde::Serialize;

use super::args::Add;
use super::response::CallResult;
use super::start::Loaded;
use super::{Call, read_stdin};
use crate::error::Error;
use crate::limits;
use crate::project::{Catalog, Project, Templates};
use crate::render::layout::cell;
use crate::render::{catalog, diagnostics, to_json};

#[derive(Serialize)]
struct Added<'a> {
    pipeline: &'a str,
    file: &'a str,
    saved: bool,
}

impl Call {
    pub fn add(&self, args: &Add) -> CallResult {
        let project = Project::around_here()?;
        let catalog = if args.personal {
            Catalog::personal(&project).ok_or(Error::NoHome)?
        } else {
            self.catalog(&project)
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
        Ok(self.format.message(&text, to_json(added)).into())
    }
}
