//! Finds the files that are watched or not ignored. Git cannot do it by an earlier day's rules.

use std::collections::BTreeMap;
use std::fs::{self, FileType};
use std::path::Path;
use std::time::Instant;

use gix_ignore::glob::{Pattern, pattern::Case};
use serde::{Deserialize, Serialize};

use super::listing::{FileEntry, Listing};
use super::names::{on_disk, to_bytes, to_text};
use crate::expr::patterns::glob_matches;
use crate::project::STATE_FILE_PREFIX;

/// The text of every ignore file.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Rules {
    /// From outside the tree, the weaker first.
    pub outer: Vec<String>,
    /// By folder: empty for the top, otherwise with a slash at its end.
    pub inner: BTreeMap<String, String>,
    pub ignores_case: bool,
}

/// Files, links, submodules and other repositories.
#[derive(Default)]
pub struct FoundFiles {
    /// Sorted.
    names: Vec<String>,
    /// Those of them that are not watched yet.
    pub new: Vec<String>,
    /// The `.gitignore` files as they are now, in the form of `Rules::inner`.
    pub inner_rules: BTreeMap<String, String>,
}

impl FoundFiles {
    pub fn has(&self, name: &str) -> bool {
        self.names.binary_search_by(|found| found.as_str().cmp(name)).is_ok()
    }

    /// Adds what only a second search has found, and returns that.
    pub fn absorb(&mut self, again: &Self) -> Vec<String> {
        let missed: Vec<_> = again.names.iter().filter(|name| !self.has(name)).cloned().collect();
        self.names.extend_from_slice(&missed);
        self.names.sort();
        missed
    }

    fn add(&mut self, name: String, is_watched: bool) {
        if !is_watched {
            self.new.push(name.clone());
        }
        self.names.push(name);
    }
}

pub struct FileSearch<'a> {
    pub top: &'a Path,
    pub watched: &'a Listing,
    pub rules: &'a Rules,
    /// Whether `rules.inner` counts, or the `.gitignore` files that are found.
    pub is_frozen: bool,
    pub deadline: Option<Instant>,
}

/// One ignore file, and those that it overrides.
struct Layer<'a> {
    /// The length of its folder's name.
    start: usize,
    patterns: Vec<Pattern>,
    weaker: Option<&'a Layer<'a>>,
}

impl FileSearch<'_> {
    pub fn run(&self) -> FoundFiles {
        let mut found = FoundFiles::default();
        self.visit("", Some(&Layer::new("", &self.rules.outer, None)), &mut found);
        found.names.sort();
        found
    }

    /// `weaker` is None inside an ignored folder.
    fn visit(&self, folder: &str, weaker: Option<&Layer>, found: &mut FoundFiles) {
        if self.deadline.is_some_and(|deadline| Instant::now() > deadline) {
            return;
        }
        let path = on_disk(self.top, folder);
        let children = children(&path);
        let child = |wanted: &str| children.iter().find(|(name, _)| name == wanted);

        let own_rules;
        let mut weaker = weaker;
        if let (Some(name), Some(_)) = (folder.strip_suffix('/'), child(".git")) {
            let entry = self.watched.get(name);
            if entry.is_some_and(FileEntry::is_submodule) {
                found.add(name.into(), true);
                own_rules = Layer::new(folder, &self.rules.outer, None);
                weaker = Some(&own_rules);
            } else if !self.watched.has_names_from(folder) {
                found.add(name.into(), entry.is_some());
                return;
            }
        }

        if weaker.is_some()
            && child(".gitignore").is_some_and(|(_, kind)| kind.is_file())
            && let Ok(bytes) = fs::read(path.join(".gitignore"))
        {
            found.inner_rules.insert(folder.into(), to_text(&bytes));
            // A tool's new cache, such as pytest's, brings a rule that must count at once.
            if child("CACHEDIR.TAG").is_some()
                && ignores_all(&bytes)
                && !folder.is_empty()
                && !self.watched.has_names_from(folder)
            {
                return;
            }
        }
        let inner = if self.is_frozen { &self.rules.inner } else { &found.inner_rules };
        let layer = weaker.map(|weaker| Layer::new(folder, inner.get(folder), Some(weaker)));
        let case = if self.rules.ignores_case { Case::Fold } else { Case::Sensitive };
        let is_ignored = |name: &str, is_folder| {
            layer.as_ref().is_none_or(|layer| layer.ignores(&to_bytes(name), is_folder, case))
        };

        for (child, kind) in &children {
            let name = [folder, child].concat();
            let is_our_own = name == ".pipeline/runs"
                || name.ends_with("/.pipeline/runs")
                || (child.starts_with(STATE_FILE_PREFIX) && child.ends_with(".json"));
            if child == ".git" || is_our_own {
                continue;
            }
            let is_watched = self.watched.get(&name).is_some();
            if kind.is_dir() {
                let inside = format!("{name}/");
                if !is_ignored(&name, true) {
                    self.visit(&inside, layer.as_ref(), found);
                } else if is_watched || self.watched.has_names_from(&inside) {
                    self.visit(&inside, None, found);
                }
            } else if (kind.is_file() || kind.is_symlink())
                && (is_watched || !is_ignored(&name, false))
            {
                found.add(name, is_watched);
            }
        }
    }
}

fn ignores_all(rules: &[u8]) -> bool {
    let lines = rules.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii_end);
    lines.filter(|line| !line.is_empty() && !line.starts_with(b"#")).eq([b"*"])
}

/// A folder that cannot be read has none, so its files count as gone.
fn children(folder: &Path) -> Vec<(String, FileType)> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let named = |entry: fs::DirEntry| {
        Some((to_text(entry.file_name().as_encoded_bytes()), entry.file_type().ok()?))
    };
    let mut children: Vec<_> = entries.filter_map(named).collect();
    children.sort_unstable_by(|one, other| one.0.cmp(&other.0));
    children
}

impl<'a> Layer<'a> {
    fn new<'t>(
        folder: &str,
        texts: impl IntoIterator<Item = &'t String>,
        weaker: Option<&'a Self>,
    ) -> Self {
        let mut patterns = Vec::new();
        for text in texts {
            patterns.extend(gix_ignore::parse(&to_bytes(text), false).map(|(pattern, ..)| pattern));
        }
        Self { start: to_bytes(folder).len(), patterns, weaker }
    }

    fn ignores(&self, name: &[u8], is_folder: bool, case: Case) -> bool {
        let mut patterns = self.patterns.iter().rev();
        match patterns.find(|glob| glob_matches(glob, &name[self.start..], is_folder, case)) {
            Some(glob) => !glob.is_negative(),
            None => self.weaker.is_some_and(|weaker| weaker.ignores(name, is_folder, case)),
        }
    }
}
