//! The folder that a pipeline works in.

use std::path::{Path, PathBuf};

use super::Catalog;
use crate::error::{IoContext, Result};
use crate::sys::files::is_shared;

pub const RUNS_FOLDER: &str = ".pipeline/runs";

#[derive(Clone, Debug)]
pub struct Project {
    pub root: PathBuf,
}

pub fn current_folder() -> Result<PathBuf> {
    std::env::current_dir().doing("find", Path::new("the current folder"))
}

impl Project {
    pub fn around_here() -> Result<Self> {
        Ok(Self::around(&current_folder()?))
    }

    pub fn around(here: &Path) -> Self {
        // What lies in a folder like `/tmp` says nothing of the folders inside it.
        let is_root = |project: &Self| {
            project.is_marked() && (project.root == here || !is_shared(&project.root))
        };
        let mut projects = here.ancestors().map(|folder| Self { root: folder.into() });
        projects.find(is_root).unwrap_or(Self { root: here.into() })
    }

    fn is_marked(&self) -> bool {
        // Its `.git` is only a decoy.
        if self.root.ends_with(RUNS_FOLDER) {
            return false;
        }
        let holds_other_workflows =
            self.root.ends_with(".github") || self.root.ends_with("templates");
        self.state_folder().is_dir()
            || self.root.join(".git").exists()
            || (!holds_other_workflows && Catalog::of(self, None).has_a_pipeline())
    }

    /// `.pipeline`, in which the project may keep files of its own.
    pub fn state_folder(&self) -> PathBuf {
        self.root.join(".pipeline")
    }

    pub fn runs_folder(&self) -> PathBuf {
        self.root.join(RUNS_FOLDER)
    }

    /// A path as users know it: from the root, if it is inside.
    pub fn label(&self, path: &Path) -> String {
        let path: PathBuf = path.strip_prefix(&self.root).unwrap_or(path).components().collect();
        if path.as_os_str().is_empty() { ".".into() } else { path.to_string_lossy().into() }
    }
}
