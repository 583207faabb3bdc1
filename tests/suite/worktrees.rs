//! `run --worktree`.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::{Project, Reply, has, lacks, next, pipeline, wait_until};

const DONE: &str = r#"echo '{"status":"done","summary":"ok"}'"#;
const LOOKS: &str = "steps: [{ name: a, description: A, run: cat a.txt }]";
/// It halts, with an edit made, for as long as the home folder has no file `go`.
const EDITS: &str = "steps:
  - { name: edit, description: E, run: 'echo edited > a.txt' }
  - { name: wait, description: W, run: test -e ~/go }";
const CHECKOUT: &str = "git status --porcelain; git rev-parse HEAD --abbrev-ref HEAD; cat a.txt";

/// The pipeline is not committed.
fn repository(steps: &str) -> Project {
    let project = Project::empty();
    project.write("a.txt", "committed\n");
    project.write(".gitignore", "ignored\n");
    project.commit_all();
    project.write("workflows/p.yaml", pipeline("p", steps));
    project
}

/// The run's id, and its root.
#[track_caller]
fn run(project: &Project, status: i32, flags: &[&str]) -> (String, PathBuf) {
    let reply = project.call(&[&["run", "p", "--worktree", "--json"], flags].concat());
    assert_eq!(reply.status, Some(status), "{reply:#?}");
    let reply: Value = serde_json::from_str(&reply.stdout).unwrap();
    (reply["run"].as_str().unwrap().into(), reply["worktree"].as_str().unwrap().into())
}

fn call_in(project: &Project, folder: &Path, args: &[&str]) -> Reply {
    Reply::of(project.command(args).current_dir(folder).spawn().unwrap())
}

#[test]
fn the_users_checkout_is_left_alone_and_cannot_harm_the_run() {
    let project = repository(EDITS);
    project.write("a.txt", "the user's\n");
    let before = project.shell(CHECKOUT);
    let (id, root) = run(&project, 1, &[]);
    assert_eq!(project.shell(CHECKOUT), before);
    assert_eq!(project.shell("find . -name a.txt"), "./a.txt\n");

    project.shell(
        "git clean -qfdx -e workflows; git switch -qc other; git commit -qam Mine; touch ~/go",
    );
    let text = project.ok(&["run", "p", "--resume"]);
    has(&text, &format!("[Worktree] {}, on pipeline-{id}", root.display()));
    lacks(&text, "[Changed] While");
    assert_eq!(project.read(root.join("a.txt")), "edited\n");
    assert_eq!(project.read("a.txt"), "the user's\n");
}

#[test]
fn it_is_removed_only_if_it_holds_no_work() {
    let cases = [
        ("cat a.txt", false),
        ("touch ignored", false),
        ("touch new", true),
        ("rm a.txt", true),
        ("git commit -qm Work --allow-empty", true),
        ("git switch -q --detach; git commit -qm Work --allow-empty", true),
        ("git commit -qm Work --allow-empty; git switch -q --detach HEAD~", true),
    ];
    for (command, is_kept) in cases {
        let project =
            repository(&format!("steps: [{{ name: a, description: A, run: '{command}' }}]"));
        project.shell("git config status.showUntrackedFiles no");
        let text = project.ok(&["run", "p", "--worktree"]);
        assert_eq!(text.contains("[Worktree] Removed"), !is_kept, "{command}: {text}");
        for list in ["git worktree list", "git branch"] {
            assert_eq!(project.shell(list).lines().count(), 1 + usize::from(is_kept), "{command}");
        }
        assert_eq!(project.ok(&["history"]).contains("[Worktree]"), is_kept);
        has(&project.ok(&["report"]), "p: completed");
        project.ok(&["diff"]);
    }
}

#[test]
fn a_halted_run_keeps_its_worktree_until_it_is_cancelled() {
    let project = repository("steps: [{ name: a, description: A, run: 'false' }]");
    let (_, root) = run(&project, 1, &[]);
    assert!(root.exists());
    project.ok(&["resume", "--abort"]);
    assert!(!root.exists());
}

