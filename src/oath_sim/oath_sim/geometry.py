"""Poses (x y z qw qx qy qz) and 4x4 transforms. Every function takes any leading dimensions."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

_LEVI_CIVITA = np.cross(np.eye(3)[:, None], np.eye(3)).reshape(9, 3)


def cross(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """`np.cross`, without the overhead that dominates on the small arrays of inner loops."""
    products = first[..., :, None] * second[..., None, :]
    return products.reshape(*products.shape[:-2], 9) @ _LEVI_CIVITA


def transform(rotation: ArrayLike, position: ArrayLike) -> np.ndarray:
    rotation, position = np.asarray(rotation), np.asarray(position)
    result = np.zeros((*np.broadcast_shapes(rotation.shape[:-2], position.shape[:-1]), 4, 4))
    result[..., :3, :3] = rotation
    result[..., :3, 3] = position
    result[..., 3, 3] = 1.0
    return result


def to_transform(pose: ArrayLike) -> np.ndarray:
    pose = np.array(pose, dtype=float)
    return transform(Rotation.from_quat(pose[..., 3:], scalar_first=True).as_matrix(), pose[..., :3])


def to_pose(matrix: np.ndarray) -> np.ndarray:
    quat = Rotation.from_matrix(matrix[..., :3, :3]).as_quat(scalar_first=True, canonical=True)
    return np.concatenate([matrix[..., :3, 3], quat], axis=-1)


def inverse(matrix: np.ndarray) -> np.ndarray:
    rotation = np.swapaxes(matrix[..., :3, :3], -1, -2)
    return transform(rotation, -(rotation @ matrix[..., :3, 3:])[..., 0])


def apply(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Move points (..., P, 3) by transforms (..., 4, 4)."""
    return points @ np.swapaxes(matrix[..., :3, :3], -1, -2) + matrix[..., None, :3, 3]


def turn_angles(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Rad between the rotations of transforms (..., 4, 4)."""
    trace = (first[..., :3, :3] * second[..., :3, :3]).sum(axis=(-1, -2))
    return np.arccos(np.clip((trace - 1) / 2, -1, 1))


def continuous_quats(quats: np.ndarray) -> np.ndarray:
    """The same rotations (T, 4), signed so that neighbours lie close together."""
    flips = np.where(np.sum(quats[1:] * quats[:-1], axis=1) < 0, -1.0, 1.0)
    return quats * np.concatenate([[1.0], np.cumprod(flips)])[:, None]


def interpolate(times: np.ndarray, known_times: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Rows (T, ...) known at `known_times`, linearly interpolated at `times` and held past both ends."""
    columns = rows.reshape(len(rows), -1).T
    values = np.stack([np.interp(times, known_times, column) for column in columns], axis=-1)
    return values.reshape(len(times), *rows.shape[1:])


def smoothstep(x: ArrayLike) -> np.ndarray:
    """Rises from 0 at x <= 0 to 1 at x >= 1, with no slope at either end."""
    x = np.clip(x, 0.0, 1.0)
    return x * x * (3 - 2 * x)


def ramp(rows: np.ndarray, start: int, end: int) -> np.ndarray:
    """A `smoothstep` over `rows` from the row `start` to `end`, which takes one row at least."""
    return smoothstep((rows - start) / max(end - start, 1))
