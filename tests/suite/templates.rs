//! Each template, run on a real repository. The test plays the agent and does the work.

use serde_json::{Value, json};

use crate::support::{Project, has, steps, ticket};

const ODD_NAMES: [&str; 6] = [
    "-n.txt",
    "[a]*.txt",
    "it's \"$(touch hit)\".txt",
    "line\nbreak\\.txt",
    "two words.txt",
    "한글.txt",
];
const TEST: &str = "test=sh test.sh";

/// A project of one commit whose test passes while `sum` holds 4. The template is untracked.
fn repository(template: &str) -> Project {
    let project = Project::empty();
    project.write("sum", "4\n");
    project
        .write("test.sh", "grep -qx 4 sum || { echo \"2 + 2 is not $(cat sum)\" >&2; exit 1; }\n");
    project.commit_all();
    project.ok(&["add", "--template", template, "--save"]);
    project.ok(&["validate", "--strict", template]);
    project
}

fn add_remote(project: &Project) {
    project.shell("git init -q --bare ../remote.git; git remote add origin ../remote.git");
}

fn remote_refs(project: &Project) -> String {
    project.shell("git -C ../remote.git for-each-ref --format='%(refname)'")
}

struct Agent<'p> {
    project: &'p Project,
    reply: Value,
    calls: usize,
}

impl<'p> Agent<'p> {
    #[track_caller]
    fn start(project: &'p Project, arguments: &[&str]) -> Self {
        let mut agent = Self { project, reply: Value::Null, calls: 0 };
        agent.call(&[&["start"], arguments].concat());
        agent
    }

    /// Makes the call, then opens the gates that ask the user nothing.
    #[track_caller]
    fn call(&mut self, arguments: &[&str]) {
        self.reply = self.project.json(arguments);
        self.calls += 1;
        if self.action()["kind"] == "gate" && self.action()["confirm"] == false {
            self.answer("go", &[]);
        }
    }

    #[track_caller]
    fn answer(&mut self, verb: &str, rest: &[&str]) {
        let ticket = ticket(&self.reply).to_owned();
        let exec: &[_] = if self.action()["exec"] == true { &["--exec"] } else { &[] };
        self.call(&[exec, &[verb, &ticket], rest].concat());
    }

    fn action(&self) -> &Value {
        &self.reply["actions"][0]
    }

    /// The first open action, which must be of this step.
    #[track_caller]
    fn at(&self, step: &str) -> &Value {
        assert_eq!(steps(&self.reply).first(), Some(&step), "{:#}", self.reply);
        self.action()
    }

    #[track_caller]
    fn input(&self, step: &str) -> String {
        let inputs = self.at(step)["inputs"].as_array().unwrap();
        inputs.iter().map(|input| input["text"].as_str().unwrap()).collect()
    }

    #[track_caller]
    fn done(&mut self, step: &str, output: &str) {
        self.at(step);
        self.answer("done", &["Done", "--output", output]);
    }

    #[track_caller]
    fn approve(&mut self, step: &str) {
        assert_eq!(self.at(step)["confirm"], true);
        self.answer("go", &[]);
    }

    fn retry(&mut self) {
        self.call(&["--exec", "resume", "--retry"]);
    }

    #[track_caller]
    fn halted(&self, why: &str) {
        assert_eq!(self.reply["state"], "halted", "{:#}", self.reply);
        has(&self.reply["display"].to_string(), why);
    }

    #[track_caller]
    fn completed_in(&self, calls: usize) {
        assert_eq!(self.reply["state"], "completed", "{:#}", self.reply);
        assert_eq!(self.calls, calls);
    }
}

mod deploy {
    use super::*;

    const DEPLOY: [&str; 3] = ["deploy", TEST, "deploy=echo $PARAM_TARGET | tee -a live"];

    #[test]
    fn checks_builds_asks_and_deploys() {
        let project = repository("deploy");
        let more =
            ["lint=echo lint >>log", "build=echo build >>log", "smoke=cat live >>log", "target=eu"];
        let mut agent = Agent::start(&project, &[&DEPLOY[..], &more, &["--auto"]].concat());
        assert_eq!([project.read("log"), project.read("live")], ["lint\nbuild\n", ""]);
        has(agent.at("deploy")["text"].as_str().unwrap(), "tee -a live");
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
}

mod fix_until_green {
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
        Agent::start(&red(), &["fix-until-green", "test=./absent.sh"]).halted("exit status 127");
    }
}

