"""From a wanted correction of the hand's pose to joint targets that keep the cell's limits.

A correction is a twist (6,) in the planned object's axes: a shift, and a turn about its centre of mass. In those axes
neither a misplaced object nor one that has slipped in the hand needs a correction that changes.
"""

import numpy as np
from numpy.linalg import inv

from oath_sim.control.estimate import difference, moved
from oath_sim.control.plan import Plan, Planned
from oath_sim.control.rotations import lengths, limited
from oath_sim.geometry import cross
from oath_sim.reference.reference import RATE
from oath_sim.robot.kinematics import link_transforms
from oath_sim.robot.robot import ARM, HAND
from oath_sim.verdict.limits import cell_limits

MOST_CORRECTION = np.array([0.08, np.radians(40)])  # metres and radians
_SPEED, _ACCELERATION = np.array([0.15, 0.7]) / RATE, np.array([0.6, 2.5]) / RATE**2  # of a correction, per step
_STIFFNESS = 7.0 / RATE  # the natural frequency with which it follows the wanted one, per step
_MOST_OFFSET = 0.8  # rad of any arm joint from the plan
_WEIGHTS, _DAMPING = np.repeat([1, 0.15], 3), 0.02  # metres that a radian counts as: of error, and of a joint's step
_RESTRAINT = 0.012  # and one of its offset, or the arm would swing far for the last millimetre near a singularity
_MARGIN = 0.97  # of the cell's limits
_FINGER_SPEED = 2.5 / RATE  # rad a step by which a finger's offset from the plan changes


class Easing:
    """A correction that follows the wanted one, within bounds on its size, its speed and its acceleration."""

    def __init__(self) -> None:
        self.correction, self._velocity = np.zeros((2, 6))

    def lag(self, wanted: np.ndarray) -> np.ndarray:
        """(2,) metres and radians that it has still to go."""
        return lengths(limited(wanted, MOST_CORRECTION) - self.correction)

    def follow(self, wanted: np.ndarray) -> np.ndarray:
        speed = limited(_STIFFNESS / 2 * (limited(wanted, MOST_CORRECTION) - self.correction), _SPEED)
        self._velocity = self._velocity + limited(2 * _STIFFNESS * (speed - self._velocity), _ACCELERATION)
        self.correction = self.correction + self._velocity
        return self.correction


def arm_offset(plan: Plan, planned: Planned, correction: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """(6,) from the planned command. One damped step from the last `offset` is enough from one row to the next."""
    goal = plan.to_base @ planned.object @ moved(np.eye(4), limited(correction, MOST_CORRECTION))
    links = link_transforms(plan.robot.arm, planned.command[ARM] + offset)
    held = links[-1] @ inv(planned.flange) @ planned.object
    axes, levers = links[:, :3, 2], held[:3, 3] - links[:, :3, 3]
    moves, error = np.hstack([cross(axes, levers), axes]) * _WEIGHTS, difference(goal, held) * _WEIGHTS
    offset = offset + np.linalg.solve(moves @ moves.T + _DAMPING**2 * np.eye(6), moves @ error - _RESTRAINT**2 * offset)
    return offset / max(1.0, np.abs(offset).max() / _MOST_OFFSET)


class Limiter:
    """The last word on the targets: they keep the joints' ranges, and the cell's speed and acceleration."""

    def __init__(self, plan: Plan) -> None:
        limits, command = cell_limits(plan.cell), plan.command
        steps = np.diff(command, axis=0, prepend=command[:1], append=command[-1:])
        # Commands of format 1 were made for the hardware's limits, and are not held to less than they ask.
        self._speed = np.maximum(_MARGIN * limits.speed / RATE, np.abs(steps).max(axis=0))
        self._acceleration = max(_MARGIN * limits.acceleration / RATE**2, np.abs(np.diff(steps[:, ARM], axis=0)).max())
        self._low, self._high = plan.robot.joint_range.T
        self.targets, self._wanted = command[0].copy(), command[0].copy()
        self._velocity, self._fingers = np.zeros(6), np.zeros(len(command[0, HAND]))

    @property
    def lag(self) -> float:
        """Rad by which the limits have left an arm joint behind."""
        return float(np.abs(self._wanted - self.targets)[ARM].max())

    @property
    def still(self) -> bool:
        """Whether the arm may stop here."""
        return bool(np.abs(self._velocity).max() <= self._acceleration)

    def next(self, command: np.ndarray, arm: np.ndarray, fingers: np.ndarray) -> np.ndarray:
        """Targets (J,) as near as allowed to `command` with the offsets `arm` (6,) and `fingers` (H,)."""
        self._fingers = self._fingers + np.clip(fingers - self._fingers, -_FINGER_SPEED, _FINGER_SPEED)
        wanted = np.clip(command + np.concatenate([arm, self._fingers]), self._low, self._high)
        step, behind = wanted - self.targets, (self._wanted - self.targets)[ARM]
        # What was lost is made up no faster than can be braked again, or the arm would swing about its path.
        step[ARM] -= behind - np.sign(behind) * np.minimum(
            np.abs(behind), np.sqrt(self._acceleration * np.abs(behind) / 2)
        )
        self._wanted = wanted
        return self._moved(step)

    def brake(self) -> np.ndarray:
        """Targets (J,) on the quickest way to standing still."""
        self._wanted = self.targets
        return self._moved(np.zeros_like(self.targets))

    def _moved(self, step: np.ndarray) -> np.ndarray:
        change = step[ARM] - self._velocity
        step[ARM] = self._velocity + np.clip(change, -self._acceleration, self._acceleration)
        targets = np.clip(self.targets + np.clip(step, -self._speed, self._speed), self._low, self._high)
        self.targets, self._velocity = targets, (targets - self.targets)[ARM]
        return targets.copy()
