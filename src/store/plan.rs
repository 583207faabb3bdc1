//! A run's own copy of its pipeline.

use std::io::{self, Cursor};
use std::rc::Rc;

use super::folder::Folder;
use crate::definition::{Arguments, Pipeline, Plan};
use crate::engine::{Blob, Start};
use crate::error::{Error, Result};

/// A pipeline as its file is now, for a run to start from or carry on with.
pub struct BoundPipeline {
    pub pipeline: Rc<Pipeline>,
    pub plan: Plan,
    pub params: Arguments,
}

/// A plan as an output of its run. The bytes are kept, since a command may remove that output.
#[derive(Default)]
pub(super) struct StoredPlan {
    pub blob: Blob,
    json: Vec<u8>,
}

impl StoredPlan {
    pub fn write(folder: &Folder, plan: &Plan) -> Result<Self> {
        let json = serde_json::to_vec(plan).unwrap_or_default();
        Ok(Self { blob: Blob::keep(folder, &json)?, json })
    }

    pub fn read(folder: &Folder, start: &Start) -> Result<(Self, Rc<Pipeline>)> {
        let read = || {
            let json = start.plan.bytes(folder).ok()?.to_vec();
            let stored = Self { blob: start.plan.clone(), json };
            let pipeline = stored.parse()?.pipeline(&start.pipeline)?;
            Some((stored, pipeline))
        };
        read().ok_or_else(|| Error::PlanLost { run: folder.id.clone() })
    }

    pub fn parse(&self) -> Option<Plan> {
        serde_json::from_slice(&self.json).ok()
    }

    pub fn put_back(&self, folder: &Folder) -> io::Result<()> {
        match self.blob {
            Blob::File { id, .. } => {
                folder.put_back(folder.output_path(id), Cursor::new(&self.json))
            }
            Blob::Text(_) | Blob::Lost => Ok(()),
        }
    }
}
