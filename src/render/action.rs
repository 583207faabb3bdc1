//! An action as the agent reads it: what to do, with what, and the command that answers.

use std::path::Path;

use serde_json::{Value, json};

use super::layout::{cell, command};
use crate::engine::{Action, ActionKind, Input, Release};
use crate::text::{duration, listed, one_line, printable, quoted};

const PROTOCOL_WORDS: [&str; 5] = ["NEXT", "ANSWER", "STATE", "OPEN", "COMMANDS"];
const MOST_INPUTS: usize = 8;
/// Agents give a command about two minutes unless they are told otherwise.
const QUICK_MS: u64 = 100_000;

/// The author's text, whole. If a line of it could pass for one of ours, all its lines are quoted.
fn instruction(text: &str) -> String {
    let text = printable(text.strip_suffix('\n').unwrap_or(text));
    let is_ours = |line: &str| {
        PROTOCOL_WORDS
            .contains(&line.trim_start().split([' ', ':', '\t']).next().unwrap_or_default())
    };
    if text.lines().any(is_ours) {
        format!("The task, quoted:\n{}", quoted(&text))
    } else {
        text.into()
    }
}

fn data(label: &str, input: &Input) -> String {
    match &input.content {
        Ok((excerpt, path)) if excerpt.is_cut => {
            format!("{label} (whole text: {}):\n{}", cell(path), quoted(&excerpt.text))
        }
        Ok((excerpt, _)) => format!("{label}:\n{}", quoted(&excerpt.text)),
        Err(why) => format!("{label} is missing: {}. Go on without it.", cell(why)),
    }
}

pub(super) fn condition(action: &Action) -> Option<String> {
    let condition = action.condition.as_deref()?.trim();
    Some(if condition.contains('\n') {
        format!("\n{}\n", quoted(condition))
    } else {
        format!("\"{}\"", printable(condition))
    })
}

/// The work itself and all that comes with it, for a conversation and for a fresh agent alike.
pub(super) fn work(action: &Action, skill_file: Option<&Path>) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(skill) = &action.skill {
        let how = match skill_file {
            Some(file) => format!("with no Skill tool, follow {}", cell(&file.to_string_lossy())),
            None => "if you do not have it, fail; do not improvise".into(),
        };
        lines.push(format!("Use the skill {skill} ({how}) for:"));
    }
    match action.kind {
        ActionKind::Prompt | ActionKind::Skill => lines.push(instruction(&action.text)),
        ActionKind::Items => lines.push(format!(
            "Only list the items of the input; this step will be done for each: {}",
            action.text
        )),
        ActionKind::Gate => {}
    }
    lines.extend(action.args.as_ref().map(|args| format!("ARGS {}", instruction(args))));
    lines.extend(action.unmentioned_item.as_ref().map(|item| data("ITEM", item)));
    let (shown, others) = action.inputs.split_at(action.inputs.len().min(MOST_INPUTS));
    lines.extend(shown.iter().map(|input| data(&format!("INPUT {}", input.step), input)));
    if !others.is_empty() {
        let (run, steps) = (
            action.ticket.split('.').next().unwrap_or_default(),
            listed(others.iter().map(|input| &input.step), 500),
        );
        lines.push(format!(
            "INPUT also, to be read with `pipeline-helper output {run} STEP`: {steps}"
        ));
    }
    lines.extend(
        action
            .feedback
            .as_ref()
            .map(|feedback| format!("RETRY; the last attempt failed:\n{}", quoted(feedback))),
    );
    lines.extend(action.schema.as_ref().map(|schema| {
        format!("OUTPUT must fit this JSON Schema: {}", printable(&schema.to_string()))
    }));
    lines
}

/// The commands that an answer with `--exec` may run, and how long to allow.
pub(super) fn release(release: &Release) -> Option<String> {
    let time = match release.longest_ms {
        _ if release.commands.is_empty() => return None,
        Some(..=QUICK_MS) => String::new(),
        Some(ms) => {
            format!(" (up to {}: raise your time limit or use background mode)", duration(ms))
        }
        None => " (if slow, raise your time limit)".into(),
    };
    let commands: Vec<_> = release.commands.iter().map(|text| command("  ", "", text)).collect();
    Some(format!("COMMANDS that --exec may run{time}:\n{}", commands.join("\n")))
}

