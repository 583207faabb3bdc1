//! Holds an output against its `output:` schema. A schema is never fetched from anywhere.

use jsonschema::{ValidationError, Validator};
use serde_json::Value;

use crate::limits;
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

/// Refuses JSON whose tree would not fit in memory: a value takes up to 300 times its text.
pub fn check_size(json: &[u8]) -> Result<(), String> {
    let (mut separators, mut in_text) = (0, false);
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        match (byte, in_text) {
            (b'"', _) => in_text = !in_text,
            (b'\\', true) => drop(bytes.next()),
            (b'[' | b'{' | b',' | b':', false) => separators += 1,
            _ => {}
        }
    }
    if separators >= limits::JSON_VALUES {
        return Err(format!("is past the limit of {} keys and values", limits::JSON_VALUES));
    }
    Ok(())
}

/// The value that `output` holds, or the reasons why it does not fit.
pub fn fit(schema: &Value, output: &[u8]) -> Result<Value, String> {
    let value = if schema["type"] == "string" {
        let as_typed = || String::from_utf8_lossy(output.strip_suffix(b"\n").unwrap_or(output));
        serde_json::from_slice::<String>(output).unwrap_or_else(|_| as_typed().into()).into()
    } else {
        check_size(output).map_err(|why| format!("it {why}"))?;
        serde_json::from_slice(output).map_err(|error| format!("it is not JSON: {error}"))?
    };
    let validator = compile(schema).map_err(|error| reason(&error))?;
    if validator.is_valid(&value) {
        return Ok(value);
    }
    let References { count, forks } = References::of(schema);
    Err(if forks.powi(depth(&value) + 1) > MOST_FORKS {
        "it has none of the forms that the schema allows".into()
    } else if count > 0 || output.len() > SHORT_OUTPUT_BYTES {
        validator.validate(&value).err().as_ref().map(reason).unwrap_or_default()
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
