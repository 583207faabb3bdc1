//! The little that stored runs need to know of the repository around their project.

use std::fs;

use std::path::{Path, PathBuf};

use super::git::Git;
use crate::error::Result;
use crate::project::Project;
use crate::sys::files::is_mine;

pub struct GitFolders {
    project_root: PathBuf,
    /// Git's files for this worktree alone.
    own_folder: PathBuf,
    /// The `.git` that all of its worktrees share.
    common_folder: PathBuf,
}

/// In a worktree or a submodule, `.git` is a file that names the real folder.
fn own_folder(dot_git: PathBuf) -> Option<PathBuf> {
    if dot_git.metadata().ok()?.is_dir() {
        return Some(dot_git);
    }
    let link = fs::read_to_string(&dot_git).ok()?;
    Some(dot_git.with_file_name("").join(link.strip_prefix("gitdir:")?.trim()))
}

impl GitFolders {
    /// Found without starting git.
    pub fn around(project: &Project) -> Option<Self> {
        let candidates = project.root.ancestors().map(|folder| folder.join(".git"));
        let own_folder =
            candidates.filter_map(own_folder).find(|folder| folder.join("HEAD").exists())?;
        let common_folder = match fs::read_to_string(own_folder.join("commondir")) {
            Ok(common) => own_folder.join(common.trim()),
            Err(_) => own_folder.clone(),
        };
        Some(Self { project_root: project.root.clone(), own_folder, common_folder })
    }

    pub fn own_folder(&self) -> &Path {
        &self.own_folder
    }

    /// Where ignore rules go that are in no commit. None in another user's repository.
    pub fn exclude_file(&self) -> Option<PathBuf> {
        let is_own = is_mine(&self.common_folder.metadata().ok()?);
        is_own.then(|| self.common_folder.join("info/exclude"))
    }

    /// Whether git tracks any file at or under this path from the project's root.
    pub fn tracks(&self, path: &Path) -> Result<bool> {
        let git = Git::at("git".as_ref(), &self.project_root, "ls-files").unconfined();
        let pattern = format!(":(icase){}", path.display());
        Ok(!git.args(["--recurse-submodules", "--", &pattern]).output()?.is_empty())
    }
}
