//! `condition`, `when`, `otherwise`, `depends_on`, the two modes and `confirm`.

use pipeline_helper::definition::Mode;
use pipeline_helper::engine::{Answer, Grant, Standing};

use crate::support::{Run, assert_has};

const CONFIRMING: &str = "
    mode: confirm
    steps: [{name: a, prompt: p}, {name: b, prompt: p}, {name: c, run: x}]";

#[test]
fn a_condition_rides_with_agent_work() {
    let mut run =
        Run::start("steps: [{name: a, prompt: p, condition: it rains}, {name: b, prompt: p}]");
    assert_eq!(run.is_at("a").action("a").condition.unwrap(), "it rains");
    assert_eq!(run.skip("a").is_at("b").reason("a"), "Condition not met: \"it rains\"");
    assert_eq!(run.state.nodes["a"].detail.as_deref(), Some("no need"));
}

#[test]
fn when_is_decided_before_the_agent_hears_of_a_condition() {
    let mut run = Run::start("steps: [{name: a, prompt: p, when: 1 == 2, condition: c}]");
    assert_eq!(run.is_at("completed").reason("a"), "Condition not met: 1 == 2");
}

#[test]
fn a_when_that_makes_no_sense_fails_the_step_at_once() {
    for when in ["steps.a.output > 1", "steps.a.output"] {
        let mut run = Run::start(&format!(
            "steps: [{{name: a, prompt: p}}, {{name: b, prompt: p, attempts: 3, when: {when}}}]"
        ));
        assert_has(&run.done("a").is_at("halted").error("b"), "when: ");
    }
}

#[test]
fn a_stop_ends_the_run_as_a_success_from_any_depth() {
    let mut run = Run::start(
        "
        steps:
          - name: g
            verify: never
            steps: [{name: a, prompt: p, condition: c, otherwise: stop}, {name: b, prompt: p}]
          - {name: c, prompt: p}
        finally: [{name: tidy, prompt: p}]",
    );
    run.skip("g/a").is_at("tidy").done("tidy").is_at("completed");
    assert_eq!((run.standing("g/b"), run.standing("c")), (Standing::Pending, Standing::Pending));
}

#[test]
fn a_stop_in_an_item_leaves_the_other_items() {
    let mut run = Run::start(
        "
        steps:
          - name: l
            foreach: [x, y, z]
            steps: [{name: a, prompt: p, when: item != 'y', otherwise: stop}]
          - {name: b, prompt: p}",
    );
    run.done("l[1]/a").is_at("completed");
}

#[test]
fn a_stop_does_not_hide_an_earlier_failure() {
    let mut run = Run::start(
        "
        error: continue
        steps: [{name: a, prompt: p}, {name: b, prompt: p, when: 1 == 2, otherwise: stop}]",
    );
    run.fail("a").is_at("completed-with-failures");
}

#[test]
fn the_users_skip_is_not_a_false_condition() {
    let yaml = "
        mode: confirm
        steps: [{name: a, prompt: p, condition: c, otherwise: stop}, {name: b, prompt: p}]";
    Run::start(yaml).answer("a", &Answer::Skip { reason: "no".into(), by_user: true }).is_at("b");
    Run::start(yaml).skip("a").is_at("completed");
}

#[test]
fn a_failed_dependency_skips_all_that_hangs_on_it() {
    let mut run = Run::start(
        "
        error: continue
        steps:
          - {name: a, prompt: p}
          - {name: b, prompt: p, depends_on: a}
          - {name: c, prompt: p, depends_on: [b]}
          - {name: d, prompt: p}",
    );
    assert_eq!(run.fail("a").is_at("d").reason("b"), "Depends on a, which failed");
    assert_eq!(run.reason("c"), "Depends on b, which was skipped");
}

#[test]
fn a_dependency_that_its_own_guard_skipped_blocks_nothing() {
    Run::start("steps: [{name: a, prompt: p, when: 1 == 2}, {name: b, prompt: p, depends_on: a}]")
        .is_at("b");
}

#[test]
fn a_dependency_that_never_ran_shares_the_fate_of_its_group() {
    let mut run = Run::start(
        "
        error: continue
        steps:
          - {name: test, prompt: p}
          - {name: g, depends_on: test, steps: [{name: build, prompt: p}]}
          - {name: ship, prompt: p, depends_on: build}",
    );
    run.fail("test").is_at("completed-with-failures");
    assert_eq!(run.reason("ship"), "Depends on build, whose group was skipped");
}

#[test]
fn confirm_mode_asks_with_agent_work_and_before_a_command() {
    let mut run = Run::start(CONFIRMING);
    assert!(run.action("a").asks);
    run.done("a").skip("b").is_at("gate c").go("c").is_at("run c");
    assert_eq!(run.reason("b"), "no need");
}

#[test]
fn the_mode_given_at_the_start_overrides_the_files() {
    let asks = |yaml, mode| {
        Run::start_with(yaml, Grant::Everything, |start| start.mode = Some(mode)).action("a").asks
    };
    assert!(!asks(CONFIRMING, Mode::Auto));
    assert!(asks("steps: [{name: a, prompt: p}]", Mode::Confirm));
}

#[test]
fn auto_on_an_answer_lasts_until_the_run_halts() {
    let mut run = Run::start(CONFIRMING);
    assert!(!run.act(|engine| engine.waive()).done("a").action("b").asks);
    assert!(run.fail("b").retry().action("b").asks);
}

#[test]
fn abort_at_a_question_halts_a_run_that_can_be_resumed() {
    let mut run = Run::start(CONFIRMING);
    assert_eq!(run.done("a").pause("b").is_at("halted").standing("b"), Standing::Paused);
    run.retry().is_at("b");
}

#[test]
fn an_approval_withholds_the_work_and_is_never_waived() {
    let mut run = Run::start(
        "steps: [{name: a, prompt: p}, {name: b, description: d, prompt: secret, confirm: true}]",
    );
    run.act(|engine| engine.waive()).done("a").is_at("gate b");
    assert_eq!(run.action("b").text, "d");
    assert_has(&run.refusal("b", &Answer::Go), "--exec go");
    assert_eq!(run.go("b").action("b").text, "secret");
}

#[test]
fn an_approval_covers_one_execution() {
    let mut run = Run::start("steps: [{name: a, run: x, confirm: true, attempts: 2}]");
    run.go("a").fail("a").is_at("gate a").go("a").fail("a").is_at("halted");
    run.retry().is_at("gate a");
}

#[test]
fn a_groups_approval_is_asked_again_after_a_resume() {
    let mut run = Run::start(
        "steps: [{name: g, confirm: true, steps: [{name: a, run: x}, {name: b, run: y}]}]",
    );
    run.go("g").done("g/a").fail("g/b").retry().is_at("gate g").go("g").is_at("run g/b");
}
