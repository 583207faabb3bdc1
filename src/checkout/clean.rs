//! Whether the tracked files are those of HEAD. `git status` would start filters, and trust flags.

use std::collections::HashMap;

use super::git::both;
use super::listing::Listing;
use super::names::{folders_of, on_disk};
use super::repository::Repository;
use super::version::Version;
use crate::error::Result;
use crate::sys::stat::Stat;

const NAMES_PER_CALL: usize = 200;

pub fn is_clean(repository: &Repository, listing: &Listing) -> Result<bool> {
    let differing: Vec<_> = (listing.iter())
        .filter(|(_, entry)| entry.is_tracked())
        .filter(|(_, entry)| !Version::alike(entry.file.as_ref(), entry.committed.as_ref()))
        .collect();
    if differing.is_empty() {
        return Ok(true);
    }
    let config = repository.config()?;
    let (index, filtered) = both(|| repository.index(&config), || repository.filtered(&config))?;
    let index: HashMap<_, _> = index.iter().map(|entry| (entry.name.as_str(), entry)).collect();
    let is_sparse = config.flag("core.sparsecheckout") == Some(true);
    let modes_count = config.flag("core.filemode") != Some(false);

    // The bytes of these may differ only because git converts them.
    let mut unsure = Vec::new();
    for (name, entry) in differing {
        let Some(committed) = &entry.committed else { return Ok(false) };
        let indexed = index.get(name).filter(|indexed| indexed.version.id == committed.id);
        let Some(file) = &entry.file else {
            let is_skipped = indexed.is_some_and(|indexed| indexed.is_skipped)
                || folders_of(name).any(|folder| index.contains_key(&*format!("{folder}/")));
            if committed.is_submodule() || (is_sparse && is_skipped) {
                continue;
            }
            return Ok(false);
        };
        let are_files = file.is_file() && committed.is_file();
        if !are_files || (modes_count && file.git_mode() != committed.git_mode()) {
            return Ok(false);
        }
        let metadata = on_disk(repository.top(), name).symlink_metadata();
        let Ok(stat) = metadata.map(|metadata| Stat::of(&metadata)) else { return Ok(false) };
        let git_has_checked = indexed.is_some_and(|indexed| indexed.stat == Some(stat));
        if file.id == committed.id || (git_has_checked && filtered.contains(name)) {
            continue;
        }
        // Only of a file in the index is it known whether it has a filter.
        if filtered.contains(name) || !index.contains_key(name) {
            return Ok(false);
        }
        unsure.push((name, &*committed.id));
    }
    for some in unsure.chunks(NAMES_PER_CALL) {
        let (names, ids): (Vec<_>, Vec<_>) = some.iter().copied().unzip();
        if repository.ids_in_git(&names)? != ids {
            return Ok(false);
        }
    }
    Ok(true)
}
