"""What a run is judged against when several objects start off their plan: each carry is to meet its targets there."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.spatial.transform import Rotation

from oath_sim.geometry import inverse, to_pose, to_transform, transform
from oath_sim.motion.placement.starts import yaw_of
from oath_sim.reference.reference import Reference
from oath_sim.scene.cell import Cell
from oath_sim.scene.objects.rigid_object import centres_of
from oath_sim.signals import RATE, ramp
from oath_sim.verdict.following import centres
from oath_sim.verdict.targets import targets_along

_LEAVING = (RATE // 3, 4 * RATE // 3)  # rows after its lift, between which an object gives up its own displacement


def displaced(reference: Reference, cell: Cell, start: np.ndarray) -> Reference:
    """With the objects starting at the poses `start` (K, 7). A set-down beside no other stays where it was planned.

    A lone object has nothing to meet, so all of its path stays.
    """
    if len(reference.objects) == 1:
        return reference
    table = to_transform(cell.calibration.table)
    found, planned = inverse(table) @ to_transform(np.array([start, reference.object_poses[0]]))
    shifts = centres_of(reference.objects, found) - centres_of(reference.objects, planned)
    displacements = np.column_stack([shifts[:, :2], [yaw_of(move) for move in found @ inverse(planned)]])

    def followed(poses: np.ndarray, starts: Sequence[int]) -> np.ndarray:
        frames = _followed(
            reference, inverse(table) @ to_transform(poses), starts[: len(reference.handled)], displacements
        )
        return to_pose(table @ frames)

    recording = reference.recording
    return replace(
        reference,
        object_poses=followed(reference.object_poses, [0, *(grasp.start for grasp in reference.grasps[1:])]),
        recording=recording
        and replace(recording, object_poses=followed(recording.object_poses, [0, *recording.releases])),
    )


def _followed(reference: Reference, frames: np.ndarray, starts: Sequence[int], displacements: np.ndarray) -> np.ndarray:
    """For the objects' `frames` (N, K, 4, 4) in the table's frame, with each grasp from one of the rows `starts` on."""
    targets = targets_along(to_pose(frames), reference, starts)
    points, offsets = centres_of(reference.objects, frames), np.tile(displacements, (len(frames), 1, 1))
    for index, (start, end) in enumerate(pairwise([*starts, len(frames)])):
        rows, before = slice(start, end), offsets[start].copy()
        left = _left(reference, index, points[rows, reference.handled[index]])[:, None]
        for number in np.flatnonzero(targets.carried[start]):
            wanted = targets.displacement(rows, before, points[start], points[rows, number])
            offsets[rows, number] += left * (wanted - before[number])
            offsets[end:, number] = offsets[end - 1, number]
    turns = Rotation.from_rotvec((offsets * [0, 0, 1]).reshape(-1, 3)).as_matrix().reshape(*points.shape, 3)
    return transform(turns, points + offsets * [1, 1, 0] - np.matvec(turns, points)) @ frames


def _left(reference: Reference, index: int, path: np.ndarray) -> np.ndarray:
    """(R,) the share of its own displacement that the object has given up along that grasp's `path` (R, 3)."""
    grasp, number = reference.grasps[index], reference.handled[index]
    planned = centres(reference.object_poses[grasp.lift : grasp.land + 1, number], reference.objects[number])
    ours, theirs = (np.maximum.accumulate(np.linalg.norm(each - each[0], axis=1)) for each in (planned, path))
    left = ramp(np.arange(len(planned)), _LEAVING[0], min(_LEAVING[1], len(planned) // 2 + _LEAVING[0]))
    return np.where(theirs < theirs[-1], np.interp(theirs, ours + 1e-9 * np.arange(len(ours)), left), 1.0)
