//! Proof that the work of a ticket is alive: a lock that the helper and the work's process both hold.
//!
//! The kernel drops it when the last of them dies, and unlike a process id it means the same in every sandbox.
//! A program such as `ssh` closes the files that it inherits, so the process is noted as well.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::folder::Folder;
use crate::engine::{Address, State};
use crate::error::{Error, IoContext, Result};
use crate::exec::Witness;
use crate::sys::ancestry::birth;
use crate::sys::files;
use crate::sys::log::OrLog;

/// What one call knows of the work that is alive in a run.
#[derive(Default)]
pub(super) struct Claims {
    own: HashMap<u32, Rc<Claim>>,
    elsewhere: Vec<Running>,
}

struct Claim {
    path: PathBuf,
    file: File,
    process: Cell<Option<u32>>,
    /// Takes the place of `file` once a command has removed that.
    replacement: RefCell<Option<File>>,
}

/// A ticket whose work is alive.
#[derive(Clone, Debug)]
pub struct Running {
    pub ticket: u32,
    pub at: Address,
    pub process_group: Option<u32>,
}

fn path(folder: &Folder, ticket: u32) -> PathBuf {
    folder.path.join(format!("running-{ticket}"))
}

/// The file is a new one, since a process that a dead call left behind may hold the old one.
fn take(path: &Path) -> io::Result<File> {
    let file = match File::create_new(path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
            files::remove(path)?;
            File::create_new(path)?
        }
        created => created?,
    };
    file.lock()?;
    Ok(file)
}

fn note(mut claim: &File, pid: u32) {
    let line = format!("{pid} {}\n", birth(pid).unwrap_or_default());
    claim.write_all(line.as_bytes()).or_log("note a command's process");
}

/// The process that the claim names, and whether it is that one still.
fn noted_process(claim: &File) -> Option<(u32, bool)> {
    let notes = io::read_to_string(claim).ok()?;
    let (pid, born) = notes.lines().last()?.split_once(' ')?;
    let pid = pid.parse().ok()?;
    Some((pid, birth(pid).is_some_and(|birth| birth == born)))
}

/// To be asked under the journal's lock, under which claims are taken.
pub(super) fn running(folder: &Folder, state: &State) -> Vec<Running> {
    let claimable =
        state.tickets.iter().filter(|(_, ticket)| ticket.is_job() || state.start.owner.headless);
    let running = claimable.filter_map(|(&number, ticket)| {
        let claim = File::open(path(folder, number)).ok()?;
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

/// The commands that the journal has open and nothing is running any more.
pub(super) fn dead_commands(state: &State, running: &[Running]) -> Vec<u32> {
    let commands = state.tickets.iter().filter(|(_, ticket)| ticket.is_job());
    let numbers = commands.map(|(number, _)| *number);
    numbers.filter(|number| running.iter().all(|alive| alive.ticket != *number)).collect()
}

impl Claims {
    pub fn has_own(&self) -> bool {
        !self.own.is_empty()
    }

    pub fn elsewhere(&self) -> &[Running] {
        &self.elsewhere
    }

    pub fn witness(&self, ticket: u32) -> Option<Rc<dyn Witness>> {
        Some(self.own.get(&ticket)?.clone())
    }

    /// Notes what other calls have alive, and returns the jobs that nobody has.
    pub fn survey(&mut self, folder: &Folder, state: &State) -> Vec<u32> {
        let is_own = |number: &u32| self.own.contains_key(number);
        let mut running =
            if state.tickets.keys().all(is_own) { Vec::new() } else { running(folder, state) };
        running.retain(|alive| !is_own(&alive.ticket));
        let mut dead = dead_commands(state, &running);
        dead.retain(|number| !is_own(number));
        self.elsewhere = running;
        dead
    }

    /// Claims the tickets, has `record` put them in the journal, and only then lets go of those that are closed.
    pub fn renew(
        &mut self,
        folder: &Folder,
        state: &State,
        tickets: &[u32],
        record: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let new = tickets.iter().filter(|number| !self.own.contains_key(number));
        let new = new.map(|&number| Ok((number, Rc::new(Claim::take(folder, number)?))));
        let new = new.collect::<Result<Vec<_>>>()?;
        record()?;
        self.own.extend(new);
        self.own.retain(|number, _| state.tickets.contains_key(number));
        Ok(())
    }

    pub fn put_back(&self, folder: &Folder) -> io::Result<()> {
        self.own.values().try_for_each(|claim| claim.put_back(folder))
    }
}

impl Claim {
    fn take(folder: &Folder, ticket: u32) -> Result<Self> {
        let path = path(folder, ticket);
        let file = folder.write_in(|| take(&path)).doing("write in", &folder.path)?;
        Ok(Self { path, file, process: Cell::default(), replacement: RefCell::default() })
    }

    fn put_back(&self, folder: &Folder) -> io::Result<()> {
        let file = folder.write_in(|| take(&self.path))?;
        if let Some(pid) = self.process.get() {
            note(&file, pid);
        }
        self.replacement.replace(Some(file));
        Ok(())
    }
}

impl Witness for Claim {
    fn files(&self) -> Vec<&File> {
        vec![&self.file]
    }

    fn note_process(&self, pid: u32) {
        self.process.set(Some(pid));
        note(self.replacement.borrow().as_ref().unwrap_or(&self.file), pid);
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        files::remove(&self.path).or_log("remove a claim");
    }
}

impl Running {
    pub fn refusal(&self) -> Error {
        Error::Busy { step: self.at.to_string(), pid: self.process_group }
    }
}
