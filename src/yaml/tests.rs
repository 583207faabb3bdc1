//! Our tree against `yaml_serde`, which has another parser.

use serde_json::Value as Json;

use super::*;

#[track_caller]
fn ours(source: &str) -> Json {
    let document = load(source).unwrap();
    assert!(document.errors.is_empty(), "{:?} in\n{source}", document.errors);
    document.root.to_numeric_json()
}

#[test]
fn written_yaml_reads_the_same() {
    for source in [
        "a: |\n  one\n\n   two\nb: |-\n  x\nc: |+\n  x\n\nd: >\n  folded\n  line\n\n  next\n    kept\n",
        "a: |2\n     deep\n  shallow\nb: plain\n  goes on\n\n  and on",
        r#"['it''s', "tab\t \u00e9 \U0001F680 \"", "cut \
           here", 'a # b', a#b, "", ~, null, 'null', True, "true", -3, 0.50, !!str 12]"#,
        "a:\n- b:\n  - - c\n  d:\n- {e: [f, {g: }], 'h i': \"j\"}\n? k\n: l",
        "a: &a {x: 1, y: 2}\nb: &b {y: 3, z: 4}\nc: {x: 0, <<: [*a, *b]}\nd: [*a, &a 5, *a]",
        "# top\r\n---\r\na: |\r\n  x\r\n  y\r\nb: c # note\r\n...\r\n",
    ] {
        let mut theirs: yaml_serde::Value = yaml_serde::from_str(source).unwrap();
        theirs.apply_merge().unwrap();
        assert_eq!(ours(source), serde_json::to_value(theirs).unwrap(), "{source}");
    }
}

fn random_text(rng: &mut fastrand::Rng) -> String {
    let pieces = [
        "a", "한", "🚀", " ", "\n", "\t", "\r", ": ", " #", "- ", "'", "\"", "\\", "{{", "]", ",",
        "&", "*", "!", "|", "%", "---", "null", "true", "1", ".", "\u{1b}", "\u{a0}",
    ];
    (0..rng.usize(..6)).map(|_| pieces[rng.usize(..pieces.len())]).collect()
}

fn random_value(rng: &mut fastrand::Rng, depth: usize) -> Json {
    let size = rng.usize(..4);
    match rng.usize(..if depth == 0 { 5 } else { 12 }) {
        0 => [Json::Null, true.into(), rng.i32(..).into(), 0.25.into()][size].clone(),
        1..5 => random_text(rng).into(),
        5..8 => (0..size).map(|_| random_value(rng, depth - 1)).collect(),
        _ => (0..size).map(|_| (random_text(rng), random_value(rng, depth - 1))).collect(),
    }
}

#[test]
fn what_yaml_serde_writes_reads_back() {
    for seed in 0..3000 {
        let value = random_value(&mut fastrand::Rng::with_seed(seed), 3);
        for source in [yaml_serde::to_string(&value).unwrap(), value.to_string()] {
            assert_eq!(ours(&source), value, "seed {seed}:\n{source}");
        }
    }
}

#[test]
fn positions_count_characters() {
    let root = load("a: 1\n한글: [x, '값 🚀']\n").unwrap().root;
    let entry = root.entry("한글").unwrap();
    assert_eq!(entry.at, Position { line: 2, column: 1, width: 2 });
    assert_eq!(entry.value.list().unwrap()[1].at, Position { line: 2, column: 9, width: 5 });
}

#[test]
fn an_alias_inside_its_anchor_is_refused() {
    assert_eq!(load("a: &a [*a]").unwrap_err().code, "syntax");
}
