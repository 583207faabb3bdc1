//! Has git write a patch from kept bytes.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use super::CheckedChange;
use super::names::to_bytes;
use super::repository::Repository;
use super::vault::Vault;
use super::version::{Hash, Version};
use crate::error::{IoContext, Result};

/// Returns the paths that are left out.
pub fn write(
    repository: &Repository,
    vault: &Vault,
    changes: &[CheckedChange],
    to: &mut dyn Write,
) -> Result<Vec<String>> {
    let is_kept = |version: &Version| vault.bytes(version).is_some();
    let (kept, left_out): (Vec<_>, Vec<_>) =
        changes.iter().partition(|change| change.before.iter().chain(&change.after).all(is_kept));
    let left_out = left_out.iter().map(|change| change.path.to_owned()).collect();
    let Some(any) = kept.iter().find_map(|change| change.before.as_ref().or(change.after.as_ref()))
    else {
        return Ok(left_out);
    };

    let script = vault.draft()?;
    let input = write_script(vault, &kept, script.as_file()).and_then(|()| script.reopen());
    let scratch = repository.scratch(&vault.cache()?, Hash::of_id(&any.id))?;
    let import = scratch.git("fast-import").args(["--quiet", "--done"]);
    import.input(input.doing("write", script.path())?).output()?;
    let diff = scratch.git("diff-tree").args(["-r", "--patch", "--binary", "before", "after"]);
    diff.stream(|mut patch| {
        io::copy(&mut patch, to).map(drop).doing("write", Path::new("the patch"))
    })?;
    Ok(left_out)
}

/// Two commits for `git fast-import`, which hold only the changed files.
fn write_script(vault: &Vault, changes: &[&CheckedChange], to: impl Write) -> io::Result<()> {
    let mut to = BufWriter::new(to);
    for side in ["before", "after"] {
        writeln!(to, "commit refs/heads/{side}\ncommitter <> 0 +0000\ndata 0")?;
        for change in changes {
            let version = if side == "before" { &change.before } else { &change.after };
            let Some(version) = version else { continue };
            let bytes = vault.bytes(version).ok_or(io::ErrorKind::NotFound)?;
            let name: String =
                to_bytes(&change.name).iter().map(|byte| format!("\\{byte:03o}")).collect();
            writeln!(to, "M {:o} inline \"{name}\"\ndata {}", version.git_mode(), bytes.len())?;
            to.write_all(&bytes)?;
        }
    }
    writeln!(to, "done")?;
    to.flush()
}
