//! Remembers where a run stood when a hook last sent its agent back, so that the hook cannot loop.

use super::Run;
use crate::sys::files::replace;

impl Run {
    /// True at most once for each position of the run, and never if that cannot be remembered.
    pub fn may_nudge(&self) -> bool {
        let (path, position) = (self.folder.path.join("nudged"), self.progress().to_string());
        std::fs::read_to_string(&path).ok().as_ref() != Some(&position)
            && replace(&path, position.as_bytes()).is_ok()
    }
}
