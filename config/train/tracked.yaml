# The shipped policy's fourth stage, which adds a tracker's noise and delay. Give it `--init`.
base: pulls.yaml
steps: 14000000  # it was stopped after 5 million
environments: 256
validate_every: 14000000
seed: 4

episodes:
  tracked: 0.25

ppo:
  spread_floor: 3
  learning_rate: 0.00018
