//! A long loop with an agent that hangs, crashes and hits limits at random.
//!
//! `PIPELINE_ITEMS=200 PIPELINE_SEED=7 cargo test --test suite overnight` makes it longer, or another.

use crate::support::{Project, has};

const CONCURRENCY: usize = 8;

/// Each start takes the next line of its item's fate, and leaves a child behind. A success uses 100 tokens.
const AGENT: &str = r#"item=$(sed -n 's/^Do item //p')
echo start >> starts/$item
sleep 600 >/dev/null 2>&1 & echo $! > pids/$!
echo $$ > pids/$$
case $(sed -n "$(($(wc -l < starts/$item)))p" fates/$item) in
hang) exec sleep 600 ;;
crash) kill -KILL $$ ;;
limit) echo 'You have hit your usage limit'; exit 1 ;;
esac
echo $item >> done
echo '{"status":"done","usage":{"input_tokens":90,"output_tokens":10}}'"#;

fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

#[test]
fn every_item_is_done_once_within_the_budget_and_no_process_is_left() {
    let (items, seed) = (setting("PIPELINE_ITEMS", 32), setting("PIPELINE_SEED", 1));
    let project = Project::with(&format!(
        "steps:
  - {{ name: list, description: L, run: seq {items} }}
  - name: work
    description: W
    foreach: list
    concurrency: {CONCURRENCY}
    timeout: 4s
    attempts: 3
    prompt: Do item {{{{ item }}}}"
    ));
    project.install("agent", AGENT);
    project.shell("mkdir starts pids");
    let mut random = fastrand::Rng::with_seed(seed as u64);
    for item in 1..=items {
        // At most two mishaps, since a third in a row may rightly stop the run.
        let mishaps = [0, 0, 0, 1, 1, 2][random.usize(..6)];
        let fate = (0..mishaps).map(|_| ["hang\n", "crash\n", "limit\n"][random.usize(..3)]);
        project.write(format!("fates/{item}"), fate.collect::<String>());
    }
    let done =
        || Vec::from_iter(project.read("done").lines().map(|line| line.parse::<usize>().unwrap()));
    let assert_no_process_is_left = || {
        for pid in project.shell("ls pids").lines() {
            assert!(!project.is_alive(&format!("pids/{pid}")), "process {pid} is left");
        }
    };

    let half = items / 2;
    let budget = (100 * half).to_string();
    let first = project.call(&["run", "p", "--agent", "agent", "--max-tokens", &budget]).stdout;
    has(&first, "Resume with a higher --max-tokens");
    assert!((half..half + CONCURRENCY).contains(&done().len()), "{first}");
    assert_no_process_is_left();

    let second = project.ok(&["run", "p", "--resume", "--agent", "agent", "--max-tokens", "none"]);
    for sign in ["timed out", "[Waiting]"] {
        has(&[first.as_str(), &second].concat(), sign);
    }
    let mut done = done();
    done.sort();
    assert_eq!(done, Vec::from_iter(1..=items));
    assert_eq!(project.json(&["report"])["usage"]["input_tokens"], 90 * items);
    assert_no_process_is_left();
}
