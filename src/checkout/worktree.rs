//! A git worktree of a run's own: making it, and removing it if it holds no work.
//!
//! Unlike a snapshot, this is git as the user would call it, with their filters and hooks.

use std::fs;
use std::path::{Path, PathBuf};

use super::git::Git;
use crate::engine::Worktree;
use crate::error::{Error, IoContext, Result};
use crate::sys::log::OrLog;
use crate::sys::programs::find_program;

fn git(folder: &Path, verb: &'static str) -> Result<Git> {
    let program = find_program("git").ok_or_else(|| refusal("git is not installed"))?;
    Ok(Git::at(&program, folder, verb).unconfined())
}

fn refusal(why: &str) -> Error {
    Error::NoWorktree { why: why.into() }
}

/// A path must be text to be stored in a journal.
fn text(path: &Path) -> Result<String> {
    Ok(path.to_str().ok_or_else(|| refusal("its path would not be UTF-8"))?.into())
}

/// Empty if there is no such thing.
fn rev_parse(folder: &Path, args: &[&str]) -> Result<String> {
    let answer = git(folder, "rev-parse")?.args(args).answer()?;
    let answer = String::from_utf8(answer).map_err(|_| refusal("its path would not be UTF-8"))?;
    Ok(answer.trim_end_matches('\n').into())
}

fn resolve(folder: &Path, revision: &str) -> Result<String> {
    rev_parse(folder, &["--quiet", "--verify", revision])
}

/// Outside every checkout, so that no test runner or `git clean` of the user's finds a worktree.
fn folder_of_worktrees() -> Result<PathBuf> {
    let stated = std::env::var_os("XDG_DATA_HOME").map(PathBuf::from);
    let data = stated
        .filter(|folder| folder.is_absolute())
        .or_else(|| Some(std::env::home_dir()?.join(".local/share")))
        .ok_or_else(|| refusal("there is no home folder; set XDG_DATA_HOME"))?;
    let folder = data.join("pipeline/worktrees");
    fs::create_dir_all(&folder).and_then(|()| folder.canonicalize()).doing("write in", &folder)
}

/// Checks out the commit that the project at `root` is on.
pub fn add(root: &Path, run: &str) -> Result<Worktree> {
    let own_top = PathBuf::from(rev_parse(root, &["--show-toplevel"])?);
    let prefix = rev_parse(root, &["--show-prefix"])?;
    let base = resolve(root, "HEAD")?;
    if base.is_empty() {
        return Err(refusal("the repository has no commit yet; make one"));
    }
    if resolve(root, &format!("{base}:{prefix}"))?.is_empty() {
        return Err(refusal("no file of this project is in the current commit; commit it first"));
    }
    let name = own_top.file_name().unwrap_or_default().to_string_lossy();
    let top = folder_of_worktrees()?.join(format!("{name}-{run}"));
    if top.starts_with(&own_top) {
        return Err(refusal(
            "it would lie inside this checkout; set XDG_DATA_HOME to a folder outside",
        ));
    }
    let worktree = Worktree {
        top: text(&top)?,
        root: text(&top.join(prefix).components().collect::<PathBuf>())?,
        branch: format!("pipeline-{run}"),
        base,
    };
    let Worktree { top, branch, base, .. } = &worktree;
    if let Err(why) =
        git(root, "worktree")?.args(["add", "--quiet", "-b", branch, top, base]).output()
    {
        // Git leaves the branch behind, and the worktree too if it was a hook that failed.
        remove(root, &worktree).or_log("remove a worktree that could not be made");
        return Err(why);
    }
    Ok(worktree)
}

/// Work is a commit, an edit, or a new file that git does not ignore.
pub fn holds_work(worktree: &Worktree) -> Result<bool> {
    let top = Path::new(&worktree.top);
    for revision in ["HEAD", &format!("refs/heads/{}", worktree.branch)] {
        if resolve(top, revision)? != worktree.base {
            return Ok(true);
        }
    }
    // The flags overrule settings that would hide work.
    let flags = ["--porcelain", "--untracked-files=normal", "--ignore-submodules=none"];
    Ok(!git(top, "status")?.args(flags).output()?.is_empty())
}

/// With its branch. Git refuses if it has edits, or if the branch has moved.
pub fn remove(root: &Path, worktree: &Worktree) -> Result<()> {
    if Path::new(&worktree.top).exists() {
        git(root, "worktree")?.args(["remove", &worktree.top]).output()?;
    }
    let branch = format!("refs/heads/{}", worktree.branch);
    git(root, "update-ref")?.args(["-d", &branch, &worktree.base]).output().map(drop)
}
