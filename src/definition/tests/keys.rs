//! The keys about files, people and agents, and the lints that a stored plan is spared.

use super::*;

const SKIPPABLE: &str = "run: ls\nwhen: params.dry\noutput: { properties: { ok: {} } }";

/// A file in which `second` may be skipped, and a later step has these keys.
fn after_a_guard(keys: &str) -> String {
    format!("{}- {{ name: third, description: d, run: ls, {keys} }}", step(SKIPPABLE))
}

fn side_by_side(keys: &str) -> String {
    step(&format!(
        "‸parallel:\n- {{ name: a, description: d, run: ls }}\n- {{ name: b, description: d, {keys} }}"
    ))
}

cases! {
    choices_without_ask: step("prompt: p\n‸choices: [a]") => "error[misplaced-key] `choices` needs `ask`";
    no_choices: step("ask: q\nchoices: ‸[]") => "error[invalid-value] `choices` must list values";
    limits_on_a_question: step("ask: q\n‸changes: none\n‸protect: a\n‸undo: true\n‸review: true\n‸cwd: a")
        => "error[misplaced-key] `changes`", "error[misplaced-key] `protect`", "error[misplaced-key] `undo`",
           "error[misplaced-key] `review`", "error[misplaced-key] `cwd`";
    an_agent_for_a_command: step("run: ls\n‸agent: codex\n‸model: m\n‸cache: src/")
        => "error[misplaced-key] `agent`", "error[misplaced-key] `model`", "error[misplaced-key] `cache`";
    unknown_agent: step("prompt: p\nagent: ‸copilot") => "error[invalid-value]*codex";
    model_of_an_unknown_agent: step("prompt: p\nmodel: { ‸copilot: m }") => "error[invalid-value] `copilot` is not an agent";
    a_flag_for_a_model: step("prompt: p\nmodel: ‸--yolo") => "error[invalid-value]*not a model's name";

    changes_as_a_switch: step("prompt: p\nchanges: ‸false") => "error[invalid-value]*write `none`, or patterns";
    protect_as_a_switch: step("prompt: p\nprotect: ‸all") => "error[invalid-value]*is every file";
    no_patterns: step("prompt: p\nchanges: ‸[]") => "error[invalid-value] `changes` must list from 1";
    undo_beside_others: step("prompt: p\nforeach: first\nconcurrency: 2\n‸undo: true")
        => "error[misplaced-key] `undo` needs `changes` where steps are open together";
    recheck_of_no_command: step("prompt: p\n‸recheck: true") => "error[misplaced-key]*`run` or `verify`";
    recheck_in_a_loop: step("run: ls\nforeach: first\n‸recheck: true") => "error[misplaced-key]*after the loop";
    recheck_called_from_a_loop: step("pipeline: ‸checks\nforeach: first") => "error[misplaced-key]*after the loop";
    recheck_in_finally: file("finally: [{ name: a, description: d, run: ls, ‸recheck: true }]")
        => "error[misplaced-key]*move the check to `steps`";
    recheck_of_an_approved_command: step("run: ls\nconfirm: true\n‸recheck: true")
        => "error[misplaced-key]*needs an approval each time";
    recheck_of_a_command_approved_in_capitals: step("run: ls\nconfirm: True\n‸recheck: true")
        => "error[misplaced-key]*needs an approval each time";

    missing_prompt_file: step("prompt: { file: ‸other.md }") => "error[prompt-file] cannot use `other.md`: no such file";
    blank_prompt_file: step("prompt: { file: ‸blank.md }") => "error[prompt-file]*it is empty";
    slip_in_a_prompt_file: step("prompt: { file: ‸slip.md }") => "error[unknown-param]*did you mean `version`?";

    field_of_a_skippable_step: after_a_guard("when: ‸steps.second.output.ok")
        => "warning[maybe-skipped] `second` may be skipped*`steps.second.status == \"completed\"`";
    variable_from_a_skippable_step: after_a_guard("env: { OK: ‸'{{ steps.second.output.ok }}' }")
        => "warning[maybe-skipped]";
    a_command_beside_a_prompt: side_by_side("prompt: p") => "warning[no-overlap]*an `agent:` on the prompt";
}

#[test]
fn what_is_safe_is_not_warned_of() {
    clean(after_a_guard("when: steps.second.status == 'completed' and steps.second.output.ok"));
    clean(after_a_guard("when: params.dry, env: { OK: '{{ steps.second.output.ok }}' }"));
    clean(side_by_side("prompt: p, agent: codex").replace('‸', ""));
    clean(step("prompt: p\nforeach: first\nconcurrency: 2\nundo: true\nchanges: '{{ item }}'"));
}

#[test]
fn a_plan_holds_a_prompts_file() {
    let plan = checked(step("prompt: { file: tag.md }")).plan();
    let pipeline = plan.pipeline("sample").unwrap();
    let Body::Prompt(prompt) = &pipeline.steps[1].body else { panic!("it is no prompt") };
    assert_eq!(*prompt, Template::parse("Tag {{ params.version }}\n").unwrap());
}

#[test]
fn a_stored_plan_opens_whatever_todays_lints_make_of_it() {
    for text in [
        step("prompt: p\nallowed_tools: [Read]"),
        step("prompt: p\nworking-directory: app"),
        step("prompt: p\nverify: yes | grep -q y"),
        step("run: ls") + "worktree: true",
    ] {
        assert!(checked(&text).pipeline.is_none(), "it is no error: {text}");
        let plan = Plan([("sample".into(), text.clone())].into());
        assert!(plan.pipeline("sample").is_some(), "it does not open: {text}");
    }
}
