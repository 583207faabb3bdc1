//! Verbs that look at runs: `state`, `history`, `report` and `output`.

use std::io;
use std::path::Path;

use serde::Serialize;

use super::Call;
use super::lookup::{current, latest};
use super::response::CallResult;
use crate::engine::{Address, Blob, Event, Excerpt};
use crate::error::{Error, IoContext, Result};
use crate::limits;
use crate::render::{Format, Screen, report, runs, to_json};
use crate::store::state_file::StateFile;
use crate::store::{Run, Runs};
use crate::text::printable;

pub fn state(name: Option<&str>) -> CallResult {
    let (runs, id) = current(name)?;
    Ok(Screen::Text(StateFile::of(runs.open(&id)?.view(), runs.project()).json()).into())
}

#[derive(Serialize)]
struct OutputJson<'a> {
    run: &'a str,
    step: &'a Address,
    text: String,
    cut: bool,
    bytes: u64,
    path: String,
}

/// What the step's latest attempt printed, whether it failed or not.
fn printed(run: &Run, at: &Address, is_stderr: bool) -> Result<Vec<Blob>> {
    let mut stderr = Blob::Text(String::new());
    if is_stderr {
        run.each_event(|event, _| match event {
            Event::Produced { at: other, .. } if other == at => stderr = Blob::Text(String::new()),
            Event::Logged { at: other, stderr: logged } if other == at => stderr = logged.clone(),
            _ => {}
        })?;
    }
    match run.state().nodes.get(at).and_then(|node| node.output.as_ref()) {
        Some(output) => Ok(vec![if is_stderr { stderr } else { output.blob.clone() }]),
        None => Ok(Vec::new()),
    }
}

/// Of each agent that was started for the step, in order.
fn transcripts(run: &Run, at: &Address) -> Result<Vec<Blob>> {
    let mut transcripts = Vec::new();
    run.each_event(|event, _| match event {
        Event::Used { at: other, transcript, .. } if other == at => {
            transcripts.push(transcript.clone())
        }
        _ => {}
    })?;
    Ok(transcripts)
}

pub fn history(call: &Call) -> CallResult {
    let summaries = Runs::around_here()?.history();
    let worktrees = summaries.iter().filter_map(|summary| {
        let root = summary.worktree.as_ref().filter(|root| Path::new(root).exists())?;
        Some(format!("[Worktree] {}: {}", summary.run, printable(root)))
    });
    let text = || match summaries.is_empty() {
        true => Error::NoRun.to_string(),
        false => [runs::table_of(&summaries)]
            .into_iter()
            .chain(worktrees)
            .chain(runs::warnings(&summaries))
            .collect::<Vec<_>>()
            .join("\n"),
    };
    Ok(call.format.pick(text, || runs::json(&summaries)).into())
}

pub fn report(call: &Call, name: Option<&str>) -> CallResult {
    let (runs, id) = latest(name)?;
    let (run, mut history) = (runs.open_whole(&id)?, report::History::default());
    run.each_event(|event, time| history.note(event, time))?;
    let (view, summary) = (run.view(), run.summary());
    Ok(call
        .format
        .pick(
            || report::markdown(view, &summary, &history),
            || report::json(view, &summary, &history),
        )
        .into())
}

pub fn output(
    call: &Call,
    name: &str,
    step: &str,
    is_stderr: bool,
    is_transcript: bool,
) -> CallResult {
    let (runs, id) = latest(Some(name))?;
    let run = runs.open_whole(&id)?;
    let (at, store) = (run.view().find_step(step)?, run.view().store);
    let blobs =
        if is_transcript { transcripts(&run, &at)? } else { printed(&run, &at, is_stderr)? };
    let last = blobs.last().ok_or_else(|| Error::NoOutput { step: at.to_string() })?;
    let lost = |_| Error::OutputLost { step: at.to_string() };
    if call.format == Format::Json {
        let Excerpt { text, is_cut } = last.excerpt(store, limits::FILE_BYTES).map_err(lost)?;
        let output = OutputJson {
            run: &id,
            step: &at,
            text,
            cut: is_cut,
            bytes: last.size(),
            path: store.path(last),
        };
        return Ok(Screen::Json(to_json(output)).into());
    }
    for blob in &blobs {
        match store
            .secrets()
            .copy_masked(&mut blob.reader(store, 0).map_err(lost)?, &mut io::stdout().lock())
        {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => break,
            copied => copied.doing("write", "standard output".as_ref())?,
        }
    }
    Ok(Screen::Text(String::new()).into())
}
