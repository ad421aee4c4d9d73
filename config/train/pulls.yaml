# The shipped policy's third stage, which adds pull-out tests. Give it `--init`.
base: scenes.yaml
steps: 32000000  # it was stopped after 7.5 million
validate_every: 6000000
seed: 3

episodes:
  pulled: 0.55

ppo:
  learning_rate: 0.00014
  average: 0.98
