//! What an agent gives its hooks on standard input.

use std::env;
use std::io::IsTerminal;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::cli::read_stdin;
use crate::engine::RunStatus;
use crate::limits;
use crate::project::{Project, caller};
use crate::store::{Run, Runs};
use crate::sys::log::OrLog;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct HookInput {
    session_id: Option<String>,
    /// Where the agent's shell is.
    cwd: Option<PathBuf>,
    /// Only in a subagent.
    agent_id: Option<String>,
    tool_input: ShellCall,
    tool_response: ShellResult,
    background_tasks: Option<Vec<BackgroundTask>>,
}

#[derive(Clone, Default, Deserialize, Serialize)]
pub struct ShellCall {
    #[serde(default)]
    pub command: String,
    #[serde(flatten)]
    options: Map<String, Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ShellResult {
    stdout: String,
    stderr: String,
}

#[derive(Deserialize)]
struct BackgroundTask {
    #[serde(default, rename = "type")]
    kind: String,
}

impl ShellCall {
    pub fn leaves_the_sandbox(&self) -> bool {
        self.options.get("dangerouslyDisableSandbox").is_some_and(|leaves| *leaves != false)
    }
}

impl HookInput {
    pub fn read() -> Self {
        if std::io::stdin().is_terminal() {
            return Self::default();
        }
        let bytes = read_stdin(limits::FILE_BYTES).unwrap_or_default();
        serde_json::from_slice(&bytes).or_log("read a hook's input").unwrap_or_default()
    }

    pub fn call(&self) -> &ShellCall {
        &self.tool_input
    }

    /// All that the call printed.
    pub fn printed(&self) -> String {
        let ShellResult { stdout, stderr } = &self.tool_response;
        format!("{stderr}\n{stdout}")
    }

    /// Only the terminal interface is known to show a hook's message, and only in its main conversation.
    pub fn is_on_screen(&self) -> bool {
        self.agent_id.is_none()
            && env::var_os("CLAUDE_CODE_ENTRYPOINT").is_some_and(|way| way == "cli")
    }

    /// A subagent ends, and wakes the agent when it does. A shell may be a server that never ends.
    pub fn awaits_a_task(&self) -> bool {
        let mut tasks = self.background_tasks.iter().flatten();
        tasks.any(|task| !["shell", "monitor"].contains(&task.kind.as_str()))
    }

    /// The shell may have moved to a worktree, which is a project of its own.
    fn projects(&self) -> Vec<Project> {
        let here = self.cwd.clone().or_else(|| env::current_dir().ok());
        let began_in = env::var_os("CLAUDE_PROJECT_DIR").map(PathBuf::from);
        let mut projects: Vec<_> =
            here.iter().chain(&began_in).map(|folder| Project::around(folder)).collect();
        projects.dedup_by(|one, other| one.root == other.root);
        projects
    }

    pub fn run(&self, id: &str) -> Option<Run> {
        let near = self.projects().iter().find_map(|project| Runs::of(project).open(id).ok());
        near.or_else(|| Runs::with_run(id)?.open(id).ok())
    }

    /// This conversation's runs that are under way, newest first in each project.
    pub fn own_runs(&self) -> Vec<Run> {
        let (caller, mut own) = (caller::identify(), Vec::new());
        for runs in self.projects().iter().map(Runs::of) {
            for summary in runs.unfinished() {
                if matches!(summary.status, Some(RunStatus::Waiting | RunStatus::Busy))
                    && caller::is_owner(&caller, self.session_id.as_deref(), &summary.owner)
                {
                    own.extend(runs.open(&summary.run).or_log("open a run"));
                }
            }
        }
        own
    }
}
