//! Reads the JSON Schema of a step's `output`.

use jsonschema::error::ValidationErrorKind;
use serde_json::Value;

use super::reader::Reader;
use crate::definition::contract;
use crate::limits;
use crate::text::one_line;
use crate::yaml::Node;

#[rustfmt::skip]
const CONSTRAINTS: [&str; 10] =
    ["type", "properties", "required", "items", "enum", "const", "$ref", "anyOf", "oneOf", "allOf"];

const LOCAL_REFERENCES: &str = "nothing is fetched, so a `$ref` must name a part of this schema, \
                                such as `#/$defs/name`, and a `$schema` a standard draft";

fn values_in(node: &Node) -> usize {
    let elements = node.list().unwrap_or_default().iter().map(values_in);
    let fields = node.entries().unwrap_or_default().iter().map(|entry| 1 + values_in(&entry.value));
    1 + elements.chain(fields).sum::<usize>()
}

/// The node that these keys lead to, or the last one on the way.
fn follow<'n>(node: &'n Node, keys: &[&str]) -> &'n Node {
    let Some((key, rest)) = keys.split_first() else { return node };
    let child = node.get(key).or_else(|| node.list()?.get(key.parse::<usize>().ok()?));
    child.map_or(node, |child| follow(child, rest))
}

/// The validator's own words are about the schema of schemas, which tells people little.
fn cure_at(keys: &[&str]) -> Option<&'static str> {
    Some(match keys {
        [.., "properties", _] | [.., "items"] => "write a schema here, such as `{ type: string }`",
        [.., "type"] => "a type is string, number, integer, boolean, array, object or null",
        [.., "required"] => "list the fields beside `properties`: `required: [field]`",
        [.., "pattern"] => "write a regular expression, with no repeat counts in the thousands",
        _ => return None,
    })
}

pub fn read(reader: &mut Reader, node: &Node) -> Option<Value> {
    let message = "`output` is not a usable JSON Schema";
    if node.entries().is_none() {
        let help = "write a map, such as `{ type: object }`; or remove it, since later steps \
                        get any output by its step's name";
        return reader.reject(node, message, help);
    }
    if values_in(node) > limits::SCHEMA_VALUES {
        let message =
            format!("more keys and values than a schema's limit of {}", limits::SCHEMA_VALUES);
        reader.error("limit", node.at, &message, "check the rest with `verify`");
        return None;
    }
    let schema = node.to_numeric_json();
    if reader.loader.is_plan || reader.is_flooded() {
        return Some(schema);
    }
    if let Err(error) = contract::compile(&schema) {
        let keys: Vec<_> = error.instance_path().as_str().split('/').skip(1).collect();
        let is_reference = matches!(error.kind(), ValidationErrorKind::Referencing(_));
        let cure = if is_reference { Some(LOCAL_REFERENCES) } else { cure_at(&keys) };
        let help = cure.map_or_else(|| one_line(&error.to_string(), 300), String::from);
        reader.error("output-schema", follow(node, &keys).at, message, &help);
    }
    // `output: { passed: boolean }` is a valid schema, and accepts anything.
    if CONSTRAINTS.iter().all(|key| node.get(key).is_none()) {
        let help =
            "write `{ type: object, properties: { field: { type: … } }, required: [field] }`";
        reader.warn("output-schema", node.at, "this schema states no type or fields", help);
    }
    Some(schema)
}