fn directions(action: &Action) -> String {
    let (is_gate, condition) = (action.kind == ActionKind::Gate, condition(action));
    let mut text = (condition.as_ref())
        .map(|condition| format!(" judge {condition}. If false, skip. If true,"))
        .unwrap_or_default();
    if action.asks {
        let skip = if condition.is_some() { "skip --user" } else { "skip" };
        text += &format!(" ask the user first (Skip: {skip}, Abort: pause). On Yes");
        text += if is_gate { "," } else { ":" };
    } else if condition.is_some() && !is_gate {
        text += " do this:";
    }
    if is_gate {
        text += " answer go.";
    }
    if action.wants_subagent {
        text += " for a subagent:";
    }
    text
}

fn answers(action: &Action, helper: &str) -> String {
    let (ticket, releases) = (&action.ticket, !action.release.commands.is_empty());
    let exec = |is_needed: bool| if is_needed { "--exec " } else { "" };
    let usual = match action.kind {
        ActionKind::Gate => format!("go {ticket}"),
        ActionKind::Items => format!("done {ticket} --item '<item>'"),
        _ if action.schema.is_some() => format!("done {ticket} '<result>' --output '<JSON>'"),
        _ if action.wants_items => format!("done {ticket} '<result>' --item '<item>'"),
        _ => format!("done {ticket} '<result>'"),
    };
    let others = [
        (action.kind != ActionKind::Gate).then(|| {
            format!("{}fail {ticket} '<error>'", exec(releases && action.survives_failure))
        }),
        action.verbs.contains(&"skip").then(|| format!("{}skip {ticket} '<why>'", exec(releases))),
        (action.asks || action.kind == ActionKind::Gate).then(|| format!("pause {ticket}")),
    ];
    let others: Vec<_> = others.into_iter().flatten().collect();
    format!("ANSWER {helper} {}{usual}\n  or: {}", exec(action.needs_exec), others.join(" | "))
}

/// The text, and how many of its bytes are the author's own, which are never cut.
pub(super) fn text(action: &Action, skill_file: Option<&Path>, helper: &str) -> (String, usize) {
    let release = release(&action.release);
    let own_text =
        action.text.lines().filter(|line| !line.starts_with('|')).map(str::len).sum::<usize>();
    let uncut = own_text + release.as_ref().map_or(0, String::len);
    let mut lines = vec![format!("NEXT {}:{}", action.ticket, directions(action))];
    lines.extend(work(action, skill_file));
    if action.wants_items || action.kind == ActionKind::Items {
        lines.push(
            "ITEMS feed a `foreach`: give one --item for each, or --output '[]' for none.".into(),
        );
    }
    lines.extend(release.into_iter().chain([answers(action, helper)]));
    (lines.join("\n"), uncut)
}

pub(super) fn json(action: &Action, skill_file: Option<&Path>) -> Value {
    let inputs = action.inputs.iter().map(|Input { step, content }| match content {
        Ok((excerpt, path)) => {
            json!({ "step": step, "text": excerpt.text, "path": path, "cut": excerpt.is_cut })
        }
        Err(why) => {
            json!({ "step": step, "text": null, "path": null, "missing": one_line(why, 400) })
        }
    });
    let kind = match action.kind {
        ActionKind::Prompt => "prompt",
        ActionKind::Skill => "skill",
        ActionKind::Gate => "gate",
        ActionKind::Items => "items",
    };
    let mut object = json!({
        "ticket": action.ticket,
        "kind": kind,
        "step": action.heading.at,
        "text": action.text,
        "confirm": action.asks,
        "answers": action.verbs,
        "exec": action.needs_exec,
    });
    let optional = [
        ("skill", json!(action.skill)),
        ("skill_file", json!(skill_file.map(Path::to_string_lossy))),
        ("args", json!(action.args)),
        ("condition", json!(action.condition)),
        ("inputs", inputs.collect()),
        ("feedback", json!(action.feedback)),
        ("commands", json!(action.release.commands)),
        ("schema", json!(action.schema)),
        ("subagent", json!(action.wants_subagent.then_some(true))),
        ("wants_items", json!(action.wants_items.then_some(true))),
    ];
    let present = optional.into_iter().filter(|(_, value)| !value.is_null() && *value != json!([]));
    for (key, value) in present.chain(action.item.clone().map(|item| ("item", item))) {
        object[key] = value;
    }
    object
}
