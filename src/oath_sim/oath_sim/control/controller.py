"""Play a trajectory with feedback from a tracker of the objects: the one controller, in simulation and on the robot."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from oath_sim.control.joint_targets import TargetLimiter, arm_offset, feedback_limits, slewed_arm, slewed_fingers
from oath_sim.control.nominal import NominalTrajectory, nominal_trajectory
from oath_sim.control.policy import Policy
from oath_sim.control.policy_feedback import PolicyFeedback
from oath_sim.control.pose_filter import MAX_DELAY, TRACKER_DELAY, ObjectPoseFilter
from oath_sim.control.scripted_feedback import ScriptedFeedback
from oath_sim.control.weights import read_weights, weights_path
from oath_sim.errors import InputError
from oath_sim.formats.trajectory import Trajectory
from oath_sim.robot.robot import ARM, HAND
from oath_sim.signals import RATE

_BEHIND = 0.005  # rad by which the limits may hold an arm joint back before the clock slows down

Poses = ArrayLike | Sequence[ArrayLike | None] | None  # one for each object, or a lone object's by itself


class Controller:
    """Start with the robot at rest at the first command, and call `step` every `dt` seconds until `done`."""

    dt = 1 / RATE

    def __init__(
        self,
        trajectory: Trajectory | NominalTrajectory,
        *,
        delay: int = TRACKER_DELAY,
        policy: str | Path | Policy | None = "auto",
    ) -> None:
        """Poses are taken to be `delay` steps old.

        `policy` names weights that react beside the script: a file, or "shipped". None and "auto" are the script alone.
        """
        self._delay = _checked(delay)
        self.plan = plan = trajectory if isinstance(trajectory, NominalTrajectory) else nominal_trajectory(trajectory)
        self.done = self._stopping = False
        self._estimates = [ObjectPoseFilter(aim.from_base, aim.obj.centre) for aim in plan.aims]
        self._script = ScriptedFeedback(plan, self._estimates)
        self._limiter = TargetLimiter(feedback_limits(plan), plan.command[0])
        self._fingers = np.zeros(len(plan.robot.hand.joints))  # their offsets from the plan
        self._offset, self._reaction = np.zeros((2, 6))  # the arm's: by the script, and by the policy
        self._policy = None if (weights := feedback_policy(policy)) is None else PolicyFeedback(plan, weights)
        self.row = 0.0  # the furthest of the trajectory's rows so far, which rises by at most 1 a step

    @property
    def target_row(self) -> float:
        """The row that the last targets belong to. It is `row`, but falls back for a regrasp."""
        return self._script.clock.row

    @property
    def regrasps(self) -> int:
        """How often a failed grasp has been taken again."""
        return self._script.regrasps

    @property
    def may_regrasp(self) -> bool:
        """While this holds, an empty hand is no reason to stop."""
        return self._script.may_regrasp

    @property
    def dropped(self) -> bool:
        """The object has fallen, or hangs from the fingers. The controller then stops, as after `stop`."""
        return self._script.dropped

    @property
    def misplaced(self) -> str:
        """Empty, or how another object keeps the task from going on, by its name. The controller then stops too."""
        return self._script.misplaced

    def step(
        self,
        joint_pos: ArrayLike,
        joint_vel: ArrayLike,
        object_pose: Poses,
        *,
        delay: int | Sequence[int] | None = None,
    ) -> np.ndarray:
        """The targets (J,) to reach in `dt`, from the measured joints and the meshes' tracked poses.

        Each object has a pose (7,), or None if none came. `delay` is these poses' own age in steps, or each one's, for
        a tracker whose latency varies.
        """
        joints = self._sense(joint_pos, joint_vel, object_pose, self._delay if delay is None else delay)
        plan, script, limiter = self.plan, self._script, self._limiter
        if self.done:
            return limiter.targets.copy()
        if self._stopping:
            targets = limiter.brake()
        else:
            before, planned = script.clock.row, script.advance(behind=limiter.lag > _BEHIND)
            if (correction := script.correction(self._offset)).any():
                self._offset = arm_offset(plan, planned, correction, self._offset)
            reaction = self._policy_reaction(before, *joints)
            self._reaction = slewed_arm(self._reaction, script.leeway * reaction[ARM])
            self._fingers = slewed_fingers(self._fingers, script.grip(planned) + reaction[HAND])
            targets = limiter.next(planned.command + np.concatenate([self._offset + self._reaction, self._fingers]))
            self.row = max(self.row, script.clock.row)
            self._stopping = self.row >= plan.last or script.dropped or bool(script.misplaced)
        self.done = self._stopping and limiter.still
        return targets

    def stop(self) -> None:
        """Give the task up: the next steps brake the arm within its limits and keep the grip, until `done`."""
        self._stopping = True

    def _policy_reaction(self, before: float, joint_pos: np.ndarray, joint_vel: np.ndarray) -> np.ndarray:
        """(J,) zero without a policy, and until a pose has come."""
        script, none = self._script, np.zeros(self.plan.robot.size)
        if not self._policy or script.estimate.age == np.inf:
            return none
        if script.clock.rewinding or script.clock.row < before:
            self._policy.restart(script.clock.grasp.rows.close)
            return none
        uncorrected = joint_pos - np.concatenate([self._offset, none[HAND]])
        return self._policy.reaction(script.clock.row, before, uncorrected, joint_vel, script.estimate)

    def _sense(
        self, joint_pos: ArrayLike, joint_vel: ArrayLike, poses: Poses, delay: int | Sequence[int]
    ) -> list[np.ndarray]:
        """Update the objects' estimates, and return the joints' positions and velocities."""
        joints, size = [np.asarray(each, dtype=float) for each in (joint_pos, joint_vel)], self.plan.robot.size
        for name, values in zip(("joint_pos", "joint_vel"), joints, strict=True):
            if values.shape != (size,):
                raise InputError(name, f"has the shape {values.shape}, but the robot has {size} joints")
        # Without a reading, the robot is best guessed to be where it was sent.
        if not np.isfinite(joints).all():
            joints = [self._limiter.targets, np.zeros(size)]
        flange, count = self.plan.flange(joints[0]), len(self._estimates)
        if np.shape(delay) not in ((), (count,)):
            raise InputError("delay", f"must be one number, or one for each of the {count} objects")
        delays = [_checked(each) for each in np.broadcast_to(delay, count)]
        for estimate, pose, age in zip(self._estimates, _one_each(poses, count), delays, strict=True):
            estimate.update(flange, pose, age)
        return joints


def feedback_policy(policy: str | Path | Policy | None) -> Policy | None:
    """The one that `Controller` runs for that argument."""
    if policy is None or policy == "auto":
        return None
    return policy if isinstance(policy, Policy) else Policy(read_weights(weights_path(policy)))


def _one_each(poses: Any, count: int) -> Sequence[ArrayLike | None]:
    if poses is None:
        return [None] * count
    if isinstance(poses, Collection) and np.iterable(poses) and len(poses) == count:
        return list(poses)
    if count == 1:
        return [poses]
    raise InputError("object_pose", f"must hold x y z qw qx qy qz, or None, for each of the {count} objects")


def _checked(delay: int) -> int:
    if not 0 <= delay <= MAX_DELAY:
        raise InputError("delay", f"{delay} is not between 0 and {MAX_DELAY} steps")
    return int(delay)
