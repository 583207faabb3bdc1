//! Findings in a file that can be read. A stored plan is never linted again.

pub mod lookalikes;
mod overlap;
mod removal;
mod shell;
mod skipped;

use super::read::reader::Reader;
use super::read::step::Context;
use crate::yaml::Node;

pub fn step(reader: &mut Reader, step: &Node, context: &Context) {
    lookalikes::check(reader, step);
    overlap::check(reader, step);
    skipped::check(reader, step, &context.path, &context.guards);
}

pub fn command(reader: &mut Reader, command: &str, key: &str, node: &Node) {
    removal::check(reader, command, node);
    shell::check(reader, command, key, node);
}
