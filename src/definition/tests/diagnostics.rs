//! Slips in YAML, keys, params, expressions, commands, groups and calls.

use super::*;

fn params(lines: &str) -> String {
    format!(
        "name: sample\ndescription: d\nsteps: [{{ name: a, description: d, run: ls }}]\nparams:\n  {lines}"
    )
}

/// A file in which `second` has this `output` and a later step has this `when`.
fn reading(output: &str, when: &str) -> String {
    step(&format!("run: ls\n{output}"))
        + "- name: third\n  description: d\n  run: ls\n  when: "
        + when
}

cases! {
    unquoted_colon: step("prompt: Fix this‸: the build")
        => "error[syntax]*a value that contains `: ` needs quotes";
    only_braces: step("prompt: ‸{{ params.version }}") => "error[syntax]*starts with `{{` needs quotes";
    braces_for_foreach: step("run: ls\nforeach: ‸{{ steps.first.output }}")
        => "error[syntax]*starts with `{{` needs quotes";
    leading_braces: step("prompt: {{ params.version }} ‸is out")
        => "error[syntax]*starts with `{{` needs quotes";
    tab: file("- name: second\n\n‸\trun: ls") => "error[syntax]*cannot be indented with tabs";
    tab_in_a_block: step("run: |") + "‸\tls" => "error[syntax]*cannot be indented with tabs";
    no_space_after_a_key: step("‸run:ls\nconfirm: true") => "error[syntax]*put a space after the `:`";
    no_break_space_after_a_key: step("‸run:\u{a0}ls") => "error[syntax]*no-break or wide character";
    wide_colon: step("‸run：ls") => "error[syntax]*no-break or wide character";
    text_beside_a_bar: step("prompt: ‸| Sum it up") => "error[syntax]*starts on the next line";
    list_beside_its_key: step("run: ls\ninput: ‸- first") => "error[syntax]*a list starts on the next line";
    line_too_far_left: file("‸and more\n- name: b") => "error[syntax]*check the indentation";
    code_fence: format!("‸```yaml\n{}```", step("run: ls")) => "error[syntax]*remove the Markdown";
    quote_inside_quotes: step("run: \"$HOME\"‸/bin/x") => "error[syntax]*must end with it";
    backslash_in_quotes: step("run: ‸\"grep '\\d' x\"") => "error[syntax]*starts an escape";
    leading_star: step("prompt: ‸*.md files need a title") => "error[syntax]*punctuation needs quotes";
    test_brackets: step("run: ‸[ -f x ]") => "error[invalid-value] `run` must be text*as a list";
    second_document: step("run: ls") + "---\n‸name: other" => "error[syntax] a second YAML document";
    merge_of_text: step("run: ls\n<<: ‸defaults") => "error[syntax] only a map can be merged";
    leading_bang: step("run: ‸! grep -r TODO src") => "error[tag]*put the whole value in quotes";
    issue_number: step("prompt: ‸Fix issue #12") => "warning[cut-by-comment]*put the value in quotes";
    forgotten_dash: step("run: ls\n‸name: third")
        => "error[duplicate-key] `name` is already set on line 9: *a new step starts with `- `";

    near_miss: step("run: ls\n‸conditon: tests passed")
        => "error[unknown-key] a step has no `conditon`: did you mean `condition`?";
    hyphen_for_underscore: step("run: ls\n‸depends-on: first") => "error[unknown-key]*`depends_on`?";
    guards_of_other_tools: step("run: ls\n‸if: a\n‸unless: a\n‸needs: a\n‸approval: a\n‸mode: a")
        => "error[unknown-key]*`when`?", "error[unknown-key]*`when`?",
           "error[unknown-key]*`depends_on`?", "error[unknown-key]*`confirm`?",
           "error[unknown-key]*`confirm`?";
    far_miss: step("run: ls\n‸owner: me\nx-team: us")
        => "warning[unknown-key] a step has no `owner`: it is ignored; start it with `x-`";
    fault_behind_two_aliases:
        step("<<: &base { run: ls, timeout: ‸soon }") + "- { <<: *base, name: third, description: d }"
        => "error[invalid-value] `timeout` is not a duration: *`30s`";

    args_without_skill: step("prompt: p\n‸args: a") => "error[misplaced-key] `args` needs `skill`";
    with_without_pipeline: step("run: ls\n‸with: { a: b }") => "error[misplaced-key]*`pipeline`";
    otherwise_without_guard: step("run: ls\n‸otherwise: stop")
        => "error[misplaced-key] `otherwise` needs `condition` or `when`";
    input_on_a_group: step("steps: [{ name: a, description: d, run: ls }]\n‸input: first")
        => "error[misplaced-key] `input` needs `prompt` or `skill` or `ask` or `run`";
    concurrency_of_one_thing: step("run: ls\n‸concurrency: 2") => "error[misplaced-key]*`foreach`";
    until_without_attempts: step("run: ls\n‸until: attempt == 2") => "error[misplaced-key]*`attempts`";
    subagent_for_a_command: step("run: ls\n‸subagent: true") => "error[misplaced-key] `subagent`";
    settings_without_a_command: step("ask: q\n‸timeout: 1s\n‸env: { A: b }")
        => "error[misplaced-key]*`run` or `verify`", "error[misplaced-key]*`run` or `verify`";
    stop_in_parallel: step("parallel: [{ name: a, description: d, run: ls, when: true, ‸otherwise: stop }]")
        => "error[misplaced-key]*inside `parallel`: move the guard";
    stop_in_a_concurrent_foreach: step(
        "foreach: first\nconcurrency: 2\nsteps: [{ name: a, description: d, run: ls, when: true, ‸otherwise: stop }]"
    ) => "error[misplaced-key]*in a concurrent `foreach`";
    stop_in_finally: file("finally: [{ name: a, description: d, run: ls, when: true, ‸otherwise: stop }]")
        => "error[misplaced-key]*in `finally`";
    no_attempts: step("run: ls\nattempts: ‸0") => "error[invalid-value]*from 1 to the limit of 100";
    timeout_without_a_unit: step("run: ls\ntimeout: ‸30") => "error[invalid-value]*a number and a unit";
    yes_for_true: step("run: ls\nconfirm: ‸yes") => "error[invalid-value]*write `true` or `false`";

    param_name: params("‸2nd: {}") => "error[invalid-name] `2nd` cannot name a param: start with a letter";
    params_with_one_variable: params("dry-run: {}\n  ‸dry_run: {}")
        => "error[duplicate-name] another param is also `$PARAM_DRY_RUN`";
    bare_default: params("channel: ‸beta") => "error[invalid-value]*write `{ default: … }`";
    params_as_a_list: params("‸- version") => "error[invalid-value] `params` must be a map";
    default_outside_choices: params("c: { choices: [a, b], default: ‸z }")
        => "error[invalid-value] `c` must be one of a, b, not `z`";
    default_of_another_type: params("n: { type: number, default: ‸many }")
        => "error[invalid-value] `n` must be a number";
    misspelt_default: params("n: { ‸defualt: 1 }") => "error[unknown-key] a param has no*`default`?";

    prose_in_when: step("run: ls\nwhen: ‸tests passed") => "error[expression]*use `condition`";
    unclosed_braces: step("prompt: ‸Tag {{ params.version") => "error[expression]*expected `}}`";
    misspelt_param: step("prompt: ‸Tag {{ params.verison }}")
        => "error[unknown-param] there is no param `verison`: did you mean `version`?";
    param_in_other_case: step("prompt: ‸Tag {{ params.VERSION }}") => "error[unknown-param]*`version`?";
    impossible_choice: step("run: ls\nwhen: ‸params.channel == 'stabel'")
        => "error[expression] `params.channel` is never \"stabel\": did you mean `stable`?";
    impossible_status: step("run: ls\nwhen: ‸steps.first.status in ['failed', 'success']")
        => "error[expression]*it is one of completed, failed, skipped, pending";
    text_as_a_guard: step("run: ls\nwhen: ‸params.version")
        => "warning[expression] this `when` would fail the step: expected true or false*`type:`";
    text_against_a_number: step("run: ls\nattempts: 2\nuntil: ‸steps.second.output > 3")
        => "warning[expression] this `until` would fail the step: cannot compare*`output:`";
    item_outside_a_loop: step("prompt: ‸Fix {{ item }}") => "error[unknown-item] there is no `item` here";
    item_in_the_loops_own_guard: step("foreach: first\nrun: ls\nwhen: ‸item == 'a'")
        => "error[unknown-item]*not in that step's own guards";
    field_of_text: reading("", "‸steps.second.output.ok")
        => "error[unknown-field]*it is text until `second` has an `output:` schema";
    misspelt_field: reading("output: { properties: { passed: {} } }", "‸steps.second.output.pased")
        => "warning[unknown-field]*did you mean `passed`?";
    broken_schema: step("run: ls\noutput: { type: ‸text }") => "error[output-schema] `output` is not a usable*a type is string";
    type_for_a_schema: step("run: ls\noutput: { properties: { ok: ‸boolean } }") => "error[output-schema]*`{ type: string }`";
    required_as_a_switch: step("run: ls\noutput: { properties: { ok: { required: ‸true } } }")
        => "error[output-schema]*`required: [field]`";
    broken_pattern: step("run: ls\noutput: { type: string, pattern: ‸'(' }") => "error[output-schema]*a regular expression";
    schema_elsewhere: step("run: ls\noutput: { ‸$ref: other.json }") => "error[output-schema]*nothing is fetched";
    fields_without_properties: step("run: ls\noutput: { ‸passed: boolean }")
        => "warning[output-schema] this schema states no type or fields: write";

    param_in_a_command: step("run: ‸git tag {{ params.version }}")
        => "error[template-in-command] `run` is not a template*write \"$PARAM_VERSION\"";
    item_in_verify: step("foreach: first\nprompt: p\nverify: ‸cat {{ item }}")
        => "error[template-in-command] `verify`*write \"$ITEM\"";
    output_in_a_command: step("run: ‸echo {{ steps.first.output }}") => "error[template-in-command]*add `env:";
    undeclared_variable: step("run: ‸echo \"${PARAM_VERISON}\"")
        => "error[unknown-param] `$PARAM_VERISON`*did you mean `PARAM_VERSION`?";
    item_variable_outside_a_loop: step("run: ‸rm -r \"out/$ITEM\"") => "error[unknown-item] `$ITEM` would be empty";
    variable_name: step("run: ls\nenv: { ‸MY-KEY: a }") => "error[invalid-name] `MY-KEY` cannot name a variable";

    parallel_sibling: step(
        "parallel:\n- { name: a, description: d, run: ls }\n- { name: b, description: d, run: ls, input: ‸a }"
    ) => "error[unknown-step]*its parallel siblings";
    inside_of_a_loop: step("foreach: first\nsteps: [{ name: a, description: d, run: ls }]")
        + "- { name: b, description: d, run: ls, input: ‸a }"
        => "error[unknown-step]*into a `foreach`";
    call_of_no_file: step("pipeline: ‸other") => "error[sub-pipeline] cannot call `other`: no such file";
    call_of_itself: step("pipeline: ‸sample") => "error[sub-pipeline]*a cycle (sample → sample)";
    call_without_a_param: step("pipeline: ‸callee") => "error[missing-key] `callee` needs the param `size`";
    call_with_bad_params: step("pipeline: callee\nwith: { size: ‸big, ‸lable: a }")
        => "error[invalid-value] `size` must be a number", "error[unknown-param]*did you mean `label`?";
}

