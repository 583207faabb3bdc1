//! Journals that are cut, damaged or from the future, and disks that refuse to take more.

use std::fs;

use pipeline_helper::store::journal::{Bookmark, Fault, read};

use crate::disk::{THREE_PROMPTS, long, run_of};
use crate::support::{HELPER, Project, Reply, has, next, paths_in, pipeline, steps, ticket};

/// A run that waits at its third step, and its journal: the header, the start and two answers.
fn two_answers(project: &Project) -> (String, Vec<u8>) {
    let a = project.json(&["start", "p"]);
    let b = project.json(&["done", ticket(&a), "first 한"]);
    project.json(&["done", ticket(&b), "second"]);
    (run_of(&a).into(), fs::read(project.journal(run_of(&a))).unwrap())
}

fn line_ends(bytes: &[u8]) -> Vec<usize> {
    (0..bytes.len()).filter(|index| bytes[*index] == b'\n').collect()
}

fn lines_read(bytes: &[u8]) -> Result<usize, Fault> {
    let mut position = Bookmark::default();
    read(bytes, &mut position, |_, _| {}).map(|()| position.lines)
}

#[test]
fn a_journal_cut_at_any_byte_is_the_run_as_it_was_and_can_go_on() {
    let project =
        Project::with("steps: [{name: a, prompt: A}, {name: b, prompt: B}, {name: c, prompt: C}]");
    let (run, whole) = two_answers(&project);
    let ends = line_ends(&whole);
    assert_eq!(ends.len(), 4);
    for cut in 0..=whole.len() {
        fs::write(project.journal(&run), &whole[..cut]).unwrap();
        let lines = ends.iter().filter(|end| **end <= cut).count();
        assert_eq!(lines_read(&whole[..cut]).unwrap(), lines);
        if lines < 2 {
            has(&project.refused(1, &["done", &format!("{run}.1"), "again"]), "No run");
            continue;
        }
        let reply = project.json(&["done", &format!("{run}.{}", lines - 1), "again"]);
        assert_eq!(steps(&reply), [&["b"][..], &["c"], &[]][lines - 2], "cut at {cut}");
        let after = fs::read(project.journal(&run)).unwrap();
        assert!(after.starts_with(&whole[..=ends[lines - 1]]));
        assert_eq!(lines_read(&after).unwrap(), lines + 1);
    }
}

#[test]
fn any_flipped_bit_is_found_and_its_line_is_named() {
    let (_, whole) = two_answers(&Project::with(THREE_PROMPTS));
    for (index, bit) in (0..whole.len()).flat_map(|index| (0..8).map(move |bit| (index, bit))) {
        let mut bytes = whole.clone();
        bytes[index] ^= 1 << bit;
        let expected = 1 + line_ends(&whole[..index]).len();
        match lines_read(&bytes) {
            Err(Fault::Damaged { line }) => assert_eq!(line, expected),
            Err(Fault::Newer { .. }) => assert_eq!(whole[index], b'2'),
            other => panic!("byte {index}, bit {bit}: {other:?}"),
        }
    }
}

#[test]
fn a_line_that_is_lost_doubled_moved_or_zeroed_is_damage() {
    let (_, whole) = two_answers(&Project::with(THREE_PROMPTS));
    let lines: Vec<_> = whole.split_inclusive(|byte| *byte == b'\n').collect();
    for (order, expected) in
        [(&[0, 1, 3][..], 3), (&[0, 1, 2, 2, 3], 4), (&[0, 1, 3, 2], 3), (&[1, 2, 3], 1)]
    {
        let bytes: Vec<_> = order.iter().flat_map(|index| lines[*index]).copied().collect();
        assert!(matches!(lines_read(&bytes), Err(Fault::Damaged { line }) if line == expected));
    }
    assert!(matches!(lines_read(&vec![0; whole.len()]), Err(Fault::Damaged { line: 1 })));
}

#[test]
fn a_damaged_run_is_named_hides_no_other_and_can_be_given_up() {
    let project = Project::with(THREE_PROMPTS);
    project.write("workflows/q.yaml", pipeline("q", THREE_PROMPTS));
    let (run, whole) = two_answers(&project);
    let healthy = project.json(&["start", "q"]);
    let damaged = String::from_utf8(whole).unwrap().replace("first", "fir$t");
    fs::write(project.journal(&run), &damaged).unwrap();

    let message = format!("The journal of run {run} is damaged at line 3");
    for args in [
        &["done", &format!("{run}.3"), "third"][..],
        &["status", &run],
        &["resume", &run],
        &["resume", &run, "--retry"],
        &["report", &run],
        &["output", &run, "a"],
    ] {
        has(&project.refused(1, args), &message);
    }
    has(&project.ok(&["history"]), &message);
    has(&project.ok(&["resume"]), &message);
    assert_eq!(project.json(&["status"])["run"], healthy["run"]);
    project.ok(&["done", ticket(&healthy), "fine"]);
    project.ok(&["clean"]);

    assert_eq!(project.json(&["resume", &run, "--abort"])["state"], "cancelled");
    assert_eq!(fs::read_to_string(project.journal(&run)).unwrap(), damaged);
    project.shell("rm .pipeline/runs/*/summary-*");
    assert_eq!(project.run_states(), ["waiting", "cancelled"]);
    project.ok(&["start", "p"]);
}

