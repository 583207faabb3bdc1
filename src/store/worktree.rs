//! A run and its worktree. The run is stored in the project that it was started from, and the worktree links to it.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::folder::Folder;
use crate::checkout::GitFolders;
use crate::checkout::worktree;
use crate::engine::Worktree;
use crate::error::{IoContext, Result};
use crate::project::{Project, RUNS_FOLDER, current_folder};
use crate::sys::files;
use crate::sys::log::OrLog;

/// Among git's own files for the worktree, where no commit or `git clean` reaches, and which go with it.
fn link(in_worktree: &Project) -> Option<PathBuf> {
    Some(GitFolders::around(in_worktree)?.own_folder().join("pipeline-run"))
}

pub(super) fn add(run: &Folder) -> Result<Worktree> {
    let added = worktree::add(&run.project.root, &run.id)?;
    let link = link(&Project { root: added.top.clone().into() });
    let linked = link
        .ok_or(io::ErrorKind::NotFound.into())
        .and_then(|link| files::symlink(&run.path, &link));
    if linked.is_err() {
        remove_if_unused(run, &added).or_log("remove the worktree");
    }
    linked.doing("link the run to", Path::new(&added.top))?;
    Ok(added)
}

/// The run for which this checkout was made. None once it has runs of its own, which then come first.
pub(super) fn run_of(here: &Project) -> Option<Folder> {
    if here.runs_folder().exists() {
        return None;
    }
    let path = fs::read_link(link(here)?).ok()?;
    let root = path.ancestors().nth(Path::new(RUNS_FOLDER).iter().count() + 1)?;
    let run = Folder::of(&Project { root: root.into() }, path.file_name()?.to_str()?);
    run.journal().exists().then_some(run)
}

/// The caller's shell would be left in a folder that is gone, so standing in a worktree is a use too.
pub(super) fn remove_if_unused(run: &Folder, made: &Worktree) -> Result<()> {
    if current_folder()?.starts_with(&made.top) || worktree::holds_work(made)? {
        return Ok(());
    }
    worktree::remove(&run.project.root, made)
}
