"""A safety filter on the controller's correction: bounds on its size, speed and acceleration, and a collision check."""

from collections import deque

import mujoco
import numpy as np

from oath_ros.fault import Fault
from oath_ros.safety.trial_plan import TrialPlan
from oath_ros.safety.workspace import Workspace
from oath_ros.settings import HardwareSettings
from oath_sim.control.joint_targets import scaled_within
from oath_sim.formats.trajectory import Trajectory
from oath_sim.geometry import apply, inverse, to_pose, to_transform
from oath_sim.motion.limits import hardware_limits
from oath_sim.robot.kinematics import link_transforms
from oath_sim.robot.robot import ARM, HAND
from oath_sim.scene.cell import robot_of
from oath_sim.scene.collisions import CollisionChecker, Gap
from oath_sim.scene.index import TABLE
from oath_sim.scene.world import verification_model

_ACCELERATION = 15.0  # rad/s^2, of a correction of the arm
_MOST_TURN = 1.0  # rad of an arm joint; near a singularity the joints can turn far while the hand stays
_SPARE = 0.9  # of `max_shift`, since a correction takes a moment to come to rest
_SLACK = 1e-3  # metres, where the plan itself has less than the clearance
_PRESSING = 0.1  # rad between a finger and its target
_AHEAD = 3  # steps over which a change must stay clear, which leaves time to brake


