//! `--retry`, `--skip`, `--from` and `--abort`.

use pipeline_helper::engine::{Owner, Resumption, Standing, TakeUp};

use crate::support::{Run, assert_has};

const THREE: &str = "steps: [{name: a, prompt: p}, {name: b, prompt: p}, {name: c, prompt: p}]";

const GOING_ON: &str = "
    error: continue
    steps:
      - {name: early, prompt: p, condition: c}
      - {name: a, prompt: p}
      - {name: b, prompt: p, depends_on: a}
      - {name: c, prompt: p, when: steps.a.status == 'completed'}
      - {name: d, prompt: p}
    finally: [{name: tidy, prompt: p}]";

fn ended_with_failures() -> Run {
    let mut run = Run::start(GOING_ON);
    run.skip("early").fail("a").done("d").done("tidy").is_at("completed-with-failures");
    run
}

fn refusal(run: &mut Run, how: Resumption) -> String {
    run.resume(how).err().expect("the resume was accepted").to_string()
}

#[test]
fn no_number_of_resumes_redoes_a_finished_step() {
    let mut run = Run::start(THREE);
    run.done("a");
    for _ in 0..3 {
        run.fail("b").retry().is_at("b").retry().is_at("b");
    }
    run.done("b").fail("c").retry().is_at("c");
}

#[test]
fn a_skip_passes_the_failed_step_and_keeps_its_error() {
    let mut run = Run::start(THREE);
    run.fail("a").resume_skipping().is_at("b");
    assert_eq!(run.reason("a"), "The user chose Skip after it failed");
    assert_eq!(run.state.nodes["a"].detail.as_deref(), Some("it broke"));
    run.done("b").done("c").is_at("completed");
}

#[test]
fn a_skip_that_is_sent_twice_does_not_take_the_next_step() {
    let mut run = Run::start(THREE);
    run.fail("a").resume_skipping();
    assert_has(&refusal(&mut run, Resumption::Skip), "just resumed");
    run.pause("b").resume_skipping().is_at("c");
}

#[test]
fn another_conversation_takes_a_run_over_at_its_open_step() {
    let owner = Owner { ppid: 7, ..Owner::default() };
    let mut run = Run::start(THREE);
    run.done("a")
        .change(|engine| engine.resume(&TakeUp { owner: owner.clone(), ..TakeUp::default() }))
        .unwrap();
    assert_eq!(run.is_at("b").state.start.owner, owner);
}

#[test]
fn a_retry_redoes_the_failures_what_they_made_skip_and_the_cleanup() {
    let mut run = ended_with_failures();
    run.retry().done("a").done("b").done("c").is_at("tidy").done("tidy").is_at("completed");
}

#[test]
fn a_skip_that_leads_to_no_work_needs_no_second_cleanup() {
    let mut run = Run::start(&GOING_ON.replace("depends_on: a", "when: 1 == 2"));
    run.skip("early").fail("a").done("d").done("tidy").resume_skipping().is_at("completed");
}

#[test]
fn a_skip_releases_what_depended_on_the_failure() {
    ended_with_failures().resume_skipping().is_at("b").done("b").is_at("tidy");
}

#[test]
fn an_expected_failure_is_not_retried() {
    let mut run = Run::start(
        "error: continue\nsteps: [{name: a, prompt: p, error: continue}, {name: b, prompt: p}]",
    );
    run.fail("a").fail("b").retry().is_at("b");
}

#[test]
fn from_redoes_a_step_and_all_that_follows_with_its_new_output() {
    let mut run = Run::start(
        "
        steps:
          - {name: g, steps: [{name: a, prompt: p}, {name: b, prompt: p}]}
          - {name: c, foreach: g, prompt: '{{ item }}'}
        finally: [{name: tidy, prompt: p}]",
    );
    run.done("g/a").gives("g/b", "[1]").done("c[1]").done("tidy").is_at("completed");
    assert_eq!(run.resume_from("b").is_at("g/b").gives("g/b", "[2]").action("c[1]").text, "2");
    run.done("c[1]").is_at("tidy");
}

#[test]
fn from_leaves_parallel_siblings_alone() {
    let mut run =
        Run::start("steps: [{name: g, parallel: [{name: a, prompt: p}, {name: b, prompt: p}]}]");
    run.done("g/a").done("g/b").resume_from("a").is_at("g/a").done("g/a").is_at("completed");
}

#[test]
fn from_must_name_a_step_that_the_run_has_reached() {
    let mut run = Run::start(
        "steps: [{name: l, foreach: [x], steps: [{name: inner, prompt: p}]}, {name: later, prompt: p}]",
    );
    for (step, why) in
        [("latter", "later"), ("later", "has not reached"), ("inner", "inside a `foreach`")]
    {
        assert_has(&refusal(&mut run, Resumption::From(step.into())), why);
    }
}

#[test]
fn a_run_that_is_over_is_not_retried() {
    assert_has(&refusal(Run::start(THREE).abort(), Resumption::Retry), "is over (cancelled)");
    let mut run = Run::start(THREE);
    assert_has(
        &refusal(run.done("a").done("b").done("c"), Resumption::Retry),
        "is over (completed)",
    );
}

#[test]
fn a_run_known_only_from_a_state_file_goes_on_without_its_outputs() {
    let mut run =
        Run::start("steps: [{name: a, run: x}, {name: b, prompt: p}, {name: c, run: y, input: a}]");
    (run.state.nodes, run.state.tickets, run.jobs) = Default::default();
    let results = [
        ("a".into(), Standing::Completed("ok".into())),
        ("b".into(), Standing::Failed("no".into())),
    ];
    run.act(|engine| engine.adopt(&results, &Default::default())).is_at("halted").retry().done("b");
    assert_has(&run.error("c"), "was lost");
}
