# The paper's best inputs, with our learner, on clean lifts. The other recipes here build on it.
base: ../oath.yaml
steps: 3000000
environments: 128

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

episodes:
  pulled: 0
  tracked: 0
