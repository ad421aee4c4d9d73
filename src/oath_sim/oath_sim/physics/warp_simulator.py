"""The MuJoCo Warp back end: on the GPU if there is one, and otherwise, slowly, on the CPU.

One model holds every object's meshes. Each world points the object's geoms at those of its own object.
"""

from collections.abc import Sequence

import mujoco
import numpy as np
import torch
from scipy.spatial.transform import Rotation

from oath_sim.errors import InputError
from oath_sim.physics.perturbation import Worlds
from oath_sim.physics.replay import ReplayChunk
from oath_sim.physics.simulator import Poses, State, read_state
from oath_sim.physics.stepping import substeps
from oath_sim.scene.cell import Cell, robot_of
from oath_sim.scene.forces import summed_forces
from oath_sim.scene.index import OBJECT, SceneIndex
from oath_sim.scene.objects.rigid_object import RigidObject
from oath_sim.scene.quick_physics import QuickPhysics, collision_parts, quick_model, quick_spec
from oath_sim.scene.step_count import count_steps

try:
    import mujoco_warp as mjw
    import warp as wp
except ImportError:
    raise InputError("the warp back end", "needs MuJoCo Warp: pip install 'oath_sim[warp]'") from None

_GEOM_FIELDS = ("geom_dataid", "geom_size", "geom_aabb", "geom_rbound", "geom_pos", "geom_quat", "geom_friction")
_MASSES = ("body_mass", "body_inertia", "body_subtreemass")  # the model's fields that grow with an object's mass
_INVERSE_MASSES = ("body_invweight0",)  # and those that shrink with it
_FIELDS = (*_GEOM_FIELDS, *_MASSES, *_INVERSE_MASSES, "body_ipos", "body_iquat", "dof_invweight0")
_CONTACTS = 96  # that each world has room for, at first
_CONSTRAINTS = 400  # rows that each world has room for, at first
_MOST_ROOM = 8  # times that; a world that overflows even then counts as diverged
_FLAGS = mjw.OverflowType
_FULL = int(_FLAGS.NEFC | _FLAGS.NJMAX_NNZ | _FLAGS.BROADPHASE | _FLAGS.NARROWPHASE | _FLAGS.CCD)
_CUT_SHORT = int(_FLAGS.ITERATIONS | _FLAGS.LS_ITERATIONS)  # the solver is, on purpose


