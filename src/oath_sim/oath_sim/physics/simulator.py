"""Many scenes stepped together on the CPU, each environment in any one of them."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Protocol

import mujoco
import numpy as np
from mujoco.batch import Batch, SimulationError

from oath_sim.physics.perturbation import Worlds
from oath_sim.physics.stepping import centred, diverged, shifted, substep_controls, substeps
from oath_sim.robot.hand import Hand
from oath_sim.robot.robot import HAND
from oath_sim.scene.forces import summed_forces
from oath_sim.scene.index import OBJECT, SceneIndex
from oath_sim.scene.step_count import count_steps

MAX_SPEED = 1e3  # rad/s or m/s, past which a simulation has diverged
FIELDS = ("qpos", "qvel", "xpos", "xmat", "xanchor", "xaxis")  # of MuJoCo's data, from which a `State` is read
_OBJECT_SIZES = (7, 6, 1, 1, 1, 1)  # the entries that a free object has in each

Poses = np.ndarray | Sequence[np.ndarray]  # (K, 7) for each environment


@dataclass(frozen=True, eq=False)
class State:
    """Of E environments, in the base frame. Of several objects, it shows the one that is being handled."""

    joint_pos: np.ndarray  # (E, J)
    joint_vel: np.ndarray  # (E, J)
    joint_anchor: np.ndarray  # (E, A, 3) of the hand's hinges, driven or not
    joint_axis: np.ndarray  # (E, A, 3)
    link_position: np.ndarray  # (E, S, 3) of the hand's slots, the first of which is the palm
    link_rotation: np.ndarray  # (E, S, 3, 3)
    object_position: np.ndarray  # (E, 3)
    object_rotation: np.ndarray  # (E, 3, 3)
    object_twist: np.ndarray  # (E, 6) its velocity, then its spin in its own axes
    diverged: np.ndarray  # (E,) bool; such an environment's other values mean nothing


def read_state(
    model: mujoco.MjModel, hand: Hand, fields: list[np.ndarray], centre: np.ndarray, failed: np.ndarray
) -> State:
    """From a back end's `FIELDS`, each (E, ...). The object's body lies at `centre` (E, 3) of its mesh's frame."""
    qpos, qvel, xpos, xmat, anchors, axes = (np.nan_to_num(field, posinf=0, neginf=0) for field in fields)
    index, obj, links = SceneIndex(model), model.body(OBJECT).id, [model.body(name).id for name in hand.slots]
    rotations = xmat.reshape(len(xmat), -1, 3, 3)
    return State(
        joint_pos=qpos[:, index.joints],
        joint_vel=qvel[:, index.joints],
        joint_anchor=anchors[:, index.hinges][:, HAND],
        joint_axis=axes[:, index.hinges][:, HAND],
        link_position=xpos[:, links],
        link_rotation=rotations[:, links],
        object_position=xpos[:, obj] - np.matvec(rotations[:, obj], centre),
        object_rotation=rotations[:, obj],
        object_twist=qvel[:, index.twist()],
        diverged=failed | ~(np.abs(fields[1]).max(axis=1) < MAX_SPEED),
    )


class Simulator(Protocol):
    """What a back end gives training and rollouts."""

    def reset(
        self, envs: np.ndarray, scenes: np.ndarray, joint_pos: np.ndarray, poses: Poses, worlds: Worlds | None
    ) -> None:
        """Put each of `envs` at rest: in the scene of that number, with its objects at those poses, in that world."""

    def play(self, envs: np.ndarray, commands: np.ndarray) -> np.ndarray:
        """Take `envs` from the first of their `commands` (E, K + 1, J) through the others.

        Returns the mean forces (E, K, 2) in each row, as in `scene.forces`.
        """

    def pull(self, forces: np.ndarray) -> None:
        """From now on, those newtons (E, 3) act on the centre of mass of each environment's first object."""

    def branch(self, sources: np.ndarray, envs: np.ndarray) -> None:
        """Give `envs` the states of `sources`, with which they were reset into the same scene and world."""

    def state(self) -> State: ...


