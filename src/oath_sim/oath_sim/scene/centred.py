"""A scene whose object is integrated at its centre of mass, so that its mesh's origin has no say in the physics.

MuJoCo steps a free body along straight lines at its frame's origin. Half a metre from the centre of mass, that error of
the first order moves a carried object by a millimetre and changes the grip's force by a tenth.
"""

from copy import copy

import mujoco
import numpy as np

from oath_sim.geometry import cross
from oath_sim.scene.index import OBJECT


def centred(model: mujoco.MjModel) -> tuple[mujoco.MjModel, np.ndarray]:
    """A copy in which the object's frame lies at its centre of mass, and that point (3,) in the mesh's frame."""
    model = copy(model)
    body = model.body(OBJECT)
    centre = body.ipos.copy()
    model.geom_pos[model.geom_bodyid == body.id] -= centre
    model.site_pos[model.site_bodyid == body.id] -= centre
    body.ipos[:] = 0  # the tree of its bounding boxes is in the inertial frame, and so stays as it is
    mujoco.mj_setConst(model, mujoco.MjData(model))
    return model, centre


def shifted(poses: np.ndarray, point: np.ndarray) -> np.ndarray:
    """Poses (..., 7) of the frame that is turned alike and lies at `point` (3,) of theirs."""
    poses = np.array(poses, dtype=float)
    scalar, vector = poses[..., 3:4], poses[..., 4:]
    twice = 2 * cross(vector, point)  # by hand, since a replay that diverged has quaternions that are none
    poses[..., :3] += point + scalar * twice + cross(vector, twice)
    return poses
