# Three runs of one pipeline, each with a third of the work. The pipeline is in ../ci.md.
name: scripts
on: pull_request
permissions:
  contents: read
env:
  HELPER: .agents/skills/pipeline/scripts/pipeline-helper

jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [0, 1, 2]
    steps:
      - uses: actions/checkout@v7
      - name: Run this shard
        env:
          SHARD: ${{ matrix.shard }}
        run: |
          "$HELPER" run scripts shard="$SHARD" shards=3
      - name: Report
        if: ${{ !cancelled() }}
        run: |
          "$HELPER" report >> "$GITHUB_STEP_SUMMARY"
