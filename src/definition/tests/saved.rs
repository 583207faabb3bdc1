//! Files as people and their editors save them. Each must mean what the plain one means.

use super::*;

const PLAIN: &str = "\
name: sample
description: 배포 준비 — déploiement 🚀
mode: auto
error: continue
steps:
  - name: build
    description: Build
    run: |
      make
      make check
    timeout: 90s
  - name: notes
    description: Notes
    prompt: >
      Write the notes
      for {{ steps.build.status }}.
";

fn meaning(pipeline: &Pipeline) -> String {
    let Pipeline { name, description, mode, error, params, steps, finally, .. } = pipeline;
    format!("{:#?}", (name, description, mode, error, params, steps, finally))
}

#[track_caller]
fn means_the_same(bytes: impl AsRef<[u8]>) {
    assert_ne!(bytes.as_ref(), PLAIN.as_bytes());
    assert_eq!(meaning(&clean(bytes)), meaning(&clean(PLAIN)));
}

fn utf16(text: &str, bytes_of: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes_of).collect()
}

#[test]
fn line_ends() {
    means_the_same(PLAIN.replace('\n', "\r\n"));
    means_the_same(PLAIN.replace('\n', "\r"));
    means_the_same(PLAIN.replacen('\n', "\r\n", 9));
    means_the_same(PLAIN.replacen('\n', " \t\n\n", 7));
}

#[test]
fn encodings() {
    let marked = format!("\u{feff}{}", PLAIN.replace('\n', "\r\n"));
    means_the_same(&marked);
    means_the_same(utf16(&marked, u16::to_le_bytes));
    means_the_same(utf16(&marked, u16::to_be_bytes));
}

#[test]
fn other_encodings_are_refused_at_their_line() {
    let latin1 = b"name: sample\ndescription: caf\xe9\n".to_vec();
    for (bytes, line) in [(latin1, 2), (utf16("name: sample", u16::to_le_bytes), 1)] {
        let checked = checked(bytes);
        assert_eq!(
            findings(&checked),
            ["error[encoding] this line is not UTF-8 text: save the file as UTF-8"]
        );
        assert_eq!(checked.files[0].diagnostics[0].at.line, line);
    }
}

#[test]
fn places_do_not_move_with_line_ends() {
    let marked = step("run: |\n  a\n  b\n‸conditon: c");
    finds(&marked.replace('\n', "\r\n"), &["error[unknown-key]"]);
}

#[test]
fn markers_and_comments() {
    for (before, after) in [
        ("---\n", ""),
        ("---\n", "---\n"),
        ("", "...\n"),
        ("%YAML 1.2\n---\n", "---\n# the end\n"),
        ("# yaml-language-server: $schema=pipeline.schema.json\n\n# name: old\n", ""),
        ("$schema: pipeline.schema.json\nversion: 1.10\n", ""),
    ] {
        means_the_same(format!("{before}{PLAIN}{after}"));
    }
}

#[test]
fn anchors_and_merges() {
    let shared =
        "x-slow: &slow { timeout: 90s, description: Old }\nx-other: &other { timeout: 1s }\n";
    means_the_same(format!("{shared}{}", PLAIN.replace("timeout: 90s", "<<: *slow")));
    means_the_same(format!("{shared}{}", PLAIN.replace("timeout: 90s", "<<: [*slow, *other]")));
    means_the_same(format!("x-time: &time 1m30s\n{}", PLAIN.replace("90s", "*time")));
}

#[test]
fn empty_optional_keys() {
    let empty = "    skill:\n    condition: ~\n    input: null\n    foreach:\n    env:\n    depends_on: []\n";
    means_the_same(format!("{PLAIN}{empty}params:\nfinally: []\nversion:\n"));
}

#[test]
fn any_letter_case_in_modes() {
    means_the_same(PLAIN.replace("auto", "Auto").replace("continue", "CONTINUE"));
}

#[test]
fn other_layouts() {
    means_the_same(PLAIN.replace("\n  ", "\n"));
    means_the_same(serde_json::to_vec(&yaml_serde::from_str::<Value>(PLAIN).unwrap()).unwrap());
}

#[test]
fn text_stays_as_typed() {
    for text in ["no", "on", "true", "1.10", "007", "1e3", "0x1F", "12:30", "2026-04-02", ".inf"] {
        let pipeline = clean(format!(
            "name: sample\ndescription: {text}\nparams:\n  p:\n    default: {text}\nsteps:
- name: a\n  description: d\n  run: {text}\n  foreach:\n  - {text}"
        ));
        assert_eq!(pipeline.description, text);
        assert_eq!(pipeline.params[0].default.as_deref(), Some(text));
        assert_eq!(pipeline.steps[0].command().unwrap(), text);
        let item = match &pipeline.steps[0].modifiers.foreach {
            Some(Items::List(items)) => &items[0],
            other => panic!("{other:?}"),
        };
        assert!(
            *item == Item::Text(Template::literal(text))
                || (text == "true" && *item == Item::Data(true.into()))
        );
    }
}
