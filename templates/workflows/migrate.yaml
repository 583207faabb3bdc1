name: migrate
description: Make one change file by file, until no file has the old form and the tests pass
mode: auto

params:
  change: { description: "The change to make, such as: use fetch instead of request" }
  pattern: { description: Extended regular expression that matches only the old form }
  test: { description: "Command that runs the tests, such as: npm test" }
  paths: { description: "Folder or git pathspec to search, such as: *.js", default: . }

# Only tracked files are changed, in a clean tree, and nothing is committed: git can undo it all.
steps:
  - name: clean
    description: Make sure that git can undo the migration
    run: |
      changes=$(git status --short --untracked-files=no)
      if [ -n "$changes" ]; then
        printf '%s\nCommit or stash these changes first.\n' "$changes" >&2
        exit 1
      fi

  # The names go out as JSON, so quotes and line breaks in them survive. Status 1 means no match.
  - name: files
    description: Find the files that have the old form
    run: |
      found=$(git -c core.quotePath=false grep -lIE -e "$PARAM_PATTERN" -- \
        "$PARAM_PATHS" ':(exclude)workflows/migrate.yaml') || [ $? -eq 1 ]
      names=$(printf '%s\n' "$found" | sed -e '/^$/d' -e '/^"/!s/.*/"&"/' | paste -s -d , -)
      printf '[%s]\n' "$names"
    output: { type: array, items: { type: string } }

  - name: test-before
    description: Make sure that the tests pass to begin with
    when: steps.files.output.length > 0
    otherwise: stop
    run: eval "$PARAM_TEST"

  - name: migrate
    description: Change each file
    foreach: files
    concurrency: 4
    prompt: |
      File: {{ item }}
      Change: {{ params.change }}
      Afterwards no line of it may match: {{ params.pattern }}
      Keep its behaviour. Other files are being changed at the same time, so edit only this one,
      and do not run the tests or commit.
    verify: |
      if git --literal-pathspecs grep -nE -e "$PARAM_PATTERN" -- "$ITEM"; then
        echo 'These lines still have the old form.'
        exit 1
      fi

  - name: test-after
    description: Run the tests again
    run: eval "$PARAM_TEST"
    error: continue

  - name: repair
    description: Fix what the migration broke
    when: steps.test-after.status == "failed"
    prompt: >
      `{{ params.test }}` passed before this migration and fails now: {{ params.change }}

      Run it and fix the cause. Do not bring the old form back, weaken a test or commit.
    verify: |
      if git grep -nIE -e "$PARAM_PATTERN" -- "$PARAM_PATHS" ':(exclude)workflows/migrate.yaml'; then
        echo 'These lines have the old form again.'
        exit 1
      fi
      eval "$PARAM_TEST"
