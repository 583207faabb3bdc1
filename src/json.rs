//! JSON from a step or an agent, which may be too dense to hold as a tree.

use serde_json::Value;

use crate::limits;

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
        if separators >= limits::JSON_VALUES {
            return Err(format!("is past the limit of {} keys and values", limits::JSON_VALUES));
        }
    }
    Ok(())
}

/// The value, or what is wrong with the text: "it …".
pub fn parse(json: &[u8]) -> Result<Value, String> {
    check_size(json)?;
    serde_json::from_slice(json).map_err(|error| format!("is not JSON: {error}"))
}
