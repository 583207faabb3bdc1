name: planless
description: A test
mode: auto
steps:
  - { name: a, description: A, prompt: Do a }
# Padding, so that the plan is a file of its own.
# Padding, so that the plan is a file of its own.
# Padding, so that the plan is a file of its own.
# Padding, so that the plan is a file of its own.
# Padding, so that the plan is a file of its own.
# Padding, so that the plan is a file of its own.
# Padding, so that the plan is a file of its own.
# Padding, so that the plan is a file of its own.
# Padding, so that the plan is a file of its own.
# Padding, so that the plan is a file of its own.
# Padding, so that the plan is a file of its own.
# Padding, so that the plan is a file of its own.
# Padding, so that the plan is a file of its own.
# Padding, so that the plan is a file of its own.
# Padding, so that the plan is a file of its own.
# Padding, so that the plan is a file of its own.
# Padding, so that the plan is a file of its own.
# Padding, so that the plan is a file of its own.
# Padding, so that the plan is a file of its own.
# Padding, so that the plan is a file of its own.
# Padding, so that the plan is a file of its own.
# Padding, so that the plan is a file of its own.
# Padding, so that the plan is a file of its own.
# Padding, so that the plan is a file of its own.
# Padding, so that the plan is a file of its own.
# Padding, so that the plan is a file of its own.
# Padding, so that the plan is a file of its own.
# Padding, so that the plan is a file of its own.
# Padding, so that the plan is a file of its own.
# Padding, so that the plan is a file of its own.
