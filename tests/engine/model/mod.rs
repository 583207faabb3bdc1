//! Random runs of random pipelines, each held against an oracle and against replays of its events.
//!
//! `MODEL_CASES` sets how many there are, and `MODEL_SEED` the first one's seed.
//! It stops at the first that fails, or after `MODEL_FAILURES` of them.

mod case;
mod copies;
mod generate;
mod ledger;
mod oracle;
mod sketch;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|value| value.parse().expect(name))
}

#[test]
fn random_runs_keep_the_rules() {
    let first = setting("MODEL_SEED").unwrap_or(0);
    let cases = setting("MODEL_CASES").unwrap_or(300);
    let mut tally = BTreeMap::new();
    let mut broken = Vec::new();
    for seed in first..first + cases {
        if catch_unwind(AssertUnwindSafe(|| case::play(seed, &mut tally))).is_err() {
            broken.push(seed);
        }
        if broken.len() as u64 >= setting("MODEL_FAILURES").unwrap_or(1) {
            break;
        }
    }
    println!("{cases} cases: {tally:#?}");
    assert_eq!(broken, [0; 0], "the seeds that break a rule");
}
