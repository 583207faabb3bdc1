//! Holds an output against its `output:` schema. A schema is never fetched from anywhere.

use jsonschema::{ValidationError, Validator};
use serde_json::Value;

use crate::json;
use crate::text::one_line;

const MOST_REASONS: usize = 8;
/// The validator builds every reason before it gives one, so a long output gets only its first.
const SHORT_OUTPUT_BYTES: usize = 100_000;
const MOST_FORKS: f64 = 50_000.0;

/// The crate is built without the features that fetch. Its options are generic, so to use them would
/// compile all of it again in this crate, and add a fifth to the first build.
pub(super) fn compile(schema: &Value) -> Result<Validator, ValidationError<'static>> {
    jsonschema::validator_for(schema)
}

/// Whether the schema allows text, which then needs no JSON quotes.
pub fn takes_text(schema: &Value) -> bool {
    let list = |key| schema[key].as_array().into_iter().flatten();
    schema["type"] == "string"
        || schema["const"].is_string()
        || list("type").any(|kind| kind == "string")
        || list("enum").any(Value::is_string)
        || list("anyOf").chain(list("oneOf")).any(takes_text)
}

/// The value that `output` holds, or the reasons why it does not fit.
pub fn fit(schema: &Value, output: &[u8]) -> Result<Value, String> {
    let validator = compile(schema).map_err(|error| reason(&error))?;
    let as_typed = || Value::from(String::from_utf8_lossy(output.trim_suffix(b"\n")));
    let value = if takes_text(schema) {
        match json::parse(output) {
            Ok(value) if value.is_string() || validator.is_valid(&value) => value,
            _ => as_typed(),
        }
    } else {
        json::parse(output).map_err(|why| format!("it {why}"))?
    };
    if validator.is_valid(&value) {
        return Ok(value);
    }
    let References { count, forks } = References::of(schema);
    Err(if forks.powi(depth(&value) + 1) > MOST_FORKS {
        "it has none of the forms that the schema allows".into()
    } else if count > 0 || output.len() > SHORT_OUTPUT_BYTES {
        validator.validate(&value).err().as_ref().map_or_default(reason)
    } else {
        let errors = validator.iter_errors(&value).take(MOST_REASONS);
        errors.map(|error| reason(&error)).collect::<Vec<_>>().join("; ")
    })
}

fn reason(error: &ValidationError) -> String {
    let reason = match error.instance_path().as_str() {
        "" => error.to_string(),
        path => format!("at {path}: {error}"),
    };
    one_line(&reason, 200)
}

fn depth(value: &Value) -> i32 {
    match value {
        Value::Array(values) => 1 + values.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// A verdict is quick whatever the schema. Reasons are not: they are gathered along every way
/// through its `$ref`s, and the ways multiply at each choice and at each level of the output.
struct References {
    count: usize,
    /// At most this many ways lead through the `anyOf`s and `oneOf`s, for one level.
    forks: f64,
}

impl References {
    fn of(schema: &Value) -> Self {
        let mut all = Self { count: 0, forks: 1.0 };
        all.add(schema, "");
        all
    }

    fn add(&mut self, value: &Value, key: &str) {
        match value {
            Value::Object(fields) => fields.iter().for_each(|(key, value)| self.add(value, key)),
            Value::Array(branches) => {
                let referring = branches.iter().filter(|branch| {
                    let before = self.count;
                    self.add(branch, "");
                    self.count > before
                });
                let referring = referring.count().max(1);
                if matches!(key, "anyOf" | "oneOf") {
                    self.forks *= referring as f64;
                }
            }
            _ => self.count += usize::from(matches!(key, "$ref" | "$dynamicRef" | "$recursiveRef")),
        }
    }
}
