//! A throwaway project with its own home folder, and timed calls in it.

use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use serde_json::Value;
use tempfile::TempDir;

use crate::pipelines;

pub fn cache() -> PathBuf {
    env::var_os("BENCH_CACHE").unwrap().into()
}

/// The installed copy of the skill.
pub fn skill() -> PathBuf {
    cache().join("app/.agents/skills/pipeline")
}

pub fn launcher() -> String {
    skill().join("scripts/pipeline-helper").display().to_string()
}

pub struct Project {
    home: TempDir,
    root: PathBuf,
    /// Whether calls go through GNU time, which slows them.
    pub weighs_memory: bool,
    /// What the launcher starts in place of the helper.
    pub stand_in: Option<PathBuf>,
}

#[derive(Debug)]
pub struct Reply {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    pub ms: f64,
}

impl Project {
    /// It lies in the cache, since the temporary folder may be memory, where a sync is free.
    pub fn new() -> Self {
        let home = TempDir::with_prefix_in("home-", cache()).unwrap();
        let root = home.path().join("app");
        for folder in ["app/.git", "app/workflows", "tmp"] {
            fs::create_dir_all(home.path().join(folder)).unwrap();
        }
        Self { home, root, weighs_memory: false, stand_in: None }
    }

    /// With one pipeline, `p`.
    pub fn with(pipeline: &str) -> Self {
        let project = Self::new();
        project.write("workflows/p.yaml", pipeline);
        project
    }

    /// With `p1`, `p2` and so on, of five steps each.
    pub fn with_pipelines(count: usize) -> Self {
        let project = Self::new();
        for name in (1..=count).map(|n| format!("p{n}")) {
            project.write(&format!("workflows/{name}.yaml"), &pipelines::prompts(&name, 5));
        }
        project
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// Times a whole process, whatever its exit status. `input` is a file in the project.
    pub fn attempt(&self, program: &str, args: &[&str], input: Option<&str>) -> Reply {
        let home = self.home.path();
        let mut command = Command::new(if self.weighs_memory { "time" } else { program });
        if self.weighs_memory {
            command.args(["--format=%M", program]);
        }
        command.args(args).current_dir(&self.root).env_clear();
        command.env("PATH", env::var_os("PATH").unwrap()).env("DO_NOT_TRACK", "1");
        command.env("HOME", home).env("XDG_CACHE_HOME", cache());
        for variable in ["TMPDIR", "PIPELINE_STATE_DIR", "LOBSTER_STATE_DIR"] {
            command.env(variable, home.join("tmp"));
        }
        command.envs(self.stand_in.iter().map(|program| ("PIPELINE_HELPER", program)));
        if let Some(file) = input {
            command.stdin(fs::File::open(self.root.join(file)).unwrap());
        }

        let began = Instant::now();
        let output = command.output().unwrap_or_else(|why| panic!("{command:?}: {why}"));
        let ms = began.elapsed().as_secs_f64() * 1000.0;
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into());
        Reply { status: output.status.code(), stdout, stderr, ms }
    }

    #[track_caller]
    pub fn run(&self, program: &str, args: &[&str]) -> Reply {
        self.attempt(program, args, None).exited(0)
    }

    #[track_caller]
    pub fn helper(&self, args: &[&str]) -> Reply {
        self.run(&launcher(), args)
    }

    #[track_caller]
    pub fn shell(&self, script: &str) -> Reply {
        self.run("bash", &["-ec", script])
    }

    /// Leaves finished runs of another pipeline.
    pub fn add_old_runs(&self, count: usize) {
        self.write("workflows/old.yaml", &pipelines::commands("old", 1));
        for _ in 0..count {
            self.helper(&["--exec", "start", "old"]).saying("STATE completed\n");
        }
    }
}

impl Reply {
    #[track_caller]
    pub fn exited(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{self:#?}");
        self
    }

    /// A time counts only if the call did its work.
    #[track_caller]
    pub fn saying(self, part: &str) -> Self {
        assert!(self.stdout.contains(part) || self.stderr.contains(part), "no {part:?}: {self:#?}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|why| panic!("{why}: {self:#?}"))
    }

    /// The text at a JSON pointer.
    #[track_caller]
    pub fn field(&self, pointer: &str) -> String {
        let text = self.json().pointer(pointer).and_then(Value::as_str).map(String::from);
        text.unwrap_or_else(|| panic!("no {pointer}: {self:#?}"))
    }

    /// The first action's ticket, in either format.
    #[track_caller]
    pub fn ticket(&self) -> String {
        let next = self.stdout.lines().find_map(|line| line.strip_prefix("NEXT ")?.split_once(':'));
        next.map_or_else(|| self.field("/actions/0/ticket"), |(ticket, _)| ticket.into())
    }

    /// Needs `weighs_memory`.
    pub fn peak_mb(&self) -> f64 {
        self.stderr.lines().last().unwrap().parse::<f64>().unwrap() / 1024.0
    }
}
