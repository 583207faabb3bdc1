# The installer takes the default branch. So each source that reaches it gets binaries, and a commit
# with their URLs and SHA-256 sums, which the launcher uses instead of building. See docs/install.md.
name: Release

on:
  push:
    branches: ["**"]
  workflow_dispatch:

# One at a time, so that the newest source is recorded last.
concurrency: release-${{ github.ref }}

permissions:
  contents: read

jobs:
  source:
    if: github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-24.04
    outputs:
      needs-binaries: ${{ steps.record.outputs.needs-binaries }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Look for this source in the release record
        id: record
        run: |
          scripts/record-source --check
          . scripts/launcher/source.sh
          if ! grep -qs "^$(source_digest) " scripts/release-record.txt; then
            echo needs-binaries=true >>"$GITHUB_OUTPUT"
          fi

  build:
    needs: source
    if: needs.source.outputs.needs-binaries == 'true'
    strategy:
      matrix:
        target: [x86_64-unknown-linux-gnu, aarch64-unknown-linux-gnu, x86_64-apple-darwin, aarch64-apple-darwin]
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Install Rust
        run: |
          rustup toolchain install stable --profile minimal --target "$TARGET"
          rustup default stable
      - name: Build
        run: .ci/build-binary "$TARGET"
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: target/binaries/
          if-no-files-found: error

  try:
    needs: build
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          path: target/binaries
          merge-multiple: true
      - name: Run a pipeline
        run: |
          binary=$PWD/target/binaries/pipeline-helper-$(uname -s)-$(uname -m)
          chmod +x "$binary"
          .ci/smoke "$binary"

  publish:
    needs: try
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    env:
      GH_TOKEN: ${{ github.token }}
      # A new tag each time: installed copies hold the sums of earlier files, so none may be replaced.
      TAG: build-${{ github.run_number }}.${{ github.run_attempt }}
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
      - uses: actions/download-artifact@v8
        with:
          path: target/binaries
          merge-multiple: true
      - name: Publish the binaries
        run: |
          gh release create "$TAG" target/binaries/* --target "$GITHUB_SHA" --title "$TAG" \
            --notes "The binaries of $GITHUB_SHA, which the skill downloads on its first call."
      - name: Record them on the default branch
        run: |
          # The record is made from the source that was built, even if the branch has moved on.
          url=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$TAG
          scripts/record-release "$url" target/binaries >"$RUNNER_TEMP/record"
          git pull --ff-only origin "$GITHUB_REF_NAME"
          cp "$RUNNER_TEMP/record" scripts/release-record.txt
          git add scripts/release-record.txt
          git -c user.name='github-actions[bot]' -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
            commit -m "Record the binaries of $TAG"
          git push origin "HEAD:$GITHUB_REF"
