# The method as published. These are also the defaults, so other recipes list only what they change.
# Where the paper gives no value (scales, reward rates, noise, most of PPO), the defaults in docs/training.md apply.
steps: 5898240000  # 15,000 iterations
environments: 16384
hidden: [512, 256, 128]

physics:
  rate: 120

inputs:
  frame: world
  contacts: current          # none: the variant without contact flags and errors
  robot_reference: window    # current or none: the variants with that window replaced or removed
  object_reference: current  # window: the variant with both windows

actions:
  arm_space: joints
  squeeze: false
  start: first_row

episodes:
  seconds: 5
  lost_distance: 0.15
  start_anywhere: 1

ppo:
  horizon: 24
