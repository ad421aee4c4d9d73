"""The UR5e's kinematics in closed form, for many poses at once."""

import numpy as np

from oath_sim.geometry import to_transform
from oath_sim.robot.description import ARM_LINKS

_ORIGINS = to_transform([link.origin for link in ARM_LINKS[1:]])
# The Denavit-Hartenberg lengths, as the description holds them.
_D1, _A2, _A3 = _ORIGINS[0, 2, 3], _ORIGINS[2, 0, 3], _ORIGINS[3, 0, 3]
_D4, _D5, _D6 = _ORIGINS[3, 2, 3], -_ORIGINS[4, 1, 3], _ORIGINS[5, 1, 3]


def link_transforms(angles: np.ndarray) -> np.ndarray:
    """(..., 6, 4, 4): each moving link in the base frame at joint angles (..., 6). The last is the flange."""
    turns = np.zeros((*angles.shape, 4, 4))
    turns[..., 0, 0] = turns[..., 1, 1] = np.cos(angles)
    turns[..., 1, 0] = np.sin(angles)
    turns[..., 0, 1] = -turns[..., 1, 0]
    turns[..., 2, 2] = turns[..., 3, 3] = 1.0
    links = _ORIGINS @ turns
    for joint in range(1, 6):
        links[..., joint, :, :] = links[..., joint - 1, :, :] @ links[..., joint, :, :]
    return links


def jacobian(angles: np.ndarray, point: np.ndarray) -> np.ndarray:
    """(..., 6, 6): the velocity of a base-frame `point` that the flange carries, then its angular velocity."""
    links = link_transforms(angles)
    axes, anchors = links[..., :3, 2], links[..., :3, 3]
    return np.swapaxes(np.concatenate([np.cross(axes, point[..., None, :] - anchors), axes], axis=-1), -1, -2)


def inverse_kinematics(flange: np.ndarray, shoulder: int, wrist: int) -> np.ndarray:
    """(..., 6) angles that put the flange at transforms (..., 4, 4), elbow up; NaN where it cannot reach.

    `shoulder` and `wrist` are +1 or -1 and pick the branch.
    """
    x, y, z, position = (flange[..., :3, column] for column in range(4))
    centre = position - _D6 * z
    with np.errstate(invalid="ignore", divide="ignore"):
        reach = np.hypot(centre[..., 0], centre[..., 1])
        pan = np.arctan2(centre[..., 1], centre[..., 0]) + np.pi / 2 + shoulder * np.arccos(_D4 / reach)
        # The lift, elbow and first wrist joints share the axis `side`, and move the arm in the plane (ahead, up).
        ahead = np.stack([np.cos(pan), np.sin(pan), np.zeros_like(pan)], axis=-1)
        side = np.stack([np.sin(pan), -np.cos(pan), np.zeros_like(pan)], axis=-1)
        wrist_2 = wrist * np.arccos(np.clip(np.vecdot(z, side), -1, 1))
        wrist_3 = np.arctan2(-wrist * np.vecdot(y, side), wrist * np.vecdot(x, side))
        axis = -np.sin(wrist_3)[..., None] * x - np.cos(wrist_3)[..., None] * y  # of the second wrist joint
        pitch = np.arctan2(np.vecdot(axis, ahead), -axis[..., 2])
        knuckle = centre - _D5 * axis
        out, up = np.vecdot(knuckle, ahead), knuckle[..., 2] - _D1
        elbow = shoulder * np.arccos((out**2 + up**2 - _A2**2 - _A3**2) / (2 * _A2 * _A3))
    lift = np.arctan2(-up, -out) - np.arctan2(-_A3 * np.sin(elbow), -_A2 - _A3 * np.cos(elbow))
    angles = np.stack([pan, lift, elbow, pitch - lift - elbow, wrist_2, wrist_3], axis=-1)
    # Centred on the arm standing upright, so that no joint starts near the end of its two turns.
    upright = np.array([0, -np.pi / 2, 0, -np.pi / 2, 0, 0])
    return (angles - upright + np.pi) % (2 * np.pi) - np.pi + upright
