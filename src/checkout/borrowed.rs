//! The bytes of a file that is as HEAD had it stay with git, until the file changes. Then they are
//! copied, so that undo needs no commit that may be pruned, or missing from another clone.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

use super::listing::{Edit, Listing};
use super::repository::{GitHead, Repository};
use super::vault::Vault;
use super::version::Version;
use crate::error::{IoContext, Result};

pub fn keep_replaced(
    repository: &Repository,
    head: &GitHead,
    listing: &Listing,
    vault: &Vault,
) -> Result<()> {
    let mut wanted = Vec::new();
    for Edit { old, new, .. } in listing.edits() {
        if let (Some(old), Some(new)) = (old, new)
            && let Some(file) = &old.file
            && old.file != new.file
            && !old.is_private
            && file.can_be_kept()
            && !vault.has(file)
        {
            wanted.push((file, old.with_lf.as_deref().unwrap_or(&file.id)));
        }
    }
    if wanted.is_empty() {
        return Ok(());
    }
    let mut list = vault.draft()?;
    let ids: String = wanted.iter().map(|(_, id)| format!("{id}\n")).collect();
    let input = list.write_all(ids.as_bytes()).and_then(|()| list.reopen());
    let scratch = repository.scratch(&vault.cache()?, head.hash)?;
    let git = scratch.git_with(&head.objects, "cat-file").args(["--batch", "--buffer"]);
    git.input(input.doing("write", list.path())?).stream(|output| {
        let mut output = BufReader::new(output);
        for (file, id) in wanted {
            let blob = next_blob(&mut output).doing("read from", Path::new("git"))?;
            let Some(blob) = blob else { continue };
            let bytes = if *id == *file.id { blob } else { crlf_form(&blob) };
            if file.names(&bytes) {
                vault.keep(file, &bytes, false)?;
            }
        }
        Ok(())
    })
}

/// One answer of `git cat-file --batch`. None if git lacks the object.
fn next_blob(output: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut header = String::new();
    output.read_line(&mut header)?;
    let size = header.split_whitespace().nth(2).and_then(|size| size.parse::<u64>().ok());
    let Some(size) = size else { return Ok(None) };
    let mut bytes = Vec::new();
    output.take(size + 1).read_to_end(&mut bytes)?;
    bytes.pop();
    Ok(Some(bytes))
}

/// Whether `bytes` is git's blob as `core.autocrlf` checks it out.
pub fn is_crlf_form(bytes: &[u8], blob: &Version) -> bool {
    let mut lf_form = bytes.to_vec();
    lf_form.retain(|byte| *byte != b'\r');
    lf_form.len() as u64 == blob.size && blob.names(&lf_form) && crlf_form(&lf_form) == bytes
}

fn crlf_form(bytes: &[u8]) -> Vec<u8> {
    bytes.split(|byte| *byte == b'\n').collect::<Vec<_>>().join(&b"\r\n"[..])
}
