//! What a run knows of the checkout. The journal holds these types.

use serde::{Deserialize, Serialize};

use super::is_default;
use crate::engine::Address;

/// The checkout at one moment.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    /// None on a detached HEAD.
    pub branch: Option<String>,
    /// None before the first commit.
    pub commit: Option<String>,
    /// The checkout's own name for the files as they were. None if only the branch and commit are watched.
    pub files: Option<String>,
    /// Tells this checkout from any other clone, even one at the same path.
    pub place: String,
}

/// One file that differs between two snapshots.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileChange {
    /// From the project root. One above the root starts with `../`.
    pub path: String,
    /// None where there is no such file.
    pub before: Option<FileVersion>,
    pub after: Option<FileVersion>,
    /// Whether git has it in HEAD or in the index, at either moment.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_tracked: bool,
}

/// A file's mode and bytes, in the checkout's own words. Equal versions are equal files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileVersion(pub String);

/// Where HEAD stands.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Head {
    pub branch: Option<String>,
    pub commit: Option<String>,
}

/// Who changed some files.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Author {
    /// The steps that were open and may have done it. At least one is an agent's.
    Agents(Vec<Address>),
    /// Only those commands are named whose changes some key needs.
    Commands(Vec<Address>),
    /// A `verify`; or anybody, if the change only puts back what an unfinished step did.
    Check,
    Recheck,
    /// The run was halted, or waited for the user.
    Outside,
}

impl Snapshot {
    pub fn head(&self) -> Head {
        Head { branch: self.branch.clone(), commit: self.commit.clone() }
    }
}

impl Head {
    /// A detached HEAD at the same commit is no other branch.
    pub fn is_other_branch(&self, other: &Self) -> bool {
        let is_detached = self.branch.is_none() || other.branch.is_none();
        self.branch != other.branch && !(is_detached && self.commit == other.commit)
    }

    pub fn short_commit(&self) -> &str {
        self.commit.as_ref().map_or("no commit", |commit| &commit[..commit.floor_char_boundary(10)])
    }

    pub fn branch_name(&self) -> String {
        self.branch.clone().unwrap_or_else(|| format!("a detached HEAD at {}", self.short_commit()))
    }
}
