//! The skills that agents can find on disk, under the project and under the home folder.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::Project;
use crate::sys::files::{names_in, read_at_most};
use crate::yaml::{self, Node};

const SKILL_FOLDERS: [&str; 10] = [
    ".claude/skills",
    ".agents/skills",
    ".codex/skills",
    ".gemini/skills",
    ".opencode/skills",
    ".opencode/skill",
    ".config/opencode/skills",
    ".cursor/skills",
    ".windsurf/skills",
    ".codeium/windsurf/skills",
];
const FRONT_MATTER_BYTES: usize = 8000;

pub struct Skills {
    root: PathBuf,
    all: OnceCell<BTreeMap<String, Skill>>,
}

pub struct Skill {
    pub description: String,
    pub path: PathBuf,
}

/// A folder of skills (`name/SKILL.md`) or of commands (`name.md`).
struct SkillFolder {
    folder: PathBuf,
    /// `plugin:`, if the shelf is a plugin's.
    prefix: String,
    suffix: &'static str,
}

#[derive(Default, Deserialize)]
struct InstalledPlugins {
    plugins: BTreeMap<String, Vec<Installation>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Installation {
    install_path: PathBuf,
}

impl SkillFolder {
    fn of_skills(folder: PathBuf, prefix: &str) -> Self {
        Self { folder, prefix: prefix.into(), suffix: "/SKILL.md" }
    }

    fn of_commands(folder: PathBuf, prefix: &str) -> Self {
        Self { folder, prefix: prefix.into(), suffix: ".md" }
    }

    fn file(&self, name: &str) -> Option<PathBuf> {
        Some(self.folder.join([name, self.suffix].concat())).filter(|path| path.is_file())
    }

    fn skills(self) -> impl Iterator<Item = (String, Skill)> {
        names_in(&self.folder).filter_map(move |entry| {
            let name = entry.strip_suffix(self.suffix).unwrap_or(&entry);
            let path = self.file(name)?;
            let front_matter = front_matter(&path);
            let field = |key| front_matter.as_ref()?.get(key)?.text();
            let name = field("name")
                .filter(|name| name.contains(':'))
                .map_or([&self.prefix, name].concat(), String::from);
            Some((
                name,
                Skill { description: field("description").unwrap_or_default().into(), path },
            ))
        })
    }
}

fn front_matter(path: &Path) -> Option<Node> {
    let bytes = read_at_most(File::open(path).ok()?, FRONT_MATTER_BYTES).ok()?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    Some(yaml::load(text.strip_prefix("---")?.split("\n---").next()?).ok()?.root)
}

fn plugin_shelves() -> impl Iterator<Item = SkillFolder> {
    let record = std::env::home_dir()
        .and_then(|home| fs::read(home.join(".claude/plugins/installed_plugins.json")).ok());
    let installed: InstalledPlugins =
        record.and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default();
    installed.plugins.into_iter().flat_map(|(id, installations)| {
        let prefix = format!("{}:", id.split('@').next().unwrap_or_default());
        installations.into_iter().flat_map(move |Installation { install_path: plugin }| {
            [
                SkillFolder::of_skills(plugin.join("skills"), &prefix),
                SkillFolder::of_commands(plugin.join("commands"), &prefix),
            ]
        })
    })
}

impl Skills {
    pub fn of(project: &Project) -> Self {
        Self { root: project.root.clone(), all: OnceCell::new() }
    }

    fn shelves(&self) -> impl Iterator<Item = SkillFolder> + use<> {
        let own = [self.root.clone()].into_iter().chain(std::env::home_dir()).flat_map(|base| {
            let commands = SkillFolder::of_commands(base.join(".claude/commands"), "");
            SKILL_FOLDERS
                .into_iter()
                .map(move |folder| SkillFolder::of_skills(base.join(folder), ""))
                .chain([commands])
        });
        own.chain(std::iter::once_with(plugin_shelves).flatten())
    }

    /// The file that an agent with no Skill tool can follow.
    pub fn find(&self, name: &str) -> Option<PathBuf> {
        let by_path = self.shelves().find_map(|shelf| {
            shelf
                .file(&name.strip_prefix(&shelf.prefix).unwrap_or(name).replace(':', "/"))
                .filter(|_| name.starts_with(&shelf.prefix) || !name.contains(':'))
        });
        // No folder can be called `group:skill`, so such a skill may state its name only inside.
        by_path.or_else(|| name.contains(':').then(|| Some(self.all().get(name)?.path.clone()))?)
    }

    pub fn all(&self) -> &BTreeMap<String, Skill> {
        self.all.get_or_init(|| {
            let mut all = BTreeMap::new();
            for (name, skill) in self.shelves().flat_map(SkillFolder::skills) {
                all.entry(name).or_insert(skill);
            }
            all
        })
    }
}
