# First weights for another robot, in about a quarter of a core-hour: clean clips as they are, in milder worlds.
base: oath.yaml
steps: 1000000
environments: 128

data:
  unclean: false
  variants: []
  pushes: 0

episodes:
  tracked: 0
  randomization: {friction: [0.7, 1.0], mass: [0.8, 1.2]}

ppo:
  learning_rate: 0.0004
  average: 0.8
