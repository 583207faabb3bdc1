//! `list`, `validate`, `show`, `add` and `delete`.

use serde_json::json;

use crate::disk::run_of;
use crate::support::{HELPER, Project, Reply, has, lacks, pipeline, steps, ticket};

const ONE_STEP: &str = "steps: [{ name: a, description: A, prompt: Do a }]";

#[test]
fn an_empty_project_says_how_to_begin() {
    let reply = Project::empty().ok(&[]);
    has(&reply, "No pipelines found in workflows/. Create one with: /pipeline add <description>");
    has(&reply, "fix-until-green");
}

#[test]
fn the_list_has_pipelines_then_templates_and_names_a_broken_file() {
    let project = Project::with(ONE_STEP);
    project.write("workflows/q.yml", pipeline("q", ONE_STEP));
    project.write("workflows/bad.yaml", "name: [");
    project.write("workflows/notes.txt", "no pipeline");
    project.write("templates/workflows/ours.yaml", pipeline("ours", ONE_STEP));

    let text = project.ok(&["list"]);
    assert_eq!(text, project.ok(&["--list"]));
    has(&text, "Available Pipelines (workflows/)\n\n| Pipeline | Description | Steps |\n");
    has(&text, "| p        | A test      | 1     |\n| q ");
    has(&text, "(parse error, skipped)");

    let list = project.json(&["list"]);
    assert_eq!(
        list["pipelines"][1],
        json!({ "name": "q", "description": "A test", "steps": 1, "file": "workflows/q.yml" })
    );
    assert_eq!(list["templates"][4]["name"], "ours");
    assert_eq!(list["skipped"][0]["file"], "workflows/bad.yaml");
}

#[test]
fn a_table_lines_up_and_keeps_text_in_its_cell() {
    let project = Project::empty();
    for (name, description) in
        [("a", "배포 전 검사"), ("b", "\"x | y\\n\\e[31mz\""), ("c", "plain")]
    {
        let file = format!("name: {name}\ndescription: {description}\n{ONE_STEP}");
        project.write(format!("workflows/{name}.yaml"), file);
    }
    let text = project.ok(&["list"]);
    let rows: Vec<_> = text.lines().skip(2).take_while(|line| line.starts_with('|')).collect();
    assert_eq!(rows.len(), 5, "{text}");
    let width = <str as unicode_width::UnicodeWidthStr>::width;
    assert!(rows.iter().all(|row| width(row) == width(rows[0])), "{text}");
    has(&text, "x \\| y");
    lacks(&text, "\x1b");
}

#[test]
fn another_folder_is_named_with_dir() {
    let project = Project::empty();
    project.write("ops/p.yaml", pipeline("p", ONE_STEP));
    has(&project.ok(&["list", "--dir", "ops"]), "Available Pipelines (ops/)");
    project.refused(1, &["start", "p"]);
    assert_eq!(project.json(&["start", "p", "--dir", "ops"])["state"], "waiting");
    has(&project.ok(&["resume"]), "File: ops/p.yaml");
}

#[test]
fn an_unknown_name_lists_the_others_and_suggests_the_nearest() {
    let project = Project::empty();
    for name in ["publish", "lint"] {
        project.write(format!("workflows/{name}.yaml"), pipeline(name, ONE_STEP));
    }
    for verb in ["start", "show", "delete", "run"] {
        assert_eq!(
            project.refused(1, &[verb, "pubish"]),
            "Pipeline \"pubish\" not found. Use /pipeline to list available pipelines.\n\
             Available: lint, publish. Did you mean \"publish\"?\n"
        );
    }
    has(&project.refused(1, &["start", "migrate"]), "/pipeline add --template migrate");
}

#[test]
fn two_files_of_one_name_are_refused() {
    let project = Project::with(ONE_STEP);
    project.write("workflows/p.yml", pipeline("p", ONE_STEP));
    has(&project.refused(1, &["start", "p"]), "Both p.yaml and p.yml exist");
}

#[test]
fn validate_reports_every_file_and_strict_refuses_warnings() {
    let project = Project::with("steps: [{ name: a, prompt: Do a }]");
    has(&project.ok(&["validate"]), "valid, with 1 warning");
    assert_eq!(project.call(&["validate", "p", "--strict"]).status, Some(1));

    let broken = pipeline(
        "q",
        "steps:\n  - { name: a, description: A }\n  - { name: B, description: B, run: ls }",
    );
    let reply = project.feed(&["validate", "-", "workflows/p.yaml", "--json"], broken);
    assert_eq!(reply.status, Some(1));
    let files = &serde_json::from_str::<serde_json::Value>(&reply.stdout).unwrap()["files"];
    let found: Vec<_> = (files[0]["diagnostics"].as_array().unwrap().iter())
        .map(|found| (found["code"].as_str().unwrap(), found["line"].as_u64().unwrap()))
        .collect();
    assert_eq!(found, [("no-body", 5), ("invalid-name", 6)]);
    assert_eq!((&files[0]["valid"], &files[1]["valid"]), (&json!(false), &json!(true)));
}

