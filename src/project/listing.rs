//! What can be told of pipelines without checking them.

use serde::Serialize;

use crate::definition::Source;
use crate::yaml::{self, Node};

#[derive(Serialize)]
pub struct Summary {
    pub name: String,
    pub description: String,
    pub steps: usize,
    pub file: String,
}

/// A file that holds no readable pipeline.
#[derive(Serialize)]
pub struct Skipped {
    pub file: String,
    pub error: String,
}

/// The pipelines of one folder.
#[derive(Default)]
pub struct FolderListing {
    pub folder: String,
    pub pipelines: Vec<Summary>,
    pub skipped: Vec<Skipped>,
}

impl Summary {
    pub fn of(source: &Source) -> Result<Self, String> {
        let document = yaml::decode(&source.bytes).and_then(|text| yaml::load(&text));
        let root = document
            .map_err(|problem| format!("line {}: {}", problem.at.line, problem.message))?
            .root;
        let description = root.get("description").and_then(Node::text).unwrap_or_default();
        Ok(Self {
            name: source.name.clone(),
            description: description.trim().into(),
            steps: root.get("steps").and_then(Node::list).ok_or("it has no list of `steps`")?.len(),
            file: source.path.clone(),
        })
    }
}
