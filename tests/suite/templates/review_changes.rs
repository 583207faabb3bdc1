use super::*;

/// Finds one problem in each file, and returns the files in the order of their names.
fn review_all(agent: &mut Agent) -> Vec<String> {
    let mut files = Vec::new();
    while let Some(file) = agent.action()["item"].as_str().map(String::from) {
        let findings = json!([{"file": file, "severity": "low", "problem": "No test"}]);
        agent.answer("done", &["One finding", "--output", &findings.to_string()]);
        files.push(file);
    }
    files.sort();
    files
}

#[test]
fn covers_changed_deleted_and_new_files_with_any_name() {
    let project = repository("review-changes");
    ODD_NAMES.iter().for_each(|name| project.write(name, "new\n"));
    project.write(".agents/skills/other/notes.md", "installed, not written here");
    project.shell("git add two* line*; echo 5 >sum; mv test.sh ../test.sh");
    let mut agent = Agent::start(&project, &["review-changes", "check=sh ../test.sh"]);
    assert_eq!(steps(&agent.reply).len(), 4);
    let mut expected = [&ODD_NAMES[..], &["sum", "test.sh"]].concat();
    expected.sort();
    assert_eq!(review_all(&mut agent), expected);
    assert_eq!(agent.input("report").matches("No test").count(), 8);
    has(agent.at("report")["text"].as_str().unwrap(), "failed (exit status 1: 2 + 2 is not 5)");
    agent.done("report", "Eight findings");
    agent.completed_in(11);
}

#[test]
fn a_branch_is_compared_with_where_it_began() {
    let project = repository("review-changes");
    project.shell("git branch topic; echo 5 >sum; git commit -qam Later; git checkout -q topic");
    project.shell("echo a >mine; git add mine; git commit -qm Mine");
    assert_eq!(review_all(&mut Agent::start(&project, &["review-changes", "base=main"])), ["mine"]);
}

#[test]
fn works_before_the_first_commit() {
    let project = repository("review-changes");
    project.shell("git checkout -q --orphan fresh");
    assert_eq!(review_all(&mut Agent::start(&project, &["review-changes"])), ["sum", "test.sh"]);
}

#[test]
fn no_change_and_an_unknown_base_halt() {
    let project = repository("review-changes");
    Agent::start(&project, &["review-changes"]).halted("Nothing here differs from HEAD");
    let project = repository("review-changes");
    Agent::start(&project, &["review-changes", "base=absent"]).halted("absent");
}

#[test]
fn of_fifty_files_only_the_one_that_was_edited_is_reviewed_again() {
    let project = repository("review-changes");
    (0..50).for_each(|number| project.write(format!("src/{number}.txt"), "new\n"));
    let review = || {
        let mut agent = Agent::start(&project, &["review-changes"]);
        let files = review_all(&mut agent);
        assert_eq!(agent.input("report").matches("No test").count(), 50);
        agent.done("report", "Fifty findings");
        assert_eq!(agent.reply["state"], "completed");
        files
    };
    assert_eq!(review().len(), 50);
    project.write("src/7.txt", "edited\n");
    assert_eq!(review(), ["src/7.txt"]);
}

#[test]
fn a_reviewer_changes_nothing() {
    let project = repository("review-changes");
    project.write("sum", "5\n");
    let mut agent = Agent::start(&project, &["review-changes"]);
    project.write("test.sh", "true");
    agent.answer("done", &["Fine", "--output", "[]"]);
    has(agent.action()["feedback"].as_str().unwrap(), "may not change: test.sh");
}
