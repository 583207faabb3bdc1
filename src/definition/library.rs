//! Checks a pipeline together with the pipelines that it calls.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::read::file;
use super::read::reader::Reader;
use super::{Diagnostic, Pipeline, Severity};
use crate::{limits, yaml};

const MEND_FIRST: &str = "first mend";

/// What surrounds the file being checked.
pub trait Library {
    /// The pipeline of this name beside the caller, or why there is none.
    fn source(&self, name: &str) -> Result<Source, String>;
    fn has_skill(&self, name: &str) -> bool;
    /// The bytes of a prompt's file, by its path from the pipelines' folder; or why there are none.
    fn prompt_file(&self, _path: &str) -> Result<Vec<u8>, String> {
        Err("there is no folder to find it in".into())
    }
}

pub struct Source {
    pub name: String,
    pub path: String,
    pub bytes: Vec<u8>,
}

#[derive(Debug)]
pub struct CheckedFile {
    pub name: String,
    pub path: String,
    pub text: String,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Debug)]
pub struct Checked {
    /// Present only if no file has an error.
    pub pipeline: Option<Rc<Pipeline>>,
    /// The checked file first, then those that it calls.
    pub files: Vec<CheckedFile>,
    prompts: BTreeMap<String, String>,
}

/// The texts that a run was started from: pipelines by name, and prompts' files by `./PATH`.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan(pub BTreeMap<String, String>);

/// How many steps and levels a pipeline adds to its caller.
#[derive(Clone, Copy, Default)]
pub struct Size {
    pub steps: usize,
    pub depth: usize,
}

pub type Usable = Option<(Rc<Pipeline>, Size)>;

pub struct Loader<'a> {
    pub library: &'a dyn Library,
    /// These files passed before, perhaps in an older version. Today's lints do not apply.
    pub is_plan: bool,
    callers: Vec<String>,
    loaded: HashMap<String, Usable>,
    files: Vec<CheckedFile>,
    prompts: BTreeMap<String, String>,
    /// Of all the files so far.
    weight: yaml::Weight,
}

pub fn check(source: Source, library: &dyn Library) -> Checked {
    load_all(source, library, false)
}

fn load_all(source: Source, library: &dyn Library, is_plan: bool) -> Checked {
    let (callers, loaded, files, prompts, weight) = Default::default();
    let mut loader = Loader { library, is_plan, callers, loaded, files, prompts, weight };
    let pipeline = loader.load(source, 0).map(|(pipeline, _)| pipeline);
    loader.files.reverse();
    Checked { pipeline, files: loader.files, prompts: loader.prompts }
}

impl Loader<'_> {
    fn load(&mut self, source: Source, depth: usize) -> Usable {
        let Source { name, path, bytes } = source;
        let (text, document) = match yaml::decode(&bytes) {
            Ok(text) => {
                let document = yaml::load(&text);
                (text, document)
            }
            Err(problem) => (String::new(), Err(problem)),
        };
        let weight = document.as_ref().map_or_default(|document| document.weight);
        self.weight.bytes += weight.bytes.max(text.len());
        self.weight.values += weight.values;
        self.callers.push(name.clone());
        let (loaded, mut diagnostics) = match document {
            Ok(document) => file::read(Reader::new(self, &name, depth), document),
            Err(problem) => (None, vec![Diagnostic::from_yaml(Severity::Error, problem)]),
        };
        self.callers.pop();
        diagnostics.sort_by_key(|diagnostic| diagnostic.at);
        self.loaded.insert(name.clone(), loaded.clone());
        self.files.push(CheckedFile { name, path, text, diagnostics });
        loaded
    }

    pub fn call(&mut self, name: &str, depth: usize) -> Result<(Rc<Pipeline>, Size), String> {
        if let Some(first) = self.callers.iter().position(|caller| caller == name) {
            let cycle = self.callers[first..].join(" → ");
            return Err(format!("that makes a cycle ({cycle} → {name}); remove one of the calls"));
        }
        let loaded = match self.loaded.get(name) {
            Some(loaded) => loaded.clone(),
            None if depth >= limits::NESTING => {
                return Err(format!("the limit is {} levels of nesting", limits::NESTING));
            }
            None => {
                self.check_weight()?;
                let loaded = self.load(self.library.source(name)?, depth);
                self.check_weight()?;
                loaded
            }
        };
        loaded.ok_or_else(|| self.first_fault(name).unwrap_or_default())
    }

    pub fn prompt(&mut self, path: &str) -> Result<String, String> {
        let bytes = self.library.prompt_file(path)?;
        let text = yaml::decode(&bytes).map_err(|problem| problem.message)?.replace("\r\n", "\n");
        self.weight.bytes += text.len();
        self.check_weight()?;
        self.prompts.insert(format!("./{path}"), text.clone());
        Ok(text)
    }

    fn check_weight(&self) -> Result<(), String> {
        if self.weight.bytes > limits::CALLED_BYTES || self.weight.values > limits::YAML_VALUES {
            let (mib, values) = (limits::CALLED_BYTES >> 20, limits::YAML_VALUES);
            return Err(format!(
                "together, the files are past the limit of {mib} MiB or {values} keys and values"
            ));
        }
        Ok(())
    }

    /// The cause at the end of a chain of calls, since a reply may have no room for every file.
    fn first_fault(&self, name: &str) -> Option<String> {
        let file = self.files.iter().find(|file| file.name == name)?;
        let error = file.diagnostics.iter().find(|found| found.severity == Severity::Error)?;
        if error.help.starts_with(MEND_FIRST) {
            return Some(error.help.clone());
        }
        let Diagnostic { message, help, at, .. } = error;
        Some(format!("{MEND_FIRST} {}:{} ({message}; {help})", file.path, at.line))
    }
}

impl CheckedFile {
    pub fn is_valid(&self) -> bool {
        self.diagnostics.iter().all(|diagnostic| diagnostic.severity != Severity::Error)
    }
}

impl Checked {
    pub fn plan(&self) -> Plan {
        let files = self.files.iter().map(|file| (file.name.clone(), file.text.clone()));
        Plan(files.chain(self.prompts.clone()).collect())
    }

    pub fn make_warnings_errors(&mut self) {
        for diagnostic in self.files.iter_mut().flat_map(|file| &mut file.diagnostics) {
            diagnostic.severity = Severity::Error;
            self.pipeline = None;
        }
    }
}

impl Plan {
    pub fn pipeline(&self, name: &str) -> Option<Rc<Pipeline>> {
        load_all(self.source(name).ok()?, self, true).pipeline
    }
}

impl Library for Plan {
    fn source(&self, name: &str) -> Result<Source, String> {
        let text = self.0.get(name).ok_or("it is not in the run's plan")?;
        Ok(Source { name: name.into(), path: name.into(), bytes: text.clone().into() })
    }

    fn has_skill(&self, _: &str) -> bool {
        true
    }

    fn prompt_file(&self, path: &str) -> Result<Vec<u8>, String> {
        let text = self.0.get(&format!("./{path}")).ok_or("it is not in the run's plan")?;
        Ok(text.clone().into())
    }
}
