//! What people bring along from GitHub Actions, Ansible and Jinja, and keys at the wrong level.

use super::*;

cases! {
    a_workflow_of_github: "‸name: sample\ndescription: d\n‸on: [push]\n‸inputs: {}\n‸jobs: {}"
        => "error[missing-key] `steps`", "warning[unknown-key]*starts only when it is called",
           "warning[unknown-key]*write `params`", "warning[unknown-key]*under `steps`";
    settings_of_other_tools: step("run: ls\n‸continue-on-error: true\n‸max_retries: 2\n‸loop: [a]")
        => "warning[unknown-key]*it is ignored; write `error: continue`",
           "warning[unknown-key]*write `attempts`", "warning[unknown-key]*write `foreach";
    another_folder: step("run: rm -r build\n‸working-directory: app")
        => "error[unknown-key]*write `cwd` on the step";
    limits_of_other_tools: step("prompt: p\n‸edit: false\n‸allowed_tools: [Read]\n‸allowedPaths: [src]\n‸protected-files: [a]")
        => "error[unknown-key]*`changes: none`", "error[unknown-key]*the agent's own flags",
           "error[unknown-key]*`changes: [src/]`", "error[unknown-key]*`protect: [tests/]`";
    bounds_of_other_tools: step("prompt: p\n‸timeout-minutes: 5\n‸max_iterations: 3\n‸max_turns: 9")
        => "error[unknown-key]*write `timeout`", "error[unknown-key]*write `attempts`",
           "error[unknown-key]*`--max-cost`";
    limits_on_the_pipeline: file("‸worktree: true\n‸permissions: read-all")
        => "error[unknown-key]*`run --worktree`", "error[unknown-key]*`changes` and `protect`";
    a_provider: step("prompt: p\n‸provider: codex") => "warning[unknown-key]*write `agent`";
    a_wrapped_pipeline: file("‸pipeline: { steps: [] }") => "error[unknown-key]*up one level";
    a_wrapped_body: step("run: ls\n‸build: { run: make }") => "warning[unknown-key]*up one level";
    a_dash_too_many: step("run: ls") + "- ‸prompt: p\n  description: d" => "error[missing-key]*drop the `-`";
    a_key_too_far_right: step("run: ls\n  confirm‸: true") => "error[syntax]*move this key left";
    a_key_under_the_dash: "steps:\n  - name: a\n  ‸run: ls" => "error[syntax]*to the right of its `-`";

    dollar_before_a_param: step("prompt: ‸Tag ${{ params.version }}")
        => "warning[lookalike] `params.version` is not filled in*write `{{ params.version }}`, with no `$`";
    dollar_before_the_item: step("foreach: first\nprompt: ‸Fix ${{ item.file }}")
        => "warning[lookalike]*write `{{ item.file }}`";
    a_bare_param: step("prompt: ‸Tag {{version}}") => "warning[lookalike]*`{{ params.version }}`";
    a_bare_step: step("prompt: ‸Read {{ first.output }}") => "warning[lookalike]*`{{ steps.first.output }}`";
    single_braces: step("prompt: ‸Tag {params.version}") => "warning[lookalike]*`{{ params.version }}`";
    an_input_in_a_command: step("run: ‸git tag ${{ inputs.version }}")
        => "warning[lookalike]*write \"$PARAM_VERSION\"";
    a_secret_in_a_command: step("run: ‸deploy ${{ secrets.TOKEN }}")
        => "warning[lookalike]*means nothing to a shell";
    a_secret_in_env: step("run: ls\nenv:\n  TOKEN: ‸${{ secrets.TOKEN }}")
        => "warning[lookalike]*commands inherit the environment";
    an_expression_for_the_agent: step("run: ls\ncondition: ‸steps.first.status == 'completed'")
        => "warning[lookalike]*write `when`";
    verify_as_a_switch: step("prompt: p\nverify: ‸true") => "warning[lookalike]*always passes";

    a_path_for_a_step: step("prompt: p\ninput: ‸steps.first.output")
        => "error[unknown-step]*write only the step's name, `first`";
    steps_with_commas: step("prompt: p\ndepends_on: ‸first, other") => "error[unknown-step]*in a list";
    named_inputs: step("prompt: p\ninput: { ‸log: first }") => "error[invalid-value]*an earlier step's name";
    a_loop_over_a_glob: step("prompt: p\nforeach: ‸src/*.rs") => "error[unknown-step]*an earlier `run` step";
    a_loop_with_a_dollar: step("prompt: p\nforeach: ‸${{ steps.first.output }}")
        => "error[unknown-step]*remove the `$`";
    a_loop_with_settings: step("prompt: p\nforeach: { ‸items: [a], as: file }")
        => "error[invalid-value]*each one is `item`";
    a_slash_command: step("skill: ‸/review --fix") => "error[invalid-name]*write `review`; arguments go in `args`";
    parallel_as_a_switch: step("run: ls\n‸parallel: ‸true")
        => "error[two-bodies]*listed under one step's `parallel`", "error[invalid-value]";
}

#[test]
fn braces_that_name_nothing_of_the_pipeline_are_left_alone() {
    for lines in [
        "prompt: Write {version}, ${version}, {{ title }}, {first.name} and ${{ item }}",
        "run: grep -F '${{ github.sha }}' ci.yml",
        "run: |\n  cat <<'END'\n  ${{ github.sha }}\n  END",
        "run: ls\ncondition: run",
        "prompt: p\nverify: 'true'",
    ] {
        clean(step(lines));
    }
}
