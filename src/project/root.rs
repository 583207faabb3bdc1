//! The folder that a pipeline works in.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::Catalog;
use crate::error::{IoContext, Result};
use crate::sys::files::{create_private_folder, is_mine, is_shared, replace, sync_folder};

#[derive(Clone, Debug)]
pub struct Project {
    pub root: PathBuf,
}

pub fn current_folder() -> Result<PathBuf> {
    std::env::current_dir().doing("find", Path::new("the current folder"))
}

impl Project {
    pub fn around_here() -> Result<Self> {
        let here = current_folder()?;
        // What lies in a folder like `/tmp` says nothing of the folders inside it.
        let is_root = |project: &Self| {
            project.is_marked() && (project.root == here || !is_shared(&project.root))
        };
        let mut projects = here.ancestors().map(|folder| Self { root: folder.into() });
        Ok(projects.find(is_root).unwrap_or(Self { root: here.clone() }))
    }

    fn is_marked(&self) -> bool {
        let holds_other_workflows =
            self.root.ends_with(".github") || self.root.ends_with("templates");
        self.state_folder().is_dir()
            || self.root.join(".git").exists()
            || (!holds_other_workflows && Catalog::of(self, None).has_a_pipeline())
    }

    pub fn state_folder(&self) -> PathBuf {
        self.root.join(".pipeline")
    }

    pub fn runs_folder(&self) -> PathBuf {
        self.root.join(".pipeline/runs")
    }

    /// A clone can bring a symlink with it, and anyone can plant a folder in `/tmp`.
    pub fn check_runs_folder(&self) -> io::Result<()> {
        for folder in [self.state_folder(), self.runs_folder()] {
            match folder.symlink_metadata() {
                Ok(found) if found.is_symlink() => {
                    return Err(io::Error::other(format!("{} is a symlink", self.label(&folder))));
                }
                Ok(found) if !is_mine(&found) && is_shared(&self.root) => {
                    return Err(io::Error::other("it belongs to another user"));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Also mends what `git clean` removed, or a copy lost.
    pub fn create_runs_folder(&self) -> io::Result<()> {
        self.check_runs_folder()?;
        let ignore = self.state_folder().join(".gitignore");
        if !ignore.exists() || !self.runs_folder().exists() {
            // A project that was removed must stay removed.
            fs::metadata(&self.root)?;
            create_private_folder(&self.runs_folder())?;
            let _ = fs::set_permissions(self.state_folder(), Permissions::from_mode(0o700));
            replace(&ignore, b"*\n")?;
            sync_folder(&self.state_folder())?;
            sync_folder(&self.root)?;
        }
        Ok(())
    }

    /// A path as users know it: from the root, if it is inside.
    pub fn label(&self, path: &Path) -> String {
        let path: PathBuf = path.strip_prefix(&self.root).unwrap_or(path).components().collect();
        if path.as_os_str().is_empty() { ".".into() } else { path.to_string_lossy().into() }
    }
}
