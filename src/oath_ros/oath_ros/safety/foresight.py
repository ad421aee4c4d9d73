"""The guards' predictions: a replay for the force at the tool, and one without the objects for the fingers."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

import mujoco
import numpy as np

from oath_ros.devices.tool_force import ToolForce
from oath_ros.devices.ur import GRAVITY
from oath_sim.formats.trajectory import Trajectory
from oath_sim.physics.replay import with_wait
from oath_sim.physics.stepping import substep_controls
from oath_sim.robot.robot import HAND
from oath_sim.scene.cell import robot_of
from oath_sim.scene.index import SceneIndex
from oath_sim.scene.world import verification_model
from oath_sim.verdict.targets import targets_of
from oath_sim.verdict.verdict import Leg

SMOOTHING = 0.01  # seconds, of the force's low-pass filter: it takes out noise and knocks, and delays a stop as long


@dataclass(frozen=True, eq=False)
class Foresight:
    """A row for each command of the task, and then of the way back."""

    force: np.ndarray  # (N, 2) the most newtons since the row before: as they are, and without the load's weight
    empty: np.ndarray  # (N, hand joints) rad by which the fingers of an empty hand stay short of their targets


def foresee(trajectory: Trajectory, legs: list[Leg]) -> Foresight:
    """In the trajectory's own cell. Each leg starts where its results say."""
    scene, bare = (verification_model(trajectory.cell, *each) for each in (trajectory.reference.objects, ()))
    sensor, index, forces = ToolForce(scene, robot_of(trajectory.cell).hand), SceneIndex(scene), []
    loads = targets_of(trajectory.reference).carried @ [obj.mass for obj in trajectory.reference.objects]
    share = min(scene.opt.timestep / SMOOTHING, 1.0)
    for leg in legs:
        start = index.qpos(leg.joint_pos[0], leg.object_poses[0])
        sensed = (sensor.of(data) for data in _steps(scene, start, with_wait(leg.command)))
        smoothed = accumulate(sensed, lambda last, new: last + share * (new - last), initial=np.zeros(3))
        felt = np.array(list(smoothed)[1:]).reshape(len(with_wait(leg.command)) - 1, -1, 3)
        # The wait and the way back go on with the last grasp.
        masses = loads[np.minimum(np.arange(len(felt)) if leg is legs[0] else [len(loads)], len(loads) - 1)]
        rows = np.linalg.norm([felt, felt + masses[:, None, None] * [0, 0, GRAVITY]], axis=-1).max(axis=2).T
        last = len(leg.command) - 2  # this one stands for the wait too
        forces += [rows[:1], rows[:last], rows[last:].max(axis=0, keepdims=True)]
    command = np.concatenate([leg.command for leg in legs])
    start = index.coupling.angles(command[0])
    fingers = np.array([data.qpos[index.joints[HAND]] for data in _steps(bare, start, command)])
    stride = len(fingers) // (len(command) - 1)
    empty = command[:, HAND] - np.vstack([command[0, HAND], fingers[stride - 1 :: stride]])
    return Foresight(np.concatenate(forces), empty)


def _steps(model: mujoco.MjModel, qpos: np.ndarray, command: np.ndarray) -> Iterator[mujoco.MjData]:
    data = mujoco.MjData(model)
    data.qpos = qpos
    for data.ctrl in substep_controls(model, command):
        mujoco.mj_step(model, data)
        yield data
