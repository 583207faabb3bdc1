//! The skills that agents can find on disk, under the project and under the home folder.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::Project;
use crate::sys::files::{names_in, read_at_most};
use crate::yaml::{self, Node};

/// Those of agents other than Claude Code.
const OTHER_SKILL_FOLDERS: [&str; 9] = [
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
    /// `plugin:`, if the folder is a plugin's.
    prefix: String,
    suffix: &'static str,
}

/// A plugin of Claude Code.
struct Plugin {
    name: String,
    folder: PathBuf,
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

fn front_matter(path: &Path) -> Option<Node> {
    let bytes = read_at_most(File::open(path).ok()?, FRONT_MATTER_BYTES).ok()?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    Some(yaml::load(text.strip_prefix("---")?.split("\n---").next()?).ok()?.root)
}

/// The skill, and the name that it gives itself.
fn read_skill(path: PathBuf) -> (Option<String>, Skill) {
    let front_matter = front_matter(&path);
    let field = |key| front_matter.as_ref()?.get(key)?.text().map(String::from);
    (field("name"), Skill { description: field("description").unwrap_or_default(), path })
}

fn claude_home() -> Option<PathBuf> {
    match std::env::var_os("CLAUDE_CONFIG_DIR") {
        Some(folder) if !folder.is_empty() => Some(folder.into()),
        _ => Some(std::env::home_dir()?.join(".claude")),
    }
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

    /// A plugin's skill also answers to its name alone. In any other name, `:` stands for a subfolder.
    fn find(&self, name: &str) -> Option<PathBuf> {
        match name.strip_prefix(&self.prefix) {
            Some(inside) => self.file(&inside.replace(':', "/")),
            None if name.contains(':') => None,
            None => self.file(name),
        }
    }

    fn skills(self) -> impl Iterator<Item = (String, Skill)> {
        names_in(&self.folder).filter_map(move |entry| {
            let name = entry.trim_suffix(self.suffix);
            Some(match read_skill(self.file(name)?) {
                (Some(stated), skill) if stated.contains(':') => (stated, skill),
                (_, skill) => ([&self.prefix, name].concat(), skill),
            })
        })
    }
}

impl Plugin {
    fn installed() -> Vec<Self> {
        let record = claude_home()
            .and_then(|home| fs::read(home.join("plugins/installed_plugins.json")).ok());
        let installed: InstalledPlugins =
            record.and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default();
        let mut plugins = Vec::new();
        for (id, installations) in installed.plugins {
            let name = id.split('@').next().unwrap_or_default();
            for Installation { install_path } in installations {
                plugins.push(Self { name: name.into(), folder: install_path });
            }
        }
        plugins
    }

    fn folders(self) -> [SkillFolder; 2] {
        let prefix = format!("{}:", self.name);
        [
            SkillFolder::of_skills(self.folder.join("skills"), &prefix),
            SkillFolder::of_commands(self.folder.join("commands"), &prefix),
        ]
    }

    /// A plugin may be a single skill, with its file at the root.
    fn skill_at_root(self) -> Option<(String, Skill)> {
        let path = Some(self.folder.join("SKILL.md")).filter(|path| path.is_file())?;
        let (stated, skill) = read_skill(path);
        Some((format!("{}:{}", self.name, stated.as_ref().unwrap_or(&self.name)), skill))
    }
}

impl Skills {
    pub fn of(project: &Project) -> Self {
        Self { root: project.root.clone(), all: OnceCell::new() }
    }

    /// Claude Code prefers a personal skill to the project's, and any skill to a command.
    fn folders(&self) -> impl Iterator<Item = SkillFolder> + use<> {
        let claude: Vec<_> = claude_home().into_iter().chain([self.root.join(".claude")]).collect();
        let mut folders = Vec::new();
        folders.extend(claude.iter().map(|base| SkillFolder::of_skills(base.join("skills"), "")));
        folders
            .extend(claude.iter().map(|base| SkillFolder::of_commands(base.join("commands"), "")));
        for base in [self.root.clone()].into_iter().chain(std::env::home_dir()) {
            folders.extend(
                OTHER_SKILL_FOLDERS.map(|folder| SkillFolder::of_skills(base.join(folder), "")),
            );
        }
        let plugins = std::iter::once_with(Plugin::installed).flatten();
        folders.into_iter().chain(plugins.flat_map(Plugin::folders))
    }

    /// The file that an agent with no Skill tool can follow.
    pub fn find(&self, name: &str) -> Option<PathBuf> {
        if let Some(path) = self.folders().find_map(|folder| folder.find(name)) {
            return Some(path);
        }
        // Such a name may be stated only inside the file.
        if name.contains(':') { Some(self.all().get(name)?.path.clone()) } else { None }
    }

    pub fn all(&self) -> &BTreeMap<String, Skill> {
        self.all.get_or_init(|| {
            let at_roots = Plugin::installed().into_iter().filter_map(Plugin::skill_at_root);
            let mut all = BTreeMap::new();
            for (name, skill) in self.folders().flat_map(SkillFolder::skills).chain(at_roots) {
                all.entry(name).or_insert(skill);
            }
            all
        })
    }
}
