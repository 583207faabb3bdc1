use super::*;

fn up_to_the_tag<'p>(project: &'p Project, more: &[&str]) -> Agent<'p> {
    let mut agent = Agent::start(project, &[&["release", "version=1.10", TEST], more].concat());
    project.write("CHANGELOG.md", "## 1.10\n");
    agent.done("notes", "Written");
    agent
}

#[test]
fn a_first_release_leaves_the_machine_only_once_approved() {
    let project = repository("release");
    add_remote(&project);
    let bump = "bump=echo \"# $PARAM_VERSION\" >>test.sh";
    let mut agent = up_to_the_tag(&project, &[bump, "publish=git describe >published"]);
    assert_eq!([remote_refs(&project), project.read("published")], ["", ""]);
    agent.approve("ship");
    agent.completed_in(4);
    assert_eq!(remote_refs(&project), "refs/heads/main\nrefs/tags/v1.10\n");
    assert_eq!(project.read("published"), "v1.10\n");
    assert_eq!(project.shell("git show --name-only --format="), "CHANGELOG.md\ntest.sh\n");
}

#[test]
fn the_next_release_covers_only_new_commits_and_needs_its_own_notes() {
    let project = repository("release");
    up_to_the_tag(&project, &[]).completed_in(3);
    Agent::start(&project, &["release", "version=1.1", TEST]).halted("Nothing is new since v1.10");
    project.ok(&["resume", "--abort"]);
    assert_eq!(project.shell("git tag"), "v1.10\n");

    project.shell("git commit -q --allow-empty -m Faster");
    let mut agent = Agent::start(&project, &["release", "version=1.1", TEST]);
    assert_eq!(
        agent.input("notes").trim_end(),
        project.shell("git log -1 --format='%h Faster'").trim_end()
    );
    agent.done("notes", "The file already mentions it");
    agent.was_told("notes", "steps.notes.changed");
}

#[test]
fn halts_before_changing_anything() {
    for (setup, version, why) in [
        ("echo 5 >sum", "version=1", "Commit or stash"),
        ("git tag v1", "version=1", "v1 already exists"),
        ("git checkout -q --detach", "version=1", "Check out a branch"),
        ("echo 5 >sum; git commit -qam Break", "version=1", "2 + 2 is not 5"),
        ("touch CHANGELOG.md", "version=1", "Commit or stash"),
        ("git rev-parse HEAD >.git/shallow", "version=1", "This clone is shallow"),
        ("git tag 0.9", "version=1", "give prefix="),
        ("", "version=v1", "starts with a digit"),
        ("", "version=1; touch hit", "cannot name a tag"),
    ] {
        let project = repository("release");
        project.shell(setup);
        Agent::start(&project, &["release", version, TEST, "bump=touch hit"]).halted(why);
        assert!(!project.root.join("hit").exists());
    }
}

#[test]
fn a_failed_publication_asks_again() {
    let project = repository("release");
    add_remote(&project);
    let mut agent = up_to_the_tag(&project, &["publish=cat token"]);
    agent.approve("ship");
    agent.halted("[Failed] ship");
    project.write("token", "");
    agent.retry();
    agent.approve("ship");
    agent.completed_in(6);
}

#[test]
fn a_candidate_is_promoted_with_all_since_the_last_release() {
    let project = repository("release");
    project.shell(
        "git tag 1.9; git commit -q --allow-empty -m Faster; git tag 1.10rc1; git tag 1.10-rc.2",
    );
    let agent = Agent::start(&project, &["release", "version=1.10", "prefix=", TEST]);
    has(&agent.input("notes"), "Faster");
    lacks(&agent.input("notes"), "Files");
}

#[test]
fn what_the_agent_commits_by_the_way_stays_out() {
    let project = repository("release");
    project.write(".env", "secret");
    let mut agent = Agent::start(&project, &["release", "version=2", TEST]);
    project.shell("echo '## 2' >CHANGELOG.md; git add -A; git commit -qm Notes");
    agent.done("notes", "Written");
    agent.completed_in(3);
    assert_eq!(
        project.shell("git log --name-only --format=%s v2 -- .env CHANGELOG.md"),
        "Release 2\n\nCHANGELOG.md\n"
    );
    assert_eq!(project.read(".env"), "secret");
}

#[test]
fn a_bump_that_breaks_the_tests_is_not_tagged() {
    let project = repository("release");
    up_to_the_tag(&project, &["bump=echo 5 >sum"]).halted("2 + 2 is not 5");
    assert_eq!(project.shell("git tag"), "");
}

#[test]
fn only_the_tagged_code_is_published() {
    let project = repository("release");
    add_remote(&project);
    let mut agent = up_to_the_tag(&project, &["publish=git describe >../published"]);
    project.write("CHANGELOG.md", "## 1.10\nReworded\n");
    agent.approve("ship");
    agent.approve("ship");
    agent.halted("This is not the tagged code");
    assert_eq!([remote_refs(&project), project.read("../published")], ["", ""]);
    agent.call(&["--exec", "resume", "--from", "commit"]);
    agent.approve("ship");
    assert_eq!(project.read("../published"), "v1.10\n");
    has(&project.shell("git -C ../remote.git show main:CHANGELOG.md"), "Reworded");
}

#[test]
fn a_pushed_release_is_never_rewritten() {
    let project = repository("release");
    add_remote(&project);
    let mut agent = up_to_the_tag(&project, &["publish=false"]);
    agent.approve("ship");
    project.write("CHANGELOG.md", "## 1.10\nReworded\n");
    agent.call(&["--exec", "resume", "--from", "commit"]);
    agent.halted("on a remote already");
    assert_eq!(project.shell("git rev-parse HEAD"), project.shell("git rev-parse origin/main"));
}
