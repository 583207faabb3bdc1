name: stored
description: Leave every kind of event in a journal
params:
  version: { description: A version }
steps:
  - name: plan
    description: Plan
    prompt: Plan {{ params.version }}
    output: { type: object, required: [risk] }
  - name: optional
    description: Never wanted
    condition: pigs fly
    prompt: Fly
  - name: numbers
    description: Print a long output
    run: echo numbers >> log; echo counting >&2; seq 1000
  - name: allowed
    description: Fail as expected
    error: continue
    run: echo allowed >> log; exit 3
  - name: checked
    description: Pass at the second try
    prompt: Try
    verify: test -e tried || { touch tried; exit 1; }
  - name: first
    description: Take the first numbers
    input: numbers
    run: echo first >> log; head -n 70
  - name: rounds
    description: Do each number
    steps:
      - name: each
        description: Double a number
        foreach: first
        run: test "$ITEM" -lt 69 || test -e mended; echo "each $ITEM" >> log; echo $((ITEM * 2))
  - name: last
    description: Sum up
    input: [plan, numbers]
    prompt: Sum up {{ params.version }}, at risk {{ steps.plan.output.risk }}
finally:
  - { name: tidy, description: Tidy up, run: echo tidy >> log }
