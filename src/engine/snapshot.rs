//! What a run knows of the checkout. The journal holds these types.

use serde::{Deserialize, Serialize};

use super::event::is_default;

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
