//! pipeline-helper against itself: a late call against an early one, and many agents against the ideal.

use serde_json::json;

use crate::measure::in_turn;
use crate::pipelines::{self, SUMMARY};
use crate::project::Project;
use crate::table::{Goal, compare};

const LONG: usize = 1000;
const ROUNDS: usize = 21;

pub fn late_item() {
    let (late, early) = late_and_early(&pipelines::items(LONG + 1, 1));
    compare("Answer items 980 to 1,000, ms", late, &[("items 1 to 21", early, Goal::Within(1.5))]);
}

pub fn late_step() {
    let (late, early) = late_and_early(&pipelines::prompts("p", LONG + 1));
    compare("Answer steps 980 to 1,000, ms", late, &[("steps 1 to 21", early, Goal::None)]);
}

/// Starts a run, and returns what answers its next action.
fn answerer(project: &Project) -> impl FnMut(usize) -> f64 {
    let mut ticket = project.helper(&["start", "p"]).ticket();
    move |_| {
        let reply = project.helper(&["done", &ticket, SUMMARY]);
        ticket = reply.ticket();
        reply.ms
    }
}

fn late_and_early(pipeline: &str) -> (f64, f64) {
    let projects = [Project::with(pipeline), Project::with(pipeline)];
    let [mut late, mut early] = projects.each_ref().map(answerer);
    for n in 0..LONG - ROUNDS {
        late(n);
    }
    in_turn(ROUNDS, [&mut late, &mut early]).into()
}

pub fn resume() {
    let [crowded, alone] = [100, 0].map(|old_runs| {
        let project = Project::with(&pipelines::prompts("p", 20));
        project.add_old_runs(old_runs);
        project.helper(&["fail", &project.helper(&["start", "p"]).ticket(), "2 tests failed"]);
        project
    });
    let resume = |project: &Project| project.helper(&["resume"]).saying("[Pipeline Resume] p").ms;
    let [crowded, alone] = in_turn(ROUNDS, [&mut |_| resume(&crowded), &mut |_| resume(&alone)]);
    let others = [("beside none", alone, Goal::Within(1.5))];
    compare("`resume` beside 100 old runs, ms", crowded, &others);
}

pub fn agents() {
    let project = Project::with(&pipelines::items(16, 8));
    let agent = r#"sleep 1; echo '{"status": "done", "summary": "Reviewed"}'"#;
    let mut run = |_| {
        let ms = project.helper(&["run", "p", "--agent", agent]).ms;
        assert_eq!(project.helper(&["output", "p", "review"]).json(), json!(vec!["Reviewed"; 16]));
        ms
    };
    let [ours] = in_turn(3, [&mut run]);
    let others = [("two rounds of 1 s", 2000.0, Goal::Within(1.1))];
    compare("`run`: 16 agent items of 1 s at `concurrency: 8`, ms", ours, &others);
}
