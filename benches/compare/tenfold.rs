//! Time and memory of the same work at its usual size and at ten times that.

use serde_json::json;

use crate::measure::in_turn;
use crate::pipelines::{self, SUMMARY, step};
use crate::project::{Project, Reply};
use crate::table::{self, Goal, number};

struct Work {
    name: &'static str,
    usual: usize,
    prepare: fn(usize) -> Project,
    /// The calls that count. It can be done again in the same project.
    perform: fn(&Project, usize) -> Vec<Reply>,
}

const WORKS: [Work; 9] = [
    Work {
        name: "`validate`, steps",
        usual: 20,
        prepare: agent_steps,
        perform: |project, _| vec![project.helper(&["validate", "p"]).saying("valid")],
    },
    Work {
        name: "`start`, steps",
        usual: 20,
        prepare: agent_steps,
        perform: |project, _| vec![project.helper(&["start", "p", "--new"]).saying("NEXT")],
    },
    Work { name: "All answers of a run, steps", usual: 20, prepare: agent_steps, perform: answers },
    Work {
        name: "`report`, steps",
        usual: 20,
        prepare: |count| {
            let project = agent_steps(count);
            answers(&project, count);
            project
        },
        perform: |project, count| {
            vec![project.helper(&["report"]).saying(&format!("All {count} steps"))]
        },
    },
    Work {
        name: "A run of commands, steps",
        usual: 20,
        prepare: |count| Project::with(&pipelines::commands("p", count)),
        perform: commands,
    },
    Work {
        name: "All answers of a `foreach`, items",
        usual: 50,
        prepare: |count| Project::with(&pipelines::items(count, 1)),
        perform: answers,
    },
    Work {
        name: "A `foreach` of commands, items",
        usual: 50,
        prepare: |count| {
            let list = step("list", json!({ "run": format!("seq {count}") }));
            let each = step("each", json!({ "foreach": "list", "run": "echo \"$ITEM\"" }));
            Project::with(&pipelines::pipeline("p", [list, each]))
        },
        perform: commands,
    },
    Work {
        name: "`list`, files",
        usual: 100,
        prepare: Project::with_pipelines,
        perform: |project, count| vec![project.helper(&["list"]).saying(&format!("p{count} "))],
    },
    Work {
        name: "`validate`, files",
        usual: 100,
        prepare: Project::with_pipelines,
        perform: |project, count| {
            vec![project.helper(&["validate"]).saying(&format!("p{count}.yaml"))]
        },
    },
];

fn agent_steps(count: usize) -> Project {
    Project::with(&pipelines::prompts("p", count))
}

fn commands(project: &Project, _: usize) -> Vec<Reply> {
    vec![project.helper(&["--exec", "start", "p"]).saying("STATE completed\n")]
}

fn answers(project: &Project, count: usize) -> Vec<Reply> {
    let mut replies = vec![project.helper(&["start", "p"])];
    for n in 0..count {
        replies.push(project.helper(&["done", &replies[n].ticket(), SUMMARY]));
    }
    assert!(replies[count].stdout.ends_with("STATE completed\n"), "{:#?}", replies[count]);
    replies.split_off(1)
}

pub fn header() {
    table::header(&["Work", "Sizes", "ms", "Growth", "Peak MiB", "Growth", "Goal"]);
}

pub fn print() {
    for Work { name, usual, prepare, perform } in WORKS {
        let sizes = [usual, usual * 10];
        let mut cases = sizes.map(|size| (prepare(size), size));
        let [mut small, mut large] = cases.each_ref().map(|(project, size)| {
            move |_| perform(project, *size).iter().map(|reply| reply.ms).sum()
        });
        let times = in_turn(5, [&mut small, &mut large]);
        let peaks = cases.each_mut().map(|(project, size)| {
            project.weighs_memory = true;
            perform(project, *size).iter().map(Reply::peak_mb).fold(0.0, f64::max)
        });

        let growths = [times, peaks].map(|[small, large]| large / small);
        let both = |[small, large]: [f64; 2]| format!("{} → {}", number(small), number(large));
        table::row(&[
            name,
            &format!("{} → {}", sizes[0], sizes[1]),
            &both(times),
            &format!("{}×", number(growths[0])),
            &both(peaks),
            &format!("{}×", number(growths[1])),
            &Goal::Within(10.0).verdict(growths[0].max(growths[1]), 1.0),
        ]);
    }
}
