//! The files that `changes`, `protect` and `cache` name: gitignore's patterns, and literal paths.

use gix_ignore::glob::pattern::Case;
use gix_ignore::glob::{self, wildmatch};

#[derive(Clone, Debug, PartialEq)]
pub enum Pattern {
    /// As in a `.gitignore` at the project root.
    Glob(String),
    /// One file or folder, from the project root. No character is special.
    Path(String),
}

/// The last pattern that matches a file, or a folder around it, decides. So unlike in git,
/// `!` can take a file back out of a folder.
#[derive(Clone, Debug, Default)]
pub struct Patterns {
    rules: Vec<Rule>,
}

#[derive(Clone, Debug)]
struct Rule {
    /// How many folders above the project root it starts.
    height: usize,
    is_negated: bool,
    names: Matcher,
}

#[derive(Clone, Debug)]
enum Matcher {
    Everything,
    Literal(String),
    Glob(glob::Pattern),
}

impl Patterns {
    pub fn new(patterns: impl IntoIterator<Item = Pattern>) -> Self {
        let mut rules = Vec::new();
        for pattern in patterns {
            match pattern {
                Pattern::Glob(text) => rules.extend(text.lines().filter_map(Rule::of_glob)),
                Pattern::Path(text) => rules.extend(Rule::of_path(&text)),
            }
        }
        Self { rules }
    }

    /// `path` is a file's, from the project root. One above the root starts with `../`.
    pub fn matches(&self, path: &str) -> bool {
        let below = path.trim_start_matches("../");
        let height = (path.len() - below.len()) / "../".len();
        let deciding = self.rules.iter().rev().find(|rule| rule.covers(height, below));
        deciding.is_some_and(|rule| !rule.is_negated)
    }
}

impl Rule {
    fn of_glob(line: &str) -> Option<Self> {
        let is_negated = line.starts_with('!');
        let text = line.trim_prefix('!');
        let has_dots = text.split('/').any(|part| part == "." || part == "..");
        let (height, below) = if has_dots { resolve(text) } else { (0, String::new()) };
        let line = if !has_dots {
            line.to_owned()
        } else if below.is_empty() {
            return Some(Self { height, is_negated, names: Matcher::Everything });
        } else if text.ends_with('/') {
            format!("/{below}/")
        } else {
            format!("/{below}")
        };
        let (glob, ..) = gix_ignore::parse(line.as_bytes(), false).next()?;
        Some(Self { height, is_negated, names: Matcher::Glob(glob) })
    }

    fn of_path(text: &str) -> Option<Self> {
        if text.is_empty() || text.starts_with('/') {
            return None;
        }
        let (height, below) = resolve(text);
        let names = if below.is_empty() { Matcher::Everything } else { Matcher::Literal(below) };
        Some(Self { height, is_negated: false, names })
    }

    fn covers(&self, height: usize, path: &str) -> bool {
        match &self.names {
            Matcher::Everything => height <= self.height,
            _ if height != self.height => false,
            Matcher::Literal(name) => {
                path.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
            }
            Matcher::Glob(glob) => {
                let mut folders = path.match_indices('/').map(|(end, _)| &path.as_bytes()[..end]);
                glob_matches(glob, path.as_bytes(), false, Case::Sensitive)
                    || folders.any(|folder| glob_matches(glob, folder, true, Case::Sensitive))
            }
        }
    }
}

/// Whether one line of an ignore file names `path`, which starts at that file's folder.
pub fn glob_matches(glob: &glob::Pattern, path: &[u8], is_folder: bool, case: Case) -> bool {
    let name_start = path.iter().rposition(|byte| *byte == b'/').map(|slash| slash + 1);
    let mode = wildmatch::Mode::NO_MATCH_SLASH_LITERAL;
    glob.matches_repo_relative_path(path.into(), name_start, Some(is_folder), case, mode)
}

/// How far a path climbs above the root, and where it goes from there.
fn resolve(path: &str) -> (usize, String) {
    let mut height = 0;
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.is_empty() => height += 1,
            ".." => parts.truncate(parts.len() - 1),
            _ => parts.push(part),
        }
    }
    (height, parts.join("/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(pattern: Pattern, matching: &[&str], others: &[&str]) {
        let patterns = Patterns::new([pattern.clone()]);
        for path in matching {
            assert!(patterns.matches(path), "{pattern:?} misses {path}");
        }
        for path in others {
            assert!(!patterns.matches(path), "{pattern:?} takes {path}");
        }
    }

    fn glob(text: &str) -> Pattern {
        Pattern::Glob(text.into())
    }

    fn path(text: &str) -> Pattern {
        Pattern::Path(text.into())
    }

    #[test]
    fn globs_are_those_of_gitignore() {
        check(glob("*.rs"), &["a.rs", "src/a.rs", ".rs", "a.rs/b"], &["a.rsx", "A.RS"]);
        check(glob("tests/"), &["tests/a", "x/tests/y/z"], &["tests", "tests2/a"]);
        check(glob("/tests"), &["tests", "tests/a"], &["x/tests"]);
        check(glob("src/*.rs"), &["src/a.rs"], &["src/x/a.rs", "x/src/a.rs"]);
        check(glob("a/**/b"), &["a/b", "a/x/y/b", "a/b/c"], &["a/xb"]);
        check(glob("[a-c]?.\\*"), &["bx.*"], &["dx.*", "bx.y"]);
        check(glob("{a,b}"), &["{a,b}"], &["a"]);
        check(glob("\n# note\n  \n"), &[], &["# note", "a"]);
    }

    #[test]
    fn the_last_match_decides_even_inside_a_folder() {
        check(
            glob("src/\n!src/made/\nsrc/made/keep"),
            &["src/a", "src/made/keep"],
            &["src/made/a"],
        );
        check(glob("**\n!./a"), &["b", "b/a"], &["a"]);
    }

    #[test]
    fn a_literal_path_has_no_special_characters() {
        check(path("app/[id].tsx"), &["app/[id].tsx"], &["app/i.tsx", "x/app/[id].tsx"]);
        check(path("!a"), &["!a"], &["a"]);
        check(path("./src//x/../lib/"), &["src/lib", "src/lib/a"], &["src/library"]);
        check(path(""), &[], &["a"]);
        check(path("/a"), &[], &["a"]);
    }

    #[test]
    fn only_a_pattern_that_climbs_reaches_above_the_root() {
        for pattern in [glob("*"), glob("**"), glob("**/a"), glob("a"), glob("."), path(".")] {
            check(pattern, &["a", "x/a"], &["../a"]);
        }
        check(glob("./*.md"), &["a.md"], &["x/a.md", "../a.md"]);
        check(glob("../*.md"), &["../a.md"], &["a.md", "../x/a.md", "../../a.md"]);
        check(glob("../lib/"), &["../lib/a"], &["../lib", "lib/a"]);
        check(path("../lib"), &["../lib/a"], &["lib/a", "../../lib/a"]);
        check(path(".."), &["a", "../a"], &["../../a"]);
    }
}
