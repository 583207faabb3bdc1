//! What it costs a run to watch the checkout.

use crate::measure::in_turn;
use crate::pipelines::{self, SUMMARY};
use crate::project::{Project, launcher};
use crate::table::{Goal, compare};

const ROUNDS: usize = 21;

/// A repository of `count` files of 1 KB, fifty to a folder.
fn repository(count: usize, pipeline: &str) -> Project {
    let project = Project::with(pipeline);
    for n in 0..count {
        project.write(
            &format!("src/part-{}/file-{n}.rs", n / 50),
            &format!("// {n:>60}\n").repeat(16),
        );
    }
    // Git reads each file again until its index is older than they are.
    project.shell(
        "git init -q; git config gc.auto 0; git add -A
        git -c user.name=Bench -c user.email=bench@example.invalid commit -qm Files
        git repack -adq; sleep 1; git status; sync",
    );
    project
}

fn agent_steps() -> String {
    pipelines::prompts("p", ROUNDS + 1)
}

/// Starts a run, and returns what edits a file and answers the next action.
fn editor<'a>(project: &'a Project, expected: &'a str) -> impl FnMut(usize) -> f64 + 'a {
    let mut ticket = project.helper(&["start", "p"]).ticket();
    move |round| {
        project
            .write(&format!("src/part-0/file-{round}.rs"), &format!("// {round:<60}\n").repeat(16));
        let reply = project.helper(&["done", &ticket, SUMMARY]).saying(expected);
        ticket = reply.ticket();
        reply.ms
    }
}

pub fn snapshot() {
    for (count, size) in [(500, "500"), (50_000, "50,000")] {
        let (watched, outside_git) =
            (repository(count, &agent_steps()), Project::with(&agent_steps()));
        let mut status = |_| watched.run("git", &["status"]).saying("modified:").ms;
        let (mut with, mut without) =
            (editor(&watched, "[Changed]"), editor(&outside_git, "[Done]"));
        let [with, without, status] = in_turn(ROUNDS, [&mut with, &mut without, &mut status]);
        let measure = format!("What a snapshot adds to a call after one edit, {size} files, ms");
        compare(&measure, with - without, &[("`git status`", status, Goal::Within(2.0))]);
    }
}

pub fn count() {
    let project = repository(500, &pipelines::commands("p", 200));
    // Each snapshot asks git once where HEAD is.
    let script = format!(
        "GIT_LOG=~/calls; mkdir ~/bin
        printf '#!/bin/sh\\necho \"$*\" >> %s; exec %s \"$@\"\\n' $GIT_LOG $(command -v git) > ~/bin/git
        chmod +x ~/bin/git; PATH=~/bin:$PATH '{}' run p >&2
        grep -c -e '--symbolic-full-name HEAD' $GIT_LOG",
        launcher()
    );
    let snapshots = project.shell(&script).stdout.trim().parse().unwrap();
    compare(
        "Snapshots in 200 plain commands",
        snapshots,
        &[("one at each end", 2.0, Goal::Within(1.0))],
    );
}

/// Of the snapshots, less what is removed when the run ends.
fn stored_kb(project: &Project) -> f64 {
    let script =
        "find .pipeline/runs/*/snapshots -name cache -prune -o -type f -exec cat {} + | wc -c";
    project.shell(script).stdout.trim().parse::<f64>().unwrap() / 1024.0
}

pub fn large_file() {
    let projects = [(); 2].map(|()| repository(500, &agent_steps()));
    projects[0].shell("head -c 1G /dev/zero > data.bin; sync");
    let [mut beside, mut alone] = projects.each_ref().map(|project| editor(project, "[Changed]"));
    let [beside, alone] = in_turn(ROUNDS, [&mut beside, &mut alone]);
    let others = [("without it", alone, Goal::Within(1.5))];
    compare("A call beside an untracked file of 1 GB, ms", beside, &others);
    let others = [("without it", stored_kb(&projects[1]), Goal::Within(1.1))];
    compare("That run's snapshots, KB", stored_kb(&projects[0]), &others);
}

pub fn store() {
    let [large, small] = [10_000, 500].map(|count| {
        let project = repository(count, &agent_steps());
        (0..ROUNDS).map(editor(&project, "[Changed]")).for_each(drop);
        stored_kb(&project)
    });
    let others = [("500 files", small, Goal::Within(1.1))];
    compare("Snapshots of 21 edits in 10,000 files, without the cache, KB", large, &others);
}
