//! Takes a snapshot.

use std::path::Path;
use std::time::{Duration, Instant};

use super::borrowed;
use super::git::both;
use super::listing::{Column, Edit, FileEntry, Listing};
use super::names::RootPrefix;
use super::repository::{GitConfig, GitHead, Repository};
use super::scan::Scan;
use super::search::{FileSearch, FoundFiles, Rules};
use super::stamps::{Stamp, Stamps};
use super::vault::{Base, Vault};
use super::version::Version;
use crate::engine::{FileChange, Keeps, Snapshot};
use crate::error::{IoContext, Result};
use crate::sys::stat::{Stat, permissions};

pub struct Taker<'a> {
    pub repository: &'a Repository,
    pub vault: &'a Vault,
    pub root: &'a RootPrefix,
}

impl Taker<'_> {
    pub fn first(&self, patience: Option<Duration>) -> Result<(Snapshot, Option<String>)> {
        let Self { repository, vault, root } = *self;
        let deadline = patience.map(|patience| Instant::now() + patience);
        let top = repository.top();
        let mut stamps = Stamps::load(vault)?;
        let (config, head) = both(|| repository.config(), || repository.head())?;
        let index_stat = stat_of(&head.index);

        let base = match head.commit.clone() {
            Some(id) => Base::Commit { id, permissions: self.usual_permissions()? },
            None => Base::Nothing,
        };
        let ((index, filtered), mut listing) = both(
            || both(|| repository.index(&config), || repository.filtered(&config)),
            || {
                let list = |commit: &str| repository.tree(&head, commit, &vault.cache()?);
                Ok(Listing::new(vault.base(&base, list)?, []))
            },
        )?;
        if !index.is_empty() && !index.iter().any(|entry| root.holds(&entry.name)) {
            return self.give_up(head, "git tracks no file in this project");
        }
        stamps.learn(&head, &index, &filtered, &listing);
        listing.set(Column::Staged, index.into_iter().map(|it| (it.name, it.version)).collect());

        let mut rules = self.outer_rules(&head, &config);
        let found =
            FileSearch { top, watched: &listing, rules: &rules, is_frozen: false, deadline }.run();
        rules.inner.clone_from(&found.inner_rules);
        // What a filter such as git-crypt's puts in the checkout may be secret.
        for name in found.new.iter().chain(&filtered) {
            listing.edit(name).is_private = true;
        }
        let scan = Scan { is_first: true, deadline, ..self.scan(&head, &stamps, &found) };
        let fresh = scan.run(&mut listing)?;
        if deadline.is_some_and(|deadline| Instant::now() > deadline) {
            return self.give_up(head, "a snapshot of this checkout takes too long");
        }
        let id = vault.save_first(base, &listing, &rules)?;
        self.save_stamps(stamps, fresh, index_stat, &id)?;
        Ok((self.snapshot(head, Some(id))?, None))
    }

    pub fn next(&self, previous: &Snapshot, keeps: Keeps) -> Result<(Snapshot, Vec<FileChange>)> {
        let Self { repository, vault, root } = *self;
        let Some(previous_id) = &previous.files else {
            return Ok((self.snapshot(repository.head()?, None)?, Vec::new()));
        };
        let ((config, head), (mut stored, mut found)) = both(
            || both(|| repository.config(), || repository.head()),
            || {
                let stored = vault.load(previous_id, repository)?;
                let found = self.search(&stored.listing, &stored.rules, true);
                Ok((stored, found))
            },
        )?;
        let listing = &mut stored.listing;
        let is_moved = repository.place()? != previous.place;
        let mut stamps = Stamps::load(vault)?;
        let index_stat = stat_of(&head.index);
        if is_moved || stamps.is_empty() {
            let (index, filtered) =
                both(|| repository.index(&config), || repository.filtered(&config))?;
            stamps.learn(&head, &index, &filtered, listing);
        }
        if !index_stat.is_some_and(|stat| stamps.has(index_stamp(&stat, previous_id))) {
            listing.set(Column::Staged, repository.staged(&config)?);
        }
        if head.commit != previous.commit {
            listing.set(Column::Committed, repository.committed(&head)?);
        }

        self.hide_newly_filtered(listing, &config)?;

        let mut rules = stored.rules.clone();
        if !keeps.rules {
            rules = Rules { inner: found.inner_rules.clone(), ..self.outer_rules(&head, &config) };
        }
        let mut uncovered = Vec::new();
        if rules != stored.rules || listing.edits().any(|edit| is_missed(&edit, &found)) {
            let again = self.search(listing, &rules, keeps.rules);
            uncovered = found.absorb(&again);
            if !keeps.rules {
                rules.inner = again.inner_rules;
            }
        }
        for name in &found.new {
            if listing.around(name).any(was_closed) {
                uncovered.push(name.clone());
            }
            let entry = listing.edit(name);
            entry.is_private |= !keeps.new_files && !entry.is_tracked();
        }
        for name in &uncovered {
            listing.edit(name).is_private = true;
        }
        let fresh = self.scan(&head, &stamps, &found).run(listing)?;
        for name in &uncovered {
            // An ignored file that git was made to track does count as added.
            let entry = listing.edit(name);
            if !entry.is_tracked() {
                entry.uncovered_as = entry.file.clone();
            }
        }

        let changes =
            listing.edits().filter_map(|edit| listing.change(&edit, root, is_moved)).collect();
        // One waits for git, and the other for the disk.
        let ((), id) = both(
            || borrowed::keep_replaced(repository, &head, &stored.listing, vault),
            || {
                let id = vault.save(&stored, &rules)?;
                self.save_stamps(stamps, fresh, index_stat, &id)?;
                Ok(id)
            },
        )?;
        Ok((self.snapshot(head, Some(id))?, changes))
    }

    /// For the filtered files that come with a pull, or with another branch.
    fn hide_newly_filtered(&self, listing: &mut Listing, config: &GitConfig) -> Result<()> {
        let added = listing.edits().filter(|edit| edit.old.is_none());
        let added: Vec<_> = added.map(|edit| edit.name.to_owned()).collect();
        if added.is_empty() {
            return Ok(());
        }
        let filtered = self.repository.filtered(config)?;
        for name in added.iter().filter(|name| filtered.contains(*name)) {
            listing.edit(name).is_private = true;
        }
        Ok(())
    }

    fn search(&self, watched: &Listing, rules: &Rules, is_frozen: bool) -> FoundFiles {
        FileSearch { top: self.repository.top(), watched, rules, is_frozen, deadline: None }.run()
    }

    fn scan<'a>(&'a self, head: &GitHead, stamps: &'a Stamps, found: &'a FoundFiles) -> Scan<'a> {
        let Self { repository, vault, .. } = *self;
        Scan { repository, vault, hash: head.hash, stamps, found, is_first: false, deadline: None }
    }

    fn outer_rules(&self, head: &GitHead, config: &GitConfig) -> Rules {
        Rules {
            outer: self.repository.outer_rules(head, config),
            ignores_case: config.flag("core.ignorecase") == Some(true),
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
        stamps.replace(&fresh, self.vault)
    }

    fn give_up(&self, head: GitHead, why: &str) -> Result<(Snapshot, Option<String>)> {
        self.vault.discard()?;
        Ok((self.snapshot(head, None)?, Some(why.into())))
    }

    fn snapshot(&self, head: GitHead, files: Option<String>) -> Result<Snapshot> {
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

/// Whether git has begun to track something that the search did not look at.
fn is_missed(edit: &Edit, found: &FoundFiles) -> bool {
    let [was_submodule, is_submodule] =
        [edit.old, edit.new].map(|it| it.is_some_and(FileEntry::is_submodule));
    (edit.old.is_none() && !found.has(edit.name)) || (is_submodule && !was_submodule)
}

/// Whether this was a repository whose files were out of sight, or a submodule not checked out.
fn was_closed(entry: &FileEntry) -> bool {
    entry.file.as_ref().map_or(entry.is_submodule(), Version::is_repository)
}
