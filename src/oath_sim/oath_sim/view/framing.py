"""Where a camera stands, so that it sees the whole scene and neither the arm nor an obstacle is in the way."""

import math
from dataclasses import dataclass

import mujoco
import numpy as np
import trimesh
from numpy.typing import ArrayLike

from oath_sim.geometry import apply, inverse, to_transform
from oath_sim.scene.obstacles.bodies import add_obstacles
from oath_sim.view.layers import Layers

FIELD_OF_VIEW = 35.0  # degrees, vertically
ELEVATION = -20.0  # degrees; the camera looks a little downward
_HALF_VIEW = math.tan(math.radians(FIELD_OF_VIEW / 2))
_FOOT = 0.1  # of a picture's height, kept free for the colour key
_MARGIN = 0.04  # metres around a link's origin
_AROUND = 0.1  # metres to each side of the object that should be in sight too
_BESIDE = 0.6  # metres from the object's path within which an obstacle is framed with it


@dataclass(frozen=True, eq=False)
class Viewpoint:
    centres: np.ndarray  # (N, 3) the point to look at in each row
    distance: float  # metres
    azimuth: float  # degrees, of the gaze


def viewpoint(layers: Layers, camera: str, aspect: float, turn: float = 0.0) -> Viewpoint:
    """For a `camera` of `Shot`, in a picture `aspect` times as wide as high, walked round by `turn` degrees."""
    points, radii = _framed(layers, camera)
    azimuth = _clear_azimuth(layers, points, radii, aspect) + turn
    if camera == "hand":
        palm = layers.link_pose[:, layers.hand_links, :3].mean(axis=1)
        towards = layers.focus - palm  # an object that is dropped or left behind leaves the picture
        near = np.minimum(1, 0.25 / (np.linalg.norm(towards, axis=1, keepdims=True) + 1e-9))
        half = max(0.17, 1.5 * layers.object_radius) / min(aspect, 1)
        return Viewpoint(palm + 0.45 * near * towards, half / _HALF_VIEW, azimuth)
    centre, distance = _fit(points, radii, azimuth, aspect)
    return Viewpoint(np.tile(centre, (len(layers), 1)), distance, azimuth)


def _framed(layers: Layers, camera: str) -> tuple[np.ndarray, np.ndarray]:
    """The centres (P, 3) and radii of balls that the picture holds. Of an obstacle, that is the part by the path."""
    links = layers.link_pose[:, slice(None) if camera == "cell" else layers.hand_links, :3].reshape(-1, 3)
    points, path = [links, layers.human_points.reshape(-1, 3)], layers.focus[:: max(1, len(layers) // 10)]
    for obstacle in layers.obstacles:
        surface = obstacle.surface().copy().apply_transform(to_transform(obstacle.pose))
        nearest, distances, _ = trimesh.proximity.closest_point_naive(surface, path)
        points.append(nearest[(distances < _BESIDE) | (camera == "cell")])
    radii = np.full(sum(map(len, points)), _MARGIN), np.tile(layers.object_radii, len(layers.shown_centres))
    return np.concatenate([*points, layers.shown_centres.reshape(-1, 3)]), np.concatenate(radii)


def gaze(azimuth: ArrayLike) -> np.ndarray:
    """(..., 3) the unit vector along which the camera looks."""
    turn, tilt = np.radians(azimuth), np.radians(ELEVATION)
    return np.stack([np.cos(turn), np.sin(turn), np.full_like(turn, np.tan(tilt))], axis=-1) * np.cos(tilt)


def _fit(points: np.ndarray, radii: np.ndarray, azimuth: float, aspect: float) -> tuple[np.ndarray, float]:
    """The point to look at and the least distance from it at which all these balls are in the picture."""
    forward = gaze(azimuth)
    right = np.cross(forward, (0, 0, 1)) / np.cos(np.radians(ELEVATION))
    axes = np.array([right, np.cross(right, forward), forward])
    seen = points @ axes.T
    middle = ((seen - radii[:, None]).min(axis=0) + (seen + radii[:, None]).max(axis=0)) / 2
    seen -= middle
    needed = (np.abs(seen[:, :2]) + radii[:, None]) / (_HALF_VIEW * np.array([aspect, 1 - _FOOT])) - seen[:, 2:]
    distance = 1.03 * float(needed.max())
    return middle @ axes - _FOOT * _HALF_VIEW * distance * axes[1], distance


def _clear_azimuth(layers: Layers, points: np.ndarray, radii: np.ndarray, aspect: float) -> float:
    """Look into the gap between thumb and index finger and across the path, as far as nothing is in the way."""
    azimuths = np.arange(0.0, 360.0, 10.0)
    looks = gaze(azimuths)
    held = np.flatnonzero(layers.contact_flag.any(axis=1))
    rows = np.quantile(held if len(held) else [0], np.linspace(0, 1, 12)).astype(int)
    hands = layers.human_points[rows]
    gaps = (hands[:, 5] - hands[:, 17] + 0.5 * (hands[:, 4] - hands[:, 9]))[:, :2]
    facing = -(gaps / (np.linalg.norm(gaps, axis=1, keepdims=True) + 1e-9) @ looks[:, :2].T).mean(axis=0)
    across = np.ptp(layers.shown_centres[..., :2].reshape(-1, 2) @ np.array([-looks[:, 1], looks[:, 0]]), axis=0)
    fits = (_fit(points, radii, azimuth, aspect) for azimuth in azimuths)
    eyes = np.array([centre - distance * look for (centre, distance), look in zip(fits, looks, strict=True)])
    hidden = 12 * _behind_the_arm(layers, rows, eyes) + 4 * _hidden(layers, layers.focus[rows], looks)
    return float(azimuths[np.argmax(facing + 2 * np.minimum(across, 0.5) - hidden)])


def _behind_the_arm(layers: Layers, rows: np.ndarray, eyes: np.ndarray) -> np.ndarray:
    """(A,) the share of rays from `eyes` (A, 3) to the hand, the object and its sides that meet a link's hull."""
    palm, obj = layers.link_pose[rows, layers.hand_links, :3].mean(axis=1), layers.focus[rows]
    sides = _AROUND * np.array([[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]])
    sought, met = np.hstack([np.stack([palm, palm, obj, obj], axis=1), obj[:, None] + sides]), np.array(False)
    for link, planes in enumerate(layers.arm_hulls):
        frames = inverse(to_transform(layers.link_pose[rows, link]))
        start, end = (apply(frames, each) @ planes[:, :3].T + planes[:, 3] for each in (eyes, sought))
        start, end = start[:, :, None].astype(np.float32), end[:, None].astype(np.float32)
        crossing = start / np.where(start == end, 1e-9, start - end)
        entering = np.where(start > end, crossing, 0).max(axis=3)
        met = met | (entering < np.where(start < end, crossing, 1).min(axis=3).clip(max=1))
    return met.mean(axis=(0, 2))


def _hidden(layers: Layers, points: np.ndarray, looks: np.ndarray) -> np.ndarray:
    """(A,) the share of `points` (P, 3) that lie behind an obstacle, for each of the `looks` (A, 3)."""
    add_obstacles(spec := mujoco.MjSpec(), layers.obstacles)
    data = mujoco.MjData(model := spec.compile())
    mujoco.mj_kinematics(model, data)
    hits = [[mujoco.mj_ray(model, data, point, -look, None, True, -1, None) for point in points] for look in looks]
    return (np.array(hits) >= 0).mean(axis=1)
