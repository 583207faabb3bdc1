//! Reads the params that a pipeline declares.

use super::keys;
use super::keys::MapKind;
use super::reader::Reader;
use crate::definition::params::variable_for;
use crate::definition::{Param, ParamType};
use crate::limits;
use crate::text::brief;
use crate::yaml::{Entry, Node};

const MOST_PARAMS: usize = 1000;
const MOST_CHOICES: usize = 1000;

pub fn read(reader: &mut Reader, root: &Node) {
    for entry in reader.entries(root, "params", "name: { default: … }") {
        let name = &*entry.key;
        let is_word = name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.len() <= limits::NAME_BYTES
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
        let place = *reader.variables.entry(variable_for(name)).or_insert(reader.params.len());
        if !is_word {
            let message = format!("`{}` cannot name a param", brief(name));
            let help = "start with a letter, then use letters, digits, `-` and `_`";
            reader.error("invalid-name", entry.at, &message, help);
        } else if place != reader.params.len() {
            let message = format!("another param is also `${}`", variable_for(name));
            reader.error("duplicate-name", entry.at, &message, "rename one of them");
        }
        if reader.params.len() == MOST_PARAMS {
            let message = format!("more params than the limit of {MOST_PARAMS}");
            return reader.error("limit", entry.at, &message, "pass a file's path instead");
        }
        let param = param(reader, entry);
        reader.params.push(param);
    }
}

fn param(reader: &mut Reader, entry: &Entry) -> Param {
    let map = &entry.value;
    if map.entries().is_none() && !map.is_null() {
        let help = "write `{ default: … }` or `{ description: … }`";
        reader.error("invalid-value", map.at, "a param's settings must be a map", help);
    }
    keys::check(reader, map, MapKind::Param);
    let kinds = [
        ("text", ParamType::Text),
        ("string", ParamType::Text),
        ("number", ParamType::Number),
        ("boolean", ParamType::Boolean),
    ];
    let description = map.get("description").and_then(|node| reader.scalar(node, "description"));
    let mut param = Param {
        name: entry.key.to_string(),
        description: description.map(String::from),
        default: None,
        choices: Vec::new(),
        kind: reader.choice(map, "type", &kinds).unwrap_or(ParamType::Text),
    };
    let mut choices = reader.choice_list(map);
    if let Some(node) = map.get("choices")
        && choices.len() > MOST_CHOICES
    {
        let message = format!("more choices than the limit of {MOST_CHOICES}");
        reader.error("limit", node.at, &message, "check the value in a step instead");
        choices = &[];
    }
    param.choices =
        choices.iter().filter_map(|node| accepted(reader, &param, node, "choices")).collect();
    let default = map.get("default");
    param.default =
        default.map(|node| accepted(reader, &param, node, "default").unwrap_or_default());
    param
}

fn accepted(reader: &mut Reader, param: &Param, node: &Node, key: &str) -> Option<String> {
    let accepted = param.accept(reader.scalar(node, key)?);
    accepted.map_or_else(|why| reader.reject(node, &why, &format!("change this `{key}`")), Some)
}
