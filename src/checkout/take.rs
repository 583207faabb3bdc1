//! Takes a snapshot.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use super::archive::{Archive, Base};
use super::git::both;
use super::listing::{Entry, Listing};
use super::names::Root;
use super::repository::{Head, Repository, Settings};
use super::scan::{Scan, crlf_form};
use super::stamps::{Stamp, Stamps};
use super::version::Version;
use super::walk::{Rules, Walk};
use crate::engine::{FileChange, Snapshot};
use crate::error::{IoContext, Result};
use crate::sys::stat::{Stat, permissions};

pub struct Taker<'a> {
    pub repository: &'a Repository,
    pub archive: &'a Archive,
    pub root: &'a Root,
}

impl Taker<'_> {
    pub fn first(&self, patience: Option<Duration>) -> Result<(Snapshot, Option<String>)> {
        let Self { repository, archive, root } = *self;
        let deadline = patience.map(|patience| Instant::now() + patience);
        let top = repository.top();
        let mut stamps = Stamps::load(archive)?;
        let (settings, head) = both(|| repository.settings(), || repository.head())?;
        let index_stat = stat_of(&head.index);

        let base = match head.commit.clone() {
            Some(id) => Base::Commit { id, permissions: self.usual_permissions()? },
            None => Base::Nothing,
        };
        let ((index, filtered), old) = both(
            || both(|| repository.index(&settings), || repository.filtered(&settings)),
            || archive.base(&base, |commit| repository.tree(&head, commit, &archive.cache()?)),
        )?;
        if !index.is_empty() && !index.iter().any(|entry| root.holds(&entry.name)) {
            return self.give_up(head, "git tracks no file in this project".into());
        }
        stamps.learn(&head, &index, &filtered, &old);
        let mut new = old.clone();
        let staged = index.into_iter().map(|entry| (entry.name, entry.version));
        new.set(|entry| &mut entry.staged, staged.collect());

        let mut rules = self.outer_rules(&head, &settings);
        let found = Walk { top, watched: &new, rules: &rules, is_frozen: false, deadline }.run();
        rules.inner = found.inner_rules;
        for name in &found.names {
            if !new.entries.contains_key(name) {
                new.entries.insert(name.clone(), Entry { is_private: true, ..Entry::default() });
            }
        }
        let (hash, found) = (head.hash, &found.names);
        let scan =
            Scan { repository, archive, hash, stamps: &stamps, found, is_first: true, deadline };
        let fresh = scan.run(&mut new)?;
        if deadline.is_some_and(|deadline| Instant::now() > deadline) {
            return self.give_up(head, "a snapshot of this checkout takes too long".into());
        }
        let id = archive.save_first(base, &old, &new, &rules)?;
        self.save_stamps(stamps, fresh, index_stat, &id)?;
        Ok((self.snapshot(head, Some(id))?, None))
    }

    pub fn next(
        &self,
        previous: &Snapshot,
        keeps_rules: bool,
    ) -> Result<(Snapshot, Vec<FileChange>)> {
        let Self { repository, archive, root } = *self;
        let Some(previous_id) = &previous.files else {
            return Ok((self.snapshot(repository.head()?, None)?, Vec::new()));
        };
        let top = repository.top();
        let ((settings, head), (old, mut found)) = both(
            || both(|| repository.settings(), || repository.head()),
            || {
                let old = archive.load(previous_id, repository)?;
                let (watched, rules) = (&old.listing, &old.rules);
                let found = Walk { top, watched, rules, is_frozen: true, deadline: None }.run();
                Ok((old, found))
            },
        )?;
        let is_moved = repository.place()? != previous.place;
        let mut stamps = Stamps::load(archive)?;
        let index_stat = stat_of(&head.index);
        if is_moved || stamps.is_empty() {
            let (index, filtered) =
                both(|| repository.index(&settings), || repository.filtered(&settings))?;
            stamps.learn(&head, &index, &filtered, &old.listing);
        }

        let mut new = old.listing.clone();
        if !index_stat.is_some_and(|stat| stamps.has(index_stamp(&stat, previous_id))) {
            new.set(|entry| &mut entry.staged, repository.staged(&settings)?);
        }
        if head.commit != previous.commit {
            new.set(|entry| &mut entry.committed, repository.committed(&head)?);
        }

        let mut rules = old.rules.clone();
        if !keeps_rules {
            rules = Rules { inner: found.inner_rules, ..self.outer_rules(&head, &settings) };
        }
        // A change of rules, or of what git tracks, can bring files into sight that the walk missed.
        let is_missed = |(name, entry, earlier): (&String, &Entry, Option<&Entry>)| {
            (earlier.is_none() && !found.names.contains(name))
                || (entry.is_submodule() && !earlier.is_some_and(Entry::is_submodule))
        };
        let mut missed = Vec::new();
        if rules != old.rules || new.unlike(&old.listing).any(is_missed) {
            let walk =
                Walk { top, watched: &new, rules: &rules, is_frozen: keeps_rules, deadline: None };
            let again = walk.run();
            missed.extend(again.names.difference(&found.names).cloned());
            if !keeps_rules {
                rules.inner = again.inner_rules;
            }
        }
        for name in found.names.iter().filter(|name| !old.listing.entries.contains_key(*name)) {
            if old.listing.around(name).any(was_closed) {
                missed.push(name.clone());
            } else {
                new.entries.entry(name.clone()).or_default();
            }
        }
        for name in &missed {
            new.entries.entry(name.clone()).or_default().is_private = true;
        }
        found.names.extend(missed.iter().cloned());

        let (hash, found) = (head.hash, &found.names);
        let scan = Scan {
            repository,
            archive,
            hash,
            stamps: &stamps,
            found,
            is_first: false,
            deadline: None,
        };
        let fresh = scan.run(&mut new)?;
        for name in &missed {
            // An ignored file that git was made to track does count as added.
            if let Some(entry) = new.entries.get_mut(name)
                && !entry.is_tracked()
            {
                entry.uncovered_as = entry.file.clone();
            }
        }

        self.keep_replaced(&old.listing, &new, &head)?;
        let id = archive.save(&old, &new, &rules)?;
        self.save_stamps(stamps, fresh, index_stat, &id)?;
        Ok((self.snapshot(head, Some(id))?, new.changes_since(&old.listing, root, is_moved)))
    }

    /// Git keeps the bytes of a file until it changes. Then they are copied, so that `undo` needs
    /// no commit that may be pruned, or missing from another clone.
    fn keep_replaced(&self, old: &Listing, new: &Listing, head: &Head) -> Result<()> {
        let mut wanted = Vec::new();
        for (_, entry, now) in old.unlike(new) {
            if let Some(file) = &entry.file
                && now.is_none_or(|now| now.file != entry.file)
                && !entry.is_private
                && file.can_be_kept()
                && !self.archive.has(file)
            {
                wanted.push((file, entry.with_lf.as_deref().unwrap_or(&file.id)));
            }
        }
        if wanted.is_empty() {
            return Ok(());
        }
        let mut list = self.archive.draft()?;
        let ids: String = wanted.iter().map(|(_, id)| format!("{id}\n")).collect();
        let input = list.write_all(ids.as_bytes()).and_then(|()| list.reopen());
        let scratch = self.repository.scratch(&self.archive.cache()?, head.hash)?;
        let git = scratch.git_with(&head.objects, "cat-file").args(["--batch", "--buffer"]);
        git.input(input.doing("write", list.path())?).stream(|output| {
            let mut output = BufReader::new(output);
            for (file, id) in wanted {
                let blob = next_blob(&mut output).doing("read from", Path::new("git"))?;
                let Some(blob) = blob else { continue };
                let bytes = if *id == *file.id { blob } else { crlf_form(&blob) };
                if file.names(&bytes) {
                    self.archive.keep(file, &bytes, false)?;
                }
            }
            Ok(())
        })
    }

    fn outer_rules(&self, head: &Head, settings: &Settings) -> Rules {
        Rules {
            outer: self.repository.outer_rules(head, settings),
            ignores_case: settings.flag("core.ignorecase") == Some(true),
            ..Rules::default()
        }
    }

    /// Those of an executable file that git checks out here. A wrong guess only costs space.
    fn usual_permissions(&self) -> Result<u32> {
        let path = self.repository.top().join(".git");
        let bits = permissions(&path.metadata().doing("read", &path)?);
        Ok(bits | (bits & 0o444) >> 2 | 0o700)
    }

    fn save_stamps(
        &self,
        stamps: Stamps,
        mut fresh: Vec<Stamp>,
        index: Option<Stat>,
        id: &str,
    ) -> Result<()> {
        fresh
            .extend(index.filter(|stat| stamps.can_trust(stat)).map(|stat| index_stamp(&stat, id)));
        stamps.replace(fresh, self.archive)
    }

    fn give_up(&self, head: Head, why: String) -> Result<(Snapshot, Option<String>)> {
        self.archive.discard()?;
        Ok((self.snapshot(head, None)?, Some(why)))
    }

    fn snapshot(&self, head: Head, files: Option<String>) -> Result<Snapshot> {
        Ok(Snapshot {
            branch: head.branch,
            commit: head.commit,
            files,
            place: self.repository.place()?,
        })
    }
}

/// Says that a snapshot holds what the index does.
fn index_stamp(stat: &Stat, snapshot: &str) -> Stamp {
    Stamp::new(".git/index", stat, snapshot)
}

fn stat_of(path: &Path) -> Option<Stat> {
    path.metadata().ok().map(|metadata| Stat::of(&metadata))
}

/// Whether this was a repository whose files were out of sight, or a submodule not checked out.
fn was_closed(entry: &Entry) -> bool {
    entry.file.as_ref().map_or(entry.is_submodule(), Version::is_repository)
}

/// One answer of `git cat-file --batch`. None if git lacks the object.
fn next_blob(output: &mut impl BufRead) -> std::io::Result<Option<Vec<u8>>> {
    let mut header = String::new();
    output.read_line(&mut header)?;
    let size = header.split_whitespace().nth(2).and_then(|size| size.parse::<u64>().ok());
    let Some(size) = size else { return Ok(None) };
    let mut bytes = Vec::new();
    output.take(size + 1).read_to_end(&mut bytes)?;
    bytes.pop();
    Ok(Some(bytes))
}
