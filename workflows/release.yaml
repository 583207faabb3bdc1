name: release
description: Set the version, check, tag and push a release
mode: auto
params:
  version: { description: "The new version, such as 0.2.0" }
steps:
  - name: clean-tree
    description: Require a clean working tree
    run: git diff --exit-code --stat HEAD
  - name: version
    description: Set the version
    prompt: |
      Set the version to {{ params.version }} in Cargo.toml, and run
      `cargo update --workspace`. In CHANGELOG.md, put the unreleased changes under the heading `## {{ params.version }}`.
    verify: |
      test "$(cargo run --quiet --locked -- --version)" = "pipeline-helper $PARAM_VERSION"
      grep -qxF "## $PARAM_VERSION" CHANGELOG.md
  - name: checks
    description: Run all the checks
    pipeline: check
  - name: publish
    description: Commit, tag and push, which starts the release workflow
    depends_on: checks
    confirm: true
    run: |
      scripts/record-source
      git commit --all --message "Release $PARAM_VERSION"
      git tag "v$PARAM_VERSION"
      git push --atomic origin HEAD "v$PARAM_VERSION"
