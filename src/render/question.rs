//! What the user is asked, with all that their answer covers. None of it is ever cut to fit.

use super::action::data;
use super::layout::{cell, command};
use crate::engine::{Action, ActionKind, Code, Listed, ListedItems};
use crate::secrets::Secrets;
use crate::text::{count, listed, prefixed, printable, quoted, shell_word};

const PROCEED: &str = "Proceed? [Yes/Skip/Abort]";

/// A value, whole. One of several lines comes below its name.
pub(super) fn value(indent: &str, name: &str, value: &str) -> String {
    let value = Secrets::from_variables([(name, value)]).mask(value).replace('\r', "\\r");
    if value.contains('\n') {
        format!("{indent}{name}=\n{}", prefixed(&format!("{indent}| "), &value))
    } else {
        format!("{indent}{name}={}", printable(&value))
    }
}

fn items(ListedItems { step, count: total, first, path }: &ListedItems) -> String {
    let Some(total) = total else { return format!("    for each item of {step}, not known yet") };
    let mut lines = vec![format!("    for {} of {step}:", count(*total, "item"))];
    lines.extend(
        first.iter().map(|item| format!("    - {}", printable(&item.replace('\n', "\\n")))),
    );
    lines.extend(
        path.as_ref()
            .map(|path| format!("    … {} more; all are in {}", total - first.len(), cell(path))),
    );
    lines.join("\n")
}

pub(super) fn job_alone(job: &Listed) -> String {
    if job.is_command {
        command("  ", "", &job.text)
    } else {
        format!("  ({})", printable(&job.text.replace('\n', "\\n")))
    }
}

/// Each with its values. The items of a loop come once, with its first job.
pub(super) fn jobs<'j>(jobs: impl IntoIterator<Item = &'j Listed>) -> Vec<String> {
    let (mut lines, mut loops) = (Vec::new(), Vec::new());
    for job in jobs {
        lines.push(job_alone(job));
        lines.extend(job.values.iter().map(|(name, text)| value("    ", name, text)));
        for each in &job.items {
            if !loops.contains(&each) {
                lines.push(items(each));
                loops.push(each);
            }
        }
    }
    lines
}

fn code(code: &Code, is_review: bool) -> Vec<String> {
    let head = code.snapshot.head();
    let place = head
        .branch
        .as_ref()
        .map_or("Detached HEAD".into(), |branch| format!("Branch {}", cell(branch)));
    let mut lines = vec![format!("  {place}, at {}", head.short_commit())];
    if code.snapshot.files.is_none() || is_review {
        return lines;
    }
    let more = match code.changed_count - code.changed.len() {
        0 => String::new(),
        more => format!(", and {more} more"),
    };
    lines.push(match code.changed_count {
        0 => "  No file has changed in this run".into(),
        _ => format!("  Changed in this run: {}{more}", listed(&code.changed, 6000)),
    });
    if !code.strays.is_empty() {
        lines.push(format!("  New, but not in git: {}", listed(&code.strays, 600)));
    }
    lines.extend(code.last_check.as_ref().map(|(step, is_current)| match is_current {
        true => format!("  This is the code that {step} checked"),
        false => format!("  [Warning] The code has changed since {step} checked it"),
    }));
    lines
}

/// All that comes before the question itself.
pub fn subject(action: &Action) -> Vec<String> {
    let mut lines = Vec::new();
    let differences = action.question.iter().flat_map(|question| &question.differences);
    lines.extend(
        differences.map(|difference| format!("[Changed] Since this was last asked — {difference}")),
    );
    match action.kind {
        ActionKind::Ask => {
            lines.extend(action.inputs.iter().map(|input| data(&input.step, input)));
            lines.extend(
                action
                    .feedback
                    .as_ref()
                    .map(|why| format!("The last answer did not do:\n{}", quoted(why))),
            );
            let question = action.text.trim();
            let separator = if question.contains('\n') { "\n" } else { " " };
            let text =
                if question.contains('\n') { quoted(question) } else { printable(question).into() };
            lines.push(format!("[Question]{separator}{text}"));
        }
        ActionKind::Review => {
            lines.extend(
                action
                    .result
                    .iter()
                    .map(|result| data(&format!("[Review] {}", action.heading.at), result)),
            );
            if !action.changed.is_empty() {
                let run = action.run();
                let (files, at) =
                    (listed(&action.changed, 3000), shell_word(action.heading.at.as_str()));
                lines.push(format!("  Changed: {files} (`diff {run} {at}` shows how)"));
            }
        }
        _ => lines.extend(jobs(&action.covers)),
    }
    let of_code = action.question.iter().filter_map(|question| question.code.as_ref());
    lines.extend(of_code.flat_map(|of| code(of, action.kind == ActionKind::Review)));
    lines
}

/// The last line. An open question has none.
pub fn prompt(action: &Action) -> Option<String> {
    match action.kind {
        ActionKind::Ask if action.choices.is_empty() => None,
        ActionKind::Ask => Some(format!(
            "[{}]",
            action.choices.iter().map(|choice| cell(choice)).collect::<Vec<_>>().join("/")
        )),
        ActionKind::Review if action.verbs.contains(&"revise") => {
            Some("Proceed? [Yes/Revise/Abort]".into())
        }
        ActionKind::Review => Some("Proceed? [Yes/Abort]".into()),
        _ => Some(PROCEED.into()),
    }
}
