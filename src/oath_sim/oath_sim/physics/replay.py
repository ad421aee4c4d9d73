"""Open-loop replays, many at once, each in its own world."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

import mujoco
import numpy as np
from mujoco.batch import Batch, SimulationError

from oath_sim.physics.perturbation import Worlds
from oath_sim.physics.stepping import centred, diverged, shifted, substep_controls, substeps
from oath_sim.robot.robot import ARM, HAND
from oath_sim.scene.forces import summed_forces, sustained
from oath_sim.scene.index import SceneIndex
from oath_sim.scene.step_count import count_steps
from oath_sim.signals import RATE, interpolate

WAIT = 0.5  # seconds for which a replay goes on after the last row
_STRIDE = 6  # rows between two looks at the object


@dataclass(frozen=True, eq=False)
class ReplayChunk:
    """What E simulations did over R rows, at the end of each."""

    joint_pos: np.ndarray  # (E, R, J)
    object_poses: np.ndarray  # (E, R, K, 7)
    forces: np.ndarray  # (E, R, steps, 2) as in `scene.forces`, at each physics step
    diverged: np.ndarray  # (E,) bool


class Replayer(Protocol):
    """What a back end gives the replays."""

    centres: np.ndarray  # (K, 3) each object's centre of mass in its mesh's frame

    def start(self, worlds: Worlds | None, joint_pos: np.ndarray, object_poses: np.ndarray) -> None:
        """Put the first simulations at rest at `joint_pos` (W, J) and `object_poses` (W, K, 7), each in its world."""

    def play(self, envs: np.ndarray, commands: np.ndarray) -> ReplayChunk:
        """Take `envs` from the first of their `commands` (E, R + 1, J) through the others."""


class CpuReplayer:
    def __init__(self, model: mujoco.MjModel, capacity: int = 1, threads: int = 1) -> None:
        model, self.centres = centred(model)
        self._batch, self._index = Batch(model, capacity, threads), SceneIndex(model)

    def start(self, worlds: Worlds | None, joint_pos: np.ndarray, object_poses: np.ndarray) -> None:
        envs = np.arange(len(joint_pos))
        if worlds is not None:
            worlds.apply(self._batch, envs)
        self._batch.reset(envs, stage=mujoco.mjtStage.mjSTAGE_NONE)
        self._batch.qpos[envs] = self._index.qpos(joint_pos, shifted(object_poses, self.centres))

    def play(self, envs: np.ndarray, commands: np.ndarray) -> ReplayChunk:
        return play_chunk(self._batch, self._index, self.centres, envs, commands)


def play_chunk(
    batch: Batch, index: SceneIndex, centres: np.ndarray, envs: np.ndarray, commands: np.ndarray
) -> ReplayChunk:
    """As `Replayer.play`, for a batch of a model that is `centred` on those `centres`."""
    model = batch.model
    controls, count = substep_controls(model, commands), substeps(model)
    count_steps(len(envs) * controls.shape[1])
    sizes = {"qpos": model.nq, "sensordata": model.nsensordata}
    out = {name: np.zeros((*controls.shape[:2], size)) for name, size in sizes.items()}
    with suppress(SimulationError):  # the batch's status marks those that failed, and the others ran
        batch.rollout(controls.shape[1], controls, record=tuple(out), ids=envs, out=out)
    qpos, forces = out["qpos"][:, count - 1 :: count], summed_forces(out["sensordata"])
    joint_pos, poses = qpos[..., index.joints], shifted(index.object_poses(qpos), -centres)
    return ReplayChunk(joint_pos, poses, forces.reshape(len(envs), -1, count, 2), diverged(batch, envs))


@dataclass(frozen=True, eq=False)
class Replay:
    """Rows from the first command until `WAIT` seconds after the last. One that was cut short then stands still."""

    joint_pos: np.ndarray  # (N, J)
    object_poses: np.ndarray  # (N, K, 7)
    forces: np.ndarray  # (N, 2) the most that was sustained since the row before
    diverged: bool = False
    cut: bool = False

    @property
    def object_pose(self) -> np.ndarray:
        """(N, 7) the first object's."""
        return self.object_poses[:, 0]


