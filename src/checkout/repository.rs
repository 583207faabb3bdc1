//! What git can tell about the user's repository. Nothing here writes to it.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::git::{Git, Scratch};
use super::listing::Versions;
use super::names::{on_disk, to_text};
use super::version::{Hash, Version, digest};
use crate::error::{Error, IoContext, Result};
use crate::sys::stat::{Stat, path_of};

pub struct Repository {
    program: PathBuf,
    top: PathBuf,
}

/// HEAD, and where git keeps its files.
pub struct GitHead {
    pub branch: Option<String>,
    pub commit: Option<String>,
    pub hash: Hash,
    pub index: PathBuf,
    pub objects: PathBuf,
    pub exclude: PathBuf,
}

pub struct GitConfig(BTreeMap<String, Option<Vec<u8>>>);

pub struct Indexed {
    pub name: String,
    pub version: Version,
    /// The file, when git last found it to be this version.
    pub stat: Option<Stat>,
    pub is_skipped: bool,
}

impl Repository {
    pub fn new(program: PathBuf, top: PathBuf) -> Self {
        Self { program, top }
    }

    pub fn top(&self) -> &Path {
        &self.top
    }

    pub fn scratch(&self, drafts: &Path, hash: Hash) -> Result<Scratch> {
        Scratch::new(&self.program, drafts, hash)
    }

    fn git(&self, verb: &'static str) -> Git {
        Git::at(&self.program, &self.top, verb)
    }

    /// A clone, even at the same path, has another `.git`.
    pub fn place(&self) -> Result<String> {
        let path = self.top.join(".git");
        let metadata = path.metadata().doing("read", &path)?;
        let born = metadata
            .created()
            .ok()
            .and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
        let facts =
            format!("{} {}", Stat::of(&metadata).inode, born.unwrap_or_default().as_nanos());
        Ok(digest([facts.as_bytes()])[..16].into())
    }

    pub fn head(&self) -> Result<GitHead> {
        let places = ["index", "objects", "info/exclude"].map(|name| ["--git-path", name]);
        let facts = (self.git("rev-parse").args(["--show-object-format"]))
            .args(places.as_flattened())
            .args(["--revs-only", "HEAD", "--symbolic-full-name", "HEAD"])
            .output()?;
        let lines: Vec<_> = facts.trim_ascii_end().split(|byte| *byte == b'\n').collect();
        let [format, index, objects, exclude, rest @ ..] = lines.as_slice() else {
            let message = "its answer is cut short".into();
            return Err(Error::GitFailed { command: "rev-parse".into(), message });
        };
        let reference = match rest.get(1) {
            Some(line) => line.to_vec(),
            // Only this names a branch that has no commit yet.
            None => self.git("symbolic-ref").args(["--quiet", "HEAD"]).answer()?,
        };
        Ok(GitHead {
            branch: reference.trim_ascii_end().strip_prefix(b"refs/heads/").map(to_text),
            commit: rest.first().map(|line| to_text(line)),
            hash: if format == b"sha256" { Hash::Sha256 } else { Hash::Sha1 },
            index: self.top.join(path_of(index)),
            objects: self.top.join(path_of(objects)),
            exclude: self.top.join(path_of(exclude)),
        })
    }

    /// A submodule that git cannot read is at no commit.
    pub fn submodule(&self, name: &str) -> Version {
        let git = Git::at(&self.program, &on_disk(&self.top, name), "rev-parse");
        match git.args(["--quiet", "--verify", "HEAD"]).output() {
            Ok(commit) => Version::submodule(&to_text(commit.trim_ascii_end())),
            Err(_) => Version::submodule("0"),
        }
    }

    pub fn config(&self) -> Result<GitConfig> {
        let names = r"^(core\.(excludesfile|ignorecase|filemode|sparsecheckout)|index\.sparse)$";
        let output = self.git("config").args(["-z", "--get-regexp", names]).answer()?;
        let pairs = records(&output).map(|record| match split_at(record, b'\n') {
            Some((name, value)) => (to_text(name), Some(value.to_vec())),
            None => (to_text(record), None),
        });
        Ok(GitConfig(pairs.collect()))
    }

    /// The ignore rules from outside the tree, the weaker first.
    pub fn outer_rules(&self, head: &GitHead, config: &GitConfig) -> Vec<String> {
        let home = PathBuf::from(env::var_os("HOME").unwrap_or_default());
        let global = match (config.0.get("core.excludesfile"), env::var_os("XDG_CONFIG_HOME")) {
            (Some(Some(path)), _) => match path.strip_prefix(b"~/") {
                Some(rest) => home.join(path_of(rest)),
                None => self.top.join(path_of(path)),
            },
            (_, Some(folder)) if !folder.is_empty() => Path::new(&folder).join("git/ignore"),
            _ => home.join(".config/git/ignore"),
        };
        let files = [&global, &head.exclude].into_iter().filter(|path| path.is_file());
        files.filter_map(|path| fs::read(path).ok()).map(|bytes| to_text(&bytes)).collect()
    }

