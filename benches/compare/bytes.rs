//! Bytes that the model writes and reads: a real run, against a model of a skill with no helper.

use std::fs;

use serde_json::Value;

use crate::hooks;
use crate::pipelines::{self, SUMMARY};
use crate::project::{Project, launcher, skill};
use crate::table::{Goal, compare};

const STEPS: usize = 20;
/// Every answer repeats the path, so it is counted at usual lengths instead of the benchmark's own.
const IN_A_PROJECT: &str = "/home/user/projects/app/.claude/skills/pipeline";
const GLOBAL: &str = "/home/user/.claude/skills/pipeline";

/// By hand, the model loads a manual of this size...
const MANUAL: usize = 14_541;
/// ...and writes the whole state file at the start and after each step.
const STATE_FILES: usize = (STEPS + 1) * (200 + 90 * STEPS);

/// What Claude Code puts around a hook's words to the model.
const AROUND_A_NOTE: &str =
    "<system-reminder>\nPostToolUse:Bash hook additional context: \n</system-reminder>";

#[derive(Default)]
struct Transcript {
    calls: usize,
    /// With what a hook adds to them.
    replies: usize,
    /// The part of the replies that is for the user.
    users_lines: usize,
    /// The part of that which the model writes out again.
    relayed: usize,
}

impl Transcript {
    /// Takes the hook's word for what it has shown only if its message has those very lines.
    fn add_users_lines(&mut self, lines: &str, hook: Option<Value>) {
        self.users_lines += lines.len();
        let Some(hook) = hook else {
            self.relayed += lines.len();
            return;
        };
        assert_eq!(hook["systemMessage"].as_str().unwrap().trim(), lines.trim());
        let note = hook["hookSpecificOutput"]["additionalContext"].as_str().unwrap();
        self.replies += AROUND_A_NOTE.len() + note.len();
        // To wait for an answer the model must end its turn, so it is taken to repeat the question.
        self.relayed += lines.lines().find(|line| line.starts_with("Proceed?")).map_or(0, str::len);
    }
}

/// Follows a run to its end with the very commands that its replies print.
fn follow(pipeline: &str, folder: &str, has_hooks: bool) -> Transcript {
    let project = Project::with(pipeline);
    let usual_launcher = format!("{folder}/scripts/pipeline-helper");
    let mut transcript = Transcript::default();
    let mut call = format!("{usual_launcher} start p");
    loop {
        let command = call.replace(&usual_launcher, &launcher());
        let reply = project.shell(&command).stdout;
        hooks::describe(&project, &command, &reply);
        let hook = has_hooks.then(|| hooks::call(&project, "post-tool").json());
        let reply = reply.replace(&launcher(), &usual_launcher);
        transcript.calls += call.len();
        transcript.replies += reply.len();
        let end = reply.find("\nNEXT ").or(reply.find("\nSTATE ")).unwrap();
        transcript.add_users_lines(&reply[..end], hook);
        let Some(answer) = reply.lines().find_map(|line| line.strip_prefix("ANSWER ")) else {
            assert!(reply.ends_with("STATE completed\n"), "{reply}");
            return transcript;
        };
        call = answer.replace("<result>", SUMMARY);
    }
}

/// The body, with the folder filled in: what Claude Code gives the model.
fn skill_bytes(folder: &str) -> usize {
    let file = fs::read_to_string(skill().join("SKILL.md")).unwrap();
    let (_, body) = file.split_once("\n---\n").unwrap();
    body.replace("${CLAUDE_SKILL_DIR}", folder).len()
}

pub fn print() {
    let row = |measure: &str, ours: usize, by_hand: usize, goal| {
        compare(measure, ours as f64, &[("by hand", by_hand as f64, goal)]);
    };
    for (case, mode, folder, has_hooks) in [
        ("`auto`", "auto", IN_A_PROJECT, true),
        ("`auto`, installed with `-g`", "auto", GLOBAL, true),
        ("`auto`, with no hooks", "auto", IN_A_PROJECT, false),
        ("`confirm`", "confirm", IN_A_PROJECT, true),
    ] {
        let pipeline =
            pipelines::prompts("p", STEPS).replace("mode: auto", &format!("mode: {mode}"));
        let Transcript { calls, replies, users_lines, relayed } =
            follow(&pipeline, folder, has_hooks);
        row(
            &format!("{case}: bytes written, with the lines for the user"),
            calls + relayed,
            STATE_FILES + users_lines,
            if has_hooks { Goal::TimesLess(18.0) } else { Goal::None },
        );
        row(
            &format!("{case}: bytes in context"),
            skill_bytes(folder) + calls + replies + relayed,
            MANUAL + pipeline.len() + STATE_FILES + users_lines,
            Goal::TimesLess(4.0),
        );
    }
}
