//! What the hooks keep in a run's folder.

use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::PathBuf;

use sha2::{Digest, Sha256};

use super::Folder;
use crate::sys::files::replace;
use crate::sys::log::OrLog;

impl Folder {
    fn receipt_file(&self, ticket: u32) -> PathBuf {
        self.path.join(format!("asked-{ticket}"))
    }

    /// A receipt shows that a Yes came through the host's own prompt. The hook adds it to the call that
    /// the user is asked about. The model sees that call only as it wrote it, so after a No it has no
    /// receipt to type. Only a digest is kept, in place of any earlier one for this ticket.
    pub fn issue_receipt(&self, ticket: u32) -> io::Result<String> {
        // The keys of a `RandomState` come from the system.
        let receipt = format!("{:016x}", RandomState::new().hash_one(ticket));
        replace(&self.receipt_file(ticket), &Sha256::digest(&receipt))?;
        Ok(receipt)
    }

    /// True once for each length of the journal, so that a hook cannot send the agent back for ever.
    pub fn may_remind(&self, journal_lines: usize) -> bool {
        let (path, lines) = (self.path.join("reminded"), journal_lines.to_string());
        fs::read_to_string(&path).ok().as_ref() != Some(&lines)
            && replace(&path, lines.as_bytes()).or_log("note a reminder").is_some()
    }

    pub fn has_issued(&self, receipt: &str, ticket: u32) -> bool {
        fs::read(self.receipt_file(ticket))
            .is_ok_and(|digest| digest == Sha256::digest(receipt)[..])
    }
}