#[test]
fn it_is_found_from_either_place_and_a_conversation_is_told_where_to_work() {
    let project = repository(
        "steps:
  - { name: edit, description: E, prompt: EDIT }
  - { name: more, description: M, prompt: MORE }",
    );
    let agent = format!("grep -q MORE && exit; echo edited > a.txt; {DONE}");
    let (id, root) = run(&project, 1, &["--agent", &agent]);
    let (later, _) = run(&project, 1, &["--agent", "true"]);
    // As after a restart.
    project.shell("rm -r $TMPDIR/pipeline-helper-*");

    let inside = |args: &[&str]| call_in(&project, &root, args).accepted();
    has(&inside(&["report", &later]), &format!("Run `{later}`"));
    assert_eq!(inside(&["history"]), project.ok(&["history"]));
    has(&inside(&["history"]), &format!("[Worktree] {id}: {}", root.display()));
    assert_eq!(inside(&["report"]), project.ok(&["report", &id]));
    assert_eq!(inside(&["diff"]), project.ok(&["diff", &id]));
    has(&inside(&["diff", "p"]), "-committed\n+edited");

    let action = project.ok(&["resume", &id, "--retry"]);
    has(&action, &format!("work in no other checkout: {}\n", root.display()));
    has(&inside(&["fail", next(&action), "no"]), &format!("/pipeline resume {id}"));
    has(&project.ok(&["done", next(&inside(&["resume", "--retry"])), "ok"]), "STATE completed");
}

#[test]
fn a_project_below_the_top_works_at_the_same_place_in_the_worktree() {
    let project = repository(LOOKS);
    project.shell(
        "mkdir -p apps/web apps/new; echo web > apps/web/a.txt; git add apps; git commit -qm Web",
    );
    let steps = "steps: [{ name: a, description: A, run: 'cat a.txt > copy', changes: [copy] }]";
    project.write("apps/web/workflows/p.yaml", pipeline("p", steps));
    let web = project.root.join("apps/web");
    call_in(&project, &web, &["run", "p", "--worktree"]).accepted();
    let history = call_in(&project, &web, &["history"]).accepted();
    let root = PathBuf::from(history.rsplit(": ").next().unwrap().trim());
    assert!(root.ends_with("apps/web"), "{history}");
    assert_eq!(project.read(root.join("copy")), "web\n");
    assert_eq!(call_in(&project, &root, &["history"]).accepted(), history);

    project.write("apps/new/workflows/p.yaml", pipeline("p", steps));
    let reply = call_in(&project, &project.root.join("apps/new"), &["run", "p", "--worktree"]);
    has(&reply.stderr, "no file of this project is in the current commit");
}

#[test]
fn what_cannot_have_a_worktree_is_refused_and_leaves_none() {
    let project = Project::with(LOOKS);
    let refusal = || project.refused(1, &["run", "p", "--worktree"]);
    has(&refusal(), "not in a git repository");
    project.shell("git init -q -b main");
    has(&refusal(), "no commit yet");
    project.commit_all();
    let mut call = project.command(&["run", "p", "--worktree"]);
    call.env("XDG_DATA_HOME", project.root.join("data"));
    has(&Reply::of(call.spawn().unwrap()).stderr, "it would lie inside this checkout");
    project.install("hook", "echo 'no luck' >&2; exit 1");
    project.shell("mkdir -p .git/hooks; ln -s ~/bin/hook .git/hooks/post-checkout");
    has(&refusal(), "no luck");
    assert_eq!(project.shell("git branch; git worktree list | wc -l | tr -d ' '"), "* main\n1\n");
}

#[test]
fn a_worktree_that_is_gone_is_named_and_its_run_can_be_cancelled() {
    let project = repository(EDITS);
    let (id, root) = run(&project, 1, &[]);
    project.shell(&format!("git worktree remove --force '{}'", root.display()));
    has(&project.refused(1, &["run", "p", "--resume"]), &format!("worktree of run {id} is gone"));
    has(&project.ok(&["diff"]), "-committed\n+edited");
    project.write("a.txt", "edited\n");
    project.refused(1, &["undo", "--yes"]);
    has(&project.ok(&["resume", &id, "--abort"]), "[Pipeline Cancelled]");
    assert_eq!(project.read("a.txt"), "edited\n");
}

#[test]
fn runs_in_worktrees_neither_refuse_nor_retire_others() {
    let project = repository(EDITS);
    let (first, _) = run(&project, 1, &[]);
    let plain = project.call(&["run", "p"]).stdout;
    let plain_id = project.json(&["history"])["runs"][0]["run"].as_str().unwrap().to_owned();
    has(&plain, &format!("or with: pipeline-helper run {plain_id} --resume"));
    project.shell("touch ~/go");
    run(&project, 0, &[]);
    has(&project.refused(1, &["run", "p"]), &plain_id);
    project.ok(&["run", &plain_id, "--resume"]);
    has(&project.ok(&["run", "p", "--resume"]), &format!("on pipeline-{first}"));
}

