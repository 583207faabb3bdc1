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
      git rev-parse --quiet --verify HEAD >/dev/null || exec git hash-object -t tree /dev/null
      git merge-base -- HEAD "$PARAM_BASE" ||
        { echo "No commit is shared with $PARAM_BASE. In a shallow clone, run git fetch --unshallow." >&2; exit 1; }

  - name: files
    description: List the changed and new files
    env: { BASE: "{{ steps.base.output }}" }
    run: |
      changed=$(git diff --name-only --relative --no-renames "$BASE" --)
      new=$(git ls-files --others --exclude-standard -- . ':(exclude,glob).*/skills/**' ':!workflows/review-changes.yaml')
      printf '%s\n' "$changed" "$new" | grep . ||
        { echo "Nothing here differs from $PARAM_BASE. For a branch's commits, give a base such as base=main." >&2; exit 1; }

  - name: review
    description: Review each file
    foreach: files
    concurrency: 4
    prompt: |
      Review how this file differs from {{ steps.base.output }}: {{ item }}
      Use `git diff`; read an untracked file whole; for a deleted one, see whether anything still needs it.
      Look for {{ params.focus }}. Do not run the tests. Report only problems that you can point to.
    changes: none
    cache: "{{ item }}"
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
    changes: none
