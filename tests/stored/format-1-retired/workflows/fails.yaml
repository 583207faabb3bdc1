name: fails
description: A test
mode: auto
error: continue
steps:
  - { name: a, description: A, run: test -e mended }