#[test]
fn lookalikes_of_slips_are_left_alone() {
    for lines in [
        "run: docker inspect -f '{{ .Id }}' x",
        "prompt: Use ${{ secrets.TOKEN }}, ${{ steps.a.outputs.b }} and {% raw %}",
        "run: for ITEM in a b; do echo \"$ITEM $ITEMS $MY_PARAM_X\"; done",
        "run: echo \"$PARAM_OTHER\"\nenv: { PARAM_OTHER: a }",
        "run: ls # a comment\ntimeout: #later",
        "run: ls\nwhen: not params.dry and params.version.length > 0",
        "run: ls\nwhen: '{{ steps.first.output != null }}'",
        "run: ls\nforeach: first\nconcurrency: 2\nwhen: true\notherwise: stop",
        "pipeline: callee\nwith: { size: '{{ steps.first.output }}' }",
        "steps: [{ name: a, description: d, run: ls }]\nattempts: 2\nuntil: steps.a.output == ''",
    ] {
        clean(step(lines));
    }
}

#[test]
fn a_cycle_is_shown_in_the_file_that_closes_it() {
    let calling = |name: &str, callee: &str| {
        format!(
            "name: {name}\ndescription: d\nsteps: [{{ name: a, description: d, pipeline: {callee} }}]"
        )
    };
    let checked =
        check(source("a", calling("a", "b").as_bytes()), &Folder(&[("b", &calling("b", "a"))]));
    let paths: Vec<_> = checked.files.iter().map(|file| &file.path).collect();
    assert_eq!(paths, ["a.yaml", "b.yaml"]);
    assert_eq!(
        findings(&checked),
        [
            "error[sub-pipeline] cannot call `b`: first mend b.yaml:3 (cannot call `a`; \
             that makes a cycle (a → b → a); remove one of the calls)",
            "error[sub-pipeline] cannot call `a`: that makes a cycle (a → b → a); remove one of the calls"
        ]
    );
}

