//! Bytes that the model writes and reads: a real run, against a model of a skill with no helper.

use std::fs;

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

#[derive(Default)]
struct Transcript {
    calls: usize,
    replies: usize,
    /// The part of the replies that the model writes out again for the user.
    relayed: usize,
}

/// Follows a run to its end with the very commands that its replies print.
fn follow(pipeline: &str, folder: &str) -> Transcript {
    let project = Project::with(pipeline);
    let usual_launcher = format!("{folder}/scripts/pipeline-helper");
    let mut transcript = Transcript::default();
    let mut call = format!("{usual_launcher} start p");
    loop {
        let reply = project.shell(&call.replace(&usual_launcher, &launcher())).stdout;
        let reply = reply.replace(&launcher(), &usual_launcher);
        transcript.calls += call.len();
        transcript.replies += reply.len();
        transcript.relayed += reply.find("\nNEXT ").or(reply.find("\nSTATE ")).unwrap();
        let Some(answer) = reply.lines().find_map(|line| line.strip_prefix("ANSWER ")) else {
            assert!(reply.ends_with("STATE completed\n"), "{reply}");
            return transcript;
        };
        call = answer.replace("<result>", SUMMARY);
    }
}

/// The whole file, with the folder filled into its body as Claude Code does.
fn skill_bytes(folder: &str) -> usize {
    let file = fs::read_to_string(skill().join("SKILL.md")).unwrap();
    let (_, body) = file.split_once("\n---\n").unwrap();
    file.len() - body.len() + body.replace("${CLAUDE_SKILL_DIR}", folder).len()
}

pub fn print() {
    let row = |measure: &str, ours: usize, by_hand: usize, goal| {
        compare(measure, ours as f64, &[("by hand", by_hand as f64, goal)]);
    };
    for (case, mode, folder) in [
        ("`auto`", "auto", IN_A_PROJECT),
        ("`auto`, installed with `-g`", "auto", GLOBAL),
        ("`confirm`", "confirm", IN_A_PROJECT),
    ] {
        let pipeline =
            pipelines::prompts("p", STEPS).replace("mode: auto", &format!("mode: {mode}"));
        let Transcript { calls, replies, relayed } = follow(&pipeline, folder);
        row(&format!("{case}: bytes written"), calls, STATE_FILES, Goal::TimesLess(20.0));
        row(
            &format!("{case}: bytes written, with the lines for the user"),
            calls + relayed,
            STATE_FILES + relayed,
            Goal::None,
        );
        row(
            &format!("{case}: bytes in context"),
            skill_bytes(folder) + calls + replies + relayed,
            MANUAL + pipeline.len() + STATE_FILES + relayed,
            Goal::TimesLess(4.0),
        );
    }
}
