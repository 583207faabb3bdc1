//! Finds the files that are watched or not ignored. Git cannot do it by an earlier day's rules.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, FileType};
use std::path::Path;
use std::time::Instant;

use gix_ignore::glob::{Pattern, pattern::Case};
use serde::{Deserialize, Serialize};

use super::listing::{Entry, Listing};
use super::names::{on_disk, to_bytes, to_text};
use crate::expr::patterns::glob_matches;

/// The text of every ignore file.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Rules {
    /// From outside the tree, the weaker first.
    pub outer: Vec<String>,
    /// By folder: empty for the top, otherwise with a slash at its end.
    pub inner: BTreeMap<String, String>,
    pub ignores_case: bool,
}

#[derive(Default)]
pub struct Found {
    /// Files, links, submodules and other repositories.
    pub names: HashSet<String>,
    /// The `.gitignore` files as they are now, in the form of `Rules::inner`.
    pub inner_rules: BTreeMap<String, String>,
}

pub struct Walk<'a> {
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

impl Walk<'_> {
    pub fn run(&self) -> Found {
        let mut found = Found::default();
        found.names.reserve(self.watched.entries.len());
        self.visit("", Some(&Layer::new("", &self.rules.outer, None)), &mut found);
        found
    }

    /// `weaker` is None inside an ignored folder.
    fn visit(&self, folder: &str, weaker: Option<&Layer>, found: &mut Found) {
        if self.deadline.is_some_and(|deadline| Instant::now() > deadline) {
            return;
        }
        let path = on_disk(self.top, folder);
        let children = children(&path);
        let child = |wanted: &str| children.iter().find(|(name, _)| name == wanted);

        let own_rules;
        let mut weaker = weaker;
        if let (Some(name), Some(_)) = (folder.strip_suffix('/'), child(".git")) {
            if self.watched.entries.get(name).is_some_and(Entry::is_submodule) {
                found.names.insert(name.into());
                own_rules = Layer::new(folder, &self.rules.outer, None);
                weaker = Some(&own_rules);
            } else if !self.watched.has_names_from(folder) {
                found.names.insert(name.into());
                return;
            }
        }

        if weaker.is_some()
            && child(".gitignore").is_some_and(|(_, kind)| kind.is_file())
            && let Ok(bytes) = fs::read(path.join(".gitignore"))
        {
            found.inner_rules.insert(folder.into(), to_text(&bytes));
        }
        let inner = if self.is_frozen { &self.rules.inner } else { &found.inner_rules };
        let layer = weaker.map(|weaker| Layer::new(folder, inner.get(folder), Some(weaker)));
        let case = if self.rules.ignores_case { Case::Fold } else { Case::Sensitive };
        let is_ignored = |name: &str, is_folder| {
            layer.as_ref().is_none_or(|layer| layer.ignores(&to_bytes(name), is_folder, case))
        };

        for (child, kind) in &children {
            let name = [folder, child].concat();
            if child == ".git" || name == ".pipeline/runs" || name.ends_with("/.pipeline/runs") {
                continue;
            }
            let is_watched = self.watched.entries.contains_key(&name);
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
                found.names.insert(name);
            }
        }
    }
}

/// A folder that cannot be read has none, so its files count as gone.
fn children(folder: &Path) -> Vec<(String, FileType)> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let named = |entry: fs::DirEntry| {
        Some((to_text(entry.file_name().as_encoded_bytes()), entry.file_type().ok()?))
    };
    entries.filter_map(named).collect()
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
