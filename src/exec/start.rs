//! What a command starts with: its shell, its folder, its variables and its input.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, PipeReader, Seek};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::{Launch, Witness, Workplace};
use crate::engine::Blob;
use crate::shell::mend;
use crate::sys::family::{Family, MARKS_VARIABLE, Mark};
use crate::sys::log::log;
use crate::sys::programs::find_program;
use crate::sys::spawn::{Child, Program};
use crate::text::brief;

/// They would be wrong for a command of a pipeline that another pipeline's command has started.
const NEVER_INHERITED: [&str; 2] = ["PIPELINE_LAUNCHER", "ITEM"];

static BASH: LazyLock<Option<PathBuf>> = LazyLock::new(|| find_program("bash"));

fn folder(launch: &Launch, root: &Path) -> io::Result<PathBuf> {
    let Some(name) = &launch.folder else { return Ok(root.into()) };
    let folder = root.join(name);
    if !folder.is_dir() {
        let message = format!("there is no folder `{}` in the project", brief(name));
        return Err(io::Error::other(message));
    }
    Ok(folder)
}

fn environment(launch: &Launch, mark: Mark) -> BTreeMap<OsString, OsString> {
    let mut env: BTreeMap<_, _> = std::env::vars_os().collect();
    for name in launch.unset.iter().map(String::as_str).chain(NEVER_INHERITED) {
        env.remove(&OsString::from(name));
    }
    env.extend(launch.env.iter().map(|(name, value)| (name.into(), value.into())));
    env.insert(MARKS_VARIABLE.into(), mark.after_inherited().into());
    env
}

fn stdin(place: &Workplace, blobs: &[Blob]) -> io::Result<File> {
    match blobs {
        [] => File::open("/dev/null"),
        [blob @ Blob::File { .. }] => File::open(place.store.path(blob)),
        _ => {
            let mut joined = tempfile::tempfile()?;
            for blob in blobs {
                io::copy(&mut blob.reader(&*place.store, 0)?, &mut joined)?;
            }
            joined.rewind()?;
            Ok(joined)
        }
    }
}

/// Returns the shell, its family, its stdout and its stderr.
pub fn start_shell(
    launch: &Launch,
    place: &Workplace,
    claim: Option<&dyn Witness>,
) -> io::Result<(Child, Family, [PipeReader; 2])> {
    let (mark, mark_file) = Mark::new()?;
    let ((stdout, stdout_writer), (stderr, stderr_writer)) = (io::pipe()?, io::pipe()?);
    let (file, options): (&Path, &[&str]) = match &*BASH {
        Some(bash) => (bash, &["bash", "-eo", "pipefail"]),
        None => ("/bin/sh".as_ref(), &["sh", "-e"]),
    };
    let mended = mend(&launch.command, &launch.env);
    if mended.text != launch.command {
        log(format_args!("{} runs as: {}", launch.at, super::secrets().mask(&mended.text)));
    }
    let mut env = environment(launch, mark);
    env.extend(mended.env.into_iter().map(|(name, value)| (name.into(), value.into())));
    let shell = Program {
        file,
        args: &[options, &["-c", "--", &mended.text]].concat(),
        env: env.into_iter().collect(),
        folder: &folder(launch, &place.root)?,
        stdin: stdin(place, &launch.stdin)?,
        stdout: stdout_writer,
        stderr: stderr_writer,
        inherited: claim.into_iter().flat_map(Witness::files).chain([&mark_file]).collect(),
    }
    .spawn()?;
    if let Some(claim) = claim {
        claim.note_process(shell.id());
    }
    let family = Family::new(shell.id(), mark);
    Ok((shell, family, [stdout, stderr]))
}
