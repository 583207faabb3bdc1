//! How the helper knows that a Yes came through the host's own prompt.
//!
//! The hook that has the host ask adds a receipt to the call that is asked about. The model sees that call only as it
//! wrote it, so after a No it has no receipt to type. The run keeps a digest, which does not give the receipt away.

use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::PathBuf;

use sha2::{Digest, Sha256};

use super::Folder;
use crate::sys::files::replace;

impl Folder {
    fn receipt_file(&self, ticket: u32) -> PathBuf {
        self.path.join(format!("asked-{ticket}"))
    }

    /// It takes the place of any earlier one for this ticket.
    pub fn issue_receipt(&self, ticket: u32) -> io::Result<String> {
        // The keys of a `RandomState` come from the system.
        let receipt = format!("{:016x}", RandomState::new().hash_one(ticket));
        replace(&self.receipt_file(ticket), &Sha256::digest(&receipt))?;
        Ok(receipt)
    }

    pub fn has_issued(&self, receipt: &str, ticket: u32) -> bool {
        fs::read(self.receipt_file(ticket))
            .is_ok_and(|digest| digest == Sha256::digest(receipt)[..])
    }
}
