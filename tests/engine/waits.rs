//! Waiting out an agent's rate limit.

use pipeline_helper::engine::{Grant, Said, Usage};

use crate::support::{Run, assert_has};

/// The seconds before each start of an agent that is always over its limit, until the run halts.
fn delays(grant: Grant) -> Vec<u64> {
    let yaml = "error: continue\nsteps: [{ name: a, prompt: A, agent: codex }]";
    let (mut run, mut seconds) = (Run::start_with(yaml, grant, |_| {}), Vec::new());
    while run.state.halts.is_empty() {
        assert!(seconds.len() < 100, "it never gives up");
        seconds.push(run.job("a").delay_ms / 1000);
        run.says("a", Said::Limited("Slow down".into()), Usage::default());
    }
    assert_has(&run.state.halts[0].error, "Slow down");
    assert_eq!(run.retry().job("a").delay_ms, 0);
    seconds
}

#[test]
fn a_conversation_waits_about_a_minute() {
    assert_eq!(delays(Grant::Everything), [0, 1, 2, 4, 8, 16, 32]);
}

#[test]
fn a_run_alone_waits_about_six_hours_and_at_most_ten_minutes_at_a_time() {
    let seconds = delays(Grant::Alone);
    assert_eq!(seconds.iter().max(), Some(&600));
    assert!((6 * 3600 - 600..=6 * 3600).contains(&seconds.iter().sum::<u64>()));
}
