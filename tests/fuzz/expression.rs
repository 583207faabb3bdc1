//! Any text parses or is refused, and what parses means the same when it is parsed again.
#![no_main]

use pipeline_helper::expr::{Expression, Failure, Root, Scope, Template};
use serde_json::{Value, json};

struct Sample;

impl Scope for Sample {
    fn lookup(&self, root: &Root) -> Result<Value, Failure> {
        Ok(match root {
            Root::Item => json!({"a": [1, -2.5, "한", null, [true]], "b": {"c": u64::MAX}}),
            Root::Attempt => json!(2),
            Root::Step(name, _) if name.len() > 1 => return Err(Failure::NoValue(name.clone())),
            _ => json!("{{ run }}"),
        })
    }
}

fn reads_back(expression: &Expression) {
    let again = Expression::parse(&expression.source).unwrap();
    assert_eq!(again.evaluate(&Sample), expression.evaluate(&Sample));
    assert_eq!(again.tested_texts(), expression.tested_texts());
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    Expression::parse(text).iter().for_each(reads_back);
    if let Ok(template) = Template::parse(text) {
        template.expressions().for_each(reads_back);
        let filled = template.preview(&Sample);
        assert!(template.expressions().next().is_some() || filled == text);
    }
});
