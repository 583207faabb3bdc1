//! Each limit lets through what is just inside it, and is named in the refusal of the rest.

use super::*;
use crate::limits;

#[track_caller]
fn refused(checked: &Checked, limit: &str) {
    let found = findings(checked);
    assert!(checked.pipeline.is_none());
    assert!(found.iter().any(|f| f.starts_with("error[limit]") && f.contains(limit)), "{found:#?}");
}

#[track_caller]
fn edge(most: usize, limit: &str, file_of: impl Fn(usize) -> String) {
    clean(file_of(most));
    refused(&checked(file_of(most + 1)), limit);
}

fn numbered(count: usize, text: &str) -> String {
    (0..count).map(|n| text.replace('N', &n.to_string())).collect()
}

fn nested(levels: usize, innermost: &str) -> String {
    let groups = numbered(levels - 1, "{ name: gN, description: d, steps: [");
    file(&format!(
        "- {groups}{{ name: a, description: d, {innermost} }}{}",
        "] }".repeat(levels - 1)
    ))
}

#[test]
fn bytes() {
    let start = step("run: ls");
    edge(limits::FILE_BYTES, "4 MiB", |size| start.clone() + &"#".repeat(size - start.len()));
}

#[test]
fn bytes_once_utf16_is_utf8() {
    let text = format!("\u{feff}{}# {}", step("run: ls"), "한".repeat(limits::FILE_BYTES / 3));
    refused(&checked(text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()), "4 MiB");
}

#[test]
fn steps() {
    edge(limits::STEPS, "10000", |n| {
        file(&numbered(n - 1, "- {name: sN, description: d, run: a}\n"))
    });
}

#[test]
fn nesting() {
    edge(limits::NESTING, "16 levels", |levels| nested(levels, "run: ls"));
    let calling = |levels| nested(levels, "pipeline: callee, with: { size: 1 }");
    clean(calling(limits::NESTING - 1));
    assert_eq!(
        findings(&checked(calling(limits::NESTING))),
        ["error[sub-pipeline] cannot call `callee`: the limit is 16 levels of nesting"]
    );
}

#[test]
fn items() {
    edge(limits::ITEMS, "100000", |n| step(&format!("run: ls\nforeach: [{}]", "a,".repeat(n))));
}

#[test]
fn params_and_choices() {
    let rest = "name: sample\ndescription: d\nsteps: [{ name: a, description: d, run: ls }]";
    edge(1000, "1000", |n| format!("{rest}\nparams: {{ {} }}", numbered(n, "pN: {},")));
    edge(1000, "1000", |n| {
        format!("{rest}\nparams: {{ p: {{ choices: [{}] }} }}", numbered(n, "N,"))
    });
}

#[test]
fn names_and_commands() {
    edge(limits::NAME_BYTES, "100", |n| {
        file(&format!("- {{name: {}, description: d, run: a}}", "a".repeat(n)))
    });
    edge(limits::VARIABLE_BYTES, "100000 bytes", |n| step(&format!("run: {}", "a".repeat(n))));
}

#[test]
fn yaml_depth() {
    for depth in [limits::YAML_DEPTH + 1, 100_000] {
        refused(&checked("[".repeat(depth) + &"]".repeat(depth)), "100 YAML levels");
        refused(&checked("- ".repeat(depth)), "100 YAML levels");
    }
}

fn aliases(first: &str, levels: usize, level_of: impl Fn(&str) -> String) -> Checked {
    let levels =
        (1..=levels).map(|n| format!("x-{n}: &a{n} {}\n", level_of(&format!("*a{},", n - 1))));
    checked(format!("x-0: &a0 {first}\n{}{}", levels.collect::<String>(), step("run: ls")))
}

#[test]
fn aliases_count_as_what_they_expand_to() {
    let tenfold = |alias: &str| format!("[{}]", alias.repeat(10));
    assert!(aliases("[]", 5, tenfold).pipeline.is_some());
    refused(&aliases("[]", 30, tenfold), "aliases expanded");
    refused(&aliases(&"a".repeat(50_000), 2, tenfold), "aliases expanded");
    refused(
        &aliases("{ a: b }", 30, |alias| format!("{{ <<: {} }}", tenfold(alias))),
        "aliases expanded",
    );
    refused(&aliases("a", 200, |alias| format!("[{alias}]")), "100 YAML levels");
}

#[test]
fn called_steps_count_each_time() {
    let calling = |name: &str, body: &str| {
        let steps = numbered(100, &format!("- {{ name: sN, description: d, {body} }}\n"));
        format!("name: {name}\ndescription: d\nsteps:\n{steps}")
    };
    let caller = source("a", calling("a", "pipeline: b").as_bytes());
    refused(&check(caller, &Folder(&[("b", &calling("b", "run: ls"))])), "10000");
}

#[test]
fn a_flood_of_findings_is_cut_short() {
    let checked = checked(file(&numbered(1000, "- { name: sN, run: ls, input: nowhere }\n")));
    assert_eq!(findings(&checked).len(), 200 + 200);
}
