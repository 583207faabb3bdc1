//! A late answer costs what an early one does. Cost is counted in bytes allocated, which no load
//! on the machine can change.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::time::Instant;

use pipeline_helper::limits;

use crate::support::Run;

struct Counting;

thread_local!(static ALLOCATED: Cell<usize> = const { Cell::new(0) });

// SAFETY: all the work is the system allocator's, and the counter itself never allocates.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.set(ALLOCATED.get() + layout.size());
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// Small, unless `COST_AT_LIMITS` is set.
fn size(limit: usize) -> usize {
    if std::env::var_os("COST_AT_LIMITS").is_some() { limit } else { 1024 }
}

fn steps(keys: &str) -> String {
    let steps = (1..size(limits::STEPS)).map(|number| format!("{{name: s{number}, {keys}}}"));
    steps.collect::<Vec<_>>().join(",\n  ")
}

fn looping(keys: &str) -> Run {
    let mut run =
        Run::start(&format!("steps: [{{name: a, run: x}}, {{name: l, foreach: a, {keys}}}]"));
    run.gives("a", &"item\n".repeat(size(limits::ITEMS)));
    run
}

fn median<T: Ord>(values: impl Iterator<Item = T>) -> T {
    let mut values: Vec<_> = values.collect();
    values.sort();
    values.swap_remove(values.len() / 2)
}

/// Answers the newest ticket until the run ends, and compares the first, middle and last answers.
#[track_caller]
fn assert_flat(mut run: Run, answer: impl Fn(&mut Run, &str)) {
    let mut costs = Vec::new();
    while let Some(ticket) = run.state.tickets.values().next_back() {
        let (at, before, began) = (ticket.at.to_string(), ALLOCATED.get(), Instant::now());
        answer(&mut run, &at);
        costs.push((ALLOCATED.get() - before, began.elapsed()));
    }
    run.is_at("completed");
    assert!(costs.len() > 1000);
    let samples = [0, costs.len() / 2, costs.len() - 200].map(|from| &costs[from..from + 128]);
    let bytes = samples.map(|sample| median(sample.iter().map(|cost| cost.0)));
    let times = samples.map(|sample| median(sample.iter().map(|cost| cost.1)));
    println!("{} answers; first, middle, last: {bytes:?} bytes, {times:?}", costs.len());
    let (least, most) = (bytes.iter().min().unwrap(), bytes.iter().max().unwrap());
    assert!(2 * most <= 3 * least, "{bytes:?}");
}

fn succeed(run: &mut Run, at: &str) {
    run.gives(at, "fine");
}

fn fail(run: &mut Run, at: &str) {
    run.fail(at);
}

#[test]
fn steps_in_a_row() {
    assert_flat(Run::start(&format!("steps: [{}]", steps("prompt: p"))), succeed);
}

#[test]
fn steps_that_are_skipped() {
    let run = Run::start(&format!("steps: [{}]", steps("prompt: p, condition: c")));
    assert_flat(run, |run, at| _ = run.skip(at));
}

#[test]
fn steps_whose_guards_are_not_known_ahead() {
    let steps = steps("prompt: p, when: steps.first.status == 'completed'");
    assert_flat(Run::start(&format!("steps: [{{name: first, prompt: p}}, {steps}]")), succeed);
}

#[test]
fn steps_that_fail_each_attempt() {
    let run = Run::start(&format!("steps: [{}]", steps("prompt: p, attempts: 2, error: continue")));
    assert_flat(run, |run, at| _ = run.fail(at).fail(at));
}

#[test]
fn steps_in_parallel() {
    let yaml = format!("steps: [{{name: g, parallel: [{}]}}]", steps("prompt: p"));
    assert_flat(Run::start(&yaml), succeed);
}

#[test]
fn items_in_a_row() {
    assert_flat(looping("prompt: p"), succeed);
}

#[test]
fn items_that_fail_while_an_early_one_stays_open() {
    assert_flat(looping("concurrency: 2, error: continue, steps: [{name: b, run: x}]"), fail);
}
