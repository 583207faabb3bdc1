name: fix-until-green
description: Fix the code until the tests pass
mode: auto

params:
  test: { description: "Command that must pass, such as: npm test" }
  protect:
    description: Old tests that must stay as they are, one .gitignore pattern a line
    default: "test/\ntests/\n__tests__/\nspec/\ntestdata/\ntest.*\ntests.*\n*[._]test.*\n*[._]spec.*\ntest_*\nconftest.py\n!__pycache__/"

steps:
  # Its output is what failed, or nothing. A command that cannot start is no job for the agent.
  - name: failures
    description: Run the tests
    run: |
      set +e
      (set -e; eval "$PARAM_TEST") >"$PIPELINE_SCRATCH/log" 2>&1
      status=$?
      case $status in
        0) ;;
        126 | 127) cat "$PIPELINE_SCRATCH/log" >&2; exit "$status" ;;
        *) cat "$PIPELINE_SCRATCH/log"; echo "exit status $status" ;;
      esac

  - name: fix
    description: Fix what fails
    when: steps.failures.output != ""
    otherwise: stop
    input: failures
    prompt: >
      Make `{{ params.test }}` pass by fixing the cause of each failure, not by changing which tests run.
      If a test itself is wrong, you are blocked: say why. Keep any uncommitted work, and do not commit.
    protect: "{{ params.protect }}"
    verify: eval "$PARAM_TEST"
    attempts: 5
