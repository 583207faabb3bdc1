//! Rules for the repository itself.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::support::{REPOSITORY, files_under};

/// Each may use only those after it.
const MODULES: [&str; 18] = [
    "cli",
    "drive",
    "render",
    "store",
    "checkout",
    "exec",
    "project",
    "engine",
    "definition",
    "expr",
    "shell",
    "yaml",
    "error",
    "secrets",
    "json",
    "text",
    "limits",
    "sys",
];
const PURE: [&str; 11] = [
    "render",
    "engine",
    "definition",
    "expr",
    "shell",
    "yaml",
    "error",
    "secrets",
    "json",
    "text",
    "limits",
];
const SIDE_EFFECTS: [&str; 9] = [
    "fs::",
    "std::env",
    "std::process",
    "stdin()",
    "stdout()",
    "stderr()",
    "println!",
    "::now()",
    "rustix",
];

fn sources() -> BTreeMap<PathBuf, String> {
    let files = files_under(&Path::new(REPOSITORY).join("src")).into_iter();
    files.map(|(path, bytes)| (path, String::from_utf8(bytes).unwrap())).collect()
}

fn is_test(path: &Path) -> bool {
    path.iter().any(|part| part == "tests" || part == "tests.rs")
}

fn module_of(path: &Path) -> &str {
    path.iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs")
}

#[test]
fn imports_point_one_way() {
    let rank = |module: &str| MODULES.iter().position(|known| *known == module);
    for (path, text) in sources() {
        let module = module_of(&path);
        if ["lib", "main"].contains(&module) {
            continue;
        }
        let own = rank(module).unwrap_or_else(|| panic!("{module} has no place in the order"));
        for rest in text.split("crate::").skip(1) {
            let group = rest.strip_prefix('{').and_then(|rest| rest.split('}').next());
            for import in group.map_or(vec![rest], |group| group.split(", ").collect()) {
                let used = import.split(|c: char| !c.is_alphanumeric()).next().unwrap();
                assert!(rank(used) >= Some(own), "{} uses crate::{used}", path.display());
            }
        }
    }
}

#[test]
fn the_pure_modules_have_no_side_effects() {
    for (path, text) in sources() {
        if !is_test(&path) && PURE.contains(&module_of(&path)) {
            let found = SIDE_EFFECTS.iter().find(|effect| text.contains(**effect));
            assert_eq!(found, None, "{}", path.display());
        }
    }
}

#[test]
fn no_two_types_have_one_name() {
    let mut homes = BTreeMap::new();
    for (path, text) in sources().into_iter().filter(|(path, _)| !is_test(path)) {
        for line in text.lines().filter(|line| line.starts_with(char::is_alphabetic)) {
            let mut words = line.split([' ', '<', '(', ':', ';']);
            if words.any(|word| ["struct", "enum", "trait", "type"].contains(&word)) {
                let name = words.next().unwrap().to_owned();
                assert_eq!(homes.insert(name.clone(), path.clone()), None, "{name} in {path:?}");
            }
        }
    }
    assert!(homes.contains_key("Engine"));
}

#[test]
fn only_the_checkout_starts_git() {
    for (path, text) in sources().into_iter().filter(|(path, _)| !is_test(path)) {
        let starts_git = text.contains("new(\"git\")") || text.contains("find_program(\"git\")");
        assert!(!starts_git || module_of(&path) == "checkout", "{}", path.display());
    }
}

#[test]
fn each_file_that_the_architecture_page_names_exists() {
    let page = include_str!("../../docs/architecture.md");
    let sources = sources();
    let named: Vec<_> = page.split('`').filter(|word| word.ends_with(".rs")).collect();
    assert!(!named.is_empty());
    for name in named {
        let is_source = sources.keys().any(|path| !is_test(path) && path.ends_with(name));
        assert!(is_source || Path::new(REPOSITORY).join(name).exists(), "{name}");
    }
}

#[test]
fn the_skill_is_short_and_pre_approves_nothing_that_runs_or_destroys() {
    let (_, body) = include_str!("../../SKILL.md").split_once("\n---\n").unwrap();
    assert!(body.len() <= 3000, "{} bytes", body.len());
    let verbs = pre_approved_verbs();
    assert!(verbs.contains(&"done"), "{verbs:?}");
    for verb in ["*", "--exec", "run", "add", "delete", "clean", "undo", "hook"] {
        assert!(!verbs.contains(&verb), "{verb}");
    }
}

/// Those of `allowed-tools`.
pub fn pre_approved_verbs() -> Vec<&'static str> {
    let skill = include_str!("../../SKILL.md");
    let rules = skill.lines().find_map(|line| line.strip_prefix("allowed-tools: ")).unwrap();
    (rules.split("Bash(").skip(1))
        .filter_map(|rule| rule.trim_end().trim_end_matches(')').split(' ').nth(1))
        .collect()
}
