//! A folder of pipeline files.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::{Project, Skills, Templates};
use crate::definition::{Checked, Library, Source, check};
use crate::error::{Error, IoContext, Result};
use crate::limits;
use crate::sys::files::{names_in, ordinary_draft, read_at_most, sync, sync_folder};
use crate::text::nearest;
use crate::yaml::{self, Node};

const EXTENSIONS: [&str; 2] = [".yaml", ".yml"];

pub struct Catalog {
    project: Project,
    folder: PathBuf,
    skills: Skills,
}

/// What can be told of a pipeline without checking it.
#[derive(Serialize)]
pub struct Summary {
    pub name: String,
    pub description: String,
    pub steps: usize,
    pub file: String,
}

#[derive(Default)]
pub struct Listing {
    pub pipelines: Vec<Summary>,
    /// Each file that holds no readable pipeline, and why.
    pub skipped: Vec<(String, String)>,
}

fn stem(file_name: &str) -> Option<&str> {
    EXTENSIONS.iter().find_map(|extension| file_name.strip_suffix(extension))
}

fn is_name(name: &str) -> bool {
    let is_forbidden = |c: char| c == '/' || c == '\\' || c.is_control();
    !name.is_empty() && !name.starts_with('.') && !name.contains(is_forbidden)
}

impl Summary {
    pub fn of(source: &Source) -> Result<Self, String> {
        let document = yaml::decode(&source.bytes).and_then(|text| yaml::load(&text));
        let root = document
            .map_err(|problem| format!("line {}: {}", problem.at.line, problem.message))?
            .root;
        Ok(Self {
            name: source.name.clone(),
            description: root
                .get("description")
                .and_then(Node::text)
                .unwrap_or_default()
                .trim()
                .into(),
            steps: root.get("steps").and_then(Node::list).ok_or("it has no list of `steps`")?.len(),
            file: source.path.clone(),
        })
    }
}

impl Catalog {
    /// `dir` is taken from the current folder if it is there, else from the project's root.
    pub fn of(project: &Project, dir: Option<&Path>) -> Self {
        let from_here = dir.and_then(|dir| dir.canonicalize().ok());
        let folder =
            from_here.unwrap_or_else(|| project.root.join(dir.unwrap_or(Path::new("workflows"))));
        Self { project: project.clone(), folder, skills: Skills::of(project) }
    }

    /// The folder of a file, in which its sub-pipelines are.
    pub fn around(project: &Project, file: &Path) -> Self {
        Self::of(project, file.parent())
    }

    pub fn label(&self) -> String {
        format!("{}/", self.project.label(&self.folder))
    }

    fn file_names(&self) -> impl Iterator<Item = String> + use<> {
        names_in(&self.folder).filter(|file| stem(file).is_some_and(is_name))
    }

    pub fn names(&self) -> Vec<String> {
        let mut names: Vec<_> =
            self.file_names().filter_map(|file| stem(&file).map(String::from)).collect();
        names.sort();
        names.dedup();
        names
    }

    /// A file with a slip in it counts too, so this asks no parser.
    pub(super) fn has_a_pipeline(&self) -> bool {
        self.file_names().any(|file| {
            let text = self
                .read(&self.folder.join(file))
                .ok()
                .and_then(|source| yaml::decode(&source.bytes).ok());
            text.is_some_and(|text| text.lines().any(|line| line.starts_with("steps:")))
        })
    }

    fn files_named(&self, name: &str) -> Result<Vec<PathBuf>> {
        if !is_name(name) {
            return Err(Error::NotAName { name: name.into() });
        }
        let paths =
            EXTENSIONS.iter().map(|extension| self.folder.join(format!("{name}{extension}")));
        Ok(paths.filter(|path| path.symlink_metadata().is_ok()).collect())
    }

