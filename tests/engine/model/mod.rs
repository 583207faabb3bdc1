//! Random runs of random pipelines, each held against an oracle and against replays of its events.
//!
//! `MODEL_CASES` sets how many there are, and `MODEL_SEED` the first one's seed.

mod case;
mod copies;
mod generate;
mod ledger;
mod oracle;
mod sketch;

use std::collections::BTreeMap;

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|value| value.parse().expect(name))
}

#[test]
fn random_runs_keep_the_rules() {
    let first = setting("MODEL_SEED").unwrap_or(0);
    let cases = setting("MODEL_CASES").unwrap_or(300);
    let mut tally = BTreeMap::new();
    for seed in first..first + cases {
        case::play(seed, &mut tally);
    }
    println!("{cases} cases: {tally:#?}");
}
