use super::*;

const DEPLOY: [&str; 3] = ["deploy", TEST, "deploy=echo $PARAM_TARGET | tee -a live"];

#[test]
fn checks_builds_asks_and_deploys() {
    let project = repository("deploy");
    let more =
        ["lint=echo lint >>log", "build=echo build >>log", "smoke=cat live >>log", "target=eu"];
    let mut agent = Agent::start(&project, &[&DEPLOY[..], &more, &["--auto"]].concat());
    assert_eq!([project.read("log"), project.read("live")], ["lint\nbuild\n", ""]);
    has(&agent.reply.to_string(), "tee -a live");
    agent.approve("deploy");
    has(&agent.input("summary"), "Files\neu");
    agent.done("summary", "It is live");
    agent.completed_in(4);
    assert_eq!(project.read("log"), "lint\nbuild\neu\n");
}

#[test]
fn halts_on_uncommitted_changes_and_on_failing_tests() {
    let project = repository("deploy");
    project.write("sum", "5\n");
    let mut agent = Agent::start(&project, &DEPLOY);
    agent.halted("Commit or stash");
    project.shell("git commit -qam Break");
    agent.retry();
    agent.halted("2 + 2 is not 5");
    assert_eq!(project.read("live"), "");
}

#[test]
fn a_declined_deployment_is_not_checked_or_announced() {
    let project = repository("deploy");
    let mut agent = Agent::start(&project, &[&DEPLOY[..], &["smoke=false"]].concat());
    agent.answer("skip", &["Not today"]);
    agent.completed_in(3);
    assert_eq!(project.read("live"), "");
}

#[test]
fn a_failed_health_check_is_retried_without_deploying_again() {
    let project = repository("deploy");
    let mut agent = Agent::start(&project, &[&DEPLOY[..], &["smoke=cat healthy"]].concat());
    agent.approve("deploy");
    agent.halted("smoke");
    project.write("healthy", "");
    agent.retry();
    agent.at("summary");
    assert_eq!(project.read("live"), "staging\n");
}

#[test]
fn code_that_changes_at_the_question_is_checked_again_and_must_be_committed() {
    let project = repository("deploy");
    let mut agent = Agent::start(&project, &DEPLOY);
    project.shell("echo 5 >sum; git commit -qam Break");
    agent.approve("deploy");
    agent.halted("2 + 2 is not 5");
    project.write("sum", "4\n");
    agent.retry();
    agent.approve("deploy");
    agent.halted("Commit or stash");
    assert_eq!(project.read("live"), "");
}
