//! Proof that the work of a ticket is alive: a lock that the helper and the work's process both hold.
//!
//! The kernel drops it when the last of them dies, and unlike a process id it means the same in every sandbox.
//! A program such as `ssh` closes the files that it inherits, so the process is noted as well.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::PathBuf;

use super::folder::Folder;
use crate::engine::{Address, State};
use crate::error::{Error, IoContext, Result};
use crate::exec::Witness;
use crate::sys::ancestry::birth;

pub(super) struct Claim(Vec<(PathBuf, File)>);

/// A ticket whose work is alive.
#[derive(Clone, Debug)]
pub struct Running {
    pub ticket: u32,
    pub at: Address,
    pub process_group: Option<u32>,
}

fn take(path: PathBuf) -> io::Result<(PathBuf, File)> {
    let _ = fs::remove_file(&path);
    let file = File::create_new(&path)?;
    file.lock()?;
    Ok((path, file))
}

/// The process that the claim names, and whether it is that one still.
fn noted_process(claim: &File) -> Option<(u32, bool)> {
    let notes = io::read_to_string(claim).ok()?;
    let (pid, born) = notes.lines().last()?.split_once(' ')?;
    let pid = pid.parse().ok()?;
    Some((pid, birth(pid).is_some_and(|birth| birth == born)))
}

impl Folder {
    /// In the spare too, since the work may remove the run's folder.
    fn claim_paths(&self, ticket: u32) -> (PathBuf, Option<PathBuf>) {
        let name = format!("running-{ticket}");
        (self.path.join(&name), self.spare().map(|spare| spare.join(&name)))
    }

    pub(super) fn claim(&self, ticket: u32) -> Result<Claim> {
        let own = self.create_for(|| take(self.claim_paths(ticket).0));
        Ok(Claim(vec![own.doing("write in", &self.path)?]))
    }

    pub(super) fn claim_in_spare(&self, ticket: u32, claim: &mut Claim) {
        claim.0.extend(self.claim_paths(ticket).1.and_then(|path| take(path).ok()));
    }

    /// To be asked under the journal's lock, under which claims are taken.
    pub(super) fn running(&self, state: &State) -> Vec<Running> {
        let claimable = state
            .tickets
            .iter()
            .filter(|(_, ticket)| ticket.work.is_command() || state.start.owner.headless);
        let running = claimable.filter_map(|(&number, ticket)| {
            let (own, spare) = self.claim_paths(number);
            let claim = File::open(own).ok().or_else(|| File::open(spare?).ok())?;
            let is_held = matches!(claim.try_lock_shared(), Err(TryLockError::WouldBlock));
            let (process_group, is_alive) = noted_process(&claim).unzip();
            (is_held || is_alive == Some(true)).then(|| Running {
                ticket: number,
                at: ticket.at.clone(),
                process_group,
            })
        });
        running.collect()
    }
}

impl Witness for Claim {
    fn files(&self) -> Vec<&File> {
        self.0.iter().map(|(_, file)| file).collect()
    }

    fn note_process(&self, pid: u32) {
        let note = format!("{pid} {}\n", birth(pid).unwrap_or_default());
        for mut file in self.0.iter().map(|(_, file)| file) {
            let _ = file.write_all(note.as_bytes());
        }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        for (path, _) in &self.0 {
            let _ = fs::remove_file(path);
        }
    }
}

impl Running {
    pub fn refusal(&self) -> Error {
        Error::Busy { step: self.at.to_string(), pid: self.process_group }
    }
}
