# A second stage for the weights of oath.yaml: longer, and on objects of more proportions.
steps: 4500000
environments: 256
validate_every: 1500000
hidden: [256, 128]

physics:
  rate: 240
  iterations: 5
  multiple_contacts: false

data:
  mirror: true
  unclean: true
  variants_per_clip: 2
  variants:
    - {size: 0.85, mass: 1.3}
    - {size: 1.12, mass: 0.8}
    - {stretch: [0.75, 1.15, 1.0], mass: 1.6}
    - {stretch: [1.2, 0.8, 1.1], mass: 1.0}
    - {stretch: [1.0, 1.0, 0.7], mass: 0.6}
    - {stretch: [0.9, 0.9, 1.3], mass: 1.8}
    - {size: 0.72, mass: 0.8}
    - {stretch: [1.25, 1.15, 0.9], mass: 1.4}

inputs:
  frame: wrist
  contacts: upcoming
  robot_reference: current
  extras: [contact_normal, contact_lever, squeeze, object_state, gravity, phase, mass]

actions:
  arm_space: wrist
  arm_scale: 0.08
  arm_response: 0.2
  hand_response: 0.3
  squeeze: true
  start: closing

rewards:
  wrist_position: 5
  wrist_orientation: 3
  hand_joints: 0.5
  arm: 0
  rate: 0.02

episodes:
  seconds: 3
  lost_distance: 0.08
  start_anywhere: 0.05
  practice: 6
  randomization: {friction: [0.6, 1.0], mass: [0.8, 1.3], position: 0.005, yaw: 2, hand_offset: 1}

ppo:
  epochs: 4
  learning_rate: 0.0003
  schedule: linear
  discount: 0.98
  entropy: 0.0
  initial_std: 0.6
  privileged_critic: true
