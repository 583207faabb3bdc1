//! Verbs that look at runs: `state`, `history`, `report` and `output`.

use std::io;

use serde_json::json;

use super::Call;
use super::lookup::{current, latest};
use super::response::CallResult;
use crate::engine::{Address, Blob, Event};
use crate::error::{Error, IoContext, Result};
use crate::limits;
use crate::render::{Format, Screen, report, runs};
use crate::store::state_file::StateFile;
use crate::store::{Run, Runs};

pub fn state(name: Option<&str>) -> CallResult {
    let (runs, id) = current(name)?;
    Ok(Screen::Text(StateFile::of(runs.open(&id)?.view(), runs.project()).json()).into())
}

/// What the step's latest attempt printed, whether it failed or not.
fn stream(run: &Run, step: &str, is_stderr: bool) -> Result<(Address, Blob)> {
    let is_address = run.state().nodes.contains_key(step) || step.contains('[');
    let at = if is_address { step.into() } else { run.view().find_step(step)? };
    let mut stderr = Blob::Text(String::new());
    if is_stderr {
        run.each_event(|event, _| match event {
            Event::Produced { at: other, .. } if *other == at => stderr = Blob::Text(String::new()),
            Event::Logged { at: other, stderr: logged } if *other == at => stderr = logged.clone(),
            _ => {}
        })?;
    }
    match run.state().nodes.get(&at).and_then(|node| node.output.as_ref()) {
        Some(output) => Ok((at, if is_stderr { stderr } else { output.blob.clone() })),
        None => Err(Error::NoOutput { step: crate::text::brief(at.as_str()) }),
    }
}

impl Call {
    pub fn history(&self) -> CallResult {
        let records = Runs::around_here()?.history();
        let text = || match records.is_empty() {
            true => Error::NoRun.to_string(),
            false => [runs::table_of(&records)]
                .into_iter()
                .chain(runs::warnings(&records))
                .collect::<Vec<_>>()
                .join("\n"),
        };
        Ok(self.format.pick(text, || runs::json(&records)).into())
    }

    pub fn report(&self, name: Option<&str>) -> CallResult {
        let (runs, id) = latest(name)?;
        let (run, mut attempts) = (runs.open_whole(&id)?, report::History::default());
        run.each_event(|event, _| attempts.note(event))?;
        let (view, record) = (run.view(), run.record());
        Ok(self
            .format
            .pick(
                || report::markdown(view, &record, &attempts),
                || report::json(view, &record, &attempts),
            )
            .into())
    }

    pub fn output(&self, name: &str, step: &str, is_stderr: bool) -> CallResult {
        let (runs, id) = latest(Some(name))?;
        let run = runs.open_whole(&id)?;
        let ((at, blob), store) = (stream(&run, step, is_stderr)?, run.view().store);
        let lost = |_| Error::OutputLost { step: at.to_string() };
        if self.format == Format::Json {
            let excerpt = blob.excerpt(store, limits::FILE_BYTES).map_err(lost)?;
            let object = json!({ "run": id, "step": at, "text": excerpt.text, "cut": excerpt.is_cut, "bytes": blob.size(), "path": store.path(&blob) });
            return Ok(Screen::Json(object).into());
        }
        match io::copy(&mut blob.reader(store, 0).map_err(lost)?, &mut io::stdout().lock()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
            copied => drop(copied.doing("write", "standard output".as_ref())?),
        }
        Ok(Screen::Text(String::new()).into())
    }
}