#[test]
fn a_run_whose_plan_is_gone_says_so_and_can_be_given_up() {
    let project = Project::with(&format!("{THREE_PROMPTS}\n# {}", long("padding")));
    let (run, _) = two_answers(&project);
    fs::remove_dir_all(project.run_folder(&run).join("outputs")).unwrap();
    has(&project.refused(1, &["status"]), "stored pipeline");
    project.ok(&["resume", "--abort"]);
    project.shell("rm .pipeline/runs/*/summary-*");
    assert_eq!(project.run_states(), ["cancelled"]);
}

#[test]
fn a_journal_of_a_newer_format_is_refused_and_left_alone() {
    let project = Project::with(THREE_PROMPTS);
    let (run, _) = two_answers(&project);
    let newer = "{\"format\":3,\"more\":true}\nwho knows\n";
    fs::write(project.journal(&run), newer).unwrap();
    for args in [
        &["done", &format!("{run}.3"), "third"][..],
        &["status"],
        &["resume", &run, "--retry"],
        &["resume", &run, "--abort"],
    ] {
        has(&project.refused(1, args), "newer version (journal format 3). Update the skill");
    }
    project.ok(&["clean"]);
    project.ok(&["delete", "p", "--yes"]);
    assert_eq!(fs::read_to_string(project.journal(&run)).unwrap(), newer);
}

/// A limit on the size of files, in blocks of 512 bytes, stands for a full disk.
fn call_with_room_for(project: &Project, blocks: u64, args: &[&str]) -> Reply {
    let script = format!("ulimit -f {blocks}; exec \"$0\" \"$@\"");
    Reply::of(project.program("sh").args(["-c", &script, HELPER]).args(args).spawn().unwrap())
}

#[test]
fn a_full_disk_refuses_an_answer_that_works_afterwards() {
    for answer in ["x".repeat(1000), long("output")] {
        let project = Project::with(THREE_PROMPTS);
        let first = project.json(&["start", "p"]);
        let (run, args) = (run_of(&first), ["done", ticket(&first), "ok", "--output", &answer]);
        let (before, files) = (fs::read(project.journal(run)).unwrap(), paths_in(&project.root));
        // No room at all, and room for a part of the line.
        for blocks in [0, before.len() as u64 / 512 + 1] {
            let reply = call_with_room_for(&project, blocks, &args);
            assert_eq!(reply.status, Some(1), "{reply:#?}");
            has(&reply.stderr, "File too large");
            has(&reply.stderr, "repeat this call");
            assert_eq!(fs::read(project.journal(run)).unwrap(), before);
            assert_eq!(paths_in(&project.root), files);
        }
        assert_eq!(steps(&project.json(&args)), ["b"]);
        assert_eq!(project.ok(&["output", run, "a"]), answer);
    }
}

#[test]
fn a_full_disk_starts_no_run_no_command_and_saves_no_file() {
    let project = Project::with("steps: [{ name: a, description: A, run: mkdir ran }]");
    let refuse = |args: &[&str]| assert_eq!(call_with_room_for(&project, 0, args).status, Some(1));
    refuse(&["--exec", "start", "p"]);
    assert!(project.run_states().is_empty());
    refuse(&["add", "--template", "deploy", "--save"]);
    assert_eq!(paths_in(&project.root.join("workflows")).len(), 1);

    let gate = project.json(&["start", "p"]);
    refuse(&["--exec", "go", ticket(&gate)]);
    assert!(!project.root.join("ran").exists());
    assert_eq!(project.json(&["--exec", "go", ticket(&gate)])["state"], "completed");
}

#[test]
fn an_output_that_found_no_room_is_never_read_as_empty() {
    let project = Project::with(
        "steps:
  - { name: a, description: A, run: head -c 1000000 /dev/zero }
  - { name: b, description: B, input: a, run: mkdir ran }",
    );
    let reply = call_with_room_for(&project, 100, &["--exec", "start", "p"]).accepted();
    has(&reply, "STATE halted");
    has(&reply, "was lost");
    assert!(!project.root.join("ran").exists());
    let gate = project.json(&["resume", "--from", "a"]);
    assert_eq!(project.json(&["--exec", "go", ticket(&gate)])["state"], "completed");
}

#[test]
fn a_read_only_project_can_be_looked_at_and_refuses_an_answer_that_works_afterwards() {
    let project = Project::with(THREE_PROMPTS);
    let call = |args: &[&str]| project.call_as_ordinary_user(args);
    let first = call(&["start", "p"]).accepted();
    project.shell("chmod -R a-w .");
    let (refused, status) = (call(&["done", next(&first), "ok"]), call(&["status"]));
    project.shell("chmod -R u+w .");
    assert_eq!(refused.status, Some(1));
    has(&refused.stderr, "journal.jsonl: Permission denied");
    assert_eq!(next(&status.accepted()), next(&first));
    has(&call(&["done", next(&first), "ok"]).accepted(), "[Done] a — ok");
}
