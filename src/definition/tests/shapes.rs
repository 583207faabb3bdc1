//! Pipelines shaped like those that people wrote for an agent to read, with no checker in sight.

use super::*;

const LOOSE_REFERENCES: &str = r#"name: sample
description: "Weekly upkeep: survey → sort → mend"
mode: auto

steps:
  - ‸name: survey
    parallel:
      - name: stale
        skill: dependency-audit
        description: Look for stale packages
        condition: "a lock file exists"
      - name: flaky
        skill: test-audit
        description: Look for flaky tests

  - name: sort
    depends_on: survey
    skill: backlog
    description: Sort the findings into batches
    input: ‸flaky-results

  - name: estimate
    prompt: "Estimate the batch"
    description: Estimate each batch
    foreach: ‸work-batch

  - name: mend
    prompt: "Mend it"
    description: Mend each finding
    foreach: ‸estimated-finding
"#;

cases! {
    loops_over_nouns: LOOSE_REFERENCES
        => "warning[missing-description]", "warning[step-alias]*`flaky`",
           "error[unknown-step] `work-batch`*such as `sort`",
           "error[unknown-step] `estimated-finding`*such as `estimate`";
    an_action_for_a_body: file(
        "- { name: scan, description: d, skill: team:scan-docs }
- ‸name: publish\n  ‸action: open-request\n  description: d"
    ) => "error[no-body]*`prompt`, `skill` or `run`", "warning[unknown-key] a step has no `action`";
}

#[test]
fn the_advice_mends_loops_over_nouns() {
    let mended = LOOSE_REFERENCES.replace('‸', "").replace("work-batch", "sort");
    let pipeline = checked(mended.replace("estimated-finding", "estimate")).pipeline.unwrap();
    assert_eq!(pipeline.steps[1].modifiers.inputs, ["flaky"]);
    assert_eq!(pipeline.steps[3].modifiers.foreach, Some(Items::Step("estimate".into())));
}

#[test]
fn a_version_dependencies_and_folded_descriptions() {
    let pipeline = clean(file(
        "- name: count
  depends_on: first
  description: >
    Count the pages.
    Run: ls docs | wc -l
  skill: page-count
version: \"2.0.1\"",
    ));
    assert_eq!(pipeline.steps[1].modifiers.depends_on, ["first"]);
    assert_eq!(
        pipeline.steps[1].description,
        Template::literal("Count the pages. Run: ls docs | wc -l\n")
    );
}

#[test]
fn a_long_prompt_is_kept_byte_for_byte() {
    let prompt =
        "1단계: 원격 저장소와 맞춥니다.\n   ahead=$(git rev-list --count @{u}..) # ${#ahead}\n\n\
                  Report \"{name}: $ahead\", then `gh api --jq '{{a: .b}}'` \\\n---\n\t끝  \n"
            .repeat(150);
    let pipeline = clean(step(&format!(
        "prompt: |\n  {}",
        prompt.trim_end_matches('\n').replace('\n', "\n  ")
    )));
    assert!(
        matches!(&pipeline.steps[1].body, Body::Prompt(text) if *text == Template::literal(&prompt))
    );
}
