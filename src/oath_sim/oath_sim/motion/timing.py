"""Time-optimal timing of a path under velocity, acceleration and torque limits, by TOPP-RA."""

import sys
from copy import copy
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

import mujoco
import numpy as np
from scipy.interpolate import CubicHermiteSpline

from oath_sim.errors import OutOfReach
from oath_sim.robot.robot import ARM, HAND, RobotModel
from oath_sim.scene.cell import Cell, robot_of
from oath_sim.scene.world import scene_spec
from oath_sim.signals import RATE

if TYPE_CHECKING:
    from toppra.constraint import JointTorqueConstraint

_FINGER_ACCELERATION = 40.0  # rad/s^2
_SPEED_SHARE = 0.5  # of the fingers' rated speed; the servos correct with the rest
_TORQUE_SHARE = 0.8  # of the arm's rated torque, for the same reason
_MARGIN = 0.96  # the limits are enforced at grid points only
_GRIP_OFFSET = 0.35  # rad by which a firm grip sends a finger past its contact
_SMOOTHSTEP_PEAK = 1.5  # its greatest slope, in units of its mean
_TRANSIT_SECONDS = 0.4  # at least
_FREE = 1e3  # a limit that is none
_PAYLOAD = "the payload"  # a body's name that no link has


@dataclass(frozen=True)
class TimingLimits:
    speed: float  # shares of the cell's limits for the arm; the rest is left for a residual
    acceleration: float
    person: float  # how much quicker than the person it may be


USUAL = TimingLimits(0.9, 0.8, 1.0)  # never quicker than the person
HURRIED = TimingLimits(0.96, 0.92, 4.0)  # close to the cell's limits


def grip_seconds(robot: RobotModel) -> float:
    """The least time in which the slowest finger builds a firm grip up, or gives it up."""
    return float(_SMOOTHSTEP_PEAK * _GRIP_OFFSET / robot.joint_speed[HAND].min())


