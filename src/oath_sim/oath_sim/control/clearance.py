"""Collision checks of a corrected posture, against what the nominal one keeps."""

import numpy as np

from oath_sim.reference.reference import Reference
from oath_sim.scene.cell import Cell
from oath_sim.scene.collisions import CollisionChecker
from oath_sim.scene.objects.rigid_object import labels_of
from oath_sim.verdict.resting import rest_poses

_ROOM = 0.005  # metres that a correction leaves, unless the plan itself leaves less
_SIGHT = 0.01  # metres within which gaps are measured
_STRUCK = 0.006  # metres of the hand inside an object, which the biases of two tracked poses do not explain
_PARKED = np.array([0, 0, 10.0, 0, 0, 0, 0])  # metres, out of the robot's reach


class ClearanceCheck:
    """Each check takes a posture `joint_pos` (J,) among objects at `poses` (K, 7), and the same as planned."""

    def __init__(self, cell: Cell, reference: Reference) -> None:
        self._labels, self._rests = labels_of(reference.objects), rest_poses(reference)
        self._checker = CollisionChecker(cell, reference.objects, _SIGHT)
        self._free = CollisionChecker(cell, reference.objects, free=True)

    def spare(self, joint_pos: np.ndarray, poses: np.ndarray, planned: np.ndarray, planned_poses: np.ndarray) -> float:
        """Metres, at most a few, by which it could come nearer to anything. The hand may touch the objects."""
        gap = self._checker.nearest(joint_pos, poses, rests=self._rests).distance
        if gap >= _ROOM:
            return gap - _ROOM
        return gap - min(_ROOM, self._checker.nearest(planned, planned_poses, rests=self._rests).distance - 0.001)

    def depth(self, joint_pos: np.ndarray, poses: np.ndarray) -> float:
        """Metres by which the robot is in anything, the objects included."""
        return -self._free.nearest(joint_pos, poses, -np.inf).distance

    def struck(
        self,
        joint_pos: np.ndarray,
        poses: np.ndarray,
        planned: np.ndarray,
        planned_poses: np.ndarray,
        ignored: np.ndarray,
    ) -> str:
        """What messages call an object that the hand would run into, but for the `ignored` (K,); or empty."""
        if ignored.all():
            return ""
        away = np.outer(ignored, _PARKED)
        gap = self._free.nearest(joint_pos, poses + away)
        if gap.distance > -_STRUCK or gap.second not in self._labels:
            return ""
        return gap.second * (gap.distance < self._free.nearest(planned, planned_poses + away).distance - _STRUCK)
