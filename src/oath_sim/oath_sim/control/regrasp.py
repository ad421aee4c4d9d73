"""When a grasp has failed in time to be taken again, and how the next attempt differs."""

import numpy as np

from oath_sim.control.nominal import NominalGrasp, NominalTrajectory
from oath_sim.robot.robot import ARM, HAND

MOST_REGRASPS = 2  # in one grasp
_FAILED = np.array([0.015, np.radians(25)])  # of slip in the hand, beyond the verified replay's
LOW = 0.03  # metres above its rest, from where an object may be let fall
_FURTHEST_FALL = 0.06  # metres, if the tracker is wrong
_EARLY = 45  # rows after lift-off
_DEEPER = 0.012  # metres for each attempt
_ROOM = 0.005  # metres that a deeper hand keeps, for the tracker's bias


def can_let_go(plan: NominalTrajectory, grasp: NominalGrasp, row: float, seen: np.ndarray) -> bool:
    """Whether it is early in the carry, and the object, which is `seen` at that frame, is still low.

    A tracker that sticks shows just that of an object in the hand, so the hand must not have gone far either.
    """
    early = 0 <= row - grasp.rows.lift < min(_EARLY, len(grasp.slip) // 2)
    rises = np.array([seen[2, 3], plan.played[int(row), grasp.handled, 2, 3]]) - grasp.rest[2, 3]
    return bool(early and (rises < (LOW, _FURTHEST_FALL)).all())


def has_failed(grasp: NominalGrasp, row: float, slip: np.ndarray) -> bool:
    """With that `slip` (2,) since lift-off."""
    return bool((slip > _FAILED + grasp.slip[int(row) - grasp.rows.lift]).any())


def deeper(plan: NominalTrajectory, grasp: NominalGrasp, attempt: int) -> np.ndarray:
    """(3,) a shift of the hand from the middle of its contacts toward the centre of mass, in the table's axes.

    It goes as far as the open hand has room, above what the object rests on and beside the object.
    """
    lever, lift = grasp.rest[:3, :3] @ grasp.lever, plan.at(grasp.rows.lift)
    shift = lever * min(1.0, attempt * _DEEPER / max(float(np.linalg.norm(lever)), 1e-9))
    lowest = (grasp.outline[:, :3] @ lift.flange[2, :3] - grasp.outline[:, 3]).min() + lift.flange[2, 3]
    shift[2] = np.clip(shift[2], min(lift.aim.lowest(grasp.rest) + _ROOM - lowest, 0.0), 0.0)
    opened = np.concatenate([lift.command[ARM], plan.command[grasp.rows.close, HAND]])

    def depth(shift: np.ndarray) -> float:
        frames = lift.objects.copy()
        frames[grasp.handled, :3, 3] -= shift * (1 + _ROOM / max(float(np.linalg.norm(shift)), _ROOM))
        return plan.guard.depth(opened, plan.poses(frames))

    planned = depth(0 * shift)
    return next((share * shift for share in (1, 0.75, 0.5, 0.25) if depth(share * shift) <= planned), 0 * shift)
