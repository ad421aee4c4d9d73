# The paper's best inputs, with our learner, on clean lifts. The other recipes here build on it.
base: ../oath.yaml
steps: 1000000
environments: 128

physics:
  rate: 240

data:
  mirror: false
  unclean: false
  variants: []
  pushes: 0
  validation: 0  # as in the paper, a run is judged by its last weights
  validation_objects: []

# Nothing here comes from contacts or from later rows, so that the variants alone decide about those.
inputs:
  robot_reference: window
  extras: [object_state, gravity, heights, phase, mass]
  moves: []

# A short run from nothing, judged by where the object ends: milder worlds, more noise and a higher rate.
rewards:
  breach: 0

episodes:
  pulled: 0
  tracked: 0
  randomization: {friction: [0.7, 1.0], mass: [0.8, 1.2]}

ppo:
  learning_rate: 0.0005
  initial_std: 0.5
  spread_floor: 0.3
  average: 0.8
  initial_gains: {}
