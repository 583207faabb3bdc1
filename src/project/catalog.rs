//! A folder of pipeline files.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::{FolderListing, Project, Skills, Skipped, Summary, Templates};
use crate::definition::{Checked, Library, Source, check};
use crate::error::{Error, IoContext, Result};
use crate::limits;
use crate::sys::files::{names_in, ordinary_draft, read_at_most, sync, sync_folder};
use crate::text::nearest;
use crate::yaml;

const EXTENSIONS: [&str; 2] = [".yaml", ".yml"];

pub struct Catalog {
    project: Project,
    folder: PathBuf,
    /// Whether a name that is not here is looked for among the personal pipelines.
    has_next: bool,
    skills: Skills,
}

/// `$XDG_CONFIG_HOME/pipeline/workflows`, where a variable that is not an absolute path is ignored.
fn personal_folder() -> Option<PathBuf> {
    let stated = std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from);
    let config = stated
        .filter(|folder| folder.is_absolute())
        .or_else(|| Some(std::env::home_dir()?.join(".config")))?;
    let folder = config.join("pipeline/workflows");
    Some(folder.canonicalize().unwrap_or(folder))
}

fn stem(file_name: &str) -> Option<&str> {
    EXTENSIONS.iter().find_map(|extension| file_name.strip_suffix(extension))
}

fn is_name(name: &str) -> bool {
    let is_forbidden = |c: char| c == '/' || c == '\\' || c.is_control();
    !name.is_empty() && !name.starts_with('.') && !name.contains(is_forbidden)
}

impl Catalog {
    /// `dir` is taken from the current folder if it is there, else from the project's root.
    pub fn of(project: &Project, dir: Option<&Path>) -> Self {
        let from_here = dir.and_then(|dir| dir.canonicalize().ok());
        let folder =
            from_here.unwrap_or_else(|| project.root.join(dir.unwrap_or(Path::new("workflows"))));
        Self { has_next: dir.is_none(), ..Self::at(project, folder) }
    }

    fn at(project: &Project, folder: PathBuf) -> Self {
        Self { project: project.clone(), folder, has_next: false, skills: Skills::of(project) }
    }

    /// The user's pipelines for every project. None if there is no home folder.
    pub fn personal(project: &Project) -> Option<Self> {
        Some(Self::at(project, personal_folder()?))
    }

    pub fn is_personal(file: &Path) -> bool {
        personal_folder().is_some_and(|folder| file.parent() == Some(&folder))
    }

    /// Where a name is looked for if it is not here.
    pub fn next(&self) -> Option<Self> {
        if !self.has_next {
            return None;
        }
        Self::personal(&self.project).filter(|personal| personal.folder != self.folder)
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

    /// Of this folder alone.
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
        let mut files = self.files_named(name)?;
        if files.is_empty()
            && let Some(next) = self.next()
        {
            files = next.files_named(name)?;
        }
        match files.as_slice() {
            [path] => Ok(path.clone()),
            [] => {
                let mut available = self.names();
                available.extend(self.next().iter().flat_map(Self::names));
                available.sort();
                available.dedup();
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

    /// Its sub-pipelines are beside it; else they are personal, or for a personal one the project's.
    pub fn check(&self, source: Source) -> Checked {
        let folders = if Self::is_personal(&self.project.root.join(&source.path)) {
            [personal_folder(), Some(self.project.root.join("workflows"))]
        } else {
            [Some(self.folder.clone()), personal_folder()]
        };
        let catalogs = folders.into_iter().flatten().map(|folder| Self::at(&self.project, folder));
        check(source, &Surroundings { catalogs: catalogs.collect(), skills: &self.skills })
    }

    /// A text that is in no file yet, under the name that it gives itself.
    pub fn draft(&self, bytes: Vec<u8>, path: &str) -> Source {
        let root =
            yaml::decode(&bytes).and_then(|text| yaml::load(&text)).map(|document| document.root);
        let name = root.ok().and_then(|root| root.get("name")?.text().map(String::from));
        Source { name: name.unwrap_or_else(|| "my-pipeline".into()), path: path.into(), bytes }
    }

    pub fn list(&self) -> FolderListing {
        let mut files: Vec<_> = self.file_names().collect();
        files.sort_by(|a, b| stem(a).cmp(&stem(b)).then(a.cmp(b)));
        let mut listing = FolderListing { folder: self.label(), ..FolderListing::default() };
        for namesakes in files.chunk_by(|a, b| stem(a) == stem(b)) {
            let path = self.folder.join(&namesakes[0]);
            let source = match namesakes {
                [_] => self.read(&path),
                _ => self.load(&namesakes[0]),
            };
            match source.map_err(|error| error.to_string()).and_then(|source| Summary::of(&source))
            {
                Ok(summary) => listing.pipelines.push(summary),
                Err(error) => {
                    listing.skipped.push(Skipped { file: self.project.label(&path), error })
                }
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

/// What the file that is being checked can call.
struct Surroundings<'a> {
    /// In the order in which they are searched.
    catalogs: Vec<Catalog>,
    skills: &'a Skills,
}

impl Library for Surroundings<'_> {
    fn prompt_file(&self, path: &str) -> Result<Vec<u8>, String> {
        let catalog = self.catalogs.first().ok_or("there is no folder of pipelines")?;
        let real = |folder: &Path| folder.canonicalize().unwrap_or_else(|_| folder.into());
        let file = catalog.folder.join(path).canonicalize();
        let file = file.map_err(|why| {
            format!("it cannot be found from {}: {}", catalog.label(), why.kind())
        })?;
        if !file.starts_with(real(&catalog.folder))
            && !file.starts_with(real(&catalog.project.root))
        {
            return Err("it must lie in the project, or in the pipeline's folder".into());
        }
        Ok(catalog.read(&file).map_err(|why| why.to_string())?.bytes)
    }

    fn source(&self, name: &str) -> Result<Source, String> {
        let has_it =
            |catalog: &&Catalog| catalog.files_named(name).is_ok_and(|files| !files.is_empty());
        let catalog = self.catalogs.iter().find(has_it).or(self.catalogs.first());
        let catalog = catalog.ok_or("there is no folder of pipelines")?;
        match catalog.load(name) {
            Ok(source) if source.name == name => Ok(source),
            Ok(source) => Err(format!("write `{}`, without the extension", source.name)),
            Err(Error::PipelineNotFound { nearest: Some(meant), .. }) => {
                Err(format!("did you mean `{meant}`?"))
            }
            Err(Error::PipelineNotFound { .. }) => {
                Err(format!("there is no such file in {}", catalog.label()))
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
