//! Workflows of the shapes that people write, each driven as a conversation would drive it.

use serde_json::{Value, json};

use crate::support::{Project, REPOSITORY, has, lacks, next, ticket};

fn from_the_docs(name: &str) -> Project {
    let page = std::fs::read_to_string(format!("{REPOSITORY}/docs/pipelines.md")).unwrap();
    let block = page.split("```yaml\n").find(|block| block.starts_with(&format!("name: {name}\n")));
    let project = Project::empty();
    project.write(format!("workflows/{name}.yaml"), block.unwrap().split("```").next().unwrap());
    project.install("make", "");
    project.commit_all();
    project
}

fn give(project: &Project, ticket: &str, output: Value) -> String {
    project.ok(&["--exec", "done", ticket, "ok", "--output", &output.to_string()])
}

#[test]
fn a_person_revises_the_plan_before_it_is_built() {
    let project = from_the_docs("feature");
    let review = project.ok(&[
        "done",
        next(&project.ok(&["start", "feature", "Dark mode"])),
        "Three themes",
    ]);
    let again = project.ok(&["revise", next(&review), "Only two"]);
    let review = project.ok(&["done", next(&again), "Two themes"]);
    let build = project.ok(&["go", next(&review)]);
    has(&build, "INPUT plan:\n| Two themes");
    project.write("theme.css", "");
    has(
        &project.ok(&["--exec", "done", next(&build), "Built"]),
        "[Changed] build — theme.css\n\n[Pipeline Complete]",
    );
}

#[test]
fn the_words_of_two_reviewers_reach_the_reviser() {
    let project = from_the_docs("polish");
    let reviews = project.json(&["done", next(&project.ok(&["start", "polish"])), "Revised"]);
    give(&project, ticket(&reviews), json!({ "problems": ["No install command"] }));
    let round = give(
        &project,
        reviews["actions"][1]["ticket"].as_str().unwrap(),
        json!({ "problems": ["Two typos"] }),
    );
    has(&round, "[Round 2/3] rounds");
    has(&round, "PREVIOUS output of newcomer:\n| {\"problems\":[\"No install command\"]}");
    has(&round, "PREVIOUS output of editor:\n| {\"problems\":[\"Two typos\"]}");

    let reviews = project.json(&["done", next(&round), "Revised"]);
    lacks(&reviews["actions"].to_string(), "typos");
    give(&project, ticket(&reviews), json!({ "problems": [] }));
    has(
        &give(
            &project,
            reviews["actions"][1]["ticket"].as_str().unwrap(),
            json!({ "problems": [] }),
        ),
        "STATE completed",
    );
    assert_eq!(project.json(&["report"])["steps"][0]["attempts"], 2);
}

#[test]
fn an_interview_ends_in_a_document() {
    let project = Project::with(
        "steps:
  - name: interview
    description: I
    attempts: 10
    until: steps.think.output.question == null
    steps:
      - name: think
        description: T
        prompt: 'Notes: {{ steps.think.previous.notes }}. Answer: {{ steps.reply.previous }}.'
        output: { type: object, required: [notes], properties: { notes: {}, question: {} } }
      - name: reply
        description: R
        when: steps.think.output.question != null
        ask: '{{ steps.think.output.question }}'
  - { name: write, description: W, prompt: 'Write SPEC.md from {{ steps.think.output.notes }}' }",
    );
    project.ok(&["validate", "--strict"]);
    let first = project.ok(&["start", "p"]);
    has(&first, "Notes: null. Answer: null.");
    let asked = give(&project, next(&first), json!({ "notes": "a shop", "question": "For whom?" }));
    has(&asked, "[Question] For whom?");
    let second = project.ok(&["done", next(&asked), "Bakers"]);
    has(&second, "Notes: a shop. Answer: Bakers.");
    has(
        &give(&project, next(&second), json!({ "notes": "a shop for bakers" })),
        "Write SPEC.md from a shop for bakers",
    );
}

const FIX_LOOP: &str = "steps:
  - name: plans
    description: P
    attempts: 3
    until: steps.fix.output == \"fixed\"
    steps:
      - { name: plan, description: P, prompt: Plan }
      - name: fix
        description: F
        input: plan
        prompt: Fix
        output: { enum: [fixed, again, replan, hopeless] }
        attempts: 3
        until: steps.fix.output != \"again\"
      - name: test
        description: T
        when: steps.fix.output != \"hopeless\"
        otherwise: fail
        run: 'true'";

#[test]
fn a_fix_loop_asks_for_a_new_plan_or_gives_up() {
    for (last, ending) in
        [("fixed", "STATE completed"), ("hopeless", "Needed from you: plans/test")]
    {
        let project = Project::with(FIX_LOOP);
        let say = |reply: &str, output| {
            project.ok(&["--exec", "done", next(reply), "ok", "--output", output])
        };
        let again = say(&say(&project.ok(&["start", "p"]), "Plan A"), "again");
        has(&again, "[Retry 2/3] plans/fix");
        let replan = say(&again, "replan");
        has(&replan, "Plan\nROUND; the last one ended so:");
        has(&replan, "PREVIOUS output of fix:\n| replan");
        let end = say(&say(&replan, "Plan B"), last);
        has(&end, ending);
        lacks(&end, "Round 3");
    }
}
