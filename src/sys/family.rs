//! All the processes that one command has started, wherever they have moved to.
//!
//! A process belongs if it is in the command's session, carries the command's mark,
//! or descends from one that belongs. No process can enter a session from outside.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;

use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::ancestry::{self, Facts};
use super::log::log;

/// Holds a mark for each command that a process is inside of, since a command may call the helper.
pub const MARKS_VARIABLE: &str = "PIPELINE_INSIDE";

/// What a command's processes inherit. It has two parts, since a daemon may write its title over
/// its environment, or close the files that it was given, but seldom does both.
#[derive(Clone, Copy)]
pub struct Mark {
    in_environment: u64,
    pipe: u64,
}

impl Mark {
    /// The file is the end of an empty pipe, for the command to inherit.
    pub fn new() -> io::Result<(Self, File)> {
        let file = File::from(OwnedFd::from(io::pipe()?.0));
        Ok((Self { in_environment: fastrand::u64(..), pipe: file.metadata()?.ino() }, file))
    }

    /// The value of `MARKS_VARIABLE` for a command with this mark.
    pub fn after_inherited(self) -> String {
        format!("{}:{:x}", std::env::var(MARKS_VARIABLE).unwrap_or_default(), self.in_environment)
    }
}

/// What a process shows of the marks that it inherited.
struct Marks {
    in_environment: Vec<u64>,
    pipes: Vec<u64>,
}

impl Marks {
    fn of(id: u32) -> Self {
        let environment = ancestry::environment(id).unwrap_or_default();
        let values = environment.split(|byte| *byte == 0).filter_map(|variable| {
            let value = variable.strip_prefix(MARKS_VARIABLE.as_bytes())?.strip_prefix(b"=")?;
            str::from_utf8(value).ok()
        });
        let marks = values.flat_map(|value| value.split(':'));
        let in_environment: Vec<_> =
            marks.filter_map(|mark| u64::from_str_radix(mark, 16).ok()).collect();
        let pipes = if in_environment.is_empty() { ancestry::pipes(id) } else { Vec::new() };
        Self { in_environment, pipes }
    }

    fn has(&self, mark: Mark) -> bool {
        self.in_environment.contains(&mark.in_environment) || self.pipes.contains(&mark.pipe)
    }
}

/// The live processes that are no older than this one. Many families can share one census.
pub struct Census {
    processes: Vec<(Facts, Marks)>,
    /// By the id of a process: its children, and those in the session that it leads.
    offspring: HashMap<u32, Vec<Facts>>,
}

impl Census {
    pub fn take() -> Self {
        let own_birth = ancestry::facts(std::process::id()).map_or(0, |own| own.birth);
        let all = ancestry::all_ids().into_iter().filter_map(ancestry::facts);
        let mut census = Self { processes: Vec::new(), offspring: HashMap::new() };
        for process in all.filter(|process| process.birth >= own_birth) {
            census.processes.push((process, Marks::of(process.id)));
            for elder in [process.parent, process.session] {
                census.offspring.entry(elder).or_default().push(process);
            }
        }
        census
    }
}

pub struct Family {
    /// The command's shell. It must not have been reaped, so that its id is no one else's.
    leader: u32,
    mark: Mark,
    /// As of the last census. They still belong once the parent that showed it has died.
    members: Vec<Facts>,
}

impl Family {
    pub fn new(leader: u32, mark: Mark) -> Self {
        Self { leader, mark, members: Vec::new() }
    }

    pub fn update(&mut self, census: &Census) {
        let known: HashSet<_> = self.members.iter().map(|known| (known.id, known.birth)).collect();
        let evident = census.processes.iter().filter(|(process, marks)| {
            process.session == self.leader
                || marks.has(self.mark)
                || known.contains(&(process.id, process.birth))
        });
        let mut to_visit: Vec<_> = evident.map(|(process, _)| *process).collect();
        let mut members = HashMap::new();
        while let Some(process) = to_visit.pop() {
            if members.insert(process.id, process).is_none() {
                to_visit.extend(census.offspring.get(&process.id).into_iter().flatten());
            }
        }
        self.members = members.into_values().collect();
        // Parents are signalled first, or a shell could see its child end and start its next command.
        self.members.sort_by_key(|member| (member.birth, member.id));
    }

    pub fn ids(&self) -> Vec<u32> {
        self.members.iter().map(|member| member.id).collect()
    }

    pub fn ask_to_end(&self) {
        self.send(Signal::TERM);
        // A stopped process would not see the request.
        self.send(Signal::CONT);
    }

    pub fn kill(&self) {
        self.send(Signal::KILL);
    }

    /// The leader's group gets it at one stroke, which also reaches a child born since the census.
    fn send(&self, signal: Signal) {
        let send_with = |kill: fn(Pid, Signal) -> Result<(), Errno>, id: u32| {
            let Some(pid) = id.try_into().ok().and_then(Pid::from_raw) else { return };
            match kill(pid, signal) {
                Ok(()) | Err(Errno::SRCH) => {}
                Err(why) => log(format_args!("could not signal process {id}: {why}")),
            }
        };
        send_with(kill_process_group, self.leader);
        for member in self.members.iter().filter(|member| member.group != self.leader) {
            send_with(kill_process, member.id);
        }
    }
}
