name: fix
description: Fix a fault, test first
mode: auto
params:
  fault: { description: What goes wrong and how to see it }
steps:
  - name: reproduce
    description: Write a test that shows the fault
    prompt: |
      Add a test that fails because of this fault, and change nothing else: {{ params.fault }}
      docs/architecture.md says where tests go.
    verify: |
      cargo test --quiet --locked --no-run
      ! cargo test --quiet --locked
  - name: mend
    description: Mend the cause
    input: reproduce
    prompt: Mend the cause, wherever else it shows too. Update the docs and CHANGELOG.md if users will notice.
    verify: cargo fmt && scripts/record-source && cargo test --quiet --locked
  - name: checks
    description: Run all the checks
    pipeline: check
