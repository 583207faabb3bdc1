//! Pipelines to start from: the project's own, then those that ship with the skill.

use super::{Catalog, Project, Summary};
use crate::definition::Source;
use crate::error::{Error, Result};

macro_rules! bundled {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../templates/workflows/", $name, ".yaml")))),*]
    };
}

const BUNDLED: [(&str, &str); 6] =
    bundled!["auto-dev", "deploy", "fix-until-green", "migrate", "release", "review-changes"];

pub struct Templates(Catalog);

fn bundled() -> impl Iterator<Item = Source> {
    BUNDLED.into_iter().map(|(name, text)| Source {
        name: name.into(),
        path: format!("templates/workflows/{name}.yaml"),
        bytes: text.into(),
    })
}

impl Templates {
    pub fn of(project: &Project) -> Self {
        Self(Catalog::of(project, Some(&project.root.join("templates/workflows"))))
    }

    pub(super) fn is_bundled(name: &str) -> bool {
        BUNDLED.iter().any(|(bundled, _)| *bundled == name)
    }

    pub fn list(&self) -> Vec<Summary> {
        let mut templates = self.0.list().pipelines;
        templates.extend(bundled().filter_map(|source| Summary::of(&source).ok()));
        templates.sort_by(|a, b| a.name.cmp(&b.name));
        templates.dedup_by(|a, b| a.name == b.name);
        templates
    }

    pub fn load(&self, name: &str) -> Result<Source> {
        match self.0.load(name) {
            Err(Error::PipelineNotFound { name, .. }) => bundled()
                .find(|source| source.name == name)
                .ok_or_else(|| Error::TemplateNotFound {
                    name,
                    available: self.list().into_iter().map(|t| t.name).collect(),
                }),
            own => own,
        }
    }
}