#[test]
fn a_skill_that_is_on_no_disk_is_a_warning_and_one_that_is_has_its_path() {
    let project = Project::with(
        "steps:\n  - { name: a, description: A, skill: tidy, args: src }\n  - { name: b, description: B, skill: absent }",
    );
    project.write(".agents/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies up\n---\n");
    let reply = project.ok(&["start", "p"]);
    assert_eq!(reply.matches("[Warning]").count(), 1, "{reply}");
    has(&reply, "`absent`");
    has(&reply, ".agents/skills/tidy/SKILL.md) for:\nA\nARGS src");
    has(&project.ok(&["guide", "add"]), "- tidy: Tidies up");
}

#[test]
fn show_fills_in_params_and_runs_nothing() {
    let project = Project::with(
        "params: { who: { description: Who } }\nsteps:\n\
         - { name: a, description: A, prompt: 'Greet {{ params.who }}' }\n\
         - { name: b, description: B, run: touch ran }",
    );
    let before = project.files();
    let text = project.ok(&["--exec", "show", "p", "who=world"]);
    has(&text, "Greet world");
    has(&text, "$ touch ran");
    assert_eq!(project.files(), before);
}

#[test]
fn add_previews_then_saves_and_never_overwrites_unasked() {
    let (project, file) = (Project::empty(), pipeline("greet", ONE_STEP));
    assert_eq!(
        project.feed(&["add", "-", "--description", "say hello"], &file).accepted(),
        format!(
            "[Pipeline Add] Generated pipeline from: \"say hello\"\n\n--- Preview ---\n{file}--- End Preview ---\n\n\
             Save to workflows/greet.yaml? [Yes/Edit/Cancel]\n"
        )
    );
    assert_eq!(project.read("workflows/greet.yaml"), "");
    project.feed(&["add", "-", "--save"], &file).accepted();

    let other = file.replace("Do a", "Do b");
    has(&project.feed(&["add", "-", "--save"], &other).stderr, "already exists");
    assert_eq!(project.read("workflows/greet.yaml"), file);
    project.feed(&["add", "-", "--save", "--force"], &other).accepted();
    assert_eq!(project.read("workflows/greet.yaml"), other);
}

#[test]
fn add_refuses_an_invalid_pipeline_with_its_errors() {
    let project = Project::empty();
    let reply = project.feed(&["add", "-", "--save"], pipeline("p", "steps: [{ name: a }]"));
    assert_eq!(reply.status, Some(1));
    has(&reply.stderr, "no-body");
    assert_eq!(project.read("workflows/p.yaml"), "");
}

#[test]
fn delete_asks_first_and_then_cancels_the_run() {
    let project = Project::with(ONE_STEP);
    project.ok(&["start", "p"]);
    let question = project.ok(&["delete", "p"]);
    has(
        &question,
        "[Pipeline Delete] p\n├── File: workflows/p.yaml\n├── Description: A test\n└── Steps: 1\n",
    );
    has(&question, "Delete this pipeline? [Yes/Cancel]");
    assert!(project.state_file("p").exists());

    project.ok(&["delete", "p", "--yes"]);
    assert!(!project.root.join("workflows/p.yaml").exists() && !project.state_file("p").exists());
    assert_eq!(project.ok(&["resume"]), "No halted pipelines found.\n");
}

#[test]
fn the_list_marks_a_pipeline_with_an_unfinished_run() {
    let project = Project::with(ONE_STEP);
    project.write("workflows/q.yaml", pipeline("q", ONE_STEP));
    let a = project.json(&["start", "p"]);
    let text = project.ok(&["list"]);
    has(&text, &format!("| p        | A test [run {} is waiting] | 1 ", run_of(&a)));
    assert_eq!(text.matches("[run").count(), 1);
    assert_eq!(project.json(&["list"])["pipelines"][0]["unfinished"], json!([a["run"]]));
    project.ok(&["done", ticket(&a), "ok"]);
    lacks(&project.ok(&["list"]), "[run");
}

const PERSONAL: &str = "../home/.config/pipeline/workflows";

