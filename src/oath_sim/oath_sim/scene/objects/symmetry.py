"""The turns that leave an object's shape as it is, so that a grasp made for one of its poses fits another."""

from functools import lru_cache

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from oath_sim.geometry import transform
from oath_sim.scene.objects.rigid_object import RigidObject
from oath_sim.scene.settling import tilt_between

_TOLERANCE = 0.005  # metres between a surface and itself turned
_TOLERANCE_SHARE = 0.04  # of an object's size, where that is more
_SHARE = 0.98  # of the surface that must be so near; a handle or a spout is more than the rest
_TURNS = (30, -30, 60, -60, 90, -90, 120, -120, 150, -150, 180)  # degrees
_ROUND = np.radians([37, 90, 143])  # an object that is the same after these is so after any
_SURFACE_POINTS = 20_000  # that stand for the surface
_PROBES = 400  # of those, that are turned and looked up among the others


def symmetric_turns(obj: RigidObject, rest: np.ndarray) -> list[float]:
    """Degrees about the vertical through its centre of mass at the transform `rest`, the smallest first."""
    same = _same_shape(obj, Rotation.from_rotvec(np.outer(_TURNS, rest[2, :3]), degrees=True))
    return [float(turn) for turn, alike in zip(_TURNS, same, strict=True) if alike]


def rolled_like(obj: RigidObject, frame: np.ndarray, like: np.ndarray) -> np.ndarray:
    """The transform `frame`, rolled about any axis that the object is round about to the way up of `like`."""
    up, wanted, frames = frame[2, :3], like[2, :3], [frame]
    for axis in (*obj.solid.principal_inertia_vectors, np.cross(wanted, up)):  # the last serves a ball
        if (length := np.linalg.norm(axis)) < 1e-6:
            continue
        axis = axis / length
        if _same_shape(obj, Rotation.from_rotvec(np.outer(_ROUND, axis))).all():
            angle = np.arctan2(np.cross(wanted, up) @ axis, wanted @ up - (wanted @ axis) * (up @ axis))
            roll = Rotation.from_rotvec(angle * axis)
            frames.append(frame @ transform(roll.as_matrix(), obj.centre - roll.apply(obj.centre)))
    return min(frames, key=lambda each: round(tilt_between(each, like)))


def _same_shape(obj: RigidObject, turns: Rotation) -> np.ndarray:
    """(K,) for turns about the centre of mass, in the mesh's axes."""
    surface, apart = _surface(obj), max(_TOLERANCE, _TOLERANCE_SHARE * obj.hull.scale)
    distances = surface.query(surface.data[:_PROBES] @ turns.as_matrix().mT, distance_upper_bound=apart)[0]
    return np.isfinite(distances).mean(axis=-1) >= _SHARE


@lru_cache(maxsize=2)
def _surface(obj: RigidObject) -> KDTree:
    return KDTree(obj.surface_points(_SURFACE_POINTS) - obj.centre, balanced_tree=False)  # it is built for one query
