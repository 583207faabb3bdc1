//! A `parallel` whose steps cannot all overlap in a conversation.

use crate::definition::Worker;
use crate::definition::read::keys::worker_of;
use crate::definition::read::reader::Reader;
use crate::yaml::Node;

/// A call replies only once its commands have ended, so the agent hears of its work after them.
pub fn check(reader: &mut Reader, step: &Node) {
    let Some(entry) = step.entry("parallel") else { return };
    let children = entry.value.list().unwrap_or_default();
    let has = |child: &Node, key| child.get(key).is_some();
    let is_conversations =
        |child: &Node| worker_of(child) == Some(Worker::Agent) && !has(child, "agent");
    let has_command = children.iter().any(|child| worker_of(child) == Some(Worker::Shell));
    if has_command && children.iter().any(is_conversations) && !has(step, "agent") {
        let message = "in a conversation, a command does not overlap with the agent's own work";
        let help = "they do under `run`, or with an `agent:` on the prompt; else use `steps`";
        reader.warn("no-overlap", entry.at, message, help);
    }
}
