//! How a ticket finds its project from any folder: a symlink to the root, named by the run's id.
//!
//! The links are in this user's private `$TMPDIR/pipeline-helper-UID`. A run never fails for want of one.

use std::fs;
use std::io;
use std::path::PathBuf;

use super::is_run_id;
use crate::project::Project;
use crate::sys::files::{self, create_private_folder, is_private, names_in};
use crate::sys::log::OrLog;

fn folder() -> PathBuf {
    std::env::temp_dir().join(format!("pipeline-helper-{}", files::user_id()))
}

/// None if somebody else could have planted it.
fn link(run: &str) -> Option<PathBuf> {
    let folder = folder();
    is_private(&folder).then(|| folder.join(run))
}

/// The project in which the run was last changed.
pub(super) fn follow(run: &str) -> Option<Project> {
    Some(Project { root: fs::read_link(link(run)?).ok()? })
}

pub(super) fn leads_to(run: &str, project: &Project) -> bool {
    follow(run).is_some_and(|found| found.root == project.root)
}

pub(super) fn put_up(run: &str, project: &Project) {
    if leads_to(run, project) {
        return;
    }
    let put_up = || {
        create_private_folder(&folder())?;
        let link = link(run).ok_or(io::ErrorKind::PermissionDenied)?;
        files::remove(&link)?;
        files::symlink(&project.root, &link)
    };
    put_up().or_log("note where the run is");
}

pub(super) fn take_down(run: &str) {
    if let Some(link) = link(run) {
        files::remove(&link).or_log("remove the note of where a run is");
    }
}

/// Takes down those of runs that are gone, in any project.
pub(super) fn sweep() {
    for run in names_in(&folder()).filter(|name| is_run_id(name)) {
        if follow(&run).is_some_and(|project| !project.runs_folder().join(&run).exists()) {
            take_down(&run);
        }
    }
}
