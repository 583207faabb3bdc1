use super::*;

const MIGRATE: [&str; 4] = ["migrate", "change=spell it hue", "pattern=colou?r", TEST];

fn with_old_files(names: &[&str]) -> Project {
    let project = repository("migrate");
    names.iter().for_each(|name| project.write(name, "colour\n"));
    project.commit_all();
    project
}

#[test]
fn changes_each_tracked_file_whatever_its_name() {
    let project = with_old_files(&ODD_NAMES);
    project.write("untracked.txt", "colour\n");
    let mut agent = Agent::start(&project, &MIGRATE);
    while let Some(file) = agent.action()["item"].as_str() {
        project.write(file, project.read(file).replace("colour", "hue"));
        agent.answer("done", &["Changed"]);
    }
    agent.completed_in(2 + ODD_NAMES.len());
    assert_eq!(ODD_NAMES.map(|name| project.read(name)), ["hue\n"; 6]);
    assert_eq!(project.read("untracked.txt"), "colour\n");
    assert!(!project.root.join("hit").exists());
}

#[test]
fn a_missed_line_and_a_broken_test_go_back_to_the_agent() {
    let project = with_old_files(&["a.txt", "b.md"]);
    project.shell("echo '! grep broken a.txt' >test.sh; git commit -qam Test");
    let mut agent = Agent::start(&project, &[&MIGRATE[..], &["paths=*.txt"]].concat());
    agent.answer("done", &["Changed"]);
    has(agent.action()["feedback"].as_str().unwrap(), "a.txt:1:colour");
    project.shell("echo hue >a.txt; echo 5 >sum");
    agent.answer("done", &["Changed"]);
    has(agent.action()["feedback"].as_str().unwrap(), "may not change: sum");
    project.shell("echo broken >a.txt; echo 4 >sum");
    agent.answer("done", &["Changed"]);
    project.write("test.sh", "true");
    agent.done("repair", "Dropped the test");
    agent.was_told("repair", "protected files: test.sh");
    project.shell("git checkout -q .");
    agent.done("repair", "Undid it all");
    agent.was_told("repair", "> a.txt:colour");
    project.write("a.txt", "hue\n");
    agent.done("repair", "Mended");
    agent.completed_in(8);
}

#[test]
fn a_repair_may_leave_the_old_form_in_a_file_that_the_user_skipped() {
    let project = with_old_files(&["a.txt", "history.txt"]);
    project.shell("echo '! grep broken a.txt' >test.sh; git commit -qam Test");
    let mut agent = Agent::start(&project, &MIGRATE);
    project.write("a.txt", "broken\n");
    agent.answer("done", &["Changed"]);
    agent.answer("blocked", &["It must stay"]);
    agent.call(&["--exec", "resume", "--skip"]);
    project.write("a.txt", "hue\n");
    agent.done("repair", "Mended");
    agent.completed_in(7);
}

#[test]
fn a_search_that_finds_nothing_or_is_not_portable_halts() {
    for (pattern, paths, why) in [
        ("pattern=colour", "paths=scr/", "No tracked file in scr/ matches colour"),
        ("pattern=(", "paths=.", "[Failed] files"),
        (r"pattern=\bcolour", "paths=.", "Git on macOS"),
    ] {
        let project = with_old_files(&["src/a.txt"]);
        Agent::start(&project, &["migrate", "change=c", pattern, paths, TEST]).halted(why);
    }
}

#[test]
fn a_file_that_is_given_up_on_is_put_back() {
    let project = with_old_files(&["a.txt"]);
    let mut agent = Agent::start(&project, &MIGRATE);
    project.shell("rm a.txt");
    (0..3).for_each(|_| agent.answer("done", &["Changed"]));
    agent.halted("gone or empty");
    assert_eq!(project.read("a.txt"), "colour\n");
}

#[test]
fn halts_on_uncommitted_changes_and_on_failing_tests() {
    let project = with_old_files(&["a.txt"]);
    project.write("sum", "5\n");
    let mut agent = Agent::start(&project, &MIGRATE);
    agent.halted("Commit or stash");
    project.shell("git commit -qam Break");
    agent.retry();
    agent.halted("2 + 2 is not 5");
}
