//! `.pipeline/runs`, and how it stays out of git's way.
//!
//! It holds a decoy `.git`, since `git clean -fdx` and `git stash --all` leave a repository alone.
//! `git add -A` fails on such a repository unless it is ignored, so the decoy exists only then.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::signpost;
use crate::checkout::GitFolders;
use crate::project::{Project, RUNS_FOLDER};
use crate::sys::files::{self, create_private_folder, is_mine, is_shared, replace, sync_folder};
use crate::sys::log::OrLog;

/// For `.git/info/exclude`. It fits a project at any depth of the repository.
const EXCLUDE_RULE: &str = "**/.pipeline/runs/";
/// For `.pipeline/.gitignore`, where the project has none. It hides no file of the project's.
const IGNORE_FILE: &str = "/runs/\n/.gitignore\n";

/// A clone can bring a symlink with it, and anyone can plant a folder in `/tmp`.
pub fn check(project: &Project) -> io::Result<()> {
    for folder in [project.state_folder(), project.runs_folder()] {
        let Ok(found) = folder.symlink_metadata() else { break };
        if found.is_symlink() {
            return Err(io::Error::other(format!("{} is a symlink", project.label(&folder))));
        }
        if !is_mine(&found) && is_shared(&project.root) {
            return Err(io::Error::other("it belongs to another user"));
        }
    }
    Ok(())
}

/// Fails if the project itself was removed, which must stay so.
pub fn create(project: &Project) -> io::Result<()> {
    check(project)?;
    if !project.runs_folder().exists() {
        create_private_folder(&project.state_folder())?;
        create_private_folder(&project.runs_folder())?;
        add_ignore_file(project).or_log("ignore the runs in .pipeline/.gitignore");
        sync_folder(&project.state_folder())?;
        sync_folder(&project.root)?;
    }
    renew(project);
    Ok(())
}

/// Mends what a command removed, a copy lost, or an earlier version never made.
pub fn renew(project: &Project) {
    // Only as the second choice, since it would block the `git stash pop` of the file that it replaces.
    let is_ignored =
        add_exclude_rule(project).or_log("ignore the runs in .git/info/exclude").is_some()
            || add_ignore_file(project).or_log("ignore the runs in .pipeline/.gitignore").is_some();
    let head = project.runs_folder().join(".git/HEAD");
    if !is_ignored {
        files::remove(&head).or_log("remove the decoy");
    }
    if !head.exists() || !files::is_private(&project.runs_folder()) {
        furnish(&project.runs_folder(), is_ignored).or_log("hide the runs from git");
    }
}

fn furnish(runs: &Path, has_decoy: bool) -> io::Result<()> {
    files::make_private(runs)?;
    replace(&runs.join(".gitignore"), b"*\n")?;
    for folder in [".git", ".git/objects", ".git/refs"] {
        create_private_folder(&runs.join(folder))?;
    }
    if has_decoy {
        replace(&runs.join(".git/HEAD"), b"ref: refs/heads/none\n")?;
    }
    Ok(())
}

fn has_rule(file: &Path, rules: &[&str]) -> bool {
    let text = files::read_if_mine(file, 1 << 20).unwrap_or_default();
    String::from_utf8_lossy(&text).lines().any(|line| rules.contains(&line))
}

fn add_exclude_rule(project: &Project) -> io::Result<()> {
    let file = GitFolders::around(project).and_then(|repository| repository.exclude_file());
    let file = file.ok_or(io::ErrorKind::NotFound)?;
    if has_rule(&file, &[EXCLUDE_RULE]) {
        return Ok(());
    }
    if file.is_symlink() {
        return Err(io::Error::other("it is a symlink"));
    }
    create_private_folder(&file.with_file_name(""))?;
    let mut exclude = File::options().append(true).create(true).open(file)?;
    exclude.write_all(format!("\n{EXCLUDE_RULE}\n").as_bytes())
}

fn add_ignore_file(project: &Project) -> io::Result<()> {
    let file = project.state_folder().join(".gitignore");
    if has_rule(&file, &["*", "runs", "runs/", "/runs", "/runs/"]) {
        return Ok(());
    }
    let mut draft = files::ordinary_draft(&project.state_folder())?;
    draft.write_all(IGNORE_FILE.as_bytes())?;
    draft.persist_noclobber(file)?;
    Ok(())
}

/// Git puts no path with `.git` in it into a commit, so a clone cannot bring this file.
pub fn birthmark(project: &Project, run: &str) -> PathBuf {
    project.runs_folder().join(".git").join(run)
}

/// False if the run came with a clone. One that an earlier version made, or that was copied here, is taken in.
pub fn admits(project: &Project, run: &str) -> bool {
    if birthmark(project, run).exists() {
        return true;
    }
    let path = Path::new(RUNS_FOLDER).join(run);
    let is_tracked = GitFolders::around(project).map_or(Ok(false), |git| git.tracks(&path));
    let Some(is_tracked) = is_tracked.or_log("ask git about a run") else {
        // Git does not make private folders.
        return files::is_private(&project.root.join(path));
    };
    if !is_tracked {
        renew(project);
        mark_as_own(project, run);
        signpost::put_up(run, project);
    }
    !is_tracked
}

pub fn mark_as_own(project: &Project, run: &str) {
    let mark = birthmark(project, run);
    create_private_folder(&mark.with_file_name(""))
        .and_then(|()| fs::write(&mark, ""))
        .or_log("mark a run as this project's own");
}
