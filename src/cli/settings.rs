//! Flags that hold for the rest of a run, until a resume gives them anew.

use clap::Args;

use crate::definition::AGENT_NAMES;
use crate::engine::Settings;
use crate::exec::secrets;

#[derive(Args)]
pub struct SettingFlags {
    /// Start no agent once the run has cost this much
    #[arg(long, value_name = "USD|none", value_parser = limit::<f64>)]
    pub max_cost: Option<Limit<f64>>,
    /// Start no agent once the run has used this many tokens
    #[arg(long, value_name = "N|none", value_parser = limit::<u64>)]
    pub max_tokens: Option<Limit<u64>>,
    /// Flags for an agent that a step names, such as codex='--sandbox workspace-write'
    #[arg(long, value_name = "NAME=ARGS", value_parser = agent_args)]
    pub agent_args: Vec<(String, String)>,
    /// Reuse no result of an earlier run
    #[arg(long)]
    pub fresh: bool,
}

/// None lifts a limit that was set before.
#[derive(Clone, Copy)]
pub struct Limit<T>(Option<T>);

impl SettingFlags {
    pub fn over(&self, mut settings: Settings) -> Settings {
        settings.max_cost_usd = self.max_cost.map_or(settings.max_cost_usd, |limit| limit.0);
        settings.max_tokens = self.max_tokens.map_or(settings.max_tokens, |limit| limit.0);
        settings.agent_args.extend(self.agent_args.iter().cloned());
        settings.is_fresh |= self.fresh;
        settings
    }
}

pub fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(key, value)| (key.into(), value.into()))
        .ok_or("it needs a name, then `=`")
}

fn agent_args(text: &str) -> Result<(String, String), String> {
    let (name, args) = pair(text)?;
    if !AGENT_NAMES.contains(&name.as_str()) {
        return Err(format!("the name must be one of: {}", AGENT_NAMES.join(", ")));
    }
    if secrets().mask(&args) != args {
        return Err("it holds a secret, which the run would store. \
            Leave that in the environment, which the agent inherits"
            .into());
    }
    shlex::split(&args).ok_or("a quote is not closed")?;
    Ok((name, args))
}

fn limit<T: std::str::FromStr>(text: &str) -> Result<Limit<T>, &'static str> {
    let digits = text.trim_start_matches('$');
    match (digits.parse::<f64>(), digits.parse()) {
        _ if text == "none" => Ok(Limit(None)),
        (Ok(size), Ok(limit)) if size.is_finite() && size >= 0.0 => Ok(Limit(Some(limit))),
        _ => Err("give a plain number, or `none`"),
    }
}
