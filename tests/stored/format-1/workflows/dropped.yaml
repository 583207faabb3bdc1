name: dropped
description: Be paused, resumed and cancelled
mode: auto
steps:
  - name: rounds
    description: Try twice
    attempts: 2
    steps:
      - { name: think, description: Think, prompt: Think }
      - { name: act, description: Act, prompt: Act }
