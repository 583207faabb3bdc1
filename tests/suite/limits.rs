//! Each limit is named in its refusal, and what is just inside it works, in 1 GB of memory.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{HELPER, Project, Reply, has, next, pipeline};

const MIB: usize = 1 << 20;

/// Calls the helper with its address space capped, where the system allows that.
fn capped(project: &Project, args: &[&str], stdin: &str) -> Reply {
    project.write("../stdin", stdin);
    let script = "ulimit -v 1000000 2>/dev/null; exec \"$0\" \"$@\" <../stdin";
    let mut shell = project.program("sh");
    Reply::of(shell.args(["-c", script, HELPER]).args(args).stdin(Stdio::null()).spawn().unwrap())
}

fn start(project: &Project) -> Reply {
    capped(project, &["--exec", "start", "p"], "")
}

/// Starts the pipeline, and answers its first step with this output.
fn answer(project: &Project, output: &str) -> Reply {
    let reply = start(project).accepted();
    capped(project, &["done", next(&reply), "ok", "--output", "-"], output)
}

#[track_caller]
fn refused(reply: &Reply, cause: &str) {
    assert_eq!(reply.status, Some(1), "{reply:#?}");
    has(&format!("{}{}", reply.stdout, reply.stderr), cause);
}

#[track_caller]
fn edge(most: usize, cause: &str, body_of: impl Fn(usize) -> String) {
    has(&start(&Project::with(&body_of(most))).accepted(), "STATE waiting");
    let project = Project::with(&body_of(most + 1));
    refused(&start(&project), cause);
    assert!(!project.root.join(".pipeline").exists());
}

/// `text`, once for each number below `count`, with that number for `N` and the next for `M`.
fn numbered(count: usize, text: &str) -> String {
    (0..count)
        .map(|n| text.replace('N', &n.to_string()).replace('M', &(n + 1).to_string()))
        .collect()
}

fn step(lines: &str) -> String {
    format!("steps:\n- name: a\n  description: d\n  prompt: Work\n  {lines}\n")
}

fn with_schema(schema: &Value) -> Project {
    Project::with(&step(&format!("output: {schema}")))
}

/// `p` calls `f1` `width` times, which calls `f2` as often, and so on.
fn calls(levels: usize, width: usize) -> Project {
    let project = Project::empty();
    for level in 0..levels {
        let name = if level == 0 { "p".into() } else { format!("f{level}") };
        let call = format!("- {{ name: sN, description: d, pipeline: f{} }}\n", level + 1);
        let body = format!("steps:\n{}", numbered(width, &call));
        project.write(format!("workflows/{name}.yaml"), pipeline(&name, &body));
    }
    project.write(format!("workflows/f{levels}.yaml"), pipeline(&format!("f{levels}"), &step("")));
    project
}

#[test]
fn a_file_of_4_mib() {
    let rest = pipeline("p", &step("")).len();
    edge(4 * MIB, "limit of 4 MiB", |size| step("") + &"#".repeat(size - rest));
    refused(&capped(&Project::empty(), &["add", "-"], &"#".repeat(5 * MIB)), "limit of 4 MiB");
}

#[test]
fn steps_and_nesting() {
    edge(10_000, "limit of 10000", |count| {
        format!("steps:\n{}", numbered(count, "- { name: sN, description: d, prompt: p }\n"))
    });
    edge(16, "limit of 16 levels", |levels| {
        let groups = numbered(levels - 1, "{ name: gN, description: d, steps: [");
        format!(
            "steps: [{groups}{{ name: a, description: d, prompt: p }}{}]",
            "]}".repeat(levels - 1)
        )
    });
}

#[test]
fn alias_bombs() {
    for (first, cause) in [("[]".into(), "1000000 keys and values"), ("a".repeat(MIB), "4 MiB")] {
        let levels = numbered(30, &format!("x-M: &aM [{}]\n", "*aN,".repeat(10)));
        let project = Project::with(&format!("x-0: &a0 {first}\n{levels}{}", step("")));
        refused(&start(&project), cause);
        has(&capped(&project, &["list"], "").accepted(), "skipped");
    }
}

#[test]
fn calls_that_fan_out_or_go_deep() {
    has(&start(&calls(2, 70)).accepted(), "STATE waiting");
    refused(&start(&calls(15, 300)), "limit of 10000");
    has(&start(&calls(15, 1)).accepted(), "STATE waiting");
    refused(&start(&calls(100, 1)), "16 levels");
}

