use super::*;

const TITLE: &str = "Add \"it's\" $(touch hit)";

fn plan(needed: bool, title: &str) -> String {
    json!({"needed": needed, "branch": "feat/files", "title": title, "plan": "Add them"})
        .to_string()
}

fn start(project: &Project) -> Agent<'_> {
    let open = "pull-request=git log -1 --format=%s >../request";
    Agent::start(project, &["auto-dev", "issue=Add files", TEST, open])
}

fn planned(project: &Project, needed: bool) -> Agent<'_> {
    let mut agent = start(project);
    agent.done("plan", &plan(needed, TITLE));
    agent.accept("plan");
    agent
}

fn implement(agent: &mut Agent, script: &str) {
    agent.project.shell(script);
    agent.done("implement", "Changed");
    agent.accept("implement");
    agent.done("review", "[]");
}

/// The files of every commit since `main`.
fn committed(project: &Project) -> String {
    project.shell("git log --name-only --format= main..")
}

#[test]
fn commits_only_its_own_files_and_pushes_once_approved() {
    let project = repository("auto-dev");
    add_remote(&project);
    project.write("my \"secret\".env", "untracked before the work");
    let mut agent = planned(&project, true);
    ODD_NAMES.iter().for_each(|name| project.write(name, "new\n"));
    implement(&mut agent, "");
    assert_eq!(remote_refs(&project), "");
    agent.approve("propose");
    assert_eq!(agent.reply["state"], "completed");
    assert_eq!(remote_refs(&project), "refs/heads/feat/files\n");
    assert_eq!(project.read("../request").trim_end(), TITLE);
    assert_eq!(project.shell("git diff -z --name-only main HEAD"), ODD_NAMES.join("\0") + "\0");
}

#[test]
fn the_user_revises_the_plan_and_then_the_change() {
    let project = repository("auto-dev");
    let mut agent = start(&project);
    agent.done("plan", &plan(true, "First"));
    agent.answer("revise", &["Another title"]);
    has(&agent.at("plan").to_string(), "Another title");
    agent.done("plan", &plan(true, "Second"));
    agent.accept("plan");
    project.shell("touch kept dropped noise");
    agent.done("implement", "Changed");
    agent.answer("revise", &["One file will do"]);
    has(&agent.at("implement").to_string(), "One file will do");
    implement(&mut agent, "rm dropped; echo noise >>.git/info/exclude");
    assert_eq!(project.shell("git log --name-only --format=%s main.."), "Second\n\nkept\n");
}

#[test]
fn an_untracked_or_ignored_file_stays_out_whatever_the_agent_does() {
    for script in [
        "echo more >>notes; git add -A",
        "git add -A; git commit -qm Everything",
        "git add -f key; git commit -qm Forced",
        ": >.gitignore",
        ": >.gitignore; git add -A; git commit -qm Everything",
    ] {
        let project = repository("auto-dev");
        project.shell(
            "echo key >.gitignore; git add .gitignore; git commit -qm Ignore; touch key notes",
        );
        let mut agent = planned(&project, true);
        implement(&mut agent, &format!("touch new; {script}"));
        assert_eq!(agent.reply["state"], "completed", "{script}: {:#}", agent.reply);
        assert_eq!(committed(&project).replace(".gitignore\n", ""), "new\n", "{script}");
    }
}

#[test]
fn a_file_that_the_user_adds_to_git_is_committed_too() {
    let project = repository("auto-dev");
    let mut agent = planned(&project, true);
    project.write("new", "");
    agent.done("implement", "Changed");
    project.shell("touch mine stray; git add mine");
    agent.accept("implement");
    agent.accept("implement");
    agent.done("review", "[]");
    assert_eq!(committed(&project), "mine\nnew\n");
}

#[test]
fn the_approval_names_the_old_tests_that_were_edited() {
    let project = repository("auto-dev");
    add_remote(&project);
    let mut agent = planned(&project, true);
    implement(&mut agent, "echo true >test.sh; touch new_test.sh");
    has(agent.at("propose")["text"].as_str().unwrap(), "Old tests edited or deleted: test.sh");
}

