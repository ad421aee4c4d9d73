"""The other objects that each carry is meant for, and how its path follows them when they stand off their plan.

A displacement (3,) is x and y in metres and a yaw in rad about an object's centre of mass, in the table's frame.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np

from oath_sim.geometry import to_transform
from oath_sim.reference.reference import Reference
from oath_sim.scene.objects.proximity import BESIDE, nearest_points, stretches_beside
from oath_sim.scene.objects.rigid_object import RigidObject
from oath_sim.scene.objects.symmetry import symmetric_turns
from oath_sim.verdict.between_objects import ON_TARGET, encounters, moved_objects

_LANDING = 0.04  # metres of a path before a free set-down, in which it follows no target any more
_AT_REST = 0.001  # metres of a path that are left when the object counts as set down
_FINE_TURN = 30.0  # degrees; an object that is the same after such a turn is round


@dataclass(frozen=True, eq=False)
class Targets:
    """A target is an object that the handled one comes beside. Each array has a row for each of the task's."""

    carried: np.ndarray  # (N, K) bool: the object of that row's grasp, and those that ride on or in it
    beside: np.ndarray  # (N, K) bool: the one target that the handled object is at, if any
    awaited: np.ndarray  # (N, K) bool: those that it has yet to come to in this grasp
    ahead: np.ndarray  # (N, K) bool: the same, until it has left them or has come to rest
    shares: np.ndarray  # (N, K) of each target's displacement that the path takes on; their sum is at most 1
    round: np.ndarray  # (K,) bool: the targets whose heading means nothing

    def displacement(
        self, rows: int | slice, displacements: np.ndarray, centres: np.ndarray, points: np.ndarray
    ) -> np.ndarray:
        """(..., 3) of the path at its `points` (..., 3), for `displacements` (K, 3) of objects at `centres` (K, 3)."""
        yaws, levers = displacements[:, 2] * ~self.round, (points[..., None, :2] - centres[:, :2]) @ [1, 1j]
        shifts = np.vecdot(self.shares[rows], displacements[:, :2] @ [1, 1j] + (np.exp(1j * yaws) - 1) * levers)
        return np.stack([shifts.real, shifts.imag, self.shares[rows] @ yaws], axis=-1)


@lru_cache(maxsize=8)
def targets_of(reference: Reference) -> Targets:
    starts = [0, *(grasp.start for grasp in reference.grasps[1:])]
    return targets_along(reference.object_poses, reference, starts)


def targets_along(poses: np.ndarray, reference: Reference, starts: Sequence[int]) -> Targets:
    """For its objects' `poses` (N, K, 7), in which each grasp has one of the rows `starts` first."""
    objects, handled = reference.objects, reference.handled
    met_pairs = (
        {(each.mover, each.other) for each in encounters(reference.recording, objects)}
        if reference.recording
        else set()
    )
    frames, shares = to_transform(poses), np.zeros(poses.shape[:2])
    carried, beside, awaited, ahead = np.zeros((4, *shares.shape), dtype=bool)
    for number, (start, end) in zip(handled, pairwise([*starts, len(poses)]), strict=True):
        rows = slice(start, end)
        carried[rows] = moved_objects(frames[rows], objects) | (np.arange(len(objects)) == number)
        beside[rows] = _beside(frames[rows], objects, number, np.flatnonzero(~carried[start]), met_pairs)
        awaited[rows] = beside[rows].any(axis=0) & ~np.logical_or.accumulate(beside[rows])
        along = np.r_[0, np.cumsum(objects[number].steps(frames[rows, number]) + 1e-9)]  # which always rises
        under_way = beside[rows] & (along < along[-1] - _AT_REST)[:, None]
        ahead[rows], shares[rows] = np.logical_or.accumulate(under_way[::-1])[::-1], _shares(along, beside[rows])
    round_ones = [
        bool(met.any()) and _FINE_TURN in symmetric_turns(obj, frames[met.argmax(), number])
        for number, (obj, met) in enumerate(zip(objects, beside.T, strict=True))
    ]
    return Targets(carried, beside, awaited, ahead, shares, np.array(round_ones))


def _beside(
    frames: np.ndarray, objects: Sequence[RigidObject], handled: int, others: np.ndarray, met: set[tuple[int, int]]
) -> np.ndarray:
    """(R, K) in one grasp. A carry that was raised still means what the person's `met`, if the rule allows the gap."""
    beside, distances = np.zeros(frames.shape[:2], dtype=bool), np.full(frames.shape[1::-1], np.inf)
    for other in others:
        pair = objects[handled], frames[:, handled], objects[other], frames[:1, other]
        distances[other], _ = nearest_points(*pair)
        if (handled, other) in met and np.isinf(distances[other]).all():
            distances[other], _ = nearest_points(*pair, BESIDE + ON_TARGET)
    lowest = [float(obj.lowest(frame)) for obj, frame in zip(objects, frames[0], strict=True)]
    for first, end, other in stretches_beside(distances, lowest):
        beside[first:end, other] = True
    return beside


def _shares(along: np.ndarray, beside: np.ndarray) -> np.ndarray:
    """(R, K) whole beside a target and before the first, none at a free set-down, and linear along the way between."""
    if not (known := beside.any(axis=1)).any():
        return np.zeros(beside.shape)
    known |= along >= max(along[-1] - _LANDING, (along[known][-1] + along[-1]) / 2)
    return np.column_stack([np.interp(along, along[known], column[known]) for column in beside.T])
