"""The surface of a person's hand, as rigid capsules that follow its 21 keypoints."""

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from oath_sim.demos.demonstration import BONE_STARTS
from oath_sim.signals import rows_at

_FINGER_RADII = (0.011, 0.0095, 0.0085, 0.0075)  # metres, of a finger's bones from the wrist outward
_PALM_RADIUS = 0.011  # metres
_KNUCKLES = [2, 5, 9, 13, 17]  # the keypoints at the palm's far edge, from the thumb's
_PALM_CAPSULES = 13  # enough that they overlap
_HEEL_WIDTH = 0.45  # of the width at the knuckles
_FACETS = (8, 10)  # of a capsule, from pole to pole and round its axis
_SHORTEST = 1e-4  # metres; a tracker may give two keypoints as one


def human_surface(points: np.ndarray) -> list[tuple[trimesh.Trimesh, np.ndarray]]:
    """Each capsule with its poses (N, 7), for keypoints (N, 21, 3).

    A capsule keeps its median length, so that a display is sent its mesh once and then only poses.
    """
    knuckles = rows_at(points[:, _KNUCKLES].swapaxes(0, 1), np.linspace(0, len(_KNUCKLES) - 1, _PALM_CAPSULES))
    heels = points[:, 0] + _HEEL_WIDTH * (knuckles - knuckles[(_PALM_CAPSULES + 1) // 2])
    starts, ends = [*points[:, BONE_STARTS].swapaxes(0, 1), *heels], [*points[:, 1:].swapaxes(0, 1), *knuckles]
    return list(map(_capsule, starts, ends, [*_FINGER_RADII * 5, *[_PALM_RADIUS] * _PALM_CAPSULES]))


def _capsule(start: np.ndarray, end: np.ndarray, radius: float) -> tuple[trimesh.Trimesh, np.ndarray]:
    """Along its own z, between two tracks (N, 3)."""
    x, y, z = (along := end - start).T
    turns = Rotation.from_euler("yz", np.c_[np.arctan2(np.hypot(x, y), z), np.arctan2(y, x)])
    length = max(float(np.median(np.linalg.norm(along, axis=1))), _SHORTEST)
    mesh = trimesh.creation.capsule(length, radius, _FACETS)
    return mesh, np.c_[(start + end) / 2, turns.as_quat(scalar_first=True)]