    /// To list each file of a sparse index, git would write trees. It lists such a folder as `name/`.
    fn ls_files(&self, config: &GitConfig) -> Git {
        let git = self.git("ls-files").args(["-z"]);
        if config.flag("index.sparse") == Some(true) { git.args(["--sparse"]) } else { git }
    }

    pub fn staged(&self, config: &GitConfig) -> Result<Versions> {
        let output = self.ls_files(config).args(["--stage"]).output()?;
        Ok(records(&output).filter_map(index_record).collect())
    }

    /// Git does not promise the form of `--debug`. A file whose stat data is not understood is read.
    pub fn index(&self, config: &GitConfig) -> Result<Vec<Indexed>> {
        let output = self.ls_files(config).args(["--stage", "-t", "--debug"]).output()?;
        let mut entries = Vec::new();
        let mut rest = output.as_slice();
        while let Some((record, after)) = split_at(rest, 0) {
            rest = after;
            while rest.starts_with(b" ") {
                rest = split_at(rest, b'\n').unwrap_or_default().1;
            }
            if let Some((name, version)) = record.get(2..).and_then(index_record) {
                let stat = debug_stat(&after[..after.len() - rest.len()]);
                entries.push(Indexed { name, version, stat, is_skipped: record[0] == b'S' });
            }
        }
        Ok(entries)
    }

    /// The tracked files that git converts in ways that may keep their size.
    pub fn filtered(&self, config: &GitConfig) -> Result<HashSet<String>> {
        let plain = ":(exclude,attr:!filter !working-tree-encoding)";
        let output = self.ls_files(config).args(["--", plain]).output()?;
        Ok(records(&output).map(to_text).collect())
    }

    /// The ids that git would give these files. None of them may be filtered, or the filter starts.
    pub fn ids_in_git(&self, names: &[&str]) -> Result<Vec<String>> {
        let paths = names.iter().map(|name| on_disk(Path::new("."), name));
        let output = self.git("hash-object").args(["--"]).args(paths).output()?;
        Ok(to_text(&output).lines().map(str::to_owned).collect())
    }

    /// A commit's files, for `parse_tree`.
    pub fn tree(&self, head: &GitHead, commit: &str, drafts: &Path) -> Result<Vec<u8>> {
        let scratch = self.scratch(drafts, head.hash)?;
        scratch.git_with(&head.objects, "ls-tree").args(["-r", "-z", "--long", commit]).output()
    }

    pub fn committed(&self, head: &GitHead) -> Result<Versions> {
        let Some(commit) = &head.commit else { return Ok(Vec::new()) };
        Ok(parse_tree(&self.git("ls-tree").args(["-r", "-z", commit]).output()?, 0o755))
    }
}

impl GitConfig {
    pub fn flag(&self, name: &str) -> Option<bool> {
        let Some(value) = self.0.get(name)? else { return Some(true) };
        Some(!matches!(&*value.to_ascii_lowercase(), b"" | b"0" | b"false" | b"no" | b"off"))
    }
}

pub fn parse_tree(output: &[u8], usual: u32) -> Versions {
    let parse = |record| {
        let (facts, name) = split_at(record, b'\t')?;
        let mut facts = str::from_utf8(facts).ok()?.split_ascii_whitespace();
        let (mode, id) = (facts.next()?, facts.nth(1)?);
        let size = facts.next().and_then(|size| size.parse().ok()).unwrap_or(0);
        Some((to_text(name), Version::from_git(mode, size, id, usual)?))
    };
    records(output).filter_map(parse).collect()
}

fn index_record(record: &[u8]) -> Option<(String, Version)> {
    let (facts, name) = split_at(record, b'\t')?;
    let mut facts = str::from_utf8(facts).ok()?.split_ascii_whitespace();
    Some((to_text(name), Version::from_git(facts.next()?, 0, facts.next()?, 0o755)?))
}

fn debug_stat(lines: &[u8]) -> Option<Stat> {
    let mut words = str::from_utf8(lines).ok()?.split_ascii_whitespace();
    let mut after = |label: &str| {
        words.find(|word| *word == label)?;
        words.next()
    };
    let time = |text: &str| {
        let (seconds, nanoseconds) = text.split_once(':')?;
        Some((seconds.parse().ok()?, nanoseconds.parse().ok()?))
    };
    Some(Stat {
        changed: time(after("ctime:")?)?,
        modified: time(after("mtime:")?)?,
        inode: after("ino:")?.parse().ok()?,
        size: after("size:")?.parse().ok()?,
    })
}

fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = output;
    std::iter::from_fn(move || {
        let (record, after) = split_at(rest, 0)?;
        rest = after;
        Some(record)
    })
}

fn split_at(bytes: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    let at = bytes.iter().position(|byte| *byte == separator)?;
    Some((&bytes[..at], &bytes[at + 1..]))
}
