//! `run`: the driver with no caller, for a terminal or CI.

mod agent;
mod console;
mod session;
mod verdict;

use self::console::Console;
use self::session::Session;
use super::Call;
use super::args::RunAlone;
use super::lookup::{Lookup, find_unfinished, several, split_name};
use super::reply::helper;
use super::response::{CallResult, Response, Status};
use super::resume::{prepare, take_up};
use crate::definition::Mode;
use crate::drive::Driver;
use crate::engine::{Ending, Grant, Owner, Resumption, RunStatus};
use crate::error::Error;
use crate::project::{Project, caller};
use crate::render::layout::{Section, cell, fit};
use crate::render::{Screen, Shown, ending};
use crate::text::shell_word;

impl Call {
    pub fn run(&self, args: &RunAlone) -> CallResult {
        let agent = args
            .agent
            .as_ref()
            .map(|agent| agent::command(agent, &args.agent_flags))
            .transpose()?;
        let mut console = Console::new(self.format);
        let driver = if args.resume {
            resume(args, agent.is_some(), &mut console)?
        } else {
            self.start_alone(args, agent.is_some(), &mut console)?
        };
        let mut session = Session::new(driver, console, agent, args.approve.clone());
        let unapproved = session.work()?;
        let run = &session.driver.run;

        let again =
            format!("{} run {} --resume", helper(), shell_word(&cell(&run.view().pipeline.name)));
        let (status, advice) = match (run.status(), unapproved) {
            (RunStatus::Ended(Ending::Completed), _) => (Status::Accepted, None),
            (RunStatus::Ended(Ending::Cancelled), _) => (Status::Refused, None),
            (_, Some(step)) => {
                let ways = format!(
                    "Approve it with: {again} --approve {}\nor in a conversation with: /pipeline resume",
                    shell_word(step.as_str())
                );
                let is_waivable =
                    run.view().step(&step).is_some_and(|step| step.modifiers.confirm != Some(true));
                let waiver = if is_waivable {
                    "\n--auto leaves out the questions of confirm mode."
                } else {
                    ""
                };
                (
                    Status::AwaitsApproval,
                    Some(format!(
                        "\n[Approval] {step} needs one, and there is no terminal to ask on.\n{ways}{waiver}"
                    )),
                )
            }
            _ => (Status::Refused, Some(format!("or with: {again}"))),
        };
        if self.format == crate::render::Format::Json {
            return Ok(Response {
                screen: self.reply(run, Vec::new(), Section::default(), Shown::All),
                status,
            });
        }
        let mut sections = ending(run.view(), run.status());
        sections.push(Section::new("", advice));
        session.console.say(&fit(sections, usize::MAX));
        Ok(Response { screen: Screen::Text(String::new()), status })
    }

    fn start_alone(
        &self,
        args: &RunAlone,
        has_agent: bool,
        console: &mut Console,
    ) -> CallResult<Driver> {
        let project = Project::around_here()?;
        let (name, params) = args.words.split_first().ok_or(Error::NoRun)?;
        let loaded = self.load(&project, name)?;
        let edit = loaded.bind(&loaded.given(params)?)?;
        agent::require(has_agent, &edit, None)?;
        let mode = args.auto.then_some(Mode::Auto);
        let opening = fit(loaded.opening(&edit.params, mode), usize::MAX);
        let driver = Driver::start(
            &project,
            &loaded.file,
            edit,
            mode,
            owner(),
            Grant::Everything,
            args.new,
        )?;
        console.say(&opening);
        Ok(driver)
    }
}

fn owner() -> Owner {
    Owner { headless: true, ..caller::identify() }
}

fn resume(args: &RunAlone, has_agent: bool, console: &mut Console) -> CallResult<Driver> {
    let (name, params) = split_name(&args.words);
    let (mut run, edit) = match find_unfinished(name, &owner())? {
        Lookup::One(target, _) => prepare(target, params)?,
        Lookup::None => return Err(Error::NothingHalted.into()),
        Lookup::Several(records) => return Err(several(&records).into()),
    };
    agent::require(has_agent, &edit, Some(run.state()))?;
    run.claims_every_ticket = true;
    let mut driver = Driver::new(run, Grant::Everything);
    console.say(&take_up(&mut driver, &edit, &Resumption::Retry, owner(), args.auto)?.join("\n"));
    Ok(driver)
}
