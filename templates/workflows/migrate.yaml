name: migrate
description: Make one change file by file, until no file has the old form and the tests pass
mode: auto

params:
  change: { description: "The change to make, such as: use fetch instead of request" }
  pattern: { description: POSIX extended regular expression that matches only the old form }
  test: { description: "Command that runs the tests, such as: npm test" }
  paths: { description: "Folder or git pathspec to search, such as: *.js", default: . }
  protect:
    description: Old tests that must stay as they are, one .gitignore pattern a line
    default: "test/\ntests/\n__tests__/\nspec/\ntestdata/\ntest.*\ntests.*\n*[._]test.*\n*[._]spec.*\ntest_*\nconftest.py\n!__pycache__/"

steps:
  - name: clean
    description: Start from a clean tree
    run: |
      changes=$(git status --short --untracked-files=no)
      [ -z "$changes" ] || { printf '%s\nCommit or stash these changes first.\n' "$changes" >&2; exit 1; }
      git rev-parse --abbrev-ref HEAD

  - name: files
    description: Find the files on {{ steps.clean.output }} that have the old form
    run: |
      case $PARAM_PATTERN in *\\[[:alnum:]\<\>]*)
        printf '%s\n' 'Git on macOS has no \b, \s, \w or the like. Write [[:space:]] or [[:alnum:]_].' >&2; exit 1 ;;
      esac
      git grep -lIE -e "$PARAM_PATTERN" -- "$PARAM_PATHS" ':!workflows/migrate.yaml' ||
        { printf 'No tracked file in %s matches %s\n' "$PARAM_PATHS" "$PARAM_PATTERN" >&2; exit 1; }

  - name: test-before
    description: Make sure that the tests pass to begin with
    run: eval "$PARAM_TEST"

  - name: migrate
    description: Change each file
    foreach: files
    concurrency: 4
    prompt: |
      File: {{ item }}
      Change: {{ params.change }}
      Afterwards no line of it may match: {{ params.pattern }}
      Keep its behaviour. Other files are being changed at the same time, so do not run the tests or commit.
    changes: "{{ item }}"
    undo: true
    verify: |
      [ -s "$ITEM" ] || { echo 'The file is gone or empty.'; exit 1; }
      if git --literal-pathspecs grep -nE -e "$PARAM_PATTERN" -- "$ITEM"; then echo These lines have the old form.; exit 1; fi

  - name: test-after
    description: Run the tests again
    run: |
      git grep -IE -e "$PARAM_PATTERN" -- "$PARAM_PATHS" ':!workflows/migrate.yaml' >"$PIPELINE_SCRATCH/skipped" || true
      eval "$PARAM_TEST"
    error: continue

  - name: repair
    description: Fix what the migration broke
    when: steps.test-after.status == "failed"
    prompt: |
      `{{ params.test }}` passed before this migration and fails now: {{ params.change }}
      Run it and fix the cause. Do not commit. No line may match again: {{ params.pattern }}
    protect: "{{ params.protect }}"
    verify: |
      { git grep -IE -e "$PARAM_PATTERN" -- "$PARAM_PATHS" ':!workflows/migrate.yaml' || true; } | diff "$PIPELINE_SCRATCH/skipped" - ||
        { echo 'The old form must be where the user skipped it, and nowhere else.'; exit 1; }
      eval "$PARAM_TEST"
