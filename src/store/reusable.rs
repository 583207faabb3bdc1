//! Results that `cache` may take up: a file for each key, in the folder of the run that has the result.
//! They go with their run, and one that is lost only costs the work again.

use std::fs;
use std::io;

use super::folder::{Folder, is_run_id};
use super::runs_folder;
use crate::engine::{Blob, Reusable, Store};
use crate::sys::files::{names_in, replace};

const REUSABLE: &str = "reusable";

pub(super) fn offer(folder: &Folder, key: &str, result: Option<&Reusable>) -> io::Result<()> {
    fs::create_dir_all(folder.path.join(REUSABLE))?;
    replace(&folder.path.join(REUSABLE).join(key), &serde_json::to_vec(&result)?)
}

/// The latest of another run's, so that what `--fresh` found takes the place of what was before.
pub(super) fn recall(own: &Folder, key: &str) -> Option<Reusable> {
    let ids = names_in(&own.project.runs_folder()).filter(|id| is_run_id(id) && *id != own.id);
    let offers = ids.filter_map(|id| {
        let folder = Folder::of(&own.project, &id);
        let made = folder.path.join(REUSABLE).join(key).metadata().ok()?.modified().ok()?;
        runs_folder::admits(&own.project, &id).then_some((made, folder))
    });
    let (_, theirs) = offers.max_by_key(|(made, _)| *made)?;
    let bytes = fs::read(theirs.path.join(REUSABLE).join(key)).ok()?;
    let mut result = serde_json::from_slice::<Option<Reusable>>(&bytes).ok()??;
    if let Some(output) = &mut result.output {
        copy(&mut output.blob, &theirs, own)?;
        if let Some(items) = &mut output.items {
            copy(&mut items.lines, &theirs, own)?;
        }
    }
    Some(result)
}

fn copy(blob: &mut Blob, from: &Folder, to: &Folder) -> Option<()> {
    if !matches!(blob, Blob::Text(_)) {
        *blob = to.write(&mut |file| io::copy(&mut blob.reader(from, 0)?, file).map(drop)).ok()?;
    }
    Some(())
}
