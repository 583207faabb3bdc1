//! The basic rules: required keys, one body, names, modes, references and skills.

use super::*;

const STEPS: &str = "steps: [{ name: a, description: d, run: ls }]";

fn top(lines: &str) -> String {
    format!("name: sample\ndescription: d\n{lines}\n{STEPS}\n")
}

cases! {
    no_name: format!("‸description: d\n{STEPS}")
        => "error[missing-key] `name` is missing: add `name: sample`";
    no_description: format!("‸name: sample\n{STEPS}")
        => "error[missing-key] `description` is missing: add one line";
    no_steps: "‸name: sample\ndescription: d\nsteps:\n"
        => "error[missing-key] `steps` is missing: add a list";
    empty_steps: "name: sample\ndescription: d\nsteps: ‸[]"
        => "error[invalid-value] `steps` must list at least one step: start each step with";
    steps_without_dashes: "name: sample\ndescription: d\nsteps:\n  ‸name: a\n  run: ls"
        => "error[invalid-value] `steps` must list*`- name:`";
    empty_file: "‸# nothing yet\n" => "error[invalid-value] this file holds no pipeline: *a map";
    step_that_is_text: file("- ‸run the tests") => "error[invalid-value] a step must be a map: give it";
    nameless_step: file("- ‸description: d\n  run: ls") => "error[missing-key] `name` is missing: give";
    no_body: file("- ‸name: second\n  description: d\n  prompt:")
        => "error[no-body] this step needs a `prompt`, `skill` or `run`: add one";
    two_bodies: step("skill: review\n‸prompt: Review it")
        => "error[two-bodies] a step cannot have both `prompt` and `skill`: keep one";
    blank_body: step("prompt: ‸' '") => "error[invalid-value] `prompt` is empty: fill it in";
    same_name_twice: file("- { name: ‸first, description: d, run: ls }")
        => "error[duplicate-name] a step named `first` is already on line 8: rename";
    same_name_inside_a_group: step("steps: [{ name: ‸first, description: d, run: ls }]")
        => "error[duplicate-name]*line 8";
    same_name_in_finally: file("finally: [{ name: ‸first, description: d, run: ls }]")
        => "error[duplicate-name]*line 8";
    step_name_not_kebab_case: file("- { name: ‸Run_Tests, description: d, run: ls }")
        => "error[invalid-name] the name `Run_Tests` is not kebab-case: write `run-tests`";
    step_name_in_another_script: file("- { name: ‸배포, description: d, run: ls }")
        => "error[invalid-name]*use a-z, 0-9 and single hyphens";
    pipeline_name_not_kebab_case: format!("name: ‸‸My Deploy\ndescription: d\n{STEPS}")
        => "error[invalid-name]*write `my-deploy`", "warning[name-mismatch]";
    name_unlike_the_file: format!("name: ‸other\ndescription: d\n{STEPS}")
        => "warning[name-mismatch] `name` is `other`, but the file is `sample`: it runs by the file's";
    skill_not_kebab_case: step("skill: ‸Dev Review")
        => "error[invalid-name] `Dev Review` is not a skill's name: write `dev-review`";
    skill_with_a_path: step("skill: ‸../other/skill") => "error[invalid-name]*a path is not allowed";
    skill_with_two_plugins: step("skill: ‸a:b:c") => "error[invalid-name] `a:b:c`";
    skill_not_installed: step("skill: ‸absent")
        => "warning[unknown-skill] the skill `absent` is not installed: install it";
    bad_error_mode: top("error: ‸halt")
        => "error[invalid-value] `error` cannot be `halt`: write `halt-and-report` or `continue`";
    bad_mode: top("mode: ‸confrim") => "error[invalid-value]*: did you mean `confirm`?";
    misspelt_input: step("prompt: p\ninput: ‸frist")
        => "error[unknown-step] `frist` is not an earlier step: did you mean `first`?";
    later_input: step("prompt: p\ninput: [first, ‸third]") + "- { name: third, description: d, run: ls }"
        => "error[unknown-step] `third`*it comes later";
    own_input: step("prompt: p\ninput: ‸second") => "error[unknown-step]*cannot see itself";
    foreach_of_no_step: step("prompt: p\nforeach: ‸changed-files")
        => "error[unknown-step]*name an earlier step, such as `first`";
    foreach_in_the_first_step:
        "name: sample\ndescription: d\nsteps: [{ name: a, description: d, run: ls, foreach: ‸b }]"
        => "error[unknown-step]*no step comes before this one";
    unknown_dependency: step("run: ls\ndepends_on: ‸firs") => "error[unknown-step]*`first`?";
    step_key_that_is_near_one_of_the_top: top("‸model: opus") => "error[unknown-key]*indent it under the step";
    step_key_at_the_top: top("‸verify: ls") => "error[unknown-key]*indent it under the step";
    all_problems_at_once:
        "name: sample
description: d
mode: ‸manual
steps:
  - name: ‸Lint
    description: 검사
    skill: ‸a/b
  - ‸name: test
    description: d
    ‸conditon: lint passed
  - { name: ‸test, description: 검사, prompt: p, input: ‸build }
"
        => "error[invalid-value]", "error[invalid-name]", "error[invalid-name]", "error[no-body]",
           "error[unknown-key]", "error[duplicate-name]", "error[unknown-step]";
}

#[test]
fn what_is_left_out_has_its_default() {
    let pipeline = clean(step("skill: plugin:review"));
    assert_eq!((pipeline.mode, pipeline.error), (Mode::Confirm, None));
    for (lines, attempts) in [
        ("prompt: p", 1),
        ("prompt: p\nverify: ls", 3),
        ("skill: s\nverify: ls", 3),
        ("run: ls\nverify: ls", 1),
        ("prompt: p\nverify: ls\nattempts: 1", 1),
    ] {
        assert_eq!(clean(step(lines)).steps[1].modifiers.attempts, attempts, "{lines}");
    }
}

#[test]
fn an_output_suffix_names_the_step_with_a_warning() {
    for suffix in ["output", "outputs", "result", "results"] {
        let marked = step(&format!("prompt: p\ninput: ‸first-{suffix}"));
        finds(&marked, &["warning[step-alias]*is read as the step `first`: write `first`"]);
        let pipeline = checked(marked.replace('‸', "")).pipeline.unwrap();
        assert_eq!(pipeline.steps[1].modifiers.inputs, ["first"]);
    }
}

#[test]
fn a_real_name_wins_over_a_suffix() {
    let pipeline = clean(file(
        "- { name: first-output, description: d, run: ls }
- { name: last, description: d, run: cat, input: first-output }",
    ));
    assert_eq!(pipeline.steps[2].modifiers.inputs, ["first-output"]);
}

#[test]
fn the_first_line_stands_in_for_a_description() {
    let marked = file("- ‸name: second\n  prompt: |\n    Sum it up\n    in a table");
    finds(&marked, &["warning[missing-description] this step has no `description`: add one line"]);
    let pipeline = checked(marked.replace('‸', "")).pipeline.unwrap();
    assert_eq!(pipeline.steps[1].description, Template::literal("Sum it up"));
}

#[test]
fn strict_makes_warnings_errors() {
    let (mut warned, mut spotless) = (checked(step("skill: absent")), checked(step("run: ls")));
    warned.make_warnings_errors();
    spotless.make_warnings_errors();
    assert!(warned.pipeline.is_none() && spotless.pipeline.is_some());
    assert!(findings(&warned)[0].starts_with("error[unknown-skill]"));
}
