//! The skill's hooks, started as Claude Code starts them.

use serde_json::json;

use crate::measure::in_turn;
use crate::project::{Project, Reply, launcher};
use crate::table::{Goal, compare};

/// Writes what the hooks are told of a Bash call.
pub fn describe(project: &Project, command: &str, stdout: &str) {
    let input =
        json!({ "tool_input": { "command": command }, "tool_response": { "stdout": stdout } });
    project.write("../hook.json", &input.to_string());
}

pub fn call(project: &Project, event: &str) -> Reply {
    let command = format!("CLAUDE_CODE_ENTRYPOINT=cli \"{}\" hook {event}", launcher());
    project.attempt("/bin/sh", &["-c", &command], Some("../hook.json")).exited(0)
}

/// The most that they can cost: mostly, the skill's `if` keeps Claude Code from starting them at all.
pub fn cost() {
    let project = Project::new();
    describe(&project, &format!("{} list", launcher()), "");
    call(&project, "pre-tool").saying("allow");
    describe(&project, "cargo test --workspace", &"test adds ... ok\n".repeat(500));
    let silent = |event| {
        let reply = call(&project, event);
        assert_eq!(reply.stdout, "");
        reply.ms
    };
    let [both] = in_turn(101, [&mut |_| silent("pre-tool") + silent("post-tool")]);
    let limit = [("the limit", 5.0, Goal::Within(1.0))];
    compare("Both hooks on another Bash call, if they are started, ms", both, &limit);
}
