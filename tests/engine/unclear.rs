//! Nothing unclear is read as success, as an empty list, or as a reason to go on.

use pipeline_helper::engine::{Grant, Resumption, Standing, State, TakeUp};
use serde_json::{Value, json};

use crate::support::take_up;
use crate::support::{Run, assert_has, done};

const FED: &str = "steps: [{name: a, prompt: p}, {name: l, foreach: a, prompt: p}]";

/// The items that a command's output gives, or the loop's error.
fn items_of(printed: &str) -> Result<Value, String> {
    let mut run =
        Run::start("steps: [{name: a, run: x}, {name: l, foreach: a, concurrency: 9, prompt: p}]");
    if let Standing::Failed(error) = run.gives("a", printed).standing("l") {
        return Err(error);
    }
    let tickets = run.state.tickets.values();
    Ok(tickets.map(|ticket| run.view().item(&ticket.at).unwrap()).collect())
}

#[test]
fn an_answer_with_no_list_is_refused_and_an_empty_list_is_not() {
    let mut run = Run::start(FED);
    run.gives("a", "I found x and y").is_at("items l");
    for words in ["x and y", "", "{\"files\": [\"x\"]}", "null"] {
        assert_has(&run.refusal("l", &done(words)), "list");
    }
    assert_eq!(run.gives("l", "[]").is_at("completed").reason("l"), "No items");
}

#[test]
fn an_agent_of_the_helpers_that_gives_no_list_is_asked_again_and_then_fails() {
    let mut run = Run::start_with(FED, Grant::Alone, |_| {});
    run.gives("a", "x and y").gives("l", "x and y").is_at("items l");
    assert_has(&run.action("l").refusal.unwrap(), "no list");
    assert_has(&run.gives("l", "x").gives("l", "y").is_at("halted").error("l"), "no list");
}

#[test]
fn json_that_is_not_one_array_is_not_looped_over_by_line() {
    for printed in [
        "{\n  \"name\": \"x\"\n}\n",
        "{\"files\": [\"x\", \"y\"]}\n",
        "[\n  \"x\",\n  \"y\"\n",
        "[\"x\"]\n[\"y\"]\n",
        "[\"x\"]\nwarning: more\n",
        "null\n",
    ] {
        assert!(items_of(printed).is_err_and(|why| why.starts_with("foreach: ")), "{printed}");
    }
    assert_eq!(items_of("{\"n\":1}\n{\"n\":2}\n"), Ok(json!(["{\"n\":1}", "{\"n\":2}"])));
    assert_eq!(items_of("[id].tsx\n[slug].tsx\n"), Ok(json!(["[id].tsx", "[slug].tsx"])));
}

#[test]
fn names_that_end_in_nul_are_taken_as_they_are() {
    assert_eq!(
        items_of("a b\0two\nlines\0\"q\\n\"\0"),
        Ok(json!(["a b", "two\nlines", "\"q\\n\""]))
    );
    assert_eq!(items_of("only\0\n"), Ok(json!(["only"])));
}

#[test]
fn names_that_git_has_quoted_are_the_names_themselves() {
    let printed = [r#""caf\303\251.md""#, r#""a\tb\"c\\d""#, r#""plain""#, r#""no\qescape""#];
    let names = json!(["café.md", "a\tb\"c\\d", "\"plain\"", "\"no\\qescape\""]);
    assert_eq!(items_of(&printed.join("\n")), Ok(names));
    assert_has(&items_of(r#""caf\351.md""#).unwrap_err(), "not UTF-8");
}

/// `b` has these keys, and `c` depends on it.
fn after_a_failure(keys: &str) -> Run {
    let mut run = Run::start(&format!(
        "
        error: continue
        steps:
          - {{name: a, run: x}}
          - {{name: b, {keys}}}
          - {{name: c, depends_on: b, prompt: p}}"
    ));
    run.fail("a");
    run
}

#[test]
fn any_skip_that_a_failure_caused_is_carried_forward_until_a_retry() {
    for (keys, first) in [
        ("prompt: p, depends_on: a", "b"),
        ("prompt: p, when: steps.a.status == 'completed'", "b"),
        ("prompt: p, foreach: a", "b[1]"),
        ("prompt: p, foreach: '{{ steps.a.output }}'", "b[1]"),
        ("steps: [{name: in, prompt: p, depends_on: a}]", "b/in"),
        ("foreach: [x], steps: [{name: in, prompt: p, depends_on: a}]", "b[1]/in"),
    ] {
        let mut run = after_a_failure(keys);
        assert_has(&run.is_at("completed-with-failures").reason("c"), "Depends on b");
        run.retry().done("a").done(first).done("c").is_at("completed");
    }
    after_a_failure("prompt: p, condition: c").skip("b").is_at("completed-with-failures");
}

#[test]
fn a_skip_that_no_failure_caused_holds_nothing_back() {
    after_a_failure("prompt: p, when: 1 == 2").is_at("c");
    after_a_failure("prompt: p, confirm: true").skip("b").is_at("c");
}

const FIX_EACH: &str = "
    steps:
      - name: l
        foreach: [x, y]
        error: continue
        steps: [{name: fix, prompt: p}, {name: commit, run: x}]
      - {name: publish, depends_on: l, run: x}
      - {name: tell, prompt: p}";

#[test]
fn a_failed_items_later_steps_do_not_run_and_a_retry_redoes_it_after_the_end() {
    let mut run = Run::start(FIX_EACH);
    run.fail("l[1]/fix").is_at("l[2]/fix").done("l[2]/fix").done("l[2]/commit");
    assert_eq!(
        run.done("tell").is_at("completed").view().item_count(&"l".into()).unwrap().failed,
        1
    );
    run.retry().done("l[1]/fix").done("l[1]/commit").done("publish").is_at("completed");
    assert!(run.resume(Resumption::Retry).is_err());
}

#[test]
fn a_retry_leaves_alone_the_items_of_a_loop_that_an_edit_took_away() {
    let file = |keys| {
        format!(
            "error: continue\nsteps: [{{name: l, error: continue, prompt: p{keys}}}, {{name: b, run: x}}]"
        )
    };
    let mut run = Run::start(&file(", foreach: [x]"));
    run.fail("l[1]").fail("b").retry_edited(&file("")).is_at("run b");
}

#[test]
fn from_takes_a_step_inside_a_finished_item() {
    let mut run = Run::start(FIX_EACH);
    let mut whole = State::default();
    whole.keeps_items = true;
    for at in ["l[1]/fix", "l[1]/commit", "l[2]/fix", "l[2]/commit", "publish"] {
        run.events.iter().for_each(|event| whole.apply(event, 0));
        run.done(at);
    }
    let resumed = run.change(|engine| {
        engine.resume(&TakeUp {
            whole: Some(&whole),
            ..take_up(Resumption::From("l[1]/commit".into()))
        })
    });
    resumed.unwrap().gives("l[1]/commit", "again").is_at("run publish");
    assert_eq!(run.output("l"), json!(["again", "l[2]/commit"]));
}
