# A residual on the scripted controller, over whole tasks; docs/training.md gives the reasons.
steps: 6000000  # decisions, of three rows each
environments: 48
validate_every: 250000
hidden: [96]

feedback:
  composed: 1

physics:
  rate: 360
  iterations: 10

data:
  mirror: true
  validation: 0.2

rewards:
  object_position: 8
  object_orientation: 6
  rate: 0.002

episodes:
  practice: 6
  randomization: {friction: [0.35, 0.8], mass: [0.7, 2.1], position: 0.033, yaw: 17}

ppo:
  horizon: 48
  epochs: 4
  learning_rate: 0.0003
  schedule: linear
  discount: 0.98
  entropy: 0.0
  initial_std: 0.5
  privileged_critic: true
