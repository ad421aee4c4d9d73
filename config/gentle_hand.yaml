# A cell whose hand keeps to the torque limits of the vendor's MIT_V2 example, 2.4 to 8 times below the defaults.
# Retarget and play with the same file, so that a grasp is verified with the limits that it will meet.
format_version: 1
servos:
  hand_torque:  # N m
    [0.25, 0.15, 0.12, 0.08,  # thumb
     0.25, 0.08, 0.08, 0.08,  # index finger
     0.25, 0.08, 0.08, 0.08,  # middle finger
     0.25, 0.08, 0.08, 0.08,  # ring finger
     0.25, 0.08, 0.08, 0.08]  # pinky
