//! `output:` contracts. A schema is never fetched from anywhere.

use serde_json::Value;

use crate::text::one_line;

const MOST_REASONS: usize = 8;

fn compile(schema: &Value) -> Result<jsonschema::Validator, String> {
    let compiled = jsonschema::options().offline().build(schema);
    compiled.map_err(|error| one_line(&error.to_string(), 300))
}

pub(super) fn check_schema(schema: &Value) -> Result<(), String> {
    compile(schema).map(drop)
}

/// The value that `output` holds, or the reasons why it does not fit.
pub fn fit(schema: &Value, output: &[u8]) -> Result<Value, String> {
    let parsed = serde_json::from_slice::<Value>(output);
    let value = match parsed {
        Ok(text @ Value::String(_)) => text,
        _ if schema["type"] == "string" => {
            String::from_utf8_lossy(output.strip_suffix(b"\n").unwrap_or(output)).into()
        }
        parsed => parsed.map_err(|error| format!("it is not JSON: {error}"))?,
    };
    let validator = compile(schema)?;
    let reasons = validator.iter_errors(&value).take(MOST_REASONS).map(|error| {
        let reason = match error.instance_path().as_str() {
            "" => error.to_string(),
            path => format!("at {path}: {error}"),
        };
        one_line(&reason, 200)
    });
    let reasons: Vec<_> = reasons.collect();
    if reasons.is_empty() { Ok(value) } else { Err(reasons.join("; ")) }
}