mod review_changes {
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
        project
            .shell("git branch topic; echo 5 >sum; git commit -qam Later; git checkout -q topic");
        project.shell("echo a >mine; git add mine; git commit -qm Mine");
        assert_eq!(
            review_all(&mut Agent::start(&project, &["review-changes", "base=main"])),
            ["mine"]
        );
    }

    #[test]
    fn works_before_the_first_commit() {
        let project = repository("review-changes");
        project.shell("git checkout -q --orphan fresh");
        assert_eq!(
            review_all(&mut Agent::start(&project, &["review-changes"])),
            ["sum", "test.sh"]
        );
    }

    #[test]
    fn no_change_needs_no_agent_and_an_unknown_base_halts() {
        let project = repository("review-changes");
        Agent::start(&project, &["review-changes"]).completed_in(2);
        Agent::start(&project, &["review-changes", "base=absent"]).halted("absent");
    }
}

mod release {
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
        Agent::start(&project, &["release", "version=1.1", TEST]).completed_in(2);
        assert_eq!(project.shell("git tag"), "v1.10\n");

        project.shell("git commit -q --allow-empty -m Faster");
        let mut agent = Agent::start(&project, &["release", "version=1.1", TEST]);
        assert_eq!(
            agent.input("notes").trim_end(),
            project.shell("git log -1 --format='%h Faster'").trim_end()
        );
        agent.done("notes", "The file already mentions it");
        has(agent.at("notes")["feedback"].as_str().unwrap(), "no new section for 1.1");
    }

    #[test]
    fn halts_before_changing_anything() {
        for (setup, version, why) in [
            ("echo 5 >sum", "version=1", "Commit or stash"),
            ("git tag v1", "version=1", "v1 already exists"),
            ("git checkout -q --detach", "version=1", "Check out a branch"),
            ("echo 5 >sum; git commit -qam Break", "version=1", "2 + 2 is not 5"),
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
        agent.halted("publish");
        project.write("token", "");
        agent.retry();
        agent.approve("ship");
        agent.completed_in(6);
    }
}

mod migrate {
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
        let mut agent = Agent::start(&project, &[&MIGRATE[..], &["paths=*.txt"]].concat());
        agent.answer("done", &["Changed"]);
        has(agent.action()["feedback"].as_str().unwrap(), "a.txt:1:colour");
        project.shell("echo hue >a.txt; echo 5 >sum");
        agent.answer("done", &["Changed"]);
        project.shell("git checkout -q .");
        agent.done("repair", "Undid it all");
        has(agent.at("repair")["feedback"].as_str().unwrap(), "the old form again");
        project.write("a.txt", "hue\n");
        agent.done("repair", "Mended");
        agent.completed_in(6);
    }

    #[test]
    fn no_match_needs_no_agent_and_a_bad_pattern_halts() {
        let project = repository("migrate");
        Agent::start(&project, &MIGRATE).completed_in(2);
        Agent::start(&project, &["migrate", "change=c", "pattern=(", TEST])
            .halted("[Failed] files");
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
}

mod auto_dev {
    use super::*;

    const TITLE: &str = "Add \"it's\" $(touch hit)";

    fn planned(project: &Project, needed: bool) -> Agent<'_> {
        let open = "pull-request=git log -1 --format=%s >../request";
        let mut agent = Agent::start(project, &["auto-dev", "issue=Add files", TEST, open]);
        let plan =
            json!({"needed": needed, "branch": "feat/files", "title": TITLE, "plan": "Add them"});
        agent.done("plan", &plan.to_string());
        agent
    }

    #[test]
    fn commits_only_its_own_files_and_pushes_once_approved() {
        let project = repository("auto-dev");
        add_remote(&project);
        project.write("my \"secret\".env", "untracked before the work");
        let mut agent = planned(&project, true);
        ODD_NAMES.iter().for_each(|name| project.write(name, "new\n"));
        agent.done("implement", "Added");
        agent.done("review", "[]");
        assert_eq!(remote_refs(&project), "");
        agent.approve("propose");
        agent.completed_in(5);
        assert_eq!(remote_refs(&project), "refs/heads/feat/files\n");
        assert_eq!(project.read("../request").trim_end(), TITLE);
        assert_eq!(project.shell("git diff -z --name-only main HEAD"), ODD_NAMES.join("\0") + "\0");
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
        agent.done("review", r#"["new: it is a draft"]"#);
        has(&agent.input("fix"), "it is a draft");
        project.write("new", "final\n");
        agent.done("fix", "Finished it");
        agent.completed_in(6);
        assert_eq!(project.shell("git show feat/files:new; git status --short"), "final\n");
    }

    #[test]
    fn a_resolved_issue_or_a_dirty_tree_makes_no_branch() {
        let project = repository("auto-dev");
        planned(&project, false).completed_in(2);
        project.write("sum", "5\n");
        planned(&project, true).halted("Commit or stash");
        assert_eq!(project.shell("git branch"), "* main\n");
    }

    #[test]
    fn work_that_changed_nothing_is_not_proposed() {
        let project = repository("auto-dev");
        let mut agent = planned(&project, true);
        agent.done("implement", "All done");
        agent.done("review", "[]");
        agent.halted("[Failed] commit");
    }
}
