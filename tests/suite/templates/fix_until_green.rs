use super::*;

fn red() -> Project {
    let project = repository("fix-until-green");
    project.write("sum", "5\n");
    project
}

#[test]
fn a_claim_is_not_enough() {
    let project = red();
    let mut agent = Agent::start(&project, &["fix-until-green", TEST]);
    has(&agent.input("fix"), "2 + 2 is not 5");
    project.write("sum", "3\n");
    agent.done("fix", "Fixed");
    has(agent.at("fix")["feedback"].as_str().unwrap(), "2 + 2 is not 3");
    project.write("sum", "4\n");
    agent.done("fix", "Fixed");
    agent.completed_in(4);
}

#[test]
fn passing_tests_need_no_agent() {
    Agent::start(&repository("fix-until-green"), &["fix-until-green", TEST]).completed_in(2);
}

#[test]
fn a_silent_failure_is_a_failure() {
    let project = red();
    let agent = Agent::start(&project, &["fix-until-green", "test=false; true"]);
    has(&agent.input("fix"), "exit status 1");
}

#[test]
fn gives_up_after_five_attempts() {
    let project = red();
    let mut agent = Agent::start(&project, &["fix-until-green", TEST]);
    (0..5).for_each(|_| agent.done("fix", "Fixed"));
    agent.halted("2 + 2 is not 5");
}

#[test]
fn a_missing_command_is_no_job_for_the_agent() {
    Agent::start(&red(), &["fix-until-green", "test=absent-command"]).halted("exit status 127");
}

#[test]
fn the_old_tests_of_the_usual_layouts_are_protected() {
    let tests = ["tests/a.rs", "lib/__tests__/a.js", "a.spec.ts", "a_test.go", "pkg/test_a.py"];
    let project = red();
    tests.iter().for_each(|name| project.write(name, "old"));
    let mut agent = Agent::start(&project, &["fix-until-green", TEST]);
    tests.iter().for_each(|name| project.write(name, ""));
    project.write("test.sh", "true");
    agent.done("fix", "Fixed");
    tests.iter().chain(&["test.sh"]).for_each(|name| agent.was_told("fix", name));
    tests.iter().for_each(|name| project.write(name, "old"));
    project.shell("git checkout -q test.sh sum; touch tests/new.rs");
    agent.done("fix", "Fixed");
    agent.completed_in(4);
}

#[test]
fn the_user_can_lift_the_protection() {
    let project = red();
    let mut agent = Agent::start(&project, &["fix-until-green", TEST, "protect="]);
    project.write("test.sh", "true");
    agent.done("fix", "The test was wrong");
    agent.completed_in(3);
}
