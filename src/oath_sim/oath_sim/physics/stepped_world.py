"""One world that is given its targets a row at a time, for a controller that looks before each."""

import mujoco
import numpy as np

from oath_sim.physics.perturbation import Worlds
from oath_sim.physics.replay import WAIT, CpuReplayer, Replay, row_forces
from oath_sim.physics.stepping import shifted
from oath_sim.robot.robot import HAND
from oath_sim.scene.forces import FORCE_DELAY, newest_sustained
from oath_sim.signals import RATE

_ONLY = np.zeros(1, dtype=int)


class SteppedWorld:
    def __init__(self, model: mujoco.MjModel, world: Worlds, joint_pos: np.ndarray, object_poses: np.ndarray) -> None:
        """At rest, with the objects misplaced from `object_poses` (K, 7) as in `world`, which has one row."""
        self._replayer, self._offset = CpuReplayer(model), np.zeros_like(joint_pos)
        self._offset[HAND] = world.hand_offset[0]
        centres = self._replayer.centres  # each is turned about that, wherever its mesh's origin is
        start = shifted(world.moved(shifted(np.reshape(object_poses, (-1, 7)), centres)), -centres)[0]
        self.command, self.joint_pos, self.object_poses = [joint_pos], [joint_pos], [start]
        self.step_forces: list[np.ndarray] = []  # (steps, 2) for each row after the first
        self.diverged = False
        self._replayer.start(world, joint_pos[None], self.object_poses[0][None])

    @property
    def joint_vel(self) -> np.ndarray:
        """(J,) the mean over the last row."""
        return (self.joint_pos[-1] - self.joint_pos[-2:][0]) * RATE

    @property
    def forces(self) -> np.ndarray:
        """(2,) the newest that a replay would report as sustained: those of `FORCE_DELAY` rows ago, or else none."""
        rows = self.step_forces[-2 * FORCE_DELAY - 1 :]
        return newest_sustained(np.array(rows)) if len(rows) > FORCE_DELAY else np.zeros(2)

    def advance(self, targets: np.ndarray) -> None:
        """Move the servos' targets linearly to `targets` (J,) over one row. A world that diverged stands still."""
        stretch = self._replayer.play(_ONLY, np.array([[self.command[-1], targets]]) + self._offset)
        self.diverged |= bool(stretch.diverged[0])
        self.command.append(targets)
        self.joint_pos.append(self.joint_pos[-1] if self.diverged else stretch.joint_pos[0, 0])
        self.object_poses.append(self.object_poses[-1] if self.diverged else stretch.object_poses[0, 0])
        self.step_forces.append(np.nan_to_num(stretch.forces[0, 0]) if self.diverged else stretch.forces[0, 0])

    def finish(self) -> tuple[np.ndarray, Replay]:
        """The commands (N, J), and what they did until `WAIT` seconds after the last."""
        command = np.array(self.command)
        for _ in range(round(WAIT * RATE)):
            self.advance(command[-1])
        return command, self.played()

    def played(self) -> Replay:
        """All rows so far, of which there must be two."""
        forces = row_forces([np.array(self.step_forces)])
        return Replay(np.array(self.joint_pos), np.array(self.object_poses), forces, self.diverged)
