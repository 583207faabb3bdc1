name: auto-dev
description: Take an issue through plan, code, tests and review to a pull request
mode: auto

params:
  issue: { description: "What to do, in words; or an issue's number or address" }
  test: { description: "Command that runs the tests, such as: npm test" }
  remote: { description: Git remote to push to, default: origin }
  pull-request: { description: Command that opens the pull request, default: gh pr create --fill }

steps:
  - name: plan
    description: Read the issue and plan the change
    prompt: |
      Issue: {{ params.issue }}
      If that is a number or an address, read the issue first; if you cannot, fail this step.
      Read the code that it concerns, change nothing, and plan the smallest change that resolves
      it, with its tests. Set `needed` to false if it is already resolved.
    output:
      type: object
      required: [needed, branch, title, plan]
      properties:
        needed: { type: boolean }
        branch: { type: string, pattern: "^[a-z0-9]+([/-][a-z0-9]+)*$", description: a new branch }
        title: { type: string, minLength: 1, description: the commit's subject }
        plan: { type: string }

  # Its output is the files that were untracked before the work, which stay out of the commit.
  - name: branch
    description: Start a branch from a clean tree
    when: steps.plan.output.needed
    otherwise: stop
    env: { BRANCH: "{{ steps.plan.output.branch }}" }
    run: |
      changes=$(git status --short --untracked-files=no)
      if [ -n "$changes" ]; then
        printf '%s\nCommit or stash these changes first.\n' "$changes" >&2
        exit 1
      fi
      git checkout --quiet -b "$BRANCH"
      git ls-files --others --exclude-standard

  - name: implement
    description: Make the change, with its tests
    input: plan
    prompt: Carry out this plan. Do not delete, skip or weaken a test, and do not commit.
    verify: eval "$PARAM_TEST"

  - name: review
    description: Review the change with fresh eyes
    subagent: true
    input: plan
    prompt: >
      Review the uncommitted work (`git diff HEAD`, and the new files in `git status`) against this
      plan. Change nothing. List only what must be fixed before it is merged, each with its file;
      give an empty list if there is nothing.
    output: { type: array, items: { type: string } }

  - name: fix
    description: Fix what the review found
    when: steps.review.output.length > 0
    input: review
    prompt: Fix each of these findings, or say why it is mistaken. Do not commit.
    verify: eval "$PARAM_TEST"

  - name: commit
    description: Commit the change
    input: branch
    env: { TITLE: "{{ steps.plan.output.title }}", BODY: "{{ steps.plan.output.plan }}" }
    run: |
      { cat; echo; git ls-files --others --exclude-standard; } |
        awk '$0 == "" { now = 1; next } !now { old[$0] = 1 } !($0 in old)' |
        git update-index --add --stdin
      git commit --all --message "$TITLE" --message "$BODY"

  - name: remotes
    description: See whether there is a remote to push to
    run: git remote

  # Up to here nothing has left this machine.
  - name: propose
    description: Push the branch and open a pull request
    when: steps.remotes.output != ""
    confirm: true
    steps:
      - name: push
        description: Push the branch to {{ params.remote }}
        run: git push --set-upstream -- "$PARAM_REMOTE" HEAD

      - name: pull-request
        description: Open the pull request
        when: params.pull-request != ""
        run: eval "$PARAM_PULL_REQUEST"
