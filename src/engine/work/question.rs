//! What a Yes covers, and whether that is still what was shown.

use super::watch;
use crate::engine::view::digest;
use crate::engine::walk::place::Place;
use crate::engine::{Code, Engine, FileChange, Notice, Question, Snapshot, Work};
use crate::text::listed;

const NAMED_FILES: usize = 60;

/// The question as it stands now. It says what differs if it was asked before and had no Yes.
pub fn pose<'a>(engine: &mut Engine<'a>, place: &std::rc::Rc<Place<'a>>, work: Work) -> Question {
    let is_about_code = work == Work::Review || place.needs_approval();
    let code = if is_about_code { code(engine) } else { None };
    let digest = if work == Work::Review { 0 } else { digest::of_question(engine.view(), place) };
    let earlier = engine.state.memory(&place.address).and_then(|memory| memory.question.clone());
    let mut differences = Vec::new();
    if let Some(earlier) = earlier {
        if earlier.digest != digest {
            differences.push("the step's commands, values or items".into());
        }
        match (&earlier.code, &code) {
            (Some(then), Some(now)) => {
                differences.extend(code_differences(engine, &then.snapshot, &now.snapshot))
            }
            (Some(_), None) if is_about_code => {
                differences.push("the code can no longer be seen".into())
            }
            _ => {}
        }
    }
    Question { digest, code, differences }
}

fn code(engine: &mut Engine) -> Option<Code> {
    if !watch::look(engine) {
        return None;
    }
    let watched = &engine.state.watched;
    let snapshot = watched.latest.clone()?;
    let all = changes(engine, watched.first.as_ref()?, &snapshot)?.into_iter();
    let (code, others): (Vec<_>, Vec<_>) = all.partition(|change| watched.is_code(change));
    let new = others.into_iter().filter(|change| change.before.is_none());
    let strays = new.map(|change| change.path).take(NAMED_FILES).collect();
    let mut changed = Vec::from_iter(code.into_iter().map(|change| change.path));
    let changed_count = changed.len();
    changed.truncate(NAMED_FILES);
    let is_same = |seen| changed_code(engine, &seen, &snapshot).is_some_and(|it| it.is_empty());
    let last_check =
        watched.last_check.clone().map(|(step, seen)| (step, seen.is_some_and(is_same)));
    Some(Code { snapshot, changed, changed_count, strays, last_check })
}

fn changes(engine: &Engine, earlier: &Snapshot, later: &Snapshot) -> Option<Vec<FileChange>> {
    if earlier.files == later.files || earlier.files.is_none() || later.files.is_none() {
        return Some(Vec::new());
    }
    engine.watch.files()?.compare(earlier, later).ok()
}

fn changed_code(engine: &Engine, earlier: &Snapshot, later: &Snapshot) -> Option<Vec<String>> {
    let all = changes(engine, earlier, later)?.into_iter();
    let code = all.filter(|change| engine.state.watched.is_code(change));
    Some(code.map(|change| change.path).collect())
}

fn code_differences(engine: &mut Engine, then: &Snapshot, now: &Snapshot) -> Vec<String> {
    let Some(paths) = changed_code(engine, then, now) else {
        return vec!["the code cannot be compared with what it was".into()];
    };
    let is_clean =
        || engine.watch.files().is_some_and(|files| files.is_clean(now).unwrap_or(false));
    if then.commit == now.commit && then.place != now.place && !paths.is_empty() && is_clean() {
        engine.tell(Notice::Lacking { paths });
        return Vec::new();
    }
    let mut differences = Vec::new();
    if then.commit != now.commit {
        differences.push(format!(
            "the commit was {} and is {}",
            then.head().short_commit(),
            now.head().short_commit()
        ));
    }
    if !paths.is_empty() {
        differences.push(format!("the code: {}", listed(paths, 600)));
    }
    differences
}