#[test]
fn a_personal_pipeline_is_saved_listed_apart_and_found_after_the_projects() {
    let project = Project::with(ONE_STEP);
    for name in ["p", "mine"] {
        let file = pipeline(name, &ONE_STEP.replace("Do a", "Do it my way"));
        project.feed(&["add", "-", "--save", "--personal"], &file).accepted();
        assert_eq!(project.read(format!("{PERSONAL}/{name}.yaml")), file);
    }
    has(&project.ok(&["list"]), "\n\nPersonal Pipelines (");
    let list = project.json(&["list"]);
    assert_eq!(list["pipelines"].as_array().unwrap().len(), 1);
    assert_eq!(list["personal"][0]["name"], "mine");
    has(&project.ok(&["show", "mine"]), "my way");
    has(&project.ok(&["validate", "mine"]), "mine.yaml — valid");
    lacks(&project.ok(&["show", "p"]), "my way");
    has(&project.refused(1, &["start", "mien"]), "Available: mine, p.");
    project.refused(1, &["show", "mine", "--dir", "workflows"]);

    let mut elsewhere = project.command(&["show", "mine"]);
    let elsewhere = elsewhere.env("XDG_CONFIG_HOME", project.tmp()).spawn().unwrap();
    has(&Reply::of(elsewhere).stderr, "not found");
}

#[test]
fn personal_and_project_pipelines_call_each_other_and_resume_as_they_began() {
    let project = Project::with("steps: [{ name: call, pipeline: part }]");
    // As a folder of dotfiles is linked in.
    project.shell("mkdir -p ~/dotfiles/pipeline/workflows; ln -s dotfiles ~/.config");
    let personal = |name: &str, body: &str| {
        project.write(format!("{PERSONAL}/{name}.yaml"), pipeline(name, body));
    };
    personal("part", "steps: [{ name: personal, prompt: A }]");
    personal("mine", "steps: [{ name: x, pipeline: part }, { name: y, pipeline: ours }]");
    project.write("workflows/ours.yaml", pipeline("ours", ONE_STEP));
    assert_eq!(steps(&project.json(&["start", "p"])), ["call/personal"]);
    assert_eq!(steps(&project.json(&["resume", "p", "--retry"])), ["call/personal"]);

    project.write("workflows/part.yaml", pipeline("part", ONE_STEP));
    assert_eq!(steps(&project.json(&["start", "p", "--new"])), ["call/a"]);
    assert_eq!(steps(&project.json(&["start", "mine"])), ["x/personal"]);
    assert_eq!(steps(&project.json(&["resume", "mine", "--skip"])), ["y/a"]);
    project.remove_runs();
    assert_eq!(steps(&project.json(&["resume", "mine", "--retry"])), ["y/a"]);
}

#[test]
fn a_delete_that_is_confirmed_twice_spares_the_personal_namesake() {
    let project = Project::with(ONE_STEP);
    let personal = format!("{PERSONAL}/p.yaml");
    project.write(&personal, pipeline("p", ONE_STEP));
    project.install("pipeline-helper", &format!("exec '{HELPER}' \"$@\""));
    let answer = || project.ok(&["delete", "p"]).split("ANSWER ").nth(1).unwrap().to_owned();
    let first = answer();
    project.shell(&format!("{first} {} || true", first.trim()));
    assert_eq!(project.read("workflows/p.yaml"), "");
    assert_ne!(project.read(&personal), "");

    project.ok(&["start", "p"]);
    project.shell(&answer());
    assert_eq!(project.read(&personal), "");
    assert_eq!(project.run_states(), ["cancelled"]);
}

#[test]
fn skills_are_found_in_claude_codes_order() {
    let project = Project::with("steps: [{ name: a, description: A, skill: tidy }]");
    let files = [
        "../claude/skills/tidy/SKILL.md",
        ".claude/skills/tidy/SKILL.md",
        "../claude/commands/tidy.md",
        ".claude/commands/tidy.md",
        ".agents/skills/tidy/SKILL.md",
    ];
    files.iter().for_each(|file| project.write(file, "Tidy up"));
    project.write("../home/.claude/skills/tidy/SKILL.md", "Not in Claude Code's home");
    for file in files {
        let mut start = project.command(&["start", "p", "--new"]);
        start.env("CLAUDE_CONFIG_DIR", project.root.with_file_name("claude"));
        let reply = Reply::of(start.spawn().unwrap()).accepted();
        has(&reply, &format!("{})", file.trim_start_matches("..")));
        std::fs::remove_file(project.root.join(file)).unwrap();
    }
}

#[test]
fn a_plugin_may_be_one_skill_at_its_root() {
    let project = Project::with("steps: [{ name: a, description: A, skill: 'kit:tidy' }]");
    let plugins =
        json!({ "plugins": { "kit@shop": [{ "installPath": project.home().join("kit") }] } });
    project.write("../home/.claude/plugins/installed_plugins.json", plugins.to_string());
    project.write("../home/kit/SKILL.md", "---\nname: tidy\n---\n");
    has(&project.ok(&["start", "p"]), "kit/SKILL.md");
}
