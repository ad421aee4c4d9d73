"""Put the object at rest on the table."""

import mujoco
import numpy as np

from oath_sim.cell import Physics
from oath_sim.geometry import apply, to_pose, to_transform
from oath_sim.robot.objects import RigidObject
from oath_sim.robot.scene import add_object, add_table, empty_spec

_INTERVAL = 0.04  # seconds of free motion between two stops
_MAX_INTERVALS = 150
_STILL = 2e-3  # rad/s and m/s


def settle(item: RigidObject, pose: np.ndarray, physics: Physics) -> np.ndarray:
    """The resting transform (4, 4) nearest to `pose`, with the centre of mass over the same spot."""
    spec = empty_spec(physics)
    add_table(spec)
    add_object(spec, item).add_freejoint()
    model = spec.compile()
    data = mujoco.MjData(model)
    data.qpos = to_pose(pose)
    data.qpos[2] -= apply(pose, item.hull.vertices)[:, 2].min()
    for _ in range(_MAX_INTERVALS):
        data.qvel = 0  # without momentum, a can on its side stops on the first facet that holds it
        mujoco.mj_step(model, data, nstep=round(_INTERVAL * physics.rate))
        if np.abs(data.qvel).max() < _STILL:
            break
    rest = to_transform(data.qpos)
    rest[:2, 3] += (apply(pose, item.centre[None]) - apply(rest, item.centre[None]))[0, :2]
    return rest
