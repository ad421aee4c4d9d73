# The shipped policy's recipe, and the default; docs/training.md gives the reasons.
base: paper.yaml
steps: 23000000
environments: 256
hidden: [384, 192]
validate_every: 12000000

physics:
  rate: 360
  iterations: 5
  multiple_contacts: false

data:
  reference: followed
  mirror: true
  unclean: true
  validation_objects: [008_pudding_box, 010_potted_meat_can]
  pushes: 0.15
  variants_per_clip: 3
  variants:
    - {size: 0.85, mass: 1.3}
    - {stretch: [1.2, 0.8, 1.1], mass: 1.0}
    - {size: 1.12, mass: 0.8}
    - {stretch: [0.75, 1.15, 1.0], mass: 1.6}
    - {stretch: [1.0, 1.0, 0.7], mass: 0.5}
    - {stretch: [0.9, 0.9, 1.3], mass: 1.8}
    - {size: 0.72, mass: 0.6}
    - {stretch: [1.25, 1.15, 0.9], mass: 1.4}
    - {stretch: [0.6, 1.0, 1.1], mass: 0.7}
    - {size: 1.05, mass: 2.5}
    - {stretch: [1.1, 0.6, 1.0], mass: 0.4}

inputs:
  frame: wrist
  contacts: upcoming
  robot_reference: current
  extras: [contact_normal, contact_lever, contact_slope, object_state, object_ahead, gravity, heights, phase,
    landing_phase, mass]
  moves:
    - previous_residual
    - wrist_to_grasp
    - wrist_to_path
    - wrist_up
    - wrist_inward
    - wrist_to_centre
    - wrist_ahead
    - fingers_to_contacts
    - fingers_inward
    - fingers_apart
    - fingers_together
    - fingers_to_grip
    - fingers_up
    - fingers_ahead
    - fingers_to_command

actions:
  period: 6
  arm_space: wrist
  arm_scale: 0.08
  shift_scale: 0.015
  arm_frequency: 12
  limit: 4
  start: approach
  end: withdrawal

rewards:
  object_position: 9
  object_orientation: 7
  hand_joints: 0.05
  wrist_position: 0.5
  wrist_orientation: 0.5
  arm: 0
  rate: 0.001
  force: 0.5
  fingertips: 6
  limits: 0.03
  slide: 0.4
  breach: 0.8

episodes:
  seconds: 30
  lost_distance: 0.1
  lost_angle: 60
  start_anywhere: 0
  practice: 3
  assistance: 1
  pulled: 0.25
  tracked: 0.25
  randomization: {friction: [0.45, 1.0], mass: [0.8, 1.6], position: 0.005, yaw: 3, hand_offset: 1}
  observation_noise: 0.5
  unseen_offset: 0.003

ppo:
  horizon: 20
  group: 4
  spread_floor: 3
  epochs: 3
  learning_rate: 0.0002
  schedule: linear
  weight_decay: 0.1
  clip: 0.25
  discount: 0.93
  gae: 0.95
  entropy: 0.0
  initial_std: 0.35
  carry_noise: 0.5
  initial_gains:
    {wrist_to_path: 0.4, wrist_inward: 0.3, wrist_to_centre: 0.7, fingers_apart: 0.7, fingers_together: 0.8, fingers_to_grip: 1.1}
  privileged_critic: true
  average: 0.98