class SafetyFilter:
    """Steps are a row's time apart. Rates are those of full speed, so a rehearsal does the same more slowly."""

    def __init__(self, trajectory: Trajectory, plan: TrialPlan, settings: HardwareSettings) -> None:
        self.hindrance = ""  # the bound or the collision that held the last step back, in words
        self._trajectory, self._plan, self._settings = trajectory, plan, settings.feedback
        self._robot = robot = robot_of(trajectory.cell)
        self._limits = hardware_limits(robot, settings.limits.arm_speed, settings.limits.arm_acceleration)
        self._checker = CollisionChecker(trajectory.cell, trajectory.reference.objects, settings.feedback.clearance)
        self._points, self._period = _hand_points(trajectory), trajectory.dt / plan.speed
        self._workspace = Workspace(trajectory.cell, settings.limits)
        self._rests = trajectory.grasp.object_poses[[0, *(grasp.end for grasp in trajectory.reference.grasps)]]
        self._time = plan.phases["grasp"]
        self._targets = deque([plan.target(self._time)] * 2, maxlen=2)
        self.correction, self._change = np.zeros((2, robot.size))

    def step(self, time: float, desired: np.ndarray, fingers: np.ndarray, seen: np.ndarray) -> tuple[float, str]:
        """Move `correction` toward `desired` (J,), for `time` of the plan. Return its shift, and what held it back.

        `fingers` are as measured, and `seen` (K, 7) is where each object stands unless it is being carried.
        Raises a `Fault` if the robot can neither go on, nor keep its correction, nor give it up.
        """
        planned = self._plan.target(time)
        bounded, hindrance = self._bounded(planned, desired), ""
        limit = "" if np.allclose(bounded, desired) else "bound"
        self.hindrance = limit and "it is further from the plan than feedback.max_shift or max_fingers allow"
        kept = self.correction
        for goal, ahead in ((bounded, _AHEAD), (np.r_[kept[ARM], bounded[HAND]], 0), (kept, 0), (0 * kept, 0)):
            correction = self._toward(planned, goal)
            if (shift := self._shift(planned, correction)) > self._settings.max_shift:
                limit, hindrance = "bound", f"the hand is {shift * 1000:.0f} mm from its plan (feedback.max_shift)"
            elif hindrance := self._outside(time, correction, ahead):
                limit = "bound"
            elif hindrance := self._too_quick(planned + correction):
                limit = "rate"
            elif hindrance := self._collision(time, correction, ahead, fingers, seen):
                limit = "collision"
            else:
                self._targets.append(planned + correction)
                self._time, self._change, self.correction = time, correction - self.correction, correction
                return shift, limit or ("" if np.allclose(correction, desired, atol=1e-4) else "rate")
            if limit != "rate":
                self.hindrance = self.hindrance or hindrance
        at = self._plan.trajectory_time(time)
        raise Fault("correction_blocked", f"the corrected robot cannot go on at {at:.1f} s: {hindrance}")

    def _bounded(self, planned: np.ndarray, desired: np.ndarray) -> np.ndarray:
        """The arm's part shrinks as a whole, which keeps its direction."""
        most = self._settings.max_fingers
        bounded = np.r_[scaled_within(desired[ARM], _MOST_TURN), np.clip(desired[HAND], -most, most)]
        bounded[ARM] /= max(self._shift(planned, bounded) / (_SPARE * self._settings.max_shift), 1)
        return bounded

    def _toward(self, planned: np.ndarray, goal: np.ndarray) -> np.ndarray:
        settings, dt, change = self._settings, self._trajectory.dt, goal - self.correction
        speed = min(settings.arm_rate, np.sqrt(2 * _ACCELERATION * np.abs(change[ARM]).max()))  # it can still brake
        arm = self._change[ARM] + scaled_within(
            scaled_within(change[ARM], speed * dt) - self._change[ARM], _ACCELERATION * dt**2
        )
        hand = np.clip(change[HAND], -settings.hand_rate * dt, settings.hand_rate * dt)
        target, reach = planned + self.correction + np.r_[arm, hand], self._limits.speed * self._period
        target[HAND] = np.clip(target, self._targets[1] - reach, self._targets[1] + reach)[HAND]
        return self._robot.clipped(target) - planned

    def _shift(self, planned: np.ndarray, correction: np.ndarray) -> float:
        points = apply(self._flanges(np.array([planned, planned + correction])), self._points)
        return float(np.linalg.norm(points[1] - points[0], axis=1).max())

    def _outside(self, time: float, correction: np.ndarray, ahead: int) -> str:
        """A change must stay in the workspace for `ahead` steps more, so that there is room to brake."""
        steps = np.array([[0], [ahead]])
        times = np.minimum(time + steps[:, 0] * (time - self._time), self._plan.duration)
        planned = np.array([self._plan.target(each) for each in times])
        return self._workspace.breach(planned + correction + steps * (correction - self.correction), _SLACK)

    def _too_quick(self, target: np.ndarray) -> str:
        """Plan and correction together are held to the limits of pre-flight."""
        speeds = np.diff([*self._targets, target], axis=0)[:, ARM] / self._period
        over = (np.abs(speeds[1]) > self._limits.speed[ARM]) | (
            np.abs(speeds[1] - speeds[0]) > self._limits.acceleration * self._period
        )
        return f"{self._robot.joint_names[over.argmax()]} would pass its speed or acceleration" if over.any() else ""

    def _collision(self, time: float, correction: np.ndarray, ahead: int, fingers: np.ndarray, seen: np.ndarray) -> str:
        times, corrections = [self._time, time], [self.correction, correction]
        if ahead:
            times.append(min(time + ahead * (time - self._time), self._plan.duration))
            corrections.append(2 * correction - self.correction)
        planned = np.array([self._plan.target(each) for each in times])
        corrected, rows = planned + corrections, np.minimum(range(len(times)), 1)
        # Fingers move on from where they were measured, but for those that the object keeps from their targets.
        free = np.abs(self._targets[0][HAND] - fingers) < _PRESSING
        for path in (planned, corrected):
            path[:, HAND] = fingers + free * (path[rows, HAND] - path[0, HAND])

        def nearest(joint_pos: np.ndarray) -> Gap:
            poses = self._objects(time, joint_pos, seen)
            return self._checker.nearest(joint_pos, poses, -np.inf, np.vstack([self._rests, seen[None]]))

        if (gap := nearest(corrected)).distance >= self._settings.clearance:
            return ""
        least = nearest(planned).distance - _SLACK
        return str(gap) if gap.distance < (least if gap.second == f"the {TABLE}" else max(least, 0)) else ""

    def _objects(self, time: float, joint_pos: np.ndarray, seen: np.ndarray) -> np.ndarray:
        """(N, K, 7) or (K, 7). A tracker lags, so what is carried is taken to lie in the hand as in simulation."""
        leg, plan = self._trajectory.grasp, self._plan
        if plan.carry(time) is None:
            return seen
        row = min(round(plan.trajectory_time(time) / self._trajectory.dt), len(leg.command) - 1)
        held = inverse(self._flanges(leg.joint_pos[row])) @ to_transform(leg.object_poses[row])
        return np.where(plan.carried[plan.row(time), :, None], to_pose(self._flanges(joint_pos)[:, None] @ held), seen)

    def _flanges(self, joint_pos: np.ndarray) -> np.ndarray:
        return link_transforms(self._robot.arm, joint_pos[..., ARM])[..., -1, :, :]


def _hand_points(trajectory: Trajectory) -> np.ndarray:
    """(L, 3) the open hand's links in the flange's frame."""
    robot, model = robot_of(trajectory.cell), verification_model(trajectory.cell)
    data = mujoco.MjData(model)
    data.qpos = robot.coupling.angles(trajectory.grasp.command[0])
    mujoco.mj_kinematics(model, data)
    points = data.xpos[[model.body(link.name).id for link in robot.hand.links]]
    return apply(inverse(link_transforms(robot.arm, data.qpos[ARM])[-1]), points)
