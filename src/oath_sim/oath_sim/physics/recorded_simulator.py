"""A simulator that keeps what it plays, so that a run in closed loop is also the replay of its own commands."""

import mujoco
import numpy as np

from oath_sim.physics.perturbation import Worlds
from oath_sim.physics.replay import Replay, ReplayChunk, play_chunk, row_forces, with_wait
from oath_sim.physics.simulator import CpuSimulator, Poses
from oath_sim.robot.hand import Hand
from oath_sim.scene.index import SceneIndex

_ONLY = np.zeros(1, dtype=int)


class RecordedSimulator(CpuSimulator):
    """One environment in `model`."""

    def __init__(self, model: mujoco.MjModel, hand: Hand) -> None:
        super().__init__(lambda _: model, hand, 1, 1)
        self._index = SceneIndex(self._model)

    def reset(
        self, envs: np.ndarray, scenes: np.ndarray, joint_pos: np.ndarray, poses: Poses, worlds: Worlds | None
    ) -> None:
        super().reset(envs, scenes, joint_pos, poses, worlds)
        self._sent, self._start, self._chunks = [joint_pos[0].copy()], np.array(poses), list[ReplayChunk]()

    def play(self, envs: np.ndarray, commands: np.ndarray) -> np.ndarray:
        if not len(envs):
            return np.zeros((0, commands.shape[1] - 1, 2))
        batch, (_, centres) = self._batches[0], self._scene(0)
        self._chunks.append(chunk := play_chunk(batch, self._index, centres, envs, commands))
        self._sent.extend(commands[0, 1:].copy())
        self._collect(batch, envs)
        return np.nan_to_num(chunk.forces.mean(axis=2))

    def finish(self, command: np.ndarray) -> Replay | None:
        """Play the rest of `command` (N, J). That gives, bit for bit, its open-loop replay from the first row.

        None if the run did not begin with those very commands, or diverged.
        """
        rows = with_wait(command)
        if self._failed[0] or not np.array_equal(self._sent, rows[: len(self._sent)]):
            return None
        self.play(_ONLY, rows[None, len(self._sent) - 1 :])
        if self._failed[0]:
            return None
        return Replay(
            np.concatenate([rows[:1], *(chunk.joint_pos[0] for chunk in self._chunks)]),
            np.concatenate([self._start, *(chunk.object_poses[0] for chunk in self._chunks)]),
            row_forces([chunk.forces[0] for chunk in self._chunks]),
        )
