"""The errors of a robot's sensors, for a data set. From exact readings, a policy learns to trust their last digits."""

import numpy as np

from oath_sim.physics.pose_tracker import PoseTracker, TrackerNoise
from oath_sim.robot.robot import ARM, HAND

# The tracker of the disturbed worlds, as the robot's filter leaves it.
_TRACKING = TrackerNoise(delay=0, missing=0, position_noise=0.0015, angle_noise=0.7)
_ARM = 0.002  # rad, the standard deviation that stands for a prediction's error
_FINGERS = 0.01  # rad, likewise
_FINGER_OFFSET = np.radians(1)  # either way, for a whole episode


def with_sensor_noise(
    joint_pos: np.ndarray, poses: np.ndarray, goals: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """An episode's joints (N, J), its objects' poses (N, K, 7) and their goals (K, 7), as they would be measured."""
    errors = random.standard_normal(joint_pos.shape)
    errors[:, ARM] *= _ARM
    errors[:, HAND] = _FINGERS * errors[:, HAND] + _FINGER_OFFSET * random.uniform(-1, 1, errors[0, HAND].shape)
    trackers = [PoseTracker(random, _TRACKING) for _ in goals]
    seen = np.array([list(map(PoseTracker.report, trackers, row)) for row in (*poses, goals)])
    return joint_pos + errors, seen[:-1], seen[-1]