    pub fn find(&self, name: &str) -> Result<PathBuf> {
        let name = stem(name).unwrap_or(name);
        match self.files_named(name)?.as_slice() {
            [path] => Ok(path.clone()),
            [] => {
                let available = self.names();
                Err(Error::PipelineNotFound {
                    name: name.into(),
                    nearest: nearest(name, available.iter().map(String::as_str)).map(String::from),
                    available,
                    is_template: Templates::is_bundled(name),
                })
            }
            _ => Err(Error::TwoFiles { name: name.into() }),
        }
    }

    pub fn read(&self, path: &Path) -> Result<Source> {
        let read = || match fs::metadata(path)?.is_file() {
            true => read_at_most(File::open(path)?, limits::FILE_BYTES),
            false => Err(io::Error::other("it is not a regular file")),
        };
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into();
        Ok(Source { name, path: self.project.label(path), bytes: read().doing("read", path)? })
    }

    pub fn load(&self, name: &str) -> Result<Source> {
        self.read(&self.find(name)?)
    }

    pub fn check(&self, source: Source) -> Checked {
        check(source, self)
    }

    /// A text that is in no file yet, under the name that it gives itself.
    pub fn draft(&self, bytes: Vec<u8>, path: &str) -> Source {
        let root =
            yaml::decode(&bytes).and_then(|text| yaml::load(&text)).map(|document| document.root);
        let name = root.ok().and_then(|root| root.get("name")?.text().map(String::from));
        Source { name: name.unwrap_or_else(|| "my-pipeline".into()), path: path.into(), bytes }
    }

    pub fn list(&self) -> Listing {
        let mut files: Vec<_> = self.file_names().collect();
        files.sort_by(|a, b| stem(a).cmp(&stem(b)).then(a.cmp(b)));
        let mut listing = Listing::default();
        for namesakes in files.chunk_by(|a, b| stem(a) == stem(b)) {
            let path = self.folder.join(&namesakes[0]);
            let source = match namesakes {
                [_] => self.read(&path),
                _ => self.load(&namesakes[0]),
            };
            match source.map_err(|error| error.to_string()).and_then(|source| Summary::of(&source))
            {
                Ok(summary) => listing.pipelines.push(summary),
                Err(why) => listing.skipped.push((self.project.label(&path), why)),
            }
        }
        listing
    }

    /// Where a pipeline of this name would be saved, and whether a file is there.
    pub fn destination(&self, name: &str) -> Result<(PathBuf, bool)> {
        match self.files_named(name)?.as_slice() {
            [] => Ok((self.folder.join(format!("{name}.yaml")), false)),
            [path] => Ok((path.clone(), true)),
            _ => Err(Error::TwoFiles { name: name.into() }),
        }
    }

    pub fn save(&self, path: &Path, text: &str, replace: bool) -> Result<()> {
        let save = || {
            fs::create_dir_all(&self.folder)?;
            let mut draft = ordinary_draft(&self.folder)?;
            draft.write_all(text.as_bytes())?;
            sync(draft.as_file())?;
            if replace { draft.persist(path) } else { draft.persist_noclobber(path) }?;
            sync_folder(&self.folder)
        };
        match save() {
            Err(_) if !replace && path.symlink_metadata().is_ok() => {
                Err(Error::FileExists { path: self.project.label(path) })
            }
            saved => saved.doing("write", path),
        }
    }
}

impl Library for Catalog {
    fn source(&self, name: &str) -> Result<Source, String> {
        match self.load(name) {
            Ok(source) if source.name == name => Ok(source),
            Ok(source) => Err(format!("write `{}`, without the extension", source.name)),
            Err(Error::PipelineNotFound { nearest: Some(meant), .. }) => {
                Err(format!("did you mean `{meant}`?"))
            }
            Err(Error::PipelineNotFound { .. }) => {
                Err(format!("there is no such file in {}", self.label()))
            }
            Err(Error::NotAName { .. }) => {
                Err("name a pipeline in the same folder; a path is not allowed".into())
            }
            Err(error) => Err(error.to_string()),
        }
    }

    fn has_skill(&self, name: &str) -> bool {
        self.skills.find(name).is_some()
    }
}
