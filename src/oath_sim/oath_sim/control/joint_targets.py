"""From a correction of the wrist to joint targets: a second-order filter, a step of damped IK, and a rate limiter."""

from dataclasses import replace

import numpy as np
from numpy.linalg import inv

from oath_sim.control.aim import MOST_CORRECTION
from oath_sim.control.nominal import NominalTrajectory, SetPoint
from oath_sim.control.rotations import lengths, limited
from oath_sim.motion.inverse_kinematics import Damping, damped_step
from oath_sim.motion.limits import CommandLimits, cell_limits, peak_acceleration
from oath_sim.robot.robot import ARM
from oath_sim.signals import RATE

_CORRECTION_SPEED = np.array([0.15, 0.7]) / RATE  # metres and radians a step, at most
_CORRECTION_ACCELERATION = np.array([0.6, 2.5]) / RATE**2  # metres and radians a squared step, at most
_STIFFNESS = 7.0 / RATE  # the natural frequency with which it follows the wanted one, per step
_MOST_OFFSET = 0.8  # rad of any arm joint from the plan
_DAMPING = Damping(turn=0.15, offset=0.012, most=_MOST_OFFSET)
_MARGIN = 0.97  # of the cell's limits
_ROUNDING = 1e-12  # rad
_MOST_REACTION = 0.15  # rad of any arm joint, by the policy
_REACTION_SPEED = 0.3 / RATE  # rad a step, likewise
_FINGER_SPEED = 2.5 / RATE  # rad a step by which a finger's offset from the plan changes


class CorrectionFilter:
    """A critically damped second-order filter on the wanted twist, with bounds on size, speed and acceleration."""

    def __init__(self) -> None:
        self.correction, self._velocity = np.zeros((2, 6))

    def lag(self, wanted: np.ndarray) -> np.ndarray:
        """(2,) metres and radians that it has still to go."""
        return lengths(limited(wanted, MOST_CORRECTION) - self.correction)

    def restart(self, correction: np.ndarray) -> None:
        """At rest at that one."""
        self.correction, self._velocity = correction, np.zeros(6)

    def follow(self, wanted: np.ndarray) -> np.ndarray:
        speed = limited(_STIFFNESS / 2 * (limited(wanted, MOST_CORRECTION) - self.correction), _CORRECTION_SPEED)
        self._velocity = self._velocity + limited(2 * _STIFFNESS * (speed - self._velocity), _CORRECTION_ACCELERATION)
        self.correction = self.correction + self._velocity
        return self.correction


def arm_offset(plan: NominalTrajectory, planned: SetPoint, correction: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """The arm's offset (6,) from the nominal command, by one damped least-squares step from the last `offset`."""
    command, held = planned.command[ARM], inv(planned.flange) @ planned.object
    goal = planned.aim.corrected(planned.object, planned.flange, limited(correction, MOST_CORRECTION))
    offset = damped_step(plan.robot.arm, command + offset, goal, held[:3, 3], _DAMPING, command)[0] - command
    return scaled_within(offset, _MOST_OFFSET)


def scaled_within(angles: np.ndarray, most: float) -> np.ndarray:
    """Scaled as a whole until none is larger than `most`, so that the hand keeps its direction."""
    return angles * (most / largest) if (largest := np.abs(angles).max()) > most else angles


def slewed_arm(offsets: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The policy's offsets (6,) of the arm, one step nearer to the `wanted` ones, and in the same direction."""
    return offsets + scaled_within(scaled_within(wanted, _MOST_REACTION) - offsets, _REACTION_SPEED)


def slewed_fingers(offsets: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The fingers' offsets (H,) from the plan, one step nearer to the `wanted` ones."""
    return offsets + np.clip(wanted - offsets, -_FINGER_SPEED, _FINGER_SPEED)


def feedback_limits(plan: NominalTrajectory) -> CommandLimits:
    """A little under the cell's. Commands of format 1 were made for the hardware's, and keep what they ask."""
    limits, speed = cell_limits(plan.cell), np.abs(np.diff(plan.command, axis=0)).max(axis=0) * RATE
    acceleration = max(_MARGIN * limits.acceleration, peak_acceleration(plan.command))
    return replace(limits, speed=np.maximum(_MARGIN * limits.speed, speed), acceleration=acceleration)


class TargetLimiter:
    """Clamps joint targets to the joints' ranges and to limits on speed and acceleration. Those within them pass."""

    def __init__(self, limits: CommandLimits, start: np.ndarray) -> None:
        """At rest at the targets `start` (J,)."""
        self._speed, self._acceleration = limits.speed / RATE, limits.acceleration / RATE**2
        self._low, self._high = limits.robot.joint_range.T
        self.targets, self._wanted, self._velocity = start.copy(), start.copy(), np.zeros(6)

    @property
    def lag(self) -> float:
        """Rad by which the limits have left an arm joint behind."""
        return float(np.abs(self._wanted - self.targets)[ARM].max())

    @property
    def still(self) -> bool:
        """Whether the arm may stop here."""
        return bool(np.abs(self._velocity).max() <= self._acceleration)

    def next(self, wanted: np.ndarray) -> np.ndarray:
        """Targets (J,) as near as allowed to the `wanted` ones."""
        wanted = np.clip(wanted, self._low, self._high)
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
        # To the last bit, since a release can turn a rounding error into another motion than the replay's.
        targets = np.where(np.abs(targets - self._wanted) < _ROUNDING, self._wanted, targets)
        self.targets, self._velocity = targets, (targets - self.targets)[ARM]
        return targets.copy()