class WarpSimulator:
    """All worlds step in lockstep, with one object each. One that is not asked to play holds its last targets."""

    def __init__(self, cell: Cell, objs: Sequence[RigidObject], quick: QuickPhysics, count: int) -> None:
        wp.config.log_level = wp.LOG_WARNING  # its banner would spoil JSON on standard output
        wp.init()
        self.device = (
            torch.device("cuda", torch.cuda.current_device()) if torch.cuda.is_available() else torch.device("cpu")
        )
        self._warp_device = wp.device_from_torch(self.device)
        base, objects = _shared_model(cell, objs, quick)
        self._objects = {name: torch.tensor(values, device=self.device) for name, values in objects.items()}
        self.index, self._hand = SceneIndex(base), robot_of(cell).hand
        self._object, self._substeps = base.body(OBJECT).id, substeps(base)
        with wp.ScopedDevice(self._warp_device):
            self._model = mjw.put_model(base, batch_sizes=dict.fromkeys(_FIELDS, count))
        self._model.opt.warn_overflow = 0  # `_step` reads the flags itself
        self._base, self._count = base, count
        self._allocate(1)
        self._failed = torch.zeros(count, dtype=torch.bool, device=self.device)
        self._targets = torch.zeros((count, base.nu), device=self.device)
        self._pull = torch.zeros((count, 3), device=self.device)
        self._sensed = torch.zeros((count, self._substeps, base.nsensordata), device=self.device)  # in the last row

    def _allocate(self, room: int) -> None:
        """Warp's buffers have a fixed size: here `room` times the usual one."""
        with wp.ScopedDevice(self._warp_device):
            self._data = mjw.make_data(self._base, self._count, nconmax=room * _CONTACTS, njmax=room * _CONSTRAINTS)
        self._qpos, self._qvel, self._ctrl, self._warm, self._overflow = (
            wp.to_torch(getattr(self._data, name)) for name in ("qpos", "qvel", "ctrl", "qacc_warmstart", "overflow")
        )
        self._frames = [wp.to_torch(getattr(self._data, name)) for name in ("xpos", "xquat", "xanchor", "xaxis")]
        self.room, self._graph = room, None

    def reset(
        self, envs: np.ndarray, scenes: np.ndarray, joint_pos: np.ndarray, poses: Poses, worlds: Worlds | None
    ) -> None:
        ids, body = torch.as_tensor(envs, device=self.device), self._object
        factors = np.ones((2, len(envs))) if worlds is None else np.stack([worlds.friction, worlds.mass])
        friction, mass = torch.tensor(factors).to(self._qpos)
        for name, objects in self._objects.items():
            field = wp.to_torch(getattr(self._model, name))
            values = objects[scenes].to(field.dtype).reshape(len(envs), *field.shape[1:])
            if name == "geom_friction":
                values[:, :, 0] *= friction[:, None]
            elif name in _MASSES + _INVERSE_MASSES:
                values[:, body] *= (mass if name in _MASSES else 1 / mass).view(-1, *[1] * (values.ndim - 2))
            field[ids] = values
        self._qpos[ids] = torch.tensor(self.index.qpos(joint_pos, np.asarray(poses))).to(self._qpos)
        self._targets[ids] = torch.tensor(joint_pos).to(self._targets)
        self._qvel[ids] = self._warm[ids] = 0.0
        self._failed[ids] = False
        # Kinematics runs on all worlds, and those that go on keep the poses from before their last step.
        kept = [field.clone() for field in self._frames]
        with wp.ScopedDevice(self._warp_device):
            mjw.kinematics(self._model, self._data)
        for field, before in zip(self._frames, kept, strict=True):
            before[ids] = field[ids]
            field.copy_(before)

    def play(self, envs: np.ndarray, commands: np.ndarray) -> np.ndarray:
        return self.played(envs, commands)[1].mean(axis=2)

    def played(self, envs: np.ndarray, commands: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As `play`: MuJoCo's `qpos` (E, K, nq) after each row, and the forces (E, K, steps, 2) at each step."""
        rows = self._targets[:, None].repeat(1, commands.shape[1], 1)
        rows[envs] = torch.tensor(commands).to(rows)
        positions, sensed = [], []
        for row in range(1, rows.shape[1]):
            self._step(rows[:, row - 1], rows[:, row])
            positions.append(self._qpos[envs])
            sensed.append(self._sensed[envs])
        self._targets = rows[:, -1]
        qpos, sensordata = (_on_host(torch.stack(each, dim=1)) for each in (positions, sensed))
        return qpos, np.nan_to_num(summed_forces(sensordata))

    def pull(self, forces: np.ndarray) -> None:
        self._pull[:] = torch.tensor(forces).to(self._pull)

    def branch(self, sources: np.ndarray, envs: np.ndarray) -> None:
        for values in (self._qpos, self._qvel, self._warm, self._targets, self._failed, *self._frames):
            values[envs] = values[sources]

    def _step(self, before: torch.Tensor, after: torch.Tensor) -> None:
        """Warp drops the contacts that it has no room for, and carries on. Such a row is played again with more."""
        start = self._qpos.clone(), self._qvel.clone(), self._warm.clone()
        self._play(before, after)
        while self.room < _MOST_ROOM and (self._overflow[~self._failed] & _FULL).any():
            self._allocate(2 * self.room)
            self._qpos[:], self._qvel[:], self._warm[:] = start
            self._play(before, after)
        self._failed |= (self._overflow & ~_CUT_SHORT) != 0

    def _play(self, before: torch.Tensor, after: torch.Tensor) -> None:
        self._overflow.zero_()
        wp.to_torch(self._data.xfrc_applied)[:, self._object, :3] = self._pull
        with wp.ScopedDevice(self._warp_device):
            if self._graph is None and self.device.type == "cuda":
                with wp.ScopedCapture() as capture:
                    mjw.step(self._model, self._data)
                self._graph = capture.graph
            for substep in range(self._substeps):
                torch.lerp(before, after, substep / self._substeps, out=self._ctrl)
                if self._graph is None:
                    mjw.step(self._model, self._data)
                else:
                    wp.capture_launch(self._graph)
                self._sensed[:, substep] = wp.to_torch(self._data.sensordata)

    def state(self) -> State:
        qpos, qvel, xpos, quats, *joints = (_on_host(field) for field in (self._qpos, self._qvel, *self._frames))
        quats[~(np.linalg.norm(quats, axis=2) > 0.5)] = 1, 0, 0, 0  # in a world that has diverged
        fields = [qpos, qvel, xpos, Rotation.from_quat(quats, scalar_first=True).as_matrix(), *joints]
        return read_state(self._base, self._hand, fields, np.zeros(3), self._failed.cpu().numpy())


class WarpReplayer:
    """The same simulator for the search's trials. Worlds step in lockstep, so lost ones save no time."""

    def __init__(self, cell: Cell, obj: RigidObject, quick: QuickPhysics, capacity: int) -> None:
        self._simulator, self._envs = WarpSimulator(cell, [obj], quick, capacity), np.arange(capacity)
        self.centres = obj.centre[None]

    def start(self, worlds: Worlds | None, joint_pos: np.ndarray, object_poses: np.ndarray) -> None:
        rows = self._envs % len(joint_pos)  # spare worlds repeat the others, so that none is left in a wild state
        drawn = None if worlds is None else worlds[rows]
        self._simulator.reset(self._envs, 0 * rows, joint_pos[rows], object_poses[rows], drawn)

    def play(self, envs: np.ndarray, commands: np.ndarray) -> ReplayChunk:
        (qpos, forces), index = self._simulator.played(envs, commands), self._simulator.index
        diverged = self._simulator.state().diverged[envs]
        count_steps(forces[..., 0].size)
        return ReplayChunk(qpos[..., index.joints], index.object_poses(qpos), forces, diverged)


def _on_host(values: torch.Tensor) -> np.ndarray:
    return values.double().cpu().numpy()


def _shared_model(
    cell: Cell, objs: Sequence[RigidObject], quick: QuickPhysics
) -> tuple[mujoco.MjModel, dict[str, np.ndarray]]:
    """A model with all meshes and as many geoms as any object needs, and each object's values of `_FIELDS` in it."""
    parts = [collision_parts(obj, quick) for obj in objs]
    spec = quick_spec(cell, [objs[int(np.argmax([len(own) for own in parts]))]], quick)
    for index, own in enumerate(parts):
        for number, part in enumerate(own):
            spec.add_mesh(name=f"{index}.{number}", uservert=part.ravel())
    base = spec.compile()
    first = base.body(OBJECT).geomadr[0]
    objects = {name: np.stack([getattr(base, name)] * len(objs)) for name in _FIELDS}
    for index, obj in enumerate(objs):
        model = quick_model(cell, [obj], quick)
        for name, values in objects.items():
            values[index, : len(getattr(model, name))] = getattr(model, name)
        meshes = [base.mesh(f"{index}.{number}").id for number in range(len(parts[index]))]
        objects["geom_dataid"][index, first:] = meshes + [-1] * (base.ngeom - model.ngeom)  # -1 disables a geom
    return base, objects