#[test]
fn called_files_are_weighed_together() {
    let text = format!("x-0: &a {}\nx-1: [{}]", "a".repeat(1000), "*a,".repeat(4000));
    let values = format!("x-0: &a [{}]\nx-1: [{}]", "a,".repeat(1000), "*a,".repeat(240));
    for ballast in [text, values] {
        let calling = |count| {
            let calls = numbered(count, "- { name: sN, description: d, pipeline: fN }\n");
            let project = Project::with(&format!("steps:\n{calls}"));
            for name in (0..count).map(|n| format!("f{n}")) {
                let file = pipeline(&name, &format!("{}{ballast}", step("")));
                project.write(format!("workflows/{name}.yaml"), file);
            }
            start(&project)
        };
        has(&calling(4).accepted(), "STATE waiting");
        refused(&calling(5), "together, the files are past the limit");
    }
}

#[test]
fn expressions() {
    edge(32, "limit of 32 levels", |levels| {
        step(&format!("when: {}true{}", "(".repeat(levels - 1), ")".repeat(levels - 1)))
    });
    edge(1000, "limit of 1000", |n| step(&format!("when: run in [{}run]", "run,".repeat(n - 2))));
    edge(1000, "limit of 1000", |n| step(&format!("condition: a{}", "{{ run }}".repeat(n))));
}

#[test]
fn items() {
    edge(100_000, "limit of 100000", |n| step(&format!("foreach: [{}]", "a,".repeat(n))));
    let each = "- { name: b, description: d, prompt: p, foreach: a }";
    for (count, expected) in [(100_000, "STATE waiting"), (100_001, "limit of 100000")] {
        let printing = format!("steps:\n- {{ name: a, description: d, run: seq {count} }}\n{each}");
        has(&start(&Project::with(&printing)).accepted(), expected);
        let reported = json!(vec![1; count]).to_string();
        has(&answer(&Project::with(&(step("") + each)), &reported).accepted(), expected);
    }
}

#[test]
fn an_output_of_64_mib() {
    let output = "x".repeat(64 * MIB + 1);
    refused(&answer(&Project::with(&step("")), &output), "limit of 64 MiB");
    has(&answer(&Project::with(&step("")), &output[1..]).accepted(), "STATE completed");
}

#[test]
fn json_with_too_many_values() {
    let array = json!({"type": "array"});
    let ones = |count: usize| format!("[{}1]", "1,".repeat(count - 2));
    has(&answer(&with_schema(&array), &ones(2_000_000)).accepted(), "STATE completed");
    refused(&answer(&with_schema(&array), &ones(2_000_001)), "limit of 2000000");
    let commas = json!(["\"", ",".repeat(2_000_001)]).to_string();
    has(&answer(&with_schema(&array), &commas).accepted(), "STATE completed");
}

#[test]
fn a_schema_with_too_many_values() {
    edge(10_000, "limit of 10000", |n| {
        step(&format!("output: {{ enum: [{}] }}", numbered(n - 3, "N,")))
    });
}

#[test]
fn references_that_multiply() {
    for (keyword, reason) in [("anyOf", "none of the forms"), ("allOf", "not of type \"string\"")] {
        let mut schema = json!({"$ref": "#/$defs/0", "$defs": {"40": {"type": "string"}}});
        for level in 0..40 {
            let below = format!("#/$defs/{}", level + 1);
            schema["$defs"][level.to_string()] = json!({keyword: [{"$ref": below, "minLength": 1}, {"$ref": below, "maxLength": 9}]});
        }
        has(&answer(&with_schema(&schema), "\"a\"").accepted(), "STATE completed");
        refused(&answer(&with_schema(&schema), "1"), reason);
    }
}

#[test]
fn a_recursive_schema_on_a_deep_output() {
    let list = |most| json!({"type": "array", "maxItems": most, "items": {"$ref": "#"}});
    let schema = json!({"anyOf": [list(1), list(2)]});
    let nested = |levels, core| format!("{}{core}{}", "[".repeat(levels), "]".repeat(levels));
    has(&answer(&with_schema(&schema), &nested(60, "")).accepted(), "STATE completed");
    refused(&answer(&with_schema(&schema), &nested(60, "1")), "none of the forms");
    refused(&answer(&with_schema(&list(1)), &nested(3, "1")), "at /0/0/0: 1 is not of type");
    refused(&answer(&with_schema(&schema), &nested(100_000, "")), "recursion limit");
}

#[test]
fn slow_patterns() {
    let matching = |pattern| with_schema(&json!({"type": "string", "pattern": pattern}));
    refused(&answer(&matching("^(a+)+$"), &("a".repeat(5000) + "!")), "does not fit");
    refused(&answer(&matching(r"^(a*)*\1(?=b)"), &"a".repeat(50)), "limit for backtracking");
    refused(&start(&matching("((a{1000}){1000}){1000}")), "repeat counts");
    has(&answer(&matching("^.{1,1000}$"), "한 줄").accepted(), "STATE completed");
}
