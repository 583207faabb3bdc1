name: auto-dev
description: Take an issue through plan, code, tests and review to a pull request
mode: auto

params:
  issue: { description: "What to do, in words; or an issue's number or address" }
  test: { description: "Command that runs the tests, such as: npm test" }
  remote: { description: Git remote to push to, default: origin }
  pull-request: { description: Command that opens the pull request, default: gh pr create --fill }

steps:
  - name: base
    description: Start from a clean tree
    run: |
      changes=$(git status --short --untracked-files=no)
      [ -z "$changes" ] || { printf '%s\nCommit or stash these changes first.\n' "$changes" >&2; exit 1; }
      git branch --show-current | grep -vF "$PIPELINE_RUN" || git rev-parse HEAD

  - name: plan
    description: Read the issue and plan the change
    prompt: |
      Issue: {{ params.issue }}
      If that is a number or an address, read the issue first; if you cannot, you are blocked.
      Plan the smallest change that resolves it, with its tests. `needed` is false if it is resolved already.
    changes: none
    review: true
    output:
      type: object
      required: [needed, branch, title, plan]
      properties:
        needed: { type: boolean }
        branch: { type: string, pattern: "^[a-z]+/[a-z0-9/-]*[a-z0-9]$", description: such as fix/empty-input }
        title: { type: string, minLength: 1, description: the commit's subject }
        plan: { type: string }

  # A branch with the run's id in its name is its own already, as under `run --worktree`.
  - name: branch
    description: Start a branch from {{ steps.base.output }}
    when: steps.plan.output.needed
    otherwise: stop
    env: { BASE: "{{ steps.base.output }}", NAME: "{{ steps.plan.output.branch }}" }
    run: |
      git ls-files --others --ignored --exclude-standard --directory :/ >"$PIPELINE_SCRATCH/ignored"
      git branch --show-current | grep -F "$PIPELINE_RUN" && exit
      git switch --quiet --create "$NAME" "$BASE" || git switch --quiet --create "$NAME-$PIPELINE_RUN" "$BASE"
      git branch --show-current

  - name: implement
    description: Make the change, with its tests
    input: plan
    prompt: >
      Carry out this plan. Do not delete, skip or weaken a test, and do not commit.
      Every file that you add will be committed, so put scratch files in {{ scratch }}.
    verify: eval "$PARAM_TEST"
    recheck: true
    review: true

  - name: review
    description: Review the change with fresh eyes
    subagent: true
    input: plan
    prompt: >
      Review `git diff --merge-base {{ steps.base.output }}` and the new files {{ run.added }} against this plan.
      The tests pass; do not run them. List only what must be fixed before a merge, each with its file.
    changes: none
    output: { type: array, items: { type: string } }

  - name: fix
    description: Fix what the review found
    when: steps.review.output.length > 0
    input: review
    prompt: Fix each of these findings, or say why it is mistaken. Do not commit.
    verify: eval "$PARAM_TEST"

  # No reset here touches a file: one drops what the agent staged or committed, the other what is or was ignored.
  - name: commit
    description: Commit the change, and name the old tests that it edits
    env: { BASE: "{{ steps.base.output }}", BRANCH: "{{ steps.branch.output }}", ADDED: "{{ run.added.lines }}",
           TITLE: "{{ steps.plan.output.title }}", BODY: "{{ steps.plan.output.plan }}" }
    run: |
      [ "$(git branch --show-current)" = "$BRANCH" ] || { echo "Check out $BRANCH first." >&2; exit 1; }
      git reset --quiet "$(git merge-base HEAD "$BASE")" --
      printf %s "$ADDED" | git update-index --add --stdin
      { echo .pipeline; cat "$PIPELINE_SCRATCH/ignored"; git ls-files --cached --ignored --exclude-standard :/; } |
        git --literal-pathspecs reset --quiet --pathspec-from-file=-
      git commit --quiet --all --message "$TITLE" --message "$BODY" >&2
      git diff --stat --exit-code HEAD >&2 || { echo 'A git hook changed these files.' >&2; exit 1; }
      tests=$(git diff --name-only --no-renames --diff-filter=a HEAD^ -- ':(top,icase)*test*' ':(top,icase)*spec*' | paste -sd ' ' -)
      echo "Old tests edited or deleted: ${tests:-none}"

  - name: remotes
    description: See whether there is a remote to push to
    run: git remote

  # Up to here nothing has left this machine.
  - name: propose
    description: Push {{ steps.branch.output }} and open a pull request. {{ steps.commit.output }}
    when: steps.remotes.output != ""
    confirm: true
    env: { BRANCH: "{{ steps.branch.output }}" }
    run: |
      [ "$(git branch --show-current)" = "$BRANCH" ] && git diff --quiet HEAD ||
        { echo "Check out $BRANCH and commit your edits first." >&2; exit 1; }
      git push --set-upstream -- "$PARAM_REMOTE" "refs/heads/$BRANCH:refs/heads/$BRANCH" >&2
      eval "$PARAM_PULL_REQUEST"

  # A conversation shows a step's description, and not what its command prints.
  - name: opened
    description: Proposed {{ steps.propose.output }}
    when: steps.propose.status == "completed"
    run: "true"
