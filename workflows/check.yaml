name: check
description: Check formatting, lints, tests and the bundled pipelines
mode: auto
error: continue
steps:
  - name: format
    description: Check the formatting
    run: cargo fmt --check
  - name: lint
    description: Run clippy
    run: cargo clippy --quiet --locked --all-targets -- -D warnings && echo No warnings
  - name: test
    description: Run the Rust tests
    run: cargo test --quiet --locked
  - name: pipelines
    description: Validate the templates and this folder
    run: cargo run --quiet --locked -- validate --strict templates/workflows/*.yaml workflows/*.yaml