class CpuSimulator:
    """A `mujoco.batch` for the environments that were reset together into one scene. It steps as a replay does."""

    def __init__(self, model_of: Callable[[int], mujoco.MjModel], hand: Hand, count: int, threads: int) -> None:
        self._scene, self._hand, self._threads = cache(lambda scene: centred(model_of(scene))), hand, threads
        self._model, _ = self._scene(0)
        self._batches: list[Batch] = [Batch(self._model, 1, 1)] * count  # each environment's
        self._place = np.zeros(count, dtype=int)  # in its batch
        self._handled = 0
        self._fields = [np.zeros((count, *each.shape[1:])) for each in self._shown(self._batches[0], self._place[:1])]
        self._centre, self._failed = np.zeros((count, 3)), np.zeros(count, dtype=bool)

    def reset(
        self, envs: np.ndarray, scenes: np.ndarray, joint_pos: np.ndarray, poses: Poses, worlds: Worlds | None
    ) -> None:
        different = np.unique(scenes)
        for scene in different:
            (model, centres), own = self._scene(int(scene)), scenes == scene
            batch, places = Batch(model, own.sum(), max(1, self._threads // len(different))), np.arange(own.sum())
            for name in FIELDS:
                batch.bind(name)
            if worlds is not None:
                worlds[own].apply(batch, places)
            starts = np.reshape([poses[index] for index in np.flatnonzero(own).tolist()], (-1, len(centres), 7))
            batch.qpos[:] = SceneIndex(model).qpos(joint_pos[own], shifted(starts, centres))
            batch.forward(stage=mujoco.mjtStage.mjSTAGE_POS)
            for env in envs[own]:
                self._batches[env] = batch
            self._place[envs[own]], self._centre[envs[own]] = places, centres[self._handled]
            self._collect(batch, envs[own])

    def play(self, envs: np.ndarray, commands: np.ndarray) -> np.ndarray:
        forces = np.zeros((len(envs), commands.shape[1] - 1, 2))
        count_steps(len(envs) * forces.shape[1] * substeps(self._model))

        def play_batch(batch: Batch, own: np.ndarray) -> None:
            controls = substep_controls(batch.model, commands[own])
            out = {"sensordata": np.zeros((*controls.shape[:2], batch.model.nsensordata))}
            with suppress(SimulationError):  # the batch's status marks those that failed, and the others ran
                batch.rollout(controls.shape[1], controls, record=tuple(out), ids=self._place[envs[own]], out=out)
            forces[own] = summed_forces(out["sensordata"]).reshape(len(own), forces.shape[1], -1, 2).mean(axis=2)
            self._collect(batch, envs[own])

        with ThreadPoolExecutor(self._threads) as pool:  # MuJoCo releases the interpreter's lock
            list(pool.map(lambda each: play_batch(*each), self._by_batch(envs)))
        return np.nan_to_num(forces)

    def pull(self, forces: np.ndarray) -> None:
        for batch, envs in self._by_batch(np.arange(len(forces))):
            batch.bind("xfrc_applied")[self._place[envs], batch.model.body(OBJECT).id, :3] = forces[envs]

    def branch(self, sources: np.ndarray, envs: np.ndarray) -> None:
        for batch, own in self._by_batch(envs):
            batch.state[self._place[envs[own]]] = batch.state[self._place[sources[own]]]
            batch.warning[self._place[envs[own]]] = 0
        for values in (*self._fields, self._failed):
            values[envs] = values[sources]

    def handle(self, number: int) -> None:
        """Show that object from now on. All environments must be in the first scene."""
        if number != self._handled:
            self._handled, self._centre[:] = number, self._scene(0)[1][number]
            self._collect(self._batches[0], np.arange(len(self._place)))

    def state(self) -> State:
        """Positions and rotations are those before the last physics step, as `mj_step` leaves them."""
        return read_state(self._model, self._hand, self._fields, self._centre, self._failed)

    def _by_batch(self, envs: np.ndarray) -> Iterator[tuple[Batch, np.ndarray]]:
        """Each batch, with the indices into `envs` of those that it holds."""
        held: dict[Batch, list[int]] = {}
        for index, env in enumerate(envs):
            held.setdefault(self._batches[env], []).append(index)
        return ((batch, np.array(own)) for batch, own in held.items())

    def _collect(self, batch: Batch, envs: np.ndarray) -> None:
        for values, shown in zip(self._fields, self._shown(batch, self._place[envs]), strict=True):
            values[envs] = shown
        self._failed[envs] = diverged(batch, self._place[envs])

    def _shown(self, batch: Batch, places: np.ndarray) -> Iterator[np.ndarray]:
        """Its `FIELDS`, as in a scene with only the handled object. The objects come last in each."""
        count = SceneIndex(batch.model).count
        for name, size in zip(FIELDS, _OBJECT_SIZES, strict=True):
            values = batch.bind(name)[places]
            first = values.shape[1] - count * size
            own = first + self._handled * size
            yield values if count == 1 else np.hstack([values[:, :first], values[:, own : own + size]])
