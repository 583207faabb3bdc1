//! A checkout in memory. A file's bytes are a number, and git tracks all files but those named `new`.

use std::collections::{BTreeMap, BTreeSet};

use pipeline_helper::engine::{FileChange, FileVersion, Files, Keeps, Snapshot, UndoResult};
use pipeline_helper::error::Result;
use pipeline_helper::expr::Patterns;

pub type Tree = BTreeMap<String, u32>;

pub const TRACKED: [&str; 4] = ["src/a", "src/b", "tests/t", "docs/d"];

#[derive(Clone, Debug)]
pub struct Checkout {
    pub files: Tree,
    pub branch: &'static str,
    pub commit: u32,
    last_version: u32,
}

pub fn is_tracked(path: &str) -> bool {
    !path.ends_with("new")
}

fn version(tree: &Tree, path: &str) -> Option<FileVersion> {
    tree.get(path).map(|version| FileVersion(version.to_string()))
}

pub fn number(version: Option<&FileVersion>) -> Option<u32> {
    version.map(|version| version.0.parse().unwrap())
}

fn tree(snapshot: &Snapshot) -> Tree {
    serde_json::from_str(snapshot.files.as_ref().unwrap()).unwrap()
}

pub fn differences(earlier: &Tree, later: &Tree) -> Vec<FileChange> {
    let paths: BTreeSet<_> = earlier.keys().chain(later.keys()).collect();
    let changes = paths.into_iter().map(|path| FileChange {
        path: path.clone(),
        before: version(earlier, path),
        after: version(later, path),
        is_tracked: is_tracked(path),
    });
    changes.filter(|change| change.before != change.after).collect()
}

impl Default for Checkout {
    fn default() -> Self {
        let files = TRACKED.map(|path| (path.into(), 0)).into();
        Self { files, branch: "main", commit: 0, last_version: 0 }
    }
}

impl Checkout {
    /// Gives the file bytes that no file has had.
    pub fn edit(&mut self, path: &str) {
        self.last_version += 1;
        self.set(path, Some(self.last_version));
    }

    pub fn set(&mut self, path: &str, version: Option<u32>) {
        match version {
            Some(version) => self.files.insert(path.into(), version),
            None => self.files.remove(path),
        };
    }

    pub fn undo(&mut self, changes: &[FileChange]) -> UndoResult {
        let mut result = UndoResult::default();
        for FileChange { path, before, after, .. } in changes {
            if [before, after].contains(&&version(&self.files, path)) {
                self.set(path, number(before.as_ref()));
                result.restored.push(path.clone());
            } else {
                result.left.push((path.clone(), "it has changed since".into()));
            }
        }
        result
    }

    fn snapshot(&self) -> Snapshot {
        Snapshot {
            branch: Some(self.branch.into()),
            commit: Some(self.commit.to_string()),
            files: Some(serde_json::to_string(&self.files).unwrap()),
            place: "here".into(),
        }
    }
}

impl Files for Checkout {
    fn first(&self, _: bool) -> Result<(Snapshot, Option<String>), String> {
        Ok((self.snapshot(), None))
    }

    fn next(&self, previous: &Snapshot, _: Keeps) -> Result<(Snapshot, Vec<FileChange>)> {
        Ok((self.snapshot(), differences(&tree(previous), &self.files)))
    }

    fn compare(&self, earlier: &Snapshot, later: &Snapshot) -> Result<Vec<FileChange>> {
        Ok(differences(&tree(earlier), &tree(later)))
    }

    /// A commit here holds the files as they are.
    fn only_committed(&self, _: &Snapshot, _: &Snapshot) -> Result<Vec<FileChange>> {
        Ok(Vec::new())
    }

    fn keep_bytes(&self, _: &Snapshot, _: &dyn Fn(&str) -> bool) -> Result<()> {
        Ok(())
    }

    fn is_clean(&self, _: &Snapshot) -> Result<bool> {
        Ok(false)
    }

    fn fingerprint(&self, now: &Snapshot, patterns: &Patterns) -> Result<Option<String>> {
        let mut files = tree(now);
        files.retain(|path, _| patterns.matches(path));
        Ok((!files.is_empty()).then(|| format!("{files:?}")))
    }
}