#[test]
fn a_plan_holds_the_called_pipelines() {
    let plan = checked(step("pipeline: callee\nwith: { size: 1 }")).plan();
    let pipeline = plan.pipeline("sample").unwrap();
    assert_eq!(pipeline.steps[1].body.children().0[0].name, "only");
}

#[test]
fn a_contract_says_why_an_output_does_not_fit() {
    let schema = serde_json::json!({"required": ["n"], "properties": {"n": {"type": "integer"}}});
    let fit = |output: &str| contract::fit(&schema, output.as_bytes());
    assert_eq!(fit("{\"n\": 3}\n").unwrap()["n"], 3);
    assert!(fit("{\"n\": \"3\"}").unwrap_err().starts_with("at /n: "));
    assert!(fit("three").unwrap_err().starts_with("it is not JSON"));
    assert_eq!(contract::fit(&serde_json::json!({"type": "string"}), b"1.10\n").unwrap(), "1.10");
}

#[test]
fn a_schema_that_refers_to_itself_ends() {
    for schema in ["{ $ref: '#' }", "{ allOf: [{ $ref: '#' }], type: object }"] {
        let pipeline = clean(step(&format!("run: ls\noutput: {schema}")));
        let schema = pipeline.steps[1].modifiers.output.as_ref().unwrap();
        assert!(contract::fit(schema, b"{}").is_ok());
    }
}
