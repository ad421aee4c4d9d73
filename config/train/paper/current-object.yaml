# The paper's best inputs on the paper's reference, scaled to two cores. The other recipes here build on it.
base: ../paper.yaml
steps: 3000000
environments: 256
hidden: [256, 128]  # with the paper's sizes and five epochs, learning takes longer than the physics

physics:
  iterations: 5
  multiple_contacts: false

data:
  reference: paper
  validation: 0  # as in the paper, a run is judged by its last weights

# The paper gives none of the values below. These suit a run of 500 iterations.
actions:
  arm_scale: 0.02

ppo:
  epochs: 2
  minibatches: 8
  learning_rate: 0.0005
  schedule: linear
  discount: 0.98
  entropy: 0.0
  initial_std: 0.5
