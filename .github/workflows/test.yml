# The Rust tests on each system, and a first call as a user makes it. .ci/run has the other checks.
name: Test

on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Check the digest in the launcher
        run: scripts/record-source --check
      - name: Install Rust
        run: |
          rustup toolchain install stable --profile minimal
          rustup default stable
      - name: Test
        run: cargo test --locked --no-fail-fast
      - name: Run a pipeline through the launcher
        run: .ci/smoke "$PWD/scripts/pipeline-helper"
