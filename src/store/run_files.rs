//! The project's files as one run sees them. The checkout is looked for when it is first needed.

use std::cell::OnceCell;
use std::path::PathBuf;

use crate::checkout::Checkout;
use crate::engine::{FileChange, Files, Keeps, Snapshot};
use crate::error::{Error, Result};
use crate::expr::Patterns;

pub struct RunFiles {
    root: PathBuf,
    folder: PathBuf,
    checkout: OnceCell<Result<Checkout, String>>,
}

impl RunFiles {
    pub(super) fn new(root: PathBuf, folder: PathBuf) -> Self {
        Self { root, folder, checkout: OnceCell::new() }
    }

    fn found(&self) -> Result<&Checkout, String> {
        let found = self.checkout.get_or_init(|| Checkout::find(&self.root, self.folder.clone()));
        found.as_ref().map_err(Clone::clone)
    }

    pub fn checkout(&self) -> Result<&Checkout> {
        self.found().map_err(|why| Error::NoCheckout { why })
    }
}

impl Files for RunFiles {
    fn first(&self, is_needed: bool) -> Result<(Snapshot, Option<String>), String> {
        self.found()?.first(is_needed).map_err(|why| why.to_string())
    }

    fn next(&self, previous: &Snapshot, keeps: Keeps) -> Result<(Snapshot, Vec<FileChange>)> {
        self.checkout()?.next(previous, keeps)
    }

    fn compare(&self, earlier: &Snapshot, later: &Snapshot) -> Result<Vec<FileChange>> {
        self.checkout()?.compare(earlier, later)
    }

    fn only_committed(&self, earlier: &Snapshot, later: &Snapshot) -> Result<Vec<FileChange>> {
        self.checkout()?.only_committed(earlier, later)
    }

    fn keep_bytes(&self, now: &Snapshot, may_change: &dyn Fn(&str) -> bool) -> Result<()> {
        self.checkout()?.keep_bytes(now, may_change)
    }

    fn is_clean(&self, now: &Snapshot) -> Result<bool> {
        self.checkout()?.is_clean(now)
    }

    fn fingerprint(&self, now: &Snapshot, patterns: &Patterns) -> Result<Option<String>> {
        self.checkout()?.fingerprint(now, patterns)
    }
}
