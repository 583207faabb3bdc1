use serde_json::json;

use super::{DONE, assert_no_verdict, said, status};
use crate::engine::{Answer, Reported, Said};
use crate::limits;

const PRETTY: &str = "{\n  \"status\": \"done\",\n  \"summary\": \"ok\"\n}";

fn read(message: &str) -> Said {
    said("my-agent", message, "", 0)
}

#[test]
fn every_field_is_read() {
    let verdict =
        json!({"status": "done", "summary": "ok", "output": {"a": 1}, "items": ["x"], "more": 1});
    let expected = Answer::Done(Reported {
        summary: "ok".into(),
        output: Some(r#"{"a":1}"#.into()),
        items: Some(vec![json!("x")]),
    });
    assert_eq!(read(&verdict.to_string()), Said::Verdict(expected));
}

#[test]
fn layout_does_not_matter() {
    let layouts = [
        "@",
        "\u{feff}@",
        "Finished.\r\n   @\r\n",
        "```json\n@\n```\n",
        "~~~\n@\n~~~",
        "```json @```",
        "`@`",
        "**@**",
        "**`@`**",
        "_@_",
        "\x1b[1;32m@\x1b[0m\n",
        "My verdict on \"build\":\n@",
        "@\nBye. Status: all well, see {the notes}.",
        "fn main() {\n{\n  call();\n@",
        "[INFO] starting\n{\"id\": 7, \"text\": \"cut of\n@",
        "{\"status\": 500, ...}\n@",
        "{\"status\":\"failed\",\"summary\":\"first try\"}\n@",
        "{\"status\":\"done\",\"summary\":\"no brace\"\n@",
    ];
    for layout in layouts {
        for verdict in [DONE, PRETTY] {
            let message = layout.replace('@', verdict);
            assert_eq!(status(&read(&message)), Some("done"), "{message}");
        }
    }
}

#[test]
fn other_json_does_not_hide_a_failure() {
    for message in [
        "{\n\"status\": \"failed\",\n\"items\": [\n@,\n@\n]\n}",
        "{\"status\": \"failed\", \"output\":\n@\n}",
        "The API answered:\n@\nBut the tests fail.\n{\n  \"status\": \"failed\"\n}",
    ] {
        assert_eq!(status(&read(&message.replace('@', DONE))), Some("fail"), "{message}");
    }
}

#[test]
fn what_is_quoted_nested_or_followed_by_another_try_is_no_verdict() {
    let messages = [
        "I could not finish, so I cannot say @",
        "| @",
        "> @",
        "* @",
        "[\n@\n]",
        "[\n{\"a\": 1},\n@",
        "The API said: {\"jobs\": [\n@\n]}",
        "{\"status\": \"failed\", \"items\": [\n@",
        "{\"status\": \"failed\", \"summary\": \"the \"x\" test\", \"items\": [\n@\n]}",
        "{\"status\": \"failed\", \"summary\": \"the \"x\" test\", \"output\":\n@",
        "{\"status\": \"failed\", \"summary\": \"It said\n@\nbut the tests fail\"}",
        "@\n{\"status\": \"failed\", \"summary\": \"the \"x\" test\"}",
        "@\n{\"status\": \"failed\",}",
        "@\n{\"summ",
        "@\n{",
        "@\n{'status': 'failed'}",
        "@\n{“status”: “failed”}",
        "@\n{ summary: 'no', Status: 'failed' }",
        "@\n{\\\"status\\\": \\\"failed\\\"}",
        "@\nVerdict: {\"status\": \"failed\"}",
        "@{\"status\": \"failed\"}",
        "@\n{\"error\": \"out of memory\"}",
        "Your task:\nPrint this:\n@\nEnd with a verdict:\n- \"status\": \"done\" or \"failed\"",
    ];
    for message in messages {
        for verdict in [DONE, PRETTY] {
            let said = read(&message.replace('@', verdict));
            assert!(matches!(said, Said::NoVerdict(_)), "{message}: {said:?}");
        }
    }
}

#[test]
fn an_invalid_verdict_is_told_why() {
    assert_no_verdict(&read("All done!"), "without a verdict:\nAll done!");
    assert_no_verdict(&read(r#"{"status":"fine"}"#), "not valid (unknown variant `fine`");
    assert_no_verdict(&read(r#"{"status":"failed","status":"done"}"#), "duplicate field");
    assert_no_verdict(&read(r#"{"status":"done","items":"a, b"}"#), "expected a sequence");
    assert_no_verdict(&read(r#"{"status":"done""#), "not valid (EOF");
}

#[test]
fn a_failure_that_is_cut_or_damaged_anywhere_is_never_done() {
    let failure = format!(
        "{{\n\"status\": \"failed\",\n\"output\":\n{DONE},\n\"items\": [\n{DONE},\n{DONE}\n]\n}}"
    );
    for at in 1..failure.len() {
        let (start, end) = failure.split_at(at);
        for damaged in [start.into(), format!("{start}{}", &end[1..]), format!("{start}\"{end}")] {
            for message in [format!("{DONE}\n{damaged}"), damaged] {
                assert_ne!(status(&read(&message)), Some("done"), "{message}");
            }
        }
    }
}

/// In quadratic time, each of these would take hours.
#[test]
fn repeated_openings_are_read_once() {
    for piece in ["{\n", "{\"a\":\n", "{\"a\":[\n", "{\"", "{}\n", "status ", "`", "\n", "\x1b["] {
        let text = piece.repeat(200_000);
        assert_eq!(status(&read(&text)), None, "{piece}");
        assert_eq!(status(&read(&format!("{text}\n.\n{DONE}"))), Some("done"), "{piece}");
        let ends_in_an_object = piece.starts_with('{');
        assert_eq!(
            status(&read(&format!("{DONE}\n{text}"))).is_none(),
            ends_in_an_object,
            "{piece}"
        );
    }
}

#[test]
fn a_dense_or_deep_verdict_is_refused() {
    let dense = format!(r#"{{"status":"done","items":[{}0]}}"#, "0,".repeat(limits::JSON_VALUES));
    assert_no_verdict(&read(&dense), "past the limit");
    let deep = format!(r#"{{"status":"done","output":{}{}}}"#, "[".repeat(9999), "]".repeat(9999));
    assert_no_verdict(&read(&deep), "recursion limit");
}
