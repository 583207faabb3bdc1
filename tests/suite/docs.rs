//! The examples in the docs.

use std::fs;
use std::path::Path;

use yaml_serde::Value as Yaml;

use crate::support::{HELPER, Project, REPOSITORY, Reply, files_under, has};

/// Succeeds at any task, and gives the output that the docs' one contract asks for.
const AGENT: &str = r#"case $(cat) in *CHANGELOG.md*) echo '## 1.4.0' >> CHANGELOG.md ;; *'failing tests pass.'*) echo : > b.sh ;; esac
echo '{"status":"done","summary":"ok","output":{"problems":[]}}'"#;

fn read(page: &str) -> String {
    fs::read_to_string(Path::new(REPOSITORY).join(page)).unwrap()
}

fn blocks<'t>(text: &'t str, language: &str) -> Vec<&'t str> {
    let fenced = text.split("```").skip(1).step_by(2);
    fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

/// A tagged and pushed repository with a changed file, and with the page's whole pipelines.
fn project_of(page: &str) -> (Project, Vec<String>) {
    let (project, text) = (Project::empty(), read(page));
    let names = blocks(&text, "yaml").into_iter().filter_map(|block| {
        let name = block.lines().next()?.strip_prefix("name: ")?;
        project.write(format!("workflows/{name}.yaml"), block);
        Some(name.into())
    });
    let names = names.collect();
    project.install("make", r#"[ "$1" = test ] || cat > announced"#);
    project.shell("mkdir tests; touch tests/old CHANGELOG.md a.sh b.sh c.sh d.sh");
    project.commit_all();
    project.shell("git tag v1; git init -q --bare ../remote; git remote add origin ../remote; git push -qu origin main");
    project.write("a.sh", "true");
    (project, names)
}

#[test]
fn every_whole_pipeline_is_strictly_valid_and_runs_to_its_end() {
    let mut ran = Vec::new();
    for page in ["README.md", "docs/pipelines.md", "docs/checkout.md", "docs/ci.md"] {
        for name in project_of(page).1.into_iter().filter(|name| name != "broken") {
            let project = project_of(page).0;
            project.ok(&["validate", &name, "--strict"]);
            let params = if ["ship", "feature"].contains(&&*name) { &["1.4.0"][..] } else { &[] };
            let approvals = ["tag", "push", "announce", "propose"].into_iter();
            let text = project.read(format!("workflows/{name}.yaml"));
            let approvals = approvals.filter(|step| text.contains(&format!("- name: {step}")));
            let mut args = [&["run", &name, "--auto", "--agent", AGENT], params].concat();
            args.extend(approvals.flat_map(|step| ["--approve", step]));
            has(&project.ok(&args), "completed successfully");
            ran.push(name);
        }
    }
    assert_eq!(ran, ["ship", "feature", "polish", "mend", "publish", "scripts"]);
}

#[test]
fn the_readmes_broken_file_gets_the_error_that_it_shows() {
    let reply = project_of("README.md").0.call(&["validate", "broken"]);
    has(&reply.stdout, blocks(&read("README.md"), "text")[0]);
}

#[test]
fn the_guides_example_and_this_repositorys_pipelines_are_strictly_valid() {
    let (project, names) = project_of("commands/add.md");
    assert_eq!(names.len(), 1);
    project.ok(&["validate", "--strict"]);
    project.ok(&["validate", "--strict", "--dir", &format!("{REPOSITORY}/workflows")]);
}

/// Runs the job's `run:` steps as GitHub would, and returns its summary.
fn run_job(project: &Project, workflow: &str, job: &str, shard: &str) -> String {
    let workflow: Yaml = yaml_serde::from_str(&read(workflow)).unwrap();
    let steps = workflow["jobs"][job]["steps"].as_sequence().unwrap();
    for script in steps.iter().filter_map(|step| step["run"].as_str()) {
        let mut bash = project.program("bash");
        bash.args(["-ec", script]).envs([
            ("HELPER", HELPER),
            ("GITHUB_STEP_SUMMARY", "summary"),
            ("SHARD", shard),
        ]);
        Reply::of(bash.spawn().unwrap()).accepted();
    }
    project.read("summary")
}

#[test]
fn a_run_is_carried_from_one_job_to_the_next() {
    let (first, second) = (project_of("docs/ci.md").0, project_of("docs/ci.md").0);
    second.shell(&format!(
        "git fetch -q '{}' main; git reset -q --hard FETCH_HEAD",
        first.root.display()
    ));
    first.write("key.pem", "untracked, and never to be uploaded");
    run_job(&first, "docs/ci/approval.yml", "prepare", "");
    crate::support::lacks(
        &first.shell("tar -xOf run.tar | tr -cd '[:print:]'"),
        "never to be uploaded",
    );
    assert_eq!(first.read("announced"), "");
    fs::copy(first.root.join("run.tar"), second.root.join("run.tar")).unwrap();
    let notes = first.shell("git log -1 --format='%h %s'");
    drop(first);
    has(&run_job(&second, "docs/ci/approval.yml", "publish", ""), "All 3 steps completed");
    assert_eq!(second.read("announced"), notes);
}

#[test]
fn the_matrix_gives_each_file_to_one_job() {
    let shares = ["0", "1", "2"].map(|shard| {
        let project = project_of("docs/ci.md").0;
        has(&run_job(&project, "docs/ci/matrix.yml", "shard", shard), "All 2 steps completed");
        project.ok(&["output", "scripts", "files"])
    });
    assert_eq!(shares, ["c.sh\n", "a.sh\nd.sh\n", "b.sh\n"]);
}

fn pages() -> Vec<String> {
    let in_folder = |folder: &'static str| {
        let files = files_under(&Path::new(REPOSITORY).join(folder)).into_keys();
        files.map(move |file| format!("{folder}/{}", file.display()))
    };
    let pages = in_folder("docs").chain(in_folder("commands")).filter(|page| page.ends_with(".md"));
    pages.chain(["README.md", "CHANGELOG.md"].map(String::from)).collect()
}

/// As GitHub makes it.
fn anchor(heading: &str) -> String {
    let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    words.replace(|letter: char| !letter.is_alphanumeric() && letter != '-', "")
}

#[test]
fn every_link_leads_somewhere() {
    for page in pages() {
        let text = read(&page);
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.starts_with("https:")) {
            let (file, part) = link.split_once('#').unwrap_or((link, ""));
            let here = Path::new(REPOSITORY).join(&page);
            let target = if file.is_empty() { here } else { here.with_file_name(file) };
            let linked = fs::read_to_string(target).unwrap_or_else(|_| panic!("{page}: {link}"));
            let mut anchors = linked.lines().filter(|line| line.starts_with('#')).map(anchor);
            assert!(part.is_empty() || anchors.any(|found| found == part), "{page}: {link}");
        }
    }
}
