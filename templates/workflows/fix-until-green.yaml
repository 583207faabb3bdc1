name: fix-until-green
description: Fix the code until the tests pass
mode: auto

params:
  test: { description: "Command that must pass, such as: npm test" }

steps:
  # Its output is what failed, or nothing. A command that cannot start is no job for the agent.
  - name: failures
    description: Run the tests
    run: |
      log=$(mktemp)
      trap 'rm -f "$log"' EXIT
      set +e
      (set -e; eval "$PARAM_TEST") >"$log" 2>&1
      status=$?
      case $status in
        0) ;;
        126 | 127) cat "$log" >&2; exit "$status" ;;
        *) cat "$log"; echo "exit status $status" ;;
      esac

  - name: fix
    description: Fix what fails
    when: steps.failures.output != ""
    otherwise: stop
    input: failures
    prompt: >
      Make `{{ params.test }}` pass by fixing the cause of each failure. Do not delete, skip or
      weaken a test; if a test itself is wrong, correct it and say so in your summary. Keep any
      uncommitted work that is already there, and do not commit.
    verify: eval "$PARAM_TEST"
    attempts: 5
