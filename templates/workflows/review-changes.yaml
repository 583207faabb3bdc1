name: review-changes
description: Review each changed file side by side, then rank the findings
mode: auto

params:
  base: { description: "Branch or commit to compare with; HEAD means the uncommitted work", default: HEAD }
  focus: { description: What to look for, default: "bugs, security holes and missing tests" }
  check: { description: Command that runs the linter or the tests, default: "" }

steps:
  # Before the first commit, everything is compared with the empty tree.
  - name: base
    description: Find where the changes begin
    run: |
      if git rev-parse --quiet --verify HEAD >/dev/null; then
        git merge-base -- HEAD "$PARAM_BASE"
      else
        git hash-object -t tree /dev/null
      fi

  # The names go out as JSON, so quotes and line breaks in them survive.
  - name: files
    description: List the changed and new files
    env: { BASE: "{{ steps.base.output }}" }
    run: |
      changed=$(git -c core.quotePath=false diff --name-only --relative --no-renames "$BASE" --)
      new=$(git -c core.quotePath=false ls-files --others --exclude-standard -- . \
        ':(exclude,glob).*/skills/**' ':(exclude)workflows/review-changes.yaml')
      names=$(printf '%s\n' "$changed" "$new" | sed -e '/^$/d' -e '/^"/!s/.*/"&"/' | paste -s -d , -)
      printf '[%s]\n' "$names"
    output: { type: array, items: { type: string } }

  - name: review
    description: Review each file
    when: steps.files.output.length > 0
    otherwise: stop
    foreach: files
    concurrency: 4
    prompt: >
      Review how this file differs from {{ steps.base.output }} (use `git diff`; read an untracked
      file whole; for a deleted one, see whether anything still needs it): {{ item }}

      Look for {{ params.focus }}. Change nothing. Report only problems that you can point to,
      and an empty list if there are none.
    output:
      type: array
      items:
        type: object
        required: [file, severity, problem]
        properties:
          file: { type: string }
          line: { type: integer }
          severity: { enum: [high, medium, low] }
          problem: { type: string }

  - name: check
    description: Run the project's own checks
    when: params.check != ""
    run: eval "$PARAM_CHECK"
    error: continue

  - name: report
    description: Rank the findings
    input: review
    prompt: >
      Give the user one list of these findings, the worst first, each with its file and line, and
      with duplicates merged. If there are none, say so. Also say how the project's own checks went:
      {{ steps.check.status }} ({{ steps.check.summary }}).
