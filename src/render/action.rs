//! An action as the agent reads it: what to do, with what, and the command that answers.

use std::path::Path;

use super::action_json::Extras;
use super::layout::cell;
use super::{progress, question};
use crate::engine::{Action, ActionKind, Input, JobList, Listed, ShownLimits};
use crate::text::{duration, listed, prefixed, printable, quoted};

const PROTOCOL_WORDS: [&str; 5] = ["NEXT", "ANSWER", "STATE", "OPEN", "COMMANDS"];
const MOST_INPUTS: usize = 8;
/// Agents give a command about two minutes unless they are told otherwise.
const QUICK_MS: u64 = 100_000;

/// The author's text, whole. If a line of it could pass for one of ours, all its lines are quoted.
fn instruction(text: &str) -> String {
    let text = printable(text.trim_suffix('\n'));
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

pub(super) fn data(label: &str, input: &Input) -> String {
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
pub(super) fn work(action: &Action, skill_file: Option<&Path>, helper: &str) -> Vec<String> {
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
        ActionKind::Gate | ActionKind::Ask | ActionKind::Review => return lines,
    }
    lines.extend(action.worktree.as_ref().map(|root| {
        format!("PROJECT ROOT, a worktree; work in no other checkout: {}", printable(root))
    }));
    lines.extend(action.args.as_ref().map(|args| format!("ARGS {}", instruction(args))));
    lines.extend(
        action
            .folder
            .as_ref()
            .map(|folder| format!("FOLDER to work in, from the project root: {}", cell(folder))),
    );
    lines.extend(limits(action, helper));
    lines.extend(action.unmentioned_item.as_ref().map(|item| data("ITEM", item)));
    let (shown, others) = action.inputs.split_at(action.inputs.len().min(MOST_INPUTS));
    lines.extend(shown.iter().map(|input| data(&format!("INPUT {}", input.step), input)));
    if !others.is_empty() {
        let (run, steps) = (action.run(), listed(others.iter().map(|input| &input.step), 500));
        lines.push(format!(
            "INPUT also, to be read with `pipeline-helper output {run} STEP`: {steps}"
        ));
    }
    if let Some(feedback) = &action.feedback {
        let label = if action.is_new_round {
            "ROUND; the last one ended so"
        } else {
            "RETRY; the last attempt failed"
        };
        lines.push(format!("{label}:\n{}", quoted(feedback)));
    }
    lines.extend(
        action
            .previous
            .iter()
            .map(|input| data(&format!("PREVIOUS output of {}", input.step), input)),
    );
    lines.extend(
        action
            .notes
            .iter()
            .map(|words| format!("NOTE from the user, to be followed:\n{}", prefixed("> ", words))),
    );
    lines.extend(action.schema.as_ref().map(|schema| {
        format!("OUTPUT must fit this JSON Schema: {}", printable(&schema.to_string()))
    }));
    lines
}

fn limits(action: &Action, helper: &str) -> Vec<String> {
    let ShownLimits { changes, protect, breach } = &action.limits;
    let changes = changes.iter().map(|patterns| match patterns.as_slice() {
        [] => "LIMIT, which is checked: change no file, and do not commit".into(),
        patterns => format!("LIMIT, which is checked: change only {}", listed(patterns, 1000)),
    });
    let mut lines: Vec<String> = changes.collect();
    if !protect.is_empty() {
        lines.push(format!(
            "LIMIT, which is checked: add files, but change none that exists, in {}",
            listed(protect, 1000)
        ));
    }
    if let Some((step, paths)) = breach.as_ref().filter(|(_, paths)| !paths.is_empty()) {
        let run = action.run();
        let only = if paths.len() > 20 { &[] } else { paths.as_slice() };
        lines.push(format!(
            "UNDO what breaks the limit, by hand or with: {}",
            progress::undo_call(helper, run, step, only)
        ));
    }
    lines
}

/// The jobs that an answer with `--exec` may start, and how long to allow. `shown` have their values above.
pub(super) fn job_list(job_list: &JobList, shown: &[Listed]) -> Option<String> {
    let time = match job_list.longest_ms {
        _ if job_list.jobs.is_empty() => return None,
        Some(..=QUICK_MS) => String::new(),
        Some(ms) => {
            format!(" (up to {}: raise your time limit or use background mode)", duration(ms))
        }
        None => " (if slow, raise your time limit)".into(),
    };
    let (known, others): (Vec<_>, Vec<_>) =
        job_list.jobs.iter().partition(|job| shown.contains(job));
    let lines: Vec<_> =
        known.into_iter().map(question::job_alone).chain(question::jobs(others)).collect();
    Some(format!("COMMANDS that --exec may run{time}:\n{}", lines.join("\n")))
}

fn directions(action: &Action, model: Option<&str>) -> String {
    match action.kind {
        ActionKind::Ask => {
            return " ask the user this question, and answer with their words, never your own."
                .into();
        }
        ActionKind::Review if action.verbs.contains(&"revise") => {
            return " show the user this and ask (a change: revise, Abort: pause). On Yes, answer go.".into();
        }
        ActionKind::Review => {
            return " show the user this and ask (Abort: pause). On Yes, answer go.".into();
        }
        _ => {}
    }
    let (is_gate, condition) = (action.kind == ActionKind::Gate, condition(action));
    let mut text = condition
        .as_ref()
        .map_or_default(|condition| format!(" judge {condition}. If false, skip. If true,"));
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
    match model {
        Some(model) => text + &format!(" for a subagent with the model {}:", cell(model)),
        None if action.wants_subagent => text + " for a subagent:",
        None => text,
    }
}

fn answers(action: &Action, helper: &str) -> String {
    let (ticket, starts_jobs) = (&action.ticket, !action.job_list.jobs.is_empty());
    let exec = |is_needed: bool| if is_needed { "--exec " } else { "" };
    let usual = match action.kind {
        ActionKind::Gate | ActionKind::Review => format!("go {ticket}"),
        ActionKind::Ask => format!("done {ticket} '<their words>'"),
        ActionKind::Items => format!("done {ticket} --item '<item>'"),
        _ if !action.takes_text() => format!("done {ticket} '<result>' --output '<JSON>'"),
        _ if action.schema.is_some() => format!("done {ticket} '<result>' --output '<value>'"),
        _ if action.wants_items => format!("done {ticket} '<result>' --item '<item>'"),
        _ => format!("done {ticket} '<result>'"),
    };
    let (is_work, after_failure) = (
        matches!(action.kind, ActionKind::Prompt | ActionKind::Skill | ActionKind::Items),
        exec(starts_jobs && action.survives_failure),
    );
    let others = [
        (is_work, format!("{after_failure}fail {ticket} '<error>'")),
        (
            action.offers_blocked,
            format!("{after_failure}blocked {ticket} '<why it cannot be done as asked>'"),
        ),
        (
            action.verbs.contains(&"revise"),
            format!("{}revise {ticket} '<their words>'", exec(starts_jobs)),
        ),
        (action.verbs.contains(&"skip"), format!("{}skip {ticket} '<why>'", exec(starts_jobs))),
        (action.asks || !is_work, format!("pause {ticket}")),
    ];
    let others: Vec<_> =
        others.into_iter().filter(|(is_offered, _)| *is_offered).map(|(_, form)| form).collect();
    format!("ANSWER {helper} {}{usual}\n  or: {}", exec(action.needs_exec), others.join(" | "))
}

/// The text, and how many of its bytes are the author's own or await approval, which are never cut.
pub(super) fn text(action: &Action, extras: &Extras, helper: &str) -> (String, usize) {
    let job_list = job_list(&action.job_list, &action.covers);
    let own_text =
        action.text.lines().filter(|line| !line.starts_with('|')).map(str::len).sum::<usize>();
    let uncut = own_text + job_list.as_ref().map_or(0, String::len);
    let mut lines = vec![format!("NEXT {}:{}", action.ticket, directions(action, extras.model))];
    lines.extend(work(action, extras.skill_file, helper));
    if action.wants_items || action.kind == ActionKind::Items {
        lines.push(
            "ITEMS feed a `foreach`: give one --item for each, or --output '[]' for none.".into(),
        );
    }
    lines.extend(extras.briefing.as_deref().and_then(super::briefing::block));
    lines.extend(job_list.into_iter().chain([answers(action, helper)]));
    (lines.join("\n"), uncut)
}