#[test]
fn a_new_plan_keeps_the_files_that_the_first_one_made() {
    let project = repository("auto-dev");
    let mut agent = planned(&project, true);
    project.write("first", "");
    agent.answer("blocked", &["The plan is wrong"]);
    agent.call(&["--exec", "resume", "--from", "plan"]);
    agent.done("plan", &plan(true, "Second"));
    agent.accept("plan");
    implement(&mut agent, "touch second");
    assert_eq!(committed(&project), "first\nsecond\n");
}

#[test]
fn findings_are_fixed_and_no_remote_ends_it_at_the_commit() {
    let project = repository("auto-dev");
    project.commit_all();
    let mut agent = planned(&project, true);
    project.write("sum", "5\n");
    agent.done("implement", "Changed");
    project.shell("echo 4 >sum; echo draft >new");
    agent.done("implement", "Changed");
    agent.accept("implement");
    agent.done("review", r#"["new: it is a draft"]"#);
    has(&agent.input("fix"), "it is a draft");
    project.write("new", "final\n");
    agent.done("fix", "Finished it");
    agent.completed_in(9);
    assert_eq!(project.shell("git show feat/files:new; git status --short"), "final\n");
}

#[test]
fn a_resolved_issue_or_a_dirty_tree_makes_no_branch() {
    let project = repository("auto-dev");
    planned(&project, false).completed_in(4);
    project.write("sum", "5\n");
    start(&project).halted("Commit or stash");
    assert_eq!(project.shell("git branch"), "* main\n");
}

#[test]
fn no_work_and_work_on_another_branch_are_not_committed() {
    for (script, why) in
        [("", "[Failed] commit"), ("git switch -q main; touch new", "Check out feat/files")]
    {
        let project = repository("auto-dev");
        let mut agent = planned(&project, true);
        implement(&mut agent, script);
        agent.halted(why);
        assert_eq!(project.shell("git rev-list --count --all"), "1\n");
    }
}

#[test]
fn a_commit_that_is_not_the_checked_code_halts() {
    for (hook, why) in
        [("echo 5 >sum; git add sum", "2 + 2 is not 5"), ("echo >>new", "A git hook")]
    {
        let project = repository("auto-dev");
        add_remote(&project);
        project.install("hook", hook);
        project.shell("ln -s ~/bin/hook .git/hooks/pre-commit");
        let mut agent = planned(&project, true);
        implement(&mut agent, "touch new");
        agent.halted(why);
    }
}

#[test]
fn three_runs_at_once_each_push_their_own_worktrees_branch() {
    let project = repository("auto-dev");
    project.commit_all();
    add_remote(&project);
    project.write("../plan", format!(r#"{{"status": "done", "output": {}}}"#, plan(true, "Add")));
    project.install(
        "agent",
        r#"case $(cat) in
            *"step plan "*) cat ~/../plan ;;
            *"step implement "*) touch "made-$PIPELINE_RUN"; echo '{"status": "done"}' ;;
            *) echo '{"status": "done", "output": []}' ;;
        esac"#,
    );
    let flags = ["--worktree", "--auto", "--approve", "propose", "--agent", "agent"];
    let runs = ["issue=1", "issue=2", "issue=3"].map(|issue| {
        project.spawn(&[&["run", "auto-dev", issue, TEST, "pull-request="], &flags[..]].concat())
    });
    for run in runs {
        Reply::of(run).accepted();
    }
    let pushed = remote_refs(&project);
    assert_eq!(pushed.lines().count(), 3);
    for branch in pushed.lines() {
        let run = branch.strip_prefix("refs/heads/pipeline-").unwrap();
        let files = project.shell(&format!("git log --name-only --format= main..{branch}"));
        assert_eq!(files, format!("made-{run}\n"));
    }
    assert_eq!(project.shell("git status --short --branch"), "## main\n");
}