def replay(
    replayer: Replayer,
    commands: np.ndarray,
    object_poses: np.ndarray,
    worlds: Worlds | None = None,
    lost: Callable[[int, np.ndarray], np.ndarray] | None = None,
    joint_pos: np.ndarray | None = None,
    first: int = 0,
) -> list[Replay]:
    """Play `commands` (W, N, J) from rest at `joint_pos`, or at their first row, with objects at their poses (K, 7).

    `lost(row, poses)` says which of the simulations are not worth going on with. Until row `first` nothing is
    simulated: the robot is taken to follow its commands, and the objects to lie still.
    """
    commands = with_wait(commands)
    count, rows = commands.shape[:2]
    joints, poses = np.zeros_like(commands), np.zeros((count, rows, len(replayer.centres), 7))
    poses[:, 0] = start = np.reshape(object_poses, poses.shape[2:])
    if worlds is not None:
        poses[:, 0] = shifted(worlds.moved(shifted(start, replayer.centres)), -replayer.centres)
        _change_as_received(commands, worlds)
    joints[:, : first + 1] = commands[:, : first + 1] if joint_pos is None else joint_pos
    poses[:, : first + 1] = poses[:, :1]
    replayer.start(worlds, joints[:, first], poses[:, first])

    alive, ends, failed = np.arange(count), np.full(count, first), np.zeros(count, dtype=bool)
    steps: list[list[np.ndarray]] = [[] for _ in alive]
    for row in range(first, rows - 1, _STRIDE):
        end = min(row + _STRIDE, rows - 1)
        stretch = replayer.play(alive, commands[alive, row : end + 1])
        failed[alive], good = stretch.diverged, ~stretch.diverged
        alive = alive[good]
        joints[alive, row + 1 : end + 1] = stretch.joint_pos[good]
        poses[alive, row + 1 : end + 1], ends[alive] = stretch.object_poses[good], end
        for world, forces in zip(alive, stretch.forces[good], strict=True):
            steps[world].append(forces)
        if lost and len(alive):
            alive = alive[~lost(end, poses[alive, end])]
        if not len(alive):
            break
    replays = []
    for world, end in enumerate(ends):
        known = np.minimum(np.arange(rows), end)
        forces = np.pad(row_forces(steps[world]), [(first, 0), (0, 0)])[known]
        replays.append(Replay(joints[world, known], poses[world, known], forces, failed[world], end < rows - 1))
    return replays


def with_wait(rows: np.ndarray) -> np.ndarray:
    """Rows (..., N, K) with the last one held for `WAIT` seconds."""
    return np.concatenate([rows, np.repeat(rows[..., -1:, :], round(WAIT * RATE), axis=-2)], axis=-2)


def row_forces(stretches: list[np.ndarray]) -> np.ndarray:
    """A `Replay`'s forces (1 + R, 2), from those (rows, steps, 2) of each stretch of its R rows."""
    if not stretches:
        return np.zeros((1, 2))
    steps = np.concatenate(stretches)
    rows = sustained(steps.reshape(-1, 2), RATE * steps.shape[1]).reshape(steps.shape).max(axis=1)
    return np.vstack([rows[:1], rows])


def _change_as_received(commands: np.ndarray, worlds: Worlds) -> None:
    """Change `commands` (W, N, J) by each world's joint offsets and arm lag."""
    commands[:, :, HAND] += worlds.hand_offset[:, None]
    times = np.arange(commands.shape[1]) / RATE
    for world in np.flatnonzero(worlds.arm_lag):
        commands[world, :, ARM] = interpolate(times - worlds.arm_lag[world], times, commands[world, :, ARM])
