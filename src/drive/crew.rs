//! The agents that one call starts: which program gets a task, and what it made of it.

use std::collections::HashMap;
use std::io::{self, BufReader, Read};

use super::agents::{Agent, Report};
use super::terminal::helper;
use crate::definition::Model;
use crate::engine::{Action, agents_ahead};
use crate::engine::{Address, AgentResult, Blob, Job, JobResult, Settings, View};
use crate::error::{Error, Result};
use crate::exec::Launch;
use crate::project::Skills;
use crate::render::task;
use crate::store::Run;

/// A fresh agent has room for more of each input than a conversation.
const DATA_BYTES: usize = 40_000;
const STDERR_BYTES: usize = 4000;

#[derive(Default)]
pub struct Crew {
    /// `--agent`, and the flags after `--`.
    own: Option<(String, Vec<String>)>,
    at_work: HashMap<u32, Agent>,
}

impl Crew {
    pub fn new(agent: Option<&str>, flags: &[String]) -> Result<Self> {
        agent.map(|name| Agent::named(name, flags)).transpose()?;
        Ok(Self { own: agent.map(|name| (name.into(), flags.into())), at_work: HashMap::new() })
    }

    fn agent(&self, stated: Option<&str>, at: &Address, settings: &Settings) -> Result<Agent> {
        let own = self.own.as_ref().filter(|(name, _)| stated.is_none_or(|stated| stated == name));
        let name = stated.or(own.map(|(name, _)| name.as_str()));
        let name = name.ok_or_else(|| Error::NeedsAgent { step: at.to_string() })?;
        let mut flags = own.map_or_default(|(_, flags)| flags.clone());
        flags.extend(
            settings.agent_args.get(name).and_then(|args| shlex::split(args)).unwrap_or_default(),
        );
        Agent::named(name, &flags)
    }

    /// Refuses a run that may reach work for which there is no agent. A conversation does what no step gives away.
    pub fn require(&self, view: View, is_alone: bool) -> Result<()> {
        for (name, at) in agents_ahead(view) {
            if is_alone || name.is_some() {
                self.agent(name, &at, &view.state.settings)?;
            }
        }
        Ok(())
    }

    pub fn launch(
        &mut self,
        run: &Run,
        job: &Job,
        name: Option<&str>,
        model: Option<&Model>,
        is_read: bool,
    ) -> Result<Launch> {
        let view = run.view();
        let mut agent = self.agent(name, &job.at, &view.state.settings)?;
        if view.state.start.worktree.is_some() {
            // The scratch folder and long outputs are there. Without a worktree they lie in the agent's own folder.
            agent.add_folder(&run.project().runs_folder().join(run.id()));
        }
        let action = Action::of(view, job.ticket, DATA_BYTES)
            .ok_or_else(|| Error::UnknownTicket { ticket: job.ticket.to_string() })?;
        let skill_file =
            action.skill.as_ref().and_then(|name| Skills::of(run.project()).find(name));
        let text = task::text(view, &action, skill_file.as_deref(), &helper());
        let invocation = agent.invocation(model.and_then(|model| model.for_agent(agent.preset())));
        self.at_work.insert(job.ticket, agent);
        Ok(Launch {
            ticket: job.ticket,
            at: job.at.clone(),
            command: invocation.command,
            folder: None,
            env: [job.env.clone(), invocation.env].concat(),
            unset: invocation.unset,
            stdin: vec![Blob::Text(text)],
            timeout_ms: job.timeout_ms,
            delay_ms: job.delay_ms,
            is_read,
            ends_children: true,
        })
    }

    pub fn agent_of(&self, ticket: u32) -> Option<&Agent> {
        self.at_work.get(&ticket)
    }

    /// None if the ticket is a command's.
    pub fn read(&mut self, run: &Run, ticket: u32, result: &JobResult) -> Option<AgentResult> {
        let (agent, store) = (self.at_work.remove(&ticket)?, run.view().store);
        let stdout = result.stdout.reader(store, 0).unwrap_or_else(|_| Box::new(io::empty()));
        let stderr = result.stderr.tail(store, STDERR_BYTES).unwrap_or_default();
        let Report { said, usage } = agent.read(&mut BufReader::new(stdout), &stderr, &result.exit);
        Some(AgentResult { said, usage, transcript: transcript(run, result) })
    }
}

/// A verdict that a step reads had to be exact. What is kept is masked, and has its standard error at the end.
fn transcript(run: &Run, JobResult { stdout, stderr, .. }: &JobResult) -> Blob {
    let store = run.view().store;
    if stderr.size() == 0 && store.secrets().is_empty() {
        return stdout.clone();
    }
    let kept = store.write(&mut |file| {
        let mut both = stdout.reader(store, 0)?.chain(stderr.reader(store, 0)?);
        store.secrets().copy_masked(&mut both, file)
    });
    [stdout, stderr].into_iter().for_each(|blob| run.folder().discard(blob));
    kept.unwrap_or(Blob::Lost)
}
