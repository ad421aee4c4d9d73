# The shipped policy: a better grip for the scripted controller, from paired load tests; see docs/training.md.
base: feedback.yaml
steps: 36000  # tests
environments: 24  # pairs in an iteration
validate_every: 12000

feedback:
  learner: paired
  composed: 0

data:
  validation: 0.15

ppo:
  learning_rate: 0.0006
