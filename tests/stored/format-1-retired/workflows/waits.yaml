name: waits
description: A test
mode: auto
steps:
  - { name: a, description: A, prompt: Do a }
  - { name: b, description: B, prompt: Do b, input: a }
