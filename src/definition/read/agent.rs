//! Reads which agent and which model do a step's work.

use super::reader::Reader;
use crate::definition::{AGENT_NAMES, Model};
use crate::text::brief;
use crate::yaml::Node;

pub fn name(reader: &mut Reader, step: &Node) -> Option<&'static str> {
    reader.choice(step, "agent", &AGENT_NAMES.map(|name| (name, name)))
}

pub fn model(reader: &mut Reader, step: &Node) -> Option<Model> {
    let node = step.get("model")?;
    let Some(entries) = node.entries() else { return model_name(reader, node).map(Model::ForAny) };
    let names = entries.iter().filter_map(|entry| {
        if !AGENT_NAMES.contains(&&*entry.key) {
            let message = format!("`{}` is not an agent", brief(&entry.key));
            let help = format!("write one of: {}", AGENT_NAMES.join(", "));
            reader.error("invalid-value", entry.at, &message, &help);
        }
        Some((entry.key.to_string(), model_name(reader, &entry.value)?))
    });
    Some(Model::ByAgent(names.collect()))
}

fn model_name(reader: &mut Reader, node: &Node) -> Option<String> {
    let name = reader.text(node, "model")?;
    if name.starts_with(['-', '{']) || name.contains(char::is_whitespace) {
        let help = "write the name as the agent's own --model takes it";
        return reader.reject(node, &format!("`{}` is not a model's name", brief(name)), help);
    }
    Some(name.into())
}