class PathTimer:
    """Time-optimal path parameterization (TOPP-RA) for one cell and payload."""

    def __init__(self, cell: Cell, payload: float, pace: TimingLimits = USUAL) -> None:
        """`payload` is the object's mass in kg."""
        self._motion, self._robot, self._pace = cell.motion, robot_of(cell), pace
        self._model = model = copy(_with_a_kilogram(cell))
        body = model.body(_PAYLOAD)
        body.mass, body.inertia = payload, payload * body.inertia
        self._data = mujoco.MjData(model)
        mujoco.mj_setConst(model, self._data)

    def time(
        self, joint_pos: np.ndarray, seconds: np.ndarray, object_pos: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The quickest motion from rest to rest through `joint_pos` (F, J): its rows, and each one's fractional point.

        The person got to each point after `seconds` (F,), and is not outrun. A carried object follows `object_pos`.
        """
        if len(joint_pos) == 1:
            return joint_pos, np.zeros(1)
        toppra = _toppra()
        motion, pace, robot = self._motion, self._pace, self._robot
        top_speed = np.minimum(motion.arm_speed, robot.joint_speed[ARM]) * pace.speed
        top_acceleration = motion.arm_acceleration * pace.acceleration
        # Each column of the path has limits of its own. Fingers that keep still need none.
        moving = np.ptp(joint_pos[:, HAND], axis=0) > 1e-9
        columns = [
            (joint_pos[:, ARM], top_speed * _MARGIN, top_acceleration * _MARGIN),
            (joint_pos[:, HAND][:, moving], robot.joint_speed[HAND][moving] * _SPEED_SHARE, _FINGER_ACCELERATION),
            (seconds[:, None], pace.person, _FREE),
        ]
        if object_pos is not None:
            columns.append((object_pos, _FREE, motion.object_acceleration * _MARGIN))
        speed, acceleration = (
            np.concatenate([np.broadcast_to(each[kind], each[0].shape[1]) for each in columns]) for kind in (1, 2)
        )
        constraints = [
            toppra.constraint.JointVelocityConstraint(np.outer(speed, [-1, 1])),
            toppra.constraint.JointAccelerationConstraint(np.outer(acceleration, [-1, 1])),
        ]
        if object_pos is not None:
            constraints.append(self._torque_constraint(joint_pos[0], len(speed)))
        path = toppra.SplineInterpolator(seconds, np.hstack([each[0] for each in columns]))
        points = np.arange(len(seconds))
        grid = np.interp(np.linspace(0, points[-1], max(2 * points[-1], 20) + 1), points, seconds)
        rates = toppra.algorithm.TOPPRA(constraints, path, gridpoints=grid).compute_parameterization(0, 0)[1]
        if rates is None or not np.isfinite(rates).all() or not (rates[1:] + rates[:-1]).all():
            raise OutOfReach("the arm cannot carry the object within its torque limits")
        times = np.concatenate([[0], np.cumsum(2 * np.diff(grid) / (rates[1:] + rates[:-1]))])
        progress, count = CubicHermiteSpline(times, grid, rates), int(np.ceil(times[-1] * RATE))
        joints = toppra.SplineInterpolator(seconds, joint_pos)
        while True:  # the limits hold at the grid's points; what is left between them is removed by slowing down
            at = np.clip(progress(np.linspace(0, times[-1], count + 1)), 0, seconds[-1])
            rows = joints(at)
            arm = np.pad(rows[:, ARM], [(1, 1), (0, 0)], mode="edge")
            peak_speed, peak_acceleration = (np.abs(np.diff(arm, n, axis=0)).max(axis=0) * RATE**n for n in (1, 2))
            excess = np.maximum(peak_speed / top_speed, np.sqrt(peak_acceleration / top_acceleration)).max()
            if excess <= 1:
                return robot.clipped(rows), np.interp(at, seconds, points)
            count = int(count * min(excess, 1.05)) + 1

    def transit(self, joint_pos: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As `time`, for a motion of the empty hand that nobody showed."""
        return self.time(joint_pos, np.linspace(0, _TRANSIT_SECONDS, len(joint_pos)))

    def _torque_constraint(self, grasp: np.ndarray, size: int) -> "JointTorqueConstraint":
        model, data = self._model, self._data
        data.qpos, torques = self._robot.coupling.angles(grasp), np.zeros(model.nv)

        def arm_torque(position: np.ndarray, velocity: np.ndarray, acceleration: np.ndarray) -> np.ndarray:
            data.qpos[ARM], data.qvel[ARM], data.qacc[ARM] = position[ARM], velocity[ARM], acceleration[ARM]
            for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_comVel):
                stage(model, data)
            mujoco.mj_rne(model, data, 1, torques)
            padded = np.zeros(size)
            padded[ARM] = torques[ARM]
            return padded

        limit = np.ones(size)
        limit[ARM] = self._robot.joint_torque[ARM] * _TORQUE_SHARE
        return _toppra().constraint.JointTorqueConstraint(arm_torque, np.outer(limit, [-1, 1]), np.zeros(size))


@cache
def _toppra() -> ModuleType:
    """It imports pyplot for plots that we never ask for, which takes longer than a reference. That is put off."""
    deferred = ModuleType(name := "matplotlib.pyplot")
    if sys.modules.setdefault(name, deferred) is not deferred:
        return import_module("toppra")
    try:
        return import_module("toppra")
    finally:
        del sys.modules[name]
        vars(deferred)["__getattr__"] = lambda key: getattr(import_module(name), key)


@lru_cache(maxsize=2)
def _with_a_kilogram(cell: Cell) -> mujoco.MjModel:
    """The robot, with that payload before its palm."""
    spec, hand = scene_spec(cell), robot_of(cell).hand
    centre = np.multiply(hand.palm_centre, 4 / 3)
    spec.body(hand.palm).add_body(name=_PAYLOAD, mass=1, ipos=centre, inertia=(0.003,) * 3, explicitinertial=True)
    return spec.compile()