#[test]
fn a_result_is_reused_in_another_worktree() {
    let project = repository("steps: [{ name: a, description: A, prompt: Read, cache: [a.txt] }]");
    project.ok(&["run", "p", "--worktree", "--agent", DONE]);
    has(&project.ok(&["run", "p", "--worktree", "--agent", "false"]), "[Reused] a");
}

#[test]
fn three_issues_go_through_auto_dev_at_once_while_the_user_works_on() {
    let project = repository(LOOKS);
    project.ok(&["add", "--template", "auto-dev", "--save"]);
    project
        .shell("git init -q --bare ../remote; git remote add origin $HOME/../remote; mkdir ~/met");
    project.install(
        "agent",
        r#"task=$(cat); issue=$(echo "$task" | grep -o 'fault-[a-z]*' | head -n 1)
case $task in
*'Issue: '*) output="{\"needed\":true,\"branch\":\"fix/$issue\",\"title\":\"Mend $issue\",\"plan\":\"$issue\"}" ;;
*'Carry out'*) echo $issue > $issue.txt; touch ~/met/$issue; output=null
  for _ in $(seq 3000); do [ -e ~/go ] && break; sleep 0.02; done ;;
*) output=[] ;;
esac
echo "{\"status\":\"done\",\"summary\":\"ok\",\"output\":$output}""#,
    );
    let issues = ["fault-one", "fault-two", "fault-three"];
    let calls = issues.map(|issue| {
        let params = [&format!("issue={issue}"), "test=true", "pull-request=true"];
        project.spawn(
            &[&["run", "auto-dev", "--worktree", "--auto", "--agent", "agent"], &params[..]]
                .concat(),
        )
    });
    wait_until(|| issues.iter().all(|issue| project.home().join("met").join(issue).exists()));
    project.shell("echo mine > a.txt; git commit -qam Mine; echo more >> a.txt; touch ~/go");
    let before = project.shell(CHECKOUT);

    for (issue, reply) in issues.iter().zip(calls.map(Reply::of)) {
        assert_eq!(reply.status, Some(3), "{reply:#?}");
        let advice =
            reply.stdout.lines().find_map(|line| line.split_once("with: pipeline-helper "));
        let advice = Vec::from_iter(advice.unwrap().1.split(' '));
        project.ok(&advice);
        let pushed =
            project.shell(&format!("git diff --name-only main...origin/pipeline-{}", advice[1]));
        assert_eq!(pushed, format!("{issue}.txt\n"));
    }
    assert_eq!(project.shell(CHECKOUT), before);
}

#[test]
fn the_manuals_first_step_gets_the_ignored_files() {
    let manual = include_str!("../../docs/ci.md");
    let step =
        manual.split("```yaml\n").find(|block| block.starts_with("- name: prepare")).unwrap();
    let step = step.split("```").next().unwrap();
    let check = "- { name: check, description: C, run: 'grep -q KEY .env; test -d node_modules' }";
    let project = repository(&format!("steps:\n{step}{check}"));
    project.install("npm", "mkdir node_modules");
    project.write(".env", "KEY=1");
    project.ok(&["run", "p", "--worktree"]);
    assert!(!project.root.join("node_modules").exists());
    project.ok(&["run", "p"]);
}

#[test]
fn a_run_that_goes_on_from_its_state_file_keeps_its_worktree() {
    let project = repository(&format!("{EDITS}\n  - {{ name: look, run: grep edited a.txt }}"));
    run(&project, 1, &[]);
    project.shell("rm -r .pipeline; touch ~/go");
    has(&project.ok(&["--exec", "resume", "--retry"]), "STATE completed");
}

#[test]
fn an_edit_that_git_overlooks_keeps_the_worktree() {
    let project = repository(
        "steps: [{ name: a, description: A, run: 'git update-index --assume-unchanged a.txt; echo work > a.txt' }]",
    );
    let (_, root) = run(&project, 0, &[]);
    assert_eq!(project.read(root.join("a.txt")), "work\n");
}

#[test]
fn a_completed_run_whose_worktree_is_gone_is_offered_no_abort() {
    let project = repository(LOOKS);
    project.ok(&["run", "p", "--worktree"]);
    let refusal = project.refused(1, &["run", "p", "--resume", "--from", "a"]);
    has(&refusal, "is gone");
    lacks(&refusal, "--abort");
}
