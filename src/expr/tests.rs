use serde_json::{Value, json};

use super::*;

struct Sample;

impl Scope for Sample {
    fn lookup(&self, root: &Root) -> Result<Value, Failure> {
        Ok(match root {
            Root::Param(_) => json!("{{ run }}"),
            Root::Item => json!({"n": 3, "tags": ["a", "b"], "owner": null, "two words": true}),
            Root::Attempt => json!(2),
            Root::Run | Root::Scratch => json!("k7f2x"),
            Root::Added => json!(["a b", "c\n\\d", "\"e"]),
            Root::Step(name, _) if name == "deep-plan" => json!("completed"),
            Root::Step(..) => return Err(Failure::NoValue("skipped".into())),
        })
    }
}

fn holds(source: &str) -> Result<bool, Failure> {
    Expression::parse(source).unwrap().holds(&Sample)
}

#[test]
fn true_expressions() {
    for source in [
        "steps.deep-plan.status == 'completed'",
        "item.n > 2 && item.n <= 3.0 and item.n != -3",
        "item.tags.length == 2 and item.tags[1] == \"b\" and item['two words']",
        "'a' in item.tags and 'c' not in item.tags and 'n' in item and '7f' in run",
        "true or false and false",
        "not attempt == 1",
        "!(attempt in [1, 3])",
        "steps.other.output == null and item.absent == null and item.owner != 'me'",
        "[attempt, [1]] == [2.0, [1.0]] and [1] != ['1'] and [1] != [1, 1]",
        "attempt == 2 or steps.other.output == 'x'",
        "{{ run.length == 5 }}",
        "run.added.length == 3 and 'a b' in run.added",
        "9007199254740993 != 9007199254740992",
    ] {
        assert_eq!(holds(source), Ok(true), "{source}");
    }
}

#[test]
fn nonsense_is_never_false() {
    for source in [
        "run > 3",
        "run == 3",
        "'10' < '9'",
        "run",
        "attempt and true",
        "item.absent == true",
        "steps.other.output == 'x'",
        "attempt in ['1', '2']",
        "run.field == null",
    ] {
        assert!(holds(source).is_err(), "{source}");
    }
}

#[test]
fn slips_are_named() {
    let deep = "(".repeat(100_000);
    for (source, advice) in [
        ("param.x == 1", "did you mean `params`?"),
        ("params.x == stable", "text needs quotes"),
        ("params.x = 1", "write `==`"),
        ("params.x == 1.2.3", "text needs quotes"),
        ("steps.a.result", "`.output`"),
        ("params.x === 'a'", "write `==`"),
        ("params.x == True", "did you mean `true`?"),
        ("params.x == “a”", "straight quotes"),
        ("version == 'a'", "`params.NAME`"),
        ("${{ params.x == 'a' }}", "no `$` and no braces"),
        ("{{ params.x }} == 'a'", "no `$` and no braces"),
        ("params.x | upper", "no filters"),
        ("attempt + 1", "no arithmetic"),
        ("always()", "`finally`"),
        ("contains(run, 'a')", "in VALUE"),
        ("run.includes('a')", "in VALUE"),
        ("run contains 'a'", "in VALUE"),
        ("run is empty", "the operators are"),
        ("'open", "closing '"),
        ("1 < 2 < 3", "cannot read `< 3`"),
        (&deep, "limit of 32"),
    ] {
        let error = Expression::parse(source).unwrap_err();
        assert!(error.contains(advice), "{error}");
    }
}

#[test]
fn other_tools_braces_stay_as_typed() {
    let text = "${{ steps.a.outputs.b }} {{ .Id }} {% x %} {{ item-name }} {{runner}} ${#a} {{";
    assert_eq!(Template::parse(text).unwrap().preview(&Sample), text);
}

#[test]
fn a_value_is_not_expanded_again() {
    let template = Template::parse("{{{params.x}}} {{ item.tags }}").unwrap();
    assert_eq!(template.preview(&Sample), r#"{{{ run }}} ["a","b"]"#);
}

#[test]
fn the_lines_of_a_list_are_quoted_as_git_reads_them() {
    let lines = Expression::parse("run.added.lines").unwrap().evaluate(&Sample);
    assert_eq!(lines, Ok(json!("a b\n\"c\\n\\\\d\"\n\"\\\"e\"\n")));
}
