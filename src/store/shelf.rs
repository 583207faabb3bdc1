//! This user's private folder of spares, `$TMPDIR/pipeline-helper-UID`, with a place for each project.

use std::cmp::Reverse;
use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::folder::JOURNAL;
use super::is_run_id;
use crate::project::Project;
use crate::sys::files::{create_private_folder, is_mine, names_in};

const ROOT: &str = "root";
/// How long the spare of a run that was removed from its project waits to be asked for.
const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 3600);

fn shelf() -> PathBuf {
    std::env::temp_dir().join(format!("pipeline-helper-{}", rustix::process::geteuid().as_raw()))
}

fn is_private(folder: &Path) -> bool {
    folder
        .symlink_metadata()
        .is_ok_and(|found| found.is_dir() && is_mine(&found) && found.mode() & 0o077 == 0)
}

fn trusted_shelf() -> Option<PathBuf> {
    Some(shelf()).filter(|shelf| is_private(shelf))
}

/// Names the very folder, so that a new clone at the same path gets nothing of the old one's.
fn key(project: &Project) -> io::Result<String> {
    let root = project.root.metadata()?;
    let birth = root.created().ok().and_then(|at| at.duration_since(std::time::UNIX_EPOCH).ok());
    let identity = birth.map_or(root.ino().into(), |birth| birth.as_nanos());
    Ok(format!("{:08x}-{identity:x}", crc32fast::hash(project.root.as_os_str().as_bytes())))
}

pub fn place_of(project: &Project) -> Option<PathBuf> {
    Some(trusted_shelf()?.join(key(project).ok()?))
}

/// Also for the shelf of a caller with another `$TMPDIR`.
pub fn is_place_of(place: &Path, project: &Project) -> bool {
    key(project).is_ok_and(|key| place.ends_with(key)) && place.parent().is_some_and(is_private)
}

pub fn make_place(project: &Project) -> io::Result<PathBuf> {
    create_private_folder(&shelf())?;
    let place = place_of(project).ok_or(io::ErrorKind::PermissionDenied)?;
    create_private_folder(&place)?;
    let _ = symlink(&project.root, place.join(ROOT));
    Ok(place)
}

fn places() -> impl Iterator<Item = PathBuf> {
    trusted_shelf().into_iter().flat_map(|shelf| names_in(&shelf).map(move |name| shelf.join(name)))
}

fn project_at(place: &Path) -> Option<Project> {
    Some(Project { root: fs::read_link(place.join(ROOT)).ok()? })
}

/// The projects that have had a run of this id, the latest first. There are several if one was copied.
pub fn projects_with(run: &str) -> Vec<Project> {
    let last_used = |spare: PathBuf| {
        spare.join(JOURNAL).metadata().or_else(|_| spare.metadata()).ok()?.modified().ok()
    };
    let found =
        places().filter_map(|place| Some((last_used(place.join(run))?, project_at(&place)?)));
    let mut found: Vec<_> = found.collect();
    found.sort_by_key(|(used, _)| Reverse(*used));
    found.into_iter().map(|(_, project)| project).collect()
}

pub fn runs_of(project: &Project) -> impl Iterator<Item = String> + use<> {
    place_of(project).into_iter().flat_map(|place| names_in(&place)).filter(|name| is_run_id(name))
}

/// Removes the places of projects that are gone, and what this one's runs that are gone left behind.
pub fn sweep(project: &Project) {
    for place in places() {
        let is_gone = project_at(&place).is_some_and(|project| match key(&project) {
            Ok(key) => !place.ends_with(key),
            Err(error) => error.kind() == io::ErrorKind::NotFound,
        });
        if is_gone {
            let _ = fs::remove_dir_all(place);
        }
    }
    let Some(place) = place_of(project) else { return };
    for run in runs_of(project).filter(|run| !project.runs_folder().join(run).exists()) {
        let written = place.join(&run).join(JOURNAL).metadata().and_then(|found| found.modified());
        if written.map_or(true, |at| at.elapsed().is_ok_and(|age| age > KEPT_FOR)) {
            let _ = fs::remove_dir_all(place.join(run));
        }
    }
}
