# Pushing a tag such as v0.1.0 publishes binaries and commits their URLs and SHA-256 sums,
# which the launcher then uses instead of building. See docs/install.md.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: macos-15, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.runner }}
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
      - name: Test
        run: cargo test --locked --target "$TARGET"
      - name: Build
        run: |
          . scripts/launcher/build.sh
          cargo build --release --locked --target "$TARGET" --config "$(link_settings "$TARGET")"
          mkdir dist
          cp "target/$TARGET/release/pipeline-helper" "dist/pipeline-helper-$(uname -s)-$(uname -m)"
      - name: Check that the tag names this version
        run: test "$("target/$TARGET/release/pipeline-helper" --version)" = "pipeline-helper ${GITHUB_REF_NAME#v}"
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: dist/
          if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    env:
      GH_TOKEN: ${{ github.token }}
      BRANCH: ${{ github.event.repository.default_branch }}
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
      - uses: actions/download-artifact@v8
        with:
          path: dist
          merge-multiple: true
      - name: Publish the binaries
        run: gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --generate-notes
      - name: Record them on the default branch
        run: |
          # The record is made from the tagged source, even if the branch has moved on.
          scripts/record-release "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME" dist >"$RUNNER_TEMP/record"
          git switch "$BRANCH"
          git pull --ff-only
          cp "$RUNNER_TEMP/record" scripts/release-record.txt
          git add scripts/release-record.txt
          git -c user.name='github-actions[bot]' -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
            commit -m "Record the binaries of $GITHUB_REF_NAME"
          git push
