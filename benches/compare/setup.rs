//! Getting the binary, and what the launcher adds to a call.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use tempfile::TempDir;

use crate::measure::in_turn;
use crate::project::{Project, cache, launcher};
use crate::table::{Goal, compare};

/// Unlike a project's calls, it keeps the user's environment, which cargo needs.
fn version_call(cache: &Path) -> Command {
    let mut command = Command::new(launcher());
    command.arg("--version").env("XDG_CACHE_HOME", cache).env_remove("PIPELINE_HELPER");
    command
}

/// Holds only the binary of this source, once `build_helper` has run.
fn builds() -> PathBuf {
    cache().join("pipeline-helper/bin")
}

pub fn build_helper() {
    let _ = fs::remove_dir_all(builds());
    assert!(version_call(&cache()).stdout(std::io::stderr()).status().unwrap().success());
}

pub fn launcher_cost() {
    let project = Project::new();
    let binary =
        fs::read_dir(builds()).unwrap().next().unwrap().unwrap().path().join("pipeline-helper");
    let version = |program: &str| project.run(program, &["--version"]).saying("pipeline-helper").ms;
    let [launched, direct, shell] = in_turn(
        101,
        [&mut |_| version(&launcher()), &mut |_| version(binary.to_str().unwrap()), &mut |_| {
            project.run("/bin/sh", &["-c", ":"]).ms
        }],
    );
    let others = [("the binary alone", direct, Goal::None), ("an empty `sh`", shell, Goal::None)];
    compare("`--version` through the launcher, ms", launched, &others);
}

pub fn first_build() {
    let empty = TempDir::with_prefix_in("first-", cache()).unwrap();
    let began = Instant::now();
    let output = version_call(empty.path()).output().unwrap();
    let seconds = began.elapsed().as_secs_f64();
    let has_built = String::from_utf8_lossy(&output.stderr).contains("building version");
    assert!(output.status.success() && has_built, "{output:?}");
    let others = [("the limit", 75.0, Goal::Within(1.0))];
    compare("First call, which builds from downloaded crates, s", seconds, &others);
}
