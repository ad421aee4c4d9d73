"""How rows of commands are stepped: interpolated over the substeps, with each object's frame at its centre of mass.

MuJoCo steps a free body along straight lines at its frame's origin. Half a metre from the centre of mass, that error of
the first order moves a carried object by a millimetre and changes the grip's force by a tenth.
"""

from copy import copy

import mujoco
import numpy as np
from mujoco.batch import Batch

from oath_sim.geometry import cross
from oath_sim.scene.index import SceneIndex
from oath_sim.signals import RATE


def substeps(model: mujoco.MjModel) -> int:
    """Physics steps in one row."""
    return round(1 / (RATE * model.opt.timestep))


def substep_controls(model: mujoco.MjModel, rows: np.ndarray) -> np.ndarray:
    """Commands (..., N, J) interpolated to the start of each physics step between them."""
    count = substeps(model)
    shares = (np.arange(count) / count)[:, None]
    controls = rows[..., :-1, None, :] + shares * np.diff(rows, axis=-2)[..., None, :]
    return controls.reshape(*rows.shape[:-2], -1, rows.shape[-1])


def diverged(batch: Batch, envs: np.ndarray) -> np.ndarray:
    return (batch.status[envs] != 0) | batch.warning[envs].reshape(len(envs), -1).any(axis=1)


def centred(model: mujoco.MjModel) -> tuple[mujoco.MjModel, np.ndarray]:
    """A copy in which each object's frame lies at its centre of mass, and those points (K, 3) in the meshes' frames."""
    model = copy(model)
    bodies = SceneIndex(model).object_bodies
    centres = model.body_ipos[bodies].copy()
    for body, centre in zip(bodies, centres, strict=True):
        model.geom_pos[model.geom_bodyid == body] -= centre
        model.site_pos[model.site_bodyid == body] -= centre
    model.body_ipos[bodies] = 0  # the tree of a body's bounding boxes is in the inertial frame, and so stays as it is
    mujoco.mj_setConst(model, mujoco.MjData(model))
    return model, centres


def shifted(poses: np.ndarray, point: np.ndarray) -> np.ndarray:
    """Poses (..., 7) of the frame that is turned alike and lies at `point` (..., 3) of theirs."""
    poses = np.array(poses, dtype=float)
    scalar, vector = poses[..., 3:4], poses[..., 4:]
    twice = 2 * cross(vector, point)  # by hand, since a replay that diverged has quaternions that are none
    poses[..., :3] += point + scalar * twice + cross(vector, twice)
    return poses
