# One run in two jobs, with an approval between them. The pipeline is in ../ci.md.
name: publish
on: workflow_dispatch
permissions:
  contents: read
env:
  HELPER: .agents/skills/pipeline/scripts/pipeline-helper

jobs:
  prepare:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - name: Run up to the approval
        run: |
          status=0
          "$HELPER" run publish || status=$?
          "$HELPER" report >> "$GITHUB_STEP_SUMMARY"
          tar -cf run.tar .pipeline
          test "$status" -eq 3
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: run
          path: run.tar

  publish:
    needs: prepare
    runs-on: ubuntu-latest
    environment: production # Its required reviewers give the approval.
    steps:
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v8
        with:
          name: run
      - name: Go on from there
        run: |
          tar -xf run.tar
          "$HELPER" run publish --resume --approve announce
      - name: Report
        if: ${{ !cancelled() }}
        run: |
          "$HELPER" report >> "$GITHUB_STEP_SUMMARY"
